"""Regress a score on codes that a model gave, and correct the slopes by a sample of hand codes.

With true codes x, the slopes solve sum w x (y - x'b) = 0. Only hand-coded cases have x, but every
case has a calibrated prediction m. If a case counts for a cases, which is 0 if it is unread,

    U(b) = sum w [(1 - a) m (y - m'b) + a x (y - x'b)]

estimates that sum whatever the model's errors are, even if they go with the score. This is the
augmented inverse-probability estimator, on which prediction-powered inference also rests.

To solve U(b) = 0 outright fails for rare codes, as a few sampled errors can make its matrix
singular. So we start from regression calibration, which is least squares on x where it is known
and m elsewhere, and take one Newton step with a matrix that is a sum of squares.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from regbayes._types import Bools, Floats, Ints
from regbayes.shares.intervals import LEVEL

_UNSEEN_ERRORS, _SLOPE_PRIOR = 0.5, 0.5
_ROUNDING, _MOST_LEVERAGE = 1e-10, 0.9


class Estimate(NamedTuple):
    value: float = np.nan
    error: float = np.nan
    df: float = np.inf

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        half = float(special.stdtrit(self.df, (1 + level) / 2)) * self.error
        return self.value - half, self.value + half

    def is_real(self, n_tests: int) -> bool:
        """Say whether the effect is significant, after Bonferroni's correction for `n_tests`."""
        low, high = self.interval(1 - (1 - LEVEL) / max(n_tests, 1))
        return low > _ROUNDING or high < -_ROUNDING


class ValidationSample(NamedTuple):
    """The predictions and hand codes of the columns that have a sample, as cases by columns."""

    columns: Ints
    predicted: Floats
    hand: Floats
    """NaN where there is no hand code."""
    counts_for: Floats
    """The number of cases that a hand code stands for, its own among them; 0 without one."""


def regress(
    y: Floats,
    x: Floats,
    w: Floats,
    clusters: Ints | None = None,
    checked: ValidationSample | None = None,
) -> list[Estimate]:
    """Estimate the slope of each column of `x`, which must hold its own intercept.

    The variance is the largest of three: the sandwich with HC3's allowance for leverage, the same
    by clusters, and that for equal residual variances, since a rare code's few residuals may all
    be small by chance. The degrees of freedom count the clusters, or cases, that a slope rests on.
    """
    from sklearn.linear_model import LinearRegression

    m, a, left_out = x, np.ones((len(y), 1)), x
    if checked is not None:
        x, m, left_out = x.copy(), x.copy(), x.copy()
        own = checked.columns
        m[:, own], left_out[:, own] = _calibrated(checked, w)
        x[:, own] = np.where(checked.counts_for > 0, checked.hand, m[:, own])
        a = np.repeat(checked.counts_for.max(axis=1, keepdims=True), x.shape[1], axis=1)
        a[:, own] = checked.counts_for
    weight = w[:, None]
    missed = np.sqrt(weight * np.maximum(a - 1, 0)) * (x - m)
    inverse = np.linalg.pinv(x.T @ (weight * x) + missed.T @ missed, _ROUNDING, hermitian=True)

    def terms(b: Floats, m: Floats) -> Floats:
        return weight * ((1 - a) * m * (y - m @ b)[:, None] + a * x * (y - x @ b)[:, None])

    slopes = LinearRegression(fit_intercept=False).fit(x, y, sample_weight=w).coef_
    slopes = slopes + inverse @ terms(slopes, m).sum(axis=0)

    pull = weight * x @ inverse
    leverage = (pull * x).sum(axis=1)
    influence = terms(slopes, left_out) @ inverse
    influence /= 1 - np.minimum(leverage, _MOST_LEVERAGE)[:, None]
    noise = w @ (y - x @ slopes) ** 2 / max(w @ (1 - leverage), _ROUNDING)
    pooled = noise * _squares(weight * ((1 - a) * left_out + a * x) @ inverse)
    variance, reliance = np.maximum(_squares(influence), pooled), pull**2
    if clusters is not None:
        members = membership(clusters)
        n_clusters = members.shape[0]
        together = _squares(members @ influence) * n_clusters / max(n_clusters - 1, 1)
        variance = np.maximum(variance, together if n_clusters > 1 else np.nan)
        reliance = members @ reliance
    # A rare code often shows no error in a sample, so part of one is added to those seen.
    one_error = (weight**2 * a * np.maximum(a - 1, 0)).sum(axis=0) / (a > 1).sum(axis=0).clip(1)
    if checked is not None:
        variance[own] += _UNSEEN_ERRORS * (one_error * (inverse.diagonal() * slopes) ** 2)[own]
    n_relied_on = reliance.sum(axis=0) ** 2 / _squares(reliance).clip(np.finfo(float).tiny)
    df = np.minimum(n_relied_on - 1, len(y) - leverage.sum()).clip(1)
    return list(map(Estimate, slopes.tolist(), np.sqrt(variance).tolist(), df.tolist()))


def is_tied(x: Floats) -> Bools:
    """Mark the columns that are collinear with others, and so have no slope of their own."""
    values, vectors = np.linalg.eigh(x.T @ x)
    return (vectors[:, values <= _ROUNDING * values[-1]] ** 2).sum(axis=1) > np.sqrt(_ROUNDING)


def membership(clusters: Ints) -> sparse.csr_array:
    """Make the 0/1 matrix of clusters by cases, whose product with a vector sums each cluster."""
    n, places = len(clusters), np.unique(clusters, return_inverse=True)[1]
    return sparse.csr_array((np.ones(n), (places, np.arange(n))))


def _calibrated(checked: ValidationSample, w: Floats) -> tuple[Floats, Floats]:
    """Fit each code's hand codes by a line in its predictions, with a prior slope of 1.

    The second table has each hand-coded case as if it had been left out of the fit.
    """
    errors = np.nan_to_num(checked.hand - checked.predicted)
    u = w[:, None] * checked.counts_for
    u *= u.sum(axis=0) / _squares(u)
    centred = checked.predicted - np.average(checked.predicted, axis=0, weights=u)
    spread = (u * centred**2).sum(axis=0) + _SLOPE_PRIOR
    fitted = np.average(errors, axis=0, weights=u)
    fitted = fitted + centred * (u * centred * errors).sum(axis=0) / spread
    leverage = np.minimum(u * centred**2 / spread, _MOST_LEVERAGE)
    m = checked.predicted + fitted
    return m, m - (errors - fitted) * leverage / (1 - leverage)


def _squares(table: Floats) -> Floats:
    return np.einsum("ij,ij->j", table, table)
