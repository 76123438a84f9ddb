"""What a fit holds between sweeps.

| Name | Symbol | Shape |
|---|---|---|
| `psi` | psi | cells x topics, per shard |
| `doc_topic` | n_dk | documents x topics, per shard |
| `word_topic` | n_wk | words x topics |
| `topic_total` | n_k | topics, in float64 |
| `Priors.doc_topic`, `Priors.topic_word` | alpha, beta | numbers; alpha may be one per topic |

Rows of topics are float32, padded to whole lanes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import MAX_LEADING_TOPICS, Layout, LeadingTopics, Posterior
from regbayes.corpus.shards import Block, Shard
from regbayes.inference.kernels import Cells, count_cells
from regbayes.runtime.lanes import padded
from regbayes.runtime.threads import Threads

_CACHE_LINE = 64


class Priors(NamedTuple):
    """The number of topics, and the Dirichlet priors of documents and of topics."""

    n_topics: int
    doc_topic: float | Floats
    topic_word: float

    @property
    def alpha(self) -> Floats:
        """The documents' prior as a padded row."""
        return topic_rows(1, self.n_topics, self.doc_topic)


PsiForm = Literal["floats", "bytes", "leading"]
"""How plain cells keep psi: exactly, in a byte a topic, or only for their leading topics."""


class State:
    """A fit's topic probabilities and counts."""

    def __init__(
        self, layout: Layout, priors: Priors, threads: Threads, form: PsiForm = "floats"
    ) -> None:
        self.layout, self.priors, self.threads, self.form = layout, priors, threads, form
        n_topics, shards = priors.n_topics, layout.shards
        self.word_topic = topic_rows(layout.n_words, n_topics)
        self.topic_total: Floats = np.zeros(padded(n_topics))
        self.earlier: Floats | None = None
        """Words by topics: the counts of documents that are no longer here."""
        self._doc_topic = {x: topic_rows(x.n_documents, n_topics) for x in shards}
        n_dense = {x: x.n_cells if form == "floats" else x.n_steered for x in shards}
        self._psi = {x: topic_rows(n_dense[x], n_topics) for x in shards}
        self._leading = {x: _empty_leading_topics(x) for x in shards if form == "leading"}
        self._in_bytes = {
            x: np.zeros((x.n_cells - x.n_steered, padded(n_topics)), np.uint8)
            for x in shards
            if form == "bytes"
        }

    def posterior(self, shard: Shard) -> Posterior:
        arrays = self._psi[shard], self._doc_topic[shard]
        plain = self._leading.get(shard), self._in_bytes.get(shard)
        return Posterior(self.layout, shard, *arrays, self.priors.n_topics, self.threads, *plain)

    def posteriors(self) -> Iterator[Posterior]:
        return map(self.posterior, self.layout.shards)

    def set_counts(self, word_topic: Floats) -> None:
        word_topic = word_topic if self.earlier is None else word_topic + self.earlier
        self.word_topic[:], self.topic_total[:] = word_topic, word_topic.sum(axis=0, dtype=float)

    def recount(self) -> None:
        """Recompute all counts from a dense psi."""
        by_word = topic_rows(self.layout.n_words, self.priors.n_topics)
        for shard, psi in self._psi.items():
            self._doc_topic[shard][:] = 0
            count_cells(0, shard.n_cells, cells_of(shard), psi, self._doc_topic[shard], by_word)
        self.set_counts(by_word)

    def topic_word(self) -> Floats:
        return topics_of(self.word_topic, self.priors)

    def counts_by_document(self) -> Floats:
        """Expected tokens per document and topic, for the whole corpus."""
        counts = np.concatenate(list(self._doc_topic.values()))[:, : self.priors.n_topics]
        return np.maximum(counts, 0).astype(float)


def _empty_leading_topics(shard: Shard) -> LeadingTopics:
    n = shard.n_cells - shard.n_steered
    topic, size = np.zeros((n, MAX_LEADING_TOPICS), np.uint16), np.zeros(n, np.uint8)
    return LeadingTopics(topic, topic_rows(n, MAX_LEADING_TOPICS), size, shard.n_steered)


def topics_of(word_topic: Floats, priors: Priors) -> Floats:
    """The topics' posterior means, topics by words."""
    counts = np.maximum(word_topic[:, : priors.n_topics].T, 0, dtype=float, order="C")
    counts += priors.topic_word
    counts /= counts.sum(axis=1, keepdims=True)
    return counts


def topic_rows(n_rows: int, n_topics: int, values: Floats | float | None = None) -> Floats:
    """Allocate a matrix that kernels accept: float32, aligned, and 0 in its padding columns."""
    size = n_rows * padded(n_topics)
    buffer = np.zeros(size + _CACHE_LINE, dtype=np.float32)
    skip = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    rows = buffer[skip : skip + size].reshape(n_rows, padded(n_topics))
    if values is not None:
        rows[:, :n_topics] = values
    return rows


def cells_of(shard: Shard) -> Cells:
    return Cells(shard.document, shard.word, shard.count, shard.row, shard.private)


class PlainCells(NamedTuple):
    """The table of psi that holds a shard's plain cells, which starts at cell `first`."""

    first: int
    cells: Cells
    psi: np.ndarray

    @classmethod
    def of(cls, posterior: Posterior) -> PlainCells:
        cells, first = cells_of(posterior.shard), len(posterior.psi)
        if posterior.in_bytes is None:
            return cls(0, cells, posterior.psi)
        return cls(first, Cells._make(x[first:] for x in cells), posterior.in_bytes)

    def within(self, block: Block) -> tuple[int, int, Cells, np.ndarray]:
        """Return the first arguments of a kernel that visits the block's plain cells."""
        return block.plain[0] - self.first, block.plain[1] - self.first, self.cells, self.psi


def psi_tables(posterior: Posterior) -> list[tuple[Cells, np.ndarray]]:
    """Each table that holds all topics, as floats or as bytes, with the cells from its first on."""
    tables = [(cells_of(posterior.shard), posterior.psi)]
    if posterior.in_bytes is not None:
        tables.append(PlainCells.of(posterior)[1:])
    return tables
