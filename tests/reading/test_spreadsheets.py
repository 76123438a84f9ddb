"""Workbooks, numbers, ids and stop words as spreadsheets save them."""

import csv
import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
from corpora import two_themes

from regbayes import Codebook, RegBayesError, RegBayesWarning
from regbayes.analysis.held_out import read_target
from regbayes.constraints.metadata import documents_passing
from regbayes.formats.corpus_file import read_corpus
from regbayes.formats.word_file import read_word_file
from regbayes.logic.mistakes import Mistake


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def passing(test, cells):
    (claim,) = Codebook(f"topics a\ndocseed: {test} -> a").claims
    return documents_passing(claim.test, pd.DataFrame({"x": cells})).tolist()


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = workbook(
        [
            ["Survey"],
            [],
            ["ID", "Text", "party", "day"],
            [7, "one_x000D_\ntwo", "R", datetime(2024, 1, 31)],
            [1.2e17, 1990, None, None],
        ]
    )
    book.active["A4"].number_format = "000"
    book.active.merge_cells("A1:D1")
    book.active.merge_cells("C4:C5")
    book.create_sheet("Notes", 0).append(["Collected in May"])
    book.copy_worksheet(book["Sheet"]).sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert read_corpus(tmp_path / "a.xlsx").frame.to_numpy().tolist() == [
        ["007", "one\r\ntwo", "R", "2024-01-31"],
        ["120000000000000000", "1990", "R", ""],
    ]


@pytest.mark.parametrize(
    ("cell", "message"), [("#NAME?", "A3 hold errors"), ("=) so glad", "A3 hold formulas")]
)
def test_errors_and_formulas_without_a_result_are_kept_and_named(cell, message, tmp_path):
    workbook([["text"], ["one"], [cell]]).save(tmp_path / "a.xlsx")
    with pytest.warns(RegBayesWarning, match=message):
        assert read_corpus(tmp_path / "a.xlsx").frame.text.tolist() == ["one", cell]


@pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")
def test_a_formula_is_read_as_its_saved_result(tmp_path):
    workbook([["text", "n"], ["one", 1], [], ["two", "=1+1"], ["six", 6], ["two", "=1+1"]]).save(
        tmp_path / "a.xlsx"
    )
    with ZipFile(tmp_path / "a.xlsx") as old, ZipFile(tmp_path / "b.xlsx", "w") as new:
        for part in old.namelist():  # as a spreadsheet would, after calculating
            new.writestr(part, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>2</v>", old.read(part)))
    assert read_corpus(tmp_path / "b.xlsx").frame.n.tolist() == ["1", "", "2", "6", "2"]


def test_the_types_of_parquet(tmp_path):
    columns = {
        "id": pd.array([2**60 + 1, None], "Int64"),
        "text": pd.Categorical(["one", None]),
        "day": pd.to_datetime(["2024-01-31", None]),
        "price": [Decimal("1.50"), None],
    }
    pd.DataFrame(columns).set_index("id").to_parquet(tmp_path / "a.parquet")
    corpus = read_corpus(tmp_path / "a.parquet", keep=["text", "day", "price"])
    assert corpus.labels.to_numpy().tolist() == [
        [str(2**60 + 1), "one", "2024-01-31", "1.50"],
        ["", "", "", ""],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0", r"Save it as .*\.xlsx"),
        ("a.ods", b"PK\x03\x04", r"Save it as .*\.xlsx"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0", r"Save it as \.xlsx, without a password"),
        ("a.csv", b"PK\x03\x04", r"end its name in \.xlsx"),
    ],
)
def test_unreadable_workbooks_are_refused_with_a_remedy(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RegBayesError, match=message):
        read_corpus(tmp_path / name)


@pytest.mark.parametrize(
    "cells",
    [
        [1234, 0.5, -3],
        ["1,234", "0.5", "-3"],
        ["1.234", "0,5", "−3"],
        ["1\u202f234,00 €", "0,50 €", "-3,00 €"],
        ["$1,234.00", "$.50", "($3.00)"],
        ["1,234E3", "0,05E1", "3-"],
    ],
)
def test_rules_and_targets_read_numbers_in_either_convention(cells):
    assert passing("x in (1234, -3)", [*cells, "NA"]) == [True, False, True, False]
    if "(" not in str(cells) and "3-" not in cells:
        assert read_target("y", pd.Series(cells), None, Codebook()).task == "regression"
    assert read_target("y", pd.Series(cells), "regression", Codebook()).y.tolist() == [
        1234,
        0.5,
        -3,
    ]


def test_numbers_that_nothing_settles_get_a_message():
    with pytest.raises(RegBayesError, match=r"'1,234' in row 2, which may be 1234 or 1\.234"):
        passing("x > 5", ["7", "1,234"])
    with pytest.warns(RegBayesWarning, match=r"read as 1\.234, not 1234"):
        assert passing("x > 5", ["7", "1.234"]) == [True, False]
    with pytest.warns(RegBayesWarning, match=r"'45%' is read as 0\.45"):
        assert passing("x > 0.4", ["45%", "5%"]) == [True, False]
    with pytest.raises(RegBayesError, match="'2,5' in row 3"):
        read_target("y", pd.Series(["1.5", "0.25", "2,5"]), None, Codebook())


def test_text_and_dates_in_tests():
    assert passing('x == "O\'Brien é"', ["O’Brien\u00a0e\u0301", "O"]) == [True, False]
    with pytest.raises(Mistake, match="a date written as 2024-01-31"):
        passing('x == "2024-01-31"', ["31/01/2024"])


def test_ids_come_back_as_typed_unless_a_spreadsheet_would_run_them(cli):
    ids = ["007", "NA", "1.0", "1e5", "null", "-5", "a,b", "007", "", "=1+1", "@me"]
    pd.DataFrame({"id": ids, "text": two_themes()[:11]}).to_csv("c.csv", index=False)
    assert "more than once: '007'" in cli("fit c.csv --topics 2 --out out").stderr
    for name in ("documents", "codes"):
        with Path(f"out/{name}.csv").open(newline="") as file:
            assert [row["id"] for row in csv.DictReader(file)] == [*ids[:-2], "'=1+1", "'@me"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# Mine\r\nthe | an article\r\nword  # too\r\ndon't\r\n"),
        ("a.txt", "['the', 'word', \"don't\"]"),
        ("a.json", '["the", "word", "don\'t"]'),
        ("a.yaml", "- the\n- word\n- don't\n"),
        ("a.csv", "the\nword\ndon't\n"),
        ("a.csv", "the,word,don't\n"),
        ("a.csv", "Stop words\nthe\nword\ndon't\n"),
        ("a.csv", "word;lexicon\nthe;SMART\nword;SMART\ndon't;onix\n"),
    ],
)
def test_stop_word_files(name, content, tmp_path):
    (tmp_path / name).write_text(content, "utf-16")
    assert read_word_file(tmp_path / name) == ["the", "word", "don't"]


def test_stop_words_in_a_workbook(tmp_path):
    book = workbook([["Our list"], [], ["Word"], ["the"], ["of"]])
    for _ in ("alone", "behind a sheet of notes"):
        book.save(tmp_path / "a.xlsx")
        assert read_word_file(tmp_path / "a.xlsx") == ["the", "of"]
        book.create_sheet(index=0).append(["Collected in May"])
