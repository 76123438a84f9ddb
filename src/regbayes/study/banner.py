"""Banner tables: each code's share in the total and in every group, with bases and letters."""

from __future__ import annotations

from itertools import groupby
from typing import Literal, NamedTuple

LOW_BASE, FEWEST_SHOWN = 30, 5
TOTAL = "Total"
COUNTED_AND_CORRECTED = (
    "The data files hold each answer's codes: a person's where the answer was coded by hand, and "
    "the model's elsewhere. Counting them, with the weights if there are any, gives the counted "
    "share. A corrected share also allows for the mistakes that the model made in a random sample "
    "of hand-coded answers, so it differs from the count, and is the one to publish. A share that "
    "is marked as uncorrected is the counted one."
)
"""Why a count of the SPSS or Excel file is not the share in the tables."""


class Cell(NamedTuple):
    """One code in one column. Shares run from 0 to 1, and are weighted if the cases are."""

    share: float
    """The one to publish: corrected, if it can be."""
    low: float
    high: float
    """The ends of its 95% interval."""
    is_corrected: bool
    counted: float
    """The share of the codes as they stand in the data file."""
    letters: str = ""
    """The columns under the same heading whose share is lower, such as "A c"."""


class Column(NamedTuple):
    heading: str
    """What it shares with its neighbours, such as "region". Empty for the total."""
    group: str
    letter: str
    """Its name in `Cell.letters`. Letters start again under each heading; the total has none."""
    base: int
    weighted_base: float
    effective_base: float
    """Kish's: the size of an unweighted sample that would be as precise."""
    is_low: bool
    """Its effective base is under 30, or it has under 3 clusters. It is in no test."""
    measure: Literal["corrected", "uncorrected", "mixed", ""]
    """That of its cells. Empty if it has none."""


class Row(NamedTuple):
    code: str
    depth: int
    """The number of nets that it stands under."""
    is_net: bool
    cells: list[Cell | None]
    """One for each column. None for a base under 5, or a code that the wave's codebook lacked."""


class Banner(NamedTuple):
    title: str
    """The question's wording, or what else the table covers."""
    question: str
    """Empty unless the table is of one question."""
    unit: str
    """What the bases count: "respondents" or "answers"."""
    base: str
    """Who is in the table, as a sentence."""
    weights: str
    """The name of their column, or empty."""
    columns: list[Column]
    """The total first."""
    rows: list[Row]
    """Commonest first, with each net above its codes."""
    notes: list[str]
    """How to read the table, to be printed below it."""

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Each heading, with the number of columns that it spans."""
        return [(x, len(list(own))) for x, own in groupby(x.heading for x in self.columns)]
