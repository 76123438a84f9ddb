"""One random assignment of tokens to topics, and what it says for merging or dissolving topics.

A change is judged by the variational lower bound on the evidence, E log p(w, z) - E log q(z), with
the topics and the documents' shares integrated out. The draw z stands in for the expectation.
Topics that are not in use have no tokens, and no part in any of it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from regbayes._types import Floats, Ints
from regbayes.inference.kernels import Cells
from regbayes.inference.state import State, psi_tables, topic_rows
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, log, splat, store, total

_TINY = 1e-6
_FIXED_POINT_STEPS = 10


class _Tokens(NamedTuple):
    """The tokens of one table of psi, each with its cell and its drawn topic."""

    cells: Cells
    cell: Ints
    topic: Ints


class _Histogram(NamedTuple):
    """How many documents or words have each count of each topic."""

    topic: Ints
    size: Floats
    n: Floats

    @classmethod
    def of(cls, counts: sparse.csc_array) -> _Histogram:
        entries = counts.tocoo()
        table = sparse.coo_array((np.ones(entries.nnz), (entries.col, entries.data.astype(int))))
        table.sum_duplicates()
        return cls(table.row, table.col.astype(float), table.data)

    def by_topic(self, term: Callable[[Floats, Floats], Floats], prior: Floats) -> Floats:
        terms = self.n * term(prior[self.topic], self.size)
        return np.bincount(self.topic, terms, len(prior)).astype(float)


class TopicDraw:
    """Draws each token's topic from psi. psi must hold all topics, as floats or as bytes."""

    def __init__(self, state: State, random: np.random.Generator) -> None:
        n_topics = self._n_topics = state.priors.n_topics
        self._merged_entropy, left = topic_rows(n_topics, n_topics), topic_rows(n_topics, n_topics)
        self._tokens: list[list[_Tokens]] = []
        self._documents: list[sparse.csc_array] = []
        for posterior in state.posteriors():
            self._tokens.append(drawn := [])
            for cells, psi in psi_tables(posterior):
                repeats = cells.count[: len(psi)] + random.random(len(psi), np.float32)
                cell = np.repeat(np.arange(len(psi), dtype=np.int32), repeats.astype(np.int32))
                drawn.append(_Tokens(cells, cell, np.empty_like(cell)))
                uniform = random.random(len(cell), np.float32)
                _draw(cell, psi, uniform, drawn[-1].topic, self._merged_entropy, left)
            self._documents.append(self._counts(drawn, "document", posterior.shard.n_documents))
        self._dissolved_entropy = left.sum(axis=0, dtype=float)[:n_topics]
        every = [x for drawn in self._tokens for x in drawn]
        self._by_word = self._counts(every, "word", state.layout.n_words)
        self._by_document = sparse.csc_array(sparse.vstack(self._documents))
        self._in_documents, self._in_words = map(_Histogram.of, (self._by_document, self._by_word))
        self.sizes: Floats = self._by_word.sum(axis=0)

    def alpha(self, alpha: Floats) -> Floats:
        """Estimate the documents' prior: the concentration times the corpus's weights of topics.

        A weight's posterior mean is in proportion to its topic's expected number of tables in the
        Chinese restaurant franchise, and the concentration is Minka's (2000) fixed point.
        """
        lengths, n = np.unique(self._by_document.sum(axis=1), return_counts=True)
        for _ in range(_FIXED_POINT_STEPS):
            tables = self._in_documents.by_topic(_tables, alpha) + 1 / self._n_topics
            alpha = tables * alpha.sum() / (n @ _tables(alpha.sum(), lengths))
        return alpha

    def beta(self, beta: float) -> float:
        """Estimate the topics' prior by Minka's fixed point."""
        n_words = self._by_word.shape[0]
        for _ in range(_FIXED_POINT_STEPS):
            tables = self._in_words.by_topic(_tables, np.full(self._n_topics, beta)).sum()
            beta *= float(tables / _tables(n_words * beta, self.sizes).sum())
        return beta

    def merging_gains(self, alpha: Floats, beta: float) -> Floats:
        """For each pair of topics, how far the bound rises if they become one."""
        sizes, entropy = self.sizes, self._merged_entropy[:, : self._n_topics]
        mass, of_pair = self._by_word.shape[0] * beta, alpha[:, None] + alpha
        topic, size, n = self._in_documents
        wider = n[:, None] * (
            _rising(of_pair[topic], size[:, None]) - _rising(alpha[topic], size)[:, None]
        )
        one_sided = -entropy.astype(float)
        np.add.at(one_sided, topic, wider)
        one_sided += _together(self._by_document, of_pair)
        one_sided += _together(self._by_word, np.full_like(of_pair, beta))
        own = _rising(mass, sizes)
        return one_sided + one_sided.T + own[:, None] + own - _rising(mass, sizes[:, None] + sizes)

    def dissolving_gains(self, alpha: Floats, beta: float) -> Floats:
        """For each topic, how far the bound rises if the others, as they are, take its tokens."""
        n_topics, mass = self._n_topics, self._by_word.shape[0] * beta
        by_word = topic_rows(self._by_word.shape[0], n_topics, self._by_word.toarray())
        by_word[:, :n_topics] += beta
        by_word[:, :n_topics] /= mass + self.sizes
        gains = self._dissolved_entropy.copy()
        for counts, drawn in zip(self._documents, self._tokens, strict=True):
            by_document = topic_rows(counts.shape[0], n_topics, counts.toarray())
            by_document[:, :n_topics] += alpha
            for tokens in drawn:
                _add_chances_elsewhere(*tokens, by_document, by_word, gains)
        gains -= self._in_documents.by_topic(_rising, alpha)
        gains -= self._in_words.by_topic(_rising, np.full(n_topics, beta))
        return gains + _rising(mass, self.sizes)

    def nearest(self, topic: int) -> int:
        """The other topic that this one's tokens are likeliest to have instead."""
        shared = self._merged_entropy[topic, : self._n_topics].copy()
        shared[topic] = -1
        return int(shared.argmax())

    def _counts(self, drawn: list[_Tokens], by: str, n_rows: int) -> sparse.csc_array:
        rows = np.concatenate([getattr(x.cells, by)[x.cell] for x in drawn])
        topics = np.concatenate([x.topic for x in drawn])
        ones = np.ones(len(rows), np.int32)
        return sparse.csc_array((ones, (rows, topics)), shape=(n_rows, self._n_topics))


