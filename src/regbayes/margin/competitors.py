"""The two ways to learn with hidden nodes, which differ in what a wrong labelling may use.

Each offers the same methods to `PoMEN`'s loop. A round fits the weights to the current view of
the hidden states, and then that view to the weights.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, logsumexp, softmax

from regbayes._types import Floats, Ints
from regbayes.margin.batch import GraphBatch
from regbayes.solvers.laplace import Prior
from regbayes.solvers.structured import Marginals, Problem, StructuredSolution

_MOST_DUAL_STEPS, _BISECTIONS = 20, 12


class NetworkSizes(NamedTuple):
    n_columns: int
    """The features and the constant."""
    n_classes: int
    n_hidden_states: int
    kinds: Ints


class Round(NamedTuple):
    objective: float
    solution: StructuredSolution


Solve = Callable[[Problem, Marginals, Floats, Prior, StructuredSolution | None], StructuredSolution]
"""`structured.solve` on a problem, a target, costs, a prior and a start."""


class FreeCompetitor:
    """A latent structural SVM (Yu and Joachims 2009): each labelling chooses its hidden states.

        G(y, z) = w' f(x, y, z) + log p0(z | x)
        J = KL(w) + C sum_i [ max_yz (loss_i(y) + G(y, z)) - max_z G(y_i, z) ]

    Fixing z in the second maximum leaves a convex bound that touches J, so solving it lowers J.
    A sum over z in its place would pay the model for making all the states score alike. Missing
    labels count as part of z, and hidden nodes have their own columns of features.
    """

    def __init__(self, batch: GraphBatch, log_prior: Floats, sizes: NetworkSizes) -> None:
        self.batch, self.sizes = batch, sizes
        self.problem = self._problem(batch)
        self.base = np.zeros((len(batch.hidden), self.problem.n_states))
        self.base[batch.hidden, : sizes.n_hidden_states] = log_prior

    @staticmethod
    def unpack(weights: Floats, sizes: NetworkSizes) -> tuple[Floats, list[Floats]]:
        """Split the weights into the labels' node weights, and a table per kind of edge."""
        n = max(sizes.n_classes, sizes.n_hidden_states)
        rows, counts = weights.reshape(-1, n), (sizes.n_classes, sizes.n_hidden_states)
        tables = rows[2 * sizes.n_columns :].reshape(len(sizes.kinds), n, n)
        return rows[: sizes.n_columns], [
            table[: counts[kind // 2 % 2], : counts[kind % 2]]
            for kind, table in zip(sizes.kinds, tables, strict=True)
        ]

    def scales(self, edge_scale: float) -> Floats:
        """The prior's scale for each weight: `edge_scale` between two labels, and else 1."""
        return self.problem.scales(np.where(self.sizes.kinds % 4 == 0, edge_scale, 1))

    def decode(self, weights: Floats) -> tuple[Ints, Ints]:
        """Predict the labels and the hidden states."""
        states = self.problem.decode(weights, self.base)[0]
        return states[~self.batch.hidden], states[self.batch.hidden]

    def rounds(
        self, labels: Ints, hint: Floats, C: float, prior: Prior, solve: Solve
    ) -> Iterator[Round]:
        """Alternate between the weights and the hidden states, and yield each round.

        `hint` is added to log p0 for the first guess at the hidden states.
        """
        problem, clamps = self.problem, self._clamps(labels)
        costs, clamped = self.base + np.isinf(clamps), self.base + clamps
        guess = clamped.copy()
        guess[self.batch.hidden, : hint.shape[1]] += hint

        # A first guess at a missing label would be noise, so the first round leaves them out.
        kept = self.batch.hidden.copy()
        kept[~self.batch.hidden] = labels >= 0
        first = self._problem(self.batch.only(kept))
        states = first.decode(np.zeros(first.n_weights), guess[kept])[0]
        solution = solve(first, first.indicator(states), costs[kept], prior, None)
        start = solution if kept.all() else None
        while True:
            states, own_scores = problem.decode(solution.weights, clamped)
            loss = np.sum(problem.decode(solution.weights, costs)[1] - own_scores)
            yield Round(prior.divergence(solution.weights) + C * float(loss), solution)
            start = solution = solve(problem, problem.indicator(states), costs, prior, start)

    def _problem(self, batch: GraphBatch) -> Problem:
        n_columns, n_classes, n_hidden_states, kinds = self.sizes
        X = batch.features
        columns = X.indices + n_columns * batch.hidden.repeat(np.diff(X.indptr))
        X = sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], 2 * n_columns))
        forest = batch.forest(kinds, np.where(batch.hidden, n_hidden_states, n_classes))
        return Problem(forest, X, len(kinds), max(n_classes, n_hidden_states))

    def _clamps(self, labels: Ints) -> Floats:
        """Build scores that fix the known labels: minus infinity on every other class."""
        clamps, labels = np.zeros_like(self.base), labels[:, None]
        is_wrong = (labels >= 0) & (np.arange(clamps.shape[1]) != labels)
        clamps[~self.batch.hidden] = np.where(is_wrong, -np.inf, 0)
        return clamps


