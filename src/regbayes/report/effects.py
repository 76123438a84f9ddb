"""Which topics go with a higher or a lower prediction, in a supervised fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.analysis.held_out import HeldOutScore, Target

_MOST_NAMED, _SMALLEST = 4, 0.25  # of the largest effect on that side
STEP = 0.1


class TargetSummary(NamedTuple):
    target: Target
    score: HeldOutScore

    @property
    def is_informative(self) -> bool:
        """Do the topics beat the trivial guess by more than the noise of so many rows?"""
        score = self.score
        return score.topics_value - score.baseline_value > 1 / np.sqrt(score.n_rows)


class Effects(NamedTuple):
    """For one target or class, the topics that raise or lower it most, per `STEP` of share."""

    label: str
    """The class, or empty for a number."""
    raising: list[tuple[int, float]]
    lowering: list[tuple[int, float]]


def coefficients(topics: pd.DataFrame) -> pd.DataFrame:
    """Topics by tasks; for one task, from the highest down."""
    table = topics.filter(regex="^coefficient")
    if table.shape[1] == 1:
        table = table.sort_values("coefficient", ascending=False)
    return table.rename(columns=lambda name: name.removeprefix("coefficient_"))


def effects(topics: pd.DataFrame, classes: list[str]) -> list[Effects]:
    """Find the topics that move each prediction most.

    Shares sum to 1, so each coefficient is measured from their weighted mean.
    """
    table, found = coefficients(topics), []
    labels = classes[1:2] or [""] if table.shape[1] == 1 else table.columns
    for label, (_, column) in zip(labels, table.items(), strict=True):
        moved = STEP * (column - (column * topics.share).sum() / topics.share.sum())
        sides = [x[x > _SMALLEST * max(x.max(), 0)].nlargest(_MOST_NAMED) for x in (moved, -moved)]
        found.append(Effects(label, *([(k, moved[k]) for k in x.index] for x in sides)))
    return found
