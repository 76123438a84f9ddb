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
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from regbayes._lanes import padded
from regbayes._threads import Threads
from regbayes._types import Floats
from regbayes.constraints.contract import Layout, Posterior, add_cells
from regbayes.corpus.shards import Shard
from regbayes.inference.kernels import Cells

_CACHE_LINE = 64


class Priors(NamedTuple):
    n_topics: int
    doc_topic: float | Floats
    topic_word: float

    @property
    def alpha(self) -> Floats:
        """The documents' prior as a padded row."""
        return topic_rows(1, self.n_topics, self.doc_topic)


class PsiStore:
    """Keeps each shard's psi in memory. A store that spills or compresses has the same `open`."""

    def __init__(self, n_topics: int) -> None:
        self._n_topics = n_topics
        self._arrays: dict[Shard, Floats] = {}

    @contextmanager
    def open(self, shard: Shard) -> Iterator[Floats]:
        """The shard's psi, to read and write until the block ends."""
        if shard not in self._arrays:
            self._arrays[shard] = topic_rows(shard.n_cells, self._n_topics)
        yield self._arrays[shard]


@dataclass(eq=False)
class State:
    layout: Layout
    priors: Priors
    threads: Threads
    store: PsiStore
    word_topic: Floats = field(init=False)
    topic_total: Floats = field(init=False)
    doc_topic: dict[Shard, Floats] = field(init=False)

    def __post_init__(self) -> None:
        n_topics = self.priors.n_topics
        self.word_topic = topic_rows(self.layout.n_words, n_topics)
        self.topic_total = np.zeros(padded(n_topics))
        self.doc_topic = {x: topic_rows(x.n_documents, n_topics) for x in self.layout.shards}

    @classmethod
    def in_memory(cls, layout: Layout, priors: Priors, threads: Threads) -> State:
        return cls(layout, priors, threads, PsiStore(priors.n_topics))

    def posterior(self, shard: Shard, psi: Floats) -> Posterior:
        counts = self.doc_topic[shard]
        return Posterior(self.layout, shard, psi, counts, self.priors.n_topics, self.threads)

    def posteriors(self) -> Iterator[Posterior]:
        """Each shard in turn, its psi open until the next is asked for."""
        for shard in self.layout.shards:
            with self.store.open(shard) as psi:
                yield self.posterior(shard, psi)

    def recount(self) -> None:
        """Sum psi afresh, which also clears the rounding that running updates collect."""
        by_word = np.zeros(self.word_topic.shape)
        for posterior in self.posteriors():
            shard, psi = posterior.shard, posterior.psi
            by_document, cells = np.zeros(posterior.by_document.shape), np.arange(shard.n_cells)
            add = partial(add_cells, weight=shard.count, psi=psi, cells=cells)
            self.threads.run(
                partial(add, by_word, shard.word), partial(add, by_document, shard.document)
            )
            posterior.by_document[:] = by_document
        self.word_topic[:], self.topic_total[:] = by_word, by_word.sum(axis=0)

    def topic_word(self) -> Floats:
        """The topics' posterior means, topics by words."""
        counts = np.array(self.word_topic[:, : self.priors.n_topics].T, dtype=float, order="C")
        counts = np.maximum(counts, 0) + self.priors.topic_word
        return counts / counts.sum(axis=1, keepdims=True)

    def counts_by_document(self) -> Floats:
        """Expected tokens per document and topic, for the whole corpus."""
        counts = np.concatenate(list(self.doc_topic.values()))[:, : self.priors.n_topics]
        return np.maximum(counts, 0).astype(float)


def topic_rows(n_rows: int, n_topics: int, values: Floats | float | None = None) -> Floats:
    """A matrix that kernels accept: float32, aligned, and zero in its padding columns."""
    size = n_rows * padded(n_topics)
    buffer = np.zeros(size + _CACHE_LINE, dtype=np.float32)
    skip = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    rows = buffer[skip : skip + size].reshape(n_rows, padded(n_topics))
    if values is not None:
        rows[:, :n_topics] = values
    return rows


def cells_of(shard: Shard) -> Cells:
    return Cells(shard.document, shard.word, shard.count, shard.row, shard.private)
