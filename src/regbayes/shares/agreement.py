"""How well a model's codes and people's agree."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats
from regbayes.hand_codes.settled import HandCodes


class Agreement(NamedTuple):
    """Precision, recall, F1 and Cohen's kappa. Each is NaN where its denominator is 0."""

    precision: float
    recall: float
    f1: float
    kappa: float


def agreement(truth: Bools, guess: Bools, weights: Floats | None = None) -> Agreement:
    w = np.ones(len(truth)) if weights is None else weights
    both, n_true, n_guessed = (float(w[x].sum()) for x in (truth & guess, truth, guess))
    n = float(w.sum())
    by_chance = n_true * (n - n_guessed) + n_guessed * (n - n_true)
    return Agreement(
        precision=_ratio(both, n_guessed),
        recall=_ratio(both, n_true),
        f1=_ratio(2 * both, n_true + n_guessed),
        kappa=_ratio(2 * (n * both - n_true * n_guessed), by_chance),
    )


def krippendorff_alpha(judgements: Floats) -> float:
    """Krippendorff's alpha of 0/1 judgements, documents by coders, with NaN for none.

    It is 1 for full agreement and 0 for that of chance; NaN if nothing varies.
    """
    ones, zeros = (judgements == 1).sum(axis=1), (judgements == 0).sum(axis=1)
    is_shared = ones + zeros > 1
    ones, zeros = ones[is_shared], zeros[is_shared]
    observed = (ones * zeros / (ones + zeros - 1)).sum()
    return 1 - _ratio(observed * (ones.sum() + zeros.sum() - 1), ones.sum() * zeros.sum())


def coder_agreement(hand: HandCodes, predicted: pd.DataFrame | None = None) -> pd.DataFrame:
    """Measure for each code how well the coders agree with each other, and the model with them.

    Args:
        predicted: out-of-sample probabilities or codes, indexed by position in the corpus.

    Returns:
        `code`; `n_shared`, the documents that several coders judged; the coders' `alpha` on
        those; and `model_alpha`, the mean of the model's alpha with each coder on the same
        documents. `rows` is "sample" if those are the shared documents of the random sample; if
        it has none, they are all that are shared, and "chosen". The table is empty unless two
        coders share a document.
    """
    rows = []
    for name in hand.for_shares if len(hand.by_coder) > 1 else []:
        table = pd.DataFrame({coder: x[name] for coder, x in hand.by_coder.items()})
        if (table := table.dropna(thresh=2)).empty:
            continue
        is_drawn = table.index.isin(hand.rows[~np.isnan(hand.draw_probability)])
        table, kind = (table[is_drawn], "sample") if is_drawn.any() else (table, "chosen")
        with_model = pd.Series(dtype=float)
        if predicted is not None and name in predicted:
            model = predicted[name].reindex(table.index).to_numpy(float, na_value=np.nan).round()
            with_model = table.apply(lambda x, y=model: krippendorff_alpha(np.c_[x, y]))
        alpha = krippendorff_alpha(table.to_numpy())
        rows.append((name, len(table), alpha, with_model.mean(), kind))
    return pd.DataFrame(rows, columns=["code", "n_shared", "alpha", "model_alpha", "rows"])


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below else math.nan
