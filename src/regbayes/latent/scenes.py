"""Inference for the upstream scene model, in which the label generates the topics.

Scene s draws an image's shares of objects from Dirichlet(alpha_s). Each region draws an object,
which emits its words. L[d, s] is LDA's variational bound on log p(words of d | s), and

    J = -sum_d L[d, y_d] - smoothing sum log phi + the hinge on theta_s' x_d + L[d, s]
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from regbayes._types import Floats, Ints
from regbayes.latent.columns import with_constant
from regbayes.latent.images import Images
from regbayes.latent.predictor import ROUND_PASSES, warm_start
from regbayes.runtime.jit import jit
from regbayes.solvers import dual
from regbayes.solvers.losses import SimplexLoss

ROUND_SWEEPS, FRESH_SWEEPS = 5, 50
_LEAST_ALPHA = 1e-3


class ScenePosterior(NamedTuple):
    """q(shares | image, scene) = Dirichlet(gamma), for every image and scene."""

    gamma: Floats
    bound: Floats
    emission: Floats
    """p(region | object), up to a factor per region."""


def infer(
    images: Images, phi: Floats, alpha: Floats, start: Floats | None = None
) -> ScenePosterior:
    """Run LDA's E-step under every scene: a few sweeps from `start`, or many from even shares."""
    log_emission = images.words @ np.log(phi).T
    peak = log_emission.max(axis=1)
    emission = np.exp(log_emission - peak[:, None])
    even = _per_image(images, images.copies)[:, None, None] / len(phi)
    gamma = alpha + even if start is None else start.copy()
    n_sweeps = FRESH_SWEEPS if start is None else ROUND_SWEEPS
    bound = _sweep(emission, images.copies, images.starts, alpha, gamma, n_sweeps)
    bound += _per_image(images, images.copies * peak)[:, None]
    bound += gammaln(alpha.sum(axis=1)) - gammaln(alpha).sum(axis=1) - gammaln(gamma.sum(axis=2))
    bound += np.sum(gammaln(gamma) + (alpha - gamma) * _expected_log(gamma), axis=2)
    return ScenePosterior(gamma, bound, emission)


class SceneState(NamedTuple):
    phi: Floats
    alpha: Floats
    posterior: ScenePosterior
    solution: dual.Solution | None
    objective: float


@dataclass
class SceneModel:
    """The upstream model's objective J and its updates, for `backtracking.descend`."""

    images: Images
    labels: Ints
    channels: list[slice]
    smoothing: float
    rng: np.random.Generator
    loss: SimplexLoss | None = None
    """None is maximum likelihood."""

    def start(self, n_objects: int, n_scenes: int) -> SceneState:
        phi = self._normalise(self.rng.gamma(2.0, size=(n_objects, self.images.words.shape[1])))
        return self.evaluate(phi, np.full((n_scenes, n_objects), 0.5))

    def evaluate(self, phi: Floats, alpha: Floats, last: SceneState | None = None) -> SceneState:
        posterior = infer(self.images, phi, alpha, last.posterior.gamma if last else None)
        solution = (
            self.solve(posterior.bound, last.solution if last else None) if self.loss else None
        )
        objective = -self._own(posterior.bound).sum() - self.smoothing * np.log(phi).sum()
        objective += solution.objective if solution else 0
        return SceneState(phi, alpha, posterior, solution, float(objective))

    def solve(
        self, bound: Floats, start: dual.Solution | None, max_passes: int = ROUND_PASSES
    ) -> dual.Solution:
        """Fit theta, the weights of the global features.

        L's differences enter as costs, so theta learns what L gets wrong.
        """
        assert self.loss is not None
        loss = self.loss._replace(costs=self.loss.costs + bound - self._own(bound)[:, None])
        design = with_constant(self.images.features)
        return dual.solve(
            design, loss, rng=self.rng, start=warm_start(start), max_passes=max_passes
        )

    def propose(self, state: SceneState) -> Callable[[float], SceneState]:
        """Propose a multiplicative update of phi and alpha, as a function of the step.

        The margin weighs some (image, scene) pairs negatively, so a plain M-step could give
        negative values. Each parameter is instead multiplied by the ratio of its gradient's two
        signed parts.
        """
        phi, alpha, (gamma, _, emission) = state[:3]
        weight = np.eye(len(alpha))[self.labels]
        weight += state.solution.multipliers if state.solution else 0
        signed = np.maximum(weight, 0), np.maximum(-weight, 0)

        images, typical = self.images, np.exp(_expected_log(gamma))
        gained, lost = (
            (images.words.T @ _assign(emission, images.copies, images.starts, typical, part)).T
            for part in signed
        )
        gained += self.smoothing
        totals = np.maximum(self._channel_sums(gained - lost), 1e-3)
        phi_ratio = gained / (lost + phi * totals)

        up = np.maximum(digamma(gamma) - digamma(alpha), 0)
        down = np.maximum(digamma(gamma.sum(axis=2)) - digamma(alpha.sum(axis=1)), 0)[..., None]
        plus, minus = (part[..., None] for part in signed)
        rise, fall = (plus * up + minus * down).sum(axis=0), (plus * down + minus * up).sum(axis=0)
        alpha_ratio = (rise + 1e-12) / (fall + 1e-12)

        def towards(step: float) -> SceneState:
            new_alpha = np.maximum(alpha * alpha_ratio**step, _LEAST_ALPHA)
            return self.evaluate(self._normalise(phi * phi_ratio**step), new_alpha, state)

        return towards

    def _own(self, bound: Floats) -> Floats:
        return bound[np.arange(len(bound)), self.labels]

    def _channel_sums(self, table: Floats) -> Floats:
        sums = np.empty_like(table)
        for channel in self.channels:
            sums[:, channel] = table[:, channel].sum(axis=1, keepdims=True)
        return sums

    def _normalise(self, table: Floats) -> Floats:
        return np.maximum(table / self._channel_sums(table), 1e-100)


