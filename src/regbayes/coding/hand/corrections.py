"""Make up for hand codes that are mostly corrections.

Someone who corrects the coder passes over the rows that it has right. Taught only those hand
codes, the head would learn that the codebook is always wrong. So some other rows join them, with
the codes that the codebook gave.
"""

from __future__ import annotations

import numpy as np

from regbayes._types import Bools, Floats, Ints

_MOST_FOR_EACH = 2  # rows added for each hand-coded one, when all of those are corrections
FEW_CONFIRMED = 0.1  # the share of confirmations below which the rest are taken for corrections


def rows_passed_over(
    chances: Floats, given: Bools, hand: Floats, taught: Ints, others: Ints
) -> Ints:
    """Choose rows of `others` to learn from as the model coded them, to offset mere corrections.

    `hand` has the hand codes of the rows `taught`.

    None are chosen if the hand-coded rows could be a random sample. Nor are any if they bear out
    the codebook's best concept at least half as often as it expects, and some confirm all that it
    has `given`.
    """
    sure = chances.max(axis=1)
    agrees = hand[np.arange(len(taught)), chances[taught].argmax(axis=1)]
    if not len(others) or np.isnan(agrees).all():
        return others[:0]
    usual, error = sure[others].mean(), sure[others].std() / np.sqrt(len(taught))
    if abs(sure[taught].mean() - usual) <= 2 * error:
        return others[:0]
    confirmed = ((hand == given[taught]) | np.isnan(hand)).all(axis=1).mean()
    shortfall = max(0, 1 - 2 * np.nanmean(agrees) / max(usual, 1e-6), 1 - confirmed / FEW_CONFIRMED)
    n_rows = int(_MOST_FOR_EACH * len(taught) * shortfall)
    return np.random.default_rng(0).permutation(others)[:n_rows]
