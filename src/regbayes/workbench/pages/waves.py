"""The waves: what rose and fell, what is new, and adding, publishing, recoding or removing one."""

from __future__ import annotations

from typing import Any

import pandas as pd
from flask import Blueprint, abort, render_template, request

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.project.waves import like_earlier
from regbayes.study.waves import MOVED_COLUMNS
from regbayes.workbench import uploads, wave_changes
from regbayes.workbench.documents import Documents
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import (
    check_codes,
    go_to,
    project,
    reading_asked_for,
    say,
    send_table,
    start_job,
    the_project,
    warn,
)
from regbayes.workbench.pages.quality import with_examples
from regbayes.workbench.shares import findings, study_of
from regbayes.workbench.waves import WaveEntry

pages = Blueprint("waves", __name__, url_prefix="/results/waves")

_MOST_LISTED = 200
_SHARE_COLUMNS = ["wave", "code", "before", "after"]


@pages.get("")
def overview() -> Any:
    result, trend = project.results.current, None
    if result is not None and len(project.waves.entries) > 1:
        trend = {
            "study": study_of(the_project(), result),
            "codes": [x for x in findings(the_project(), result, None).codes if x.by_wave],
            "themes": with_examples(result.summary.new_themes),
        }
    return render_template("waves.html", trend=trend, moved=wave_changes.last_moved(project))


@pages.post("")
def add() -> Any:
    waves, source = project.waves, project.documents.outline.source
    name = waves.checked_name(request.form["name"])
    first_name = waves.entries[0].name or waves.checked_name(request.form["first"])
    if loosely(first_name) == loosely(name):
        raise RegBayesError("Give the two waves different names.")
    path = uploads.save_upload(request.files.getlist("file"), project.scratch)
    with collected() as notices, uploads.by_its_name(path):
        rows = uploads.read_rows(path, source, reading_asked_for(), project.settings.needed)
        for earlier in project.documents.files:
            rows = like_earlier(rows, earlier)
        project.settings.check(Documents(source, [rows]), path.name)
    uploads.discard(path)
    warn(uploads.without_place(x, path) for x in notices)
    entry = WaveEntry(name, path.name)
    start_job(f"Adding the wave {name}", wave_changes.add_wave, entry, rows, first_name)
    return go_to("waves.overview")


@pages.get("/<key>")
def wave(key: str) -> Any:
    entry, place = _entry(key), project.waves.place_of(key)
    n_coded = project.hand.is_coded[project.documents.in_wave(place)].sum()
    return render_template("wave.html", entry=entry, n_coded=n_coded)


@pages.post("/<key>/name")
def rename(key: str) -> Any:
    project.waves.rename(key, request.form["name"])
    say(f"The wave is now called {_entry(key).name}.")
    return go_to("waves.overview")


@pages.post("/<key>/publish")
def publish(key: str) -> Any:
    check_codes()
    start_job(f"Publishing {_entry(key).label}", wave_changes.publish, key)
    return go_to("waves.overview")


@pages.post("/<key>/remove")
def remove(key: str) -> Any:
    if "sure" not in request.form:
        raise RegBayesError("Tick the box to remove the wave.")
    start_job(f"Removing {_entry(key).label}", wave_changes.remove, key)
    return go_to("waves.overview")


@pages.post("/recode")
def recode() -> Any:
    check_codes()
    ticked = request.form.getlist("wave")
    if not (keys := [x.key for x in project.waves.entries if x.published and x.key in ticked]):
        raise RegBayesError("Tick the published waves that you want to recode.")
    start_job("Recoding", wave_changes.recode, keys, "reopen" in request.form)
    return go_to("waves.moved")


@pages.get("/moved")
def moved() -> Any:
    found = wave_changes.last_moved(project)
    return render_template("moved.html", moved=found, most=_MOST_LISTED)


@pages.get("/<any(moved, moved_shares):name>.csv")
def moved_file(name: str) -> Any:
    found = wave_changes.last_moved(project) or abort(404)
    if name == "moved":
        return send_table(pd.DataFrame(found.answers, columns=MOVED_COLUMNS), name)
    return send_table(pd.DataFrame(found.shares, columns=_SHARE_COLUMNS), name)


def _entry(key: str) -> WaveEntry:
    return next((x for x in project.waves.entries if x.key == key), None) or abort(404)
