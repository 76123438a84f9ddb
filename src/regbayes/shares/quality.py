"""How well the model codes a typical document, by the random sample of hand codes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from regbayes.hand_codes.settled import HandCodes
from regbayes.shares.agreement import agreement
from regbayes.shares.correction import MIN_DRAWS

_COLUMNS = ["code", "n_hand", "n_hand_yes", "precision", "recall", "f1", "kappa"]
SAMPLE, CHOSEN = "sample", "chosen"
"""The values of a table's column `rows`: what kind of hand-coded rows a figure is from."""


def sample_quality(hand: HandCodes, guessed: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Score these codes on their samples, each row weighted by those that it stands for.

    `guessed` has the codes given without a row's own hand code, by position in the corpus.
    """
    lines = []
    for name in names:
        truth = hand.for_shares[name].to_numpy()
        guess = guessed[name].reindex(hand.rows).to_numpy(float, na_value=np.nan)
        weights = 1 / hand.sample_for(name).draw_probability
        is_used = np.isin(truth, [0, 1]) & ~np.isnan(guess + weights)
        if is_used.sum() >= MIN_DRAWS:
            has_code = truth[is_used] == 1
            scores = agreement(has_code, guess[is_used] == 1, weights[is_used])
            lines.append((name, len(has_code), int(has_code.sum()), *scores))
    return pd.DataFrame(lines, columns=_COLUMNS)


def best_quality(
    of_sample: pd.DataFrame | None, of_all: pd.DataFrame | None
) -> pd.DataFrame | None:
    """Make the table of quality.csv. A code with no sample is scored on all its hand-coded rows."""
    kinds = [(of_all, CHOSEN), (of_sample, SAMPLE)]
    if not (tables := [x.assign(rows=kind) for x, kind in kinds if x is not None and len(x)]):
        return None
    table = pd.concat(tables)
    last = table.drop_duplicates("code", keep="last").set_index("code")
    return last.loc[table.code.unique()].reset_index()
