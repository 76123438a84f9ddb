"""The parser of hand codes: read a table's rows as who gave which id or text which codes."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.formats.columns import NO_VALUE, cell_text, loosely
from regbayes.formats.numbers import read_numbers
from regbayes.hand_codes.labels import COPY, NONE, cell_items, plain_number
from regbayes.hand_codes.layout import SheetColumns, layout_of, mark
from regbayes.hand_codes.names import MARKS, CodeNames
from regbayes.hand_codes.record import HOW
from regbayes.hand_codes.tables import HandCodeTable
from regbayes.hand_codes.tones import TONES, Tones, combined

_HOW_BY_WORDS = {words: how for how, words in HOW.items()}
_Marks = tuple[tuple[str, str], ...]
"""Pairs of a code and what its cell holds."""


class HandCodeLine(NamedTuple):
    """A row of a table that was coded or drawn."""

    number: int
    where: str
    id: str
    texts: tuple[str, ...]
    """The cells that may hold the document's text."""
    coder: str
    codes: Mapping[str, bool] | None
    """As in a `Judgement`, like the next four; None if the row is not yet coded."""
    not_asked: frozenset[str]
    tones: Tones
    how: str
    at: str
    draw_probability: float
    """NaN if the row was not drawn."""
    draw: str


class HandCodeLines(NamedTuple):
    name: str
    lines: list[HandCodeLine]
    is_by_position: bool
    has_id: bool
    has_text: bool
    """Is a column named as the text? If not, one of the `text_columns` may still be it."""
    text_columns: list[int]
    has_draw_probability: bool


class _Row(NamedTuple):
    number: int
    own: dict[str, str]
    texts: tuple[str, ...]
    labels: frozenset[str]
    marks: _Marks
    tone: str


def read_lines(table: HandCodeTable, codes: CodeNames) -> HandCodeLines:
    """Read the rows of a table that are coded or drawn."""
    layout = layout_of(table, codes)
    rows, asked = list(_rows(table, layout, codes)), list(layout.by_code.values())
    if layout.answer is not None:
        rows = _one_for_each_text(rows, table.name, codes)
        asked = list({name: None for x in rows for name, _ in x.marks})
    elif any(x.labels for x in rows) or not asked:
        rows, asked = [x._replace(marks=()) for x in rows], codes.concepts

    has_labels = any(x.labels for x in rows)
    used = {x for labels in {x.labels for x in rows} for x in codes.named_in(labels)}

    @cache
    def not_asked(listed: str, offered: str) -> frozenset[str]:
        """Find the codes that a row was not asked about.

        A concept that is newer than a sheet is one of them, unless the sheet uses it.
        """
        left = codes.named_in(codes.split(listed))
        if offered and has_labels:
            left |= set(codes.concepts) - codes.named_in(codes.split(offered)) - used
        return codes.not_asked([x for x in asked if x not in left])

    @cache
    def read(labels: frozenset[str], marks: _Marks, left: frozenset[str]) -> dict[str, bool] | None:
        if not labels:
            return codes.known(codes.completed(_from_marks(marks, codes))) or None
        said = codes.known(codes.from_labels(labels)).items()
        return {x: has for x, has in said if x not in left or has != (x == codes.otherwise)}

    lines = []
    for x, probability in zip(rows, _probabilities(rows, table.name), strict=True):
        where, own = f"{table.name}, row {x.number}", x.own.get
        left_out = not_asked(own("not_asked", ""), own("codes_offered", ""))
        with _at(where):
            said = read(x.labels, x.marks, left_out)
            tones = combined(codes.tones(x.labels, x.marks, x.tone)) if codes.toned else {}
        who = own("id", ""), x.texts, own("coder", "").strip()
        when = _HOW_BY_WORDS.get(own("how_drawn", ""), "file"), own("entered_at", "")
        design = probability, own("draw", "").strip()
        lines.append(HandCodeLine(x.number, where, *who, said, left_out, tones, *when, *design))
    said_in_cells = {MARKS.get(y) for marks in {x.marks for x in rows} for _, y in marks}
    if said_in_cells == {1, None} and "not_asked" not in layout.own:
        warnings.warn(
            f"{table.name} has no 0, and a blank means 'not judged'. Write 0 where a row was read "
            "and does not have the code.",
            RegBayesWarning,
            stacklevel=4,
        )
    has = layout.has_id, layout.has_text, layout.texts, "draw_probability" in layout.own
    return HandCodeLines(table.name, lines, table.is_by_position, *has)


