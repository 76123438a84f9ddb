"""Read a sheet of an Excel or OpenDocument workbook as rows of text."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.formats.columns import cell_text, column_position
from regbayes.formats.compression import read_bytes, suffix_of
from regbayes.formats.delimited import HEADER_SEARCH
from regbayes.formats.records import IsHeader, Row
from regbayes.formats.survey_headers import begins_survey_header
from regbayes.formats.text import takes_flags

_XLSX = (".xlsx", ".xlsm")
_ZERO_PADDED = regex.compile(r"0{2,}")
_HIDDEN_ROW = regex.compile(rb"""<(?:\w+:)?row\s[^>]*hidden=["'](?:1|true)""")
_Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, from 0."""


class _Sheet(NamedTuple):
    rows: list[Row]
    is_visible: bool
    merged: list[_Range]
    errors: list[str]
    """Cells such as B7 that show an error."""
    uncalculated: list[str]
    """Cells whose formula has no saved result."""
    hidden: Sequence[int] = ()
    """The rows that are hidden or filtered out, from 1."""


def read_sheet(path: Path, what: str, is_header: IsHeader, name: str | None) -> list[Row]:
    """Read the header and the rows below it, from the named sheet or the only one with a header."""
    sheets = _read_workbook(path, what)
    if name is None:
        sheets = {title: sheet for title, sheet in sheets.items() if sheet.is_visible}
    elif (place := column_position(name, sheets)) is None:
        known = f"Its sheets are {listing(sheets)}.{did_you_mean(name, sheets)}"
        raise RegBayesError(f"{path} has no sheet '{name}'. {known}")
    else:
        sheets = dict([list(sheets.items())[place]])

    headers = {
        title: row for title, x in sheets.items() if (row := _find_header(x.rows, is_header))
    }
    if len(headers) > 1:
        remedy = "Name one with --sheet" if takes_flags(what) else f"Save the {what} by itself"
        raise RegBayesError(f"{path} has tables on the sheets {listing(headers)}. {remedy}.")
    filled = ((title, row) for title, x in sheets.items() for row in x.rows if any(row.cells))
    if (found := next(iter(headers.items()), None) or next(filled, None)) is None:
        return []
    sheet, header = sheets[found[0]], found[1]
    for cells, problem in [
        (sheet.errors, "errors such as #N/A, which are read as that text"),
        (sheet.uncalculated, "formulas without a result; to get one, open and save the workbook"),
    ]:
        if cells:
            message = f"In {path}, the cells {listing(cells, 5)} hold {problem}."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
    is_hidden = set(sheet.hidden).__contains__
    if hidden := [x.line for x in sheet.rows[header.line :] if is_hidden(x.line) and any(x.cells)]:
        message = (
            f"{path} has hidden or filtered rows, {len(hidden):,} in all: {listing(hidden, 5)}. "
            "They are read, and so may be counted and quoted. To leave them out, delete them."
        )
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    above = header.line - 2
    if above >= 0 and begins_survey_header([x.cells for x in sheet.rows[above : above + 3]]):
        header = sheet.rows[above]
    _fill_merged(sheet, header)
    return sheet.rows[header.line - 1 :]


def _find_header(rows: list[Row], is_header: IsHeader) -> Row | None:
    headers = [row for row in rows[:HEADER_SEARCH] if is_header(row.cells)]
    return next((x for x in headers if sum(map(bool, x.cells)) > 1), next(iter(headers), None))


def _fill_merged(sheet: _Sheet, header: Row) -> None:
    """Copy a cell that is merged down several rows into each: the file has it in the first only."""
    for (first, column), (last, _) in sheet.merged:
        if first >= header.line and column < len(header.cells):
            for row in sheet.rows[first + 1 : last + 1]:
                row.cells[column] = sheet.rows[first].cells[column]


def _read_workbook(path: Path, what: str) -> dict[str, _Sheet]:
    """Read every worksheet, by its title."""
    from python_calamine import CalamineWorkbook

    data = read_bytes(path, what)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if suffix_of(path) in _XLSX:
            return _read_xlsx(data, book)
        return _read_values(book, with_merges=suffix_of(path) != ".ods")
    except MemoryError:
        raise
    except Exception as error:  # a damaged workbook fails in many libraries' ways
        raise RegBayesError(
            f"The {what} {path} is not a readable workbook: {error}. "
            "Save it as .xlsx, without a password."
        ) from None


def _read_values(book: Any, with_merges: bool) -> dict[str, _Sheet]:
    """Read calamine's workbook, in which an error is a blank and numbers have no format."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = {}
    for about in (x for x in book.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=with_merges)
        rows = _squared([list(map(cell_text, x)) for x in sheet.to_python(skip_empty_area=False)])
        is_visible = about.visible == SheetVisibleEnum.Visible
        merged = sheet.merged_cell_ranges if with_merges else []
        sheets[about.name] = _Sheet(rows, is_visible, merged, [], [])
    return sheets


