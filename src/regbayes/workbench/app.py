"""The web application: its pages, what every template may use, and its error pages."""

from __future__ import annotations

import math
import secrets
from datetime import datetime
from typing import Any

from flask import Flask, Response, redirect, render_template, request, url_for
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as AnyResponse

from regbayes.coding.fit import EARLIER_RELEASE
from regbayes.errors import RegBayesError, counted, listing
from regbayes.workbench.addresses import by_project
from regbayes.workbench.guard import Guard
from regbayes.workbench.pages import (
    codebook,
    coding,
    documents,
    files,
    forms,
    home,
    model_codes,
    overview,
    quality,
    results,
    selections,
    start,
    tables,
    top,
    waves,
)
from regbayes.workbench.pages.common import (
    author,
    in_plain_words,
    project,
    remember_name,
    say,
    status_of,
)
from regbayes.workbench.plain_words import plainly
from regbayes.workbench.project import Project
from regbayes.workbench.projects import Projects
from regbayes.workbench.uploads import MOST_FILES, MOST_MEGABYTES

_MESSAGES = {
    404: "There is nothing at this address. What was here may have been renamed or deleted.",
    413: f"The limit for an upload is {MOST_MEGABYTES} MB, in up to {MOST_FILES:,} files.",
    500: "This is a fault in regbayes. Your work is safe, and the terminal has the details.",
}


def create_app(served: Project, token: str, port: int) -> Flask:
    app = Flask(__name__)
    app.config.update(
        PROJECTS=Projects(served),
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"regbayes-messages-{port}",
        SESSION_COOKIE_SAMESITE="Strict",
        MAX_CONTENT_LENGTH=MOST_MEGABYTES * 2**20,
        MAX_FORM_MEMORY_SIZE=16 * 2**20,
        MAX_FORM_PARTS=MOST_FILES + 10,
    )
    app.wsgi_app = Guard(by_project(app.wsgi_app), token, port)  # type: ignore[method-assign]
    parts = home, top, start, codebook, forms, documents, selections, coding, model_codes
    for part in (*parts, overview, results, quality, waves, tables, files):
        app.register_blueprint(part.pages)

    jinja = app.jinja_env
    jinja.undefined, jinja.trim_blocks, jinja.lstrip_blocks = StrictUndefined, True, True
    jinja.filters.update(n="{:,}".format, percent=_percent, score=_score, when=_when, of=counted)
    jinja.filters.update(listing=listing, signed=_signed, plainly=plainly)
    jinja.globals.update(project=project, author=author, status=top.status_of_page)
    jinja.globals.update(most_megabytes=MOST_MEGABYTES, earlier_release=EARLIER_RELEASE)

    app.before_request(_start_first)
    app.before_request(top.note_ended_jobs)
    app.after_request(_keep_fresh)
    app.after_request(_keep_name)
    app.register_error_handler(RegBayesError, _show_mistake)
    app.register_error_handler(HTTPException, _show_refusal)
    return app


def _start_first() -> AnyResponse | None:
    is_open = request.blueprint in ("home", "start", None) or request.endpoint == "top.status"
    return None if project.is_started or is_open else redirect(url_for("start.choose"), 303)


def _keep_fresh(response: Response) -> Response:
    """Have the back button ask for a page again, and keep the documents out of the cache."""
    is_ours = request.endpoint == "static"
    response.headers["Cache-Control"] = "max-age=600" if is_ours else "no-store"
    return response


def _keep_name(response: Response) -> Response:
    """Keep the form's author for the next page, whatever name another tab has chosen since."""
    if response.status_code == 303 and "author" in request.form:
        remember_name(response, author())
    return response


def _show_mistake(error: RegBayesError) -> Any:
    """Say what is wrong, if possible on the page that the form was sent from."""
    if request.method == "POST" and (request.referrer or "").startswith(request.host_url):
        say(str(error), "bad")
        return redirect(str(request.referrer), 303)
    page = render_template("error.html", title="That did not work", message=in_plain_words(error))
    return page, status_of(error)


def _show_refusal(error: HTTPException) -> tuple[str, int]:
    message = _MESSAGES.get(error.code or 500, error.description)
    return render_template("error.html", title=error.name, message=message), error.code or 500


def _is_missing(number: Any) -> bool:
    return number is None or math.isnan(number)


def _percent(share: float | None, decimals: int = 0) -> str:
    return "–" if _is_missing(share) else f"{share:.{decimals}%}"


def _score(value: float | None) -> str:
    return "–" if _is_missing(value) else f"{value:.2f}"


def _signed(value: float | None, decimals: int = 2) -> str:
    return "–" if _is_missing(value) else f"{value:+z.{decimals}f}".replace("-", "−")


def _when(moment: str) -> str:
    local = datetime.fromisoformat(moment).astimezone()
    return f"{local.day} {local:%b %Y, %H:%M}"
