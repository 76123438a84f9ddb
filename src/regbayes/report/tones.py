"""Each code's split into praise and complaint, as the report and the workbench show it."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from regbayes.shares.prevalence import ALL


class ToneShare(NamedTuple):
    estimate: float
    low: float
    high: float


class Split(NamedTuple):
    n: int
    """The documents that have the code."""
    complaint: ToneShare
    neutral: ToneShare
    praise: ToneShare


def splits_of(shares: pd.DataFrame | None) -> dict[str, Split]:
    """Read each code's split from tone-shares.csv, with the most complaints first."""
    if shares is None:
        return {}
    splits, whole = {}, shares[(shares.by == ALL) & (shares.group == ALL)]
    for code, own in whole.groupby("code", sort=False):
        parts = {x.tone: ToneShare(x.estimate, x.low, x.high) for x in own.itertuples()}
        splits[str(code)] = Split(int(own.n.iloc[0]), **parts)
    return dict(sorted(splits.items(), key=lambda x: -x[1].n * x[1].complaint.estimate))
