"""The letters of a banner, which say which other columns a share is higher than.

The test is the one in survey agencies' tables: the pooled z-test of two proportions, two-sided,
on effective bases. Here a share's effective base comes from its own variance, so it allows for
weights, for clusters and for the error of a correction. Without those it is the plain base.
"""

from __future__ import annotations

from string import ascii_uppercase

import numpy as np
from scipy import special

from regbayes._types import Bools, Floats
from regbayes.shares.intervals import LEVEL, Share


def letter_of(place: int) -> str:
    """Name columns as a spreadsheet does.

    >>> [letter_of(place) for place in (0, 25, 26)]
    ['A', 'Z', 'AA']
    """
    before, last = divmod(place, len(ascii_uppercase))
    return (letter_of(before - 1) if before else "") + ascii_uppercase[last]


def effective_size(share: Share) -> float:
    """The size of a simple random sample, coded without error, that would be as precise."""
    centre, variance = share.population[:2]
    return max(centre * (1 - centre) / variance - 2, 0)  # Jeffreys' variance has n + 2


def letters(shares: Floats, sizes: Floats, is_corrected: Bools) -> list[list[str]]:
    """Test each code between the columns under one heading.

    The arrays have a row for each code and a column for each group, and a size of 0 keeps a cell
    out. A small letter passes at 95% by itself. A capital passes after Bonferroni's correction for
    all the tests under the heading. A corrected share is never set against an uncorrected one.
    """
    (p, q), (n, m), (kind, other_kind) = (
        (x[:, :, None], x[:, None, :]) for x in (shares, sizes, is_corrected)
    )
    n_columns = shares.shape[1]
    is_tested = (n > 0) & (m > 0) & (kind == other_kind) & ~np.eye(n_columns, dtype=bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = (n * p + m * q) / (n + m)
        z = np.where(is_tested, (p - q) / np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m)), 0)
    n_tests = max(is_tested.sum() // 2, 1)
    alone, jointly = (-special.ndtri((1 - LEVEL) / 2 / k) for k in (1, n_tests))
    names = [letter_of(place) for place in range(n_columns)]

    def of_cell(own: Floats) -> str:
        lower = np.flatnonzero(own > alone)
        return " ".join(names[k] if own[k] > jointly else names[k].lower() for k in lower)

    return [[of_cell(own) for own in row] for row in z]
