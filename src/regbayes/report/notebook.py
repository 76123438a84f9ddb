"""A fitted topic model in a notebook's cell."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regbayes.report.templates import render

if TYPE_CHECKING:
    from regbayes.estimators.base import TopicModel

_MOST_ROWS = 50


def render_summary(model: TopicModel) -> str:
    """Render the topics and the verdicts, with no script and no style that reaches other cells."""
    return render("notebook.html.jinja", model=model, most=_MOST_ROWS)
