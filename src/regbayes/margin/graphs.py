"""Examples for the structured models as users give them, and the checks on them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.errors import RegBayesError, listing
from regbayes.margin.batch import GraphBatch
from regbayes.solvers.trees import peel_leaves


@dataclass(frozen=True, eq=False)
class Graph:
    """One example for `MaxEnDNet` or `PoMEN`: a tree, or several, with features at the nodes.

    >>> fork = Graph([[0.1], [0.7], [0.9]], edges=[(0, 1), (0, 2)])

    Args:
        features: nodes by features, dense or sparse.
        edges: pairs (source, target) of nodes, without a cycle. None is a chain, 0 to 1 to 2.
        edge_types: a whole number per edge. Edges of one type share their weights.
        hidden: for `PoMEN`, the nodes that never have a label, as positions or a mask.
        hidden_prior: for `PoMEN`, the probabilities of each hidden node's states, in node order.
    """

    features: Any
    edges: Any = None
    _: KW_ONLY
    edge_types: Any = None
    hidden: Any = None
    hidden_prior: Any = None


def read_graphs(X: Any, constant: float, n_features: int | None = None) -> GraphBatch:
    """Check the examples, and append to the features a column that holds `constant`."""
    parts = []
    for i, example in enumerate(_examples(X, "X")):
        try:
            parts.append(_read_graph(example))
        except (TypeError, ValueError) as error:
            raise RegBayesError(f"X[{i}]: {str(error).rstrip('.')}.") from None
        width = parts[-1].features.shape[1]
        if width != (n_features := n_features or width):
            raise RegBayesError(f"X[{i}] has {width} features, where {n_features} are expected.")
    features, sizes, edges, types, hidden, priors = zip(*parts, strict=True)
    starts = np.cumsum([0, *(size[1] for size in sizes)], dtype=np.int64)
    if any(map(sparse.issparse, features)):
        stacked = sparse.vstack([sparse.csr_array(x) for x in features], "csr")
    else:
        stacked = sparse.csr_array(np.vstack(features))
    batch = GraphBatch(
        sparse.hstack([stacked, sparse.csr_array(np.full((starts[-1], 1), constant))], "csr"),
        starts,
        np.vstack([pairs + start for pairs, start in zip(edges, starts[:-1], strict=True)]),
        np.concatenate(types),
        np.concatenate(hidden),
        _stack_priors(priors, hidden),
    )
    if len(
        stuck := np.setdiff1d(np.arange(starts[-1]), peel_leaves(int(starts[-1]), batch.edges)[0])
    ):
        i = batch.examples[stuck[0]]
        raise RegBayesError(
            f"X[{i}] has a cycle, among nodes {listing(stuck[stuck < starts[i + 1]] - starts[i])}. "
            "Only chains and trees are supported, with each edge listed once."
        )
    return batch


def read_labels(y: Any, batch: GraphBatch) -> tuple[np.ndarray, Bools]:
    """Check y. Returns the labels given, and which of the nodes that are not hidden have one."""
    rows = _examples(y, "y")
    sizes = np.bincount(batch.examples[~batch.hidden], minlength=len(batch.starts) - 1)
    if len(rows) != len(sizes):
        raise RegBayesError(f"X has {len(sizes)} examples, but y has {len(rows)}.")
    labels: list[Any] = []
    for i, (row, size) in enumerate(zip(rows, sizes, strict=True)):
        row = np.array(list(row) if isinstance(row, str) else row, dtype=object)
        if row.shape != (size,):
            raise RegBayesError(
                f"y[{i}] has shape {row.shape}, but X[{i}] has {size} nodes that take a label."
            )
        if any(label is not None for label in row[pd.isna(row)]):
            raise RegBayesError(f"y[{i}] holds NaN. For PoMEN, write a missing label as None.")
        labels.extend(row)
    given = [label for label in labels if label is not None]
    kind = pd.api.types.infer_dtype(given)
    is_whole = "float" in kind and all(float(label).is_integer() for label in given)
    if not is_whole and kind not in ("string", "integer", "boolean", "empty"):
        raise RegBayesError(f"Labels must be all text or all whole numbers, but y is {kind}.")
    return np.array(given), np.array([label is not None for label in labels], bool)


def _examples(given: Any, name: str) -> list[Any]:
    is_listed = isinstance(given, Iterable) and not isinstance(given, str | Mapping | pd.DataFrame)
    if not is_listed or sparse.issparse(given) or not (examples := list(given)):
        raise RegBayesError(f"{name} must be a list with an entry for each example, and not empty.")
    return examples


def _read_graph(given: Any) -> GraphBatch:
    is_pair = isinstance(given, tuple) and len(given) == 2 and np.ndim(given[0]) == 2
    graph = given if isinstance(given, Graph) else Graph(*given) if is_pair else Graph(given)
    features = graph.features
    is_sparse = sparse.issparse(features)
    features = sparse.csr_array(features, dtype=float) if is_sparse else np.asarray(features, float)
    if features.ndim != 2 or 0 in features.shape:
        raise ValueError(
            f"its features have shape {features.shape}, not nodes by features. X is a list with "
            "one such matrix, or a Graph, for each example"
        )
    if not np.isfinite(features.data if is_sparse else features).all():
        raise ValueError("its features hold NaN or infinity")
    n_nodes = features.shape[0]

    edges: Ints = np.arange(n_nodes - 1)[:, None] + np.arange(2)
    if graph.edges is not None:
        edges = _whole_numbers("edges", graph.edges, n_nodes)
    if edges.size and edges.shape[1:] != (2,):
        raise ValueError(f"its edges have shape {edges.shape}, not pairs of nodes")
    types: Ints = np.zeros(len(edges), np.int64)
    if graph.edge_types is not None:
        types = _whole_numbers("edge_types", graph.edge_types, 2**31)
    if types.shape != (len(edges),):
        raise ValueError(f"it has {len(edges)} edges, but edge_types of shape {types.shape}")

    hidden = np.asarray(() if graph.hidden is None else graph.hidden)
    if hidden.dtype != bool:
        positions, hidden = _whole_numbers("hidden", hidden, n_nodes), np.zeros(n_nodes, bool)
        hidden[positions] = True
    if hidden.shape != (n_nodes,):
        raise ValueError(f"it has {n_nodes} nodes, but a hidden mask of shape {hidden.shape}")
    prior = None if graph.hidden_prior is None else _prior(graph.hidden_prior)
    return GraphBatch(features, np.array([0, n_nodes]), edges.reshape(-1, 2), types, hidden, prior)


def _whole_numbers(name: str, given: Any, limit: int) -> Ints:
    values = np.asarray(given)
    if values.size and (values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= limit):
        raise ValueError(f"{name} must hold whole numbers from 0 to {limit - 1}")
    return values.astype(np.int64, order="C")


def _prior(given: Any) -> Floats:
    prior = np.asarray(given, float)
    if prior.ndim != 2:
        raise ValueError(f"hidden_prior has shape {prior.shape}, not hidden nodes by states")
    if not ((prior >= 0).all() and np.allclose(prior.sum(axis=1), 1, atol=1e-4)):
        raise ValueError("each row of hidden_prior must hold probabilities that sum to 1")
    return prior


def _stack_priors(priors: tuple[Any, ...], hidden: tuple[Bools, ...]) -> Floats | None:
    """Check the graphs' priors on hidden nodes, and stack them.

    Where no graph has a hidden node, every node is about to get a hidden twin.
    """
    given = [prior for prior in priors if prior is not None]
    if not given:
        return None
    are_marked = any(mask.any() for mask in hidden)
    for i, (prior, mask) in enumerate(zip(priors, hidden, strict=True)):
        wanted = (int(mask.sum()) if are_marked else len(mask), given[0].shape[1])
        if (found := (0, wanted[1]) if prior is None else prior.shape) != wanted:
            raise RegBayesError(f"X[{i}] needs a hidden_prior of shape {wanted}, not {found}.")
    return np.vstack(given)
