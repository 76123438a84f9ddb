"""The structured solver: block-coordinate Frank-Wolfe on forests (Lacoste-Julien et al. 2013).

With f the counts of (feature, state) at nodes and (state, state) on edges, it minimises

    KL(w) + C sum_i [ max_y (cost_i(y) + w' f(x_i, y)) - E_target (cost_i(y) + w' f(x_i, y)) ]

The target is usually the true labelling, and the cost the number of wrong nodes. The dual point
is a distribution over each example's labellings, and w = v C sum_i (E_target f - E_dual f). It
is kept as marginals, so memory does not grow with the features, and it stays feasible when the
features, target, C or the prior change.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.solvers.laplace import Prior
from regbayes.solvers.trees import Forest, decode, frank_wolfe_pass

_PASSES_BETWEEN_CHECKS = 10


class Marginals(NamedTuple):
    nodes: Floats
    """Nodes by states."""
    edges: Floats
    """Examples by tables by states by states: expected counts."""


class Problem(NamedTuple):
    """Forests with their features, on which weights score labellings.

    Weights are one vector: features by states, then tables by states by states.
    """

    forest: Forest
    features: Any
    """Nodes by features, in CSR form."""
    n_tables: int
    n_states: int

    @property
    def n_weights(self) -> int:
        return int(self.features.shape[1] + self.n_tables * self.n_states) * self.n_states

    def split(self, weights: Floats) -> tuple[Floats, Floats]:
        """Views of the node weights and the edge tables."""
        rows, n_features = weights.reshape(-1, self.n_states), self.features.shape[1]
        tables = rows[n_features:].reshape(self.n_tables, self.n_states, self.n_states)
        return rows[:n_features], tables

    def scales(self, of_tables: float | Floats) -> Floats:
        """A number for each weight: 1 at the nodes, and the given one throughout each table."""
        scales = np.ones(self.n_weights)
        self.split(scales)[1][:] = np.reshape(of_tables, (-1, 1, 1))
        return scales

    def scores(self, weights: Floats, costs: Floats | float = 0.0) -> tuple[Floats, Floats]:
        node_weights, tables = self.split(weights)
        return self.features @ node_weights + costs, tables

    def decode(self, weights: Floats, costs: Floats | float = 0.0) -> tuple[Ints, Floats]:
        return decode(self.forest, *self.scores(weights, costs))

    def statistics(self, marginals: Marginals) -> Floats:
        """E f, summed over the examples."""
        return np.append(self.features.T @ marginals.nodes, marginals.edges.sum(axis=0))

    def indicator(self, states: Ints) -> Marginals:
        """The marginals of one labelling."""
        forest, n = self.forest, self.n_states
        child = np.flatnonzero(forest.parent >= 0)
        ends = states[child], states[forest.parent[child]]
        source, target = np.where(forest.is_source[child], ends, ends[::-1])
        example = np.searchsorted(forest.starts, child, "right") - 1
        edges = np.zeros((len(forest.starts) - 1, self.n_tables, n, n))
        np.add.at(edges, (example, forest.table[child], source, target), 1)
        return Marginals(np.eye(n)[states], edges)


class StructuredSolution(NamedTuple):
    weights: Floats
    marginals: Marginals
    """The dual point."""
    objective: float
    gap: float
    n_passes: int
    converged: bool


def solve(
    problem: Problem,
    target: Marginals,
    costs: Floats,
    C: float,
    prior: Prior,
    *,
    rng: np.random.Generator,
    start: StructuredSolution | None = None,
    tol: float = 1e-2,
    max_passes: int = 200,
) -> StructuredSolution:
    """Minimise until `gap <= tol * objective`. `costs` are finite, nodes by states.

    `start` is a solution on the same forest; its marginals are changed in place. Between checks
    the prior is replaced by its tangent Gaussian. The weights returned are the best seen at a
    check, which is usually the mean since the last one: single iterates zigzag.
    """
    X, wanted = problem.features, problem.statistics(target)
    features = X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data
    least_cost = float(np.vdot(target.nodes, costs))

    def objective_of(weights: Floats) -> float:
        loss = problem.decode(weights, costs)[1].sum() - weights @ wanted - least_cost
        return prior.divergence(weights) + C * float(loss)

    marginals = start.marginals if start else Marginals(target.nodes.copy(), target.edges.copy())
    best = mean = start.weights if start else np.zeros(problem.n_weights)
    objective, lower_bound, n_passes = objective_of(best), 0.0, 0
    while True:
        tilt = C * (wanted - problem.statistics(marginals))
        linear = C * (float(np.vdot(marginals.nodes, costs)) - least_cost)
        lower_bound = max(lower_bound, prior.dual(linear, tilt))
        gap = max(objective - lower_bound, 0.0)
        converged = gap <= tol * objective
        if converged or n_passes >= max_passes:
            return StructuredSolution(best, marginals, objective, gap, n_passes, converged)

        variance = prior.tangent_variance(mean)
        weights, mean = variance * tilt, np.zeros_like(tilt)
        state = problem.split(variance), problem.split(weights), (marginals.nodes, marginals.edges)
        n_now = min(_PASSES_BETWEEN_CHECKS, max_passes - n_passes)
        for _ in range(n_now):
            examples = rng.permutation(len(marginals.edges))
            frank_wolfe_pass(problem.forest, examples, features, costs, C, *state)
            mean += weights / n_now
        n_passes += n_now
        for candidate in (weights, mean):
            if (value := objective_of(candidate)) < objective:
                best, objective = candidate, value
