"""The memory that a fit will need at its peak, which is checked before the work.

Each step frees its arrays before the next begins, so the need is that of the largest step, on top
of what the process holds already. The constants are bytes, read from profiles of the shapes that
`benchmarks/memory.py` names.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeAlias

from regbayes.inference.state import PsiForm
from regbayes.runtime.lanes import padded
from regbayes.runtime.memory import held_memory, release_memory
from regbayes.runtime.progress import Progress
from regbayes.topics.room import TooLargeToHold, check_room
from regbayes.topics.sizes import (
    RESIDUAL_RUN_TOKENS,
    RESIDUAL_WEIGHTS,
    most_teaching_passages,
    psi_bytes,
    residual_sample_size,
)

WORTH_SAYING = 5e8
_KERNELS, _LIBRARIES_OF_REPORT = 40e6, 40e6
_VECTOR = 4 * 384  # of the default encoder
_TOKENS_A_PASSAGE, _CELLS_A_BLOCK = 7, 250_000


class Rows(NamedTuple):
    """Some rows that are in memory at one time."""

    documents: float
    tokens: float
    """Stop words included."""

    @property
    def passages(self) -> float:
        return max(self.documents, self.tokens / _TOKENS_A_PASSAGE)

    def at_most(self, documents: float, tokens: float = float("inf")) -> Rows:
        share = min(1, documents / self.documents, tokens / max(self.tokens, 1))
        return Rows(share * self.documents, share * self.tokens)


class Shape(NamedTuple):
    """The sizes that decide a fit's memory."""

    corpus: Rows
    swept: Rows
    """All of the corpus, or a streamed one's sample, which is as large as any part."""
    scored: Rows
    """The rows that the fit scores together, to train its coder."""
    teaching: Rows
    judged: float
    """The rows on which rules over codes are weighed."""
    n_topics: int
    n_words: int
    n_concepts: int
    has_vectors: bool
    cells: float
    """The rows of psi, one for each distinct word of each swept document."""
    steered: float
    """The cells that a rule names."""
    private: float
    """The numbers in the tables of potentials for single tokens."""
    form: PsiForm
    n_shards: int
    is_compiled: bool
    """Do the compiled rules count among what the process holds?"""
    labelled: float = 0
    """The rows that a residual could learn from, if there is to be one."""
    n_tasks: int = 0


class Outputs(NamedTuple):
    """What a run holds, once its model is fitted, to write its tables and its report."""

    batch: Rows
    shown: Rows
    measured: float
    """Numbers that are kept for the shares."""


Planner: TypeAlias = Callable[[Shape], Outputs]
_plan: ContextVar[tuple[Planner | None, float]] = ContextVar("plan", default=(None, math.inf))


@contextmanager
def reserving_outputs(planner: Planner, most_bytes: float = math.inf) -> Iterator[None]:
    """Have the fits in this block make sure that there is room for these outputs too.

    One that needs over `most_bytes` without them raises `TooLargeToHold`, whatever is free.
    """
    token = _plan.set((planner, most_bytes))
    try:
        yield
    finally:
        _plan.reset(token)


def check_memory(shape: Shape, progress: Progress) -> None:
    """Raise `NotEnoughMemory` unless every step that is still to come has room."""
    release_memory()
    planner, most_bytes = _plan.get()
    if max(needs_by_step(shape, None).values()) > most_bytes:
        raise TooLargeToHold(f"In memory, this fit would need over {most_bytes / 1e9:g} GB.")
    needed = max(needs_by_step(shape, planner and planner(shape)).values())
    check_room(needed)
    if shape.is_compiled and needed > WORTH_SAYING:
        progress.note(f"This needs about {(held_memory() + needed) / 1e9:,.2f} GB of memory.")


def needs_by_step(shape: Shape, outputs: Outputs | None) -> dict[str, float]:
    focus = 0 if shape.is_compiled else shape.swept.documents * shape.n_concepts
    topics = 8 * shape.n_words * shape.n_topics
    kept = _KERNELS + focus
    needs = {
        "sweeps": kept + _sweeps(shape),
        "coder": kept + topics + _coder(shape),
        "residual": kept + topics + _residual(shape),
    }
    if outputs is not None:
        kept = _KERNELS + topics + 16 * shape.n_words * shape.n_concepts
        shown = 8 * outputs.shown.documents * shape.n_topics
        n_held = 1 if outputs.batch == shape.corpus else 1.5  # the last batch is not yet let go
        batches = n_held * _scoring(shape, outputs.batch)
        needs["tables"] = kept + shown + 8 * outputs.measured + batches
        needs["shares"] = kept + shown + 16 * outputs.measured
        needs["report"] = kept + 8 * outputs.measured + _report(shape, outputs.shown)
    return needs


def _sweeps(shape: Shape) -> float:
    n_topics, (documents, tokens) = padded(shape.n_topics), shape.swept
    psi = psi_bytes(n_topics, shape.steered, "floats") + 8 * shape.private
    psi += psi_bytes(n_topics, shape.cells - shape.steered, shape.form)
    by_document = documents * n_topics * (4 + 12 / shape.n_shards)
    return psi + by_document + 16 * shape.n_words * n_topics + 40 * shape.cells + 8 * tokens


def _scoring(shape: Shape, rows: Rows) -> float:
    by_document = 16 * shape.n_topics + 50 * shape.n_concepts + 4 * _VECTOR * shape.has_vectors
    by_token = 40 if shape.n_concepts else 20
    by_passage = (8 * shape.n_concepts + _VECTOR / 2 * shape.has_vectors) * bool(shape.n_concepts)
    by_rows = rows.documents * by_document + by_token * rows.tokens + rows.passages * by_passage
    block = 40 * min(rows.passages * shape.n_concepts, _CELLS_A_BLOCK)
    return by_rows + block + 4 * shape.n_words * shape.n_topics


def _coder(shape: Shape) -> float:
    by_term = 60 * shape.n_words * shape.n_concepts
    learning = by_term + 4 * _VECTOR * shape.teaching.documents * shape.has_vectors
    passages = min(shape.teaching.passages, most_teaching_passages(shape.n_concepts))
    learning = max(learning, passages * (30 * shape.n_concepts + 6 * _VECTOR * shape.has_vectors))
    return _scoring(shape, shape.scored) + max(learning, 24 * shape.judged * shape.n_concepts)


def _residual(shape: Shape) -> float:
    if not shape.labelled:
        return 0
    most = residual_sample_size(shape.has_vectors)
    rows = shape.corpus.at_most(min(shape.labelled, most.rows), most.tokens)
    hashing = 20 * rows.tokens + 180 * min(rows.tokens, RESIDUAL_RUN_TOKENS)
    weighting = 70 * rows.tokens
    solving = 20 * rows.tokens + 28 * min(rows.tokens / 8 * shape.n_tasks, RESIDUAL_WEIGHTS)
    by_row = 16 * shape.n_topics + 40 * shape.n_tasks + 2 * _VECTOR * shape.has_vectors
    return max(hashing, weighting, solving) + rows.documents * by_row


def _report(shape: Shape, shown: Rows) -> float:
    by_document = 24 * shape.n_topics + 2000
    by_word = 16 * shape.n_words * shape.n_topics
    return _LIBRARIES_OF_REPORT + shown.documents * by_document + 60 * shown.tokens + by_word
