"""n_components="auto": planted truth, and the bound's changes against a plain sum."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streams
from corpora import fit, planted
from scipy.special import gammaln

from regbayes import FoldAll, LogicLDA, MedLDARegressor, RegBayesError, load
from regbayes.constraints.contract import Layout
from regbayes.estimators.base import plan_of
from regbayes.inference.hdp import HDP, SearchLimits
from regbayes.inference.loop import run
from regbayes.inference.state import Priors, State
from regbayes.inference.topic_draw import TopicDraw
from regbayes.runtime.threads import Threads
from regbayes.topics import sizes
from regbayes.topics.streaming import sample


def themes(model):
    """The planted topics that each topic's top words come from."""
    return [{word.split("w")[0] for word in x.split()[:8]} for x in model.topics_.words]


@pytest.mark.parametrize(("n_topics", "n_documents"), [(1, 100), (5, 200), (25, 600)])
def test_planted_topics_are_found_and_no_others(n_topics, n_documents):
    model = fit(planted(n_documents, n_topics)[0], None, "auto")
    assert sorted(map(sorted, themes(model))) == sorted([f"t{k}"] for k in range(n_topics))
    assert model.n_components_ == len(model.doc_topic_prior_) == n_topics
    assert model.converged_
    if n_topics > 1:
        assert np.mean(model.doc_topic_prior_) == pytest.approx(0.1, rel=0.2)


def test_with_psi_in_bytes(monkeypatch):
    monkeypatch.setattr(sizes, "_SMALL_PSI", 0)
    assert fit(planted(200)[0], {"a": "t0w0"}, "auto").n_components_ == 5


def test_rules_hold_as_at_a_fixed_number():
    """By the middle of three starts, since about one in fifty ends in a poorer optimum."""

    def typical(k):
        fits = [
            streams.fit(streams.FRAME, n_topics=k, max_iter=1000, random_state=n) for n in range(3)
        ]
        return sorted(fits, key=lambda model: model.perplexity(streams.HELD_OUT))[1]

    fixed, learned = typical(6), typical("auto")
    streams.assert_as_good(learned, fixed, within=1.04)
    streams.assert_counts_every_token_once(learned)
    assert learned.topic_names_[:3] == ["a", "b", "c"]
    assert learned.topics_.words.str[:4].tolist()[:2] == ["t0w0", "t1w0"]
    assert 5 <= learned.n_components_ <= 7


def test_named_topics_stay_even_if_they_are_one_theme_or_none():
    rules = "concept a: t0w0, t0w1\nconcept b: t0w2, t0w3\ntopics c, d, e, f, g, h"
    assert fit(planted(200, 3)[0], rules, "auto").topic_names_ == list("abcdefgh")


def test_threads_change_no_bit_and_the_model_is_saved(tmp_path):
    texts = planted(1500, 8)[0]
    one, two = (fit(texts, {"a": "t0w0"}, "auto", n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(one.components_, two.components_)
    one.save(tmp_path / "m")
    saved = load(tmp_path / "m")
    assert saved.n_components == "auto"
    np.testing.assert_array_equal(saved.transform(texts[:9]), one.transform(texts[:9]))


def test_a_streamed_fit_learns_it_from_the_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_TOKENS", 8000)
    model = streams.fit(streams.batches(), {"a": "t0w0"}, "auto", max_iter=300)
    assert model.n_components_ == 5
    streams.assert_counts_every_token_once(model)


def test_a_warm_start_finds_the_themes_that_are_new():
    texts, _, _, shares = planted(600, 6)
    earlier = fit(
        [x for x, own in zip(texts, shares, strict=True) if own[4:].sum() < 1e-3], None, 4
    )
    assert fit(texts, None, "auto", warm_start=earlier).n_components_ == 6


def test_with_a_target():
    model = MedLDARegressor("auto", random_state=0).fit(streams.FRAME, streams.Y)
    assert model.n_components_ == 5
    assert model.score(streams.FRAME, streams.Y) > 0.9


@pytest.mark.parametrize("max_iter", [1, 13, 30])
@pytest.mark.filterwarnings("ignore:The fit has not converged")
def test_max_iter_bounds_both_parts(max_iter):
    assert fit(planted(50)[0], None, "auto", max_iter=max_iter).n_iter_ <= max_iter


def test_the_command_line(cli):
    streams.FRAME.to_csv("corpus.csv")
    Path("rules").write_text("concept a: t0w0, t0w1")
    cli("fit corpus.csv --rules rules --topics auto --encoder none --out run")
    assert pd.read_csv("run/topics.csv").topic.tolist() == [
        "a",
        *(f"topic_{k}" for k in (1, 2, 3, 4)),
    ]
    assert "neither a whole number nor 'auto'" in cli("fit corpus.csv --topics x --out r", 2).output
    assert "Only cvb0" in cli("fit corpus.csv --topics auto --method gibbs --out r", 2).output


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogicLDA("many"), "a number or 'auto'"),
        (LogicLDA("auto", doc_topic_prior=0.1), "is learned too"),
        (FoldAll("auto"), "Only cvb0"),
    ],
)
def test_what_cannot_go_with_it(model, message):
    with pytest.raises(RegBayesError, match=message):
        model.fit(["a cat", "a dog"])


