"""Score a corpus a part at a time, here or on a cluster's workers."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from regbayes.coding.encoding import UnreadRows
from regbayes.coding.scores import Coding, Scores
from regbayes.errors import RuleError
from regbayes.estimators.base import TopicModel, hand_codes_from, scores_of
from regbayes.formats.corpus_file import CorpusFile
from regbayes.formats.partitions import Partition
from regbayes.report.documents import evidence_of, passages_of
from regbayes.runtime.batch_warnings import held_back
from regbayes.runtime.cluster import Cluster
from regbayes.runtime.progress import Progress

Result = TypeVar("Result")


class RowsToScore(NamedTuple):
    """Consecutive rows of a corpus, to be scored together."""

    number: int
    rows: range
    read: Callable[[], tuple[pd.DataFrame, Any]]
    """Gives their labels, and their documents or else the `Scores` that the fit has left."""

    @classmethod
    def of(cls, partition: Partition) -> RowsToScore:
        return cls(partition.number, partition.rows, partial(_with_labels, partition.read))

    @classmethod
    def at_hand(cls, number: int, rows: range, labels: pd.DataFrame, X: Any) -> RowsToScore:
        return cls(number, rows, lambda: (labels, X))


class ScoredPart(NamedTuple):
    labels: pd.DataFrame
    """`id` and the kept columns."""
    scores: Scores
    coding: Coding
    evidence: Callable[[], pd.DataFrame]
    passages: Callable[[], pd.DataFrame]
    """Like `evidence`, worked out once, and only if it is wanted."""

    @classmethod
    def of(cls, labels: pd.DataFrame, scores: Scores) -> ScoredPart:
        evidence, passages = (cache(partial(x, scores)) for x in (evidence_of, passages_of))
        return cls(labels, scores, scores.coding(), evidence, passages)


class Scoring(NamedTuple):
    """A fitted model, and the rows that it is to score."""

    model: TopicModel
    parts: Callable[[], Iterable[RowsToScore]]
    hand: pd.DataFrame | None = None
    """Hand codes and model codes, indexed by the row's position in the corpus."""
    cluster: Cluster | None = None

    def each(
        self, use_for: Callable[[RowsToScore], Callable[[ScoredPart], Result]]
    ) -> Iterator[Result]:
        """Score each part, and yield in order what `use_for(part)` makes of it where it is.

        A warning is given once, at the end.
        """
        n_rows, held = 0, list[Warning]()
        jobs = (_Job(part, self._hand_in(part.rows), use_for(part)) for part in self.parts())
        with Progress(enabled=True) as progress:
            progress.stage("Scoring from row 1", announce=False)
            if self.cluster is None:
                done: Iterator[_Done] = map(partial(_score, self.model), jobs)
            else:
                done = self.cluster.map(_score, for_a_task(self.model), jobs)
            for result, n_rows, own in done:
                held += own
                yield result
                progress.stage(f"Scoring from row {n_rows + 1:,}", announce=False)
        _warn_once(held, n_rows)

    def _hand_in(self, rows: range) -> pd.DataFrame | None:
        if (hand := self.hand) is None:
            return None
        is_own = (hand.index >= rows.start) & (hand.index < rows.stop)
        return hand_codes_from(hand[is_own], rows.start)


def for_a_task(model: TopicModel) -> TopicModel:
    """A copy that is quiet and takes one thread, since a worker runs a task on each of its own."""
    return copy(model).set_params(verbose=False, n_jobs=1)


class _Job(NamedTuple):
    part: RowsToScore
    hand: pd.DataFrame | None
    use: Callable[[ScoredPart], Any]


class _Done(NamedTuple):
    result: Any
    n_rows: int
    """So far."""
    held: list[Warning]


def _score(model: TopicModel, job: _Job) -> _Done:
    (labels, X), rows = job.part.read(), job.part.rows
    try:
        with held_back() as held:
            scores = X if isinstance(X, Scores) else scores_of(model, X, job.hand)
    except RuleError as error:
        if rows.start and isinstance(X, pd.DataFrame):
            error.add_note(f"Rows are counted after the first {rows.start:,}.")
        raise
    return _Done(job.use(ScoredPart.of(labels, scores)), rows.stop, held)


def _with_labels(read: Callable[[], CorpusFile]) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame, _, labels = read()
    return labels, frame


def _warn_once(held: Sequence[Warning], n_rows: int) -> None:
    """Give each of the parts' warnings once, with the count over all their rows."""
    whole = {str(x): x for x in held if not isinstance(x, UnreadRows)}
    if unread := [x.args for x in held if isinstance(x, UnreadRows)]:
        encoders, examples, counts, _ = zip(*unread, strict=True)
        whole["unread"] = UnreadRows(encoders[0], examples[0], sum(counts), n_rows)
    for warning in whole.values():
        warnings.warn(warning, stacklevel=2)
