"""Draw documents at random to code by hand, and say how many a share needs."""

from __future__ import annotations

import heapq
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from regbayes._types import Bools, Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.formats.answers import QUESTION
from regbayes.formats.columns import cell_text, column_position
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Meta, walk
from regbayes.shares.correction import MIN_DRAWS
from regbayes.shares.intervals import LEVEL, Claim


class Draw(NamedTuple):
    rows: Ints
    """Positions in the corpus, in random order."""
    probability: Floats
    """Each row's chance of being drawn; NaN if it was chosen."""


def draw_at_random(
    is_open: Bools,
    n: int,
    random: np.random.Generator,
    strata: Ints | None = None,
    clusters: Ints | None = None,
) -> Draw:
    """Draw `n` of the open documents, or all if they are fewer.

    `strata` numbers each document's group. Groups get draws in proportion to the square root of
    their size, which serves both their own shares and the whole's; and each gets enough for a
    share of its own, if `n` allows.

    With `clusters`, such as respondents, `n` of those are drawn, each with all its open documents.
    """
    if clusters is not None:
        return _draw_clusters(is_open, n, random, strata, clusters)
    rows = np.flatnonzero(is_open)
    keys = np.zeros(len(rows), int) if strata is None else strata[rows]
    members = [rows[x] for _, x in sorted(pd.Series(keys).groupby(keys).indices.items())]
    sizes = np.array([len(x) for x in members], dtype=int)
    counts = _allocate(sizes, min(n, len(rows)))
    drawn = [random.choice(x, k, replace=False) for x, k in zip(members, counts, strict=True)]
    order = random.permutation(counts.sum())
    return Draw(np.concatenate([rows[:0], *drawn])[order], np.repeat(counts / sizes, counts)[order])


def _draw_clusters(
    is_open: Bools, n: int, random: np.random.Generator, strata: Ints | None, clusters: Ints
) -> Draw:
    """Draw whole clusters. A cluster is in the stratum of its first document.

    The probability is the part of the group's documents that were drawn. That is a cluster's own
    chance, adjusted so that the weights add up to the documents that they stand for.
    """
    rows = np.flatnonzero(is_open)
    _, first, whose = np.unique(clusters[rows], return_index=True, return_inverse=True)
    keys = np.zeros(len(first), int) if strata is None else pd.factorize(strata[rows][first])[0]
    drawn = draw_at_random(np.ones(len(first), bool), n, random, keys).rows
    turn = np.full(len(first), len(drawn))
    turn[drawn] = np.arange(len(drawn))
    is_drawn, group = turn[whose] < len(drawn), keys[whose]
    order = np.argsort(turn[whose], kind="stable")[: is_drawn.sum()]
    return Draw(rows[order], (np.bincount(group, is_drawn) / np.bincount(group))[group[order]])


def _allocate(sizes: Ints, n: int) -> Ints:
    """Share out the draws by Sainte-Laguë's rule, above a floor and within each group's size."""
    if n < len(sizes):
        raise RegBayesError(
            f"{n:,} rows cannot be drawn from {len(sizes):,} groups: each needs at least one. "
            "Draw more rows, or by a column with fewer groups."
        )
    counts = np.minimum(sizes, MIN_DRAWS)
    if counts.sum() > n:
        counts = np.ones_like(sizes)

    def claim(k: int) -> tuple[float, int]:
        return (counts[k] + 0.5) / math.sqrt(sizes[k]), k

    waiting = sorted(claim(k) for k in range(len(sizes)) if counts[k] < sizes[k])
    for _ in range(n - int(counts.sum())):
        _, k = heapq.heappop(waiting)
        counts[k] += 1
        if counts[k] < sizes[k]:
            heapq.heappush(waiting, claim(k))
    return counts


def answer_numbers(texts: Ints, frame: pd.DataFrame, codebook: Codebook) -> Ints:
    """Number the rows so that those which one answer can serve share a number; -1 for a blank.

    They have the same text, the same question, and the same cell in each column that a rule reads.
    """
    atoms = (x for claim in codebook.claims for x in walk(codebook.formula_of(claim)))
    names = {QUESTION, *(str(x.column) for x in atoms if isinstance(x, Meta))}
    places = sorted(k for x in names if (k := column_position(x, frame.columns)) is not None)
    if not places:
        return texts
    keys = zip(texts.tolist(), *(map(cell_text, frame.iloc[:, k]) for k in places), strict=True)
    return np.where(texts < 0, -1, [hash(x) % 2**62 for x in keys])


def rows_needed(
    width: float,
    share: float,
    n: int,
    n_hand: int = 0,
    width_now: float | None = None,
    claim: Claim = "corpus",
) -> int | None:
    """Estimate how many more random rows would bring a share's interval to `width`, end to end.

    `n` documents are in the group, and `n_hand` of them gave an interval of `width_now`. Without
    that, the model is taken to be of no help, which asks for too many rather than too few.
    The answer is None if the corpus itself is too small a sample of the population.
    """
    z = special.ndtri((1 + LEVEL) / 2)
    share = min(max(share, width / 2), 1 - width / 2)
    variance = share * (1 - share)
    floor = variance / n if claim == "population" else 0
    if width_now is not None and width_now <= width:
        return 0
    if (room := (width / 2 / z) ** 2 - floor) <= 0:
        return None
    if width_now is not None and 0 < n_hand < n:
        variance = ((width_now / 2 / z) ** 2 - floor) / (1 / n_hand - 1 / n)
    total = max(math.ceil(1 / (room / variance + 1 / n)), min(MIN_DRAWS, n))
    return max(total - n_hand, 0)