def _rising(prior: Floats | float, n: Floats) -> Floats:
    """The logarithm of prior (prior + 1) ... (prior + n - 1)."""
    return gammaln(prior + n) - gammaln(prior)


def _tables(prior: Floats | float, n: Floats) -> Floats:
    """The expected number of tables at which a Chinese restaurant process seats n customers."""
    return prior * (digamma(prior + n) - digamma(prior))


def _together(counts: sparse.csc_array, prior: Floats) -> Floats:
    """For topics j < k, the gain in the rows that have both if their counts are added."""
    by_row, gains = counts.tocsr(), np.zeros_like(prior)
    for j in range(len(prior) - 1):
        own = slice(*counts.indptr[j : j + 2])
        others = by_row[counts.indices[own]].tocoo()
        is_later = others.col > j
        k, y, x = (
            others.col[is_later],
            others.data[is_later],
            counts.data[own][others.row[is_later]],
        )
        both = prior[j, k]
        terms = gammaln(both + x + y) - gammaln(both + x) - gammaln(both + y) + gammaln(prior[j])[k]
        gains[j] = np.bincount(k, terms, len(prior))
    return gains


@jit
def _draw(
    cell: Ints, psi: Floats, uniform: Floats, topic: Ints, merged: Floats, left: Floats
) -> None:
    """Draw `topic`, and add up what a change would do to log q of that draw.

    For a token of topic j, `merged[j, k]` gains log((q_j + q_k) / q_j). `left[j, k]` gains
    log(1 - q_k), but `left[j, j]` gains log q_j.
    """
    width, one, tiny = psi.shape[1], splat(1), splat(_TINY)
    work = np.empty((1, width), np.float32)
    for t in range(len(cell)):
        mass = splat(0)
        for k in range(0, width, LANES):
            mass = mass + store(work, 0, k, load(psi, cell[t], k))
        z, rest, least = 0, uniform[t] * total(mass), _TINY * total(mass)
        for k in range(width):
            if work[0, k] > least:  # or rounding could carry the draw to an unused topic
                z, rest = k, rest - work[0, k]
                if rest < 0:
                    break
        topic[t], own, scale = z, work[0, z], np.float32(1) / total(mass)
        left[z, z] += np.log(own * scale)
        work[0, z] = 0
        for k in range(0, width, LANES):
            q = load(work, 0, k)
            if total(q) > np.float32(1e-3) * own:
                store(merged, z, k, load(merged, z, k) + log(one + q / splat(own)))
                store(left, z, k, load(left, z, k) + log(one + tiny - q * splat(scale)))


@jit
def _add_chances_elsewhere(
    cells: Cells, cell: Ints, topic: Ints, by_document: Floats, by_word: Floats, out: Floats
) -> None:
    """Add to `out[j]` the logarithm of the chance of each token of j in all the other topics."""
    for t in range(len(cell)):
        d, w, z = cells.document[cell[t]], cells.word[cell[t]], topic[t]
        own, by_document[d, z], mass = by_document[d, z], 0, splat(1e-30)
        for k in range(0, by_word.shape[1], LANES):
            mass = mass + load(by_document, d, k) * load(by_word, w, k)
        by_document[d, z] = own
        out[z] += np.log(total(mass))
