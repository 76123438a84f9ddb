"""MedLDA's residual: a linear head on the words, for what the topics leave unexplained."""

import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import planted
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from regbayes import Batches, MedLDAClassifier, MedLDARegressor, RegBayesError, load
from regbayes.estimators import residual
from regbayes.topics.sizes import PartSize

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Half of the signal is in the order of two words, which no bag of words can see.
THEMES, _, _, SHARES = planted(300, length=20)
ORDER = np.random.default_rng(1).integers(2, size=300)
TEXTS = [
    f"{text}. " + ("dog bites man. ", "man bites dog. ")[x] * 2
    for text, x in zip(THEMES, ORDER, strict=True)
]
RATING = 30 + 10 * (SHARES @ [2, -2, 1, 0, 0] + 2 * ORDER)
TRAIN, TEST = slice(200), slice(200, None)
TARGETS = {
    "number": RATING,
    "two": ORDER > 0,
    "many": np.array(list("abcd"))[2 * ORDER + (SHARES[:, 0] > 0.3)],
    "several": np.c_[ORDER, SHARES[:, 0] > 0.3],
}


def new(kind="number", **parameters):
    estimator = MedLDARegressor if kind == "number" else MedLDAClassifier
    return estimator(6, **{"residual": True, "max_iter": 40, "random_state": 0} | parameters)


def scores(model, X, **given):
    return getattr(model, "decision_function", model.predict)(X, **given)


@pytest.mark.parametrize("kind", TARGETS)
def test_the_words_add_what_the_topics_cannot_see(kind, tmp_path):
    y, X = TARGETS[kind], TEXTS[TEST]
    model, plain = (new(kind, residual=x).fit(TEXTS[TRAIN], y[TRAIN]) for x in (True, False))
    assert model.score(X, y[TEST], topics_only=True) < 0.65 < 0.8 < model.score(X, y[TEST])
    np.testing.assert_array_equal(scores(model, X, topics_only=True), scores(plain, X))
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(scores(load(tmp_path / "m"), X), scores(model, X))


@pytest.mark.parametrize("kind", TARGETS)
def test_an_explanation_is_the_topics_own_and_one_more_column(kind):
    model, plain = (new(kind, residual=x).fit(TEXTS, TARGETS[kind]) for x in (True, False))
    found, label = scores(model, TEXTS), [] if kind == "number" else [model.classes_[1]]
    parts = model.explain(TEXTS, *label)
    np.testing.assert_allclose(parts.sum(axis=1), found if found.ndim == 1 else found[:, 1])
    pd.testing.assert_frame_equal(parts.drop(columns="residual"), plain.explain(TEXTS, *label))
    best = abs(found) if found.ndim == 1 else found.max(axis=1)
    np.testing.assert_allclose(model.explain(TEXTS).sum(axis=1), best)


@pytest.mark.parametrize("divisor", [1, 3])
def test_counts_weights_and_unlabelled_rows_give_scikit_learns_ridge(divisor):
    counts = CountVectorizer().fit_transform(TEXTS[:60]).toarray() / divisor
    random = np.random.default_rng(0)
    y = RATING[:60] + random.normal(0, 5, 60)
    y[50:], weight = np.nan, random.uniform(0.2, 3, 60)
    model = new().fit(counts, y, weight)

    is_kept, weight = (counts[:50] > 0).sum(axis=0) >= 2, weight[:50] / weight[:50].mean()
    terms = np.log1p(counts[:, is_kept])
    X = np.c_[TfidfTransformer().fit(terms[:50]).transform(terms).toarray(), np.ones(60)]
    base = model.intercept_ + 0.3 * model.transform(counts) @ model.coef_
    left = (y - base)[:50]

    def fitted(penalty, rows):
        return Ridge(penalty, fit_intercept=False).fit(X[rows], left[rows], weight[rows])

    def left_out_error(penalty):
        found = [fitted(penalty, np.delete(np.arange(50), n)).predict(X[[n]])[0] for n in range(50)]
        return weight @ (found - left) ** 2

    best = fitted(min(residual._PENALTIES, key=left_out_error), np.arange(50))
    np.testing.assert_allclose(model.predict(counts), base + best.predict(X), atol=0.01)


def by_first_word(texts):
    """An encoder that knows what the length of a row's first word says."""
    return [[len(text.split()[0]) % 2 - 0.5, 0.1] for text in texts]


@pytest.mark.parametrize("more", [{}, {"paragraphs": True, "rules": {"a": ["t0w0"]}}], ids=str)
def test_vectors_count_too_and_no_row_depends_on_its_batch(more, monkeypatch, tmp_path):
    own = [f"{zlib.crc32(bytes(n)):09x}{'x' * x}" for n, x in enumerate(ORDER)]
    texts = [f"{word} {text}\n\nThanks" for word, text in zip(own, THEMES, strict=True)]
    model = new(encoder=by_first_word, **more).fit(texts[TRAIN], RATING[TRAIN])
    assert model.score(texts[TEST], RATING[TEST]) > 0.8
    assert new(**more).fit(texts[TRAIN], RATING[TRAIN]).score(texts[TEST], RATING[TEST]) < 0.6

    some = [*texts[195:205], "", "unheard"]
    together = model.predict(some)
    np.testing.assert_array_equal([model.predict([x])[0] for x in some], together)
    monkeypatch.setattr(residual, "RESIDUAL_RUN_TOKENS", 50)
    np.testing.assert_array_equal(model.predict(some), together)
    model.save(tmp_path / "m")
    with pytest.raises(RegBayesError, match="function as its encoder"):
        load(tmp_path / "m").predict(some)
    again = load(tmp_path / "m").set_params(encoder=by_first_word)
    np.testing.assert_array_equal(again.predict(some), together)


