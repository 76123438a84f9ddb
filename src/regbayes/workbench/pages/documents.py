"""The list of documents with its search and filters, and one document, to read and correct."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, render_template, request

from regbayes.errors import RegBayesError
from regbayes.hand_codes.record import HOW
from regbayes.workbench.bulk import code_many
from regbayes.workbench.cards import cards
from regbayes.workbench.listing import SearchResults
from regbayes.workbench.pages.common import author, go_to, project, say, status_of
from regbayes.workbench.pages.picker import check_row, picker, save_ticks
from regbayes.workbench.passages import rows_with_passages
from regbayes.workbench.selection import (
    KINDS,
    NEAREST,
    Filters,
    row_named,
    shown_codes,
    shown_result,
)

pages = Blueprint("documents", __name__, url_prefix="/documents")

_LONGEST_LISTED = 600


@pages.get("")
def listing() -> Any:
    state, filters, result = codes_state(), filters_asked_for(), shown_result(project)
    if not project.versions.current.concepts:
        filters = filters._replace(code="", kind="", rule="", failed="", tone="")
    found = SearchResults.of(project, result, filters)
    page = found.page(request.args.get("after", ""), request.args.get("before", ""))
    columns = project.documents.outline.group_columns
    example = filters.same if filters.meaning else filters.like or filters.same
    return render_template(
        "documents.html",
        state=state,
        result=result,
        filters=filters,
        asked={name: x for name, x in filters._asdict().items() if x},
        kinds=KINDS,
        nearest=NEAREST,
        groups={x: project.documents.groups(x).dtype.categories.tolist() for x in columns},
        example=project.documents.at([row_named(project, example)])[0] if example else None,
        found=found,
        page=page,
        cards=cards(project, result, list(page.sizes), filters, _LONGEST_LISTED),
        has_passages=bool(rows_with_passages(project)),
    )


@pages.get("/state")
def codes_state() -> str:
    """Make a stamp of the result and the codebook, by which an open list knows it is old."""
    result, version = shown_result(project), project.versions.current
    return f"{result.number if result else 0}-{version.number}-{len(project.documents)}"


@pages.get("/<int:row>")
def document(row: int, error: RegBayesError | None = None) -> Any:
    check_row(row)
    (card,) = cards(project, shown_result(project), [row], Filters())
    context = {"card": card, "picker": picker(row, is_blind=False), "error": error}
    if "in_place" in request.args:
        return render_template("parts/correction.html", **context), status_of(error)
    return render_template("document.html", **context, how=HOW), status_of(error)


@pages.get("/<int:row>/card")
def card(row: int, steps: list[int] | None = None, mended: Mapping[str, bool] | None = None) -> Any:
    """One card of a list. After a save it offers to undo the `steps`, and to make a rule."""
    check_row(row)
    filters, size = filters_asked_for()._replace(kind=""), request.args.get("size", 1, type=int)
    (own,) = cards(project, shown_result(project), [row], filters, _LONGEST_LISTED)
    return render_template("parts/card.html", card=own, size=size, steps=steps, mended=mended or {})


@pages.post("/<int:row>")
def correct(row: int) -> Any:
    """Save a document's corrected codes. In a list, its identical answers get the same, in bulk."""
    check_row(row)
    with project.database.lock:
        copies, before = copies_of(row), _codes_of(row)
        try:
            save_ticks(row, "chosen")
        except RegBayesError as error:
            return document(row, error)
        steps, after = [project.hand.entries(row)[-1].number], _codes_of(row)
        mended = {x: x in after for x in project.versions.current.keys if x in before ^ after}
        if mended and (number := code_many(project, copies, mended, author()).number):
            steps.append(number)
    if "in_place" in request.args:
        return card(row, steps, mended)
    say("Your codes are saved.")
    return go_to("documents.document", row=row)


def copies_of(row: int) -> list[int]:
    """The other rows that the card which sent the request stands for."""
    if request.args.get("size", 1, type=int) == 1:
        return []
    found = SearchResults.of(project, shown_result(project), filters_asked_for())
    return [x for x in found.with_copies([row]).tolist() if x != row]


def filters_asked_for() -> Filters:
    """Read the request's filters. The menu of groups sends its column and group as one value."""
    filters = Filters(*(request.args.get(name, "").strip() for name in Filters._fields))
    for column in project.documents.outline.group_columns:
        if (among := request.args.get("among", "")).startswith(f"{column}: "):
            filters = filters._replace(column=column, group=among.removeprefix(f"{column}: "))
    return filters


def _codes_of(row: int) -> set[str]:
    result, fixed = shown_result(project), project.hand.fixed(row, project.versions.current)
    return {*(shown_codes(project, result, row) if result else ()), *filter(fixed.get, fixed)}
