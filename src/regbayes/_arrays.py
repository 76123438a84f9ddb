"""Set operations on positions."""

import numpy as np

from regbayes._types import Ints


def union(*arrays: Ints) -> Ints:
    """Return the distinct values of all the arrays, ascending.

    On sorted runs this is many times faster than `np.unique`.
    """
    merged = np.sort(np.concatenate([np.zeros(0, dtype=np.int64), *arrays]), kind="stable")
    return merged[np.diff(merged, prepend=merged[:1] - 1) > 0]


def runs(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """The positions of several ranges, end to end: the range that each is in, and the position."""
    sizes = stop - start
    offset = np.repeat(start - (np.cumsum(sizes) - sizes), sizes)
    return np.repeat(np.arange(len(sizes)), sizes), np.arange(sizes.sum()) + offset
