"""The workbook and the data files of a study, read back."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from reviews import CONCEPTS
from studies import FLAGS, sample_of, survey

from regbayes.cli import main
from regbayes.formats.column_types import with_types
from regbayes.study.banner import COUNTED_AND_CORRECTED
from regbayes.study.labels import label_of

TITLE = "=Diners"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two waves, of which the first has a sample."""
    with chdir(folder := tmp_path_factory.mktemp("study")):
        Path("codes.rules").write_text(f"{CONCEPTS}parent the_meal = food, price\n")
        (first, truth), (second, _) = survey(), survey(seed=1)
        first.loc[0, ["liked", "region"]] = "Ask Zebulon about the pasta", "Zanzibar"
        first.assign(day="2027-01-31").to_csv("1.csv", index=False)
        second.assign(day="2027-02-01").to_csv("2.csv", index=False)
        sample_of(truth, 100).to_csv("hand.csv", index=False)
        for command in [
            f"fit 1.csv {FLAGS} --wave Jan --by region --weights weight --score score --out run "
            f"--title {TITLE} --hand-codes hand.csv --random-sample",
            "add run 2.csv --wave Feb",
            "export run --out data.sav",
            "export run --out data.xlsx",
        ]:
            result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
            assert result.exit_code == 0, result.output
    return folder


def table(folder, name):
    return pd.read_csv(folder / "run" / f"{name}.csv", keep_default_na=False)


def all_text(path):
    sheets = openpyxl.load_workbook(path)
    return "\n".join(str(x) for sheet in sheets for row in sheet.values for x in row if x)


def test_the_banners_have_the_figures_of_the_tables_of_prevalence(folder):
    banner, keys = table(folder, "banner").query("wave == ''"), ["code", "by", "group"]
    of_questions = banner.query("question != '' and by == 'all'")
    for name, own in [
        ("respondent_prevalence", banner.query("unit == 'respondents'")),
        ("prevalence", of_questions.assign(by="question", group=of_questions.question)),
    ]:
        shares = table(folder, name).rename(columns={"name": "code"}).replace({"by": {"": "all"}})
        best = shares.drop_duplicates(keys, keep="last").replace("code", "uncorrected")
        both = own.merge(best, on=keys, validate="1:1")
        assert len(both) == len(own) > 0
        for column in ("estimate", "low", "high", "measure", "n"):
            assert both[f"{column}_x"].tolist() == both[f"{column}_y"].tolist()
    assert set(banner.measure) == {"corrected", "uncorrected"}


def test_the_workbook_has_the_banners(folder):
    book, banners = openpyxl.load_workbook(folder / "run/results.xlsx"), table(folder, "banner")
    for number, (_, own) in enumerate(banners.groupby("question", sort=False), 1):
        rows = list(book[f"Table {number}"].values)
        place = {str(x[0]).removesuffix(" (net)"): k for k, x in enumerate(rows)}
        shown = [k for k, x in enumerate(rows[place["Unweighted base"]]) if k and x and x >= 5]
        for code, cells in own.groupby("code"):
            for line, column in [
                (place[label_of(code)], "estimate"),
                (place["Weighted base"], "weighted_base"),
                (place["Effective base"], "effective_base"),
            ]:
                assert [rows[line][k] for k in shown] == pytest.approx(cells[column].tolist())
            letters = rows[place[label_of(code)] + 1]
            assert [letters[k] or "" for k in shown] == cells.higher_than.tolist()
    assert {"Shares", "Waves", "Drivers", "Together", "Answers"} < set(book.sheetnames)
    assert (book["Contents"]["A1"].value, book["Contents"]["A1"].data_type) == (TITLE, "s")
    assert book["Contents"]["A5"].hyperlink.location == "'Table 1'!A1"
    text = all_text(folder / "run/results.xlsx")
    assert COUNTED_AND_CORRECTED in text
    assert not any(x in text for x in ("the_meal", "--", "topic_"))


@pytest.mark.parametrize("name", ["data.sav", "data.xlsx"])
def test_a_count_of_the_data_file_is_the_counted_share(folder, name):
    data = pyreadstat.read_sav(folder / name)[0] if name == "data.sav" else None
    if data is None:
        header, *rows = openpyxl.load_workbook(folder / name)["Data"].values
        data = pd.DataFrame(rows, columns=[x.replace(":", "_") for x in header])
    assert data.id[0] == "0001"
    assert pd.Timestamp(data.day[0]) == pd.Timestamp("2027-01-31")
    assert data.score[:200].tolist() == survey()[0].score.tolist()
    for x in table(folder, "banner").itertuples():
        own = data[data.wave == x.wave] if x.wave else data
        own = own if x.by == "all" else own[own[x.by] == x.group]
        own = own.dropna(subset=(column := f"{x.question}_{x.code}".lstrip("_")))
        assert np.average(own[column], weights=own.weight) == pytest.approx(x.counted)
        assert (len(own), own.weight.sum()) == pytest.approx((x.base, x.weighted_base))


