"""What the last refit changed, and whether the codes came closer to the hand codes."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools
from regbayes.shares.agreement import agreement
from regbayes.shares.correction import MIN_DRAWS
from regbayes.workbench.results import Result
from regbayes.workbench.versions import Versions


class CodeChange(NamedTuple):
    name: str
    n_gained: int
    n_lost: int
    f1_before: float
    f1_after: float


class Changes(NamedTuple):
    """The differences between two results, both scored out of sample on the same hand codes."""

    before: Bools
    """The earlier codes: rows by the later result's concepts."""
    is_changed: Bools
    by_code: list[CodeChange]
    n_judged: int
    is_sample: bool
    """Were the judged rows all drawn at random?"""
    f1_before: float
    f1_after: float


@lru_cache(maxsize=1)
def changes_between(old: Result, new: Result, versions: Versions) -> Changes:
    keys, old_keys = (versions.all[x.summary.inputs.version].keys for x in (new, old))
    became = np.array([[bool(old_keys[x] & keys[y]) for y in new.concepts] for x in old.concepts])

    def in_new_terms(codes: Bools) -> Bools:
        return np.stack([codes[:, np.flatnonzero(x)].any(axis=1) for x in became.T], axis=1)

    n, arrays = len(new.concepts), new.arrays
    before, after = in_new_terms(old.arrays.codes), arrays.codes[:, :n]
    is_drawn = ~np.isnan(arrays.draw_probability)
    is_sample = bool(is_drawn.sum() >= MIN_DRAWS)
    is_used = is_drawn | (not is_sample)
    rows, hand = arrays.hand_rows[is_used], arrays.hand_codes[is_used, :n]
    guesses = in_new_terms(old.arrays.unseen_codes[rows]), arrays.unseen_codes[rows, :n]
    is_known = (hand == 0) | (hand == 1)

    def f1s(cells: Bools) -> tuple[float, float]:
        first, second = (agreement(hand[cells] == 1, x[cells]).f1 for x in guesses)
        return first, second

    gained, lost = (after & ~before).sum(axis=0).tolist(), (before & ~after).sum(axis=0).tolist()
    by_code = [
        CodeChange(name, gained[k], lost[k], *f1s(is_known & (np.arange(n) == k)))
        for k, name in enumerate(new.concepts)
    ]
    is_changed = (before != after).any(axis=1)
    return Changes(before, is_changed, by_code, len(rows), is_sample, *f1s(is_known))
