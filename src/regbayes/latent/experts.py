"""Inference for the infinite SVM: a mixture whose shares respond to its experts and link rules.

The score sum_t R_it F_t(x_i) is linear in the features R_i (x) x_i, so all the experts are one
problem for the dual solver.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax, xlogy
from sklearn.cluster import kmeans_plusplus

from regbayes._types import Floats
from regbayes.latent import links
from regbayes.latent.mixture import Gate, fit_gate
from regbayes.latent.predictor import ROUND_PASSES, warm_start
from regbayes.solvers import dual
from regbayes.solvers.losses import Loss

_NEGLIGIBLE = 1e-8  # of a share; dropping these makes the features sparse
_KMEANS_ROUNDS = 20


@dataclass
class Experts:
    """The components' classifiers, solved together."""

    basis: Floats
    """The rows with a constant, or their kernel matrix."""
    is_kernel: bool
    loss: Loss
    rng: np.random.Generator

    def solve(
        self, shares: Floats, start: dual.Solution | None, max_passes: int = ROUND_PASSES
    ) -> dual.Solution:
        shares = np.where(shares > _NEGLIGIBLE, shares, 0)
        options: dict[str, Any] = {
            "rng": self.rng,
            "start": warm_start(start),
            "max_passes": max_passes,
        }
        if self.is_kernel:
            return dual.solve_kernel((shares @ shares.T) * self.basis, self.loss, **options)
        features = shares[:, :, None] * self.basis[:, None, :]
        return dual.solve(features.reshape(len(shares), -1), self.loss, **options)

    def coefficients(self, shares: Floats, solution: dual.Solution) -> Floats:
        """Return the classifiers' weights: components by classes by columns of the basis."""
        per_row = shares.T[:, None, :] * solution.multipliers.T
        return per_row if self.is_kernel else per_row @ self.basis

    def negative_gradient(self, shares: Floats, solution: dual.Solution) -> Floats:
        """Compute minus the gradient of the solver's optimum in the shares: sum_y A_iy F_ity."""
        scores = np.tensordot(self.coefficients(shares, solution), self.basis, (2, 1))
        return np.einsum("tyi,iy->it", scores, solution.multipliers)


class MixtureState(NamedTuple):
    shares: Floats
    gate: Gate
    logits: Floats
    solution: dual.Solution | None
    objective: float


@dataclass
class MixtureOfExperts:
    """The infinite SVM's objective J and its updates, for `backtracking.descend`."""

    X: Floats
    """What the gate sees."""
    concentration: float
    rules: list[links.LinkRule]
    penalty: float
    experts: Experts | None = None

    def start(self, n_components: int, rng: np.random.Generator) -> MixtureState:
        """Initialise by k-means, with some must-linked groups as seeds, largest cluster first."""
        seed = int(rng.integers(2**31))
        centres = kmeans_plusplus(self.X, n_components, random_state=seed)[0]
        groups = [self.X[rule.rows].mean(axis=0) for rule in self.rules if rule.sign > 0]
        if n_seeded := min(len(groups), int(rng.integers(2 * n_components)), n_components):
            centres[-n_seeded:] = kmeans_plusplus(np.array(groups), n_seeded, random_state=seed)[0]
        for _ in range(_KMEANS_ROUNDS):
            shares = np.eye(n_components)[cdist(self.X, centres, "sqeuclidean").argmin(axis=1)]
            sizes = shares.sum(axis=0)[:, None]
            centres = np.where(sizes > 0, shares.T @ self.X / np.maximum(sizes, 1), centres)
        return self.evaluate(shares[:, np.argsort(-sizes[:, 0], kind="stable")])

    def evaluate(self, shares: Floats, start: dual.Solution | None = None) -> MixtureState:
        gate, objective = fit_gate(self.X, shares, self.concentration)
        logits = gate.log_joint(self.X)
        objective += float(np.sum(xlogy(shares, shares) - shares * logits))
        objective += self.penalty * sum(rule.shortfall(shares) for rule in self.rules)
        solution = self.experts.solve(shares, start) if self.experts else None
        objective += solution.objective if solution else 0
        return MixtureState(shares, gate, logits, solution, objective)

    def propose(self, state: MixtureState) -> Callable[[float], MixtureState]:
        logits = state.logits
        if self.experts and state.solution:
            logits = logits + self.experts.negative_gradient(state.shares, state.solution)
        logits = logits + links.potentials(self.rules, logits, self.penalty)
        goal = softmax(logits, axis=1)
        return lambda step: self.evaluate((1 - step) * state.shares + step * goal, state.solution)

    def prune(self, state: MixtureState) -> MixtureState:
        """Remove components, the smallest first, wherever that lowers J.

        Mean field alone leaves a cluster split for hundreds of rounds.
        """
        for component in reversed(range(state.shares.shape[1])):
            is_used = state.shares.sum(axis=0) > 0.5
            if is_used[component] and is_used.sum() > 1:
                logits = state.logits.copy()
                logits[:, component] = -np.inf
                shares = softmax(logits, axis=1)
                trial = self.evaluate(shares[:, np.argsort(-shares.sum(axis=0), kind="stable")])
                for _ in range(3):
                    trial = self.propose(trial)(1.0)
                state = min(state, trial, key=lambda x: x.objective)
        return state