def test_the_syntax_defines_a_set_for_each_question(folder):
    note, *commands = (folder / "data.sps").read_text("utf-8-sig").split("\n\n")
    assert COUNTED_AND_CORRECTED in note.replace("\n* ", " ")
    codes = ["food", "service", "price", "ambience"]
    assert [x.partition("VARIABLES=")[2].rstrip(".").split() for x in commands[:3]] == [
        [prefix + code for code in codes] for prefix in ("liked_", "disliked_", "")
    ]
    assert commands[3:] == ["WEIGHT BY weight.\n"]


@pytest.mark.parametrize("flag", ["--redact", "--no-passages"])
def test_the_clients_files_can_leave_out_what_is_private(folder, cli, flag):
    cli(f"export {folder}/run --out a.xlsx --tables {flag}")
    cli(f"export {folder}/run --out a.html {flag}")
    for secret in ("Zebulon", "Zanzibar", "0001:liked"):
        assert secret in all_text(folder / "run/results.xlsx")
        assert secret not in all_text("a.xlsx") + Path("a.html").read_text("utf-8")
    assert ("Answers" in openpyxl.load_workbook("a.xlsx")) == (flag == "--redact")
    assert "cannot be redacted" in cli(f"export {folder}/run --out b.xlsx {flag}", 2).stderr


def test_edited_syntax_is_not_replaced(folder, cli):
    Path("a.sps").write_text("FREQUENCIES food.")
    assert "a.sps exists" in cli(f"export {folder}/run --out a.sav", 2).stderr
    assert "--question" in cli("export . --out a.html", 2).stderr


def test_an_spss_files_labels_come_back(cli):
    Path("codes.rules").write_text(CONCEPTS)
    given = survey(60)[0].assign(region=[1.0, 2.0, np.nan] * 20).rename(columns={"score": "Q1.1"})
    labels, values = {"liked": "What's good?", "region": "Where?"}, {"region": {1: "N/A"}}
    pyreadstat.write_sav(given, "in.sav", column_labels=labels, variable_value_labels=values)
    cli(f"fit in.sav {FLAGS} --out run")
    cli("export run --out out.sav")
    data, about = pyreadstat.read_sav("out.sav")
    pd.testing.assert_frame_equal(data.iloc[:, :6], pyreadstat.read_sav("in.sav")[0])
    assert list(data)[6] == "liked_food"
    assert about.variable_value_labels["region"] == values["region"]
    assert labels.items() < about.column_names_to_labels.items()
    assert "LABEL='What''s good?'" in Path("out.sps").read_text("utf-8-sig")


def test_a_long_files_respondents_are_counted_by_their_first_rows(cli):
    Path("codes.rules").write_text(CONCEPTS)
    long = survey(80)[0].melt("id", ["liked", "disliked"], "question", "text")
    long.rename(columns={"id": "who"}).to_csv("long.csv", index=False)
    cli("fit long.csv --respondent who --rules codes.rules --encoder none --out run")
    cli("export run --out out.sav")
    data = pyreadstat.read_sav("out.sav")[0]
    shares = table(Path(), "banner").query("code == 'food'").set_index("question").estimate
    assert data[data.is_first_row == 1].food.mean() == pytest.approx(shares[""])
    assert data[data.question == "liked"].text_food.mean() == pytest.approx(shares["liked"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "0.12345678901234568", "NA"], [1, 0.12345678901234568, np.nan]),
        (["31/01/2024", "01/02/2024"], [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]),
        (["2024-03-01 10:30:00", ""], [pd.Timestamp("2024-03-01 10:30"), pd.NaT]),
        (["31 Jan 2024"], [pd.Timestamp("2024-01-31")]),
        (["007", "12"], None),
        (["12345678901234567", "1"], None),
        (["2.1", "2.10"], None),
        (["1,2", "2"], None),
        (["3", "Don't know"], None),
        (["NA", ""], None),
        (["03/01/2024", "01/02/2024"], None),
        (["2024-02-30"], None),
    ],
)
def test_a_column_gets_a_type_only_if_nothing_is_lost(cells, expected):
    found = with_types(pd.DataFrame({"x": cells})).x.tolist()
    assert pd.Series(found).equals(pd.Series(expected or cells))


def test_a_weight_on_one_of_a_respondents_rows_is_on_all_in_the_data_file(cli):
    Path("codes.rules").write_text(CONCEPTS)
    long = survey(80)[0].melt(["id", "weight", "region"], ["liked", "disliked"], "question", "text")
    long.loc[:79, ["weight", "region"]] = None
    long.to_csv("long.csv", index=False)
    flags = "--respondent id --weights weight --by region --rules codes.rules --encoder none"
    cli(f"fit long.csv {flags} --out run")
    cli("export run --out out.sav")
    data = pyreadstat.read_sav("out.sav")[0].query("is_first_row == 1 and region == 'North'")
    data = data.dropna(subset="food")
    shares = table(Path(), "respondent_prevalence").query("name == 'food' and group == 'North'")
    assert np.average(data.food, weights=data.weight) == pytest.approx(shares.estimate.item())
