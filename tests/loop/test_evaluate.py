from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import RULES, fit, two_themes
from sklearn import metrics

from regbayes import RegBayesError, RegBayesWarning, evaluate
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.shares.agreement import agreement
from regbayes.shares.correction import corrected_within_codes

TEXTS = two_themes(40, length=6)
TRUTH = ["pets"] * 40 + ["money"] * 40


def scores(truth, guess):
    measures = "precision_score", "recall_score", "f1_score", "cohen_kappa_score"
    return pytest.approx([getattr(metrics, name)(truth, guess) for name in measures])


def read(table, concepts):
    frame = pd.DataFrame(table)
    hand = read_hand_codes(frame, list(map(str, frame.index)), CodeNames(concepts, {}, None))
    return hand.frame(len(frame))


def test_agreement_is_scikit_learns():
    truth, flips = np.random.default_rng(0).random((2, 200)) < 0.2
    assert list(agreement(truth, truth ^ flips)) == scores(truth, truth ^ flips)
    assert np.isnan(agreement(truth, np.zeros(200, dtype=bool)).precision)


@pytest.mark.parametrize("chances", [(0.1, 0.1), (0.05, 0.5)], ids=["random", "by code"])
def test_the_correction_is_unbiased_and_covers(chances):
    random, found = np.random.default_rng(0), []
    for _ in range(1000):
        truth = random.random(2000) < 0.2
        code = random.random(2000) < np.where(truth, 0.5, 0.02)
        is_read = random.random(2000) < np.take(chances, code.astype(int))
        hand = np.where(is_read, truth, np.nan)
        found.append(corrected_within_codes(1.0 * code, hand, code, np.ones(2000)))
    estimate, low, high = np.transpose(found)
    assert estimate.mean() == pytest.approx(0.2, abs=0.003)  # the codes alone give 0.116
    assert 0.925 < np.mean((low <= 0.2) & (high >= 0.2)) < 0.975


@pytest.mark.parametrize("options", [{}, {"paragraphs": True, "stem": True, "language": "en"}])
def test_codes_and_keywords_are_scored_on_the_coded_rows(options):
    texts = [f"{text}\n\n{text.replace('cat', 'cats')}" for text in TEXTS]
    model = fit(texts, **options)
    labels = [None if row % 3 == 0 else TRUTH[row if row % 7 else -row] for row in range(80)]
    pets = evaluate(model, texts, labels).set_index("concept").loc["pets"]
    read = [row for row in range(80) if row % 3]
    truth = [labels[row] == "pets" for row in read]
    measures = ["precision", "recall", "f1", "kappa"]
    codes = model.code(texts).codes.pets[read].astype(bool)
    assert pets[measures].tolist() == scores(truth, codes)
    keyword = ["cat" in texts[row] for row in read]
    assert pets[[f"keyword_{x}" for x in measures]].tolist() == scores(truth, keyword)
    assert (pets.n, pets.n_about) == (len(read), sum(truth))


def test_every_layout_of_codes_reads_the_same():
    concepts = ["sci_med", "Fees, fines"]
    expected = pd.DataFrame([[1, 0], [1, 1], [0, 0], [None, None]], columns=concepts, dtype=float)
    for table in [
        {"label": ["Sci.Med", "sci_med; fees, fines", "none", "NA"]},
        {"label": [["sci_med"], concepts, [], None]},
        {"label": ["['sci_med']", str(concepts), "[]", " "]},
        {"first": ["sci med", "sci_med", "None", ""], "second": ["", "Fees, fines", "", ""]},
        {"fees, fines": ["no", "x", "FALSE", ""], "SCI_MED": [1.0, 1.0, 0.0, np.nan]},
    ]:
        pd.testing.assert_frame_equal(read(table, concepts), expected)


def test_doubtful_codes_are_named():
    for table, message in [
        ({"x": ["pets", "pest", "pets, pest"]}, "row 2: 'pest' is not a code. Did you mean 'pets'"),
        ({"x": ["1", "2"]}, "'1' is not a code"),
        ({"pets": ["0", "maybe"]}, "row 2: the column 'pets' has 'maybe'"),
    ]:
        with pytest.raises(RegBayesError, match=message):
            read(table, ["pets"])


def test_coding_only_the_top_of_a_sorted_file_is_noticed():
    with pytest.warns(RegBayesWarning) as caught:
        evaluate(fit(TEXTS), TEXTS, TRUTH[:42] + [""] * 38)
    assert "random sample" in str(caught[0].message)
    assert "money (2)" in str(caught[1].message)


def test_the_command(cli):
    table = pd.DataFrame({"text": [*TEXTS, ""], "hand": [*TRUTH, "pets"]})
    table.assign(pets=(table.hand == "pets").astype(int)).to_csv("corpus.csv", index=False)
    fit(TEXTS, RULES).save("m.regbayes")
    result = cli("evaluate m.regbayes corpus.csv --labels hand --out scores.csv")
    assert "On 80 hand-coded documents" in result.output
    assert "blank or non-answers with no code: 1" in result.stderr
    assert pd.read_csv("scores.csv").prevalence.tolist() == [0.5, 0.5]
    assert "no hand codes: money" in cli("evaluate m.regbayes corpus.csv").stderr
    before = Path("corpus.csv").read_bytes()
    assert "on top of" in cli("evaluate m.regbayes corpus.csv --out corpus.csv", 2).stderr
    assert Path("corpus.csv").read_bytes() == before
