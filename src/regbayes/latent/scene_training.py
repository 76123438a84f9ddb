"""Fitting the upstream scene model: by likelihood, and then with a margin.

With L[d, s] the bound of `scenes.infer`, the second stage minimises

    J = -sum_d L[d, y_d] - smoothing sum log phi
        + C (the hinge on theta_s' x_d + L[d, s]  +  Gaussian penalties on log alpha and theta)

A scene's L is nearly linear in an image's log shares of the objects, with alpha as the weights.
So alpha needs a penalty as any classifier's weights do. It must also stay near 1 or above: far
below, the log share of an absent object is hugely negative, and its noise decides the scene.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, softmax

from regbayes._types import Floats, Ints
from regbayes.latent import scenes
from regbayes.latent.columns import with_constant
from regbayes.latent.images import Images
from regbayes.latent.predictor import ROUND_PASSES, warm_start
from regbayes.solvers import dual
from regbayes.solvers.losses import crammer_singer

_EM_SWEEPS, _MARGIN_SWEEPS, _FIRST_MARGIN_SWEEPS = 3, 2, 10
_PENALTY = 30.0
"""The precision of each log alpha and intercept, where an image's slack costs 1."""
_GLOBAL_VARIANCE = 100.0
"""What the weights of a scene's global features share, in units of 1 / _PENALTY."""
_ALPHA_STEP, _PHI_STEP = 0.1, 0.05
"""About the most that a logarithm moves in a round."""


class SceneState(NamedTuple):
    phi: Floats
    alpha: Floats
    gamma: Floats
    objective: float
    solution: dual.Solution | None = None


@dataclass
class SceneTrainer:
    """Each stage yields its first state, and then the state after each round."""

    images: Images
    labels: Ints
    channels: list[slice]
    smoothing: float
    margin: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._is_own = np.eye(self.labels.max() + 1)[self.labels]

    def by_likelihood(self, n_objects: int) -> Iterator[SceneState]:
        """Variational EM from random objects, with every alpha at 1 or above."""
        images, labels, is_own = self.images, self.labels, self._is_own
        phi = self._normalise(np.log(self.rng.gamma(2.0, size=(n_objects, images.words.shape[1]))))
        alpha, gamma = np.ones((is_own.shape[1], n_objects)), None
        while True:
            posterior = scenes.infer(images, phi, alpha[labels, None], gamma, _EM_SWEEPS)
            gamma = posterior.gamma
            yield SceneState(phi, alpha, gamma, self._misfit(posterior.bound, phi))
            counts = scenes.word_counts(images, posterior, np.ones((len(labels), 1)))
            phi = self._normalise(np.log(counts + self.smoothing))
            rise = is_own.T @ (digamma(gamma[:, 0]) - digamma(alpha)[labels])
            fall = is_own.T @ (
                digamma(gamma.sum(axis=2)) - digamma(alpha.sum(axis=1))[labels, None]
            )
            alpha = np.maximum(alpha * (rise + 1e-12) / (fall + 1e-12), 1)

    def with_margin(self, start: SceneState, C: float, n_rounds: int) -> Iterator[SceneState]:
        """Lower J by Adam's steps in log alpha and log phi, which shrink in the second half.

        A round may raise J. Steps that are halved until J falls stall at the hinge's corners.
        """
        gamma = np.repeat(start.gamma, len(start.alpha), axis=1)
        state = start._replace(alpha=np.ones_like(start.alpha), gamma=gamma)
        state, *gradients = self.evaluate(state, C, _FIRST_MARGIN_SWEEPS)
        yield state
        alpha_steps, phi_steps = _Adam(), _Adam()
        for n_done in range(n_rounds):
            rate = min(1.0, 2 * (n_rounds - n_done) / (n_rounds + 1))
            alpha = state.alpha * np.exp(-rate * _ALPHA_STEP * alpha_steps(gradients[0]))
            phi = self._normalise(np.log(state.phi) - rate * _PHI_STEP * phi_steps(gradients[1]))
            state, *gradients = self.evaluate(state._replace(phi=phi, alpha=alpha), C)
            yield state

    def evaluate(
        self, state: SceneState, C: float, n_sweeps: int = _MARGIN_SWEEPS
    ) -> tuple[SceneState, Floats, Floats]:
        """Update the posterior, theta and J. Adds the gradients of J in log alpha and log phi."""
        phi, alpha, price = state.phi, state.alpha, C * _PENALTY
        posterior = scenes.infer(self.images, phi, alpha, state.gamma, n_sweeps)
        solution = self.solve(posterior.bound, state.solution)
        objective = self._misfit(posterior.bound * self._is_own, phi)
        objective += price * (solution.objective + float(np.sum(np.log(alpha) ** 2)) / 2)

        weight = self._is_own + price * solution.multipliers  # -dJ / dL
        expected = digamma(alpha) - digamma(alpha.sum(axis=1, keepdims=True))
        surplus = np.einsum("ds,dsk->sk", weight, posterior.log_shares - expected)
        counts = scenes.word_counts(self.images, posterior, weight) + self.smoothing
        totals = np.hstack(
            [phi[:, x] * counts[:, x].sum(axis=1, keepdims=True) for x in self.channels]
        )
        state = SceneState(phi, alpha, posterior.gamma, objective, solution)
        return state, price * np.log(alpha) - alpha * surplus, totals - counts

    def solve(
        self, bound: Floats, start: dual.Solution | None, max_passes: int = ROUND_PASSES
    ) -> dual.Solution:
        """Fit theta, the weights of the global features. The intercept comes last.

        L's differences enter as costs, so theta learns what L gets wrong.
        """
        loss = crammer_singer(self.labels, bound.shape[1], 1 / _PENALTY, self.margin)
        own = np.sum(bound * self._is_own, axis=1, keepdims=True)
        n_global = self.images.features.shape[1]
        return dual.solve(
            with_constant(self.images.features),
            loss._replace(costs=loss.costs + bound - own),
            variance=np.append(np.full(n_global, _GLOBAL_VARIANCE) / n_global, 1),
            rng=self.rng,
            start=warm_start(start),
            max_passes=max_passes,
        )

    def _misfit(self, own_bound: Floats, phi: Floats) -> float:
        return -float(own_bound.sum() + self.smoothing * np.log(phi).sum())

    def _normalise(self, log_table: Floats) -> Floats:
        parts = [softmax(log_table[:, channel], axis=1) for channel in self.channels]
        return np.maximum(np.hstack(parts), 1e-100)


class _Adam:
    """Turns each gradient into a direction with entries of about unit size (Kingma and Ba 2015)."""

    def __init__(self) -> None:
        self._n_steps, self._mean, self._square = 0, np.zeros(1), np.zeros(1)

    def __call__(self, gradient: Floats) -> Floats:
        self._n_steps += 1
        self._mean = 0.7 * self._mean + 0.3 * gradient
        self._square = 0.9 * self._square + 0.1 * gradient**2
        size = np.sqrt(self._square / (1 - 0.9**self._n_steps))
        return self._mean / (1 - 0.7**self._n_steps) / (size + 1e-9)
