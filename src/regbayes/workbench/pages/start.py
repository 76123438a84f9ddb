"""The first pages of a project: the demo or a file, and then that file's columns."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from flask import Blueprint, abort, render_template, request

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.store.run_folder import STUDY
from regbayes.workbench import uploads
from regbayes.workbench.documents import Documents, Source
from regbayes.workbench.guesses import Guess, guess
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import (
    author,
    go_to,
    project,
    reading_asked_for,
    say,
    status_of,
    the_project,
    warn,
)
from regbayes.workbench.settings import FitSettings, Settings
from regbayes.workbench.starting import saved_run, start_study, start_with

pages = Blueprint("start", __name__, url_prefix="/start")


@pages.before_request
def only_once() -> Any:
    if not project.is_started:
        return None
    if request.method == "POST":
        say("This project already has its documents. For others, start a new project.", "warn")
    return go_to("top.home")


@pages.get("")
def choose() -> Any:
    is_study = (project.served / STUDY).is_file()
    return render_template("start.html", run=saved_run(project.served), is_study=is_study)


@pages.post("/study")
def study() -> Any:
    start_study(the_project(), author())
    return go_to("waves.overview")


@pages.post("/upload")
def upload() -> Any:
    path = uploads.save_upload(request.files.getlist("file"), project.scratch)
    first, *others = uploads.sheets_of(path) or [""]
    return go_to("start.columns", key=path.parent.name, sheet=first if others else None)


@pages.get("/<key>")
def columns(key: str) -> Any:
    return _columns_page(_upload(key))


@pages.post("/<key>")
def begin(key: str) -> Any:
    path, form = _upload(key), request.form
    try:
        source, encoder = _source(path.name), "auto" if "encoder" in form else "none"
        weights, score = form.get("weights") or None, form.get("score") or None
        title, wave = form.get("title", "").strip(), form.get("wave", "").strip()
        settings = Settings(FitSettings(encoder), weights, score=score, title=title)
        wave = wave and project.waves.checked_name(wave)
        with collected() as notices, uploads.by_its_name(path):
            rows = uploads.read_rows(path, source, reading_asked_for(), settings.needed)
            settings.check(Documents(source, [rows]), path.name)
    except RegBayesError as error:
        return _columns_page(path, error)
    start_with(project, rows, source, settings, wave, author())
    uploads.discard(path)
    warn(uploads.without_place(x, path) for x in notices)
    return go_to("top.home")


def _upload(key: str) -> Path:
    return uploads.find_upload(key, project.scratch) or abort(404)


def _source(name: str) -> Source:
    form = request.form
    if not (text := form.getlist("text")):
        raise RegBayesError("Tick the column that holds the text.")
    id_column, respondent = form.get("id") or None, form.get("respondent") or None
    is_wide = len(text) > 1 and form.get("several") == "questions"
    if is_wide and respondent:
        raise RegBayesError(
            "With a column for each question, each row is a respondent. Choose no respondent's "
            "column, or tick only one column of text."
        )
    if both := {id_column, respondent, form.get("weights"), form.get("score")} & set(text):
        raise RegBayesError(f"'{both.pop()}' is ticked as text, so it cannot be chosen below too.")
    if respondent and loosely(respondent) == "id":
        id_column = id_column or respondent
    return Source(name, text, id_column, is_wide=is_wide, respondent=respondent)


def _columns_page(path: Path, error: RegBayesError | None = None) -> Any:
    preview, run = None, saved_run(project.served)
    try:
        with collected(), uploads.by_its_name(path):
            preview = uploads.preview(path, reading_asked_for())
    except RegBayesError as unreadable:
        error = unreadable
    form = request.form
    chosen = Guess(form.getlist("text"), *map(form.get, Guess._fields[1:]))
    if preview is not None and request.method == "GET":
        chosen = guess(preview.table, preview.questions)
        if run is not None:  # its shares were of rows, and unweighted unless its user says so
            usual = [x for x in preview.table if x in list(run.text_column)]
            chosen = Guess(usual or chosen.text[:1], chosen.id, None, None, None)
    page = render_template(
        "columns.html",
        name=path.name,
        sheets=uploads.sheets_of(path),
        reading=reading_asked_for(),
        preview=preview,
        chosen=chosen,
        is_run=run is not None,
        error=error,
    )
    return page, status_of(error)
