from itertools import product

import numpy as np
import pytest
from corpora import atoms_of, planted
from scipy.special import logsumexp, softmax

from regbayes import CTRFRegressor, ModelFileError, RegBayesError, load
from regbayes.inference.chains import Chains, chain_moments
from regbayes.inference.random_field import Field, FieldPosterior, infer
from regbayes.runtime import parameters
from regbayes.topics.features import build_chains
from regbayes.topics.field_training import score_slopes

RANDOM = np.random.default_rng(0)
PAIRS = np.array([[1, 0.5], [0, 0], [1, 0], [1, 1], [0, 0]])
CHAINS = Chains(
    np.array([0, 5]), np.zeros(5, np.int32), np.array([0, 1, 0, 2, 1]), RANDOM.random((3, 2)), PAIRS
)
TILT, WEIGHTS = RANDOM.random((5, 3)), RANDOM.normal(size=8)
TEXTS, _, _, SHARES = planted(200, length=30)
RATING = SHARES @ [2, -2, 1, 0, 0]


def compiled(weights):
    marginal, moments = np.empty((5, 3)), np.empty(8)
    return chain_moments(CHAINS, 0, weights, TILT, marginal, moments), marginal, moments


def test_the_chain_equals_enumeration():
    topics = np.array(list(product(range(3), repeat=5)))
    by_word = np.einsum("nm,ank->amk", CHAINS.patterns[CHAINS.pattern], np.eye(3)[topics])
    features = np.hstack([by_word.reshape(-1, 6), (topics[:, :-1] == topics[:, 1:]) @ PAIRS[:-1]])
    logs = features @ WEIGHTS + np.log(TILT[range(5), topics]).sum(axis=1)
    log_z, marginal, moments = compiled(WEIGHTS)
    assert log_z == pytest.approx(logsumexp(logs))
    np.testing.assert_allclose(marginal, np.einsum("a,ank->nk", softmax(logs), np.eye(3)[topics]))
    np.testing.assert_allclose(moments, softmax(logs) @ features)


def test_the_moments_are_the_gradient_of_log_z():
    slopes = [
        (compiled(WEIGHTS + h)[0] - compiled(WEIGHTS - h)[0]) / 2e-6 for h in 1e-6 * np.eye(8)
    ]
    np.testing.assert_allclose(compiled(WEIGHTS)[2], slopes, atol=1e-6)


def test_without_pair_weights_tokens_are_independent_softmaxes():
    logs = CHAINS.patterns[CHAINS.pattern] @ WEIGHTS[:6].reshape(2, 3) + np.log(TILT)
    np.testing.assert_allclose(compiled(np.append(WEIGHTS[:6], [0, 0]))[1], softmax(logs, axis=1))


def test_the_objective_never_rises_without_a_head():
    objective = CTRFRegressor(5, C=0, max_iter=10, random_state=0).fit(TEXTS, RATING).objective_
    assert (np.diff(objective) < 0).all()


def test_the_papers_kinds_of_feature():
    corpus = atoms_of(["Good beds, not good food. Good and cheap"], tagger="auto")[1].corpus
    chains, words, pairs = build_chains(
        corpus, ["pos", "sentiment"], ["same_phrase"], {"up": ["GOOD"]}, {}
    )
    features = dict(zip(words, chains.patterns[chains.pattern].T.tolist(), strict=True))
    assert features["lexicon: up"] == [1, 0, 0, 0, 0, 1, 0, 0]
    assert features["negated: up"] == [0, 0, 0, 1, 0, 0, 0, 0]
    assert features["ADJ"] == [1, 0, 0, 1, 0, 1, 0, 1]
    assert pairs == ["constant", "same_phrase"]
    assert chains.pair_features.T.tolist() == [[1, 1, 1, 1, 0, 1, 1, 0], [1, 0, 1, 1, 0, 0, 1, 0]]


def test_it_predicts_saves_and_takes_features_of_the_users(tmp_path):
    predicates = {"first": lambda token: token.word.startswith("t0")}
    model = CTRFRegressor(
        6, word_features=["first"], predicates=predicates, max_iter=15, random_state=0
    )
    model.fit(TEXTS[:150], RATING[:150])
    assert model.score(TEXTS[150:], RATING[150:]) > 0.8
    assert model.word_weights_.index.tolist() == ["constant", "first"]
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    with pytest.raises(RegBayesError, match="no feature 'first'"):
        loaded.predict(TEXTS)
    loaded.set_params(predicates=predicates, n_jobs=1)
    np.testing.assert_array_equal(loaded.predict(["", *TEXTS[:3]])[1:], model.predict(TEXTS)[:3])


