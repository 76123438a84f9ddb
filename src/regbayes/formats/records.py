"""A table as every reader returns it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import regex

IsHeader = Callable[[list[str]], bool]
"""Tells whether a row, or a record's keys, name the columns that the caller looks for."""
OTHER_NAMES = "other_names"
"""The key of `Records.other_names` in a DataFrame's `attrs`."""
FENCE = regex.compile(r"\s*(?:`{3,}|~{3,})[ \w-]*\s*")
"""The line above and below a block of Markdown, as a chat assistant writes one."""


class Row(NamedTuple):
    line: int
    cells: list[str]


class Records(NamedTuple):
    """A table whose rows are read as they are asked for."""

    columns: list[str]
    rows: Iterator[Sequence[Any]]
    other_names: Mapping[str, str] = {}
    """A second name for some columns, such as the wording of a survey's question."""

    def frame(self, rows: Iterable[Sequence[Any]] | None = None) -> pd.DataFrame:
        """Make a DataFrame of these rows, or of all that are left."""
        cells = list(self.rows if rows is None else rows)
        frame = pd.DataFrame(cells, columns=self.columns, dtype=object)
        if self.other_names:
            frame.attrs[OTHER_NAMES] = dict(self.other_names)
        return frame
