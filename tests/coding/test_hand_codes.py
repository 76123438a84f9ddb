"""Hand codes stick, teach the coder, measure it, and judge the codebook."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from corpora import verdict
from reviews import CONCEPTS, coder, reviews
from sklearn.metrics import f1_score

from regbayes import Coder, RegBayesError, load
from regbayes.coding import linear_head
from regbayes.coding.hand import head

TEXTS, TRUTH = reviews()


def first(n, truth=TRUTH):
    return truth[:n].reindex(truth.index)


def test_a_correction_sticks_and_a_few_do_no_harm():
    before = coder(TEXTS).predict(TEXTS).astype(int)
    y = (1 - before)[:1].reindex(before.index)
    wrong = np.flatnonzero((before != TRUTH).any(axis=1))[1:6]
    y.iloc[wrong] = TRUTH.iloc[wrong]
    after = Coder(CONCEPTS, None).fit_predict(TEXTS, y).astype(int)
    assert (after == y)[y.notna().all(axis=1)].all(axis=None)
    assert (after == TRUTH).mean(axis=None) > (before == TRUTH).mean(axis=None) - 0.01


def test_many_corrections_and_no_confirmation_do_no_harm():
    texts, truth = reviews(600, most=1)
    is_noise = np.random.default_rng(0).random(len(truth)) < 0.15
    labels = truth.mask(np.tile(is_noise, (4, 1)).T, np.roll(truth, 1, axis=1))
    before = coder(texts).predict(texts).astype(int)
    y = labels[(before != labels).any(axis=1)].reindex(labels.index)
    assert y.food.count() > 100
    # Scored on new rows, since the wrong hand codes stick to their own.
    new, truth = reviews(600, most=1, seed=1)
    without, corrected = (
        (coder(texts, y=x).predict(new) == truth).mean(axis=None) for x in (None, y)
    )
    assert corrected > without - 0.01


@pytest.mark.parametrize("encoder", [None, "auto"])
def test_hand_codes_teach_a_concept_that_has_nothing_else(encoder):
    rules = CONCEPTS.replace("price: price*, cheap, expensive, money", "price")
    new, truth = reviews(seed=1)
    model = coder(TEXTS, rules, first(100), encoder)
    assert f1_score(truth, model.predict(new).astype(int), average="macro") > 0.95


def test_quality_is_out_of_sample():
    random = np.random.default_rng(0)
    texts = [f"{text} ticket{row} case{row}" for row, text in enumerate(TEXTS)]
    noise = TRUTH.assign(price=random.integers(2, size=len(TRUTH)))
    quality = coder(texts, y=noise).quality_.set_index("code")
    assert (quality.n_hand == len(texts)).all()
    assert quality.f1.food > 0.9
    assert abs(quality.kappa.price) < 0.15


def test_leaving_one_out_equals_refitting_without_the_row():
    from scipy import sparse

    random = np.random.default_rng(0)
    terms, dense, targets = random.random((12, 5)), random.random((12, 3)), random.random((12, 2))
    kernel = linear_head.kernel_of([sparse.csr_array(terms), dense])
    _, left_out = linear_head.leaving_one_out(kernel, targets, head._NOISE)
    features = np.hstack([terms, dense])
    for row in range(12):
        x, y = np.delete(features, row, 0), np.delete(targets, row, 0)
        weights = np.linalg.solve(x.T @ x + head._NOISE * np.eye(8), x.T @ y)
        np.testing.assert_allclose(left_out[row], features[row] @ weights, atol=1e-8)


def test_twenty_thousand_hand_codes_need_no_matrix_of_rows_by_rows():
    texts, truth = reviews(20_000)
    coder(TEXTS, y=TRUTH)  # compiles the kernels
    tracemalloc.start()
    model = coder(texts, y=truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(texts) ** 2 / 2  # an eighth of such a matrix in float32
    assert model.quality_.f1.min() > 0.98


def test_hand_codes_set_aside_a_wrong_rule_and_a_wrong_seed():
    rules = CONCEPTS.replace("cozy", "cozy, attentive") + (
        "always wrong: pizza, pasta, prices -> ambience @ 0.9\n"
        "always right: dessert, steak -> food\n"
        "always kept: waiter, staff -> price; keep\n"
    )
    texts, truth = reviews(most=1)
    model = coder(texts, rules, first(200, truth))
    statuses = [verdict(model, x).status for x in ("wrong", "right", "kept")]
    assert statuses == ["set_aside", "held", "strained"]
    assert "wrong more often than right" in verdict(model, "wrong").reason
    assert model.seeds_.seed[model.seeds_.status == "wrong"].tolist() == ["attentive"]
    assert "'attentive'" in verdict(model, "ambience").reason


def test_names_lists_and_tables_say_the_same():
    listed = [list(row.index[row == 1]) for _, row in TRUTH[:50].iterrows()] + [None] * 250
    forms = [first(50), listed, pd.Series([x and ";".join(x) for x in listed])]
    found = [coder(TEXTS, y=y).predict_proba(TEXTS) for y in forms]
    assert found[0].equals(found[1]) and found[0].equals(found[2])


@pytest.mark.parametrize(
    ("y", "cause"), [(["fod"] + [None] * 299, "'fod'.*'food'"), (["food"] * 7, "7.*300|300.*7")]
)
def test_wrong_hand_codes_are_refused_by_name(y, cause):
    with pytest.raises(RegBayesError, match=cause):
        coder(TEXTS, y=y)


@pytest.mark.filterwarnings("ignore:Non-answers")
def test_a_non_answer_that_people_give_a_code_is_coded_like_them(tmp_path):
    said = ["Nothing", "nothing!", "NOTHING", "n/a", "N/A", "n/a", "none"]
    y = pd.DataFrame(0, range(len(said)), TRUTH.columns).assign(food=[1, 1, 1, 0, 0, 1, 1])
    texts = said + TEXTS
    coder(texts, y=y.reindex(range(len(texts)))).save(tmp_path / "model.regbayes")
    codes = load(tmp_path / "model.regbayes").predict(["n/a", "Nothing.", "none", ""])
    assert codes.iloc[1].tolist() == [1, 0, 0, 0]
    assert codes.drop(index=1).isna().all(axis=None)
