"""Tables as survey tools, statistics packages and other programs export them."""

import csv
import shutil
import sys
from contextlib import nullcontext
from datetime import date
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from regbayes import Codebook, RegBayesError, RegBayesWarning
from regbayes.analysis.held_out import read_target
from regbayes.formats.corpus_file import read_corpus

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")

SAMPLES = Path(__file__).parent / "samples"
WORDING = "What should change about pay or your manager?"
FIRST = "No bonus and my wages fell behind inflation. A higher salary would cover the rent."


def read(path, text=(), **options):
    corpus = read_corpus(path, text=[text] if text else [], **options)
    return corpus.labels.assign(text=corpus.frame[corpus.text_columns[0]]).to_numpy().tolist()


def saved(rows, path):
    if path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, index=False, header=False)
    else:
        with path.open("w", newline="", encoding="utf-16") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(rows)
    return path


@pytest.mark.parametrize("name", ["q.csv", "q.xlsx"])
@pytest.mark.parametrize(("text", "site"), [("Q2", "Which site?"), (WORDING, "Q1")])
def test_qualtrics_columns_have_their_names_and_their_wording(name, text, site):
    rows = read(SAMPLES / "qualtrics" / name, text, id_column="ResponseId", keep=[site])
    assert [x[:2] for x in rows] == [[f"R_{n:03}", ["South", "North"][n % 2]] for n in range(1, 31)]
    assert rows[0][2] == FIRST


@pytest.mark.parametrize("how", ["--no-stream", "--stream"])
def test_a_fit_groups_by_either_name(how, cli):
    shutil.copy(SAMPLES / "qualtrics/q.csv", "q.csv")
    Path("c.rules").write_text("concept pay: salary, bonus\nconcept boss: manager, supervisor")
    Path("q.csv").write_text(Path("q.csv").read_text().replace("Which site?", "Site?"))
    cli(f"fit q.csv --rules c.rules --text Q2 --by Site? --encoder none --out out {how}")
    shares = pd.read_csv("out/prevalence.csv").query("by == 'Q1'")
    assert set(zip(shares.group, shares.n, strict=True)) == {("North", 15), ("South", 15)}


HEADERS = {
    "chosen columns": [["Q1", "Q2"], ["Site", "Why?"], ['{"ImportId":"QID1"}', '{"ImportId":"2"}']],
    "legacy": [["V1", "Q2"], ["ResponseID", "Why?"]],
    "retyped": [["start_date", "Q2"], ["Start Date", "Why?"]],
    "in German": [["ResponseId", "Q2"], ["Antwort-ID", "Why?"]],
    "SurveyMonkey": [["Respondent ID", "Why?"], ["", "Open-Ended Response"]],
    "its choices": [["Respondent ID", "Collector ID", "Pick", ""], ["", "", "Pay", "Why?"]],
}


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".xlsx"])
@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_no_header_row_becomes_a_document(header, suffix, tmp_path):
    answers = [["R_1"] * (len(header[0]) - 1) + [text] for text in ("one", "two")]
    path = saved([*header, *answers], tmp_path / f"a{suffix}")
    assert read(path, "Why?") == [["1", "one"], ["2", "two"]]


def test_another_tools_second_header_is_left_out_with_a_warning(tmp_path):
    rows = [[n, "2024-01-31", "fine"] for n in range(6)]
    path = saved([["CASE", "T", "A1"], ["Number", "Began", "Why"], *rows], tmp_path / "a.csv")
    with pytest.warns(RegBayesWarning, match="'Number'.* second header"):
        assert len(read(path, "A1")) == 6
    saved([["CASE", "T", "A1"], ["n/a", "unknown", "Why?"], *rows], path)
    assert len(read(path, "A1")) == 7


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
@pytest.mark.parametrize(
    "texts", [['"Great" service', 'a 5" nail'], ['"Open', 'shut"'], ['"Never closed', "b"]]
)
def test_a_quote_is_text_in_a_table_that_does_not_quote(name, texts, tmp_path):
    lines = ["Export of 2024", "", f"id\ttext\t{WORDING}", *(f"7{x[0]}\t{x}\tz" for x in texts)]
    (tmp_path / name).write_text("\n".join(lines))
    assert [x[1] for x in read(tmp_path / name)] == texts


def test_a_quote_does_not_join_two_cells(tmp_path):
    (tmp_path / "a.tsv").write_text('title\ttext\n"So\tgood"\n')
    assert read(tmp_path / "a.tsv") == [["1", 'good"']]


