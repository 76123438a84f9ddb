"""Where a harmonium's learning starts: its views' noise, and its first weights.

With real inputs alone, a harmonium is factor analysis. In units of the noise, the likeliest W lies
along the principal axes, with squared lengths 1 - 1 / variance (Tipping and Bishop 1999). Binary
inputs are treated as real here, and contrastive divergence corrects for that.
"""

from __future__ import annotations

import numpy as np
from sklearn.utils.extmath import randomized_svd

from regbayes._types import Floats

_LEAST_NOISE = 0.01  # as a variance; the units can copy a narrow view, which leaves none
_LEAST_VARIANCE = 1.1  # of an axis at the start, since a unit without weights gets no gradient


def noise_level(columns: Floats, n_hidden: int, rng: np.random.Generator) -> float:
    """The standard deviation that this many principal axes leave in a view's scaled columns.

    Each view is measured as if it had all the units. Measured together, the widest view takes them
    and the others pass for noise.
    """
    axes = principal_axes(columns, n_hidden, rng)
    left = np.sum((columns - columns @ axes @ axes.T) ** 2) / len(columns)
    n_left = max(np.count_nonzero(np.ptp(columns, axis=0)) - axes.shape[1], 1)
    return float(np.sqrt(max(left / n_left, _LEAST_NOISE)))


def principal_axes(rows: Floats, n_axes: int, rng: np.random.Generator) -> Floats:
    """Return at most this many axes along which the rows vary, as columns."""
    n_axes, seed = min(n_axes, *rows.shape), rng.integers(2**31)
    _, strengths, axes = randomized_svd(rows, n_axes, n_iter=4, random_state=seed)
    return axes[strengths > 1e-6 * strengths[0]].T


def predictive_axes(rows: Floats, coef: Floats, n_axes: int, rng: np.random.Generator) -> Floats:
    """Return the axes that best keep a linear predictor's scores, and then principal ones.

    On units that know nothing of the labels the predictor is 0, so it would never give a gradient.
    """
    axes = np.linalg.qr(coef.T @ principal_axes(rows @ coef.T, n_axes, rng))[0]
    if n_more := min(n_axes, rows.shape[1]) - axes.shape[1]:
        more = principal_axes(rows - rows @ axes @ axes.T, n_more, rng)
        axes = np.linalg.qr(np.hstack([axes, more]))[0]
    return axes


def initial_weights(rows: Floats, axes: Floats, n_hidden: int, rng: np.random.Generator) -> Floats:
    """Return the likeliest W within the span of these axes, with the strongest unit first."""
    weights, projected = rng.normal(0, 0.001, (rows.shape[1], n_hidden)), rows @ axes
    variances, turn = np.linalg.eigh(projected.T @ projected / len(rows))
    lengths = np.sqrt(1 - 1 / np.maximum(variances, _LEAST_VARIANCE))
    weights[:, : axes.shape[1]] = (axes @ turn * lengths)[:, ::-1]
    return weights
