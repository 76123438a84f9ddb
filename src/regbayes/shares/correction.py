"""Correct the share that a model's codes give, by a probability sample of hand codes.

Hand-coded documents count as they were coded. For the unread ones, with hand code y, prediction
f, and each drawn document weighted by the unread ones that it stands for, w (1 / pi - 1),

    share of the unread = mean_drawn(y) + slope * (mean_unread(f) - mean_drawn(f))

This is the survey statistician's regression estimator. At a slope of 1 it is prediction-powered
inference in Hájek's form; the slope is fitted, as in PPI++, so that a poor model does no harm.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.shares.intervals import Share, Spread, clustered

MIN_DRAWS = 20
"""The fewest drawn documents from which a group's share is given."""
_UNSEEN_ERRORS = 0.5
_SLOPE_PRIOR, _STEEPEST = 0.5, 2.0


class Design(NamedTuple):
    """How the documents came to be in the corpus and in the sample. Each array has them all."""

    draw_probability: Floats
    """NaN for a document that was not drawn."""
    weights: Floats
    clusters: Ints | None = None
    n_left_out: int = 0
    """Unread documents of the corpus that are not here, for which the weights make up."""
    waves: Ints | None = None
    """Each wave has a slope of its own, so that its shares do not depend on the other waves."""


def corrected_shares(
    predicted: Floats, hand: Floats, design: Design, groups: Iterable[Ints]
) -> list[Share | None]:
    """Estimate one code's share in each group, or None in a group with no document to count.

    It is also None in a group that reaches into a wave that has no sample.

    Args:
        predicted: probabilities or 0/1 codes, each made without the document's own hand code.
            A document with NaN is left out.
        hand: the hand codes, with NaN where there is none.
        groups: the positions of each group's documents.
    """
    is_present = ~np.isnan(predicted)
    is_counted = is_present & (design.weights > 0)
    stands_for = 1 / design.draw_probability - 1
    is_drawn, is_read = ~np.isnan(stands_for), ~np.isnan(hand)
    slope, leverage, chosen_later = np.zeros((3, len(hand)))
    is_unsampled = np.zeros(len(hand), bool)
    waves = np.zeros(len(hand), int) if design.waves is None else design.waves
    for wave in range(waves.max(initial=0) + 1):
        is_here = is_present & (waves == wave)
        # Documents that were chosen after a draw are among those that it stands for. To count them
        # as known besides would correct their errors twice. The draw's total shows how many.
        n_chosen = (is_here & is_read & ~is_drawn).sum()
        n_undrawn = (is_here & ~is_drawn).sum() + design.n_left_out
        n_kept_out = n_undrawn - stands_for[is_here & is_drawn].sum()
        chosen_later[is_here] = np.clip(1 - n_kept_out / max(n_chosen, 1), 0, 1)

        drawn = np.flatnonzero(is_here & is_counted & is_drawn & is_read)
        u = (design.weights * stands_for)[drawn]
        slope[is_here], leverage[drawn] = _slope(predicted[drawn], hand[drawn], u)
        is_unsampled[is_here] = design.waves is not None and not len(drawn)
    shares: list[Share | None] = []
    for group in groups:
        if not len(rows := group[is_counted[group]]) or is_unsampled[rows].any():
            shares.append(None)
            continue
        clusters = None if design.clusters is None else design.clusters[rows]
        columns = slope[rows] * predicted[rows], hand[rows], design.weights[rows], stands_for[rows]
        shares.append(_share(*columns, leverage[rows], clusters, chosen_later[rows]))
    return shares


def corrected_within_codes(
    predicted: Floats, hand: Floats, code: Bools, weights: Floats, clusters: Ints | None = None
) -> tuple[float, float, float]:
    """Estimate a population's share, with a 95% interval, where no draw was recorded.

    The hand-coded documents are taken for a random sample of those that the model codes 1, and of
    those that it codes 0. If either kind has no hand code, it keeps the model's code, and the
    interval allows that to be wrong throughout.
    """
    is_read = ~np.isnan(hand)
    kind = code.astype(int)
    rate = (np.bincount(kind, is_read) / np.maximum(np.bincount(kind), 1))[kind]
    is_unseen = rate == 0
    design = Design(np.where(is_unseen, 1, np.where(is_read, rate, np.nan)), weights, clusters)
    hand, everything = np.where(is_unseen, code, hand), [np.arange(len(hand))]
    (share,) = corrected_shares(predicted, hand, design, everything)
    assert share is not None
    low, high = share.interval("population")
    below, above = (float(np.average(is_unseen & x, weights=weights)) for x in (code, ~code))
    return share.estimate, max(low - below, 0), min(high + above, 1)