def test_a_text_file_that_may_be_a_table_says_so(tmp_path):
    (tmp_path / "a.txt").write_text("TI\tAB\nOne\tfirst\n")
    with pytest.warns(RegBayesWarning, match="--text"):
        assert len(read(tmp_path / "a.txt")) == 2
    assert read(tmp_path / "a.txt", "AB") == [["1", "first"]]
    with pytest.raises(RegBayesError, match="Its columns are TI, AB"):
        read(tmp_path / "a.txt", "abstract")


@pytest.mark.parametrize("name", ["answers.xls", "answers.ods"])
def test_other_workbooks(name):
    assert read(SAMPLES / name, keep=["site", "day", "score"]) == [
        ["007", "North", "2024-01-31", "4", 'Café, "quoted"'],
        ["8", "North", "2024-02-01", "2.5", "two\nlines"],
    ]


@pytest.mark.parametrize("name", ["s.sav", "s.dta"])
def test_spss_and_stata(name):
    rows = read(SAMPLES / "spss-stata" / name)
    assert [x[0] for x in rows] == [str(n) for n in range(1, 31)]
    assert rows[0][1] == FIRST


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels_name_groups_and_columns(suffix, tmp_path):
    long = "é long answer " * 60 + "ends"
    table = pd.DataFrame({"site": [1, 3, None], "day": date(2024, 1, 31), "q": [long, "", "b"]})
    getattr(pyreadstat, f"write_{suffix}")(
        table,
        path := tmp_path / f"a.{suffix}",
        column_labels={"q": "Why?"},
        variable_value_labels={"site": {1: "North", 2: "South"}},
    )
    assert read(path, "Why?", keep=["site", "site.value", "day"]) == [
        ["1", "North", "1", "2024-01-31", long],
        ["2", "3", "3", "2024-01-31", ""],
        ["3", "", "", "2024-01-31", "b"],
    ]


def test_values_that_spss_calls_missing_are_blank(tmp_path):
    table = pd.DataFrame({"age": [40, 99], "text": ["a", "b"]})
    pyreadstat.write_sav(table, tmp_path / "a.sav", missing_ranges={"age": [99]})
    assert read(tmp_path / "a.sav", keep=["age"]) == [["1", "40", "a"], ["2", "", "b"]]


def test_a_damaged_file_and_a_missing_extra_are_named(tmp_path, monkeypatch):
    (tmp_path / "a.sav").write_bytes((SAMPLES / "spss-stata/s.sav").read_bytes()[:200])
    with pytest.raises(RegBayesError, match=r"a\.sav cannot be read"):
        read(tmp_path / "a.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(RegBayesError, match=r"regbayes\[spss\]"):
        read(tmp_path / "a.sav")


@pytest.mark.parametrize("both", ["food;service", "service | food", "food, service"])
def test_a_target_lists_labels_as_hand_codes_do(both):
    cells = pd.Series(["food", both, "service", "", "none"], dtype=object)
    y = read_target("codes", cells, None, Codebook()).y
    assert y.fillna(-1).to_dict("list") == {"food": [1, 1, 0, -1, 0], "service": [0, 1, 1, -1, 0]}


def test_a_class_may_have_a_comma():
    cells = pd.Series(["Yes, often", "Yes", "No"], dtype=object)
    assert read_target("answer", cells, None, Codebook()).y.tolist() == cells.tolist()


@pytest.mark.parametrize(
    "first",
    [
        ["R9", "Refused", "Refused", "Why?"],
        ["x", "Refused", "Don't know", "late"],
        ["x", "REFUSED", "Prefer not to say", "late"],
        ["R9", "my age", "a lot", "late"],
        ["x", "twenty", "a lot", "late"],
    ],
)
def test_a_first_respondent_with_words_for_numbers_is_data(tmp_path, first):
    rows = [[f"R{n}", 30 + n % 3, 900 - n, f"fine {n}"] for n in range(6)]
    path = saved([["case", "age", "pay", "A1"], first, *rows], tmp_path / "a.csv")
    with pytest.warns(RegBayesWarning, match="as data") if "twenty" in first else nullcontext():
        assert len(read(path, "A1")) == 7


def test_a_markdown_fence_is_no_respondent(tmp_path):
    (tmp_path / "a.csv").write_text("```csv\nid,text\n1,fine\n```\n")
    assert read(tmp_path / "a.csv") == [["1", "fine"]]
