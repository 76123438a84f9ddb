"""Compiled dual coordinate ascent, for `dual.py`.

Both kernels visit rows in random order and maximise the dual over one row's multipliers. They
use shrinking (Hsieh et al. 2008, §3.2): a multiplier at a bound is left out of later passes if its
gradient points outwards by more than the largest violation in the pass before. A kernel returns
once the gap over the rows that it still visits is below `target_gap`, or it has made `budget`
visits. The caller measures the true gap.
"""

from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.runtime.jit import jit

DENSE, SPARSE, KERNEL = range(3)


class DesignMatrix(NamedTuple):
    """A dense, sparse or kernel matrix in one layout, so that each function compiles once.

    With a kernel matrix, `weights` below holds the scores (K A)' instead.
    """

    form: int
    values: Floats
    starts: Ints
    columns: Ints
    """Empty unless sparse."""
    curvature: Floats
    """|x_i|^2, or K_ii."""


@jit
def compress(matrix: Floats, n_nonzero: int) -> tuple[Floats, Ints, Ints]:
    """Convert a dense matrix to CSR's values, columns and row starts.

    This is several times faster than SciPy.
    """
    values, columns = np.empty(n_nonzero + 1), np.empty(n_nonzero + 1, np.int32)
    starts, n = np.zeros(len(matrix) + 1, np.int32), 0
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            values[n], columns[n] = matrix[i, j], j
            n += matrix[i, j] != 0
        starts[i + 1] = n
    return values[:n], columns[:n], starts


# These two take no slices, which are reference-counted, and index with unsigned numbers, which
# need no test for wrapping around. Either would cost more than the arithmetic on a short row.


