"""The scoring that a fit itself needs: the topics' shares, and the rows that teach its coder.

The coder learns from a bounded sample. So a fit whose caller scores in batches need not hold the
scores of the other rows, and its model is the same as if it had.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.coding.rows import CoderInput
from regbayes.coding.training import WholeCorpus, learn_from_codebook, teaching_documents
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.predicates import Predicates
from regbayes.corpus.batched import BatchedCorpus
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.runtime.memory import release_memory
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.topics.coding import coder_problem, with_coder
from regbayes.topics.fit import TopicFit
from regbayes.topics.sizes import part_size


class CoderSample(NamedTuple):
    """The rows that hold a teaching document or have a hand code."""

    rows: Ints
    documents: Ints
    """The teaching documents, by their place among those of `rows`."""
    hand: pd.DataFrame | None
    """Indexed by the place in `rows`."""


def coder_sample(
    corpus: PreparedCorpus, hand: pd.DataFrame | None, has_vectors: bool
) -> CoderSample:
    documents, row = teaching_documents(corpus, has_vectors), corpus.tokens.document_row
    rows = np.union1d(row[documents], row[:0] if hand is None else hand.index)
    own = None if hand is None else hand.set_axis(np.searchsorted(rows, hand.index))
    return CoderSample(rows, np.flatnonzero(np.isin(row, rows)).searchsorted(documents), own)


class BatchScorer(NamedTuple):
    """Scores some of a corpus's rows at a time, under a fit that has no coder yet."""

    fit: TopicFit
    corpus: BatchedCorpus
    predicates: Predicates
    encoder: Encoder | None
    threads: Threads
    progress: Progress

    def finished(
        self, concepts: list[str], sample: CoderSample, whole: WholeCorpus, is_robust: bool
    ) -> TopicFit:
        """The fit with its topics' shares and, if there are concepts, its coder."""
        fit = replace(self.fit, topic_shares=self._topic_shares())
        if not concepts:
            return fit
        release_memory()
        rows = self._coder_input(sample.rows)
        self.progress.stage("Learning the codes", announce=False)
        problem = coder_problem(fit, rows, concepts, self.encoder, is_robust)
        problem = problem._replace(documents=sample.documents, whole=whole)
        return with_coder(fit, problem, learn_from_codebook(problem, self.threads), sample.hand)[0]

    def coder_inputs(self) -> Iterator[CoderInput]:
        return map(self._coder_input, self._ranges())

    def _topic_shares(self) -> Floats:
        sums = sum(
            (atoms.corpus.lengths[:, None] * shares).sum(axis=0)
            for _, atoms, shares in map(self._scored, self._ranges())
        )
        return np.divide(sums, np.sum(sums))

    def _coder_input(self, rows: Ints) -> CoderInput:
        return self.fit.coder_input(*self._scored(rows), self.encoder, self.threads, self.progress)

    def _ranges(self) -> Iterator[Ints]:
        for rows in self.corpus.ranges(*part_size(self.fit.priors.n_topics)):
            self.progress.advance(rows[0] / len(self.corpus))
            yield rows

    def _scored(self, rows: Ints) -> tuple[PreparedCorpus, ObservedAtoms, Floats]:
        corpus = self.corpus.take(rows)
        atoms = self.fit.observe(corpus, self.predicates)
        return corpus, atoms, self.fit.shares(atoms, self.threads)
