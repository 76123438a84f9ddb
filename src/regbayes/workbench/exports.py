"""Write the project as a run's folder, with the data files and all that made it."""

from __future__ import annotations

import secrets
import shlex
import shutil
import zlib
from collections.abc import Sequence
from copy import copy
from importlib.util import find_spec
from pathlib import Path

import msgspec

from regbayes.project.export import export_codebook, export_data
from regbayes.project.results import write_study
from regbayes.report.contents import Quoting
from regbayes.store.writing import replacing, write_csv
from regbayes.study.coded import CodedStudy
from regbayes.workbench.database import now
from regbayes.workbench.hand_code_files import hand_code_table, has_codes
from regbayes.workbench.model_codes import labels_in, model_code_table
from regbayes.workbench.notices import collected
from regbayes.workbench.project import Project
from regbayes.workbench.results import FitInputs
from regbayes.workbench.shares import fitted_study

DOCUMENTS, CODEBOOK, HAND_CODES = "documents.jsonl", "codebook.rules", "hand-codes.csv"
MODEL_CODES = "model-codes.csv"


class Choices(msgspec.Struct, frozen=True):
    by: list[str] = []
    has_quotes: bool = True
    is_redacted: bool = False

    @property
    def quoting(self) -> Quoting:
        return "none" if not self.has_quotes else "redacted" if self.is_redacted else "full"


class Export(Choices, frozen=True, kw_only=True):
    folder: str
    """Its path inside the project's folder."""
    inputs: FitInputs
    command: str
    """The command that gives the same codes, if one command can."""
    at: str
    stamp: int | None = None
    """Stands for the waves and the settings. Earlier releases did not keep it."""

    @property
    def name(self) -> str:
        return Path(self.folder).name


def exports_of(project: Project) -> list[Export]:
    """List the project's exports, the latest first. Each stays until it is deleted."""
    return project.database.get("exports", list[Export]) or []


def is_up_to_date(export: Export, project: Project) -> bool:
    return export.inputs == project.fit_inputs and export.stamp in (None, _stamp(project))


def write_export(project: Project, choices: Choices) -> None:
    """Write an export. Only one that quotes in full gets the inputs and the data files."""
    fitted, stamp, command = project.fitter.refit(), _stamp(project), ""
    study = fitted_study(project, fitted, choices.by)
    model = copy(fitted.model).set_params(text_column=study.file.text_columns)
    (folder := project.scratch / f"{now()[:10]}-{secrets.token_hex(3)}").mkdir()
    with collected():
        write_study(model, study, folder / "run", choices.quoting, choices.is_redacted)
        if choices.quoting == "full":
            export_codebook(study.codebook, folder / "codebook.qdc")
            for name in ["data.xlsx", *["data.sav"] * bool(find_spec("pyreadstat"))]:
                export_data(study, folder / name)
            command = _write_inputs(project, study, fitted.inputs, folder)
    if credit := project.documents.outline.source.credit:
        (folder / "credit.txt").write_text(credit, "utf-8")
    (project.folder / "exports").mkdir(exist_ok=True)
    folder.rename(project.folder / (place := f"exports/{folder.name}"))
    own = msgspec.structs.asdict(choices)
    export = Export(
        **own, folder=place, inputs=fitted.inputs, command=command, at=now(), stamp=stamp
    )
    with project.database.lock:
        project.database.put("exports", [export, *exports_of(project)])


def delete_export(project: Project, export: Export) -> None:
    with project.database.lock:
        project.database.put("exports", [x for x in exports_of(project) if x != export])
    shutil.rmtree(project.folder / export.folder, ignore_errors=True)


def _write_inputs(project: Project, study: CodedStudy, inputs: FitInputs, folder: Path) -> str:
    """Write the input files, and return the command that codes them alike.

    There is no such command if the waves were coded at different times.
    """
    version, is_alone = project.versions.all[inputs.version], len(study.waves) == 1
    (folder / CODEBOOK).write_text(version.text, "utf-8")
    sheets, labels = [], project.model_labels(version)
    for place, span in enumerate(project.documents.spans):
        if has_codes(table := hand_code_table(project, version, place)):
            sheets.append(HAND_CODES if is_alone else f"hand-codes-{place + 1}.csv")
            write_csv(table, folder / sheets[-1])
        if (own := labels_in(span, labels)) is not None:
            table = model_code_table(own, version, project.documents.ids[span.start : span.stop])
            write_csv(table, folder / (MODEL_CODES if is_alone else f"model-codes-{place + 1}.csv"))
    if not is_alone or project.published:
        return ""
    with replacing(folder / DOCUMENTS) as file:  # in CSV, a text such as "=)" needs an apostrophe
        file.write(msgspec.json.Encoder().encode_lines(study.waves[0].rows.to_dict("records")))
    inputs.settings.write_lists(folder)
    words = ["regbayes", "fit", DOCUMENTS, "--rules", CODEBOOK, *inputs.settings.flags()]
    words += ["--model-codes", MODEL_CODES] * (labels is not None)
    return shlex.join([*words, *_flags(study, sheets), "--out", "run"])


def _flags(study: CodedStudy, hand_codes: Sequence[str]) -> list[str]:
    columns, answers = study.columns, study.columns.answers
    named: dict[str, Sequence[str | None]] = {
        "question" if answers.questions else "text": answers.with_text,
        "id": [answers.id_column],
        "respondent": [answers.respondent],
        "hand-codes": hand_codes,
        "by": columns.by,
        "keep": answers.keep,
        "weights": [columns.weights],
        "cluster": [columns.cluster],
        "score": [columns.score],
        "wave": [study.waves[0].name],
        "title": [study.title],
    }
    return [
        x for flag, own in named.items() for value in own if value for x in (f"--{flag}", value)
    ]


def _stamp(project: Project) -> int:
    state = project.settings, project.waves.entries, len(project.sample.drawn)
    return zlib.crc32(msgspec.json.encode(state))
