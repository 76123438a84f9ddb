"""Coding from the command line: hand codes in, and codes, probabilities and reasons out."""

from pathlib import Path

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews

TEXTS, TRUTH = reviews()
FIT = "fit comments.csv --rules book.rules --out run --encoder none"


@pytest.fixture(autouse=True)
def files(cli):
    ids = pd.Index([f"r{row:03}" for row in range(len(TEXTS))], name="id")
    pd.DataFrame({"text": TEXTS}, ids).to_csv("comments.csv")
    TRUTH.set_axis(ids)[:80].sample(frac=1, random_state=0).to_csv("hand.csv")
    Path("book.rules").write_text(CONCEPTS + "parent meal = food, price\n")


def test_fit_and_apply_agree_and_a_hand_code_wins(cli):
    Path("fix.csv").write_text("id,codes\nr100,none\nr101,food; ambience\nr102,\n")
    cli(f"{FIT} --hand-codes hand.csv --hand-codes fix.csv")
    codes, evidence = (pd.read_csv(f"run/{x}.csv", index_col="id") for x in ("codes", "evidence"))
    assert codes.loc[["r100", "r101"]].to_numpy().tolist() == [[0] * 5, [1, 0, 0, 1, 1]]
    assert set(evidence.source["r101"]) == {"hand"} and "hand" not in set(evidence.source[["r102"]])
    assert len(evidence) == codes.to_numpy().sum()
    assert pd.read_csv("run/quality.csv").n_hand.tolist() == [82] * 5
    cli(
        "apply run comments.csv --out documents.csv --codes codes.csv --evidence evidence.csv "
        "--probabilities probabilities.csv --hand-codes hand.csv --hand-codes fix.csv"
    )
    for name in ("codes.csv", "evidence.csv", "probabilities.csv"):
        assert Path(name).read_text("utf-8") == Path("run", name).read_text("utf-8")


def test_single_gives_each_row_one_concept(cli):
    cli(f"{FIT} --single")
    assert (pd.read_csv("run/codes.csv")[list(TRUTH)].sum(axis=1) == 1).all()
    sums = pd.read_csv("run/probabilities.csv")[list(TRUTH)].sum(axis=1)
    assert sums.to_numpy() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("sheet", "causes"),
    [
        ("id,codes\nr999,food\n", ["r999"]),
        ("id,codes\nr001,fod\n", ["'fod'", "'food'"]),
        ("id,codes,coder\nr001,food,a\nr001,price,b\n", ["r001", "disagree"]),
    ],
)
def test_a_sheet_that_cannot_be_right_gets_a_message(cli, sheet, causes):
    Path("bad.csv").write_text(sheet)
    output = cli(f"{FIT} --hand-codes bad.csv", status=0 if "coder" in sheet else 2).output
    assert all(cause in output for cause in causes), output


def test_auto_says_which_it_took(cli):
    assert "sentence encoder" in cli("fit comments.csv --rules book.rules --out run").output
    pd.DataFrame({"text": [" ".join(TEXTS[k : k + 30]) for k in range(40)]}).to_csv("long.csv")
    assert "sentence encoder" in cli("fit long.csv --rules book.rules --out long").output


def test_non_answers_in_a_sample_stay_out_of_the_base(cli):
    texts, truth = reviews(400)
    frame = pd.DataFrame({"id": range(800), "text": texts + ["N/A"] * 400})
    frame.to_csv("answers.csv", index=False)
    hand = truth.reindex(frame.index, fill_value=0).rename_axis("id").sample(200, random_state=0)
    hand.assign(food=hand.food & hand.price).to_csv("hand.csv")  # which the model cannot know
    Path("book.rules").write_text(CONCEPTS)
    cli(
        "fit answers.csv --rules book.rules --encoder none --hand-codes hand.csv --random-sample "
        "--out answers"
    )
    shares = pd.read_csv("answers/prevalence.csv").query("measure == 'corrected'").set_index("name")
    assert set(shares.n) == {400}
    assert shares.estimate.service == pytest.approx(truth.service.mean(), abs=0.03)
    assert shares.low.food < (truth.food & truth.price).mean() < shares.high.food
