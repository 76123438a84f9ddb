"""The compiled kernels of `witnesses.py`. Lanes run over the terms of several rules at once.

Rows of scratch matrices are tokens. Each pass is over a range of whole scopes, small enough for
those rows to stay in cache.
"""

from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, maximum, prefetch, splat, store

_LEAST_PRODUCT = 1e-15  # keeps products from becoming denormal
_AHEAD = 8


class ShardTokens(NamedTuple):
    """A shard's tokens that a rule reads, in order. One that is not modelled has cell -1."""

    cell: Ints
    label: Ints
    sees: Ints
    """Two rows: how many tokens to its left, and to its right, are in each token's scope."""
    seen_by: Ints
    """The same, for the tokens in whose scope it is."""


@jit
def linear_in_psi(
    first: int,
    last: int,
    tokens: ShardTokens,
    psi: Floats,
    topics: Ints,
    table: Floats,
    least: float,
) -> Floats:
    """Compute a linear function of psi for each token and term, and raise it to `least`.

    `table` has a block of rows per class: a constant, and then a coefficient for each of `topics`.
    """
    out = np.empty((last - first, table.shape[1]), dtype=np.float32)
    for i in range(first, last):
        cell, block = tokens.cell[i], tokens.label[i] * (len(topics) + 1)
        prefetch(psi, tokens.cell[min(i + _AHEAD, last - 1)], 0)
        prefetch(psi, tokens.cell[min(i + _AHEAD, last - 1)], 2 * LANES)
        for t in range(0, table.shape[1], LANES):
            value = load(table, block, t)
            for e in range(len(topics) if cell >= 0 else 0):
                share = psi[np.uint64(cell), np.uint64(topics[e])]
                value = value + splat(share) * load(table, block + e + 1, t)
            store(out, i - first, t, maximum(value, splat(least)))
    return out


@jit
def over_scope(values: Floats, reach: Ints, first: int, multiply: bool) -> Floats:
    """Multiply or add `values` over the other tokens within each token's reach.

    Each side is a running result, begun afresh only when a window slides.
    """
    n, neutral, least = len(values), splat(1 if multiply else 0), splat(_LEAST_PRODUCT)
    out = np.empty_like(values)
    for t in range(0, values.shape[1], LANES):
        for side in range(2):
            step, running, size = 1 - 2 * side, neutral, 0
            for place in range(n):
                i = n - 1 - place if side else place
                wanted = reach[side, first + i]
                if wanted != size + 1:
                    running = neutral
                    for back in range(2, wanted + 1):
                        value = load(values, i - step * back, t)
                        running = maximum(running * value, least) if multiply else running + value
                if wanted:
                    value = load(values, i - step, t)
                    running = maximum(running * value, least) if multiply else running + value
                size = wanted
                other = load(out, i, t) if side else neutral
                store(out, i, t, other * running if multiply else other + running)
    return out


@jit
def add_moments(
    first: int, tokens: ShardTokens, psi: Floats, topics: Ints, values: Floats, out: Floats
) -> None:
    """Add each token's values, times 1 and times its psi, to its class's rows.

    This is the transpose of `linear_in_psi`.
    """
    for i in range(first, first + len(values)):
        cell, block = tokens.cell[i], tokens.label[i] * (len(topics) + 1)
        for t in range(0, out.shape[1], LANES):
            value = load(values, i - first, t)
            store(out, block, t, load(out, block, t) + value)
            for e in range(len(topics) if cell >= 0 else 0):
                share = splat(psi[np.uint64(cell), np.uint64(topics[e])])
                store(out, block + e + 1, t, load(out, block + e + 1, t) + share * value)


@jit
def add_token_potentials(
    first: int,
    tokens: ShardTokens,
    private_row: Ints,
    alone: Floats,
    needed: Floats,
    table: Floats,
    n_terms: int,
    private: Floats,
) -> None:
    """Add each token's potentials, as a subject and as a witness, to `private`.

    `table` has two rows per class and term: one for `alone`, and one for `needed`.
    """
    for i in range(len(alone)):
        cell, block = tokens.cell[first + i], tokens.label[first + i] * 2 * n_terms
        if cell >= 0:
            row = private_row[cell]
            for k in range(0, table.shape[1], LANES):
                own, as_witness = load(private, row, k), splat(0)
                for t in range(n_terms):
                    own = own + splat(alone[i, t]) * load(table, block + 2 * t, k)
                    as_witness = as_witness + splat(needed[i, t]) * load(
                        table, block + 2 * t + 1, k
                    )
                store(private, row, k, own + as_witness)
