"""Preparing the infinite latent SVM for rows whose labels are unknown.

At the fitted noise, mean field is all but sure of every feature. Unless the rows really are sums
of parts, that rounds away what tells the classes apart. A larger noise keeps it in the features'
probabilities, so the noise for new rows is chosen by how well the classes are then predicted.
"""

from __future__ import annotations

import numpy as np
from sklearn.linear_model import RidgeCV

from regbayes._types import Floats, Ints
from regbayes.latent.factors import FactorPosterior, FactorState
from regbayes.latent.predictor import LAST_PASSES, Predictor
from regbayes.solvers.dual import Solution

_NOISES = 1 / 8, 1 / 4, 1 / 2, 1, 2  # in units of a feature's mean squared length
_PENALTIES = 0.03, 0.3, 3
_CLEARLY_BETTER = 0.95  # as a ratio of errors


def choose(states: list[FactorState], X: Floats, labels: Ints) -> tuple[FactorState, float]:
    """Find the state and noise with which a ridge regression best predicts each left-out label.

    The states must not have seen the labels, which they would give away at a low noise. A state's
    own noise stands unless a larger one is clearly better.
    """
    X, labels = X[labels >= 0], labels[labels >= 0]
    one_hot = np.eye(labels.max() + 1)[labels]

    def error(state: FactorState, noise: float) -> float:
        shares = state.factors._replace(noise=noise).infer(X)
        mean_square = -RidgeCV(_PENALTIES).fit(shares / _spread(shares), one_hot).best_score_
        return mean_square * (_CLEARLY_BETTER if noise == state.factors.noise else 1)

    pairs = ((state, noise) for state in states for noise in _noises(state.factors))
    return min(pairs, key=lambda pair: error(*pair))


def _noises(factors: FactorPosterior) -> list[float]:
    length = float(np.mean(np.sum(factors.loadings[:-1] ** 2, axis=1)))
    return [factors.noise, *(x * length for x in _NOISES if x * length > factors.noise)]


def fit_classifier(predictor: Predictor, shares: Floats, margin: float) -> Solution:
    """Fit the predictor to standardised shares, and return its weights for the shares as given.

    Probabilities vary less as the noise grows, which would otherwise act as a lower C.
    """
    centre, gain = shares.mean(axis=0), np.sqrt(2 * margin) / _spread(shares)
    solution = predictor(gain * (shares - centre), None, LAST_PASSES)
    weights = solution.weights.copy()
    weights[:, : len(centre)] *= gain
    weights[:, -1] -= weights[:, : len(centre)] @ centre
    return solution._replace(weights=weights)


def _spread(shares: Floats) -> float:
    """The root mean square distance of the rows from their mean, kept away from 0."""
    return max(float(np.sqrt(shares.var(axis=0).sum())), 1e-3)
