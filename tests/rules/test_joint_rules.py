"""Whole fits under rules that join the topics of several tokens."""

from dataclasses import replace

import numpy as np
import pytest
from corpora import RULES, fit, planted, two_themes, verdict

from regbayes import FoldAll, RegBayesError, RuleError, load
from regbayes.constraints import grounding

T = two_themes()
TEXTS = planted()[0]
SENTENCES = [
    " ".join(word + "." * (n % 6 == 5) for n, word in enumerate(text.split()))
    for text in planted(mixing=0.3)[0]
]
SEEDS = "topics a, b\nseed sa: t0w1, t0w4 -> a\nseed sb: t1w1, t1w4 -> b\n"
BETWEEN = (
    "rule r: forall i, j, k, t: before(i, j) and before(j, k) and within(i, k, 2) "
    "and topic(i, t) and topic(k, t) -> topic(j, t)"
)


@pytest.mark.parametrize("belief", [0.3, 0.52, 0.9, 1])
@pytest.mark.parametrize(
    "rule",
    [
        "must_link r: t0w2, t1w2, t2w2",
        "cannot_link r: t0w2, t0w3",
        "inclusion r: a -> b",
        "exclusion r: a, b",
    ],
)
def test_weights_settle_at_any_belief(rule, belief):
    model = fit(SENTENCES, f"{SEEDS}{rule} @ = {belief}", 6, robust=False)
    assert model.converged_
    assert verdict(model, "r").satisfaction == pytest.approx(belief, abs=0.025)


def test_a_sentence_rule_does_not_empty_its_topic():
    rules = "topics a, b\nseed sb: t1w0, t1w1 -> b\n"
    before, after = (fit(SENTENCES, x, 5) for x in (rules, rules + "inclusion r: a -> b"))
    assert verdict(after, "r").status == "held"
    assert after.topics_.share[0] > 0.7 * before.topics_.share[0]


def test_a_false_link_is_warned_about_and_buys_no_perplexity():
    linked, held_out = fit(T, "must_link r: cat, bank", 2), two_themes(seed=1)
    assert verdict(linked, "r").status == "held"
    assert "Weak support" in verdict(linked, "r").reason
    assert linked.perplexity(held_out) > fit(T, None, 2).perplexity(held_out)


@pytest.mark.filterwarnings("ignore:The fit has not converged")
def test_rules_that_cannot_hold_together_are_named_together():
    rules = RULES + "must_link join: cat, bank\ncannot_link fine: dog, loan"
    model = fit(T, rules, 3, max_iter=100)
    named = {x: verdict(model, x).reason for x in ("join", "pets", "money", "fine")}
    assert "strained" in set(model.rules_.status)
    assert "'pets'" in named["join"] or "'money'" in named["join"]
    assert "'join'" in named["pets"] + named["money"]
    assert "contradicts" not in named["fine"]


@pytest.mark.parametrize(
    "rule", ["cannot_link r: t0w2, t0w3", "inclusion r: a -> b @ 0.8", BETWEEN + " @ 0.95"]
)
def test_frozen_rules_survive_saving_and_ignore_the_batch(rule, tmp_path):
    texts = SENTENCES[:100]
    model = fit(texts, SEEDS + rule, 5)
    assert (verdict(model, "r").status, verdict(model, "r").weight > 0) == ("held", True)
    model.save(tmp_path / "m")
    shares, loaded = model.transform(texts), load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.transform(texts), shares)
    np.testing.assert_allclose(loaded.transform(["", *texts[3:5]])[1:], shares[3:5], atol=1e-6)
    assert np.isfinite(loaded.transform(["", "unknown"])).all()
    others = [x for x in loaded.fit_.topics.rules if x.name != "r"]
    loaded.fit_ = replace(loaded.fit_, topics=replace(loaded.fit_.topics, rules=others))
    assert not np.array_equal(loaded.transform(texts), shares)


def test_too_many_groundings_are_sampled_and_measured_on_a_second_sample(monkeypatch):
    exact = verdict(fit(TEXTS[:100], BETWEEN, 5, rule_penalty=0), "r")
    monkeypatch.setattr(grounding, "MAX_GROUNDINGS", 1000)
    sampled = verdict(fit(TEXTS[:100], BETWEEN, 5, rule_penalty=0), "r")
    assert (exact.method, sampled.method) == ("explicit groundings", "sampled groundings")
    error = float(sampled.reason.split("standard error ")[1].split("%")[0]) / 100
    assert 0 < abs(sampled.satisfaction - exact.satisfaction) < 3 * error < 0.15
    assert sampled.groundings == pytest.approx(exact.groundings, rel=0.15)


