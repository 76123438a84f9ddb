"""Answers or respondents with their codes: all that a study's figures are computed from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from regbayes._types import Floats
from regbayes.hand_codes.settled import HandCodes
from regbayes.shares.breakdowns import Splits
from regbayes.shares.correction import Design
from regbayes.shares.groups import Groups
from regbayes.shares.measurement import Measurement, measure


@dataclass(frozen=True, eq=False)
class Cases:
    """Answers or respondents, with their codes. Every table is indexed by position."""

    unit: Literal["answers", "respondents"]
    frame: pd.DataFrame
    """Their columns, as text. A respondent has those of their first answer."""
    codes: pd.DataFrame
    """1 or 0, where hand codes win. NaN for a blank, and for a code that the wave did not have."""
    predicted: pd.DataFrame
    guessed: pd.DataFrame
    """The probabilities and the codes that a case gets without its own hand codes."""
    tones: pd.DataFrame
    """A categorical column for each concept that has a tone."""
    hand: HandCodes | None
    splits: Splits
    score: Floats | None = None
    """NaN where it is blank."""

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def n_counted(self) -> int:
        """The number of cases in the base of a share."""
        return int(self.codes.notna().any(axis=1).sum())

    def measure(self, groups: Mapping[str, Groups] | None = None) -> Measurement:
        """Estimate the shares overall, and by these groups or else by the study's columns."""
        splits = self.splits if groups is None else self.splits._replace(groups=dict(groups))
        unseen = self.predicted, self.guessed
        return measure(splits, [self.codes[[]], self.codes], unseen, self.hand, self.tones)

    def designs(self) -> dict[str, Design]:
        """Return the sampling design of each code that has a probability sample in some wave."""
        return self.splits.samples(self.predicted, self.hand).designs
