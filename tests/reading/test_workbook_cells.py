"""What a workbook's file holds and its sheet does not show: escapes and hidden rows."""

import openpyxl
import pytest

from regbayes.errors import RegBayesWarning
from regbayes.formats.tables import read_table


def read(tmp_path, texts, hidden=()):
    book = openpyxl.Workbook()
    for row, text in enumerate(["text", *texts], 2):
        book.active.cell(row, 2, text)
        book.active.row_dimensions[row].hidden = text in hidden
    book.save(tmp_path / "a.xlsx")
    return read_table(tmp_path / "a.xlsx", "corpus", lambda x: "text" in x).text.tolist()


def test_escapes_are_read_as_excel_shows_them(tmp_path):
    written = ["_x0041_", "_x005F_x0041_", "a_x000B_b", "_xD83D__xDE00_", "max_x"]
    assert read(tmp_path, written) == ["A", "_x0041_", "a\vb", "😀", "max_x"]


def test_hidden_rows_are_named(tmp_path):
    with pytest.warns(RegBayesWarning, match="hidden or filtered rows, 2 in all: '?4.*5"):
        assert read(tmp_path, "abcd", hidden=["b", "c"]) == list("abcd")
