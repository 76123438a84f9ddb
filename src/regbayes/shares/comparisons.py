"""Differences between groups and trends along a scale, guarded against finding one by chance.

Both are claims about a wider population: in a given corpus no two groups are exactly equal.
A joint interval is widened by Bonferroni's rule for all the comparisons of its kind in the
breakdown, over every code, so that all of them hold together 95% of the time.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from regbayes.shares.breakdowns import Breakdown
from regbayes.shares.correction import MIN_DRAWS
from regbayes.shares.groups import MISSING, Groups
from regbayes.shares.intervals import LEVEL, Share

_MOST_GROUPS = 30
_FEWEST_PERIODS, _FEWEST_IN_A_PERIOD = 3, 3


class ShareDifference(NamedTuple):
    """A code's share in the `second` group minus that in the `first`, from -1 to 1."""

    name: str
    kind: Literal["difference", "trend"]
    """A trend takes both shares from a straight line through all the groups."""
    first: str
    second: str
    estimate: float
    interval: tuple[float, float]
    joint: tuple[float, float]
    is_corrected: bool
    start: float = math.nan
    """For a trend, the line's height at the `first` group."""

    @property
    def is_real(self) -> bool:
        """Whether even the joint interval leaves out 0. If not, a difference may still exist."""
        return self.joint[0] > 0 or self.joint[1] < 0


def differences(breakdown: Breakdown) -> list[ShareDifference]:
    """Compare each code between groups: every pair or, on a scale, neighbours and the two ends.

    Corrected shares are compared if two groups have them, and else the uncorrected ones. Thin,
    partial and missing groups are left out, and of over 30 groups all but the largest.

    What is said of two waves does not depend on the others. They are compared by corrected shares
    if both have them, and the joint interval allows for all the codes of that pair.
    """
    pairs = []
    is_of_waves = breakdown.groups.are_waves
    usable = _usable(breakdown._replace(corrected={}) if is_of_waves else breakdown, _with_figures)
    for name, shares, is_corrected in usable:
        if places := breakdown.groups.places:
            names = [x for x in shares if x in places]
            chosen = [*pairwise(names), *zip(names[:1], names[2:][-1:], strict=False)]
        else:
            largest = set(sorted(shares, key=lambda x: -shares[x].n)[:_MOST_GROUPS])
            chosen = list(combinations([x for x in shares if x in largest], 2))
        better = _with_figures(breakdown.corrected.get(name, {})) if is_of_waves else {}
        for x, y in (pair for pair in chosen if _are_alike(breakdown.groups, *pair)):
            own = better if x in better and y in better else shares
            pairs.append((name, x, y, own[x], own[y], is_corrected or own is better))
    ends = cache(lambda share, level: share.interval("population", level))

    def between(a: Share, b: Share, level: float) -> tuple[float, float]:
        """Newcombe's interval, which keeps the skew of each share's own."""
        (a_low, a_high), (b_low, b_high) = ends(a, level), ends(b, level)
        below = math.hypot(b.estimate - b_low, a_high - a.estimate)
        above = math.hypot(b_high - b.estimate, a.estimate - a_low)
        return b.estimate - a.estimate - below, b.estimate - a.estimate + above

    found, n_in_pair = [], Counter(x[1:3] for x in pairs)
    for name, first, second, a, b, is_corrected in pairs:
        level = _joint_level(n_in_pair[first, second] if is_of_waves else len(pairs))
        gap = b.estimate - a.estimate, between(a, b, LEVEL), between(a, b, level)
        found.append(ShareDifference(name, "difference", first, second, *gap, is_corrected))
    return found


def trends(breakdown: Breakdown) -> list[ShareDifference]:
    """Fit a line to each code's shares along a scale of three or more groups.

    Thin and partial groups are left out. A line pools the groups' draws, so it can be corrected
    where no one group has enough for a share.
    """
    places = breakdown.groups.places

    def on_the_line(shares: dict[str, Share]) -> dict[str, Share]:
        found = {k: x for k, x in shares.items() if k in places and _is_informed(x)}
        found = {k: x for k, x in found.items() if _are_alike(breakdown.groups, k, [*found][-1])}
        n_wanted = sum(x.n_needed > 0 for x in found.values()) and 2 * MIN_DRAWS
        is_enough = sum(x.n_hand for x in found.values()) >= n_wanted
        return found if is_enough and len(found) >= _FEWEST_PERIODS else {}

    lines = list(_usable(breakdown, on_the_line))
    zs = special.ndtri([(1 + level) / 2 for level in (LEVEL, _joint_level(len(lines)))]).tolist()
    found = []
    for name, shares, is_corrected in lines:
        x = np.array([places[k] for k in shares])
        y, variance, size = np.array(
            [(s.estimate, s.population.variance, s.n_hand or s.n) for s in shares.values()]
        ).T
        centred = x - size @ x / size.sum()
        factors = size * centred / (size @ centred**2) * (x[-1] - x[0])
        rise, error = float(factors @ y), math.sqrt(factors**2 @ variance)
        interval, joint = ((rise - z * error, rise + z * error) for z in zs)
        first, *_, last = shares
        start = float(size @ y / size.sum() + rise * centred[0] / (x[-1] - x[0]))
        found.append(
            ShareDifference(name, "trend", first, last, rise, interval, joint, is_corrected, start)
        )
    return found


def _usable(
    breakdown: Breakdown, choose: Callable[[dict[str, Share]], dict[str, Share]]
) -> Iterator[tuple[str, dict[str, Share], bool]]:
    """Yield each code's shares that can be compared, and whether they are corrected."""
    left_out = {MISSING, *breakdown.thin, *breakdown.groups.partial}
    for name, plain in breakdown.uncorrected.items():
        for shares, is_corrected in [(breakdown.corrected.get(name, {}), True), (plain, False)]:
            if len(chosen := choose({k: x for k, x in shares.items() if k not in left_out})) > 1:
                yield name, chosen, is_corrected
                break


def _are_alike(groups: Groups, first: str, second: str) -> bool:
    return groups.asked.get(first) == groups.asked.get(second)


def _with_figures(shares: dict[str, Share]) -> dict[str, Share]:
    return {k: x for k, x in shares.items() if not x.n_needed}


def _is_informed(share: Share) -> bool:
    is_finite = math.isfinite(share.population.variance)
    return is_finite and (not share.n_needed or share.n_hand >= _FEWEST_IN_A_PERIOD)


def _joint_level(n_comparisons: int) -> float:
    return 1 - (1 - LEVEL) / max(n_comparisons, 1)
