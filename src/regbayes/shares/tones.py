"""How the documents that have a code divide into praise, neutral and complaint."""

from __future__ import annotations

import numpy as np
import pandas as pd

from regbayes.hand_codes.tones import TONES
from regbayes.shares.breakdowns import Splits
from regbayes.shares.correction import Design
from regbayes.shares.prevalence import ALL, checked_weights, share_table, uncorrected, whole

COLUMNS = ["by", "group", "code", "tone", "n", "estimate", "low", "high"]


def tone_shares(splits: Splits, tones: pd.DataFrame) -> pd.DataFrame:
    """The table of tone-shares.csv. `tones` is that of tones.csv, for the rows of `splits`.

    The intervals cover the sampling of the documents, and not the model's mistakes.
    """
    tables, n = [], len(tones)
    design = Design(np.full(n, np.nan), checked_weights(splits.weights, n), splits.clusters)
    for by, groups in splits.with_whole().groups.items():
        groups = groups or whole(n)
        for code, own in tones.items():
            values = pd.DataFrame(
                {x: (own == x).where(own.notna()) for x in TONES[::-1]}, dtype=float
            )
            table = share_table(uncorrected(values, groups, design), groups)
            table = table.sort_values("group", kind="stable").astype({"group": str})
            tables.append(table.rename(columns={"name": "tone"}).assign(by=by or ALL, code=code))
    return pd.concat(tables, ignore_index=True)[COLUMNS]
