"""Coordinate descent for a conditional topic random field (after Zhu and Xing 2010).

Each document's weights are a point with prior N(mean, diag(variance)), phi is a point, and q(z) is
an exact chain. The variance is fixed: estimated from points, it would collapse.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.corpus.shards import even_ranges
from regbayes.inference.chains import Chains, improve_documents
from regbayes.runtime.threads import Threads

_TASK_TOKENS, _SCORING_ROUNDS = 20_000, 20


class Field(NamedTuple):
    """The corpus-wide parameters of a conditional topic random field."""

    word_topic: Floats
    """phi, words by topics."""
    mean: Floats
    """The mean of the documents' weights."""
    variance: Floats


class FieldPosterior:
    """The documents' weights and topic marginals, starting from the field's mean."""

    def __init__(self, chains: Chains, field: Field, threads: Threads) -> None:
        self.chains, self.threads = chains, threads
        n_documents, n_tokens = len(chains.document_start) - 1, len(chains.word)
        self.weights = np.tile(field.mean, (n_documents, 1))
        self.psi = np.zeros((n_tokens, field.word_topic.shape[1]))
        self._objective = np.zeros(n_documents)

    def improve(self, field: Field, potential: Floats | None, n_rounds: int) -> float:
        """Update every document, under a head's `potential`. Returns their summed free energy."""
        logs = np.zeros((len(self.weights), self.psi.shape[1])) if potential is None else potential
        factor = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40))
        shared = self.chains, field.word_topic, factor, field.mean, 1 / field.variance, n_rounds
        self.threads.map(
            lambda x: improve_documents(
                x.start, x.stop, *shared, self.weights, self.psi, self._objective
            ),
            even_ranges(self.chains.document_start, len(self.psi) // _TASK_TOKENS + 1),
        )
        return float(self._objective.sum())

    def shares(self) -> Floats:
        """Each document's mean marginal; equal shares for one with no token."""
        start, n_tokens = self.chains.document_start, len(self.psi)
        by_document = (np.ones(n_tokens), np.arange(n_tokens), start)
        counts = sparse.csr_array(by_document, shape=(len(start) - 1, n_tokens)) @ self.psi
        counts[np.diff(start) == 0] = 1
        return counts / counts.sum(axis=1, keepdims=True)

    def best_field(self, field: Field, beta: float) -> Field:
        """Estimate phi and the constant's mean weights from the documents."""
        n_words, n_topics = field.word_topic.shape
        counts = self._counts(self.chains.word, n_words) + beta
        constant = self.weights[np.diff(self.chains.document_start) > 0, :n_topics].mean(axis=0)
        mean = np.append(constant, field.mean[n_topics:])
        return Field(counts / counts.sum(axis=0), mean, field.variance)

    def as_unseen(self, field: Field, beta: float) -> tuple[Chains, Field]:
        """The chains and the field, with each document's own counts taken out of its words' phi.

        Each pair of a document and a word becomes a word of its own.
        """
        word, n_words = self.chains.word, len(field.word_topic)
        lengths = np.diff(self.chains.document_start)
        document = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
        pairs, pair = np.unique(document * n_words + word, return_inverse=True)
        counts = self._counts(word, n_words)
        others = np.maximum(counts[pairs % n_words] - self._counts(pair, len(pairs)), 0)
        phi = (others + beta) / (counts + beta).sum(axis=0)
        return self.chains._replace(word=pair.astype(word.dtype)), field._replace(word_topic=phi)

    def _counts(self, group: Ints, n_groups: int) -> Floats:
        n_tokens = len(self.psi)
        by_group = (np.ones(n_tokens), group, np.arange(n_tokens + 1))
        return sparse.csc_array(by_group, shape=(n_groups, n_tokens)) @ self.psi


def infer(
    chains: Chains, field: Field, threads: Threads, potential: Floats | None = None
) -> FieldPosterior:
    """Infer documents under a fixed field."""
    posterior = FieldPosterior(chains, field, threads)
    posterior.improve(field, potential, _SCORING_ROUNDS)
    return posterior
