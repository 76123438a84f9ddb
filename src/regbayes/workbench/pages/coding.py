"""Hand coding: the random sample, the least sure rows, second opinions and disagreements."""

from __future__ import annotations

from typing import Any, NamedTuple

from flask import Blueprint, abort, render_template, request

from regbayes.errors import RegBayesError
from regbayes.shares.agreement import coder_agreement
from regbayes.workbench import uploads
from regbayes.workbench.cards import cards
from regbayes.workbench.database import EditConflict
from regbayes.workbench.hand_code_files import hand_codes_of, import_hand_codes
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import (
    author,
    go_to,
    number,
    project,
    say,
    status_of,
    warn,
    wave_asked_for,
)
from regbayes.workbench.pages.picker import check_row, picker, save_ticks
from regbayes.workbench.queues import ROUND
from regbayes.workbench.selection import Filters

pages = Blueprint("coding", __name__, url_prefix="/coding")

_QUEUE = "<any(sample, unsure, second, second_sample, settled):queue>"
_MOST_LISTED, _LONGEST_LISTED = 100, 300
_HELD_BY_SAMPLE = (
    "No doubtful document is left outside the random sample, whose documents must be coded without "
    "suggestions. Code the sample, or make it smaller."
)


class Queue(NamedTuple):
    title: str
    how: str
    """The `how` with which its hand codes are recorded."""
    is_blind: bool
    when_empty: str


QUEUES = {
    "sample": Queue("Random sample", "sample", True, "The sample is fully coded."),
    "unsure": Queue(
        "Least sure", "unsure", False, "No document is left that the model is unsure of."
    ),
    "second": Queue("Second opinion", "second", True, "You have coded all that the others have."),
    "second_sample": Queue(
        "Second opinion on the sample",
        "second",
        True,
        "You have coded all of the sample that the others have.",
    ),
    "settled": Queue("Disagreements", "settled", False, "No disagreement is left."),
}


@pages.get("")
def overview() -> Any:
    wave = wave_asked_for()
    project.queues.pick_ahead()
    return render_template(
        "coding.html",
        left={name: len(_rows(name, wave)) for name in QUEUES if name != "unsure"},
        wave=project.waves.entries[wave],
        sample=project.queues.sample_state(wave),
        last_draw=project.queues.last_draw(wave),
        round=ROUND,
    )


@pages.post("/draw")
def draw() -> Any:
    documents, by, wave = project.documents, request.form.get("by"), wave_asked_for()
    if project.queues.sample(wave):
        raise RegBayesError("Finish coding the sample before you draw more.")
    strata = documents.groups(by).labels.codes if by in documents.outline.group_columns else None
    is_open = project.queues.is_open & documents.in_wave(wave)
    n, answers, span = max(number("n"), 1), project.queues.answers, documents.spans[wave]
    n_before, n_read_before = len(project.sample.rows), len(project.sample.to_read)
    project.sample.draw(is_open, n, strata, documents.respondents, answers, span)
    n_drawn, n_new = (
        len(project.sample.rows) - n_before,
        len(project.sample.to_read) - n_read_before,
    )
    if n_new < n_drawn:
        say(f"Drew {n_drawn:,} documents. You read {n_new:,}, and their copies get the same codes.")
    return go_to("coding.next_row", queue="sample", wave=request.form.get("wave"))


@pages.post("/shrink")
def shrink() -> Any:
    wave, n = wave_asked_for(), number("n")
    with project.database.lock:
        last = project.queues.last_draw(wave)
        if number("of") != len(last.units):
            raise EditConflict("Nothing was changed: the sample was changed in another tab.")
        project.sample.shrink(last, n)
    say(
        f"The draw now has its first {n:,}: a random sample too." if n else "The draw is cancelled."
    )
    if not project.queues.sample(wave):
        project.refit()
    return go_to("coding.overview", wave=request.form.get("wave"))


@pages.post("/upload")
def upload() -> Any:
    path = uploads.save_upload(request.files.getlist("file")[:1], project.scratch)
    with collected() as notices, uploads.by_its_name(path):
        is_sample = "random_sample" in request.form
        n_rows = import_hand_codes(project, path, author(), is_sample, wave_asked_for())
    uploads.discard(path)
    say(f"Read the hand codes of {n_rows:,} documents from {path.name}.")
    warn(uploads.without_place(x, path) for x in notices)
    project.refit()
    return go_to("coding.overview", wave=request.form.get("wave"))


