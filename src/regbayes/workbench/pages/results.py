"""What the result says: shares, quality, what the last refit changed, and what has no code."""

from __future__ import annotations

from typing import Any

from flask import Blueprint, abort, current_app, render_template, request

from regbayes.shares.correction import MIN_DRAWS
from regbayes.workbench.cards import cards
from regbayes.workbench.pages.common import project
from regbayes.workbench.results import Result
from regbayes.workbench.selection import Filters, last_changes
from regbayes.workbench.shares import findings, tone_splits

pages = Blueprint("results", __name__, url_prefix="/results")

_LONGEST_EXAMPLE = 240


@pages.before_request
def needs_a_result() -> Any:
    return None if project.results.current else render_template("no_result.html")


@pages.get("")
def shares() -> Any:
    by, result = request.args.get("by") or None, _result()
    if by not in (None, *project.documents.outline.group_columns):
        abort(404)
    found = findings(current_app.config["PROJECT"], result, by)
    grouped = [x for code in found.codes for own in code.groups for x in own.figures]
    figures = grouped or [code.share for code in found.codes]
    return render_template(
        "shares.html",
        by=by,
        result=result,
        findings=found,
        tones=tone_splits(result, project.documents, project.settings),
        has_plain=not all(x.is_corrected for x in figures),
        sample=project.queues.sample_state(),
        least_draws=MIN_DRAWS,
        top=max([0.01, *(x.high for x in figures if x.high > 0)]),
    )


@pages.get("/quality")
def quality() -> Any:
    return render_template(
        "quality.html", findings=findings(current_app.config["PROJECT"], _result(), None)
    )


@pages.get("/changes")
def changes() -> Any:
    return render_template("changes.html", changes=last_changes(project))


@pages.get("/missed")
def missed() -> Any:
    themes = [
        (x, cards(project, None, x.rows, Filters(words=", ".join(x.words)), _LONGEST_EXAMPLE))
        for x in _result().summary.missed
    ]
    return render_template("missed.html", themes=themes)


def _result() -> Result:
    return project.results.current or abort(404)
