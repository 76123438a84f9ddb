"""Model codes: ask a server or read a file, see how far each source is trusted, and remove one."""

from __future__ import annotations

from typing import Any

import pandas as pd
from flask import Blueprint, render_template, request

from regbayes.asking.server import Server, TextWouldLeave
from regbayes.coding.model_codes.verdicts import COLUMNS, as_rules
from regbayes.errors import RegBayesError, counted
from regbayes.workbench import uploads
from regbayes.workbench.model_sources import (
    ask_server,
    import_model_codes,
    last_asked,
    remove_source,
)
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import (
    check_codes,
    go_to,
    number,
    project,
    say,
    start_job,
    status_of,
    the_project,
    warn,
    wave_asked_for,
)

pages = Blueprint("model_codes", __name__, url_prefix="/model-codes")


@pages.get("")
def overview(error: RegBayesError | None = None) -> Any:
    result = project.results.current
    lines = result.summary.reliability if result else []
    table = pd.DataFrame(lines, columns=list(COLUMNS)).astype(COLUMNS)
    page = render_template(
        "model_codes.html",
        counts=project.model_codes.counts(),
        verdicts={x["rule"]: x for x in as_rules(table)},
        reliability=lines,
        last=last_asked(project),
        wave=project.waves.entries[wave_asked_for()],
        error=error,
    )
    return page, status_of(error)


@pages.post("")
def ask() -> Any:
    try:
        check_codes()
        server = server_asked_for()
        start_job(f"Asking {server.model}", ask_server, server, _wave_key(), number("n"))
    except RegBayesError as error:
        return overview(error)
    return _back()


@pages.post("/upload")
def upload() -> Any:
    check_codes()
    path = uploads.save_upload(request.files.getlist("file")[:1], project.scratch)
    with collected() as notices, uploads.by_its_name(path):
        n_rows = import_model_codes(the_project(), path, _wave_key())
    uploads.discard(path)
    say(f"Read the model codes of {counted(n_rows, 'document')} from {path.name}.")
    warn(uploads.without_place(x, path) for x in notices)
    project.refit()
    return _back()


@pages.post("/remove")
def remove() -> Any:
    source = request.form["source"]
    project.jobs.cancel(f"Asking {source}")
    start_job(f"Removing {source}", remove_source, source)
    return _back()


def server_asked_for() -> Server:
    """Read the server from the fields of parts/server.html."""
    url, model, key_from = (request.form.get(x, "").strip() for x in ("url", "model", "key_from"))
    try:
        return Server(url, model, "may_leave" in request.form, key_from)
    except TextWouldLeave as error:
        remedy = "If they may, tick “The texts may be sent off this machine”."
        raise RegBayesError(f"{error.without_remedy} {remedy}") from None


def _wave_key() -> str:
    return project.waves.entries[wave_asked_for()].key


def _back() -> Any:
    return go_to("model_codes.overview", wave=request.form.get("wave"))
