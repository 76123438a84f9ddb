"""Sheets that are laid out to be read and printed, with titles, spanning headings and notes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

Style: TypeAlias = Literal["text", "title", "note", "heading", "label", "figure", "base", "letters"]
_INK, _PALE, _GREY, _RULE = "1F3A5F", "EAF0F7", "5F6B78", "C9D1DA"
_LINE_HEIGHT, _TALLEST, _PAGE_WIDTH = 15, 409, 210


class SheetCell(NamedTuple):
    """What one cell holds, and how it looks."""

    value: Any = None
    style: Style = "text"
    number_format: str = "General"
    span: int = 1
    """The columns that it is merged across."""
    indent: int = 0
    is_strong: bool = False
    is_doubtful: bool = False
    """Then it is in grey italics."""
    opens: bool = False
    """It is the first of a group of columns, and has a line on its left."""
    has_line: bool = True
    """Below it, in a table."""
    link: str = ""
    """The name of a sheet that a click on it opens."""


class SheetLayout(NamedTuple):
    name: str
    rows: Sequence[Sequence[SheetCell]]
    widths: Sequence[float]
    """Of the columns, in characters."""
    n_header_rows: int = 0
    """These and the first column stay in view, and are on every printed page."""
    page_breaks: Sequence[int] = ()
    """The columns after which a page ends, from 1. With none, the sheet is fitted to the page."""


def set_up(page: Any, layout: SheetLayout) -> None:
    """Size, merge and freeze an empty sheet. Excel does not fit a row to a merged cell's text."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.cell_range import CellRange, MultiCellRange
    from openpyxl.worksheet.page import PageMargins
    from openpyxl.worksheet.pagebreak import Break

    for place, width in enumerate(layout.widths, 1):
        page.column_dimensions[get_column_letter(place)].width = width
    merged = []
    for number, row in enumerate(layout.rows, 1):
        start, n_lines = 0, 0.7 if row and row[-1].style == "letters" else 1.0
        for x in row:
            if x.span > 1:
                merged.append(CellRange(None, start + 1, number, start + x.span, number))
            if isinstance(x.value, str):
                scale = {"title": 1.5, "letters": 0.7}.get(x.style, 1)
                room = (sum(layout.widths[start : start + x.span]) - 1 - 2 * x.indent) / scale
                n_lines = max(n_lines, scale * math.ceil(len(x.value) / room))
            start += x.span
        page.row_dimensions[number].height = min(_LINE_HEIGHT * n_lines + 2, _TALLEST)
    page.merged_cells = MultiCellRange(merged)
    page.sheet_view.showGridLines = False
    page.page_setup.orientation, page.page_setup.fitToHeight = "landscape", 0
    page.page_setup.fitToWidth = math.ceil(sum(layout.widths) / _PAGE_WIDTH)
    page.page_setup.scale, page.page_margins = 60, PageMargins(0.5, 0.5, 0.5, 0.5)
    page.sheet_properties.pageSetUpPr.fitToPage = not layout.page_breaks
    for column in layout.page_breaks:
        page.col_breaks.append(Break(column))
    if layout.n_header_rows:
        page.freeze_panes = f"B{layout.n_header_rows + 1}"
        page.print_title_rows, page.print_title_cols = f"1:{layout.n_header_rows}", "A:A"


def dress(cell: Any, entry: SheetCell) -> None:
    """Give an openpyxl cell the entry's look."""
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    style, line = entry.style, Side("thin", _RULE)
    is_faint = entry.is_doubtful or style in ("note", "base")
    colours = {"title": _INK, "heading": "FFFFFF", "letters": "B3401F"}
    cell.font = Font(
        "Calibri",
        sz={"title": 15, "note": 10, "letters": 9}.get(style, 11),
        b=entry.is_strong or style in ("title", "heading"),
        i=entry.is_doubtful,
        u="single" if entry.link else None,
        color=colours.get(style, _GREY if is_faint else "000000"),
    )
    is_centred = style in ("heading", "figure", "base", "letters")
    cell.alignment = Alignment(
        "center" if is_centred else "left", "center", wrap_text=True, indent=entry.indent
    )
    cell.number_format = entry.number_format
    if style not in ("text", "title", "note"):
        cell.border = Border(line if entry.opens else None, bottom=line if entry.has_line else None)
        if style == "heading" or entry.is_strong:
            cell.fill = PatternFill("solid", _INK if style == "heading" else _PALE)
