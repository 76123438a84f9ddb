"""The project's documents: the answers of all its waves in one table, and their groups."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd
import regex

from regbayes._types import Bools, Ints
from regbayes.formats.answers import (
    QUESTION,
    RESPONDENT,
    AnswerColumns,
    answers_of,
    making_way,
    respondents_of,
)
from regbayes.formats.columns import column_named
from regbayes.formats.records import OTHER_NAMES
from regbayes.hand_codes.matching import texts_of
from regbayes.shares.groups import Groups, in_order_given, read_groups
from regbayes.workbench.notices import collected

_MOST_GROUPS, _LONGEST_LABEL, _ROWS_LOOKED_AT = 60, 60, 5000
_SEARCH_TERM = regex.compile(r'(-?)(?:["“]([^"“”]*)["”]?|([^\s"“,，、]+))')


class Source(msgspec.Struct, frozen=True):
    """Where the documents came from, and the columns that they were read from."""

    title: str
    text: list[str]
    id_column: str | None
    credit: str = ""
    is_wide: bool = False
    """Is each column of `text` a question? If not, they are joined."""
    respondent: str | None = None

    @property
    def columns(self) -> AnswerColumns:
        if self.is_wide:
            return AnswerColumns(id_column=self.id_column, questions=tuple(self.text))
        return AnswerColumns(tuple(self.text), self.id_column, respondent=self.respondent)


class Outline(NamedTuple):
    source: Source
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
    """All the project's answers. It never changes: adding or removing a wave makes another.

    Attributes:
        files: the rows of each wave's file, as text.
        frame: a row for each answer, with `id`, `text` and the other columns.
        spans: the rows of each wave in `frame`.
    """

    def __init__(self, source: Source, files: Sequence[pd.DataFrame]) -> None:
        self.files, own = list(files), [answers_frame(rows, source) for rows in files]
        self.frame = pd.concat(own, ignore_index=True).fillna("").astype(object)
        self.spans = [range(*x) for x in pairwise([0, *accumulate(map(len, own))])]
        columns = list(self.frame.columns[2:])
        has_question = source.columns.has_respondents
        self.question = column_named(QUESTION, columns, {}) if has_question else None
        names = {source.id_column, source.respondent}
        if source.is_wide:
            names |= {RESPONDENT, "original id"}
        others = (x for x in columns if x not in names)
        dividing = [x for x in others if x == self.question or _divides(self.frame[x])]
        self.outline = Outline(source, columns, dividing)
        self._groups: dict[str, Groups] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def wave_of(self, row: int) -> int:
        return next(place for place, span in enumerate(self.spans) if row in span)

    def in_wave(self, place: int) -> Bools:
        is_in = np.zeros(len(self), bool)
        is_in[self.spans[place].start : self.spans[place].stop] = True
        return is_in

    def wording(self, question: str) -> str:
        return self.files[-1].attrs.get(OTHER_NAMES, {}).get(question, question)

    @cached_property
    def respondents(self) -> Ints | None:
        """A number that a respondent's answers share, within a wave."""
        if not (columns := self.outline.source.columns).has_respondents:
            return None
        return np.concatenate([respondents_of(x, columns, Path()) for x in self.files])

    @cached_property
    def is_listed(self) -> Bools:
        """Which rows to list: all but those from a wide file's empty cells."""
        return (self.text_numbers >= 0) | (not self.outline.source.is_wide)

    @cached_property
    def ids(self) -> list[str]:
        return self.frame["id"].tolist()

    @cached_property
    def text_numbers(self) -> Ints:
        """A number that rows with the same text share; -1 for a blank."""
        texts = self.frame["text"].str.strip().str.casefold()
        return np.where(texts == "", -1, pd.factorize(texts)[0])

    def at(self, rows: Sequence[int]) -> list[Document]:
        lines = self.frame.iloc[list(rows)].to_numpy().tolist()
        return [
            Document(row, id_, text, dict(zip(self.outline.columns, cells, strict=True)))
            for row, (id_, text, *cells) in zip(rows, lines, strict=True)
        ]

    def groups(self, column: str) -> Groups:
        """Read a column as groups, in the same way as the shares do."""
        if column not in self._groups:
            read = in_order_given if column == self.question else read_groups
            with collected():
                self._groups[column] = read(self.frame[column])
        return self._groups[column]


def answers_frame(rows: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A row for each of a file's answers: `id`, `text`, and the other columns."""
    answers = answers_of(rows, source.columns, Path(source.title))
    own = {"id": answers.labels["id"], "text": texts_of(answers)}
    used = ["id" if source.is_wide else source.id_column or "id", *answers.text_columns]
    unused = [x for x in answers.frame if x not in used or x == source.respondent]
    rest = making_way(answers.frame[unused], "id", "text")
    return pd.concat([pd.DataFrame(own, dtype=object), rest], axis=1)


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