def _slope(f: Floats, y: Floats, u: Floats) -> tuple[float, Floats]:
    """Regress hand codes on predictions, and return the slope and each document's leverage.

    A prior at 1 steadies the slope of a rare code.
    """
    u = np.maximum(u, 0)
    if not u.any():
        return 1.0, u
    u = u * u.sum() / (u @ u)
    centred = f - u @ f / u.sum()
    spread = u @ centred**2 + _SLOPE_PRIOR
    slope = (u @ (centred * y) + _SLOPE_PRIOR) / spread
    return float(np.clip(slope, 0, _STEEPEST)), u * centred**2 / spread


def _share(
    f: Floats,
    y: Floats,
    w: Floats,
    stands_for: Floats,
    leverage: Floats,
    clusters: Ints | None,
    chosen_later: Floats,
) -> Share:
    w = w / w.sum()
    is_read = ~np.isnan(y)
    is_drawn = is_read & ~np.isnan(stands_for)
    known, unread = float(w[is_read] @ y[is_read]), float(w[~is_read].sum())
    n, n_hand = len(y), int(is_drawn.sum())
    if not unread:
        population = _widened(Spread(known, 0), w, w * (y - known), clusters)
        return Share(known, n, population, Spread(known, 0), n_hand)

    u = (w * stands_for)[is_drawn]
    n_useful = int((~np.isclose(stands_for[is_drawn], 0)).sum()) if u.sum() > 0 else 0
    n_needed = min(max(MIN_DRAWS - n_useful, 0), int((~is_read).sum()))
    if not n_useful:
        unknown = Spread(0.5, math.inf)
        bounded = Spread(0.5, math.inf, known, known + unread)
        return Share(math.nan, n, unknown, bounded, n_hand, n_needed)

    target = w * np.where(is_drawn, 0, np.where(is_read, chosen_later, 1))
    u *= target.sum() / u.sum()
    errors = (y - f)[is_drawn]
    mean_error = u @ errors / u.sum()
    errors = (errors - mean_error) / (1 - leverage[is_drawn])  # as if left out of the slope
    total = target @ (f + mean_error) - target[is_read] @ y[is_read]
    estimate = known + float(np.clip(total, 0, unread))

    # The variance has a term for the drawn documents' errors, and one for the unread ones' own.
    # A rare code often shows no error in a sample, so part of an error is added to those seen.
    factors = u**2 + np.maximum(u, 0) * w[is_drawn]
    n_effective = max(u.sum() ** 2 / (u @ u), 1)
    squares = factors @ errors**2 + _UNSEEN_ERRORS * factors.sum() / len(u)
    variance = float(squares * n_effective / max(n_effective - 1, 0.5))
    centre = estimate + (known + unread / 2 - estimate) / (n_effective + 1)

    terms = w * (np.where(is_read, y, f + mean_error) - estimate)
    terms[is_drawn] += u * errors
    population = _widened(Spread(centre, variance), w, terms - w * terms.sum(), clusters)
    if clusters is not None:
        variance = clustered(variance, np.sign(u) * np.sqrt(factors) * errors, clusters[is_drawn])
    seen = float(y[is_read].mean())
    corpus = Spread(centre, variance, known, known + unread, seen)
    return Share(estimate, n, population._replace(seen=seen), corpus, n_hand, n_needed)


def _widened(corpus: Spread, w: Floats, terms: Floats, clusters: Ints | None) -> Spread:
    """Add the variance of sampling the corpus itself. Alone, it gives Jeffreys' interval."""
    size = 1 / float(w @ w)
    centre = (size * corpus.centre + 0.5) / (size + 1)
    variance = corpus.variance + centre * (1 - centre) / (size + 2)
    return Spread(centre, clustered(variance, terms, clusters))
