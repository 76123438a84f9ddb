"""A harmonium's energy function, its learning step, and the imputation of missing inputs.

With x binary, z real and standardised, and o = (x - mean x, z):

    log p(x, z, h) = biases' x - |z|^2/2 - |h|^2/2 + h' W' o - log Z

So h | o ~ N(W' o, I), x | h ~ Bernoulli(sigmoid(biases + W h)) and z | h ~ N(W h, I).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from regbayes._types import Bools, Floats
from regbayes.solvers.losses import Loss

_FIRST_GAIN, _LARGEST_GAIN = 0.3, 0.99
_RIDGE = 0.1  # of each input's variance


class HarmoniumEnergy(NamedTuple):
    """The parameters of a harmonium's energy, with sampling and learning under them."""

    weights: Floats
    """W, inputs by hidden units."""
    biases: Floats
    centre: Floats
    is_binary: Bools

    def decode(self, hidden: Floats) -> Floats:
        """Reconstruct the inputs from the hidden units: E[o | h]."""
        mean, binary = hidden @ self.weights.T, self.is_binary
        mean[:, binary] = expit(mean[:, binary] + self.biases[binary]) - self.centre[binary]
        return mean

    def gibbs_step(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """Sample h given o, then o given h. Without that noise, W grows until p has no density."""
        hidden = rows @ self.weights
        drawn, binary = self.decode(hidden + rng.normal(size=hidden.shape)), self.is_binary
        chance = drawn[:, binary] + self.centre[binary]
        drawn[:, binary] = (rng.random(chance.shape) < chance) - self.centre[binary]
        drawn[:, ~binary] += rng.normal(size=(len(rows), np.count_nonzero(~binary)))
        return drawn

    def learn(
        self, rows: Floats, label_gradient: Floats, rate: float, rng: np.random.Generator
    ) -> None:
        """One step of contrastive divergence. Changes the weights and biases in place."""
        W, drawn, real = self.weights, self.gibbs_step(rows, rng), ~self.is_binary
        W += rate / len(rows) * (rows.T @ (rows @ W + label_gradient) - drawn.T @ (drawn @ W))
        self.biases[:] += rate * self.is_binary * (rows - drawn).mean(axis=0)
        squares, axes = np.linalg.eigh(W[real].T @ W[real])
        if squares[-1] > _LARGEST_GAIN**2:  # p has a density only below 1
            shrink = _LARGEST_GAIN / np.sqrt(np.maximum(squares, _LARGEST_GAIN**2))
            W[real] = W[real] @ (axes * shrink) @ axes.T


def initial_weights(
    rows: Floats, n_hidden: int, loss: Loss | None, rng: np.random.Generator
) -> Floats:
    """Initialise W' along the principal axes, plus the axes that covary most with any labels.

    From noise alone a weak axis can take hundreds of epochs. And on units that know nothing of the
    labels the predictor is 0, so it would never give a gradient.
    """
    weights, sources = rng.normal(0, 0.01, (n_hidden, rows.shape[1])), [rows]
    if loss is not None:
        sources.append(loss.negative_gradient(np.arange(len(rows)), np.zeros(loss.shape)).T @ rows)
    for source in sources:
        n_axes, seed = min(n_hidden, *source.shape), rng.integers(2**31)
        _, strengths, axes = randomized_svd(source, n_axes, random_state=seed)
        weights[:n_axes] += _FIRST_GAIN * axes * (strengths > 1e-9 * strengths[0])[:, None]
    return weights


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