@pytest.mark.parametrize(
    "formula",
    [
        "forall i: topic(i, a) -> exists j: not same_document(i, j) and topic(j, b)",
        "forall i, s, t, u, v: topic(i, s) and topic(i, t) and topic(i, u) -> topic(i, v)",
        "forall i: (exists j: not within(i, j, 3) and not before(i, j)) -> topic(i, a)",
    ],
)
def test_costly_formulas_are_refused_with_the_reason(formula):
    with pytest.raises(RuleError, match="'r' is too costly to run: "):
        fit(TEXTS, f"topics a, b\nrule r: {formula}", 30)


def test_python_predicates(tmp_path):
    predicates = {
        "opens": lambda token: token.position == 0 and token.meta["n"] < 10,
        "repeats": lambda first, second: first.word == second.word,
    }
    rules = (
        "topics a\nrule r: forall i: opens(i) -> topic(i, a)\nrule twice: forall i, j: "
        "before(i, j) and within(i, j, 1) and repeats(i, j) -> topic(j, a) @ 0"
    )
    model = fit(T, rules, metadata={"n": range(40)}, predicates=predicates)
    pairs = [zip(x.split(), x.split()[1:], strict=False) for x in T]
    assert model.rules_.groundings.tolist() == [10, sum(a == b for x in pairs for a, b in x)]
    model.save(tmp_path / "m")
    with pytest.raises(RuleError, match="no predicate 'opens'"):
        load(tmp_path / "m").transform(T, metadata={"n": range(40)})
    with pytest.raises(RuleError, match="'opens' failed with KeyError"):
        fit(T, rules, predicates=predicates)


NOT_RULE = (
    "topics other\nrule r: forall i: tag(i, ADJ) and "
    '(exists j: word(j, not, "n\'t") and before(j, i) and same_sentence(i, j)) -> topic(i, other)'
)
WORDS = ["Rooms", "weren't", "clean", ".", "Nice", "beds"]


@pytest.mark.parametrize(
    ("document", "tagger"),
    [
        ("Rooms weren’t clean. Nice beds", "auto"),
        (WORDS, lambda words: ["ADJ" if word in ("clean", "Nice") else "X" for word in words]),
        (list(zip(WORDS, ["NNS", "VBD", "JJ", ".", "JJ", "NNS"], strict=True)), None),
    ],
    ids=["built-in tagger", "own tagger", "pairs"],
)
def test_tags(document, tagger):
    model = fit([document] * 3, NOT_RULE, 2, tagger=tagger)
    assert (verdict(model, "r").groundings, verdict(model, "r").status) == (3, "held")


def test_tags_that_are_missing():
    with pytest.raises(RuleError, match="needs part-of-speech tags"):
        fit(T, NOT_RULE, tagger=None)


def test_the_sampler_learns_weights_too():
    rules = SEEDS + "seed r: t2w8 -> a @ = 0.6\ncannot_link apart: t3w0, t3w1"
    model = fit(TEXTS[:200], rules, 5, inference="gibbs", max_iter=300)
    assert model.rules_.satisfaction.tolist() == pytest.approx([1, 1, 0.6, 1], abs=0.03)
    assert model.n_iter_ == 300


@pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")
@pytest.mark.parametrize(
    "rule", ["seed r: t1w2 -> a", "cannot_link r: t0w2, t0w3", "inclusion r: a -> b"]
)
def test_fold_all_obeys_a_heavy_rule_and_not_a_weightless_one(rule, tmp_path):
    def fold_all(weight):
        weights = {"sa": 100, "sb": 100, "r": weight}
        model = FoldAll(5, rules=SEEDS + rule, rule_weight=weights, n_gibbs_iter=50, max_iter=10)
        return model.set_params(random_state=0).fit(SENTENCES[:150])

    heavy = fold_all(100)
    assert verdict(fold_all(0), "r").satisfaction < 0.7
    assert verdict(heavy, "r").satisfaction > 0.95
    heavy.save(tmp_path / "m")
    np.testing.assert_array_equal(
        load(tmp_path / "m").transform(TEXTS[:5]), heavy.transform(TEXTS[:5])
    )


def test_fold_all_checks_its_weights():
    with pytest.raises(RegBayesError, match="Did you mean 'pets'"):
        FoldAll(rules=RULES, rule_weight={"pest": 1}).fit(T)