def test_predictions_for_short_documents_are_not_shrunk_to_the_mean():
    texts, _, _, shares = planted(300, length=12, mixing=1)
    rating = shares @ [2, -2, 1, 0, 0]
    model = CTRFRegressor(5, max_iter=5, random_state=0).fit(texts, rating)
    assert np.polyfit(model.predict(texts), rating, 1)[0] == pytest.approx(1, abs=0.1)


def test_the_scores_slopes_equal_finite_differences():
    field = Field(TILT, WEIGHTS / 2, np.linspace(0.05, 0.5, 8))
    chains, coefficients = CHAINS._replace(word=np.arange(5, dtype=np.int32)), np.array([1, 0, -2])
    with parameters.threads(1) as threads:

        def score(mean):
            return infer(chains, field._replace(mean=mean), threads).shares()[0] @ coefficients

        slopes = score_slopes(infer(chains, field, threads), field, coefficients)[0]
        expected = [
            (score(field.mean + h) - score(field.mean - h)) / 2e-4 for h in 1e-4 * np.eye(8)
        ]
    np.testing.assert_allclose(slopes, expected, atol=0.03 * np.abs(expected).max())


def test_a_document_is_scored_by_the_other_documents_counts():
    word = np.array([0, 0, 1, 0, 2], np.int32)
    chains = CHAINS._replace(document_start=np.array([0, 3, 3, 5]), word=word)
    field = Field(np.full((3, 3), 1 / 3), WEIGHTS, np.ones(8))
    posterior = FieldPosterior(chains, field, None)
    posterior.psi = TILT
    chains, field = posterior.as_unseen(field, 0.5)
    others = np.array([TILT[3], TILT[3], [0, 0, 0], TILT[0] + TILT[1], [0, 0, 0]])
    np.testing.assert_allclose(
        field.word_topic[chains.word], (others + 0.5) / (TILT.sum(axis=0) + 1.5)
    )


def test_a_feature_that_the_word_fixes_does_not_take_over_the_topics():
    """As a part of speech would: every planted topic has both odd and even words."""
    predicates = {"odd": lambda token: int(token.word[-1]) % 2}
    texts, _, _, shares = planted(200, length=30, mixing=1)
    model = CTRFRegressor(3, word_features=["odd"], predicates=predicates, random_state=0)
    model.fit(texts, shares @ [2, -2, 1, 0, 0])
    odd = model.components_ @ [int(word[-1]) % 2 for word in model.vocabulary_]
    assert np.ptp(odd) < 0.1


def test_negation_is_learned_from_the_ratings_and_units_do_not_matter():
    """A bag of words cannot tell which word a `not` belongs to."""
    random = np.random.default_rng(0)
    tone = np.where(random.random((300, 12)) < random.random((300, 1)), 1, -1)
    negated = random.random(tone.shape) < 0.25
    words = np.char.add(
        np.where(negated, "not ", ""), np.where((tone > 0) ^ negated, "good", "bad")
    )
    texts, rating = [". ".join(row) for row in words], tone.mean(axis=1)

    def score(**features):
        model = CTRFRegressor(2, max_iter=10, random_state=0, **features)
        return model.fit(texts[:200], rating[:200]).score(texts[200:], rating[200:])

    assert score(lexicon={"up": ["good"], "down": ["bad"]}) > score(word_features=[]) + 0.1
    small, large = (
        score(word_features=["x"], predicates={"x": lambda token, x=x: x * (token.word == "good")})
        for x in (1, 1000)
    )
    assert small == pytest.approx(large, abs=1e-6)


@pytest.mark.parametrize("change", [lambda x: x[:-1], lambda x: [0.0, *x[1:]]])
def test_a_file_with_wrong_variances_is_refused(tmp_path, change):
    model = CTRFRegressor(2, max_iter=1, random_state=0).fit(TEXTS[:20], RATING[:20])
    model._header["variance"] = change(model._header["variance"])
    model.save(tmp_path / "m")
    with pytest.raises(ModelFileError, match="variance"):
        load(tmp_path / "m")
