"""A truncated Dirichlet process mixture of diagonal Gaussians (Blei and Jordan 2006).

Sticks are Beta(1, concentration). Each feature of each component has a Normal-Gamma prior, centred
at 0 and expecting half of that feature's variance, so the rows must be centred.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma, gammaln

from regbayes._types import Floats

_PRIOR_COUNT, _PRIOR_SHAPE = 0.1, 1.0


class Gate(NamedTuple):
    """The Gaussian mixture that shares rows among the components.

    E log p(x, component) = offsets - sum(precisions (x - means)^2) / 2.
    """

    offsets: Floats
    means: Floats
    precisions: Floats

    def log_joint(self, X: Floats) -> Floats:
        slopes = self.precisions * self.means
        constant = self.offsets - (slopes * self.means).sum(axis=1) / 2
        return constant + X @ slopes.T - X**2 @ self.precisions.T / 2


def fit_gate(X: Floats, shares: Floats, concentration: float) -> tuple[Gate, float]:
    """Fit the conjugate factors to these shares. Returns them, and their KL from the prior."""
    sizes = shares.sum(axis=0)
    stop, go_on = 1 + sizes[:-1], concentration + np.cumsum(sizes[::-1])[::-1][1:]
    total = digamma(stop + go_on)
    log_weights = np.r_[digamma(stop) - total, 0] + np.r_[0, np.cumsum(digamma(go_on) - total)]

    prior_rate = np.maximum(X.var(axis=0) / 2, 1e-6)
    count, shape = _PRIOR_COUNT + sizes[:, None], _PRIOR_SHAPE + sizes[:, None] / 2
    means = shares.T @ X / count
    rate = prior_rate + np.maximum(shares.T @ X**2 - count * means**2, 0) / 2
    offsets = (digamma(shape) - np.log(2 * np.pi * rate) - 1 / count).sum(axis=1) / 2

    ratio = _PRIOR_COUNT / count
    of_means = (ratio - np.log(ratio) - 1 + _PRIOR_COUNT * shape * means**2 / rate) / 2
    of_precisions = (
        (shape - _PRIOR_SHAPE) * digamma(shape)
        - gammaln(shape)
        + gammaln(_PRIOR_SHAPE)
        + _PRIOR_SHAPE * np.log(rate / prior_rate)
        + shape * (prior_rate - rate) / rate
    )
    divergence = beta_divergence(stop, go_on, 1, concentration) + (of_means + of_precisions).sum()
    return Gate(log_weights + offsets, means, shape / rate), float(divergence)


def beta_divergence(a: Floats, b: Floats, prior_a: float, prior_b: float) -> float:
    """The summed KL(Beta(a, b) || Beta(prior_a, prior_b))."""
    total = digamma(a + b)
    moments = (a - prior_a) * (digamma(a) - total) + (b - prior_b) * (digamma(b) - total)
    return float(np.sum(betaln(prior_a, prior_b) - betaln(a, b) + moments))
