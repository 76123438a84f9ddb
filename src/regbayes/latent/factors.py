"""Inference for the infinite latent SVM: x_n ~ N(W' (z_n, 1), noise I), with binary z_n.

W has N(0, prior) entries, and q(W_k) = N(W_k, v_k I). The constant's row, the last, is an offset.
Both variances are fitted: with the prior's fixed at 1, every small feature costs too much to keep.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.latent.buffet import IndianBuffet, second_moment, sweep
from regbayes.latent.columns import with_constant
from regbayes.latent.predictor import Predictor
from regbayes.solvers import dual

LEAST_NOISE = 1e-4
_NOISE_ROUNDS, _FOLD_IN_SWEEPS = 4, 20


class FactorPosterior(NamedTuple):
    """The fitted loadings, noise and prior: all that is needed to infer a new row."""

    loadings: Floats
    variances: Floats
    noise: float
    log_odds: Floats
    frequencies: Floats

    def potentials(self, X: Floats) -> tuple[Floats, Floats]:
        """The field and coupling of `buffet.sweep`."""
        W, offset = self.loadings[:-1], self.loadings[-1]
        field = self.log_odds + (X - offset) @ W.T / self.noise
        return field, (W @ W.T + np.diag(X.shape[1] * self.variances[:-1])) / self.noise

    def infer(self, X: Floats) -> Floats:
        """Infer E[z] without a label, starting from the answer for a Gaussian z of variance 1/4."""
        field, coupling = self.potentials(X)
        drive = field - self.log_odds + 4 * self.frequencies
        shares = np.linalg.solve(coupling + 4 * np.eye(len(coupling)), drive.T).T.clip(0, 1)
        for _ in range(_FOLD_IN_SWEEPS):
            shares = sweep(shares, field, coupling)
        return shares


class FactorState(NamedTuple):
    shares: Floats
    factors: FactorPosterior
    solution: dual.Solution | None
    objective: float
    cost_of_loadings: float
    """KL(q(W) || prior), which is part of the objective."""


@dataclass
class FactorModel:
    """The infinite latent SVM's objective J and its updates, for `backtracking.descend`."""

    X: Floats
    buffet: IndianBuffet
    predictor: Predictor | None = None

    def evaluate(self, shares: Floats, start: dual.Solution | None = None) -> FactorState:
        """Fit the conjugate factors and any predictor to these shares, and compute J."""
        size, n_features = self.X.size, self.X.shape[1]
        design = with_constant(shares)
        moment, cross, total = second_moment(design), design.T @ self.X, np.vdot(self.X, self.X)
        noise = prior = 0.1
        for _ in range(_NOISE_ROUNDS):
            W = np.linalg.solve(moment + noise / prior * np.eye(len(moment)), cross)
            v = 1 / (1 / prior + moment.diagonal() / noise)
            error = total + np.vdot(W, moment @ W - 2 * cross) + n_features * moment.diagonal() @ v
            noise = max(error / size, LEAST_NOISE)
            prior = max(np.mean(W**2) + v.mean(), 1 / len(W))  # or W can shrink to 0 for good
        log_odds, objective = self.buffet.fit(shares)
        objective += (error / noise + size * np.log(2 * np.pi * noise)) / 2
        ratios = v / prior
        cost = float(np.vdot(W, W) / prior + n_features * np.sum(ratios - 1 - np.log(ratios))) / 2
        solution = self.predictor(shares, start) if self.predictor else None
        objective += solution.objective if solution else 0
        factors = FactorPosterior(W, v, noise, log_odds, shares.mean(axis=0))
        return FactorState(shares, factors, solution, float(objective + cost), cost)

    def propose(self, state: FactorState) -> Callable[[float], FactorState]:
        field, coupling = state.factors.potentials(self.X)
        if state.solution:
            field += state.solution.multipliers @ state.solution.weights[:, : len(coupling)]
        move = sweep(state.shares, field, coupling) - state.shares
        return lambda step: self.evaluate((state.shares + step * move).clip(0, 1), state.solution)
