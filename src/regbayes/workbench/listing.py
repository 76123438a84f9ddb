"""The found documents as a list shows them: identical answers as one, and a page at a time."""

from __future__ import annotations

import zlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.workbench.project import Project
from regbayes.workbench.results import Result
from regbayes.workbench.selection import Filters, select, shown_codes, sort_keys

A_PAGE = 25


class Page(NamedTuple):
    sizes: dict[int, int]
    """For the first row of each group, the number of its rows."""
    n_before: int
    previous: str
    next: str
    """Like `previous`, a place in the list's order, or nothing if there is no such page."""


class SearchResults(NamedTuple):
    rows: Ints
    groups: Ints
    """For each of `rows`, a number that those with the same text and codes share."""
    keys: Floats

    @classmethod
    def of(cls, project: Project, result: Result | None, filters: Filters) -> SearchResults:
        rows = select(project, result, filters)
        groups = np.arange(len(rows)) if filters.same else _groups(project, result, rows)
        return cls(rows, groups, sort_keys(project, result, filters)[rows])

    @property
    def checksum(self) -> int:
        return zlib.crc32(np.sort(self.rows).astype("<i8").tobytes())

    def with_copies(self, rows: Collection[int]) -> Ints:
        """These rows, and the others in their groups."""
        own = np.array(list(rows), int)
        return np.union1d(
            own, self.rows[np.isin(self.groups, self.groups[np.isin(self.rows, own)])]
        )

    def page(self, after: str = "", before: str = "") -> Page:
        """Cut a page by sort key, not by count, since corrected rows may leave the list."""
        _, first, sizes = np.unique(self.groups, return_index=True, return_counts=True)
        rows, keys, start = self.rows[first], self.keys[first], 0
        if after or before:
            key, row = _place(after or before)
            n_earlier = int(((keys < key) | (keys == key) & (rows < row + bool(after))).sum())
            is_back = before or n_earlier == len(rows)
            start = max(n_earlier - A_PAGE, 0) if is_back else n_earlier
        stop = min(start + A_PAGE, len(rows))
        return Page(
            dict(zip(rows[start:stop].tolist(), sizes[start:stop].tolist(), strict=True)),
            start,
            f"{keys[start]}_{rows[start]}" if start else "",
            f"{keys[stop - 1]}_{rows[stop - 1]}" if stop < len(rows) else "",
        )


def _groups(project: Project, result: Result | None, rows: Ints) -> Ints:
    """Number the groups of identical answers by their first rows. Questions are kept apart."""
    documents = project.documents
    marks = [documents.text_numbers[rows]]
    if documents.question:
        marks.append(np.asarray(documents.groups(documents.question).labels.codes)[rows])
    if result is not None:
        codes = result.arrays.codes[:, : len(result.concepts)].copy()
        for row in np.intersect1d(rows, project.coded_since(result)).astype(int).tolist():
            shown = shown_codes(project, result, row)
            codes[row] = [x in shown for x in result.concepts]
        marks += list(np.packbits(codes[rows], axis=1).T)
    table = pd.DataFrame(dict(enumerate(marks)))
    return table.groupby(list(table), sort=False).ngroup().to_numpy()


def _place(typed: str) -> tuple[float, int]:
    key, _, row = typed.partition("_")
    try:
        return float(key), int(row[:12])
    except ValueError:
        raise RegBayesError("This address names no page of the list.") from None
