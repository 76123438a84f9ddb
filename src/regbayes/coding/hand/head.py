"""Learn from hand codes: a discriminative head on top of the codebook's evidence.

A Gaussian process predicts the residual y - q, where q is the codebook's posterior over concepts.
Its kernel adds those of the vectors, of the words and pairs of words, and of q itself. All are
linear, so the head keeps weights and no text. Two small regressions then turn its output into
probabilities, and weigh it against what the passages say. They are fitted to predictions that
leave each hand-coded row out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use, and only hand codes need `optimize`
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax, logit, softmax

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.algebra import exact_product, left_out_cosines, ridge, unit
from regbayes.coding.linear_head import (
    LinearHead,
    kernel_of,
    leaving_one_out,
    rarity_of,
    tf_idf,
)
from regbayes.coding.subject.chances import Subject
from regbayes.coding.terms import hashed_terms
from regbayes.corpus.prepared import PreparedCorpus

_NOISE = 0.7
_MOST_EXACT, _FOLDS, _STEPS = 3000, 5, 20
"""Beyond this many hand codes, folds take the place of leaving one out, in linear memory."""
_MOST_CELLS = 400_000  # on which the two regressions are fitted
_HALF_TRUSTED = 25
"""With this many hand codes, a code's log-odds are half the head's and half the codebook's."""
_TINY = 1e-5


class _Prior(NamedTuple):
    """The weights that a regression has with no hand codes, and how far those may move them.

    The lower bounds keep a few corrections, in which the model was always wrong, from teaching it
    to distrust itself everywhere.
    """

    mean: tuple[float, ...]
    lowest: tuple[float | None, ...]
    precision: float


_AMONG_CODES = _Prior((6.5, 2.5, 0.5, 2.0), (2.0, 0.8, 0.0, 0.0), 0.3)
_EACH_CODE = _Prior((1, 1, -1, 2, 0, 0), (0, 0.3, None, 0, None, None), 8.0)
_WITH_PASSAGES = _Prior((0, 0.4, -0.3, 1, 0, 0, 0.8), (0, 0, None, 0, None, None, 0.3), 8.0)


class HeadInput(NamedTuple):
    """Rows as the head reads them."""

    keys: Ints
    terms: sparse.csr_array
    """Rows by the terms whose hashes are `keys`."""
    vectors: Floats | None
    scores: Floats
    chances: Floats
    """Each code's probability without the hand codes."""
    hits: Floats
    mentioned: Floats | None
    """The probability that a passage has the code, or None if the main subject alone decides."""

    @classmethod
    def of(
        cls,
        corpus: PreparedCorpus,
        subject: Subject,
        chances: Floats,
        mentioned: Floats | None,
        rows: Ints | None = None,
    ) -> HeadInput:
        """These rows of a corpus, which must ascend, or all of them."""
        arrays: Any = subject.vectors, subject.scores, chances, subject.hits, mentioned
        if rows is not None:
            corpus, arrays = corpus.take(rows), (x if x is None else x[rows] for x in arrays)
        return cls(*hashed_terms(corpus.tokens, len(corpus)), *arrays)


class HandCodeHead(NamedTuple):
    keys: Ints
    """The hashes of the hand-coded rows' terms, ascending."""
    rarity: Floats
    """For each of `keys`, and last for any other term."""
    by_term: Floats
    by_dense: Floats
    """The weights of the vector, of q, and of a constant."""
    centres: Floats
    """Each concept's mean vector, as a column."""
    among_codes: Floats
    each_code: Floats
    trust: Floats
    """By concept, from 0 to 1: how far the head overrules the codebook."""

    def predict(self, rows: HeadInput) -> tuple[Floats, Floats]:
        """Rows by concepts: the probability of having each, and of being most about it."""
        linear = LinearHead(self.keys, self.rarity, self.by_term, self.by_dense)
        residual = linear.predict(rows.keys, rows.terms, dense_features(rows))
        near = 0 * residual if rows.vectors is None else exact_product(rows.vectors, self.centres)
        return self.calibrated(rows, residual, near)

    def calibrated(self, rows: HeadInput, residual: Floats, near: Floats) -> tuple[Floats, Floats]:
        mixed = _combined(_among_codes(rows, residual, near), self.among_codes)
        clues = _each_code(rows, residual, mixed)
        odds = self.trust * _combined(clues, self.each_code) + (1 - self.trust) * clues[0]
        return expit(odds).astype(np.float32), softmax(mixed, axis=1)


