"""Read CSV and TSV as rows of text, from the header row down.

The delimiter is whichever splits a row into the header that the caller looks for. A sniffer cannot
know that header: `csv.Sniffer`, CleverCSV and DuckDB all split some one-column files of prose at
their commas, and are misled by titles above a table.
"""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import regex

from regbayes.errors import RegBayesError
from regbayes.formats.compression import suffix_of
from regbayes.formats.records import IsHeader, Row
from regbayes.formats.survey_headers import begins_survey_header
from regbayes.formats.text import TextFile, takes_flags

HEADER_SEARCH = 30
"""Rows at the top of a table that may be titles and notes."""
_HEAD_CHARACTERS = 1_000_000
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


def read_delimited(
    text: TextFile, is_header: IsHeader, delimiter: str | None = None
) -> Iterator[Row]:
    """Read the header row and all below it, with the named delimiter or else the header's."""
    if not (candidates := _split_top_rows(text, delimiter)):
        return iter([])
    header, delimiter = _find_header(candidates, is_header)
    rows = [row for row, other in candidates if other == delimiter]
    if (above := rows.index(header) - 1) >= 0 and begins_survey_header(
        [row.cells for row in rows[above:]]
    ):
        header = rows[above]
    is_one_column = len(header.cells) == 1  # then its commas are prose
    return _rows_from(header, text, _NO_DELIMITER if is_one_column else delimiter)


def has_table(text: TextFile, is_header: IsHeader) -> bool:
    """Tell whether a file that may be prose has the header, between tabs or above a table."""
    candidates = _split_top_rows(text, None)
    return any(
        (delimiter == "\t" and len(row.cells) > 1) or _leads_a_table(row, delimiter, candidates)
        for row, delimiter in candidates
        if is_header(row.cells)
    )


def _split_top_rows(text: TextFile, delimiter: str | None) -> list[tuple[Row, str]]:
    """Split the top rows by the named delimiter, or by each that is possible."""
    csv.field_size_limit(2**31 - 1)
    head, delimiters, size = [], _DELIMITERS, 0
    for line in text.lines():
        head.append(line[: _HEAD_CHARACTERS - size])
        if (size := size + len(line)) >= _HEAD_CHARACTERS:
            break
    if head and (hint := regex.match(r"sep=(.)\r?\n", head[0])):  # Excel's way to name it
        head[0], delimiters = "\n", hint[1]
    if delimiter is not None:
        delimiters = _one_character(delimiter)
    return [(row, x) for x in delimiters for row in _top_rows(head, x)]


def _find_header(candidates: list[tuple[Row, str]], is_header: IsHeader) -> tuple[Row, str]:
    """Choose the header and its delimiter from the top rows, as each delimiter splits them.

    It is the first header that leads a table, or the first header, or else the first row. Of
    that row's splits, the widest wins.
    """
    headers = [(row, delimiter) for row, delimiter in candidates if is_header(row.cells)]
    leading = [(row, x) for row, x in headers if _leads_a_table(row, x, candidates)]
    line = min(row.line for row, _ in leading or headers or candidates)
    splits = [(row, delimiter) for row, delimiter in headers or candidates if row.line == line]
    return max(splits, key=lambda split: len(split[0].cells))


def delimiter_hint(what: str) -> str:
    """Return a sentence that offers `--delimiter`, if a file in this role takes it."""
    return " If the cells were split wrongly, name the delimiter with --delimiter." * takes_flags(
        what
    )


def _one_character(delimiter: str) -> str:
    """Return the character that a user means, who may have typed the word tab."""
    character = "\t" if delimiter.lower() in ("tab", r"\t") else delimiter
    if len(character) != 1 or character in '"\r\n':
        raise RegBayesError(
            f"--delimiter {delimiter!r} cannot separate cells. Give one character, such as ';', "
            "or the word tab."
        )
    return character


def _top_rows(lines: list[str], delimiter: str) -> list[Row]:
    rows = islice(_parse(lines, delimiter, strict=False), HEADER_SEARCH)
    return [row for row in rows if any(cell.strip() for cell in row.cells)]


def _leads_a_table(header: Row, delimiter: str, candidates: list[tuple[Row, str]]) -> bool:
    """Tell whether a row is several cells wide, and most rows below it are as wide."""
    below = [len(x.cells) for x, other in candidates if other == delimiter and x.line > header.line]
    return len(header.cells) > 1 and 2 * below.count(len(header.cells)) > len(below)


def _rows_from(header: Row, text: TextFile, delimiter: str) -> Iterator[Row]:
    def rows(is_quoted: bool) -> Iterator[Row]:
        lines = islice(text.lines(), header.line - 1, None)
        return _parse(lines, delimiter, True, is_quoted, header.line)

    try:
        may_be_bare = delimiter in "\t|" or suffix_of(text.path) in (".tsv", ".tab")
        yield from rows(not (may_be_bare and _is_unquoted(rows, len(header.cells))))
    except _BadQuote as error:
        raise RegBayesError(
            f"{text.path}, line {error}: a double quote in this row is not closed, or stands "
            'inside a quoted cell. Write a quote inside a cell twice, as "".'
            + delimiter_hint(text.what)
        ) from None


def _is_unquoted(rows: Callable[[bool], Iterator[Row]], width: int) -> bool:
    """Tell whether a file was written with no quoting, so that a quote is text.

    It was if each line is a whole row, and quoting would join some. It also was if its quotes do
    not pair up, and nine lines in ten are whole rows.
    """
    bare = Counter(len(row.cells) for row in rows(False) if row.cells)
    try:
        quoted = Counter(len(row.cells) for row in rows(True) if row.cells)
    except _BadQuote:
        return sum(n for cells, n in bare.items() if cells >= width) >= 0.9 * bare.total()
    return width > 1 and bare.keys() == {width} and quoted != bare


class _BadQuote(Exception):
    """A row with a misplaced quote. The argument is the line on which it starts."""


def _parse(
    lines: Iterable[str], delimiter: str, strict: bool, is_quoted: bool = True, first: int = 1
) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter in ",;",
    )
    line = first
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first + reader.line_num
    except csv.Error:
        raise _BadQuote(line) from None
