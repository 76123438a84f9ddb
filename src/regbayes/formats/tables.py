"""Read a table in the format that its suffix names. Cells keep the text that was typed."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.columns import column_position
from regbayes.formats.compression import suffix_of
from regbayes.formats.delimited import delimiter_hint, read_delimited
from regbayes.formats.json_records import open_json
from regbayes.formats.labelled_data import READERS, open_labelled
from regbayes.formats.parquet import SUFFIXES, is_parquet_folder, open_parquet
from regbayes.formats.records import FENCE, IsHeader, Records, Row
from regbayes.formats.survey_headers import with_one_header
from regbayes.formats.text import TextFile
from regbayes.formats.workbook_input import read_sheet

_FORMATS = {
    "delimited": (".csv", ".tsv", ".tab"),
    "excel": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    "json": (".jsonl", ".ndjson", ".json"),
    "parquet": SUFFIXES,
    "labelled": tuple(READERS),
    "lines": (".txt", ".text", ".md", ""),
}
WITH_NAMED_COLUMNS = ("json", "parquet", "labelled")
"""The formats in which no row has to be found to be the header."""


def format_of(path: Path, otherwise: str | None = None) -> str:
    """Tell a file's kind by its suffix. An unknown one is refused, or taken as `otherwise`."""
    suffix = SUFFIXES[0] if is_parquet_folder(path) else suffix_of(path)
    for kind, suffixes in _FORMATS.items():
        if suffix in suffixes:
            return kind
    if otherwise:
        return otherwise
    raise RegBayesError(
        f"{path} is a '{suffix}' file, which regbayes does not read. "
        "Save it as .csv, .tsv, .xlsx, .jsonl, .parquet or .txt."
    )


def read_table(
    path: Path,
    what: str,
    is_header: IsHeader,
    sheet: str | None = None,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> pd.DataFrame:
    """Read a whole table, in any of the formats.

    `what` names the file's role in errors, and `is_header` tells the header from titles above it.
    `encoding` and `delimiter` are found if they are None, and ignored by formats that have none.
    """
    return open_table(path, what, is_header, sheet, encoding=encoding, delimiter=delimiter).frame()


def open_table(
    path: Path,
    what: str,
    is_header: IsHeader,
    sheet: str | None = None,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Records:
    """Open a table to stream its rows. The arguments are those of `read_table`."""
    kind = format_of(path)
    if sheet is not None and kind != "excel":
        raise RegBayesError(f"{path} is not an Excel workbook, so it has no sheet '{sheet}'.")
    if kind == "json":
        return open_json(TextFile(path, what, encoding), is_header)
    if kind == "parquet":
        return open_parquet(path, what)
    if kind == "labelled":
        return open_labelled(path, what, encoding)
    rows = _rows(path, what, is_header, sheet, encoding, delimiter)
    return with_one_header(records_from_rows(rows, path, what), is_header, path)


def read_rows(path: Path, what: str, is_header: IsHeader, sheet: str | None = None) -> list[Row]:
    """Read the header and the rows below it, from a workbook or delimited text."""
    return list(_rows(path, what, is_header, sheet))


def _rows(
    path: Path,
    what: str,
    is_header: IsHeader,
    sheet: str | None,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Iterator[Row]:
    if format_of(path, otherwise="delimited") == "excel":
        return iter(read_sheet(path, what, is_header, sheet))
    return read_delimited(TextFile(path, what, encoding), is_header, delimiter)


def records_from_rows(rows: Iterator[Row], path: Path, what: str) -> Records:
    """Make a table of rows, the first of which is the header."""
    header = [name.strip() for name in next(rows, Row(1, [])).cells]
    return Records(header, _padded(_without_spacers(rows, header), len(header), path, what))


def _without_spacers(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    """Drop Markdown's fences, and blank rows except those that could be blank documents."""
    is_wide, has_ids = len(header) > 1, column_position("id", header) is not None
    blanks: list[Row] = []
    for row in rows:
        if is_wide and len(row.cells) == 1 and FENCE.fullmatch(row.cells[0]):
            continue
        if any(map(str.strip, row.cells)) or (row.cells and not is_wide):
            yield from (*blanks, row)
            blanks.clear()
        elif not is_wide or (len(row.cells) > 1 and not has_ids):
            blanks.append(row)


def _padded(rows: Iterable[Row], width: int, path: Path, what: str) -> Iterator[list[str]]:
    """Bring each row to the header's width: a short one gets a warning, a long one an error."""
    short = []
    for line, cells in rows:
        if any(map(str.strip, cells[width:])):
            raise RegBayesError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                f"Put double quotes around a cell that holds the delimiter.{delimiter_hint(what)}"
            )
        if len(cells) < width and width > 1:
            short.append(line)
        yield (cells + [""] * width)[:width]
    if short:
        message = f"{path} has too few cells on line {listing(short, 5)}; the rest are left blank."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
