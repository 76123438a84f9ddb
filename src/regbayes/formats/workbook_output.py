"""Write tables as the sheets of an Excel workbook, in which text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd
import regex

from regbayes.store.writing import as_inert, replacing

_LONGEST_CELL, _LONGEST_NAME, _USUAL_WIDTH = 32_767, 28, 12
_CUT = " [The rest does not fit in a cell.]"
_ILLEGAL = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\p{Cs}]")


class Sheet(NamedTuple):
    name: str
    table: pd.DataFrame
    formats: Mapping[str, str] = MappingProxyType({})
    """Excel's number format, by column."""


def write_workbook(sheets: Iterable[Sheet], widths: Mapping[str, int], path: Path) -> None:
    """Write each table that has rows, under a header that stays in view and filters."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def cell(value: Any, number_format: str | None = None) -> Any:
        if isinstance(value, str):
            set_text(found := WriteOnlyCell(page), value)
        elif number_format and value is not None:
            (found := WriteOnlyCell(page, value)).number_format = number_format
        else:
            return value
        return found

    book = Workbook(write_only=True)
    for name, table, formats in (x for x in sheets if len(x.table)):
        page = book.create_sheet(regex.sub(r"[\\/*?:\[\]'\p{C}]", " ", name)[:_LONGEST_NAME])
        header = [cell(str(column)) for column in table.columns]
        for place, title in enumerate(header, 1):
            title.font, letter = Font(bold=True), get_column_letter(place)
            usual = max(_USUAL_WIDTH, len(title.value) + 4)
            page.column_dimensions[letter].width = widths.get(title.value, usual)
        page.freeze_panes, page.auto_filter.ref = "A2", f"A1:{letter}{len(table) + 1}"
        page.append(header)
        kinds = [formats.get(column) for column in table.columns]
        for row in table.astype(object).where(table.notna(), None).to_numpy().tolist():
            page.append(list(map(cell, row, kinds)))
    with replacing(path) as file:
        book.save(file)


def set_text(cell: Any, text: str) -> None:
    """Put text in a cell so that Excel never runs it, even after an edit."""
    text = _ILLEGAL.sub(" ", text)
    cell.value = text[: _LONGEST_CELL - len(_CUT)] + _CUT if len(text) > _LONGEST_CELL else text
    cell.data_type = "s"
    if as_inert(text) != text:
        cell.quotePrefix = True
