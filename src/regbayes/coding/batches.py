"""Score rows in batches during a fit, for the topics' shares and the coder's training rows.

The coder learns from a bounded sample. So a fit whose caller scores in batches need not hold the
scores of the other rows, and its model is the same as if it had.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.coding.fit import ScoringTools, coder_input
from regbayes.coding.rows import CoderInput
from regbayes.coding.training import teaching_documents
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.batched import BatchedCorpus
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.runtime.memory import release_memory
from regbayes.topics.fit import TopicFit
from regbayes.topics.settings import TopicSettings
from regbayes.topics.sizes import part_size

_MARGIN = 1.2  # a corpus that is less than this many times its sample is scored whole


class CoderSample(NamedTuple):
    """The rows that the coder trains on: those with a training document or a hand code."""

    corpus: BatchedCorpus
    rows: Ints
    documents: Ints
    """The training documents, by their position among those of `rows`."""
    hand: pd.DataFrame | None
    """Indexed by the place in `rows`."""


def coder_sample(
    corpus: PreparedCorpus | DiskCorpus,
    settings: TopicSettings,
    hand: pd.DataFrame | None,
    has_vectors: bool,
) -> CoderSample | None:
    """Choose the rows to train the coder on, or return None if that would save little memory."""
    if not isinstance(corpus, BatchedCorpus):
        return None
    documents, row = teaching_documents(corpus, has_vectors), corpus.tokens.document_row
    rows = np.union1d(row[documents], row[:0] if hand is None else hand.index)
    n_held = len(rows) if settings.codebook.concepts else 0
    most = max(part_size(settings.priors.n_topics).rows, _MARGIN * n_held)
    if len(corpus) <= most or not len(rows):
        return None
    own = None if hand is None else hand.set_axis(np.searchsorted(rows, hand.index))
    return CoderSample(
        corpus, rows, np.flatnonzero(np.isin(row, rows)).searchsorted(documents), own
    )


class BatchScorer(NamedTuple):
    """Scores some of a corpus's rows at a time, under topics that have no coder yet."""

    topics: TopicFit
    concepts: list[str]
    corpus: BatchedCorpus
    encoder: Encoder | None
    tools: ScoringTools

    def topic_shares(self) -> Floats:
        sums = sum(
            (atoms.corpus.lengths[:, None] * shares).sum(axis=0)
            for _, atoms, shares in map(self._scored, self._ranges())
        )
        release_memory()
        return np.divide(sums, np.sum(sums))

    def coder_input(self, rows: Ints) -> CoderInput:
        return coder_input(
            self.topics, self.concepts, *self._scored(rows), self.encoder, self.tools
        )

    def coder_inputs(self) -> Iterator[CoderInput]:
        return map(self.coder_input, self._ranges())

    def _ranges(self) -> Iterator[Ints]:
        for rows in self.corpus.ranges(*part_size(self.topics.priors.n_topics)):
            self.tools.progress.advance(rows[0] / len(self.corpus))
            yield rows

    def _scored(self, rows: Ints) -> tuple[PreparedCorpus, ObservedAtoms, Floats]:
        corpus = self.corpus.take(rows)
        atoms = self.topics.observe(corpus, self.tools.predicates)
        return corpus, atoms, self.topics.shares(atoms, self.tools.threads)
