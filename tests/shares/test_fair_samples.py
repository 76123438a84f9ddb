"""A share is called corrected only if its sample is fair, and says why if it is not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviews import CONCEPTS, coder, reviews

from regbayes import Coder, RegBayesError, RegBayesWarning, estimate_shares, evaluate, prevalence
from regbayes.hand_codes.draws import draw_label
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames

N = 600
TEXTS, TRUTH = reviews(N)
LABELS = [";".join(TRUTH.columns[row == 1]) for row in TRUTH.to_numpy()]
FRAME = pd.DataFrame({"id": [f"r{k}" for k in range(N)], "text": TEXTS})
RULES = f"{CONCEPTS}parent value = food, price\n"

pytestmark = pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")


@pytest.fixture(scope="module")
def model():
    return coder(FRAME, RULES)


def sheet(population, n=60, seed=0):
    rows = np.random.default_rng(seed).permutation(population)[:n]
    draws = [draw_label(f"sheet {seed}", k + 1, n) for k in range(n)]
    codes = [LABELS[row] for row in rows]
    return FRAME.iloc[rows].assign(codes=codes, draw_probability=n / len(population), draw=draws)


def shares(model, sheets):
    table = estimate_shares(model, FRAME, hand_codes=sheets).prevalence
    return table[table.measure == "corrected"].set_index("name"), table


@pytest.mark.parametrize("n_covered", [200, 520])
def test_a_sample_of_one_month_corrects_nothing_and_says_why(model, n_covered):
    with pytest.warns(RegBayesWarning, match=f"stands for {n_covered} of the 600"):
        corrected, table = shares(model, sheet(range(n_covered)))
    assert corrected.empty
    assert table[table.measure == "code"].warning.str.contains("a part of the corpus").all()


def test_the_report_and_the_workbook_carry_the_warning(cli):
    FRAME.to_csv("d.csv", index=False)
    sheet(range(200)).to_csv("s.csv", index=False)
    Path("c.rules").write_text(RULES)
    cli("fit d.csv --rules c.rules --encoder none --hand-codes s.csv --out run")
    page = Path("run/report.html").read_text("utf-8")
    assert "a part of the corpus" in page
    assert "These shares are uncorrected" in page
    book = pd.read_excel("run/results.xlsx", "Shares", engine="openpyxl")
    assert set(book.measure) == {"uncorrected"}
    assert book.note.str.contains("a part of the corpus").all()
    assert "warning" in pd.read_csv("run/prevalence.csv")


@pytest.mark.parametrize(
    "waves", [(range(200), range(200, N)), (range(0, N, 3), np.r_[1:N:3, 2:N:3])]
)
def test_two_waves_that_were_each_sampled_add_up(model, waves):
    sheets = [sheet(wave, seed=k) for k, wave in enumerate(waves)]
    hand = read_hand_codes(sheets, FRAME.id.tolist(), CodeNames(list(TRUTH), {}, None))
    assert hand.draw_probability == pytest.approx(np.where(np.isin(hand.rows, waves[0]), 0.3, 0.15))
    corrected, table = shares(model, sheets)
    assert len(corrected) == 5
    assert "warning" not in table


def test_two_samples_of_one_wave_do_not_pass_for_two_waves(model):
    first = sheet(range(300))
    second = sheet(np.setdiff1d(range(300), first.index), seed=1)
    assert shares(model, [first, second])[0].empty


def test_a_sample_of_a_part_does_not_tilt_one_of_the_whole():
    whole = sheet(range(N))
    sheets = [whole, sheet(np.setdiff1d(range(200), whole.index), seed=1)]
    hand = read_hand_codes(sheets, FRAME.id.tolist(), CodeNames(list(TRUTH), {}, None))
    assert set(hand.rows[~np.isnan(hand.draw_probability)]) == set(whole.index)


def test_a_column_that_is_missing_leaves_its_parent_uncorrected(model):
    drawn = sheet(range(N)).drop(columns="codes").join(TRUTH.drop(columns="price"))
    corrected, table = shares(model, drawn)
    assert set(corrected.index) == {"food", "service", "ambience"}
    assert set(table.name[table.warning.notna()]) == {"price", "value"}
    scores = evaluate(model, FRAME, TRUTH.drop(columns="price")).set_index("concept")
    assert "value" not in scores.index


def test_a_code_that_is_newer_than_a_sheet_is_not_taken_for_absent(cli):
    FRAME.to_csv("d.csv", index=False)
    Path("old.rules").write_text(f"{CONCEPTS}otherwise other\n")
    Path("new.rules").write_text(f"{CONCEPTS}concept soup: soup\notherwise other\n")
    cli("fit d.csv --rules old.rules --encoder none --out run")
    cli("sample run d.csv --n 60 --out s.csv")
    drawn = pd.read_csv("s.csv")
    drawn.assign(codes=[LABELS[int(x[1:])] for x in drawn.id]).to_csv("s.csv", index=False)
    said = cli("fit d.csv --rules new.rules --encoder none --hand-codes s.csv --out run").output
    assert "60 of the 60" in said
    table = pd.read_csv("run/prevalence.csv")
    assert set(table.name[table.measure == "corrected"]) == set(TRUTH)


def test_gaps_that_may_depend_on_the_answer_leave_a_code_uncorrected(model):
    drawn = sheet(range(N))
    vague = drawn.assign(codes=drawn.codes.replace("food", "value"))
    assert set(shares(model, vague)[0].index) == {"service", "ambience", "value"}
    ticks = drawn.drop(columns="codes").join(TRUTH.assign(food=TRUTH.food.replace(0, np.nan)))
    assert "food" not in shares(model, ticks)[0].index


def test_evaluate_refuses_a_misspelt_label_as_estimate_shares_does(model):
    labels = [x.replace("food", "fodo") for x in LABELS]
    for call in (evaluate, lambda *x: estimate_shares(*x[:2], hand_codes=x[2])):
        with pytest.raises(RegBayesError, match="'fodo' is not a code"):
            call(model, FRAME, labels)


def test_python_takes_a_sheet_as_a_path_or_a_frame(model, tmp_path):
    (drawn := sheet(range(N))).to_csv(path := tmp_path / "s.csv", index=False)
    codes = model.predict(FRAME).assign(id=FRAME.id)
    for call in [
        lambda x: shares(model, x)[0],
        lambda x: evaluate(model, FRAME, x),
        lambda x: prevalence(codes, hand_codes=x),
        lambda x: Coder(CONCEPTS, None).fit(FRAME, x).quality_,
    ]:
        pd.testing.assert_frame_equal(call(drawn), found := call(path))
        assert set(found.get("n_hand", found.get("n"))) == {60}


def test_rows_that_were_picked_as_unsure_do_not_correct_a_share_in_evaluate(model):
    table = evaluate(model, FRAME, sheet(range(N)).assign(draw_probability=np.nan))
    assert table.prevalence.isna().all()
    assert table.warning.str.contains("random sample").all()


@pytest.mark.parametrize("flag", ["--no-stream", "--stream"])
def test_the_command_line_matches_a_sheet_by_its_texts(cli, flag):
    drawn = sheet(range(N)).assign(id=lambda x: x.index + 1)
    drawn.to_csv("s.csv", index=False)
    drawn.assign(text="The answer to another question").to_csv("other.csv", index=False)
    pd.DataFrame({"text": ["A new first row", *TEXTS]}).to_csv("d.csv", index=False)
    Path("c.rules").write_text(RULES)
    fit = f"fit d.csv --rules c.rules --encoder none {flag} --out run --hand-codes"
    cli(f"{fit} s.csv")
    assert pd.read_csv("run/quality.csv").f1.min() > 0.8
    assert "no document has this row's text" in cli(f"{fit} other.csv", 2).stderr
    apply = "apply run d.csv --out topics.csv --hand-codes other.csv"
    assert "no document has this row's text" in cli(apply, 2).stderr


def test_a_sample_of_another_wave_is_refused_though_all_its_answers_recur(model):
    waves = [["pizza"] * n + ["waiter"] * (400 - n) for n in (300, 60)]
    first, second = (pd.DataFrame({"text": x}).sample(frac=1, random_state=0) for x in waves)
    drawn = first[:100].assign(id=range(1, 101), draw_probability=0.25)
    drawn["codes"] = drawn.text.map({"pizza": "food", "waiter": "service"})
    with pytest.raises(RegBayesError, match="no random sample of this corpus"):
        estimate_shares(model, second, hand_codes=drawn)
    table = estimate_shares(model, first.sort_values("text"), hand_codes=drawn).prevalence
    food = table.query("measure == 'corrected' and name == 'food'").estimate.item()
    assert food == pytest.approx(0.75, abs=0.01)


def test_a_cell_that_a_spreadsheet_changed_is_matched_by_its_id(model):
    changed = (drawn := sheet(range(N))).copy()
    changed.iloc[3, 1] = "10-Oct"
    with pytest.warns(RegBayesWarning, match="the id was trusted for 1 row"):
        corrected, _ = shares(model, changed)
    pd.testing.assert_frame_equal(corrected, shares(model, drawn)[0])


def test_a_sheet_with_quoted_replies_matches_in_python(model):
    quoted = "\n\nOn 3 May 2025, Desk wrote:\n> How was it?"
    drawn, mails = sheet(range(N)), FRAME.assign(text=FRAME.text + quoted)
    table = estimate_shares(model, mails, hand_codes=drawn.assign(text=drawn.text + quoted))
    pd.testing.assert_frame_equal(table.prevalence, shares(model, drawn)[1])
