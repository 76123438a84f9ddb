"""The rows that are chosen to teach, and the curve of what hand codes taught."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from regbayes import Coder
from regbayes.analysis.learning_curve import learning_curve
from regbayes.analysis.teaching import ranked

GROUP = np.repeat(np.arange(4), [60, 30, 20, 1])
VECTORS = np.eye(40)[GROUP] + np.random.default_rng(0).normal(0, 0.03, (len(GROUP), 40))


def pick(probabilities, n, texts=None, taught=()):
    is_taught = np.isin(np.arange(len(GROUP)), taught)
    texts = np.arange(len(GROUP)) if texts is None else texts
    return ranked(probabilities, texts, VECTORS.__getitem__, ~is_taught, is_taught, n)


def test_each_kind_of_text_gets_a_turn_before_an_odd_one():
    assert sorted(GROUP[pick(np.full((len(GROUP), 1), 0.5), 3)]) == [0, 1, 2]


def test_texts_like_those_that_are_taught_wait():
    assert GROUP[pick(np.full((len(GROUP), 1), 0.5), 1, taught=[0, 60])] == [2]


def test_a_rare_code_gets_its_rows_though_another_has_more_doubt():
    probabilities = np.column_stack([0.5 * (GROUP < 2), 0.2 * (GROUP == 2)])
    assert 2 in GROUP[pick(probabilities, 4)]


def test_no_text_comes_twice_nor_one_that_is_sure_blank_or_taught():
    probabilities, texts = np.full((len(GROUP), 1), 0.5), np.arange(len(GROUP)) // 2
    probabilities[:2], probabilities[2:4], texts[4:6] = 1, np.nan, -1
    assert sorted(texts[pick(probabilities, None, texts, taught=[6])]) == list(range(4, 56))


@pytest.fixture(scope="module")
def simulated():
    """The seeds are right for `pets`, and miss the words that mean `money`."""
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.random((400, 2)) < 0.3, columns=["pets", "money"]).astype(float)
    money = ["bank", *(f"coin{x}".replace("coin", x * 3) for x in "abcdefghijklmnopqrst")]
    filler = [f"{x}{y}ish" for x in "klmnopqr" for y in "aeiou"]
    texts = [
        " ".join([*random.choice(filler, 4), "cat" * int(x), random.choice(money) * int(y)])
        for x, y in truth.to_numpy()
    ]
    return pd.DataFrame({"text": texts}), truth


def coder():
    return Coder({"pets": ["cat"], "money": ["bank"]}, encoder=None, n_jobs=1)


def test_the_curve_agrees_with_fits_that_are_scored_on_other_rows(simulated):
    frame, truth = simulated
    curve = learning_curve(coder(), frame, truth[:200], np.arange(200))
    assert [x.n_hand for x in curve.points] == [0, 50, 100, 200]
    for point in curve.points[0], curve.points[-1]:
        hand = truth[: point.n_hand].reindex(truth.index) if point.n_hand else None
        codes = coder().fit_predict(frame, hand)[200:].astype(float)
        assert point.f1 == pytest.approx(f1_score(truth[200:], codes, average="macro"), abs=0.08)
    assert curve.points[-1].f1 > curve.points[0].f1 + 0.1
    assert curve.gain > 0
    assert curve.is_typical


def test_copies_do_not_flatter_the_curve(simulated):
    frame, truth = (pd.concat([x, x[:60]], ignore_index=True) for x in simulated)
    curve = learning_curve(coder(), frame, pd.concat([truth[:60], truth[400:]]), np.zeros(0, int))
    assert (curve.n_scored, curve.is_typical, curve.needy[0].code) == (60, False, "money")
    assert learning_curve(coder(), frame, truth[:30], np.arange(30)) is None
