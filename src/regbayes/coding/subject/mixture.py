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

from regbayes._types import Floats, Ints
from regbayes.inference.state import topic_rows
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, log, maximum, prefetch, splat, store, total

_SHARPNESS = 1.5  # of the posterior, per unit of a document's normalised evidence
_SMOOTHING = 0.1
_EVEN_SPREAD = 0.5  # prior mass that a feature is spread like all others
_NEGLIGIBLE = 0.01  # a membership below this is not counted
_AHEAD = 16  # features whose rows are being fetched


class Mixture(NamedTuple):
    """A fitted mixture: the features' weights, and the classes' word profiles and priors."""

    importance: Floats
    """Each feature's weight."""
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
    """Fit the mixture by EM, starting from a guess at the documents' classes.

    `guess` is documents by classes, 0 where unknown. `evidence` is added to every score.

    Class priors stay as guessed: learned ones let a large class swallow its neighbours.
    """
    log_prior = np.log((guess.sum(axis=0) + 0.5) / (guess.sum() + 0.5 * guess.shape[1]))
    membership = guess
    for round_ in range(n_rounds + 1):
        members = _members(membership)
        importance = _unevenness(_tally(features, members), guess.shape[1])
        weighted = unit_rows(features, importance)
        if round_ < n_rounds:
            scores = _SHARPNESS * left_out_fit(weighted, membership) + log_prior + evidence
            del members, membership
            membership = softmax(scores, axis=1)
            del scores
    counts = _tally(weighted, members)[:, : guess.shape[1]]
    smoothing, log_size = _smoothing(counts)
    log_profile = np.log(counts + smoothing.astype(np.float32)) - log_size.astype(np.float32)
    return Mixture(importance, log_profile, log_prior.astype(float))


def left_out_fit(features: sparse.csr_array, membership: Floats) -> Floats:
    """Documents by classes: a document's log-likelihood under profiles that leave it out."""
    members, n_classes = _members(membership), membership.shape[1]
    counts, fit = _tally(features, members), topic_rows(*membership.shape)
    smoothing, log_size = _smoothing(counts[:, :n_classes])
    _fit_left_out(*_arrays(features), members, counts, topic_rows(1, n_classes, smoothing), fit)
    return fit[:, :n_classes] - np.outer(features.sum(axis=1), log_size).astype(np.float32)


def _members(membership: Floats) -> Floats:
    return topic_rows(len(membership), membership.shape[1], membership * (membership > _NEGLIGIBLE))


def _smoothing(counts: Floats) -> tuple[Floats, Floats]:
    """Return each class's pseudo-count, and the logarithm of its smoothed total."""
    size = counts.sum(axis=0, dtype=float) + 1e-9
    smoothing = _SMOOTHING * size / size.mean()
    return smoothing, np.log(size + len(counts) * smoothing)


def unit_rows(features: sparse.csr_array, column_weight: Floats) -> sparse.csr_array:
    """Scale the columns, then give each row length 1."""
    data = np.empty_like(features.data)
    _scale_rows(*_arrays(features), column_weight, data)
    return sparse.csr_array((data, features.indices, features.indptr), shape=features.shape)


def _unevenness(counts: Floats, n_classes: int) -> Floats:
    """The KL divergence of each feature's spread over classes from that of all features."""
    size = counts.sum(axis=0, dtype=float)[:n_classes] + 1e-9
    overall = (size / size.sum()).astype(np.float32)
    spread = counts[:, :n_classes] + np.float32(_EVEN_SPREAD) * overall
    spread /= np.einsum("fc->f", spread)[:, None]
    return np.maximum(np.einsum("fc,fc->f", spread, np.log(spread / overall)), 0)


def _tally(features: sparse.csr_array, members: Floats) -> Floats:
    """Count each feature in each class: `features.T @ members`."""
    counts = topic_rows(features.shape[1], members.shape[1])
    _add_members(*_arrays(features), members, counts)
    return counts


def _arrays(features: sparse.csr_array) -> tuple[Ints, Ints, Floats]:
    start, index = (x.astype(np.int64, copy=False) for x in (features.indptr, features.indices))
    return start, index, features.data


@jit
def _add_members(start: Ints, index: Ints, value: Floats, members: Floats, counts: Floats) -> None:
    for d in range(len(members)):
        for c in range(0, members.shape[1], LANES):
            member = load(members, d, c)
            if total(member) > 0:
                for i in range(np.uint64(start[d]), np.uint64(start[d + 1])):
                    f = np.uint64(index[i])
                    store(counts, f, c, load(counts, f, c) + splat(value[i]) * member)


@jit
def _fit_left_out(
    start: Ints,
    index: Ints,
    value: Floats,
    members: Floats,
    counts: Floats,
    smoothing: Floats,
    fit: Floats,
) -> None:
    """Set `fit[d, c]` to the sum over d's features of value * log(others' count + smoothing)."""
    ahead, last = np.uint64(_AHEAD), np.uint64(len(index) - 1)
    for d in range(len(members)):
        for c in range(0, members.shape[1], LANES):
            member, added, score = load(members, d, c), load(smoothing, 0, c), splat(0)
            for i in range(np.uint64(start[d]), np.uint64(start[d + 1])):
                prefetch(counts, index[min(i + ahead, last)], c)
                own = splat(value[i])
                others = maximum(load(counts, np.uint64(index[i]), c) - own * member, splat(0))
                score = score + own * log(others + added)
            store(fit, d, c, score)


@jit
def _scale_rows(
    start: Ints, index: Ints, value: Floats, column_weight: Floats, scaled: Floats
) -> None:
    for d in range(len(start) - 1):
        first, last, square = np.uint64(start[d]), np.uint64(start[d + 1]), 1e-18
        for i in range(first, last):
            scaled[i] = value[i] * column_weight[np.uint64(index[i])]
            square += scaled[i] * scaled[i]
        inverse = np.float32(1 / np.sqrt(square))
        for i in range(first, last):
            scaled[i] *= inverse