class SharedCompetitor:
    """The model of Zhu, Xing and Zhang (2008), in which all labellings share one q(z):

        J = KL(w) + sum_i KL(q(z_i) || p0(z | x_i))
            + C sum_i max_y ( loss_i(y) + w' E_q[f(x_i, y, z) - f(x_i, y_i, z)] )

    Features of z alone cancel. What is left is a forest of labels, where each link to a hidden
    node gives the label q(z) as more features, and q factorises as p0 does.
    """

    def __init__(self, batch: GraphBatch, log_prior: Floats, sizes: NetworkSizes) -> None:
        self.log_prior, self.sizes = log_prior, sizes
        self.labelled, batch_tables = batch.only(~batch.hidden), batch.tables(sizes.kinds)
        self.forest = self.labelled.forest(sizes.kinds[sizes.kinds % 4 == 0], sizes.n_classes)
        self.hidden_examples = batch.examples[batch.hidden]

        is_link, self.n_link_kinds = _is_link(batch.edge_kinds), int(_is_link(sizes.kinds).sum())
        ends = batch.edges[is_link].ravel()
        self.link_label = np.cumsum(~batch.hidden)[ends[~batch.hidden[ends]]] - 1
        self.link_hidden = np.cumsum(batch.hidden)[ends[batch.hidden[ends]]] - 1
        self.link_kind = np.cumsum(_is_link(sizes.kinds))[batch_tables[is_link]] - 1

    @staticmethod
    def unpack(weights: Floats, sizes: NetworkSizes) -> tuple[Floats, list[Floats]]:
        """Split the weights into the labels' node weights, and a table per kind of edge."""
        n_columns, n, n_hidden, kinds = sizes
        rows, end = weights.reshape(-1, n), n_columns + _is_link(kinds).sum() * n_hidden
        if len(rows) != end + np.sum(kinds % 4 == 0) * n:
            raise ValueError("the weights do not match the graph's sizes")
        links = iter(rows[n_columns:end].reshape(-1, n_hidden, n))
        pairs = iter(rows[end:].reshape(np.sum(kinds % 4 == 0), n, n))
        tables: list[Floats] = []
        for ends in kinds % 4:
            if ends == 0:
                tables.append(next(pairs))
            elif ends == 3:
                tables.append(np.zeros((n_hidden, n_hidden)))
            else:
                tables.append(next(links).T if ends == 1 else next(links))
        return rows[:n_columns], tables

    def scales(self, edge_scale: float) -> Floats:
        """The prior's scale for each weight: `edge_scale` between two labels, and else 1."""
        return self.problem(np.exp(self.log_prior)).scales(edge_scale)

    def decode(self, weights: Floats) -> tuple[Ints, Ints]:
        """Predict the labels with q = p0, and the hidden states that p0 makes most probable."""
        return self.problem(np.exp(self.log_prior)).decode(weights)[0], self.log_prior.argmax(1)

    def problem(self, q: Floats) -> Problem:
        n_states, n_labels = q.shape[1], len(self.labelled.hidden)
        columns = self.link_kind[:, None] * n_states + np.arange(n_states)
        entries = q[self.link_hidden].ravel(), (self.link_label.repeat(n_states), columns.ravel())
        extra = sparse.csr_array(entries, (n_labels, self.n_link_kinds * n_states))
        features = sparse.hstack([self.labelled.features, extra], "csr")
        n_tables = int(np.sum(self.sizes.kinds % 4 == 0))
        return Problem(self.forest, features, n_tables, self.sizes.n_classes)

    def rounds(
        self, labels: Ints, hint: Floats, C: float, prior: Prior, solve: Solve
    ) -> Iterator[Round]:
        """Alternate between the weights and q(z), and yield each round.

        `hint` is added to log p0 for the first guess at the hidden states.
        """
        log_q, solution = log_softmax(self.log_prior + hint, axis=1), None
        truth = self.problem(np.exp(log_q)).indicator(labels)
        while True:
            solution = solve(self.problem(np.exp(log_q)), truth, 1 - truth.nodes, prior, solution)
            log_q, values = self.update_hidden(log_q, solution.weights, labels, C)
            yield Round(prior.divergence(solution.weights) + float(values.sum()), solution)

    def update_hidden(
        self, log_q: Floats, weights: Floats, labels: Ints, C: float
    ) -> tuple[Floats, Floats]:
        """The best log q found for these weights, and each example's terms of J under it.

        q ~ p0 exp(tilt), by Frank-Wolfe on the dual `linear - log E_p0 exp(tilt)`, for all the
        examples at once. A vertex is a wrong labelling, with the tilt that opposes it.
        """
        problem, owner = self.problem(np.zeros_like(log_q)), self.hidden_examples
        rows = problem.split(weights)[0][self.sizes.n_columns :]
        links = rows.reshape(self.n_link_kinds, log_q.shape[1], self.sizes.n_classes)
        truth, n_examples = problem.indicator(labels), len(self.forest.starts) - 1
        plain_scores, tables = problem.scores(weights, 1 - truth.nodes)
        plain_truth = np.einsum("ieab,eab->i", truth.edges, tables) + np.bincount(
            self.labelled.examples, np.sum(truth.nodes * plain_scores, axis=1), n_examples
        )

        def total(per_state: Floats) -> Floats:
            return np.bincount(owner, per_state.sum(axis=1), n_examples).astype(float)

        def support(states: Ints) -> Floats:
            """What each hidden state adds to the score of this labelling."""
            scores = np.zeros_like(log_q)
            np.add.at(scores, self.link_hidden, links[self.link_kind, :, states[self.link_label]])
            return scores

        def assess(log_q: Floats) -> tuple[Floats, Floats, Floats]:
            """The terms of J, and the tilt and linear term of the worst labelling."""
            q = np.exp(log_q)
            rival, rival_score = self.problem(q).decode(weights, 1 - truth.nodes)
            hinge = C * (rival_score - plain_truth - total(q * support(labels)))
            tilt = C * (support(labels) - support(rival))
            return total(q * (log_q - self.log_prior)) + hinge, tilt, hinge + total(q * tilt)

        best, values = log_q.copy(), assess(log_q)[0]
        tilt, linear = np.zeros_like(log_q), np.zeros(n_examples)
        for _ in range(_MOST_DUAL_STEPS + 1):
            logits = self.log_prior + tilt
            log_z = logsumexp(logits, axis=1, keepdims=True)
            found, vertex_tilt, vertex_linear = assess(logits - log_z)
            best = np.where((found < values)[owner, None], logits - log_z, best)
            values = np.minimum(found, values)
            if np.sum(values - linear + total(log_z)) <= 1e-3 * values.sum():
                break
            move, gain = vertex_tilt - tilt, vertex_linear - linear
            step = np.full(n_examples, 0.5)
            for width in 0.5 ** np.arange(2, _BISECTIONS + 2):
                q = softmax(logits + step[owner, None] * move, axis=1)
                step += width * np.sign(gain - total(q * move))
            tilt, linear = tilt + step[owner, None] * move, linear + step * gain
        return best, values


def _is_link(kinds: Ints) -> np.ndarray:
    """Which kinds of edge join a label and a hidden node."""
    return np.isin(kinds % 4, (1, 2))
