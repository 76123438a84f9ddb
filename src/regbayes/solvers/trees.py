"""Compiled kernels on forests: rooting, max-product and the Frank-Wolfe pass.

Node scores are nodes by states, and edge scores are tables by source states by target states.
Both are padded to the largest number of states.
"""

from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.runtime.jit import jit


class Forest(NamedTuple):
    """Examples side by side, each a tree or several. Apart from `starts`, an entry is a node."""

    starts: Ints
    """Example i has the nodes `starts[i]:starts[i + 1]`, and the same stretch of `order`."""
    order: Ints
    """Children before their parents."""
    parent: Ints
    """-1 for a root."""
    table: Ints
    """Which table scores the edge to the parent."""
    is_source: Bools
    """Whether that edge points to the parent."""
    n_states: Ints


@jit
def peel_leaves(n_nodes: int, edges: Ints) -> tuple[Ints, Ints]:
    """Remove leaves in turn. Returns the nodes in that order, and each one's edge to its parent.

    A cycle has no leaf, so its nodes are missing from the order. A chain keeps its own order.
    """
    degree, last_edge = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    for edge in range(len(edges)):
        for node in edges[edge]:
            degree[node] += 1
            last_edge[node] ^= edge  # once one edge is left, this is its number
    order, upward, n_peeled = np.empty(n_nodes, np.int64), np.full(n_nodes, -1), 0
    for first in range(n_nodes):
        node = first
        while node <= first and 0 <= degree[node] <= 1:
            order[n_peeled] = node
            n_peeled += 1
            is_root, degree[node] = degree[node] == 0, -1
            if not is_root:
                edge = upward[node] = last_edge[node]
                node = edges[edge, 0] + edges[edge, 1] - node
                degree[node] -= 1
                last_edge[node] ^= edge
    return order[:n_peeled], upward


@jit
def _max_product(forest: Forest, i: int, scores: Floats, tables: Floats, states: Ints) -> float:
    """Write example i's best states, and return their score. Its rows of `scores` are spent.

    Only maxima go up, in a loop that vectorises; the argmax is found again on the way down.
    """
    message, total = np.empty(scores.shape[1]), 0.0
    for place in range(forest.starts[i], forest.starts[i + 1]):
        node = forest.order[place]
        parent, e = forest.parent[node], forest.table[node]
        if parent < 0:
            continue
        n_own, n_above = forest.n_states[node], forest.n_states[parent]
        for j in range(n_above):
            message[j] = -np.inf
        for k in range(n_own):
            own = scores[node, k]
            if forest.is_source[node]:
                for j in range(n_above):
                    value = own + tables[e, k, j]
                    message[j] = value if value > message[j] else message[j]
            else:
                for j in range(n_above):
                    value = own + tables[e, j, k]
                    message[j] = value if value > message[j] else message[j]
        for j in range(n_above):
            scores[parent, j] += message[j]
    for place in range(forest.starts[i + 1] - 1, forest.starts[i] - 1, -1):
        node = forest.order[place]
        parent, e, best = forest.parent[node], forest.table[node], -np.inf
        states[node] = 0
        for k in range(forest.n_states[node]):
            value = scores[node, k]
            if parent >= 0:
                j = states[parent]
                value += tables[e, k, j] if forest.is_source[node] else tables[e, j, k]
            if value > best:
                best, states[node] = value, k
        total += best if parent < 0 else 0.0
    return total


@jit
def decode(forest: Forest, scores: Floats, tables: Floats) -> tuple[Ints, Floats]:
    """Find each example's best labelling. Returns the nodes' states, and the examples' scores."""
    scores, states = scores.copy(), np.empty(len(scores), np.int64)
    values = np.empty(len(forest.starts) - 1)
    for i in range(len(values)):
        values[i] = _max_product(forest, i, scores, tables, states)
    return states, values


@jit
def frank_wolfe_pass(
    forest: Forest,
    examples: Ints,
    features: tuple[Ints, Ints, Floats],
    costs: Floats,
    C: float,
    variances: tuple[Floats, Floats],
    weights: tuple[Floats, Floats],
    marginals: tuple[Floats, Floats],
) -> None:
    """Take a Frank-Wolfe step for each of `examples`, mutating `weights` and `marginals`.

    Those two and `variances` are each a pair: for the nodes, and for the edges.

    The step moves an example's marginals towards its best labelling under costs + scores, by the
    share that maximises the dual, gap / (C |d|_v^2), where d is the change in expected features.
    """
    (row_starts, columns, values), (nodes, edges) = features, marginals
    (w, tables), (w_variance, table_variance) = weights, variances
    n_states, flat_tables = w.shape[1], tables.reshape(-1)
    flat_variance, flat_edges = table_variance.reshape(-1), edges.reshape(len(edges), tables.size)
    scores, states, move = np.empty(costs.shape), np.empty(len(costs), np.int64), np.empty(n_states)
    d, d_tables, lengths = np.zeros(w.shape), np.empty(tables.size), np.empty(n_states)
    touched, is_touched = np.empty(len(w), np.int64), np.zeros(len(w), np.bool_)
    for i in examples:
        own_nodes, expected = range(forest.starts[i], forest.starts[i + 1]), 0.0
        for node in own_nodes:
            n = forest.n_states[node]
            for k in range(n):
                scores[node, k] = costs[node, k]
            for entry in range(row_starts[node], row_starts[node + 1]):
                j, x = columns[entry], values[entry]
                for k in range(n):
                    scores[node, k] += x * w[j, k]
            for k in range(n):
                expected += nodes[node, k] * scores[node, k]
        for cell in range(tables.size):
            expected += flat_edges[i, cell] * flat_tables[cell]
        gap = _max_product(forest, i, scores, tables, states) - expected
        if gap <= 1e-12 * abs(expected):
            continue

        n_touched = 0
        for cell in range(tables.size):
            d_tables[cell] = -flat_edges[i, cell]
        for node in own_nodes:
            n, parent = forest.n_states[node], forest.parent[node]
            for k in range(n):
                move[k] = (k == states[node]) - nodes[node, k]
            for entry in range(row_starts[node], row_starts[node + 1]):
                j, x = columns[entry], values[entry]
                if not is_touched[j]:
                    is_touched[j], touched[n_touched] = True, j
                    n_touched += 1
                for k in range(n):
                    d[j, k] += x * move[k]
            if parent >= 0:
                a, b = (node, parent) if forest.is_source[node] else (parent, node)
                d_tables[(forest.table[node] * n_states + states[a]) * n_states + states[b]] += 1
        length, lengths[:] = 0.0, 0.0
        for j in touched[:n_touched]:
            for k in range(n_states):
                lengths[k] += w_variance[j, k] * d[j, k] ** 2
        for cell in range(tables.size):
            length += flat_variance[cell] * d_tables[cell] ** 2
        step = min(gap / (C * (length + lengths.sum())), 1.0)

        for j in touched[:n_touched]:
            is_touched[j] = False
            for k in range(n_states):
                w[j, k] -= step * C * w_variance[j, k] * d[j, k]
                d[j, k] = 0.0
        for cell in range(tables.size):
            flat_tables[cell] -= step * C * flat_variance[cell] * d_tables[cell]
            flat_edges[i, cell] += step * d_tables[cell]
        for node in own_nodes:
            for k in range(n_states):
                nodes[node, k] *= 1 - step
            nodes[node, states[node]] += step
