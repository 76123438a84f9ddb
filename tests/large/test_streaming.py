import numpy as np
import pandas as pd
import pytest
from corpora import planted, verdict
from sklearn.feature_extraction.text import CountVectorizer
from streams import (
    FRAME,
    HELD_OUT,
    RULES,
    Y,
    assert_as_good,
    assert_counts_every_token_once,
    batches,
    fit,
)

from regbayes import (
    Batches,
    FoldAll,
    LogicLDA,
    MedLDAClassifier,
    MedLDARegressor,
    RegBayesError,
    RegBayesWarning,
    load,
)
from regbayes.topics import sizes
from regbayes.topics.streaming import checkpoint, sample


@pytest.fixture(scope="module")
def in_memory():
    return fit(FRAME)


def test_it_ends_where_a_fit_in_memory_does(in_memory):
    model = fit(batches())
    assert model.vocabulary_ == in_memory.vocabulary_
    assert model.rules_.status.tolist() == ["held"] * 5 + ["set_aside"]
    assert_as_good(model, in_memory)
    assert_counts_every_token_once(model)
    fixed = model.rules_.kind != "exclusion"  # whose premise is a topic
    assert model.rules_.groundings[fixed].tolist() == in_memory.rules_.groundings[fixed].tolist()
    assert verdict(model, "pair").satisfaction == pytest.approx(0.6, abs=0.01)


@pytest.mark.filterwarnings("ignore:The fit has not converged")
def test_neither_batches_nor_threads_change_a_bit():
    one, other = (fit(batches(size=n), n_jobs=j, max_iter=45) for n, j in [(33, 1), (400, 2)])
    np.testing.assert_array_equal(one.components_, other.components_)


@pytest.mark.filterwarnings("ignore:The fit has not converged")
def test_a_small_sample_still_holds_every_rare_word_and_rule(monkeypatch, in_memory):
    monkeypatch.setattr(sample, "SAMPLE_TOKENS", 3000)
    frame = FRAME.copy()
    frame.loc[333, "text"] += " unicorn"
    frame.loc[7, "year"] = 1900
    rare = "seed word: unicorn -> c\ndocseed old: year < 1950 -> not b @ 0\nseed none: yeti -> c"
    model = fit(batches(frame), RULES + rare)
    assert model.rules_.status[:7].tolist() == [*in_memory.rules_.status, "held"]
    assert model.rules_.rule[model.rules_.status == "unmatched"].tolist() == ["none"]
    assert (verdict(model, "word").groundings, verdict(model, "old").groundings) == (1, 60)
    assert verdict(model, "pair").groundings == verdict(in_memory, "pair").groundings
    assert verdict(model, "pair").weight == pytest.approx(verdict(in_memory, "pair").weight, 0.5)
    assert "from a sample" in verdict(model, "doubted").reason
    assert_counts_every_token_once(model, frame.text)


@pytest.mark.parametrize(
    "options", [{"stem": True}, {"paragraphs": True}, {"tokenizer": lambda text: text.split()}]
)
def test_text_is_read_and_scored_as_in_memory(options, tmp_path):
    words = ["cats", "cat", "dog", "the", "banks", "bank", "loan", "loans.\n\n"]
    random = np.random.default_rng(0)
    texts = pd.Series([" ".join(random.choice(words, n)) for n in random.integers(0, 200, 100)])
    model = LogicLDA(3, rules='seed: cats, "bank loan" -> a\ntopics a', tol=0.5, **options)
    reference = fit(texts, model.rules, 3, tol=0.5, **options)
    shares = model.fit_transform(batches(texts, 30))
    assert model.vocabulary_ == reference.vocabulary_
    assert model.rules_.groundings[0] == reference.rules_.groundings[0]
    np.testing.assert_allclose(shares, model.transform(texts), atol=1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        "forall i: word(i, ant) and is_early(i) -> topic(i, a)",
        "forall i, j: word(i, ant) and word(j, bee) and topic(i, a) -> topic(j, a)",
        "forall i, j: word(i, ant) and word(j, bee) and within(i, j, 2) "
        "-> topic(i, a) and topic(j, a)",
        "forall i: word(i, ant) -> exists j: same_sentence(i, j) and word(j, bee) and topic(j, a)",
        "forall i, j, k: word(i, ant) and within(i, j, 1) and within(j, k, 1) and word(k, elk) "
        "-> topic(i, a) and topic(j, a) and topic(k, a)",
    ],
)
def test_a_rule_of_any_tier_whose_words_most_parts_lack(formula):
    frame = FRAME.copy()
    frame.loc[390:, "text"] = "ant bee elk. " + frame.text[390:]
    rules = f"topics a\nrule r: {formula}\nseed: ant -> a"
    options = {"predicates": {"is_early": lambda token: token.position < 3}, "tol": 0.05}
    here, streamed = (verdict(fit(X, rules, **options), "r") for X in (frame, batches(frame)))
    assert streamed.status == "held"
    assert (streamed.method, streamed.groundings) == (here.method, here.groundings)


def test_count_matrices_and_empty_batches():
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(FRAME.text)
    stream = Batches([counts[:0], counts[:150], counts[:300] * 0, counts[150:]])
    model = LogicLDA(5, tol=0.5).fit(stream, vocabulary=vectorizer.vocabulary_)
    assert_counts_every_token_once(model)