def _expected_log(gamma: Floats) -> Floats:
    return digamma(gamma) - digamma(gamma.sum(axis=-1, keepdims=True))


def _per_image(images: Images, values: Floats) -> Floats:
    sizes = np.diff(images.starts)
    return np.bincount(np.repeat(np.arange(len(sizes)), sizes), values, len(sizes)).astype(float)


@jit
def _digamma(x: float) -> float:
    shift = 0.0
    while x < 8:
        shift, x = shift + 1 / x, x + 1
    f = 1 / (x * x)
    return math.log(x) - 0.5 / x - f * (1 / 12 - f * (1 / 120 - f * (1 / 252 - f / 240))) - shift


@jit
def _sweep(
    emission: Floats, copies: Floats, starts: Ints, alpha: Floats, gamma: Floats, n_sweeps: int
) -> Floats:
    """Updates gamma in place. Returns sum_r log sum_k emission_rk exp(E log share_k), after."""
    n_images, n_scenes, n_objects = gamma.shape
    fit, typical = np.zeros((n_images, n_scenes)), np.empty((n_scenes, n_objects))
    for d in range(n_images):
        block, count = emission[starts[d] : starts[d + 1]], copies[starts[d] : starts[d + 1]]
        for sweep in range(n_sweeps + 1):
            for s in range(n_scenes):
                total = _digamma(gamma[d, s].sum())
                for k in range(n_objects):
                    typical[s, k] = math.exp(_digamma(gamma[d, s, k]) - total)
            mass = typical @ block.T
            for s in range(n_scenes):
                for r in range(len(count)):
                    if sweep == n_sweeps:
                        fit[d, s] += count[r] * math.log(mass[s, r] + 1e-300)
                    mass[s, r] = count[r] / (mass[s, r] + 1e-300)
            if sweep < n_sweeps:
                taken = mass @ block
                for s in range(n_scenes):
                    for k in range(n_objects):
                        gamma[d, s, k] = alpha[s, k] + typical[s, k] * taken[s, k]
    return fit


@jit
def _assign(
    emission: Floats, copies: Floats, starts: Ints, typical: Floats, weight: Floats
) -> Floats:
    """Each region's expected objects, summed over scenes with these weights."""
    counts = np.zeros(emission.shape)
    for d in range(len(weight)):
        for s in range(weight.shape[1]):
            for r in range(starts[d], starts[d + 1] if weight[d, s] > 0 else 0):
                mass = 1e-300
                for k in range(emission.shape[1]):
                    mass += emission[r, k] * typical[d, s, k]
                for k in range(emission.shape[1]):
                    share = emission[r, k] * typical[d, s, k] / mass
                    counts[r, k] += weight[d, s] * copies[r] * share
    return counts
