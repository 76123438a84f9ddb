"""Files out and in: the export, and further batches of documents."""

from __future__ import annotations

import io
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, current_app, render_template, request, send_file

from regbayes.errors import RegBayesError
from regbayes.store.run_record import RECORD
from regbayes.store.writing import append_csv
from regbayes.workbench import exports, uploads
from regbayes.workbench.hand_code_files import hand_code_table
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import go_to, project, warn

pages = Blueprint("files", __name__, url_prefix="/results")

DESCRIPTIONS = {
    "report.html": "A report to read and pass on, in one file",
    "results.xlsx": "The results in an Excel workbook",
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
    "rules.csv": "The verdict on each rule",
    "seeds.csv": "Each word's record in the hand-coded documents",
    "topics.csv": "The topics and their words",
    "documents.csv": "Each document's topic shares",
    "codes.sav": "The codes, for SPSS",
    "codebook.qdc": "The codebook, for NVivo, MAXQDA or ATLAS.ti",
    "model.regbayes": "The model, for regbayes apply and for Python",
    exports.CODEBOOK: "The codebook",
    exports.HAND_CODES: "The hand codes, with who, when and how",
    exports.DOCUMENTS: "The documents",
}


@pages.get("/export")
def export() -> Any:
    last = exports.last_export(project)
    files = _files(project.folder / last.folder) if last else {}
    return render_template("export.html", last=last, files=files, descriptions=DESCRIPTIONS)


@pages.post("/export")
def write_export() -> Any:
    _check_codes()
    by = [x for x in project.documents.outline.group_columns if x in request.form.getlist("by")]
    project.jobs.cancel("Exporting")
    project.jobs.start(
        "Exporting", partial(exports.write_export, current_app.config["PROJECT"], by)
    )
    return go_to("files.export")


@pages.get("/export/all.zip")
def download_all() -> Any:
    folder = project.folder / (exports.last_export(project) or abort(404)).folder
    if not (archive := project.scratch / f"{folder.name}.zip").exists():
        Path(shutil.make_archive(str(project.scratch / "all"), "zip", folder)).rename(archive)
    return send_file(archive, as_attachment=True, download_name=f"regbayes-{archive.name}")


@pages.get("/export/<name>")
def download(name: str) -> Any:
    return _send((exports.last_export(project) or abort(404)).folder, name)


@pages.get("/codebook.rules")
def codebook_file() -> Any:
    file = io.BytesIO(project.versions.current.text.encode())
    return send_file(file, "text/plain", as_attachment=True, download_name=exports.CODEBOOK)


@pages.get("/hand-codes.csv")
def hand_code_file() -> Any:
    append_csv(hand_code_table(project, project.versions.current), file := io.BytesIO(), True)
    file.seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name=exports.HAND_CODES)


@pages.get("/batches")
def batches() -> Any:
    return render_template("batches.html", batches=exports.batches(project))


@pages.post("/batches")
def add_batch() -> Any:
    _check_codes()
    path = uploads.save_upload(request.files.getlist("file"), project.scratch)
    source, reading = project.documents.outline.source, uploads.Reading()
    with collected() as notices, uploads.by_its_name(path):
        preview = uploads.preview(path, reading)
        text = source.text if set(source.text) <= set(preview.table) else ["text"]
        if not set(text) <= set(preview.table):
            raise RegBayesError(
                f"{path} needs its text in the column '{' and '.join(source.text)}', as the "
                f"project has it. Its columns are {', '.join(preview.table)}."
            )
        id_column = source.id_column if source.id_column in preview.table else preview.id_column
        frame = uploads.read_documents(path, text, id_column, reading)
    uploads.discard(path)
    warn(uploads.without_place(x, path) for x in notices)
    work = partial(exports.code_batch, current_app.config["PROJECT"], frame, path.name)
    project.jobs.start(f"Coding {path.name}", work)
    return go_to("files.batches")


@pages.get("/batches/<int:place>/<name>")
def download_batch(place: int, name: str) -> Any:
    found = exports.batches(project)
    return _send(found[place].folder, name) if place < len(found) else abort(404)


def _check_codes() -> None:
    if not project.versions.current.concepts:
        raise RegBayesError("The codebook has no codes yet. Add some first.")


def _files(folder: Path) -> dict[str, Path]:
    """By name, in the order of `DESCRIPTIONS`."""
    found = {x.name: x for x in sorted(folder.rglob("[!.]*")) if x.is_file() and x.name != RECORD}
    return {name: found[name] for name in (*DESCRIPTIONS, *found) if name in found}


def _send(folder: str, name: str) -> Any:
    path = _files(project.folder / folder).get(name) or abort(404)
    return send_file(path, as_attachment=True)
