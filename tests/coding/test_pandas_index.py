"""Pandas in, the same index out, and a saved run predicts."""

from pathlib import Path

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews

import regbayes
from regbayes import CTRFRegressor, LogicLDA, MedLDAClassifier, MedLDARegressor

TEXTS, TRUTH = reviews(60)
INDEXES = {
    "with gaps": pd.RangeIndex(3, 123, 2),
    "shuffled": pd.Index([7 * k % 60 for k in range(60)]),
    "repeated": pd.Index(["a", "b", "c"] * 20, name="who"),
    "two levels": pd.MultiIndex.from_product([range(30), ["x", "y"]]),
}


@pytest.fixture(scope="module")
def model():
    return LogicLDA(rules=f"{CONCEPTS}tone\n", random_state=0).fit(TEXTS)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
@pytest.mark.parametrize("form", ["frame", "series", "prepared"])
def test_every_table_has_the_documents_labels(model, index, form):
    series = pd.Series(TEXTS, index, name="text")
    X = {"frame": series.to_frame(), "series": series, "prepared": model.prepare(series)}[form]
    methods = [model.predict, model.predict_proba, model.explain, model.passages, model.tones]
    for method in [*methods, lambda X: model.code(X).documents]:
        plain = method(TEXTS)
        assert len(plain)
        pd.testing.assert_frame_equal(method(X), plain.set_axis(index[plain.index]))


def test_codes_join_their_rows_after_dropna():
    frame = pd.DataFrame({"text": TEXTS}).mask(lambda x: x.index.to_series() % 7 == 0, axis=0)
    frame = frame.dropna()
    codes = (model := LogicLDA(rules=CONCEPTS, random_state=0)).fit_code(frame).codes
    by_text = model.predict(list(frame.text)).to_numpy(int)
    assert (frame.join(codes)[codes.columns].to_numpy(int) == by_text).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [MedLDAClassifier, MedLDARegressor, CTRFRegressor])
def test_supervised_models_keep_it_too(kind):
    X, y = pd.Series(TEXTS, INDEXES["shuffled"]), TRUTH.iloc[:, 0].to_numpy()
    model = kind(3, max_iter=3, random_state=0).fit(X, y)
    assert model.explain(X).index.equals(X.index)
    if kind is not CTRFRegressor:
        assert model.fit_code(X, y).documents.index.equals(X.index)
        assert not hasattr(model.set_params(rules=CONCEPTS), "predict_proba")


@pytest.mark.parametrize("method", ["cvb0", "gibbs", "foldall"])
def test_the_model_that_fit_saves_predicts_its_own_codes(cli, method):
    pd.DataFrame({"text": TEXTS}).to_csv("c.csv", index=False)
    Path("r.rules").write_text(CONCEPTS)
    cli(f"fit c.csv --rules r.rules --encoder none --method {method} --max-iter 20 --out run")
    codes = regbayes.load("run/model.regbayes").predict(pd.read_csv("c.csv"))
    pd.testing.assert_frame_equal(codes.astype(int), pd.read_csv("run/codes.csv").iloc[:, 1:])
