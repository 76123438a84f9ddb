"""Write tables as the sheets of an Excel workbook, in which text stays text."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.formats.workbook_layout import SheetCell, SheetLayout, dress, set_up
from regbayes.store.writing import as_inert, replacing

_LONGEST_CELL, _LONGEST_NAME, _USUAL_WIDTH = 32_767, 28, 12  # the first two in UTF-16 units
_MOST_ROWS, _MOST_COLUMNS, _WIDEST = 1_048_575, 16_384, 60
_CUT = " [The rest does not fit in a cell.]"
_ILLEGAL = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\p{Cs}]")
_ESCAPE = regex.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads `_x0041_` as "A"
_NOT_IN_A_NAME = regex.compile(rf"[\\/*?:\[\]'\p{{C}}]|{_ESCAPE.pattern}")


class Sheet(NamedTuple):
    name: str
    table: pd.DataFrame
    formats: Mapping[str, str] = MappingProxyType({})
    """Excel's number format, by column."""


def write_workbook(
    sheets: Iterable[Sheet | SheetLayout], widths: Mapping[str, int], path: Path
) -> None:
    """Write each layout, and each table that has rows, under a header that filters."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book, fills = Workbook(write_only=True), dict[Any, Callable[[], None]]()
    for sheet in (x for x in sheets if isinstance(x, SheetLayout) or len(x.table)):
        n_rows, n_columns = (
            (len(sheet.rows), len(sheet.widths))
            if isinstance(sheet, SheetLayout)
            else sheet.table.shape
        )
        if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
            raise RegBayesError(
                f"{path} cannot be written: '{sheet.name}' has {n_rows:,} rows and {n_columns:,} "
                f"columns, and a sheet takes {_MOST_ROWS:,} and {_MOST_COLUMNS:,}."
            )
        name = _cut(_NOT_IN_A_NAME.sub(" ", sheet.name), _LONGEST_NAME)
        page = book.create_sheet(name.strip() or None)
        if isinstance(sheet, SheetLayout):
            set_up(page, sheet)
            fills[page] = partial(_fill_layout, page, sheet)
            continue
        for place, title in enumerate(map(str, sheet.table.columns), 1):
            dates = _date_format(sheet.table.iloc[:, place - 1]) or ""
            usual = max(_USUAL_WIDTH, len(title) + 4, len(dates) + 1)
            letter = get_column_letter(place)
            page.column_dimensions[letter].width = widths.get(title, min(usual, _WIDEST))
        page.freeze_panes, page.auto_filter.ref = "A2", f"A1:{letter}{len(sheet.table) + 1}"
        fills[page] = partial(_fill_table, page, sheet)
    save_workbook(book, path, lambda page: fills[page]())


def _fill_table(page: Any, sheet: Sheet) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font

    def cell(value: Any, number_format: str | None = None) -> Any:
        if isinstance(value, str):
            set_text(found := WriteOnlyCell(page), value)
        elif number_format and value is not None:
            (found := WriteOnlyCell(page, value)).number_format = number_format
        else:
            return value
        return found

    _, table, formats = sheet
    header = [cell(str(column)) for column in table.columns]
    for title in header:
        title.font = Font(bold=True)
    page.append(header)
    kinds = [formats.get(name) or _date_format(column) for name, column in table.items()]
    for row in table.astype(object).where(table.notna(), None).to_numpy().tolist():
        page.append([cell(*x) for x in zip(row, kinds, strict=True)])


def _date_format(column: pd.Series) -> str | None:
    if not pd.api.types.is_datetime64_any_dtype(column):
        return None
    return "yyyy-mm-dd" if column.dt.normalize().equals(column) else "yyyy-mm-dd hh:mm:ss"


def _fill_layout(page: Any, layout: SheetLayout) -> None:
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.worksheet.hyperlink import Hyperlink

    @cache
    def style(look: SheetCell) -> Any:
        dress(model := WriteOnlyCell(page), look)
        return model._style

    def cell(entry: SheetCell) -> Any:
        found = Cell(page, 1, 1, style_array=style(entry._replace(value=None)))
        if isinstance(entry.value, str):
            set_text(found, entry.value)
        elif pd.notna(entry.value):
            found.value = entry.value
        if entry.link:
            found.hyperlink = Hyperlink("", location=f"'{entry.link}'!A1")
        return found

    for row in layout.rows:
        spread = (y for x in row for y in [x, *[x._replace(value=None)] * (x.span - 1)])
        page.append(list(map(cell, spread)))


def save_workbook(book: Any, path: Path, fill: Callable[[Any], None] | None = None) -> None:
    """Save an openpyxl workbook. `fill` appends the rows to each sheet of a write-only one.

    openpyxl's own `save` puts every sheet in a named temporary file, where a kill would leave the
    texts. Here each goes straight into the archive, which is small enough for memory.
    """
    from openpyxl.worksheet._writer import WorksheetWriter
    from openpyxl.writer.excel import ExcelWriter

    class Writer(ExcelWriter):
        def write_worksheet(self, page: Any) -> None:
            with archive.open(page.path[1:], "w") as part:
                writer = WorksheetWriter(page, part)
                if fill is None:
                    writer.write()
                else:
                    vars(page)["_writer"] = writer
                    writer.write_top()
                    fill(page)
                    page.close()
            self.manifest.append(page)

    archive = ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED)
    try:
        Writer(book, archive).save()
    except RuntimeError as error:  # zipfile's, for a part of over 2 GB
        raise RegBayesError(f"{path} cannot be written: a sheet is too large.") from error
    with replacing(path) as file:
        file.write(packed.getbuffer())


def set_text(cell: Any, text: str) -> None:
    """Put text in a cell so that Excel shows it as it is and never runs it, even after an edit."""
    text = _ESCAPE.sub("_x005F_", _ILLEGAL.sub(" ", text))
    if 2 * len(text) > _LONGEST_CELL and _cut(text, _LONGEST_CELL) != text:
        text = _cut(text, _LONGEST_CELL - len(_CUT)) + _CUT
    cell.value, cell.data_type = text, "s"
    if as_inert(text) != text:
        cell.quotePrefix = True


def _cut(text: str, n_units: int) -> str:
    """Cut a text to a length as Excel counts it: in UTF-16, where most emoji take two units."""
    return text.encode("utf-16-le")[: 2 * n_units].decode("utf-16-le", "ignore")
