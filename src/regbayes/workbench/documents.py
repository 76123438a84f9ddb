"""The project's documents: stored once, and divided into groups."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd
import regex

from regbayes._types import Ints
from regbayes.shares.groups import Groups, read_groups
from regbayes.workbench.database import Database, as_json
from regbayes.workbench.notices import collected

_MOST_GROUPS, _LONGEST_LABEL, _ROWS_LOOKED_AT = 60, 60, 5000
_SEARCH_TERM = regex.compile(r'(-?)(?:["“]([^"“”]*)["”]?|([^\s"“,，、]+))')


class Source(msgspec.Struct, frozen=True):
    """Where the documents came from, and the columns that they were read from."""

    title: str
    text: list[str]
    id_column: str | None
    credit: str = ""


class Outline(msgspec.Struct, frozen=True):
    source: Source
    n_rows: int
    columns: list[str]
    """All but the id and the text."""
    group_columns: list[str]


class Document(NamedTuple):
    row: int
    id: str
    text: str
    cells: dict[str, str]


class SearchTerm(NamedTuple):
    text: str
    is_excluded: bool


class Documents:
    def __init__(self, database: Database, outline: Outline) -> None:
        self._database, self.outline = database, outline
        self._groups: dict[str, Groups] = {}

    @classmethod
    def load(cls, database: Database) -> Documents | None:
        outline = database.get("documents", Outline)
        return None if outline is None else cls(database, outline)

    @classmethod
    def create(cls, database: Database, frame: pd.DataFrame, source: Source) -> Documents:
        """Store a table of strings, whose first columns are `id` and `text`."""
        columns = list(frame.columns[2:])
        outline = Outline(source, len(frame), columns, [x for x in columns if _divides(frame[x])])
        rows = ((k, x[0], x[1], as_json(x[2:])) for k, x in enumerate(frame.to_numpy().tolist()))
        with database.transaction() as sql:
            sql.executemany("INSERT INTO documents VALUES (?, ?, ?, ?)", rows)
            database.put("documents", outline)
        return cls(database, outline)

    def __len__(self) -> int:
        return self.outline.n_rows

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table as it was stored."""
        rows = self._database.rows("SELECT id, text, cells FROM documents ORDER BY row")
        cells = [(id_, text, *msgspec.json.decode(more)) for id_, text, more in rows]
        return pd.DataFrame(cells, columns=["id", "text", *self.outline.columns], dtype=object)

    @cached_property
    def ids(self) -> list[str]:
        return self.frame["id"].tolist()

    @cached_property
    def text_numbers(self) -> Ints:
        """A number that rows with the same text share; -1 for a blank."""
        texts = self.frame["text"].str.strip().str.casefold()
        return np.where(texts == "", -1, pd.factorize(texts)[0])

    def at(self, rows: Sequence[int]) -> list[Document]:
        query = "SELECT d.* FROM json_each(?) AS j JOIN documents AS d ON d.row = j.value"
        return [
            Document(
                row, id_, text, dict(zip(self.outline.columns, json.loads(cells), strict=True))
            )
            for row, id_, text, cells in self._database.rows(
                f"{query} ORDER BY j.key", as_json(rows)
            )
        ]

    def groups(self, column: str) -> Groups:
        """Each row's group, as the shares have it."""
        if column not in self._groups:
            with collected():
                self._groups[column] = read_groups(self.frame[column])
        return self._groups[column]


def search_terms(query: str) -> list[SearchTerm]:
    """Split a query into words and quoted phrases."""
    found = _SEARCH_TERM.findall(query.replace("\0", " "))
    terms = (SearchTerm((x or y).replace('"', " ").strip(), bool(minus)) for minus, x, y in found)
    return [term for term in terms if term.text]


def _divides(column: pd.Series) -> bool:
    """Does the column make a few groups, by itself, by its choices, or in bins?"""
    distinct = pd.Series(column.unique()[:_ROWS_LOOKED_AT], dtype=object)
    if len(distinct) < 2 or distinct.str.len().median() > _LONGEST_LABEL:
        return False
    if len(distinct) <= min(_MOST_GROUPS, len(column) / 2):
        return True
    with collected():
        groups = read_groups(distinct)
    return (
        bool(groups.labels.ordered or groups.choices)
        and len(groups.dtype.categories) <= _MOST_GROUPS
    )