@pytest.mark.parametrize("head", ["expected_loss", "gaussian"])
def test_supervision_learns_what_it_does_in_memory(head):
    y = np.where(np.arange(len(Y)) % 5, Y, np.nan)
    model = MedLDARegressor(5, head=head, rules="concept a: t0w0, t0w1", random_state=0)
    scores = [model.fit(X, y).score(FRAME[::5], Y[::5]) for X in (FRAME, batches())]
    assert scores[1] > max(scores[0] - 0.02, 0.9)


def test_a_classifier_that_starts_on_a_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_TOKENS", 5000)
    y = np.digitize(Y, [-0.5, 0.5])
    model = MedLDAClassifier(5, random_state=0)
    scores = [model.fit(X, y).score(FRAME, y) for X in (FRAME, batches())]
    assert scores[1] > scores[0] - 0.03


@pytest.mark.parametrize("form", ["bytes", "leading"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_smaller_psi_recovers_planted_topics(monkeypatch, stream, form):
    texts, words, topics, _ = planted(1000, n_topics=20, words_each=10, length=30, mixing=0.02)
    monkeypatch.setattr(sizes, "_SMALL_PSI", 0)
    if form == "leading":
        monkeypatch.setattr(sizes, "_LARGE_PSI", 0)
        monkeypatch.setattr(sizes, "_FEWEST_FOR_LEADING", 0)
    assert sizes.psi_form(40, 30_000) == form
    model = fit(batches(pd.Series(texts)) if stream else texts, "concept a: t0w0", 40, tol=0.01)
    found = model.components_[:, [model.vocabulary_[word] for word in words]]
    assert ((found @ (topics > 0).T).max(axis=0) > 0.9).all()
    assert verdict(model, "a").status == "held"
    assert_counts_every_token_once(model, texts, 1 / 255 if form == "bytes" else 1e-3)
    np.testing.assert_allclose(model.components_.sum(axis=1), 1)
    np.testing.assert_allclose(model.topics_.share.sum(), 1, rtol=1e-5)


class Killed(BaseException):
    pass


def stop_at(sweep, monkeypatch, **options):
    keep = checkpoint.Checkpoint.keep

    def keep_and_stop(self, counts, constraints, changes):
        keep(self, counts, constraints, changes)
        if len(changes) == sweep:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
        patch.setattr(checkpoint.Checkpoint, "keep", keep_and_stop)
        fit(FRAME, **options)


def test_a_fit_goes_on_from_its_checkpoint(monkeypatch, tmp_path, in_memory, capsys):
    path = tmp_path / "fit.checkpoint"
    stop_at(50, monkeypatch, checkpoint=path)
    assert list(tmp_path.iterdir()) == [path]
    model = fit(FRAME, checkpoint=path, verbose=True)
    assert "Going on from sweep 50" in capsys.readouterr().err
    assert_as_good(model, in_memory)
    assert not list(tmp_path.iterdir())
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").checkpoint is None


def test_a_checkpoint_of_something_else_is_never_used(monkeypatch, tmp_path, in_memory):
    stop_at(2, monkeypatch, checkpoint=tmp_path / "a")
    with pytest.warns(RegBayesWarning, match="other documents or settings"):
        LogicLDA(6, checkpoint=tmp_path / "a", tol=0.5).fit(FRAME)
    in_memory.save(tmp_path / "b")
    with pytest.raises(RegBayesError, match="not a whole checkpoint"):
        LogicLDA(checkpoint=tmp_path / "b").fit(FRAME)
    assert load(tmp_path / "b").n_iter_ == in_memory.n_iter_


def test_partial_fit_adds_up_the_batches(tmp_path):
    frame, rules = FRAME.sample(frac=1, random_state=0), "concept a: t0w0, t0w1"
    model = LogicLDA(8, rules=rules, random_state=0).partial_fit(frame[:100])
    first = model.perplexity(HELD_OUT)
    for batch in (frame[100:250], frame[:0], frame[250:]):
        model.save(tmp_path / "m")
        model = load(tmp_path / "m").partial_fit(batch)
    assert_counts_every_token_once(model)
    assert model.perplexity(HELD_OUT) < first
    assert_as_good(model, fit(frame, rules, 8))
    assert model.components_[:, model.vocabulary_["t0w1"]].argmax() == 0
    assert not hasattr(MedLDARegressor(), "partial_fit")


ACROSS = "topics a\nrule far: forall i: word(i, t0w0) and (exists j: word(j, t1w0)) -> topic(i, a)"


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (LogicLDA(), Batches([]), "no documents"),
        (LogicLDA(), Batches(["cat dog"]), "not one string"),
        (LogicLDA(), Batches([["cat dog"], np.ones((1, 2))]), "all be text"),
        (LogicLDA(inference="gibbs"), batches(), "sampler needs the whole corpus"),
        (LogicLDA(rules=ACROSS), batches(), "'far' looks across documents"),
        (LogicLDA(client="nonsense://x"), FRAME, "unknown address scheme"),
        (LogicLDA(client=3), FRAME, "Dask Client"),
        (FoldAll(), batches(), "for fitting LogicLDA"),
        (MedLDARegressor(head="expected_margin"), batches(), "whole corpus"),
        (MedLDARegressor(), batches(FRAME[:9]), "400 rows for 9"),
        (
            LogicLDA(rules="topics a\ndocseed: year < 2001 -> a"),
            batches(FRAME.assign(year=["2000"] * 350 + ["soon"] * 50)),
            "row 351 has 'soon'",
        ),
    ],
)
def test_what_cannot_be_streamed_is_refused(model, X, message):
    with pytest.raises(RegBayesError, match=message):
        model.fit(X, Y)
