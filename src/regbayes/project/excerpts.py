"""The rows that a run's report and shares are made from: all, or as many as memory allows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools
from regbayes.coding.scores import Coding
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.hand_codes.settled import HandCodes
from regbayes.project.scoring import ScoredPart
from regbayes.report.documents import (
    MOST_CHARACTERS,
    CodedCorpus,
    evidence_for,
    shown_rows,
    tones_of,
    with_passages,
)
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import Measurement, measure

SHOWN_ROWS = 20_000
MEASURED_SHARES = 10_000_000  # rows times topics

_Tables = Sequence[pd.DataFrame]


class Excerpt(NamedTuple):
    """The chosen rows of one batch."""

    shown: _Tables
    evidence: pd.DataFrame | None
    """None if no row is shown."""
    measured: _Tables


class Selection(NamedTuple):
    """Which rows of one batch are chosen."""

    is_shown: Bools
    is_measured: Bools
    has_hand_codes: bool
    has_topics: bool
    """Are the topics measured, as well as the codes?"""

    def of(self, batch: ScoredPart) -> Excerpt:
        shown = np.flatnonzero(self.is_shown)
        unseen = batch.scores.out_of_sample() if self.has_hand_codes else ()
        measured = [self._shares(batch.coding), batch.coding.codes, tones_of(batch.scores), *unseen]
        lines = (evidence_for(shown, table()) for table in (batch.evidence, batch.passages))
        return Excerpt(
            _rows_of([batch.labels, *batch.coding], self.is_shown),
            with_passages(*lines) if len(shown) else None,
            _rows_of(measured, self.is_measured),
        )

    def _shares(self, coding: Coding) -> pd.DataFrame:
        """Return each concept's codes in place of its topic's shares, and any wanted topics."""
        documents, codes = coding
        names = [x for x in documents if self.has_topics or x in codes]
        columns = {x: codes[x] if x in codes else documents[x] for x in names}
        return pd.DataFrame(columns, documents.index)


class Excerpts:
    """Gathers random rows as the scored batches go by."""

    def __init__(
        self, n_rows: int, hand: HandCodes | None, shown: float = 1.0, measured: float = 1.0
    ) -> None:
        """Choose the rows. `shown` and `measured` are the fractions for the report and the shares.

        Every hand-coded row is kept for the shares.
        """
        draw = np.random.default_rng(0).permutation(n_rows) / n_rows
        self._is_shown, self._is_measured, self._hand = draw < shown, draw < measured, hand
        if hand is not None:
            self._is_measured[hand.rows] = True
        self._has_topics = True
        self._shown: list[_Tables] = []
        self._measured: list[_Tables] = []
        self._evidence: list[pd.DataFrame] = []

    @classmethod
    def of_all(cls, corpus: PreparedCorpus, hand: HandCodes | None, has_topics: bool) -> Excerpts:
        """Keep every row for the shares, and as many as the report can show.

        Without `has_topics`, only the codes are measured.
        """
        excerpts = cls(len(corpus), hand, shown=0)
        excerpts._is_shown[shown_rows(corpus.texts or [])] = True
        excerpts._has_topics = has_topics
        return excerpts

    @classmethod
    def within_limits(
        cls, n_rows: int, hand: HandCodes | None, n_characters: int | None, n_topics: int
    ) -> Excerpts:
        """Keep as many rows as memory allows. Without `n_characters`, keep none for a report."""
        shown = 0.0
        if n_characters is not None:
            shown = min(SHOWN_ROWS / n_rows, MOST_CHARACTERS / max(n_characters, 1))
        return cls(n_rows, hand, shown, MEASURED_SHARES / (n_rows * n_topics))

    def selection(self, rows: slice) -> Selection:
        has_hand_codes = self._hand is not None
        return Selection(
            self._is_shown[rows], self._is_measured[rows], has_hand_codes, self._has_topics
        )

    def add(self, excerpt: Excerpt) -> None:
        """Take the excerpt of the next batch."""
        if excerpt.evidence is not None:
            n_shown = sum(len(tables[0]) for tables in self._shown)
            self._evidence.append(excerpt.evidence.set_axis(excerpt.evidence.index + n_shown))
            self._shown.append(excerpt.shown)
        self._measured.append(excerpt.measured)

    def shown(self, corpus: PreparedCorpus | DiskCorpus, splits: Splits) -> CodedCorpus:
        """The rows for the report."""
        labels, *coding = _joined(self._shown)
        return CodedCorpus(
            corpus.take(np.flatnonzero(self._is_shown)),
            Coding(*coding),
            splits.of_rows(self._is_shown).with_groups(labels),
            pd.concat(self._evidence),
            len(corpus),
        )

    def measurement(self, splits: Splits) -> Measurement:
        shares, codes, tones, *unseen = _joined(self._measured)
        return measure(
            splits.of_rows(self._is_measured), [shares, codes], unseen, self._hand, tones
        )

    @property
    def note(self) -> str:
        if self._is_measured.all():
            return ""
        return f"Prevalence is from a random {self._is_measured.sum():,} of the documents."


def _rows_of(tables: _Tables, is_kept: Bools) -> _Tables:
    return tables if is_kept.all() else [table[is_kept] for table in tables]


def _joined(batches: list[_Tables]) -> _Tables:
    """Join the batches' tables. They replace the batches, so that no row is held twice."""
    batches[:] = [[pd.concat(parts, ignore_index=True) for parts in zip(*batches, strict=True)]]
    return batches[0]
