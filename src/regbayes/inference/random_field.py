"""Coordinate descent for a conditional topic random field (after Zhu and Xing 2010).

Each document's weights are a point with prior N(mean, I), phi is a point, and q(z) is an exact
chain. The prior's variance stays 1: estimated from points, it would collapse.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats
from regbayes.corpus.shards import even_ranges
from regbayes.inference.chains import Chains, improve_documents
from regbayes.runtime.threads import Threads

_TASK_TOKENS = 20_000


class Field(NamedTuple):
    """The corpus-wide parameters of a conditional topic random field."""

    word_topic: Floats
    """phi, words by topics."""
    mean: Floats
    """The mean of the documents' weights."""


class FieldPosterior:
    """The documents' weights and topic marginals, starting from the field's mean."""

    def __init__(self, chains: Chains, field: Field, threads: Threads) -> None:
        self.chains, self._threads = chains, threads
        n_documents, n_tokens = len(chains.document_start) - 1, len(chains.word)
        self.weights = np.tile(field.mean, (n_documents, 1))
        self.psi = np.zeros((n_tokens, field.word_topic.shape[1]))
        self._objective = np.zeros(n_documents)

    def improve(self, field: Field, potential: Floats | None, n_rounds: int) -> float:
        """Update every document, under a head's `potential`. Returns their summed free energy."""
        logs = np.zeros((len(self.weights), self.psi.shape[1])) if potential is None else potential
        factor = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40))
        shared = self.chains, field.word_topic, factor, field.mean, n_rounds
        self._threads.map(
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

    def best_field(self, n_words: int, beta: float) -> Field:
        """Estimate the corpus-wide parameters from the documents' marginals and weights."""
        n_tokens = len(self.psi)
        by_word = (np.ones(n_tokens), self.chains.word, np.arange(n_tokens + 1))
        counts = sparse.csc_array(by_word, shape=(n_words, n_tokens)) @ self.psi + beta
        has_tokens = np.diff(self.chains.document_start) > 0
        return Field(counts / counts.sum(axis=0), self.weights[has_tokens].mean(axis=0))
