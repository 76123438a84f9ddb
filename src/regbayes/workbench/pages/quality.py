"""Whether the codes can be trusted: their accuracy, what has none, and what a refit changed."""

from __future__ import annotations

from typing import Any

from flask import Blueprint, render_template

from regbayes.analysis.learning_curve import FEWEST
from regbayes.workbench.cards import Card, cards
from regbayes.workbench.pages.common import project, the_project
from regbayes.workbench.pages.results import current_result, needs_a_result
from regbayes.workbench.results import MissedTheme
from regbayes.workbench.selection import Filters, last_changes
from regbayes.workbench.shares import findings
from regbayes.workbench.standing import accuracy_of, agreement_grades, agreement_of

pages = Blueprint("quality", __name__, url_prefix="/results")
pages.before_request(needs_a_result)
pages.add_app_template_global(agreement_grades)

_LONGEST_EXAMPLE = 240


@pages.get("/quality")
def accuracy() -> Any:
    found = findings(the_project(), current_result(), None, of_answers=True)
    return render_template(
        "quality.html",
        findings=found,
        accuracy=accuracy_of(found),
        agreement=agreement_of(the_project()),
        curve=project.learning.curve(current_result()),
        fewest=FEWEST,
    )


@pages.get("/changes")
def changes() -> Any:
    return render_template("changes.html", changes=last_changes(project))


@pages.get("/missed")
def missed() -> Any:
    return render_template("missed.html", themes=with_examples(current_result().summary.missed))


def with_examples(themes: list[MissedTheme]) -> list[tuple[MissedTheme, list[Card]]]:
    return [
        (x, cards(project, None, x.rows, Filters(words=", ".join(x.words)), _LONGEST_EXAMPLE))
        for x in themes
    ]
