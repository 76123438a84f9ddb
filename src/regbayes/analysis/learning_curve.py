"""How the codes' quality grew with the hand codes, and what more of them would buy.

The coder is taught a random part of the hand-coded texts, and is scored on all of them, each by a
coder that never saw it. Quality grows about as the logarithm of their number, which gives the
forecast. A text counts once, however many copies it has.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.estimators.base import TopicModel
from regbayes.estimators.refitting import Refit
from regbayes.hand_codes.copies import text_numbers

MORE, FEWEST = 100, 40
"""The further hand codes that the forecast is for, and the fewest that give a curve."""
_PARTS, _ORDERS = (0.25, 0.5), 2
_MOST_OTHERS = 3000
_SCALE = 50
"""Quality is taken to be linear in log(1 + hand codes / this)."""
_USUAL_SLOPE, _HALF_TRUSTED = 0.1, 300
"""The usual gain per unit of that logarithm, as a share of the errors; and the number of texts at
which a curve's own slope counts as much as the usual one.
"""
_FEWEST_CASES, _MOST_NAMED, _GOOD, _WORTH_IT = 3, 5, 0.9, 0.01


class CurvePoint(NamedTuple):
    n_hand: int
    f1: float


class WeakCode(NamedTuple):
    code: str
    n_yes: int
    """The hand-coded texts that have it."""
    f1: float


class LearningCurve(NamedTuple):
    points: list[CurvePoint]
    """The mean F1 of the codes, from no hand codes to all."""
    gain: float
    """The gain in F1 that `MORE` further hand codes are expected to bring."""
    needy: list[WeakCode]
    """The codes that further hand codes would help most, in that order."""
    n_scored: int
    is_typical: bool
    """Were the scored texts drawn at random? Chosen ones are harder than most."""

    @property
    def method(self) -> str:
        kind = "drawn at random" if self.is_typical else "that were chosen, and may be hard ones"
        return (
            f"Mean F1 of the codes on {self.n_scored:,} different texts {kind}, each coded by a "
            "model that never saw it."
        )

    @property
    def advice(self) -> str:
        if self.gain < _WORTH_IT:
            return f"{MORE} more hand codes would probably add less than {_WORTH_IT} to that."
        return f"{MORE} more hand codes would probably add about {self.gain:.2f} to that."


def rows_for_curve(hand_rows: Ints, n_rows: int) -> Ints:
    """The rows to fit: all that are hand-coded, and enough of the others."""
    others = np.random.default_rng(0).choice(n_rows, min(n_rows, _MOST_OTHERS), replace=False)
    return np.union1d(hand_rows, others)


def learning_curve(
    model: TopicModel, X: pd.DataFrame, hand: pd.DataFrame, drawn: Ints
) -> LearningCurve | None:
    """Fit `model`, a new one, to `X`, and measure its curve; None if hand codes are too few.

    `hand` and the rows that were `drawn` at random go by the index of `X`.
    """
    if len(hand) < FEWEST:
        return None
    with warnings.catch_warnings(action="ignore"):  # the fit itself has given them
        fitted = Refit.of(model, model.prepare(X.reset_index(drop=True)), None)
        by_position = hand.set_axis(X.index.get_indexer(hand.index))
        return curve_of(fitted, by_position, X.index.get_indexer(drawn))


def curve_of(fitted: Refit, hand: pd.DataFrame, drawn: Ints) -> LearningCurve | None:
    """Do as `learning_curve` does, from a fit that is already made. Rows go by position."""
    problem = fitted.before.problem
    concepts, texts = list(problem.seeds.concepts), problem.rows.corpus.texts
    hand = hand.reindex(columns=concepts).dropna(how="all")
    hand = hand.iloc[np.argsort(~hand.index.isin(drawn), kind="stable")]
    if texts is not None:
        hand = hand[~pd.Series(text_numbers(texts[x] for x in hand.index)).duplicated().to_numpy()]
    is_typical = bool(hand.index.isin(drawn).sum() >= FEWEST)
    scored = hand[hand.index.isin(drawn)] if is_typical else hand
    truth = scored.to_numpy(float)
    is_counted = (truth == 1).sum(axis=0) >= _FEWEST_CASES
    if len(hand) < FEWEST or not is_counted.any():
        return None

    def counts(taught: pd.DataFrame) -> tuple[Floats, Floats]:
        _, learned = fitted.before.finished(taught.sort_index() if len(taught) else None)
        return _f1_parts(truth, learned.decided.unseen.codes[scored.index, : len(concepts)])

    def point(*tries: tuple[Floats, Floats], n: int) -> CurvePoint:
        return CurvePoint(n, float(np.mean([x[is_counted] / y[is_counted] for x, y in tries])))

    orders = [hand.sample(frac=1, random_state=k) for k in range(_ORDERS)]
    points = [point(counts(hand[:0]), n=0)]
    for n in (round(part * len(hand)) for part in _PARTS):
        points.append(point(*(counts(x[:n]) for x in orders), n=n))
    points.append(point(now := counts(hand), n=len(hand)))
    needy = _weak_codes(concepts, (hand == 1).sum().to_numpy(), *now, points[-1].f1)
    return LearningCurve(points, _gain(points, len(scored)), needy, len(scored), is_typical)


def _f1_parts(truth: Floats, given: Bools) -> tuple[Floats, Floats]:
    """Return the numerator and the denominator of each code's F1."""
    has, given = truth == 1, given & ~np.isnan(truth)
    return 2.0 * (has & given).sum(axis=0), 1.0 * (has.sum(axis=0) + given.sum(axis=0))


def _gain(points: list[CurvePoint], n_scored: int) -> float:
    """Forecast the gain in F1 from `MORE` hand codes, with the slope shrunk to the usual one."""
    n, f1 = np.array(points).T
    own, trust = np.polyfit(np.log1p(n / _SCALE), f1, 1)[0], n_scored / (n_scored + _HALF_TRUSTED)
    slope = trust * own + (1 - trust) * _USUAL_SLOPE * (1 - f1[-1])
    return float(np.clip(slope * np.log1p(MORE / (_SCALE + n[-1])), 0, 1 - f1[-1]))


def _weak_codes(
    concepts: list[str], n_yes: Ints, right: Floats, total: Floats, usual: float
) -> list[WeakCode]:
    """List the codes with a low F1, shrunk toward the usual F1 where it rests on few texts.

    A code that hardly occurs comes later, since further texts would bring few cases of it.
    """
    steadied = (right + _FEWEST_CASES * usual) / (total + _FEWEST_CASES)
    need = (1 - steadied) * n_yes / (n_yes + _FEWEST_CASES)
    f1 = right / np.where(total > 0, total, np.nan)
    worst = [k for k in np.argsort(-need, kind="stable") if need[k] > 0 and f1[k] < _GOOD]
    return [WeakCode(concepts[k], int(n_yes[k]), float(f1[k])) for k in worst[:_MOST_NAMED]]
