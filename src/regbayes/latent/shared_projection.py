"""Inference for the multi-task infinite latent SVM.

Z is inputs by features: a binary projection that all tasks share. Task m scores eta_m' E[Z]' x.
The likelihood x_n ~ N(Z w_n, noise I), with w_n ~ N(0, variance I), enters with a weight. Both
variances are fitted: with that of w fixed at 1, the cost of q(w) alone can empty the model.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.latent.buffet import IndianBuffet, by_popularity, second_moment, sweep
from regbayes.latent.columns import with_constant
from regbayes.latent.predictor import ROUND_PASSES, warm_start
from regbayes.solvers import dual
from regbayes.solvers.backtracking import descend
from regbayes.solvers.losses import Loss

_NOISE_ROUNDS, _LEAST_NOISE = 30, 1e-10
_MOST_REFUSALS, _TRIAL_ROUNDS = 2, 6


class ProjectionState(NamedTuple):
    shares: Floats
    field: Floats
    coupling: Floats
    """Of `buffet.sweep`, from the prior and the likelihood."""
    solution: dual.Solution | None
    objective: float


@dataclass
class TaskPredictors:
    """One predictor per group of rows and output, solved as one problem.

    With several groups, each is a common part plus its own (Evgeniou and Pontil 2004).
    """

    groups: Ints
    loss: Loss
    rng: np.random.Generator

    def solve(
        self, features: Floats, start: dual.Solution | None, max_passes: int = ROUND_PASSES
    ) -> dual.Solution:
        """Fit the predictors. Their weights are groups by outputs by (features + 1)."""
        design = with_constant(features)
        (n_rows, width), n_groups = design.shape, self.groups.max() + 1
        if n_groups > 1:
            columns = self.groups[:, None] * width + np.arange(width)
            own = sparse.csr_array((design.ravel(), columns.ravel(), width * np.arange(n_rows + 1)))
            design = sparse.hstack([own, sparse.csr_array(design)], "csr")
        solution = dual.solve(
            design, self.loss, rng=self.rng, start=warm_start(start), max_passes=max_passes
        )
        blocks = solution.weights.reshape(len(solution.weights), -1, width).swapaxes(0, 1)
        return solution._replace(weights=blocks[:-1] + blocks[-1] if n_groups > 1 else blocks)

    def negative_gradient(self, solution: dual.Solution) -> Floats:
        """Compute minus the gradient of the optimum in each row's features."""
        weights = solution.weights[:, :, :-1]
        if len(weights) == 1:
            return solution.multipliers @ weights[0]
        return np.einsum("iy,iyk->ik", solution.multipliers, weights[self.groups])


@dataclass
class SharedProjection:
    """The multi-task model's objective J and its updates, for `backtracking.descend`."""

    X: Floats
    buffet: IndianBuffet
    likelihood_weight: float
    tasks: TaskPredictors | None
    _scatter: Floats = field(init=False)

    def __post_init__(self) -> None:
        self._scatter = self.X.T @ self.X

    def evaluate(self, shares: Floats, start: dual.Solution | None = None) -> ProjectionState:
        """Fit q(w), the noise and the predictors to these shares, and compute J."""
        n_rows, n_used, total = len(self.X), shares.shape[1], np.trace(self._scatter)
        moment, projected = second_moment(shares), self._scatter @ shares
        noise = max(total / self.X.size / 2, _LEAST_NOISE)
        variance = noise / n_used
        for _ in range(_NOISE_ROUNDS):
            covariance = np.linalg.inv(np.eye(n_used) / variance + moment / noise)
            cross = projected @ covariance / noise  # X' E[w]
            spread = covariance @ (shares.T @ cross) / noise + n_rows * covariance  # E[w' w]
            error = total - 2 * np.vdot(cross, shares) + np.vdot(moment, spread)
            noise = max(error / self.X.size, _LEAST_NOISE)
            variance = np.trace(spread) / (n_rows * n_used)
        of_w = -n_rows * np.linalg.slogdet(covariance / variance)[1]
        misfit = (error / noise + self.X.size * np.log(2 * np.pi * noise) + of_w) / 2
        log_odds, objective = self.buffet.fit(shares)
        solution = self.tasks.solve(self.X @ shares, start) if self.tasks else None
        objective += self.likelihood_weight * misfit + (solution.objective if solution else 0)
        gain = self.likelihood_weight / noise
        return ProjectionState(
            shares, log_odds + gain * cross, gain * spread, solution, float(objective)
        )

    def propose(self, state: ProjectionState) -> Callable[[float], ProjectionState]:
        field = state.field
        if self.tasks and state.solution:
            field = field + self.X.T @ self.tasks.negative_gradient(state.solution)
        move = sweep(state.shares, field, state.coupling) - state.shares
        return lambda step: self.evaluate((state.shares + step * move).clip(0, 1), state.solution)

    def prune(self, state: ProjectionState, fewest: int) -> ProjectionState:
        """Remove the features that matter least, wherever that lowers J after a few rounds.

        Mean field alone never turns one off, since a feature at 1/2 for every input costs next
        to nothing. Nor do they go one at a time: the first to go pays for breaking a stick.

        J overstates what a feature costs, so with few rows or a low C it would drop those that
        the outputs need to differ from each other. Hence at least `fewest` stay.
        """
        n_dropped, n_refusals = state.shares.shape[1] // 2, 0
        while n_refusals < _MOST_REFUSALS:
            n_dropped = min(n_dropped, state.shares.shape[1] - fewest)
            if n_dropped <= 0:
                break
            kept = np.argsort(-state.shares.std(axis=0))[:-n_dropped]
            trial = self.evaluate(by_popularity(state.shares[:, kept]), state.solution)
            trial, _ = descend(trial, self.propose, _TRIAL_ROUNDS, 0)
            if trial.objective < state.objective:
                state, n_dropped = trial, min(n_dropped, len(kept) // 2)
            else:
                n_dropped, n_refusals = n_dropped // 2, n_refusals + 1
        return state