@pages.get("/disagreements")
def disagreements() -> Any:
    rows, version = project.queues.disputed(), project.versions.current
    hand = hand_codes_of(project, version)
    return render_template(
        "disagreements.html",
        n_rows=len(rows),
        cards=cards(project, None, rows[:_MOST_LISTED], Filters(), _LONGEST_LISTED),
        agreement=[] if hand is None else list(coder_agreement(hand).itertuples()),
    )


@pages.get(f"/{_QUEUE}")
def next_row(queue: str, wave: int | None = None) -> Any:
    wave = wave_asked_for() if wave is None else wave
    if project.versions.current.concepts and (rows := _rows(queue, wave)):
        return go_to("coding.code_row", queue=queue, row=rows[0])
    if queue == "unsure" and project.queues.sample(wave):
        say(_HELD_BY_SAMPLE, "warn")
    elif project.versions.current.concepts:
        say(QUEUES[queue].when_empty)
    is_own = queue == "sample" and len(project.waves.entries) > 1
    return go_to("coding.overview", wave=project.waves.entries[wave].key if is_own else None)


@pages.get(f"/{_QUEUE}/<int:row>")
def code_row(queue: str, row: int, error: RegBayesError | None = None) -> Any:
    _check_row(queue, row)
    is_blind, wave = QUEUES[queue].is_blind, project.documents.wave_of(row)
    (card,) = cards(project, None if is_blind else project.results.current, [row], Filters())
    page = render_template(
        "queue.html",
        name=queue,
        queue=QUEUES[queue],
        card=card,
        picker=picker(row, is_blind, is_in_sample=queue == "sample"),
        sample=project.queues.sample_state(wave) if queue == "sample" else None,
        n_left=None if queue in ("sample", "unsure") else len(_rows(queue, wave)),
        skipped=project.queues.just_skipped(author()) if queue == "unsure" else None,
        error=error,
    )
    return page, status_of(error)


@pages.post(f"/{_QUEUE}/<int:row>")
def save_row(queue: str, row: int) -> Any:
    _check_row(queue, row)
    try:
        save_ticks(row, QUEUES[queue].how)
    except RegBayesError as error:
        return code_row(queue, row, error)
    wave = project.documents.wave_of(row)
    if project.jobs.is_free and _is_time_to_learn(queue, wave):
        project.refit()
    return next_row(queue, wave)


@pages.post("/unsure/<int:row>/skip")
def skip(row: int) -> Any:
    check_row(row)
    project.queues.skip(row, author())
    return next_row("unsure")


@pages.post("/unsure/<int:row>/back")
def undo_skip(row: int) -> Any:
    project.queues.skipped.pop(row, None)
    return go_to("coding.code_row", queue="unsure", row=row)


@pages.post("/undo")
def undo() -> Any:
    entry = project.hand.undo(author(), number("entry"))
    say(f"Took back: {', '.join(entry.codes) or 'no code'}.")
    if (queue := request.form.get("queue", entry.how)) in QUEUES:
        return go_to("coding.code_row", queue=queue, row=entry.row)
    return go_to("documents.document", row=entry.row)


def _rows(queue: str, wave: int) -> list[int]:
    queues = project.queues
    if QUEUES[queue].how == "second":
        return queues.second(author(), only_sample=queue == "second_sample")
    if queue == "sample":
        return queues.sample(wave)
    return queues.unsure() if queue == "unsure" else queues.disputed()


def _check_row(queue: str, row: int) -> None:
    check_row(row)
    if queue == "sample" and not project.sample.is_drawn[row]:
        abort(404)


def _is_time_to_learn(queue: str, wave: int) -> bool:
    """Say whether to refit: after a round of the least sure rows, or at the end of another list."""
    if queue != "unsure" or (result := project.results.current) is None:
        return not _rows(queue, wave)
    return len(project.hand.changed_since(result.summary.inputs.revision)) >= ROUND
