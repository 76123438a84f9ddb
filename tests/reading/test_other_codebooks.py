"""Codebooks from other programs, and ours exported for them."""

from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from corpora import RULES, two_themes

from regbayes import Codebook, RegBayesError, RegBayesWarning
from regbayes.store.writing import write_csv

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")

SAMPLES = Path(__file__).parent / "samples"


def read(name, content, folder):
    (folder / name).write_text(content, "utf-8")
    return Codebook(folder / name)


def test_liwc():
    pay, boss = ["salar*", "bonus", "wage*", "leadership"], ["manager*", "supervisor", "leadership"]
    assert Codebook(SAMPLES / "liwc/w.dic") == Codebook({"Pay": pay, "Boss": boss})


def test_wordstat():
    work = {"PAY": ["salar*", "bonus"], "BOSS": ["manager*", "supervisor"]}
    expected = Codebook({"WORK": work, "OFFICE": ["parking lot", "desk"]})
    assert Codebook(SAMPLES / "wordstat/w.cat") == expected


DICTIONARIES = {
    "a.dic": "%\n1\tpay (Pay Words)\n\t2\tjob\n%\t\nWage*\t1\t2\t\ncovid 19\t2\n",
    "spaces.txt": "%\n01 pay\n02 job\n%\nwage* 1 2\ncovid 19\t02\n",
    "a.dicx": "DicTerm,pay,job\nwage*,X,X\ncovid 19,,X\n",
    "a.cat": "pay\n   \tWAGE* (1)\njob\n  WAGE* (0.5)\n  COVID_19 (1)\n",
    "bare.CAT": "pay\n\twage*\njob\n\twage*\n\tcovid 19\n",
}


@pytest.mark.parametrize("name", DICTIONARIES)
def test_dictionaries_as_they_are_typed(name, tmp_path):
    expected = Codebook({"pay": ["wage*"], "job": ["wage*", "covid 19"]})
    assert read(name, DICTIONARIES[name], tmp_path) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dic", "%\n1\tpay\n%\nwage\t1\nlike\t(02 134)125/464\n", "conditions .*: like"),
        ("a.dic", "%\n1\tpay\n2\tjob\n%\nwage\t1\n", "without words .*: job"),
        ("a.cat", "pay\n\tWAGE (1)\n\t@LOW [WAGE NEAR LOW /A /S 5] (1)\n", "conditions .*: @LOW"),
    ],
)
def test_what_a_dictionary_loses_is_named(name, content, message, tmp_path):
    with pytest.warns(RegBayesWarning, match=message):
        assert read(name, content, tmp_path) == Codebook("concept pay: wage")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dic", "%\n1\tpay\n%\nwage\t2\n", "line 4: there is no category 2"),
        ("a.dic", "%\n1\tpay\n%\nwage\n", "line 4: 'wage' should be a word and"),
        ("a.dic", "2\nwage/S\npay/D\n", "not a LIWC dictionary"),
        ("a.cat", "WAGE (1)\n", "line 1: indent"),
        ("a.qdc", "<CodeBook><Codes>", "not REFI-QDA"),
    ],
)
def test_bad_files_name_the_cause(name, content, message, tmp_path):
    with pytest.raises(RegBayesError, match=message):
        read(name, content, tmp_path)


@pytest.mark.parametrize("name", ["taguette.csv", "named.csv"])
def test_names_with_descriptions(name):
    assert Codebook(SAMPLES / "qda" / name).definitions == {
        "salary": "Remarks on what people earn",
        "manager": "Remarks on line management",
        "parking": "Remarks on getting to work",
    }


def test_descriptions_may_come_before_the_names(tmp_path):
    found = read("a.csv", "description,name\nOn wages,pay\n", tmp_path)
    assert found.definitions == {"pay": "On wages"}
    assert not found.concepts[0].words


