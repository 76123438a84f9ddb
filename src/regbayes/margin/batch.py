"""Checked graphs laid side by side, as the structured solver takes them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.solvers.trees import Forest, peel_leaves


class GraphBatch(NamedTuple):
    """Graphs with their nodes numbered in one sequence."""

    features: Any
    starts: Ints
    edges: Ints
    edge_types: Ints
    hidden: Bools
    hidden_prior: Floats | None

    @property
    def edge_kinds(self) -> Ints:
        """Each edge's kind: 4 * type + 2 * (the source is hidden) + (the target is hidden)."""
        return 4 * self.edge_types + self.hidden[self.edges] @ np.array([2, 1])

    @property
    def examples(self) -> Ints:
        """Each node's example."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def only(self, kept: Bools) -> GraphBatch:
        """Select these nodes and the edges among them."""
        before, inside = np.append(0, np.cumsum(kept)), kept[self.edges].all(axis=1)
        prior = None if self.hidden_prior is None else self.hidden_prior[kept[self.hidden]]
        edges, types = before[self.edges[inside]], self.edge_types[inside]
        return GraphBatch(
            self.features[kept], before[self.starts], edges, types, self.hidden[kept], prior
        )

    def with_hidden_twins(self) -> GraphBatch:
        """Insert before each node a hidden one, with the same features and an edge to it."""
        nodes = np.arange(2 * len(self.hidden))
        return GraphBatch(
            self.features[nodes // 2],
            2 * self.starts,
            np.vstack([2 * self.edges + 1, nodes.reshape(-1, 2)]),
            np.append(self.edge_types, np.zeros(len(self.hidden), int)),
            nodes % 2 == 0,
            self.hidden_prior,
        )

    def split(self, values: np.ndarray, among: Bools) -> list[np.ndarray]:
        """Split the values of the chosen nodes into an array per example."""
        return np.split(values, np.append(0, np.cumsum(among))[self.starts[1:-1]])

    def tables(self, kinds: Ints) -> Ints:
        """Each edge's place among the sorted kinds that a model knows."""
        if len(unknown := np.flatnonzero(~np.isin(self.edge_kinds, kinds))):
            (source, target), edge_type = self.edges[unknown[0]], self.edge_types[unknown[0]]
            ends = ["a hidden node" if self.hidden[x] else "a label" for x in (source, target)]
            raise RegBayesError(
                f"X[{self.examples[source]}] has an edge of type {edge_type} from {ends[0]} to "
                f"{ends[1]}, and the training data had none."
            )
        return np.searchsorted(kinds, self.edge_kinds)

    def forest(self, kinds: Ints, n_states: int | Ints) -> Forest:
        nodes = np.arange(len(self.hidden))
        order, upward = peel_leaves(len(nodes), self.edges)
        ends: Ints = np.vstack([self.edges, [-1, -1]])[upward]  # a root takes the last row
        is_source = ends[:, 0] == nodes
        return Forest(
            self.starts,
            order[np.argsort(self.examples[order], kind="stable")],
            ends[nodes, is_source.astype(int)],
            np.append(self.tables(kinds), 0)[upward],
            is_source,
            np.zeros_like(nodes) + n_states,
        )