def _read_xlsx(data: bytes, layout: Any) -> dict[str, _Sheet]:
    """Read cells with openpyxl, which keeps errors and formats, and the rest with calamine."""
    import openpyxl

    @cache
    def load(data_only: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)

    with warnings.catch_warnings(action="ignore"):  # about styles and charts
        hidden, sheets = _hidden_rows(data), {}
        for sheet in load(False).worksheets:
            values = layout.get_sheet_by_name(sheet.title, load_merged_cells=True)
            read = _read_cells(sheet, lambda: load(True), values)
            sheets[sheet.title] = read._replace(hidden=hidden.get(sheet.title, ()))
        return sheets


def _hidden_rows(data: bytes) -> dict[str, list[int]]:
    """List each sheet's hidden rows. openpyxl is slow at this, so first look if there are any."""
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as package:
        parts = (package.read(x) for x in package.namelist() if "worksheets/" in x)
        if not any(b"hidden=" in x and _HIDDEN_ROW.search(x) for x in parts):
            return {}
    return {
        sheet.title: [number for number, row in sheet.row_dimensions.items() if row.hidden]
        for sheet in openpyxl.load_workbook(io.BytesIO(data)).worksheets
    }


def _read_cells(sheet: Any, load_results: Callable[[], Any], values: Any) -> _Sheet:
    """Read a worksheet's cells as text.

    openpyxl gives formulas or their results, not both, so a sheet with formulas is read twice.
    It leaves escapes such as `_x0041_` as they are, so those cells come from calamine's `values`.
    """

    @cache
    def results() -> Iterator[tuple[int, Any]]:
        calculated = load_results()[sheet.title]
        calculated.reset_dimensions()
        return enumerate(calculated.iter_rows())

    unescaped = cache(lambda: values.to_python(skip_empty_area=False))
    sheet.reset_dimensions()  # some writers state a wrong size
    rows, errors, uncalculated = [], [], []
    for number, written in enumerate(sheet.iter_rows()):
        formulas = [k for k, cell in enumerate(written) if cell.data_type == "f"]
        cells = next(row for n, row in results() if n == number) if formulas else written
        texts = [_displayed(cell) for cell in cells]
        texts = [unescaped()[number][k] or x if "_x" in x else x for k, x in enumerate(texts)]
        errors += [cell.coordinate for cell in cells if cell.data_type == "e"]
        for k in formulas:
            if cells[k].data_type == "n" and cells[k].value is None:
                uncalculated.append(written[k].coordinate)
                formula = written[k].value  # may be prose after "="
                texts[k] = str(getattr(formula, "text", formula))
        rows.append(texts)
    is_visible = sheet.sheet_state == "visible"
    return _Sheet(_squared(rows), is_visible, values.merged_cell_ranges, errors, uncalculated)


def _squared(rows: list[list[str]]) -> list[Row]:
    """Number the rows, and end them all at the last row and column that hold anything."""
    for cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    while rows and not rows[-1]:
        rows.pop()
    width = max(map(len, rows), default=0)
    return [Row(line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1)]


def _displayed(cell: Any) -> str:
    """Return a cell as text. Of number formats it keeps only leading zeros, as in the id 007."""
    text = cell_text(cell.value)
    if cell.data_type == "n" and text.isdigit() and _ZERO_PADDED.fullmatch(cell.number_format):
        return text.zfill(len(cell.number_format))
    return text
