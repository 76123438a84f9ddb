"""A harmonium's energy function, its learning step, and the imputation of missing inputs.

With x binary and z real, let o be (x, z) less its mean, in units of each column's noise s:

    log p(x, z, h) = biases' x - |o_z|^2/2 - |h|^2/2 + h' W' o - log Z

So h | o ~ N(W' o, I), x | h ~ Bernoulli(sigmoid(biases + W h / s)) and o_z | h ~ N(W h, I).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from regbayes._types import Bools, Floats

_LARGEST_GAIN = 0.999
_BIAS_SPEED = 10  # a bias is in log odds, while no weight exceeds 1
_RIDGE = 0.1  # of each input's variance


class HarmoniumEnergy(NamedTuple):
    """The parameters of a harmonium's energy, with sampling and learning under them."""

    weights: Floats
    """W, inputs by hidden units."""
    biases: Floats
    centre: Floats
    spread: Floats
    is_binary: Bools

    def decode(self, hidden: Floats, variance: float | Floats = 0.0) -> Floats:
        """Reconstruct the inputs from the hidden units: E[o | h].

        Where h is only an estimate, `variance` is that of each binary input's log odds, and the
        probability is averaged over it (MacKay 1992).
        """
        mean, binary = hidden @ self.weights.T, self.is_binary
        centre, spread = self.centre[binary], self.spread[binary]
        log_odds = mean[:, binary] / spread + self.biases[binary]
        mean[:, binary] = (expit(log_odds / np.sqrt(1 + np.pi / 8 * variance)) - centre) / spread
        return mean

    def gibbs_step(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """Sample h given o, then o given h. Without that noise, W grows until p has no density."""
        hidden = rows @ self.weights
        drawn, binary = self.decode(hidden + rng.normal(size=hidden.shape)), self.is_binary
        centre, spread = self.centre[binary], self.spread[binary]
        chance = centre + spread * drawn[:, binary]
        drawn[:, binary] = ((rng.random(chance.shape) < chance) - centre) / spread
        drawn[:, ~binary] += rng.normal(size=(len(rows), np.count_nonzero(~binary)))
        return drawn

    def learn(
        self, rows: Floats, label_gradient: float | Floats, rate: float, rng: np.random.Generator
    ) -> None:
        """One step of contrastive divergence. Changes the weights and biases in place.

        A unit's weights move by about `rate`, however hard the labels pull. W's singular values
        stay below 1: real inputs have no density beyond that, and on binary ones a larger W would
        undo the predictor's prior.
        """
        W, drawn = self.weights, self.gibbs_step(rows, rng)
        gradient = rows.T @ (rows @ W + label_gradient) - drawn.T @ (drawn @ W)
        W += rate * np.sqrt(W.shape[1]) / max(np.linalg.norm(gradient), 1e-12) * gradient
        surplus = self.is_binary * self.spread * (rows - drawn).mean(axis=0)
        self.biases[:] += _BIAS_SPEED * rate * surplus
        squares, axes = np.linalg.eigh(W.T @ W)
        if squares[-1] > _LARGEST_GAIN**2:
            shrink = _LARGEST_GAIN / np.sqrt(np.maximum(squares, _LARGEST_GAIN**2))
            W[:] = W @ ((axes * shrink) @ axes.T)


def fill_in(rows: Floats, covariance: Floats) -> Floats:
    """Replace each NaN in centred rows by a ridge regression on the rest of its row."""
    missing = np.isnan(rows)
    if not missing.any():
        return rows
    filled, ridge = rows.copy(), _RIDGE * covariance.diagonal() + 1e-9
    patterns, pattern_of = np.unique(missing, axis=0, return_inverse=True)
    for number, absent in enumerate(patterns):
        if absent.any():
            seen, members = ~absent, pattern_of.ravel() == number
            gram = covariance[np.ix_(seen, seen)] + np.diag(ridge[seen])
            slopes = np.linalg.solve(gram, covariance[np.ix_(seen, absent)])
            filled[np.ix_(members, absent)] = rows[np.ix_(members, seen)] @ slopes
    return filled
