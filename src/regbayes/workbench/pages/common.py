"""What the pages share: the project, who is at the keyboard, and messages."""

from __future__ import annotations

import getpass
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import cast
from urllib.parse import quote, unquote

import pandas as pd
from flask import abort, current_app, flash, g, redirect, request, send_file, url_for
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.hand_codes.labels import AGREED
from regbayes.store.writing import append_csv
from regbayes.workbench.addresses import KEY
from regbayes.workbench.database import EditConflict
from regbayes.workbench.plain_words import for_a_page
from regbayes.workbench.project import Project
from regbayes.workbench.projects import Projects
from regbayes.workbench.uploads import FileOptions

NAME_COOKIE = "regbayes-name"
_LONGEST_MESSAGE, _MOST_WARNINGS = 700, 3  # messages travel in a cookie
_LONGEST_NAME, _A_YEAR = 40, 365 * 24 * 3600


def all_projects() -> Projects:
    return current_app.config["PROJECTS"]


def the_project() -> Project:
    """Return the request's project itself, not a proxy, for work that outlives the request."""
    if "project" not in g:
        g.project = all_projects().find(request.environ[KEY]) or abort(410)
    return g.project


project = cast(Project, LocalProxy(the_project))


def start_job(title: str, work: Callable[..., object], *arguments: object) -> None:
    """Call `work` in the background, with the project and these arguments."""
    served = the_project()
    served.jobs.start(title, lambda *_: work(served, *arguments))


def check_codes() -> None:
    if not project.versions.current.concepts:
        raise RegBayesError("The codebook has no codes yet. Add some first.")


def wave_asked_for() -> int:
    """Return the position of the wave that the request names, or else of the latest."""
    key = request.values.get("wave") or project.waves.entries[-1].key
    return project.waves.place_of(key)


def columns_asked_for() -> list[str]:
    """The ticked columns of groups, and last any two that are crossed, as "region*gender"."""
    sent, known = request.values, project.documents.outline.group_columns
    crossed = [x for x in dict.fromkeys(sent.getlist("cross")) if x in known]
    return [x for x in known if x in sent.getlist("by")] + ["*".join(crossed)] * (len(crossed) == 2)


def reading_asked_for() -> FileOptions:
    return FileOptions(*(request.values.get(x) or None for x in FileOptions._fields))


def send_table(table: pd.DataFrame, name: str) -> Response:
    append_csv(table, file := io.BytesIO(), True)
    file.seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name=f"{name}.csv")


def author() -> str:
    """Return the name to save under: the one that the page sent, or else the browser's."""
    with suppress(RegBayesError, RequestEntityTooLarge):
        return checked_name(request.values.get("author", ""))
    return unquote(request.cookies.get(NAME_COOKIE, "")) or usual_author()


def checked_name(typed: str) -> str:
    name = " ".join(typed.split())
    if loosely(name) in ("", AGREED) or len(name) > _LONGEST_NAME:
        raise RegBayesError(f"Give a name of up to {_LONGEST_NAME} letters, other than '{AGREED}'.")
    return name


def remember_name(response: Response, name: str) -> Response:
    response.set_cookie(NAME_COOKIE, quote(name), _A_YEAR, httponly=True, samesite="Strict")
    return response


def usual_author() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "me"


def in_plain_words(message: object) -> str:
    return for_a_page(str(message), str(project.scratch))


def say(message: str, tone: str = "good") -> None:
    """Show a message on the next page. `tone` is "good", "warn" or "bad"."""
    flash((message if tone == "good" else in_plain_words(message))[:_LONGEST_MESSAGE], tone)


def warn(notices: Iterable[str]) -> None:
    for notice in list(notices)[:_MOST_WARNINGS]:
        say(notice, "warn")


def go_to(endpoint: str, **values: object) -> Response:
    return redirect(url_for(endpoint, **values), 303)  # type: ignore[arg-type]


def number(name: str) -> int:
    """Read a whole number from one of the workbench's own forms."""
    if (value := request.values.get(name, type=int)) is None or value < 0:
        raise RegBayesError(f"The form's '{name}' must be a whole number.")
    return value


def status_of(error: RegBayesError | None) -> int:
    return 200 if error is None else 409 if isinstance(error, EditConflict) else 400
