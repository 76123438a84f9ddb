"""Which codes occur together, and whether more often than chance would have it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy import sparse, special

from regbayes._types import Floats, Ints
from regbayes.logic.codebook import Codebook
from regbayes.shares.intervals import LEVEL
from regbayes.study.cases import Cases
from regbayes.study.regression import membership

_COUNTED = ["first", "second", "n", "share", "share_of_first", "share_of_second", "lift"]
_SUREST = 1e9


def together(cases: Cases, codebook: Codebook) -> pd.DataFrame:
    """Make the table of together.csv, from uncorrected codes: a row for each pair that occurs.

    Returns:
        `first`, `second` and `n`, the cases with both. Their weighted `share` of all cases, and
        `share_of_first` and `share_of_second` of those with each code. `lift`, that share over
        what it would be if the codes were unrelated, with a 95% interval from `low` to `high`.
        `is_real`, whether it differs from 1 after allowing for the number of pairs. The pairs that
        really attract come first, and the commonest first among them.
    """
    names = [x for x in codebook.code_names if x != codebook.otherwise and x in cases.codes]
    weights, clusters = cases.splits.weights, cases.splits.clusters
    w = np.ones(len(cases)) if weights is None else weights.to_numpy(float)
    clusters = np.arange(len(cases)) if clusters is None else clusters
    codes = cases.codes[names].to_numpy(float)
    has, is_known = sparse.csr_array(codes == 1).astype(float), ~np.isnan(codes)

    alike = defaultdict(list)  # the codes that the same waves have
    for k in range(len(names)):
        alike[is_known[:, k].tobytes()].append(k)
    found: list[Floats] = [np.empty((0, len(_COUNTED) + 1))]
    for left, right in combinations_with_replacement(alike.values(), 2):
        if len(rows := np.flatnonzero(is_known[:, left[0]] & is_known[:, right[0]] & (w > 0))):
            found += _pairs(has[rows], left, right, w[rows], clusters[rows])
    table = pd.DataFrame(np.vstack(found), columns=[*_COUNTED, "variance"])
    table = table.astype(dict.fromkeys(_COUNTED[:3], int))

    below = [codebook.concepts_of((x,)) for x in names]
    is_apart = np.array([[x.isdisjoint(y) for y in below] for x in below], bool, ndmin=2)
    table = table[is_apart[table["first"], table.second]]
    lift, variance = table.lift.to_numpy(), table.pop("variance").to_numpy()
    low, high = _interval(lift, variance, 1 - LEVEL)
    least, most = _interval(lift, variance, (1 - LEVEL) / max(is_apart.sum() / 2, 1))
    table = table.assign(low=low, high=high, is_real=(least > 1) | (most < 1))
    table = table.iloc[np.lexsort([table.second, table["first"], -table.n, ~(least > 1)])]
    named = {x: np.array(names, str)[table[x]] for x in ("first", "second")}
    return table.assign(**named).reset_index(drop=True)


def _pairs(
    has: sparse.csr_array, left: list[int], right: list[int], w: Floats, clusters: Ints
) -> Iterator[Floats]:
    """Yield each left code's rows of `_COUNTED`, with the variance of the log of the lift.

    With sums S of weights, a cluster adds S_ab,g / S_ab - S_b,g / S_b + (S_g / S - S_a,g / S_a)
    to that log. The first two terms are sparse, and the bracket is the same for every b. The
    variance is no less than that of unrelated codes, lest a few cases that agree look certain.
    """
    adding = (membership(clusters) * (w / w.sum())).tocsc()
    by_code, others, seconds = has.tocsc(), has[:, right], np.array(right)
    b_parts, sizes, n_clusters = adding @ others, adding.sum(axis=1), adding.shape[0]
    b = b_parts.sum(axis=0)
    b_parts = _over(b_parts, b)
    b_variance = _squared_sums(b_parts, -sizes)
    df, tail = max(n_clusters - 1, 1), (1 + LEVEL) / 2
    few = (special.stdtrit(df, tail) / special.ndtri(tail)) ** 2 * n_clusters / df
    for first in left:
        if not len(rows := by_code[:, [first]].indices):
            continue
        both_parts, a_parts = adding[:, rows] @ others[rows], adding[:, rows].sum(axis=1)
        both, a = both_parts.sum(axis=0), a_parts.sum()
        shared = sizes - a_parts / a
        k = np.flatnonzero((both > 0) & ((seconds > first) | (left is not right)))
        lift = both[k] / (a * b[k])
        if_unrelated = np.minimum(b_variance[k] * (1 / a - 1), shared @ shared * (1 / b[k] - 1))
        variance = _squared_sums(_over(both_parts, both) - b_parts, shared)[k]
        variance = np.maximum(variance, if_unrelated / lift) * (few if n_clusters > 1 else np.nan)
        shares, n = (both[k], both[k] / a, both[k] / b[k]), others[rows].sum(axis=0)[k]
        yield np.column_stack([np.full(len(k), first), seconds[k], n, *shares, lift, variance])


def _squared_sums(parts: sparse.sparray, shared: Floats) -> Floats:
    """For each column, the sum of (parts + shared)^2, without making it dense."""
    return parts.power(2).sum(axis=0) + 2 * shared @ parts + shared @ shared


def _over(parts: sparse.sparray, totals: Floats) -> sparse.sparray:
    return parts @ sparse.diags_array(1 / np.where(totals > 0, totals, 1))


def _interval(lift: Floats, variance: Floats, risk: float) -> tuple[Floats, Floats]:
    """Give the lift the exact interval of an equally precise Poisson count, as rare pairs need."""
    count = 1 / np.maximum(variance, 1 / _SUREST)
    low, high = special.gammaincinv(count, risk / 2), special.gammainccinv(count + 1, risk / 2)
    return lift * low / count, lift * high / count
