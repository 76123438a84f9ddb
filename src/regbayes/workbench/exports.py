"""Write the project as files for the command line, run it on them, and code further batches."""

from __future__ import annotations

import secrets
import shlex
import shutil
from collections.abc import Sequence
from copy import copy
from importlib.util import find_spec
from pathlib import Path
from threading import Event

import msgspec
import pandas as pd

from regbayes.formats.results_file import read_results
from regbayes.project.apply import run_apply
from regbayes.project.export import run_export
from regbayes.project.options import (
    ApplyOptions,
    CorpusSource,
    FitOptions,
    HandCodeOptions,
    OutputFiles,
    ReportOptions,
    SavedModel,
)
from regbayes.project.run import run_fit
from regbayes.runtime.progress import Listener
from regbayes.store.run_folder import MODEL
from regbayes.store.writing import replacing, write_csv
from regbayes.workbench.database import now
from regbayes.workbench.hand_code_files import hand_code_table, has_codes
from regbayes.workbench.notices import collected
from regbayes.workbench.project import Project
from regbayes.workbench.results import FitInputs

DOCUMENTS, CODEBOOK, HAND_CODES = "documents.jsonl", "codebook.rules", "hand-codes.csv"
_BATCH_TABLES = ("documents", "codes", "probabilities", "evidence", "passages", "prevalence")


class Export(msgspec.Struct, frozen=True):
    folder: str
    """Inside the project's."""
    inputs: FitInputs
    by: list[str]
    command: str
    at: str


class Batch(msgspec.Struct, frozen=True):
    folder: str
    title: str
    n_rows: int
    counts: dict[str, int]
    version: int
    at: str
    notes: list[str]
    has_tones: bool = False
    has_passages: bool = False


def last_export(project: Project) -> Export | None:
    return project.database.get("export", Export)


def batches(project: Project) -> list[Batch]:
    return project.database.get("batches", list[Batch]) or []


def write_export(project: Project, by: Sequence[str], listener: Listener, cancel: Event) -> None:
    """Write the inputs, and do with them just what the export's `command` does."""
    if project.is_stale:
        project.fitter.refit()
    with project.database.lock:
        inputs, version, settings = project.fit_inputs, project.versions.current, project.settings
        table = hand_code_table(project, version)
    folder = _new_folder(project)
    _write_documents(project.documents.frame, folder / DOCUMENTS)
    (folder / CODEBOOK).write_text(version.text, "utf-8")
    hand_codes = [folder / HAND_CODES] * has_codes(table)
    for path in hand_codes:
        write_csv(table, path)

    keep = [x for x in by if x not in version.codebook.code_names]
    options = FitOptions(
        CorpusSource(folder / DOCUMENTS, keep=keep),
        folder / "run",
        inputs.settings.options(folder, folder / CODEBOOK),
        report=ReportOptions(by, settings.weights, settings.cluster),
        hand=HandCodeOptions(hand_codes),
        stream=False,
    )
    source, files = project.documents.outline.source, folder / "run"
    with collected():
        run_fit(options, listener, cancel, source.title, source.credit)
        run_export(files, folder / "codebook.qdc")
        if find_spec("pyreadstat"):
            run_export(files, folder / "codes.sav")
    words = ["regbayes", "fit", DOCUMENTS, "--rules", CODEBOOK, *inputs.settings.flags()]
    named = {"hand-codes": [x.name for x in hand_codes], "by": by, "keep": keep}
    named |= {"weights": [settings.weights or ""], "cluster": [settings.cluster or ""]}
    words += [
        x for flag, own in named.items() for value in own if value for x in (f"--{flag}", value)
    ]
    command = shlex.join([*words, "--no-stream", "--out", "run"])

    earlier, place = last_export(project), _keep(project, folder, "exports")
    project.database.put("export", Export(place, inputs, list(by), command, now()))
    if earlier is not None:
        shutil.rmtree(project.folder / earlier.folder, ignore_errors=True)


def code_batch(
    project: Project, frame: pd.DataFrame, title: str, listener: Listener, cancel: Event
) -> None:
    """Code further documents with the project's model, as `regbayes apply` does."""
    model, version = project.fitter.refit(), project.versions.current.number
    folder = _new_folder(project)
    copy(model).set_params(verbose=False).save(folder / MODEL)
    _write_documents(frame, folder / DOCUMENTS)
    tones = None if model.fit_.tone is None else folder / "tones.csv"
    options = ApplyOptions(
        SavedModel(folder / MODEL),
        CorpusSource(folder / DOCUMENTS),
        OutputFiles(**{name: folder / f"{name}.csv" for name in _BATCH_TABLES}, tones=tones),
    )
    with collected() as notes:
        run_apply(options, listener, cancel)
    codes = read_results(folder / "codes.csv").iloc[:, 1:]
    batch = Batch(
        _keep(project, folder, "batches"),
        title,
        int((codes.iloc[:, 0] != "").sum()),
        (codes == "1").sum().to_dict(),
        version,
        now(),
        notes,
        has_tones=tones is not None,
        has_passages=True,
    )
    project.database.put("batches", [*batches(project), batch])


def _write_documents(frame: pd.DataFrame, path: Path) -> None:
    """As JSON Lines, since a CSV file would need an apostrophe before a text such as "=)"."""
    with replacing(path) as file:
        file.write(msgspec.json.Encoder().encode_lines(frame.to_dict("records")))


def _new_folder(project: Project) -> Path:
    (folder := project.scratch / f"{now()[:10]}-{secrets.token_hex(3)}").mkdir()
    return folder


def _keep(project: Project, folder: Path, under: str) -> str:
    (project.folder / under).mkdir(exist_ok=True)
    folder.rename(project.folder / under / folder.name)
    return f"{under}/{folder.name}"
