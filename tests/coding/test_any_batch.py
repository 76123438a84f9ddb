"""A row's result is the same in any batch, on any number of threads, and after saving."""

import numpy as np
import pandas as pd
import pytest
from reviews import CONCEPTS, coder, reviews
from sklearn.metrics import f1_score

from regbayes import Batches, RegBayesError, load

TEXTS, TRUTH = reviews()
HAND = TRUTH[:60].reindex(TRUTH.index)
RULES = CONCEPTS + "parent meal = food, price\nalways tip: waiter, staff -> price @ 0.4; keep\n"


@pytest.mark.parametrize("encoder", [None, "auto"])
@pytest.mark.parametrize("y", [None, HAND], ids=["codebook", "hand codes"])
def test_batches_threads_and_saving_change_no_bit(encoder, y, tmp_path, monkeypatch):
    monkeypatch.setenv("REGBAYES_CACHE", "off")
    new = [*reviews(20, most=4, seed=1)[0], "", "Zebras", "Lovely. " * 300]
    model = coder(TEXTS, RULES, y, encoder, n_jobs=1)
    whole = model.predict_proba(new)
    model.save(tmp_path / "model")
    singly = pd.concat([model.predict_proba([x]) for x in new], ignore_index=True)
    assert whole.equals(singly)
    assert whole.equals(load(tmp_path / "model").predict_proba(new))
    assert whole.equals(coder(TEXTS, RULES, y, encoder, n_jobs=3).predict_proba(new))


def test_texts_of_many_passages_are_encoded_only_in_those(tmp_path):
    def letters(texts):
        seen.extend(texts)
        return np.array([[text.count(x) for x in "aeioucfpst"] for text in texts]) + 0.1

    words, seen = " ".join(TEXTS).split(), []
    texts = [" ".join(words[start : start + 60]) for start in range(0, 1200, 20)]
    model, new = coder(texts, encoder=letters), [*texts[:5], ""]
    whole = model.predict_proba(new)
    assert model.fit_.coder.scorer.subject.pools_passages and not set(texts) & set(seen)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model").set_params(encoder=letters)
    assert whole.equals(pd.concat([loaded.predict_proba([x]) for x in new], ignore_index=True))


@pytest.mark.parametrize("encoder", [None, "auto"])
def test_a_streamed_fit_codes_as_well_and_keeps_hand_codes(encoder):
    batches = Batches(TEXTS[start : start + 70] for start in range(0, len(TEXTS), 70))
    y = TRUTH.iloc[::3].reindex(TRUTH.index)
    y.iloc[-1] = 1 - TRUTH.iloc[-1]
    codes = coder(TEXTS).set_params(encoder=encoder).fit_predict(batches, y).astype(int)
    assert (codes.iloc[-1] == y.iloc[-1]).all()
    assert f1_score(TRUTH, codes, average="micro") > 0.95


def test_a_fit_on_a_cluster_gives_the_streamed_fit_s_probabilities():
    from distributed import Client

    streamed = coder(Batches([TEXTS]), RULES, HAND, "auto")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with Client(processes=False, n_workers=2, **local) as client:
        distributed = coder(Batches([TEXTS]), RULES, HAND, "auto", client=client)
    found, expected = (x.predict_proba(TEXTS) for x in (distributed, streamed))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_function_as_encoder_must_be_given_again_after_loading(tmp_path):
    def letters(texts):
        return np.array([[text.count(x) for x in "aeioucfpst"] for text in texts]) + 0.1

    model = coder(TEXTS, encoder=letters)
    model.save(tmp_path / "model")
    with pytest.raises(RegBayesError, match="function as its encoder"):
        load(tmp_path / "model").predict(TEXTS)
    assert (
        load(tmp_path / "model")
        .set_params(encoder=letters)
        .predict(TEXTS)
        .equals(model.predict(TEXTS))
    )