@jit
def _score(rows: DesignMatrix, i: int, weights: Floats, k: int) -> float:
    start, n = np.uint64(rows.starts[i]), rows.starts[i + 1] - rows.starts[i]
    a = b = c = d = 0.0
    if rows.form == KERNEL:
        a = weights[k, i]
    elif rows.form == SPARSE:
        for j in range(n):
            entry = start + np.uint64(j)
            a += rows.values[entry] * weights[k, rows.columns[entry]]
    else:
        for j in range(n // 4):  # four sums, since one would wait on each addition
            a += rows.values[start + np.uint64(4 * j)] * weights[k, np.uint64(4 * j)]
            b += rows.values[start + np.uint64(4 * j + 1)] * weights[k, np.uint64(4 * j + 1)]
            c += rows.values[start + np.uint64(4 * j + 2)] * weights[k, np.uint64(4 * j + 2)]
            d += rows.values[start + np.uint64(4 * j + 3)] * weights[k, np.uint64(4 * j + 3)]
        for j in range(n // 4 * 4, n):
            a += rows.values[start + np.uint64(j)] * weights[k, j]
    return (a + b) + (c + d)


@jit
def _add(rows: DesignMatrix, i: int, step: float, weights: Floats, k: int) -> None:
    start, n = np.uint64(rows.starts[i]), rows.starts[i + 1] - rows.starts[i]
    if rows.form == SPARSE:
        for j in range(n):
            entry = start + np.uint64(j)
            weights[k, rows.columns[entry]] += step * rows.values[entry]
    else:
        for j in range(n):
            weights[k, j] += step * rows.values[start + np.uint64(j)]


@jit
def _shuffle(order: Ints, n: int, rng: np.random.Generator) -> None:
    for i in range(n - 1, 0, -1):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]


@jit
def _box_optimum(u: float, q: float, low: float, high: float, tube: float, barrier: float) -> float:
    """argmax of a u - q a^2 / 2 - tube |a| + barrier log(1 - a / bound) over [low, high]."""
    drive, bound = abs(u) - tube, high if u > 0 else -low
    if drive <= 0 or bound == 0:
        return 0.0
    if barrier == 0:
        size = min(drive / q, bound)
    else:  # the room left, bound - |a|, is the positive root of q z^2 + b z - barrier
        b = drive - q * bound
        root = np.sqrt(b * b + 4 * q * barrier)
        size = max(bound - (2 * barrier / (b + root) if b > 0 else (root - b) / (2 * q)), 0.0)
    return size if u > 0 else -size


@jit
def _slopes(
    residual: float, a: float, low: float, high: float, tube: float, barrier: float
) -> tuple[float, float]:
    """The dual's slope upwards and downwards from `a`; minus infinity where there is no room."""
    drag = tube + (barrier / (high - low - abs(a)) if barrier else 0.0)
    up = residual - (drag if a >= 0 else -drag) if a < high else -np.inf
    down = -residual - (drag if a <= 0 else -drag) if a > low else -np.inf
    return up, down


@jit
def ascend_box(
    rows: DesignMatrix,
    targets: Floats,
    low: Floats,
    high: Floats,
    tube: float,
    barrier: Floats,
    multipliers: Floats,
    weights: Floats,
    scores: Floats,
    target_gap: float,
    budget: int,
    rng: np.random.Generator,
) -> int:
    """Update one output's `multipliers` and its one row of `weights`. Returns the visits made.

    `scores` are those of the weights on entry, and choose the rows to begin with.
    """
    violations, last_violation = np.empty(len(targets)), 0.0
    for i in range(len(targets)):
        up, down = _slopes(
            targets[i] - scores[i], multipliers[i], low[i], high[i], tube, barrier[i]
        )
        violations[i] = max(up, down)
        last_violation = max(last_violation, violations[i])
    order, n_active, visits = np.empty(len(targets), np.int64), 0, 0
    for i in range(len(targets)):
        order[n_active] = i
        n_active += violations[i] >= -last_violation

    while visits < budget:
        _shuffle(order, n_active, rng)
        n_kept, gap, largest_violation = 0, 0.0, 0.0
        for place in range(n_active):
            i = order[place]
            a, q = multipliers[i], rows.curvature[i]
            residual = targets[i] - _score(rows, i, weights, 0)
            up, down = _slopes(residual, a, low[i], high[i], tube, barrier[i])
            violation = max(up, down)
            if violation < -last_violation:
                continue
            order[n_kept] = i
            n_kept += 1
            if violation > 0:
                largest_violation = max(largest_violation, violation)
                gap += violation * (high[i] - a if up > down else a - low[i])
                multipliers[i] = _box_optimum(
                    a * q + residual, q, low[i], high[i], tube, barrier[i]
                )
                _add(rows, i, multipliers[i] - a, weights, 0)
        visits += n_active
        n_active, last_violation = n_kept, largest_violation
        if gap <= target_gap:
            break
    return visits


@jit
def _project(values: Floats, n: int, total: float) -> None:
    """Project `values[:n]` onto the simplex that sums to `total`, by Michelot's thresholding."""
    top = values[0]
    for k in range(1, n):
        top = max(top, values[k])
    for k in range(n):  # or a huge step would round `total` away
        values[k] -= top
    threshold, n_above = -total, n + 1
    while True:
        count, mass = 0, 0.0
        for k in range(n):
            if values[k] > threshold:
                count += 1
                mass += values[k]
        if count >= n_above:
            break
        threshold, n_above = (mass - total) / count, count
    for k in range(n):
        values[k] = max(values[k] - threshold, 0.0)


@jit
def ascend_simplex(
    rows: DesignMatrix,
    costs: Floats,
    totals: Floats,
    alpha: Floats,
    weights: Floats,
    scores: Floats,
    target_gap: float,
    budget: int,
    rng: np.random.Generator,
) -> int:
    """Update `alpha` and `weights` in place. A visit is one class of one row.

    `scores` are those of the weights on entry, and choose the classes to begin with.
    """
    n_rows, n_classes = costs.shape
    classes, n_live = np.empty((n_rows, n_classes), np.int32), np.zeros(n_rows, np.int64)
    order, n_active = np.empty(n_rows, np.int64), 0
    for i in range(n_rows):
        floor = np.inf
        for k in range(n_classes):
            if alpha[i, k] > 0:
                floor = min(floor, costs[i, k] + scores[i, k])
        for k in range(n_classes):
            if costs[i, k] + scores[i, k] >= floor:
                classes[i, n_live[i]] = k
                n_live[i] += 1
        if n_live[i] > 1:
            order[n_active] = i
            n_active += 1

    slope, visits = np.empty(n_classes), 0
    while visits < budget:
        _shuffle(order, n_active, rng)
        n_kept, gap = 0, 0.0
        for place in range(n_active):
            i = order[place]
            n, q = n_live[i], rows.curvature[i]
            visits += n
            top, floor, mean = -np.inf, np.inf, 0.0
            for j in range(n):
                k = classes[i, j]
                slope[j] = costs[i, k] + _score(rows, i, weights, k)
                top, mean = max(top, slope[j]), mean + alpha[i, k] * slope[j]
                if alpha[i, k] > 0:
                    floor = min(floor, slope[j])
            gap += totals[i] * top - mean
            n = 0
            for j in range(n_live[i]):
                if slope[j] >= floor:
                    classes[i, n], slope[n] = classes[i, j], slope[j]
                    n += 1
            n_live[i] = n
            if n < 2:
                continue
            order[n_kept] = i
            n_kept += 1
            for j in range(n):  # a row of zeros takes an all but endless step, to its vertex
                slope[j] = alpha[i, classes[i, j]] + (slope[j] - top) / max(q, 1e-100)
            _project(slope, n, totals[i])
            for j in range(n):
                k = classes[i, j]
                if slope[j] != alpha[i, k]:
                    _add(rows, i, alpha[i, k] - slope[j], weights, k)
                    alpha[i, k] = slope[j]
        n_active = n_kept
        if gap <= target_gap:
            break
    return visits
