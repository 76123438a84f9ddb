"""The Laplace prior p(w_j) ~ exp(-sqrt(lam) |w_j|), as a sequence of Gaussian problems.

The least KL of a posterior with mean m is, per weight (Zhu and Xing 2009),

    R(m) = r - 1 - log((1 + r) / 2),    r = sqrt(1 + lam m^2)

R is concave in m^2, so its tangent there, m^2 / (2 v) with v = (1 + r) / lam, lies above it.
Solving with that variance and taking the tangent again therefore reaches the exact optimum. The
paper's update, v = sqrt((m^2 + v) / lam), minimises a looser bound.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from regbayes._types import Floats
from regbayes.solvers import dual
from regbayes.solvers.losses import BoxLoss


class Gaussian:
    """The standard normal prior, with the same methods as `Laplace`."""

    def tangent_variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    posterior_variance = tangent_variance

    def divergence(self, mean: Floats) -> float:
        return float(np.vdot(mean, mean)) / 2

    def dual(self, linear: float, tilt: Floats) -> float:
        return linear - self.divergence(tilt)


class Laplace(NamedTuple):
    """The Laplace prior on weights, with the rate sqrt(lam)."""

    lam: float

    def tangent_variance(self, mean: Floats) -> Floats:
        return (1 + np.sqrt(1 + self.lam * mean**2)) / self.lam

    def posterior_variance(self, mean: Floats) -> Floats:
        """Compute 2 (lam + eta^2) / (lam - eta^2)^2, at the tilt eta with this mean."""
        return self.tangent_variance(mean) + mean**2

    def divergence(self, mean: Floats) -> float:
        r = np.sqrt(1 + self.lam * mean**2)
        return float(np.sum(r - 1 - np.log((1 + r) / 2)))

    def dual(self, linear: float, tilt: Floats) -> float:
        """A lower bound from multipliers that give this tilt eta and this linear term.

        Their own value, linear + sum log(1 - eta^2 / lam), is minus infinity while some eta^2
        exceeds lam. Shrunk towards zero they stay feasible, so the best shrinkage is taken.
        """
        ratio = tilt[tilt != 0] ** 2 / self.lam

        def negated(share: float) -> float:
            return -share * linear - float(np.log1p(-(share**2) * ratio).sum())

        most = min(1.0, (1 - 1e-12) / np.sqrt(ratio.max(initial=0.25)))
        return -min(minimize_scalar(negated, bounds=(0, most)).fun, negated(most))


class Stretched(NamedTuple):
    """The prior of weights that follow `base` once each is divided by its scale."""

    base: Prior
    scale: float | Floats

    def tangent_variance(self, mean: Floats) -> Floats:
        return self.scale**2 * self.base.tangent_variance(mean / self.scale)

    def posterior_variance(self, mean: Floats) -> Floats:
        return self.scale**2 * self.base.posterior_variance(mean / self.scale)

    def divergence(self, mean: Floats) -> float:
        return self.base.divergence(mean / self.scale)

    def dual(self, linear: float, tilt: Floats) -> float:
        return self.base.dual(linear, tilt * self.scale)


Prior = Gaussian | Laplace | Stretched


def solve(
    X: Any, loss: BoxLoss, prior: Laplace, *, rng: np.random.Generator, tol: float, max_passes: int
) -> dual.Solution:
    """`dual.solve` under a Laplace prior. Each output has its own variances."""
    parts = [
        _solve_one(X, loss.output(k), prior, rng, tol, max_passes) for k in range(loss.shape[1])
    ]
    weights, multipliers, objectives, gaps, n_passes, converged = zip(*parts, strict=True)
    return dual.Solution(
        np.vstack(weights),
        np.hstack(multipliers),
        sum(objectives),
        sum(gaps),
        max(n_passes),
        all(converged),
    )


def _solve_one(
    X: Any, loss: BoxLoss, prior: Laplace, rng: np.random.Generator, tol: float, max_passes: int
) -> dual.Solution:
    mean, start, n_passes, inner_tol = np.zeros(X.shape[1]), None, 0, 0.01
    while True:
        variance, left = prior.tangent_variance(mean), max_passes - n_passes
        step = dual.solve(
            X, loss, variance=variance, start=start, tol=inner_tol, max_passes=left, rng=rng
        )
        mean, start, n_passes = step.weights[0], step.multipliers, n_passes + max(step.n_passes, 1)
        objective = prior.divergence(mean) + loss.primal(X @ step.weights.T)
        gap = max(objective - prior.dual(loss.dual(start), mean / variance), 0.0)
        converged = gap <= tol * objective
        if converged or n_passes >= max_passes:
            return dual.Solution(step.weights, start, objective, gap, n_passes, converged)
        inner_tol = min(inner_tol, 0.3 * gap / objective)
