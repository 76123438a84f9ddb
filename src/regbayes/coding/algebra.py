"""The coder's linear algebra. A row's scores are the same, bit for bit, in any batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Floats

_ROW_BITS, _WEIGHT_BITS = 18, 20
_ROWS_A_BLOCK = 1024


def exact_product(rows: Floats, weights: Floats) -> Floats:
    """Compute `rows @ weights` alike in any batch. Entries of `rows` must be within ±2.

    BLAS adds in an order that depends on the batch. So both sides are rounded to whole numbers
    whose sums of products a float64 holds exactly, in any order.
    """
    scale = 2.0**_WEIGHT_BITS / max(float(np.abs(weights).max(initial=0)), 1e-30)
    whole_weights = np.rint(np.multiply(weights, scale, dtype=float))
    product = np.empty((len(rows), *weights.shape[1:]), np.float32)
    for start in range(0, len(rows), _ROWS_A_BLOCK):
        whole = np.multiply(rows[start : start + _ROWS_A_BLOCK], 2.0**_ROW_BITS, dtype=float)
        sums = np.rint(whole, out=whole) @ whole_weights
        product[start : start + _ROWS_A_BLOCK] = sums / (scale * 2.0**_ROW_BITS)
    return product


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return rows / np.maximum(np.sqrt((rows * rows).sum(axis=-1, keepdims=True)), 1e-9)


class Whitening(NamedTuple):
    """Centres vectors on the corpus, and plays down the directions in which all texts vary."""

    mean: Floats
    matrix: Floats

    @classmethod
    def learn(cls, vectors: Floats) -> Whitening:
        mean = vectors.sum(axis=0) / max(len(vectors), 1)
        return cls(mean, inverse_root(vectors - mean, 0.25, 384))

    def __call__(self, vectors: Floats) -> Floats:
        return unit(exact_product(vectors - self.mean, self.matrix))


def inverse_root(deviations: Floats, power: float, prior_rows: int) -> Floats:
    """Raise the covariance to the power of minus `power`, after shrinking it toward a sphere.

    The result's columns are the principal axes, scaled, with the largest variance last.
    """
    n_rows = max(len(deviations), 1)
    variances, axes = np.linalg.eigh(deviations.T @ deviations / n_rows)
    variances = np.maximum(variances, 0) + 1e-9
    shrunk = variances + variances.mean() * (1 + prior_rows / n_rows)
    return (axes * (shrunk / shrunk.mean()) ** -power).astype(np.float32)


def left_out_cosines(
    vectors: Floats, members: Floats, prior: Floats | float, damping: float
) -> tuple[Floats, Floats]:
    """Compute each vector's cosine to the sum of each concept's members, leaving itself out.

    Also returns the normalised sums, with which to score new vectors.

    `prior` is added to the sums, and `damping` to their squared lengths.
    """
    sums = members.T @ vectors + prior
    dot, squared = vectors @ sums.T, (sums * sums).sum(axis=1)
    lengths = np.sqrt(np.maximum(squared - 2 * members * dot + members**2, 0) + damping + 1e-6)
    return (dot - members) / lengths, sums.T / np.sqrt(squared + damping + 1e-6)


def standardised(scores: Floats) -> Floats:
    """Centre a documents-by-codes table in both directions, and scale it to a variance of 1."""
    scores = scores - scores.mean(axis=0)
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() + np.float32(1e-6))


def ridge(
    blocks: Sequence[Any], targets: Floats, penalty: float, n_steps: int, is_known: Any = 1
) -> list[Floats]:
    """Ridge regression by conjugate gradients, for all columns of `targets` at once.

    The features are `blocks` side by side, each dense or sparse, and the weights come back in
    the same blocks. `is_known` weighs the targets, and is 0 for a missing one. No matrix of rows
    by rows or of features by features is formed.
    """
    edges = np.cumsum([block.shape[1] for block in blocks])[:-1]

    def spread(values: Floats) -> Floats:
        return np.vstack([block.T @ (values * is_known) for block in blocks])

    def predict(weights: Floats) -> Any:
        return sum(x @ w for x, w in zip(blocks, np.split(weights, edges), strict=True))

    def dot(a: Floats, b: Floats) -> Floats:
        return np.einsum("fk,fk->k", a, b) + np.float32(1e-30)

    residual = spread(targets)
    weights, direction, size = np.zeros_like(residual), residual.copy(), dot(residual, residual)
    for _ in range(n_steps):
        moved = spread(predict(direction)) + penalty * direction
        step = size / dot(direction, moved)
        weights += step * direction
        residual -= step * moved
        size, before = dot(residual, residual), size
        direction = residual + size / before * direction
    return np.split(weights, edges)
