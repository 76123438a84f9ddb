"""A share with its uncertainty, and the interval of a plain weighted mean."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from regbayes._types import Floats, Ints

Claim: TypeAlias = Literal["corpus", "population"]
"""What an interval is about: these documents, or a wider population that they are a sample of."""
LEVEL = 0.95


class Spread(NamedTuple):
    """The mean and variance of the beta distribution whose quantiles give a share's intervals."""

    centre: float
    variance: float
    least: float = 0.0
    most: float = 1.0
    """The bounds that the hand-coded documents alone set."""
    seen: float = math.nan
    """The hand codes' mean. At 0 nothing shows that the code occurs, so an interval reaches 0."""


class Share(NamedTuple):
    """The share of a group's documents that have a code."""

    estimate: float
    n: int
    population: Spread
    corpus: Spread | None = None
    """None unless the share is corrected."""
    n_hand: int = 0
    """The group's hand-coded documents that are a sample."""
    n_needed: int = 0
    """How many more must be drawn before the share is given."""

    def interval(self, claim: Claim = "population", level: float = LEVEL) -> tuple[float, float]:
        """Return the central part of the distribution, stretched to hold the estimate."""
        centre, variance, least, most, seen = (claim == "corpus" and self.corpus) or self.population
        if variance == 0:
            return self.estimate, self.estimate
        if variance == math.inf:
            return least, most
        size = max(centre * (1 - centre) / variance - 1, 1)
        tails = (1 - level) / 2, (1 + level) / 2
        ends = special.betaincinv(centre * size, (1 - centre) * size, tails)
        low, high = np.clip(ends, least, most).tolist()
        low, high = least if seen == 0 else low, most if seen == 1 else high
        return min(low, self.estimate), max(high, self.estimate)


def mean_share(y: Floats, w: Floats, clusters: Ints | None = None) -> Share:
    """Estimate a population's mean from values from 0 to 1, taken to be without error.

    The variance is the survey statistician's, sum w^2 (y - mean)^2 / (sum w)^2. Half a document
    is first added at 0 and half at 1, lest a small group that happens to miss a rare topic look
    certain. For unweighted codes this gives exactly Jeffreys' interval.
    """
    w = w * w.sum() / (w @ w)  # now they sum to Kish's effective sample size
    size, mean = w.sum() + 1, float(w @ y / w.sum())
    centre = (w @ y + 0.5) / size
    squares = w**2 @ (y - centre) ** 2 + (centre**2 + (1 - centre) ** 2) / 2
    variance = clustered(squares / (size * (size + 1)), w * (y - mean) / w.sum(), clusters)
    return Share(mean, len(y), Spread(centre, variance))


def clustered(variance: float, terms: Floats, clusters: Ints | None) -> float:
    """Widen the variance of a sum of `terms` by their products within clusters.

    It is never narrowed. Few clusters widen it further, as Student's t does a normal interval.
    """
    if clusters is None:
        return variance
    names, places = np.unique(clusters, return_inverse=True)
    if (n := len(names)) == len(terms):
        return variance
    if n == 1:
        return math.inf
    sums, tail = np.bincount(places, terms), (1 + LEVEL) / 2
    few = (special.stdtrit(n - 1, tail) / special.ndtri(tail)) ** 2 * n / (n - 1)
    return max(variance, float((variance + sums @ sums - terms @ terms) * few))
