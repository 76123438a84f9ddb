"""CSV and its kin as rows of text, with the delimiter and the header found."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import regex

from regbayes.errors import RegBayesError

HEADER_SEARCH = 30
"""Rows at the top of a table that may be titles and notes."""
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"

IsHeader = Callable[[list[str]], bool]


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_delimited(text: str, source: str, is_header: IsHeader) -> list[Row]:
    """The header row and all below it. If no row `is_header`, the widest near the top is taken."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 1, 2**31 - 1)))
    delimiters = _DELIMITERS
    if hint := regex.match(r"sep=(.)\r?\n", text):  # Excel's way to name the delimiter
        text, delimiters = "\n" + text[hint.end() :], hint[1]
    tops = [(row, mark) for mark in delimiters for row in _top(text, mark)]
    if not tops:
        return []
    named = [(row, mark) for row, mark in tops if is_header(row.cells)]
    first = min(row.line for row, _ in named or tops)
    wide = [(row, mark) for row, mark in named if _leads_a_table(row, mark, tops)]
    first = min((row.line for row, _ in wide), default=first)
    header, delimiter = max(
        ((row, mark) for row, mark in named or tops if row.line == first),
        key=lambda found: len(found[0].cells),
    )
    if len(header.cells) == 1:
        delimiter = _NO_DELIMITER  # one column: its commas are prose
    body = "".join(islice(io.StringIO(text, newline=""), header.line - 1, None))
    rows = _rows_of(body, delimiter, source, header)
    return [Row(row.line + header.line - 1, row.cells) for row in rows]


def _top(text: str, delimiter: str) -> list[Row]:
    rows = islice(_parse(text[:1_000_000], delimiter, strict=False), HEADER_SEARCH)
    return [row for row in rows if any(cell.strip() for cell in row.cells)]


def _leads_a_table(header: Row, delimiter: str, tops: list[tuple[Row, str]]) -> bool:
    """Is it several cells wide, as most rows below it are? A line of prose with a comma is not."""
    below = [len(x.cells) for x, mark in tops if mark == delimiter and x.line > header.line]
    return len(header.cells) > 1 and 2 * below.count(len(header.cells)) > len(below)


def _rows_of(text: str, delimiter: str, source: str, header: Row) -> list[Row]:
    """Tab-separated files are often written with no quoting, and then a quote is just text."""
    rows: list[Row] = []
    problem = None
    try:
        rows.extend(_parse(text, delimiter, strict=True))
    except csv.Error as error:
        problem = error
    if delimiter == "\t":
        plain = list(_parse(text, delimiter, strict=True, quoting=csv.QUOTE_NONE))
        is_regular = all(len(row.cells) in (0, len(header.cells)) for row in plain)
        if is_regular and (problem or len(plain) != len(rows)):
            return plain
    if problem:
        line = header.line + (rows[-1].line + "".join(rows[-1].cells).count("\n") if rows else 0)
        raise RegBayesError(
            f"{source}, line {line}: a double quote in this row is not closed, or stands inside "
            'a quoted cell. Write a quote inside a cell twice, as "".'
        )
    return rows


def _parse(
    text: str, delimiter: str, strict: bool, quoting: int = csv.QUOTE_MINIMAL
) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        strict=strict,
        quoting=quoting,  # type: ignore[arg-type]
        skipinitialspace=delimiter in ",;",
    )
    line = 1
    for cells in reader:
        yield Row(line, cells)
        line = reader.line_num + 1
