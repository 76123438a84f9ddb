"""What the pages share: the project, who is at the keyboard, and messages."""

from __future__ import annotations

import getpass
from collections.abc import Iterable
from contextlib import suppress
from typing import cast
from urllib.parse import quote, unquote

from flask import current_app, flash, redirect, request, url_for
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.hand_codes.labels import AGREED
from regbayes.workbench.database import Conflict
from regbayes.workbench.project import Project

NAME_COOKIE = "regbayes-name"
_LONGEST_MESSAGE, _MOST_WARNINGS = 700, 3  # messages travel in a cookie
_LONGEST_NAME, _A_YEAR = 40, 365 * 24 * 3600

project = cast(Project, LocalProxy(lambda: current_app.config["PROJECT"]))


def author() -> str:
    """The name to save under: the one that heads the page which asks, or else the browser's."""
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


def say(message: str, tone: str = "good") -> None:
    """Show a message on the next page. `tone` is "good", "warn" or "bad"."""
    flash(message[:_LONGEST_MESSAGE], tone)


def warn(notices: Iterable[str]) -> None:
    for notice in list(notices)[:_MOST_WARNINGS]:
        say(notice, "warn")


def go_to(endpoint: str, **values: object) -> Response:
    return redirect(url_for(endpoint, **values), 303)  # type: ignore[arg-type]


def number(name: str) -> int:
    """A whole number that one of our own forms holds."""
    if (value := request.values.get(name, type=int)) is None or value < 0:
        raise RegBayesError(f"The form's '{name}' must be a whole number.")
    return value


def status_of(error: RegBayesError | None) -> int:
    return 200 if error is None else 409 if isinstance(error, Conflict) else 400
