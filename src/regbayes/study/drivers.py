"""What goes with a higher or lower score: codes, their tones, and the change between waves."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

REMAINDER, TOTAL = "(remainder)", "(total)"


class Drivers(NamedTuple):
    """The tables are weighted, and every interval is a 95% one for the wider population.

    A figure that cannot be given is NaN, as is every NPS unless the scale is 0 to 10.
    """

    table: pd.DataFrame
    """drivers.csv: a row for each code, in the codebook's order.

    `code`; `n`, the scored cases that have it; `mean_with`, `mean_without`, `nps_with` and
    `nps_without`, by the codes as counted; `effect`, `low` and `high`, with the other codes held
    fixed; `is_real`, whether it stands out after allowing for the number of codes;
    `is_corrected`; and `note`, why there is no effect.
    """
    tones: pd.DataFrame
    """A row for each code and tone that occurs, never corrected.

    `code`, `tone`, `n`, `mean`, `nps`; and `effect`, `low`, `high` and `is_real`, against not
    mentioning the code.
    """
    scores: pd.DataFrame
    """A row for "all", then one for each wave if there are several.

    `wave`, `n`, `mean`, `low`, `high`, `nps`, `nps_low` and `nps_high`.
    """
    changes: pd.DataFrame
    """For neighbouring waves: a row for each concept, then `REMAINDER`, which add up to `TOTAL`.

    `first`, `second`, `code`; `share_change` and `effect`; `points` of the mean score, with `low`
    and `high`; `nps_points`; `is_real` and `is_corrected`.
    """
    notes: list[str]
    """Sentences for the client on how to read the tables."""

    @property
    def has_nps(self) -> bool:
        return bool(self.scores.nps.notna().any())
