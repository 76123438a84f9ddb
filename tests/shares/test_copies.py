"""A drawn text is read once, and counts as often as it was drawn."""

import warnings

import numpy as np
import pandas as pd
import pytest
from corpora import RULES, fit, two_themes

from regbayes import Codebook
from regbayes.errors import RegBayesWarning
from regbayes.hand_codes.copies import mark_copies, text_numbers
from regbayes.hand_codes.draws import as_sheet, original_of
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Drawn, Judgement, Record
from regbayes.hand_codes.settled import settle
from regbayes.shares.sampling import answer_numbers, draw_at_random

NAMES = CodeNames(["pets", "money"], {}, None)
TEXTS = ["My cat", "my  CAT", "the bank"] * 40 + [f"{x} {k}" for k, x in enumerate(two_themes(40))]
IDS = [f"{k:03}" for k in range(len(TEXTS))]


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def filled(sheet, n_lines=None):
    """Code the lines that are to be read, or the first of them."""
    lines = sheet.index[sheet.codes == ""][:n_lines]
    codes = np.where(sheet.text.str.contains("cat", case=False), "pets", "money")
    return sheet.assign(codes=sheet.codes.mask(sheet.index.isin(lines), codes))


@pytest.fixture
def sample(cli, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    fit(TEXTS, RULES).save(run / "model.regbayes")
    pd.DataFrame({"id": IDS, "text": TEXTS}).to_csv("corpus.csv", index=False)
    return lambda flags: cli(f"sample {run} corpus.csv --seed 1 {flags}")


def test_a_sheet_read_once_gives_what_it_would_if_every_row_were_coded(sample):
    said = sample("--n 80 --out a.csv").stdout
    sheet = read("a.csv")
    n_texts = len(set(text_numbers(sheet.text)))
    assert (sheet.codes == "").sum() == n_texts < 50
    assert f"{n_texts} to read" in said
    once = read_hand_codes([filled(sheet).sort_values("text")], IDS, NAMES)
    every = filled(sheet.assign(codes="", draw=sheet.draw.str.split(",").str[0]))
    every = read_hand_codes([every], IDS, NAMES)
    pd.testing.assert_frame_equal(once.for_shares, every.for_shares)
    np.testing.assert_allclose(once.draw_probability, [80 / 200] * 80)
    assert [len(x) for x in once.by_coder.values()] == [n_texts]


def test_a_workbook_is_read_back_with_its_copies(sample):
    sample("--n 80 --out a.xlsx")
    sheet = pd.read_excel("a.xlsx", dtype=str, keep_default_na=False)
    filled(sheet).to_excel("a.xlsx", index=False)
    assert len(read_hand_codes(["a.xlsx"], IDS, NAMES).rows) == 80


def test_a_partly_coded_sheet_ends_at_the_first_text_not_read(sample):
    sample("--n 80 --out a.csv")
    sheet = filled(read("a.csv"), 12)
    with warnings.catch_warnings(action="error"):
        hand = read_hand_codes([sheet], IDS, NAMES)
    n_reached = (sheet.codes == "").argmax()
    assert {IDS[k] for k in hand.rows} == set(sheet.id[:n_reached])
    np.testing.assert_allclose(hand.draw_probability, n_reached / 200)


def test_a_second_sheet_asks_nothing_again_and_needs_the_first(sample):
    sample("--n 30 --out a.csv")
    first = filled(read("a.csv"))
    first.to_csv("a.csv", index=False)
    sample("--n 50 --out b.csv --hand-codes a.csv")
    second = read("b.csv")
    assert not np.isin(
        text_numbers(second.text[second.codes == ""]), text_numbers(first.text)
    ).any()
    hand = read_hand_codes([first, filled(second)], IDS, NAMES)
    np.testing.assert_allclose(hand.draw_probability, [80 / 200] * 80)
    assert hand.values.pets.tolist() == ["cat" in TEXTS[k].lower() for k in hand.rows]
    with pytest.warns(RegBayesWarning, match="Give the earlier sheets too"):
        assert np.isnan(read_hand_codes([filled(second)], IDS, NAMES).draw_probability).all()


def test_a_copy_follows_its_original_unless_it_has_codes_of_its_own():
    draws = mark_copies(as_sheet([Drawn(k, 0.5, "") for k in range(3)]), np.zeros(3, int))
    said = [
        Judgement(0, "a", {"pets": True, "money": False}, how="sample"),
        Judgement(2, "a", {"pets": True, "money": False}, how="sample"),
        Judgement(0, "a", {"pets": False, "money": True}, how="chosen"),
    ]
    assert settle(Record(said, draws), NAMES, 6).values.money.tolist() == [1, 1, 0]
    assert settle(Record(said[2:], draws), NAMES, 6).rows.tolist() == [0]  # not coded blind


def test_a_sheet_that_is_given_up_early_favours_no_frequent_text():
    random, estimates = np.random.default_rng(0), []
    answers = np.append(np.zeros(120, int), np.arange(1, 281))
    for _ in range(400):
        rows, chances = draw_at_random(np.ones(400, bool), 100, random)
        draws = mark_copies(as_sheet(list(map(Drawn, rows.tolist(), chances, [""] * 100))), answers)
        read = [x.row for x in draws if not original_of(x)][:15]
        said = [Judgement(k, "a", {"pets": k < 120, "money": False}) for k in read]
        hand = settle(Record(said, draws), NAMES, 400)
        estimates.append(np.average(hand.values.pets, weights=1 / hand.draw_probability))
    assert np.mean(estimates) == pytest.approx(0.3, abs=3 * np.std(estimates) / 20)


def test_a_question_or_a_column_that_a_rule_reads_keeps_copies_apart():
    frame = pd.DataFrame({"Question": list("aaaba"), "stars": [1, 1, 5, 1, 1], "age": range(5)})
    texts = text_numbers(["Fine", "fine", "fine", "fine", " "])
    plain = answer_numbers(texts, frame, Codebook(RULES))
    ruled = answer_numbers(
        texts, frame, Codebook(RULES + "\nrule low: forall d: meta(d, stars) < 3 -> code(d, money)")
    )
    assert pd.factorize(plain)[0].tolist() == [0, 0, 0, 1, 2]
    assert pd.factorize(ruled)[0].tolist() == [0, 0, 1, 2, 3]
    assert ruled[-1] == -1
