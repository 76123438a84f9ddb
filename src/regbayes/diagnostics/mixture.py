"""A mixture of word profiles, one class a document, trained by EM from a rough guess.

It is naive Bayes with two guards against drifting from the guess toward whatever else divides the
corpus. A document is scored by profiles that leave it out, so it cannot confirm itself. And a
feature counts by how unevenly it spreads over the classes, so style and filler count for little.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from regbayes._jit import jit
from regbayes._types import Floats, Ints

_SHARPNESS = 1.5  # of the posterior, per unit of a document's normalised evidence
_SMOOTHING = 0.1
_EVEN_SPREAD = 0.5  # prior mass that a feature is spread like all others
_NEGLIGIBLE = 0.01  # a membership below this is not counted


class Mixture(NamedTuple):
    importance: Floats
    """Per feature."""
    log_profile: Floats
    """Features by classes."""
    log_prior: Floats

    def scores(self, features: sparse.csr_array) -> Floats:
        """Log-probabilities of each document's classes, up to a constant."""
        return (
            _SHARPNESS * (unit_rows(features, self.importance) @ self.log_profile) + self.log_prior
        )


def fit_mixture(
    features: sparse.csr_array, guess: Floats, evidence: Floats, n_rounds: int
) -> Mixture:
    """`guess` is documents by classes, 0 where unknown. `evidence` is added to every score.

    Class priors stay as guessed: learned ones let a large class swallow its neighbours.
    """
    log_prior = np.log((guess.sum(axis=0) + 0.5) / (guess.sum() + 0.5 * guess.shape[1]))
    membership = guess
    for round_ in range(n_rounds + 1):
        importance = _unevenness(_tally(features, membership))
        weighted = unit_rows(features, importance)
        counts = _tally(weighted, membership)
        size = counts.sum(axis=0) + 1e-9
        smoothing = _SMOOTHING * size / size.mean()
        log_profile = np.log((counts + smoothing) / (size + len(counts) * smoothing))
        log_profile = log_profile.astype(np.float32)
        if round_ < n_rounds:
            fit = (weighted @ log_profile).astype(float)
            arrays = weighted.indptr, weighted.indices, weighted.data
            _leave_out(*arrays, membership, counts, smoothing, fit)
            membership = softmax(_SHARPNESS * fit + log_prior + evidence, axis=1)
    return Mixture(importance, log_profile, log_prior)


def unit_rows(features: sparse.csr_array, column_weight: Floats) -> sparse.csr_array:
    """Scale the columns, then give each row length 1."""
    data = _unit_rows(features.indptr, features.indices, features.data, column_weight)
    return sparse.csr_array((data, features.indices, features.indptr), shape=features.shape)


def _unevenness(counts: Floats) -> Floats:
    """The KL divergence of each feature's spread over classes from that of all features."""
    overall = (counts.sum(axis=0) + 1e-9) / (counts.sum() + 1e-9 * counts.shape[1])
    spread = counts + _EVEN_SPREAD * overall
    spread /= spread.sum(axis=1, keepdims=True)
    return np.maximum((spread * np.log(spread / overall)).sum(axis=1), 0).astype(np.float32)


def _tally(features: sparse.csr_array, membership: Floats) -> Floats:
    counts = np.zeros((features.shape[1], membership.shape[1]))
    _add_members(features.indptr, features.indices, features.data, membership, counts)
    return counts


@jit
def _add_members(
    start: Ints, index: Ints, value: Floats, membership: Floats, counts: Floats
) -> None:
    for d in range(len(membership)):
        for c in range(membership.shape[1]):
            if membership[d, c] > _NEGLIGIBLE:
                for i in range(start[d], start[d + 1]):
                    counts[index[i], c] += value[i] * membership[d, c]


@jit
def _leave_out(
    start: Ints,
    index: Ints,
    value: Floats,
    membership: Floats,
    counts: Floats,
    smoothing: Floats,
    fit: Floats,
) -> None:
    """Take out of `fit` what each document added to its own classes' profiles."""
    for d in range(len(membership)):
        for c in range(membership.shape[1]):
            if membership[d, c] > _NEGLIGIBLE:
                for i in range(start[d], start[d + 1]):
                    whole = counts[index[i], c]
                    rest = max(whole - value[i] * membership[d, c], 0.0)
                    fit[d, c] += value[i] * np.log((rest + smoothing[c]) / (whole + smoothing[c]))


@jit
def _unit_rows(start: Ints, index: Ints, value: Floats, column_weight: Floats) -> Floats:
    scaled = np.empty(len(value), dtype=np.float32)
    for d in range(len(start) - 1):
        square = 1e-18
        for i in range(start[d], start[d + 1]):
            scaled[i] = value[i] * column_weight[index[i]]
            square += scaled[i] * scaled[i]
        inverse = 1 / np.sqrt(square)
        for i in range(start[d], start[d + 1]):
            scaled[i] *= inverse
    return scaled
