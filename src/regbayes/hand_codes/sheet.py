"""Write a sheet for people to code, as CSV or as a workbook that lists the codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import compress
from operator import not_
from pathlib import Path
from typing import Any

import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.formats.workbook_output import save_workbook, set_text
from regbayes.hand_codes.labels import COPY, NONE
from regbayes.hand_codes.tones import TONE_COLUMNS, TONES
from regbayes.store.run_folder import check_writable
from regbayes.store.writing import write_csv

COLUMNS = ("id", "text", "codes", "coder", "draw_probability", "draw", "codes_offered")
_WIDTHS = {"text": 90, "codes": 32, "draw_probability": 17, "draw": 22}
_INSTRUCTIONS = (
    "Work down the sheet in its order, and skip no row: a part is then still a random sample.",
    f"In 'codes', put semicolons between several codes, and write '{NONE}' if none applies.",
    "In 'coder', write your name if several people code. Leave the other columns as they are.",
)
_OF_COPIES = f"A row marked {COPY} takes the codes of the same text. Leave it in, as it is."
_OF_TONE = (
    "Beside the codes, write the tone: praise, complaint or neutral. If a row's codes differ in "
    "tone, write each after its code instead: 'food: praise; price: complaint'."
)


def check_new_sheet(path: Path) -> None:
    """Refuse a sheet that cannot be written, or that would replace a file."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise RegBayesError(f"A sheet is a .csv or an .xlsx file, and {path} is neither.")
    if path.exists():
        raise RegBayesError(f"{path} exists, and may hold hand codes. Choose another --out.")
    check_writable(path.parent)


def write_sheet(
    table: pd.DataFrame, meanings: Mapping[str, str], path: Path, has_tone: bool = False
) -> None:
    """Write a table that has `COLUMNS`. A workbook also lists each code with its meaning."""
    check_new_sheet(path)
    is_copy = (table["codes"] == COPY).tolist()
    instructions = [*_INSTRUCTIONS, *[_OF_COPIES] * any(is_copy), *[_OF_TONE] * has_tone]
    if has_tone:
        if clashes := [x for x in table.columns if loosely(x) in TONE_COLUMNS]:
            raise RegBayesError(f"--keep {clashes[0]} would clash with a column of the sheet.")
        table = table.copy()
        table.insert(list(table.columns).index("codes") + 1, _tone_heading(meanings), "")
    if path.suffix.lower() == ".csv":
        write_csv(table, path)
        return
    from openpyxl import Workbook
    from openpyxl.styles import Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    rows, codes = book.active, book.create_sheet("Codes")
    rows.title = "To code"
    _fill(rows, table, _WIDTHS)
    listed = pd.DataFrame(
        [*meanings.items(), (NONE, "No code applies.")], columns=["code", "meaning"]
    )
    _fill(codes, listed, {"code": 32, "meaning": 100})
    for line, text in enumerate(["How to code", *instructions], len(listed) + 3):
        codes.cell(line, 2, text).font = Font(bold=text not in instructions)

    lists = [f"Codes!$A$2:$A${len(listed) + 1}", *[f'"{",".join(TONES[::-1])}"'] * has_tone]
    shade = PatternFill("solid", fgColor="FFF8DC")
    for place, offered in enumerate(lists, list(table.columns).index("codes") + 1):
        choices = DataValidation(type="list", formula1=offered, allow_blank=True)
        choices.showErrorMessage = False  # several codes are typed
        rows.add_data_validation(choices)
        cells = [rows.cell(line, place) for line in range(2, len(table) + 2)]
        choices.add(f"{cells[0].coordinate}:{cells[-1].coordinate}")
        for cell in compress(cells, map(not_, is_copy)):
            cell.fill = shade
    faint = Font(color="767676", italic=True)
    for cells in compress(rows.iter_rows(min_row=2), is_copy):
        for cell in cells:
            cell.font = faint
    save_workbook(book, path)


def _tone_heading(codes: Iterable[str]) -> str:
    """Choose a heading for the column of tones that no code has, lest it be read as that code's."""
    return "tones" if "tone" in map(loosely, codes) else "tone"


def _fill(sheet: Any, table: pd.DataFrame, widths: Mapping[str, int]) -> None:
    """Put a table on a worksheet, wrapped, under a header that stays in view."""
    from openpyxl.styles import Alignment, Font

    wrapped = Alignment(wrap_text=True, vertical="top")
    for line, values in enumerate([table.columns, *table.itertuples(index=False)], 1):
        for place, value in enumerate(values, 1):
            cell = sheet.cell(line, place)
            cell.alignment = wrapped
            if isinstance(value, str) and value:
                cell.quotePrefix = place == 1  # an id stays text after an edit
                set_text(cell, value)
            elif value and not pd.isna(value):
                cell.value = value
    for cell in sheet[1]:
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = widths.get(cell.value, 14)
    sheet.freeze_panes = "A2"
