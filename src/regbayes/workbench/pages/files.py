"""Files to take away: the exports, the codebook and the hand codes."""

from __future__ import annotations

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from flask import Blueprint, abort, render_template, request, send_file

from regbayes.store.run_record import RECORD
from regbayes.workbench import exports
from regbayes.workbench.hand_code_files import hand_code_table
from regbayes.workbench.pages.common import (
    check_codes,
    columns_asked_for,
    go_to,
    project,
    say,
    send_table,
    start_job,
    wave_asked_for,
)

pages = Blueprint("files", __name__, url_prefix="/results")

DESCRIPTIONS = {
    "report.html": "The client's report, in one file",
    "results.xlsx": "The client's tables, in an Excel workbook",
    "data.sav": "The files' own rows with the codes, for SPSS",
    "data.sps": "SPSS syntax for its multiple-response sets and weights",
    "data.xlsx": "The files' own rows with the codes, for Excel",
    "checks.html": "Your own page, with the topics, the rules and the checks",
    "respondents.csv": "The files' own rows with the codes",
    "respondent_prevalence.csv": "The shares of respondents, with their intervals",
    "banner.csv": "The banner tables",
    "drivers.csv": "Each code's effect on the score",
    "tone_drivers.csv": "The effect of praise and of complaint on the score",
    "score_changes.csv": "What accounts for the score's change between waves",
    "respondent_changes.csv": "Trends and differences in the shares of respondents",
    "together.csv": "The codes that occur together",
    "codes.csv": "Each document's codes, as 0 and 1",
    "probabilities.csv": "Each code's probability in each document",
    "evidence.csv": "The best passage and the reason for each code that was given",
    "passages.csv": "Where each code's passages start and end in the text",
    "tones.csv": "Praise, complaint or neutral, for each code that was given",
    "tone-shares.csv": "Each code's split into praise and complaint",
    "prevalence.csv": "The shares, with their intervals",
    "changes.csv": "Trends, and differences between groups",
    "quality.csv": "Precision and recall of each code",
    "agreement.csv": "How well the coders agree",
    "reliability.csv": "How reliable each source of model codes is, by code",
    "rules.csv": "The verdict on each rule",
    "seeds.csv": "Each word's record in the hand-coded documents",
    "topics.csv": "The topics and their words",
    "documents.csv": "Each document's topic shares",
    "codes.sav": "The codes, for SPSS",
    "codebook.qdc": "The codebook, for NVivo, MAXQDA or ATLAS.ti",
    "model.regbayes": "The model, to code more documents",
    "study.regbayes": "Every wave with its codes, to add more to",
    exports.CODEBOOK: "The codebook",
    exports.HAND_CODES: "The hand codes, with who, when and how",
    exports.MODEL_CODES: "The model codes, with their sources",
    exports.DOCUMENTS: "The documents",
}


class Purpose(NamedTuple):
    title: str
    about: str
    files: dict[str, str]
    """The label of each, by its name."""


PURPOSES = [
    Purpose(
        "For the client",
        "A report that opens in any browser, and its tables in Excel.",
        {"report.html": "The report", "results.xlsx": "The tables"},
    ),
    Purpose(
        "For SPSS or Excel",
        "Your own rows, with a column for each code.",
        {"data.xlsx": "Data for Excel", "data.sav": "Data for SPSS", "data.sps": "Syntax for SPSS"},
    ),
    Purpose(
        "To carry on elsewhere",
        "Take the codes to NVivo, MAXQDA or ATLAS.ti, or the model to Python.",
        {
            "codebook.qdc": "The codebook",
            "codes.csv": "Each document's codes",
            "model.regbayes": "The model",
        },
    ),
]


@pages.get("/export")
def export() -> Any:
    every = exports.exports_of(project)
    shown = _export(request.args["name"]) if "name" in request.args else next(iter(every), None)
    return render_template(
        "export.html",
        every=every,
        shown=shown,
        is_up_to_date=shown and exports.is_up_to_date(shown, project),
        files=_files(project.folder / shown.folder) if shown else {},
        descriptions=DESCRIPTIONS,
        purposes=PURPOSES,
    )


@pages.post("/export")
def write_export() -> Any:
    check_codes()
    form = request.form
    choices = exports.Choices(columns_asked_for(), "no_quotes" not in form, "redact" in form)
    start_job("Exporting", exports.write_export, choices)
    return go_to("files.export")


@pages.post("/export/<export>/delete")
def delete_export(export: str) -> Any:
    exports.delete_export(project, _export(export))
    say("The export is deleted.")
    return go_to("files.export")


@pages.get("/export/<export>/all.zip")
def download_all(export: str) -> Any:
    folder = project.folder / _export(export).folder
    with TemporaryDirectory(dir=project.scratch) as place:
        file = io.BytesIO(Path(shutil.make_archive(f"{place}/all", "zip", folder)).read_bytes())
    return send_file(file, as_attachment=True, download_name=f"regbayes-{folder.name}.zip")


@pages.get("/export/<export>/<name>")
def download(export: str, name: str) -> Any:
    path = _files(project.folder / _export(export).folder).get(name) or abort(404)
    return send_file(path, as_attachment=True)


@pages.get("/codebook.rules")
def codebook_file() -> Any:
    file = io.BytesIO(project.versions.current.text.encode())
    return send_file(file, "text/plain", as_attachment=True, download_name=exports.CODEBOOK)


@pages.get("/hand-codes.csv")
def hand_code_file() -> Any:
    table = hand_code_table(project, project.versions.current, wave_asked_for())
    return send_table(table, Path(exports.HAND_CODES).stem)


def _export(name: str) -> exports.Export:
    return next((x for x in exports.exports_of(project) if x.name == name), None) or abort(404)


def _files(folder: Path) -> dict[str, Path]:
    """List an export's files by name, in the order of `DESCRIPTIONS`."""
    found = {x.name: x for x in sorted(folder.rglob("[!.]*")) if x.is_file() and x.name != RECORD}
    return {name: found[name] for name in (*DESCRIPTIONS, *found) if name in found}