def test_a_fit_does_not_depend_on_how_its_rows_are_cut(monkeypatch):
    whole = new().fit(TEXTS, RATING).predict(TEXTS)
    monkeypatch.setattr(residual, "RESIDUAL_RUN_TOKENS", 500)
    np.testing.assert_array_equal(new().fit(TEXTS, RATING).predict(TEXTS), whole)


def test_a_large_corpus_teaches_by_a_sample_and_its_commonest_terms(monkeypatch, capsys):
    monkeypatch.setattr(residual, "residual_sample_size", lambda _: PartSize(10**6, 150))
    monkeypatch.setattr(residual, "RESIDUAL_WEIGHTS", 100)
    model = new(verbose=True).fit(Batches([TEXTS[:90], TEXTS[90:200]]), RATING[TRAIN])
    assert "from 150 of the labelled rows" in capsys.readouterr().err
    assert model.residual_.head.by_term.size == 100
    assert model.score(TEXTS[TEST], RATING[TEST]) > 0.8


def test_a_label_that_was_not_judged_teaches_nothing():
    y = TARGETS["several"][TRAIN].astype(float)
    y[np.flatnonzero(y[:, 0])[30:], 0] = np.nan
    predicted = new("several").fit(TEXTS[TRAIN], y).predict(TEXTS[TEST])
    assert (predicted[:, 0] == ORDER[TEST]).mean() > 0.9


@pytest.mark.parametrize("y", [[1.0, 2.0, 4.0], [2.0, 2.0, 2.0], [1.0, None, None]])
def test_rows_that_share_no_word(y):
    model = new(C=0).fit(["cat", "dog", "bird"], y)
    np.testing.assert_allclose(model.predict(["cat", ""]), np.nanmean(np.array(y, float)), 1e-4)


def test_a_fit_without_it_forgets_it():
    model = new().fit(TEXTS, RATING).set_params(residual=False).fit(TEXTS, RATING)
    assert "residual" not in model.explain(TEXTS)
    with pytest.raises(RegBayesError, match="residual must be True or False"):
        clone(model).set_params(residual="words").fit(TEXTS, RATING)


def said_scores(said):
    found = re.search(r"is (\S+) for the topics alone and (\S+) with the words,", said)
    return [float(x) for x in found.groups()]


@pytest.mark.parametrize("how", ["--folds 2", "--stream"])
@pytest.mark.parametrize("kind", ["number", "several"])
def test_the_command_line_gives_both_scores(cli, kind, how):
    y = RATING if kind == "number" else [f"{'ab'[a]};{'cd'[b]}" for a, b in TARGETS[kind]]
    pd.DataFrame({"text": ["", *TEXTS[1:]], "y": [*y[:-1], None]}).to_csv("c.csv", index=False)
    fit = f"fit c.csv --target y --topics 6 --max-iter 40 --encoder none {how}"
    alone, with_words = said_scores(" ".join(cli(f"{fit} --out out --residual").stdout.split()))
    assert f"is {alone:.3f}, against" in " ".join(cli(f"{fit} --out plain").stdout.split())
    assert with_words > alone + 0.2
    assert said_scores(Path("out/report.html").read_text("utf-8")) == [alone, with_words]

    cli("apply out c.csv --out new.csv")
    documents = pd.read_csv("out/documents.csv")
    held_out = documents.pop("prediction_heldout")[:-1].dropna()
    pd.testing.assert_frame_equal(documents, pd.read_csv("new.csv"))
    if kind == "number":
        assert r2_score(RATING[held_out.index], held_out) == pytest.approx(with_words, abs=1e-3)


@pytest.mark.parametrize("residual", [False, True])
def test_a_row_that_only_the_residual_can_read_gets_its_prediction(residual):
    texts = [f"{x}. {['it is not', 'is it not'][n]}" for x, n in zip(THEMES, ORDER, strict=True)]
    model = new(residual=residual, encoder=None).fit(texts, RATING)
    rows = ["it is not", "is it not", "", "N/A"]
    documents = model.code(rows).documents
    assert (documents.n_tokens == 0).all()
    assert documents.prediction.notna().tolist() == [residual, residual, False, False]
    if residual:
        np.testing.assert_allclose(documents.prediction[:2], model.predict(rows[:2]))
        assert documents.prediction[0] < documents.prediction[1]


def test_the_flag_needs_a_target(cli):
    Path("c.csv").write_text("text\ncat\ndog\n")
    assert "--residual needs --target" in cli("fit c.csv --out out --residual", status=2).stderr
