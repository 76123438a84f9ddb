import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from corpora import RULES, fit, two_themes

from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.shares.sampling import draw_at_random

TEXTS = ["=cat + dog\x07", "#N/A", "", *two_themes(49)][:100]
IDS = ["-a", *(f"{k:03}" for k in range(1, 100))]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    fit(TEXTS, RULES + 'define pets: "Animals at home."').save(folder / "model.regbayes")
    return folder


@pytest.fixture
def sample(cli, saved):
    shutil.copytree(saved, "run")
    table = pd.DataFrame({"id": IDS, "text": TEXTS, "region": ["n"] * 75 + ["s"] * 25})
    table.to_csv("corpus.csv", index=False)
    return lambda flags, status=0: cli(f"sample run corpus.csv {flags}", status)


def read(name):
    return pd.read_csv(name, dtype={"id": str}, keep_default_na=False)


def test_each_row_is_drawn_with_its_stated_probability():
    random, strata = np.random.default_rng(0), np.repeat([0, 1, 2], [5, 40, 255])
    is_open, totals = np.arange(300) % 10 > 0, np.zeros(300)
    for _ in range(1000):
        rows, probability = draw_at_random(is_open, 80, random, strata)
        totals[rows] += 1 / probability
    assert np.bincount(strata[rows]).tolist() == [4, 22, 54]
    np.testing.assert_allclose(totals / 1000, is_open, atol=0.25)


def test_sheets_are_blind_random_and_combine(sample):
    result = sample("--n 30 --out a.csv --seed 1")
    first = read("a.csv")
    assert list(first) == [
        "id",
        "text",
        "codes",
        "coder",
        "draw_probability",
        "draw",
        "codes_offered",
    ]
    assert (first.codes == "").all()
    assert not first.id.is_monotonic_increasing
    assert "needs about 49 more" in result.stdout  # 1 / (1 / 384 + 1 / 99) rows in all
    sample("--n 30 --out same.csv --seed 1")
    assert Path("same.csv").read_bytes() == Path("a.csv").read_bytes()

    sample("--n 36 --out b.csv --seed 1 --hand-codes a.csv")
    paths = [Path("a.csv"), Path("b.csv")]
    for path in paths:
        read(path).assign(codes="pets").to_csv(path, index=False)
    hand = read_hand_codes(paths, IDS, CodeNames(["pets", "money"], {}, None))
    np.testing.assert_allclose(hand.draw_probability, [66 / 99] * 66, rtol=1e-5)


def test_a_workbook_keeps_text_and_ids_and_is_read_back(sample):
    assert "Only 99 rows" in sample("--n 500 --out a.xlsx --keep region").stderr
    book = openpyxl.load_workbook("a.xlsx")
    rows = {row[0].value: row for row in book["To code"].iter_rows(min_row=2)}
    assert [(rows[x][2].value, rows[x][2].data_type) for x in IDS[:2]] == [
        ("=cat + dog ", "s"),
        ("#N/A", "s"),
    ]
    assert list(book["Codes"].values)[1:3] == [
        ("pets", "Animals at home."),
        ("money", "Words such as bank."),
    ]
    for row in list(rows.values())[:33]:
        row[3].value = "money"
    book.save("a.xlsx")
    hand = read_hand_codes([Path("a.xlsx")], IDS, CodeNames(["pets", "money"], {}, None))
    assert {IDS[k] for k in hand.rows} == set(list(rows)[:33])
    np.testing.assert_allclose(hand.draw_probability, 1 / 3)


def test_a_stratified_sheet(sample):
    sample("--n 44 --by region --out a.csv")
    counts = read("a.csv").draw_probability.round(4).value_counts()
    assert counts.to_dict() == {round(24 / 74, 4): 24, 0.8: 20}
    assert "--n 40 gives each enough" in sample("--n 10 --by region --out b.csv").stderr


def test_unsure_rows_come_from_the_runs_probabilities(sample):
    assert "probabilities.csv" in sample("--n 3 --unsure --out a.csv", 2).stderr
    table = pd.DataFrame({"id": ["'-a", *IDS[1:]], "pets": 0.99, "money": 0.0})
    table.loc[[0, 7, 9], "pets"] = 0.6
    table.to_csv("run/probabilities.csv", index=False)
    sample("--n 3 --unsure --out a.csv")
    assert set(read("a.csv").id[:2]) < {"'-a", "007", "009"}  # the third is a typical row
    assert set(read("a.csv").draw_probability) == {""}


def test_a_width_sets_the_size_from_the_runs_intervals(sample):
    Path("run/prevalence.csv").write_text(
        "by,name,measure,group,n,estimate,low,high,n_hand,claim\n"
        "all,pets,corrected,all,99,0.5,0.4,0.6,33,corpus\n"
    )
    assert "--hand-codes" in sample("--width 10% --out a.csv").stderr
    assert len(read("a.csv")) in (33, 34)  # 1 / 66 - 1 / 99 is a quarter of 1 / 33 - 1 / 99


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--n 5 --out corpus.csv", "exists"),
        ("--n 5 --out a.txt", ".csv or an .xlsx"),
        ("--out a.csv", "--n"),
        ("--n 5 --out a.csv --id region", "used twice: 'n', 's'"),
        ("--n 5 --out a.csv --by regoin", "Did you mean 'region'"),
        ("--n 1 --out a.csv --by region", "from 2 groups"),
        ("--n 5 --out a.csv --unsure --by region", "does not go with"),
        ("--n 5 --out a.csv --width 0", "such as 0.05"),
    ],
)
def test_mistakes_are_named(sample, flags, message):
    before = Path("corpus.csv").read_bytes()
    assert message in sample(flags, 2).stderr
    assert Path("corpus.csv").read_bytes() == before
    assert not Path("a.csv").exists()