@pytest.mark.parametrize("header", ["tag,description", "Code,Comment", "Name,Memo"])
def test_a_name_defines_a_code_that_has_no_description(header, tmp_path):
    with pytest.warns(RegBayesWarning, match="only a name .*: car_park"):
        found = read("a.csv", f"{header}\npay,On wages\ncar_park,\n", tmp_path)
    assert found.definitions == {"pay": "On wages", "car_park": "car park"}


def test_refi_qda():
    assert Codebook(SAMPLES / "qda/w.qdc").definitions == {"pay": "Remarks on salary"}


def test_a_project_with_one_name_in_two_places(tmp_path):
    good = '<Code name="good"><Description>Liked\nit</Description></Code>'
    codes = f'<Code name="food">{good}</Code><Code name="room">{good}</Code>'
    book = f"<CodeBook><Codes>{codes}</Codes></CodeBook>"
    with ZipFile(tmp_path / "a.qdpx", "w") as archive:
        archive.writestr("a.qde", f'<Project xmlns="urn:QDA-XML:project:1.0">{book}</Project>')
    found = Codebook(tmp_path / "a.qdpx")
    assert found.definitions == {"food.good": "Liked it", "room.good": "Liked it"}
    assert found.parents == {"food": ("food.good",), "room": ("room.good",)}


BOOK = """
concept `pay & perks`: wage*, "a, b", ~"tax cut*", -wager
define `pay & perks`: "What <people> earn, in €"
example `pay & perks`: "We earn too little."
concept all: boss
parent work = `pay & perks`, all
"""


def test_a_codebook_is_exported_as_refi_qda_and_comes_back(cli):
    Path("a.rules").write_text(BOOK, "utf-8")
    cli("export a.rules --out a.qdc")
    (work,) = ElementTree.parse("a.qdc").find("{urn:QDA-XML:codebook:1.0}Codes")
    assert [x.get("name") for x in (work, *work)] == ["work", "pay & perks", "all"]
    assert len({x.get("guid") for x in (work, *work)}) == 3
    assert set(Codebook("a.qdc").statements) == set(Codebook(BOOK).statements)
    Path("a.qdc").write_text("edited")
    assert "exists" in cli("export a.rules --out a.qdc", status=2).stderr


def test_codes_are_exported_for_spss_with_labels(cli):
    Path("a.rules").write_text(BOOK, "utf-8")
    codes = {"pay & perks": [1, None], "all": [0, 1], "work": [1, 1]}
    write_csv(pd.DataFrame({"id": ["007", "@é"], "Work": 1.5, **codes}), Path("codes.csv"))
    cli("export a.rules --codes codes.csv --out a.sav")
    table, about = pyreadstat.read_sav("a.sav")
    assert list(table) == ["id", "Work", "pay_perks", "vall", "work_2"]
    assert table.fillna(9).to_numpy().tolist() == [["007", 1.5, 1, 0, 1], ["@é", 1.5, 9, 1, 1]]
    assert about.column_labels[2:4] == ["pay & perks: What <people> earn, in €", "all"]
    assert about.variable_value_labels["vall"] == {0: "No", 1: "Yes"}


def test_a_table_is_exported_for_excel_with_its_text_as_text(cli):
    table = {"id": ["1", "2"], "zip": ["01", "2"], "é": ["=café", "猫"], "share": [-1e-9, None]}
    write_csv(pd.DataFrame(table), Path("a.csv"))
    cli("export a.csv --out a.xlsx")
    sheet = openpyxl.load_workbook("a.xlsx").active
    assert list(sheet.values) == [tuple(table), *zip(*table.values(), strict=True)]
    assert sheet["C2"].data_type == "s"


def test_a_run_is_exported(cli):
    Path("c.txt").write_text("\n".join(two_themes()))
    Path("a.rules").write_text(RULES)
    cli("fit c.txt --rules a.rules --encoder none --out out")
    cli("export out --out a.sav")
    cli("export out --out a.qdc")
    assert pd.read_spss("a.sav").pets.tolist() == ["Yes"] * 20 + ["No"] * 20
    assert Codebook("a.qdc").topics == ("pets", "money")
