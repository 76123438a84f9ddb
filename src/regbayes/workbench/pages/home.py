"""The home page: list, create, rename, back up, restore and remove projects."""

from __future__ import annotations

import tempfile
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from werkzeug.wrappers import Response

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.store.run_folder import MODEL, STUDY
from regbayes.workbench import backups, projects, uploads
from regbayes.workbench.addresses import HOME, KEY, key_in, root_of
from regbayes.workbench.pages.common import all_projects, author, go_to, say
from regbayes.workbench.project import Project
from regbayes.workbench.starting import start_demo

pages = Blueprint("home", __name__, url_prefix=HOME)

_GONE = "The project of that page has been removed, or is not in this folder."


@pages.before_app_request
def only_to_its_own_project() -> Any:
    """Turn away a page whose project is gone, or whose address another project now has."""
    if request.endpoint == "static":
        return None
    if request.blueprint == pages.name:
        return redirect(request.path, 307) if request.script_root else None
    key, sender = request.environ[KEY], key_in(urlsplit(request.referrer or request.url).path)
    try:
        found = all_projects().find(key)
    except RegBayesError as error:
        return _page(str(error)), 400
    if found is not None and projects.is_removed(found):
        found = None
    if request.method == "POST":
        if found and key == sender and _is_meant(found):
            return None
        abort(410)
    if found is None and request.endpoint == "top.home":
        return redirect(HOME, 303)
    return None if found else abort(410)


@pages.app_errorhandler(410)
def show_gone(_: Exception) -> Any:
    return _page("Nothing was saved. " * (request.method == "POST") + _GONE), 410


@pages.get("")
def listing() -> Any:
    return _page()


@pages.post("/new")
def new() -> Any:
    key, _ = all_projects().create()
    return _into(key, "start.choose")


@pages.post("/demo")
def demo() -> Any:
    key, project = all_projects().create()
    start_demo(project, author())
    return _into(key, "top.home")


@pages.post("/restore")
def restore() -> Any:
    if not (file := request.files.get("file")):
        raise RegBayesError("Choose a backup first.")
    _, project = all_projects().restore(file.stream)
    say(f"The backup is restored as “{project.title}”.")
    return go_to("home.listing")


@pages.get("/<key>/backup")
def backup(key: str) -> Any:
    project = _project(key)
    file = tempfile.TemporaryFile(dir=project.scratch)  # noqa: SIM115 - the response closes it
    backups.pack(project, file)
    file.seek(0)
    name = f"{uploads.safe_name(project.title)} {date.today()}.zip"
    return send_file(file, "application/zip", as_attachment=True, download_name=name)


@pages.post("/<key>/name")
def rename(key: str) -> Any:
    projects.rename(project := _project(key), request.form["name"])
    say(f"The project is now called “{project.title}”.")
    return go_to("home.listing")


@pages.post("/<key>/remove")
def remove(key: str) -> Any:
    projects.set_removed(project := _project(key), True)
    say(f"“{project.title}” is removed. You can bring it back, with all its work, below.")
    return go_to("home.listing")


@pages.post("/<key>/bring-back")
def bring_back(key: str) -> Any:
    projects.set_removed(project := _project(key), False)
    say(f"“{project.title}” is back.")
    return go_to("home.listing")


@pages.post("/<key>/delete")
def delete(key: str) -> Any:
    title = _project(key).title
    if loosely(request.form.get("name", "")) != loosely(title):
        raise RegBayesError(f"Nothing was deleted. To delete “{title}”, type its name.")
    all_projects().delete(key)
    say(f"“{title}” is deleted.")
    return go_to("home.listing")


def _page(error: str = "") -> str:
    own = all_projects().own
    has_run = not own.is_started and any((own.served / x).is_file() for x in (MODEL, STUDY))
    listed = all_projects().listed()
    return render_template("home.html", listed=listed, has_run=has_run, root=root_of, error=error)


def _project(key: str) -> Project:
    found = all_projects().find(key)
    return found if found and found.is_started and _is_meant(found) else abort(410)


def _is_meant(project: Project) -> bool:
    """Was the form made for this project, and not for an earlier one at the same address?"""
    return request.form.get("project") in (None, project.identity)


def _into(key: str, endpoint: str) -> Response:
    return redirect(root_of(key) + url_for(endpoint), 303)
