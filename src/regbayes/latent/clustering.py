"""Inference for the infinite SVM's mixture, under link rules and without labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax, xlogy
from sklearn.cluster import kmeans_plusplus

from regbayes._types import Floats
from regbayes.latent import links
from regbayes.latent.mixture import Gate, fit_gate

_KMEANS_ROUNDS = 20


class MixtureState(NamedTuple):
    shares: Floats
    gate: Gate
    logits: Floats
    objective: float


@dataclass
class Clustering:
    """The mixture's free energy J, with the price of broken rules, and its updates."""

    X: Floats
    """What the gate sees."""
    concentration: float
    rules: list[links.LinkRule]
    penalty: float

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

    def evaluate(self, shares: Floats) -> MixtureState:
        gate, divergence = fit_gate(self.X, shares, self.concentration)
        logits = gate.log_joint(self.X)
        return MixtureState(shares, gate, logits, divergence + self.row_terms(shares, logits))

    def row_terms(self, shares: Floats, logits: Floats) -> float:
        """J, less the gate's divergence from its prior."""
        broken = sum(rule.shortfall(shares) for rule in self.rules)
        return float(np.sum(xlogy(shares, shares) - shares * logits)) + self.penalty * broken

    def posterior(self, logits: Floats) -> Floats:
        """Each row's shares under the gate and the rules."""
        return softmax(logits + links.potentials(self.rules, logits, self.penalty), axis=1)

    def propose(self, state: MixtureState) -> Callable[[float], MixtureState]:
        goal = self.posterior(state.logits)
        return lambda step: self.evaluate((1 - step) * state.shares + step * goal)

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
