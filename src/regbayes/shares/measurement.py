"""All the shares of one coded corpus. `fit`, `apply`, Python and the report each start here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.hand_codes.settled import HandCodes
from regbayes.shares.agreement import coder_agreement
from regbayes.shares.breakdowns import Breakdown, Splits, prevalence_table
from regbayes.shares.comparisons import ShareDifference, differences, trends
from regbayes.shares.prevalence import ALL
from regbayes.shares.quality import sample_quality
from regbayes.shares.tones import tone_shares

_CHANGE_COLUMNS = ["by", "name", "measure", "kind", "first", "second", "estimate", "low", "high"]
_CHANGE_COLUMNS += ["joint_low", "joint_high", "is_real"]


class Measurement(NamedTuple):
    whole: Breakdown
    by_column: list[Breakdown]
    comparisons: dict[str, list[ShareDifference]]
    """For each column, its trends and then its differences."""
    agreement: pd.DataFrame | None
    """The table of agreement.csv, if several people coded the same documents."""
    tones: pd.DataFrame | None = None
    """The table of tone-shares.csv, if tone is on."""
    quality: pd.DataFrame | None = None
    """The rows of quality.csv for the codes that have a random sample."""

    def prevalence(self) -> pd.DataFrame:
        """Make the table of prevalence.csv. It has the whole corpus if sampled, or if ungrouped."""
        has_whole = self.whole.corrected or self.whole.warnings or not self.by_column
        return prevalence_table([self.whole, *self.by_column][0 if has_whole else 1 :])

    def with_whole(self) -> pd.DataFrame:
        """Make the table of prevalence.csv, always with the whole corpus."""
        return prevalence_table([self.whole._replace(column=ALL), *self.by_column])

    def changes(self) -> pd.DataFrame:
        """The table of changes.csv."""
        plain, rows = self.whole.table.groupby("name").measure.first(), []
        for column, comparisons in self.comparisons.items():
            for x in comparisons:
                what = column, x.name, "corrected" if x.is_corrected else plain[x.name], x.kind
                rows.append(
                    (*what, x.first, x.second, x.estimate, *x.interval, *x.joint, x.is_real)
                )
        table, warnings = pd.DataFrame(rows, columns=_CHANGE_COLUMNS), self.whole.warnings
        return table.assign(warning=table.name.map(warnings)) if warnings else table


def measure(
    splits: Splits,
    coding: Sequence[pd.DataFrame],
    out_of_sample: Sequence[pd.DataFrame] = (),
    hand: HandCodes | None = None,
    tones: pd.DataFrame | None = None,
) -> Measurement:
    """Estimate the shares, comparisons and agreement for the rows of `splits`.

    Args:
        coding: the rows' topic shares, and their codes.
        out_of_sample: with `hand`, the probabilities and the codes that each row gets without its
            own hand code.
        tones: the rows' tones, if they have any.
    """
    documents, codes = coding
    probabilities, guessed = out_of_sample or (codes, codes)
    whole, *by_column = splits.with_whole().measure(documents, codes, probabilities, hand)
    if splits.is_kept is not None:
        guessed = guessed.set_axis(np.flatnonzero(splits.is_kept))
    agreement = None if hand is None else coder_agreement(hand, guessed)
    return Measurement(
        whole,
        by_column,
        {x.column: [*trends(x), *differences(x)] for x in by_column},
        None if agreement is None or agreement.empty else agreement,
        None if tones is None or tones.empty else tone_shares(splits, tones),
        None if hand is None else sample_quality(hand, guessed, list(whole.corrected)),
    )
