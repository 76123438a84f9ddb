"""Tone in files: hand tones, sheets, and the tables of `fit` and `apply`."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import beta
from toned import CONCEPTS, RULES, comments, share_right

from regbayes import RegBayesError
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames

FRAME, TRUTH = comments(120)
FIT = "fit corpus.csv --rules rules --encoder none"
NAMES = ["food", "price, fees", "c+"]


def read(tmp_path, text, toned=NAMES):
    """The first row's codes, each with its tone or None."""
    (path := tmp_path / "hand.csv").write_text(text, "utf-8")
    codes = CodeNames(NAMES, {}, None, toned)
    row = read_hand_codes([path], ["1", "2"], codes).values.iloc[0].dropna()
    return {name: row.get(f"{name}\ntone") for name in NAMES if row.get(name) == 1}


@pytest.mark.parametrize(
    "text",
    [
        'id,codes\n1,"food: praise; price, fees: complaint"',
        'id,codes\n1,"Food (Positive) | price, fees (negative)"',
        'id,codes\n1,"food+; price, fees-"',
        'id,codes,Tone\n1,"food; price, fees:complaint", Praise',
        'id,food,"price, fees",c+\n1,Praise,complaint,0',
        'id,food,"price, fees",c+,tone\n1,1,complaint,0,praise\n2,0,0,0,praise',
    ],
)
def test_ways_to_type_a_tone(tmp_path, text):
    assert read(tmp_path, text) == {"food": "praise", "price, fees": "complaint"}
    assert read(tmp_path, text, toned=()) == {"food": None, "price, fees": None}


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        ("1,c+,Ada,n/a", {"c+": None}),
        ("1,food+; food-,Ada,", {"food": "neutral"}),
        ("1,food+,Ada,\n1,food-,Bo,", {"food": None}),
        ("1,food+,Ada,\n1,food,Bo,", {"food": "praise"}),
        ("1,food+,Ada,\n1,food-,Bo,\n1,food-,Cy,", {"food": "complaint"}),
        ("1,food+,Ada,\n1,food+,Bo,\n1,food,Agreed,mixed", {"food": "neutral"}),
    ],
)
@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
def test_names_gaps_and_coders(tmp_path, rows, found):
    assert read(tmp_path, f"id,codes,coder,tone\n{rows}") == found


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,food,angry", "row 2: 'angry' is not a tone"),
        ("1,food: prase,", "row 2: 'prase' is not a tone"),
        ("1,food; c+,praise; complaint", "write each after its code"),
        ("1,,praise", "row 2 has the tone 'praise', but no code"),
        ("1,food,-", "may mean a complaint or a gap"),
    ],
)
def test_mistakes_in_hand_tones(tmp_path, row, message):
    with pytest.raises(RegBayesError, match=message):
        read(tmp_path, f"id,codes,tone\n{row}")


def test_a_column_called_tone_is_left_alone_while_tone_is_off(tmp_path):
    assert read(tmp_path, "id,codes,tone\n1,food,angry\n2,,sad", toned=()) == {"food": None}


@pytest.fixture
def corpus(cli):
    FRAME.assign(town=["Ely", "Rye"] * 60, weight=[3, 1] * 60).to_csv("corpus.csv", index=False)
    Path("rules").write_text(RULES)


def table(path):
    return pd.read_csv(path, index_col="id")


@pytest.mark.parametrize("flag", ["", "--stream"])
def test_fit_and_apply_agree_and_hand_tones_win(cli, corpus, flag):
    Path("hand.csv").write_text("id,codes,tone\nr7,price,neutral\nr100,food; staff: praise,mixed")
    cli(f"{FIT} --hand-codes hand.csv --out run {flag}")
    tones, evidence = table("run/tones.csv"), table("run/evidence.csv")
    assert share_right(tones.reset_index(drop=True), TRUTH) > 0.9
    assert tones.loc["r7"].dropna().to_dict() == {"price": "neutral"}
    assert tones.loc["r100"].dropna().to_dict() == {"food": "neutral", "staff": "praise"}
    assert evidence.loc["r7"].tone_why == "It was given by hand."
    assert evidence.pivot(columns="code", values="tone").reindex_like(tones).equals(tones)
    cli("apply run corpus.csv --out d.csv --tones t.csv --evidence e.csv --hand-codes hand.csv")
    assert table("t.csv").equals(tones)
    assert table("e.csv").tone_why.equals(evidence.tone_why)


def test_the_split_by_group(cli, corpus):
    cli(f"{FIT} --by town --weights weight --out run")
    food = table("run/tones.csv").food.reset_index(drop=True).dropna()
    shares = pd.read_csv("run/tone-shares.csv").set_index(["group", "code", "tone"])
    overall = np.average(food == "praise", weights=np.where(food.index % 2, 1, 3))
    assert shares.estimate["all", "food", "praise"] == pytest.approx(overall)
    said = food[food.index % 2 == 1] == "complaint"
    jeffreys = beta.interval(0.95, said.sum() + 0.5, (~said).sum() + 0.5)
    found = shares.loc["Rye", "food", "complaint"][["n", "estimate", "low", "high"]]
    assert found.tolist() == pytest.approx([len(said), said.mean(), *jeffreys], 1e-5)
    assert f"{overall:.0%}" in Path("run/report.html").read_text("utf-8").split('id="tones"')[1]


def test_apply_splits_as_the_fit_did(cli, corpus):
    groups = "--by town --weights weight"
    cli(f"{FIT} {groups} --out run")
    said = cli(f"apply run corpus.csv {groups} --out d.csv --tone-shares shares.csv").output
    assert Path("shares.csv").read_bytes() == Path("run/tone-shares.csv").read_bytes()
    assert "do not allow for the model's mistakes" in " ".join(said.split())


def test_reasons_quote_nothing_without_passages(cli, corpus):
    cli(f"{FIT} --no-passages --out run")
    assert "“" not in Path("run/evidence.csv").read_text("utf-8")


def test_a_sheet_offers_tone_and_is_read_back(cli, corpus):
    cli(f"{FIT} --out run")
    cli("sample run corpus.csv --n 5 --out sheet.xlsx")
    sheet = (book := openpyxl.load_workbook("sheet.xlsx")).active
    assert [x.value for x in sheet[1]][2:4] == ["codes", "tone"]
    assert sheet.data_validations.dataValidation[1].formula1 == '"praise,neutral,complaint"'
    sheet["C2"], sheet["D2"] = "price", "neutral"
    book.save("sheet.xlsx")
    cli("apply run corpus.csv --out d.csv --tones t.csv --hand-codes sheet.xlsx")
    assert table("t.csv").price[sheet["A2"].value] == "neutral"


def test_without_tone_there_is_no_table(cli, corpus):
    Path("rules").write_text(CONCEPTS)
    cli(f"{FIT} --out run")
    assert not list(Path("run").glob("tone*"))
    for flag in ("--tones", "--tone-shares"):
        assert "Add the line 'tone'" in cli(f"apply run corpus.csv --out d {flag} t", 2).output