def search(texts, n_topics, n_sweeps):
    model = LogicLDA(n_topics)
    corpus = plan_of(model, model.prepare(texts)).atoms.corpus
    state = State(Layout(corpus, []), Priors(n_topics, 0.1, 0.01), Threads())
    algorithm = HDP(state, np.random.default_rng(0), None, SearchLimits(0, 1, True))
    run(algorithm, [], n_sweeps, None)
    return algorithm


def test_two_themes_that_were_merged_by_mistake_part_again():
    algorithm = search(planted(200, 3)[0], 3, 11)
    algorithm._rearrange(np.array([0, 0, 2]), np.full(3, -1), np.full(3, 0.1), 0.01)
    for sweep in range(12, 60):
        algorithm.sweep([])
        algorithm.end_sweep(sweep, False)
    assert algorithm.is_used.all()
    assert algorithm.state.topic_word().max(axis=0).sum() > 2.9  # they share no words


def log_joint(document, word, topic, alpha, beta, n_words):
    """log p(w, z) of LDA, without the terms that no change of topics moves."""
    total = 0
    for k in np.unique(topic):
        in_documents, in_words = (np.bincount(x[topic == k]) for x in (document, word))
        total += (gammaln(alpha[k] + in_documents) - gammaln(alpha[k])).sum()
        total += (gammaln(beta + in_words) - gammaln(beta)).sum()
        total -= gammaln(n_words * beta + in_words.sum()) - gammaln(n_words * beta)
    return total


def test_the_gains_are_the_changes_in_the_bound():
    state = search(planted(40, 2, length=20)[0], 4, 6).state
    draw, alpha, beta = (
        TopicDraw(state, np.random.default_rng(0)),
        np.array([0.1, 0.2, 0.3, 0.4]),
        0.05,
    )
    ((cells, cell, z),), n_words = draw._tokens[0], state.layout.n_words
    d, w, q = cells.document[cell], cells.word[cell], next(state.posteriors()).psi[cell, :4]

    def bound(topic, q, alpha):
        log_q = np.log(q[np.arange(len(q)), topic]).sum()
        return log_joint(d, w, topic, alpha, beta, n_words) - log_q

    merging, dissolving = draw.merging_gains(alpha, beta), draw.dissolving_gains(alpha, beta)
    for j, k in zip(*np.triu_indices(4, 1), strict=True):
        adding = np.eye(4)[[j if x == k else x for x in range(4)]]
        after = bound(np.where(z == k, j, z), q @ adding, alpha @ adding)
        assert merging[j, k] == pytest.approx(after - bound(z, q, alpha), abs=0.3)

    by_document, by_word = (
        pd.crosstab(x, z).reindex(range(x.max() + 1), fill_value=0) for x in (d, w)
    )
    chances = (by_document + alpha).to_numpy()[d] * (by_word + beta).to_numpy()[w]
    chances /= n_words * beta + np.bincount(z)
    for k in range(4):
        own, others = z == k, np.arange(4) != k
        lost = log_joint(d[own], w[own], z[own], alpha, beta, n_words) - np.log(q[own, k]).sum()
        gained = np.log(chances[own][:, others].sum(axis=1)).sum() + np.log1p(-q[~own, k]).sum()
        assert dissolving[k] == pytest.approx(gained - lost, abs=0.3)