def learn_head(rows: HeadInput, hand: Floats, n_judged: Ints) -> tuple[HandCodeHead, Floats]:
    """Learn from rows that all have hand codes, which are 1, 0, or NaN if a code was not judged.

    `n_judged` counts, by concept, the rows that a person judged.

    Also returns the rows' probabilities, each from a head that did not see its hand codes.
    """
    is_known, y, n_rows = ~np.isnan(hand), np.nan_to_num(hand).astype(np.float32), len(hand)
    keys, rarity, blocks = training_features(rows, least_rows=1 if n_rows <= _MOST_EXACT else 2)
    targets = (y - softmax(rows.scores, axis=1)) * is_known
    is_taught = is_known.sum(axis=0) > 0
    if n_rows <= _MOST_EXACT and is_known[:, is_taught].mean(axis=0).min() >= 0.9:
        dual, residual = leaving_one_out(kernel_of(blocks), targets, _NOISE)
        by_term, by_dense = (x.T @ dual for x in blocks)
    else:
        (by_term, by_dense), residual = _in_folds(blocks, targets, is_known)
    near, centres = 0 * residual, by_dense[:0]
    if rows.vectors is not None:
        near, centres = left_out_cosines(rows.vectors, y, 0.0, damping=1)

    some = np.random.default_rng(0).permutation(n_rows)[: _MOST_CELLS // y.shape[1] + 1]
    clues = _among_codes(rows, residual, near)
    has_codes = some[y[some].any(axis=1) & (is_known[some].mean(axis=1) > 0.5)]
    among_codes = _fit([x[has_codes] for x in clues], y[has_codes], _AMONG_CODES, _softmax_loss)
    cells = _each_code(rows, residual, _combined(clues, among_codes))
    judged = [x[some][is_known[some]] for x in cells]
    prior = _EACH_CODE if rows.mentioned is None else _WITH_PASSAGES
    each_code = _fit(judged, y[some][is_known[some]], prior, _logistic_loss)
    trust = (n_judged / (n_judged + _HALF_TRUSTED)).astype(np.float32)
    head = HandCodeHead(keys, rarity, by_term, by_dense, centres, among_codes, each_code, trust)
    return head, head.calibrated(rows, residual, near)[0]


def training_features(rows: HeadInput, least_rows: int) -> tuple[Ints, Floats, list[Any]]:
    """Return the terms in this many rows, their rarity, and the sparse and dense features."""
    frequency = np.bincount(rows.terms.indices, minlength=len(rows.keys))
    is_kept = frequency >= least_rows
    keys = rows.keys[is_kept]
    rarity = rarity_of(np.append(frequency[is_kept], 1), len(rows.scores))
    return keys, rarity, [tf_idf(rows.keys, rows.terms, keys, rarity), dense_features(rows)]


def dense_features(rows: HeadInput) -> Floats:
    vectors = [] if rows.vectors is None else [rows.vectors]
    posterior, constant = unit(softmax(0.5 * rows.scores, axis=1)), np.ones((len(rows.scores), 1))
    return np.hstack([*vectors, 0.7 * posterior, 0.3 * constant], dtype=np.float32)


def _in_folds(
    blocks: Sequence[Any], targets: Floats, is_known: Bools
) -> tuple[list[Floats], Floats]:
    """The weights, and each row's prediction from the other folds."""
    fold, left_out = np.random.default_rng(0).permutation(len(targets)) % _FOLDS, 0 * targets
    for is_held in (fold == k for k in range(_FOLDS)):
        weights = ridge(blocks, targets, _NOISE, _STEPS, is_known & ~is_held[:, None])
        left_out[is_held] = sum(x[is_held] @ w for x, w in zip(blocks, weights, strict=True))
    return ridge(blocks, targets, _NOISE, _STEPS, is_known), left_out


def _among_codes(rows: HeadInput, residual: Floats, near: Floats) -> list[Floats]:
    """What tells which code a row is most about."""
    log_posterior = np.maximum(log_softmax(rows.scores, axis=1), -20)
    return [residual, log_posterior / 4, np.exp(log_posterior), near]


def _each_code(rows: HeadInput, residual: Floats, mixed: Floats) -> list[Floats]:
    """What tells whether a row has a code, whatever others it has."""
    before, after = softmax(0.7 * rows.scores, axis=1), softmax(mixed, axis=1)
    odds = list(map(_log_odds, (rows.chances, after, before)))
    by_passages = [] if rows.mentioned is None else [_log_odds(rows.mentioned)]
    return [*odds, residual, np.minimum(rows.hits, 1), np.ones_like(residual), *by_passages]


def _log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, _TINY, 1 - _TINY))


def _combined(clues: Sequence[Floats], weights: Floats) -> Any:
    return sum(weight * clue for weight, clue in zip(weights.tolist(), clues, strict=True))


def _softmax_loss(scores: Floats, y: Floats) -> tuple[float, Floats]:
    log_p, share = log_softmax(scores, axis=1), y / y.sum(axis=1, keepdims=True)
    return -float((share * log_p).sum()), np.exp(log_p) - share


def _logistic_loss(scores: Floats, y: Floats) -> tuple[float, Floats]:
    return -float(log_expit((2 * y - 1) * scores).sum()), expit(scores) - y


def _fit(
    clues: Sequence[Floats],
    y: Floats,
    prior: _Prior,
    loss: Callable[[Floats, Floats], tuple[float, Floats]],
) -> Floats:
    """The likeliest weights of the clues, under a bounded Gaussian prior."""
    mean, stacked = np.array(prior.mean, float), np.stack(clues, axis=-1, dtype=float)
    if not y.size:
        return mean

    def objective(weights: Floats) -> tuple[float, Floats]:
        (value, slope), moved = loss(stacked @ weights, y), weights - mean
        gradient = slope.ravel() @ stacked.reshape(-1, len(mean)) + prior.precision * moved
        return value + prior.precision * moved @ moved / 2, gradient

    bounds = [(lowest, None) for lowest in prior.lowest]
    options = {"ftol": 1e-6}
    return scipy.optimize.minimize(objective, mean, jac=True, bounds=bounds, options=options).x
