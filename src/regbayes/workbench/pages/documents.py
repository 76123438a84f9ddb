"""The list of documents with its search and filters, and one document, to read and correct."""

from __future__ import annotations

from typing import Any

from flask import Blueprint, render_template, request

from regbayes.errors import RegBayesError
from regbayes.hand_codes.record import HOW
from regbayes.workbench.cards import cards
from regbayes.workbench.pages.common import go_to, project, say, status_of
from regbayes.workbench.pages.picker import check_row, picker, save_ticks
from regbayes.workbench.selection import KINDS, Filters, select

pages = Blueprint("documents", __name__, url_prefix="/documents")

ROWS_A_PAGE, _LONGEST_LISTED = 25, 600


@pages.get("")
def listing() -> Any:
    filters, result = _filters(), project.results.current
    rows = select(project, result, filters)
    n_pages = max(-(-len(rows) // ROWS_A_PAGE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), n_pages)
    shown = rows[(page - 1) * ROWS_A_PAGE : page * ROWS_A_PAGE].tolist()
    columns = project.documents.outline.group_columns
    return render_template(
        "documents.html",
        filters=filters,
        asked={name: x for name, x in filters._asdict().items() if x},
        kinds=KINDS,
        groups={x: project.documents.groups(x).dtype.categories.tolist() for x in columns},
        n_rows=len(rows),
        page=page,
        n_pages=n_pages,
        cards=cards(project, result, shown, filters, _LONGEST_LISTED),
    )


@pages.get("/<int:row>")
def document(row: int, error: RegBayesError | None = None) -> Any:
    check_row(row)
    (card,) = cards(project, project.results.current, [row], Filters())
    context = {"card": card, "picker": picker(row, is_blind=False), "error": error}
    if "in_place" in request.args:
        return render_template("parts/correction.html", **context), status_of(error)
    return render_template("document.html", **context, how=HOW), status_of(error)


@pages.post("/<int:row>")
def correct(row: int) -> Any:
    check_row(row)
    try:
        save_ticks(row, "chosen")
    except RegBayesError as error:
        return document(row, error)
    if "in_place" in request.args:
        filters = _filters()._replace(kind="")
        (card,) = cards(project, project.results.current, [row], filters, _LONGEST_LISTED)
        return render_template("parts/card.html", card=card, is_just_saved=True)
    say("Your codes are saved.")
    return go_to("documents.document", row=row)


def _filters() -> Filters:
    """The menu of groups sends its column and its group as one value."""
    filters = Filters(*(request.args.get(name, "").strip() for name in Filters._fields))
    for column in project.documents.outline.group_columns:
        if (among := request.args.get("among", "")).startswith(f"{column}: "):
            filters = filters._replace(column=column, group=among.removeprefix(f"{column}: "))
    return filters
