"""A document's evidence for its main subject: a frozen linear map of its own features."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats
from regbayes.coding.algebra import Whitening, exact_product
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import SeedEvidence
from regbayes.coding.subject.mixture import Mixture, unit_rows
from regbayes.coding.terms import word_terms

_VETO = 10.0  # in log-odds, against a concept whose seeds the rules took away


class SubjectInput(NamedTuple):
    """What the evidence is read from. Each has a row for each document."""

    terms: sparse.csr_array
    vectors: Floats | None
    hits: Floats
    """By concept: log(1 + seed hits)."""
    vetoed: Floats
    shares: Floats
    """By concept: the share of its topic, or 0 if it has none."""
    lengths: Floats

    @classmethod
    def of(
        cls, rows: CoderInput, seeds: SeedEvidence, with_vectors: bool, pools_passages: bool
    ) -> SubjectInput:
        corpus, vectors = rows.atoms.corpus, None
        if with_vectors:
            vectors = rows.pooled_vectors if pools_passages else rows.vectors
        terms = word_terms(corpus, rows.vocabulary)
        return cls(terms, vectors, seeds.counts, seeds.vetoed, rows.shares, corpus.lengths)

    def take(self, documents: np.ndarray) -> SubjectInput:
        """Keep these documents, which must be distinct and in ascending order."""
        if len(documents) == len(self.lengths):
            return self
        return SubjectInput(*(None if x is None else x[documents] for x in self))  # type: ignore[arg-type]

    def direct_scores(self) -> Floats:
        """Score the concepts from seeds and topic shares alone, with fixed weights."""
        n_hit = np.maximum((self.hits > 0).sum(axis=1, keepdims=True, dtype=np.float32), 1)
        seeds = self.hits / np.sqrt(n_hit)
        if self.vectors is not None:
            return seeds - _VETO * self.vetoed
        return 1.5 * seeds + 2 * np.sqrt(self.shares) - _VETO * self.vetoed


class LinearMap(NamedTuple):
    """Scores by concept from a document's terms and, if there are any, its vector."""

    by_term: Floats
    by_vector: Floats
    bias: Floats

    def __call__(self, terms: sparse.csr_array, vectors: Floats | None) -> Floats:
        scores = self.bias + (terms @ self.by_term if len(self.by_term) else 0)
        return scores if vectors is None else scores + exact_product(vectors, self.by_vector)


class SubjectScores(NamedTuple):
    """The evidence in some documents, by concept."""

    scores: Floats
    """Which concept is it most about? Only differences within a document have meaning."""
    likeness: Floats
    """Is it about the concept at all? 1 for a typical document of it, 0 for the corpus's mean."""
    vectors: Floats | None
    """The documents' vectors, whitened."""
    coverage: Floats


class SubjectModel(NamedTuple):
    rarity: Floats
    """Each term's weight."""
    whitening: Whitening | None
    scores: LinearMap
    profiles: Mixture | None
    """The concepts' word profiles, where there is no encoder."""
    likeness: LinearMap
    coverage: Floats = np.zeros(2, np.float32)
    """Two signs of how much of the training corpus the codebook covers: the likeness of documents
    without a seed to their best concept, and the log-odds that a document has a seed."""
    mean_length: Floats = np.zeros(1, np.float32)
    pools_passages: bool = False
    """Is a document's vector the mean of its passages', and not the encoder's for its text?"""

    def read(self, features: SubjectInput) -> SubjectScores:
        terms, vectors = unit_rows(features.terms, self.rarity), features.vectors
        if vectors is not None and self.whitening is not None:
            vectors = self.whitening(vectors)
        scores = self.scores(terms, vectors) + features.direct_scores()
        if self.profiles is not None:
            scores += self.profiles.scores(terms)
        return SubjectScores(scores, self.likeness(terms, vectors), vectors, self.coverage)

    def term_weights(self) -> Floats:
        """Terms by concepts: how much more a term speaks for a concept than for the others."""
        weights = self.scores.by_term
        if self.profiles is not None:
            weights = weights + self.profiles.importance[:, None] * self.profiles.log_profile
        return self.rarity[:, None] * (weights - weights.mean(axis=1, keepdims=True))
