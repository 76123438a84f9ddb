"""The infinite SVM's classifiers, and how their loss moves the gate.

The score sum_t R_it F_t(x_i) is linear in the features R_i (x) x_i, so all the experts are one
problem for the dual solver.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from regbayes._types import Floats
from regbayes.latent.clustering import Clustering, MixtureState
from regbayes.latent.mixture import Gate, fit_gate
from regbayes.latent.predictor import ROUND_PASSES, warm_start
from regbayes.solvers import dual
from regbayes.solvers.losses import Loss

_NEGLIGIBLE = 1e-4  # of a share; dropping these makes the features sparse
_WARM_PASSES = 25
_FEATURES_COUNTED = 2  # the softened gate is no surer than this many features would make it
_LEAD = 5.0  # nor does the median row's best component lead by more than this many nats
_NEVER = -1e12  # a log probability that is finite, so that it can be saved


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


class ExpertsState(NamedTuple):
    counts: Floats
    """How much each row counts in fitting each component. The labels can make it negative."""
    posterior: Floats
    """Each row's shares under the whole likelihood and the rules."""
    gate: Gate
    shares: Floats
    """Each row's shares under the softened `gate` alone, as a new row would get them."""
    solution: dual.Solution
    objective: float


class MixtureOfExperts:
    """The objective J = free energy / temperature + the solver's optimum, and its updates.

    In the paper a label pulls on its own row's shares, which new rows cannot repeat, and the gate
    hardly moves. Here the classifiers always get the gate's shares, so the labels pull on the gate.
    """

    def __init__(self, clustering: Clustering, experts: Experts, start: MixtureState) -> None:
        self.clustering, self.experts = clustering, experts
        self.is_used = start.shares.sum(axis=0) > 0.5  # softening would give the others rows
        self.temperature = _temperature(start.logits[:, self.is_used], clustering.X.shape[1])

    def evaluate(self, counts: Floats, start: dual.Solution | None = None) -> ExpertsState:
        X = self.clustering.X
        gate, divergence = fit_gate(X, counts, self.clustering.concentration)
        logits = gate.log_joint(X)
        posterior = self.clustering.posterior(logits)
        free_energy = divergence + self.clustering.row_terms(posterior, logits)
        offsets = np.where(self.is_used, gate.offsets / self.temperature, _NEVER)
        gate = Gate(offsets, gate.means, gate.precisions / self.temperature)
        shares = softmax(gate.log_joint(X), axis=1)
        shares[shares < _NEGLIGIBLE] = 0
        solution = self.experts.solve(shares, start, _WARM_PASSES if start else ROUND_PASSES)
        objective = free_energy / self.temperature + solution.objective
        return ExpertsState(counts, posterior, gate, shares, solution, objective)

    def propose(self, state: ExpertsState) -> Callable[[float], ExpertsState]:
        """Follow J's natural gradient, which adds the loss's slope in the logits to the counts."""
        pull = self.experts.negative_gradient(state.shares, state.solution)
        pull -= np.sum(state.shares * pull, axis=1, keepdims=True)
        goal = state.posterior + state.shares * pull

        def towards(step: float) -> ExpertsState:
            counts = (1 - step) * state.counts + step * goal
            if counts.sum(axis=0).min() < 0:
                return state._replace(objective=np.inf)
            return self.evaluate(counts, state.solution)

        return towards


def _temperature(logits: Floats, n_features: int) -> float:
    """Choose what to divide the gate's log probabilities by.

    Many features, or distant clusters, make every share 0 or 1. Then the labels give the gate no
    gradient, and each classifier learns from its own rows alone.
    """
    best = np.sort(logits, axis=1)[:, -2:]
    return max(n_features / _FEATURES_COUNTED, float(np.median(np.ptp(best, axis=1))) / _LEAD, 1)