def _rows(table: HandCodeTable, layout: SheetColumns, codes: CodeNames) -> Iterator[_Row]:
    split = cache(codes.split)
    for number, cells in table.rows:
        own = {name: cell_text(cells[k]) for name, k in layout.own.items()}
        if not table.is_by_position and _is_header(cells, table.columns):  # files were joined
            continue
        items = (x for k in layout.labels for x in cell_items(cells[k]) if x.strip() != COPY)
        labels = frozenset(x for item in items for x in split(item))
        labels = _without_fillers(labels, codes) if codes.are_numbered else labels
        texts = tuple(cell_text(cells[k]) for k in layout.texts)
        if layout.is_blank_none and any(texts) and layout.answer is None:
            labels = labels or frozenset([NONE])
        marks = tuple((name, mark(cell_text(cells[k]))) for k, name in layout.by_code.items())
        if layout.answer is not None:
            labels, marks = (
                frozenset(),
                tuple((x, mark(cell_text(cells[layout.answer]))) for x in labels),
            )
        tone = "; ".join(filter(None, (cell_text(cells[k]).strip() for k in layout.tones)))
        is_coded = bool(labels) or any(x for _, x in marks)
        if tone.lower() not in NO_VALUE and not is_coded:
            raise RegBayesError(
                f"{table.name}, row {number} has the tone '{tone:.40}', but no code. Say what it "
                "is about."
            )
        if is_coded or own.get("draw_probability", "").strip():
            yield _Row(number, own, texts, labels, marks, tone)


def _without_fillers(labels: frozenset[str], codes: CodeNames) -> frozenset[str]:
    """Drop fillers among numeric codes: 99 or 999 means no code, and 0 pads an unused column."""
    strays = {x: plain_number(x) for x in labels if not codes.find(x)}
    nines = {x for x, number in strays.items() if len(number) > 1 and set(number) == {"9"}}
    kept = labels - nines - {x for x in strays if strays[x] == "0" and len(labels) > 1}
    return kept or frozenset([NONE] * bool(nines))


def _is_header(cells: Sequence[Any], columns: list[str]) -> bool:
    return cell_text(cells[0]) == columns[0] and list(map(cell_text, cells)) == columns


def _one_for_each_text(rows: list[_Row], name: str, codes: CodeNames) -> list[_Row]:
    """Join the rows in which one coder says yes or no to each code of one text."""
    joined: dict[object, tuple[_Row, dict[str, str]]] = {}
    for row in rows:
        item = row.own.get("id") or row.texts, loosely(row.own.get("coder", ""))
        _, marks = joined.setdefault(item, (row, {}))
        for label, answer in row.marks:
            with _at(f"{name}, row {row.number}"):
                code = codes.find(label) or codes.refuse(label)
                said = row.tone if row.tone and MARKS.get(answer) == 1 else answer
                if MARKS.get(marks.setdefault(code, mark(said))) != MARKS.get(answer):
                    raise RegBayesError(f"an earlier row answers differently for '{code}'.")
    return [row._replace(marks=tuple(marks.items()), tone="") for row, marks in joined.values()]


def _probabilities(rows: list[_Row], name: str) -> list[float]:
    typed = {x.number - 1: x.own.get("draw_probability", "").strip() for x in rows}
    typed = {k: x for k, x in typed.items() if x.lower() not in NO_VALUE}
    numbers = read_numbers(pd.Series(typed, dtype=object), "draw_probability").to_dict()
    for k, probability in numbers.items():
        if not 0 < probability <= 1:
            raise RegBayesError(
                f"{name}, row {k + 1}: the draw_probability is '{typed[k]:.40}'. It must be above "
                "0 and at most 1, or blank for a row that was chosen."
            )
    return [numbers.get(x.number - 1, math.nan) for x in rows]


def _from_marks(marks: _Marks, codes: CodeNames) -> np.ndarray:
    values = np.full(len(codes.names), np.nan)
    for name, said in marks:
        if said not in MARKS and said not in NO_VALUE:
            raise RegBayesError(
                f"the column '{name}' has '{said:.40}'. Write 1, 0, or nothing if it is not judged."
                + f" In place of 1, it may have its tone: {', '.join(TONES)}."
                * (name in codes.toned)
            )
        values[codes.place[name]] = MARKS.get(said, math.nan)
    return values


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except RegBayesError as error:
        raise RegBayesError(f"{place}: {error}") from None
