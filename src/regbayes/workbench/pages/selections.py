"""What a list's script sends: a code for selected documents or words, a rule, and their undoing."""

from __future__ import annotations

from typing import Any

import numpy as np
from flask import Blueprint, abort, render_template, request

from regbayes._types import Ints
from regbayes.errors import RegBayesError, counted
from regbayes.workbench import soundness
from regbayes.workbench.bulk import answers_for, code_many
from regbayes.workbench.cards import Card, cards
from regbayes.workbench.database import EditConflict
from regbayes.workbench.listing import SearchResults
from regbayes.workbench.pages.common import author, number, project, send_table, status_of
from regbayes.workbench.pages.documents import card, copies_of, filters_asked_for
from regbayes.workbench.pages.picker import check_row
from regbayes.workbench.passages import code_passage, passage_table
from regbayes.workbench.remedies import Miscoding
from regbayes.workbench.selection import Filters, row_named, shown_result

pages = Blueprint("selections", __name__, url_prefix="/documents")

_N_PREVIEWED, _LONGEST_PREVIEWED = 5, 160


@pages.errorhandler(RegBayesError)
def _refuse(error: RegBayesError) -> Any:
    return {"error": str(error)}, status_of(error)


@pages.post("/many")
def many() -> Any:
    """Give or remove a code in bulk.

    With `all`, that is for every found row but the groups of `row`. Without, it is for just those.
    """
    sent, has = request.form, request.form.get("action") != "remove"
    with project.database.lock:
        answers = answers_for(project.versions.current, code := sent.get("code", ""), has)
        found = SearchResults.of(project, shown_result(project), filters_asked_for())
        listed = [row_named(project, x) for x in sent.getlist("row")]
        for row, place in zip(listed, sent.getlist("place"), strict=False):
            project.check_place(row, place)
        rows = found.with_copies(listed)
        if "all" in sent:
            if number("all") != found.checksum:
                raise EditConflict(
                    "Nothing was saved: the list has changed. Look at it, and try again."
                )
            rows = np.setdiff1d(found.rows, rows)
        if not len(rows):
            raise RegBayesError("Select some documents first.")
        step = code_many(project, rows.tolist(), answers, author())
    done = f"Gave {code} to" if has else f"Removed {code} from"
    said = f"{done} {counted(step.n_rows, 'document')}."
    if step.n_kept:
        said += f" Left as coded by hand: {step.n_kept:,}."
    return {"said": said, "step": step.number}


@pages.post("/undo")
def undo() -> Any:
    with project.database.lock:
        for step in request.form.getlist("step", type=int):
            project.hand.undo(author(), step)
    return {"said": "Undone."}


@pages.post("/<int:row>/passages")
def add_passage(row: int) -> Any:
    """Code a selected passage. Identical answers under the same card get the code too."""
    check_row(row)
    words, code = request.form.get("words", ""), request.form.get("code", "")
    with project.database.lock:
        project.check_place(row, request.form.get("place", ""))
        copies = copies_of(row)
        steps = [code_passage(project, row, words, number("n_before"), code, author())]
        answers = answers_for(project.versions.current, code, True)
        steps += filter(None, [code_many(project, copies, answers, author()).number])
    return card(row, steps)


@pages.post("/<int:row>/passages/remove")
def remove_passage(row: int) -> Any:
    with project.database.lock:
        own = [x for x in project.hand.step(number("entry")) if x.passage and x.row == row]
        if not own:
            raise EditConflict("That passage has been removed already.")
        project.hand.take_back(own)
    return {"said": "Removed."}


@pages.get("/passages.csv")
def passages() -> Any:
    return send_table(passage_table(project), "coded-passages")


@pages.get("/<int:row>/remedies")
def remedies(row: int) -> Any:
    case = _case(row)
    seeds, (own,) = case.seeds(), cards(project, case.result, [row], Filters())
    behind = [
        piece
        for (piece, kind), codes in zip(own.pieces, own.piece_codes, strict=True)
        if kind == "word" and case.code in codes
    ]
    words = request.args.get("typed", next(iter([*behind, *seeds]), "")).strip()
    return render_template(
        "parts/remedies.html",
        case=case,
        words=words,
        objection=case.objection(words),
        by_rule=_preview(case.moved_by_rule(words), words) if words else None,
        seeds={seed: _preview(rows, seed) for seed, rows in seeds.items()},
    )


@pages.post("/<int:row>/remedies")
def apply_remedy(row: int) -> Any:
    case, sent = _case(row), request.form
    if seed := sent.get("seed"):
        text, note = case.without_seed(seed), f"Dropped {seed} from {case.code}"
    else:
        words, verb = sent.get("words", "").strip(), "always" if case.is_missing else "never"
        text, note = case.with_rule(words), f"Added a rule: {words} is {verb} {case.code}"
    soundness.check(project, text)
    version = project.versions.save(text, number("version"), note, author())
    project.refit()
    return {"said": f"{note}.", "version": version.number}


@pages.post("/undo-remedy")
def undo_remedy() -> Any:
    seen = number("version") or abort(404)
    project.versions.check_seen(seen)
    project.versions.restore(seen - 1, seen, author())
    project.refit()
    return {"said": "Undone."}


def _case(row: int) -> Miscoding:
    check_row(row)
    code, result = request.values.get("about", ""), shown_result(project)
    if result is None or code not in result.concepts or code not in project.versions.current.keys:
        raise RegBayesError("The codebook has changed since the last fit. Refit, and try again.")
    return Miscoding(project, result, row, code, bool(request.values.get("missing")))


def _preview(rows: Ints, words: str) -> tuple[int, list[Card]]:
    """How many rows there are, and some of their different texts."""
    _, first = np.unique(project.documents.text_numbers[rows], return_index=True)
    some = np.random.default_rng(0).permutation(rows[first])[:_N_PREVIEWED].tolist()
    return len(rows), cards(project, None, some, Filters(words=words), _LONGEST_PREVIEWED)
