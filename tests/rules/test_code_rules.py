"""Rules over codes: the posterior against enumeration, learned weights, verdicts and conflicts."""

import json
import pickle
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from regbayes import Codebook, LogicLDA, RegBayesWarning, RuleError
from regbayes.constraints.documents.rules import (
    CodeRules,
    check_rows,
    check_satisfiable,
    learn_code_rules,
)
from regbayes.constraints.verdicts import as_table, is_refuted_by_hand
from regbayes.logic import formulas as f
from regbayes.screening.vocabulary import VocabularyOptions, choose_vocabulary

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")

WORDS = ["red", "green", "blue", "pink"]
NAN = np.nan


def observe(texts, metadata=None, stem=False, **reading):
    corpus = LogicLDA(**reading).prepare([f"{x} filler" for x in texts], metadata=metadata)
    return choose_vocabulary(corpus, Codebook(), VocabularyOptions("en", [], 1, stem)).atoms


def book(rules, concepts="abc"):
    return Codebook("".join(f"concept {x}\n" for x in concepts) + rules), list(concepts)


def learn(rules, texts, scores, hand=None, beliefs=None, lean=0.0, is_robust=True):
    atoms, scores = observe(texts), np.array(scores, dtype=float)
    hand = None if hand is None else np.array(hand, dtype=float)
    learned, rows = learn_code_rules(
        *book(rules), atoms, scores, beliefs or {}, is_robust, hand, lean
    )
    return learned.apply(atoms, scores, lean, hand), as_table(rows).set_index("rule")


def random_rules(random, beliefs):
    """Rule text over the concepts a to e, with frames that may or may not be satisfiable."""
    codes = [*"abcde", "p", "q", "o"]

    def some(items, most):
        return ", ".join(random.choice(items, random.integers(1, most + 1), replace=False))

    def formula(depth):
        if depth == 0 or random.random() < 0.3:
            atom = (
                f"has(d, {some(WORDS, 2)})"
                if random.random() < 0.4
                else f"code(d, {some(codes, 2)})"
            )
            return "not " * random.integers(2) + atom
        joint = random.choice(["and", "or", "->", "<->"])
        return f"({formula(depth - 1)} {joint} {formula(depth - 1)})"

    lines = [
        f"parent p = {some(codes[:5], 3)}",
        f"parent q = p, {some(codes[:5], 1)}",
        "otherwise o",
    ]
    for _ in range(random.integers(3)):
        listed = random.choice(codes, random.choice([0, 2, 3]), replace=False)
        lines.append(f"{random.choice(['exactly_one', 'at_most_one'])} {', '.join(listed)}")
    for _ in range(random.integers(5)):
        unless = f" unless {some(WORDS, 1)}" * random.integers(2)
        short = (
            f"{random.choice(['always', 'never'])}: {some(WORDS, 2)}{unless} -> {some(codes, 2)}"
        )
        arrow = random.choice(["->", "or"])
        long = f"rule: forall d: {formula(1)} {arrow} (code(d, {some(codes, 1)}) and {formula(1)})"
        lines.append(random.choice([short, short, long]) + random.choice(beliefs))
    return "\n".join(lines)


def holds(node, words, codes):
    """The truth of a formula for sets of words and codes; None where it needs codes not given."""
    if isinstance(node, f.Has):
        return any(term.text in words for term in node.terms)
    if isinstance(node, f.Code):
        return None if codes is None else not codes.isdisjoint(node.codes)
    parts = [holds(part, words, codes) for part in node.parts]
    if isinstance(node, f.Not | f.Implies):
        parts[0] = None if parts[0] is None else not parts[0]
    if isinstance(node, f.Iff):
        return None if None in parts else parts[0] == parts[1]
    decisive = not isinstance(node, f.And)
    return decisive if decisive in parts else None if None in parts else not decisive


def with_derived(codebook, given):
    parents = {name for name, below in codebook.parents.items() if given & set(below)}
    return (given | parents) or {"o"}


def judge(codebook, weights, words, codes):
    """Count the frames and the hard rules that codes break, and add up the soft rules' terms."""
    n_frames = sum(not x.is_exact <= len(codes & set(x.codes)) <= 1 for x in codebook.frames)
    n_hard, gain = 0, 0.0
    for claim in (x for x in codebook.code_claims if x.name in weights):
        body, (belief,) = codebook.formula_of(claim).body, claim.beliefs or [1]
        premise = holds(body, words, None) is not True
        if isinstance(body, f.Implies):
            premise, body = holds(body.parts[0], words, codes), body.parts[1]
        met = holds(body, words, codes)
        if belief in (0, 1):
            n_hard += premise and met != belief
        else:
            gain += weights[claim.name] * premise * (met - belief)
    return n_frames, n_hard, gain


def random_problem(seed, beliefs):
    random = np.random.default_rng(seed)
    codebook, concepts = book(random_rules(random, beliefs), "abcde")
    texts = [" ".join(x for x in WORDS if random.random() < 0.4) for _ in range(8)]
    return random, codebook, concepts, texts, random.normal(0, 2, (8, 5))


def test_the_posterior_equals_enumeration():
    every, n_compared = np.array(list(product([0, 1], repeat=5))), 0
    for seed in range(60):
        beliefs = ["", "", " @ 0.8", " @ = 0.4", " @ <= 0"]
        random, codebook, concepts, texts, scores = random_problem(seed, beliefs)
        states = [with_derived(codebook, set(np.compress(y, concepts))) for y in every]
        if all(judge(codebook, {}, set(), codes)[0] for codes in states):
            continue
        claims = [x for x in codebook.code_claims if "_one" not in x.kind]
        weights = {x.name: random.normal(0, 3) for x in claims}
        saved = [
            {"name": x.name, "belief": (*x.beliefs, 1)[0], "weight": weights[x.name]}
            for x in claims
        ]
        rules = CodeRules.restored(codebook, concepts, {"rules": saved})
        hand = random.choice([0, 1, NAN], (8, 5), p=[0.25, 0.15, 0.6])
        hand[:4], lean = NAN, random.normal()
        with warnings.catch_warnings(action="ignore"):
            found = rules.apply(observe(texts), scores, lean, hand)
        table = np.array([[x in codes for x in rules.columns] for codes in states])
        for row, text in enumerate(texts):
            frames, hard, gain = np.transpose(
                [judge(codebook, weights, text.split(), x) for x in states]
            )
            allowed = ~(every == 1 - hand[row]).any(axis=1) & (frames == 0)
            is_judged = ~np.isnan(hand[row])
            assert (found.probabilities[row, :5] == hand[row])[is_judged].all()
            assert (found.codes[row, :5] == hand[row])[is_judged].all()
            if allowed.any():
                log_q = np.where(
                    allowed & (hard == hard[allowed].min()), every @ scores[row] + gain, -np.inf
                )
                assert found.probabilities[row] == pytest.approx(softmax(log_q) @ table, abs=1e-10)
                assert (
                    found.codes[row] == table[np.argmax(log_q + lean * every.sum(axis=1))]
                ).all()
                n_compared += 1
    assert n_compared > 350


def test_hard_rules_hold_in_every_row_or_are_refused():
    n_refused = 0
    for seed in range(100, 160):
        _, codebook, concepts, texts, scores = random_problem(seed, [""])
        names = {x.name: 0 for x in codebook.code_claims if "_one" not in x.kind}
        atoms = observe(texts)
        subsets = (set(np.compress(y, concepts)) for y in product([0, 1], repeat=5))
        states = [with_derived(codebook, given) for given in subsets]
        if any(all(any(judge(codebook, names, x.split(), y)) for y in states) for x in texts):
            n_refused += 1
            with pytest.raises(RuleError, match="No set of codes can meet '"):
                check_rows(codebook, concepts, atoms, {}, True, None)
            continue
        check_rows(codebook, concepts, atoms, {}, True, None)
        rules, verdicts = learn_code_rules(codebook, concepts, atoms, scores, {}, True, None)
        assert {x["status"] for x in verdicts} <= {"held", "unmatched"}
        for text, codes in zip(texts, rules.apply(atoms, scores).codes, strict=True):
            assert not any(
                judge(codebook, names, text.split(), set(np.compress(codes, rules.columns)))
            )
    assert 5 < n_refused < 40


SOFT = """
parent p = a, b
otherwise o
always up: red -> a @ 0.9
always even: green -> p @ = 0.5
always down: blue -> c @ <= 0.1
rule pair: forall d: code(d, b) and has(d, pink) -> code(d, c) @ 0.8
always idle: red -> a, b, c @ 0.2
"""


def soft_corpus(n=600):
    random = np.random.default_rng(0)
    has = random.random((n, 4)) < 0.3
    return has, [" ".join(np.compress(x, WORDS)) for x in has], random.normal(0, 2, (n, 3))


def test_weights_meet_beliefs_in_the_codes_and_in_expectation():
    has, texts, scores = soft_corpus()
    found, verdicts = learn(SOFT, texts, scores, lean=-1.0)
    (a, b, c, p, _), (red, green, blue, pink) = found.codes.T, has.T
    shares = [a[red].mean(), p[green].mean(), c[blue].mean(), c[b & pink].mean()]
    assert verdicts.satisfaction[:4].tolist() == pytest.approx(shares)
    assert 0.9 <= shares[0] < 0.97 and shares[2] <= 0.1 and shares[3] >= 0.8
    assert shares[1] == pytest.approx(0.5, abs=0.01)
    assert found.probabilities[red, 0].mean() > 0.899 > 0.101 > found.probabilities[blue, 2].mean()
    assert np.sign(verdicts.weight).tolist() == [1, -1, -1, 1, 0]
    assert set(verdicts.status) == {"held"}
    n_changed = (a & red & (scores[:, 0] < 1)).sum()
    assert verdicts.reason["up"] == (
        f"It applies to {red.sum()} rows, and holds in {a[red].sum()} "
        f"({shares[0]:.1%}). It changed the codes of {n_changed} rows."
    )


def test_a_row_does_not_depend_on_its_batch_or_on_saving():
    _, texts, scores = soft_corpus(60)
    codebook, concepts = book(SOFT + "at_most_one a, c\nnever n: gr* unless red -> b")
    rules, _ = learn_code_rules(codebook, concepts, observe(texts), scores, {}, True, None)
    whole = rules.apply(observe(texts), scores)
    again = CodeRules.restored(codebook, concepts, json.loads(json.dumps(rules.saved())))
    again = pickle.loads(pickle.dumps(again))
    for rows in ([7], [59, 3], range(20, 41)):
        part = again.apply(observe([texts[x] for x in rows]), scores[rows])
        assert np.array_equal(part.probabilities, whole.probabilities[rows])
        assert np.array_equal(part.codes, whole.codes[rows])
    for damage in ({"name": "a"}, {"weight": NAN}, {"belief": "1"}):
        with pytest.raises(ValueError, match="rules over codes"):
            CodeRules.restored(codebook, concepts, {"rules": [rules.saved()["rules"][0] | damage]})


def test_has_reads_rows_as_written():
    text = 'always: charge* -> a\nalways: "the bills" -> b\n'
    text += "rule: forall d: meta(d, n) > 1 -> code(d, c)"
    hard = [{"name": x, "belief": 1, "weight": 0} for x in ("always_4", "always_5", "rule_6")]
    rules = CodeRules.restored(*book(text), {"rules": hard})
    texts = ["charging", "word " * 40 + ".\n\n" + "word " * 40 + "the bill", "charged"]
    atoms = observe(texts, pd.DataFrame({"n": [2, 0, 0]}), stem=True, paragraphs=True)
    assert atoms.tokens.n_documents == 4
    assert rules.apply(atoms, np.full((3, 3), -9.0)).codes.tolist() == np.eye(3)[::-1].tolist()


def test_reasons_name_the_rule_and_its_word():
    text = "parent p = a, b\nexactly_one\nalways r: red -> a\nnever g: green -> c\n"
    text += "always s: blue -> b @ 0.9"
    scores = [[5, 0, 0], [0, 1, 5], [0, 5, 0], [0, 0, 5], [0, 0, 5]]
    found, _ = learn(
        text, ["so red", "green", "blue", "", "red"], scores, [[NAN] * 3] * 4 + [[1, 0, 0]]
    )
    assert found.reasons == {(0, 0): ("r", 1), (1, 1): ("g", 3), (1, 3): ("g", 3)}


def test_hand_codes_win_and_the_rest_of_the_row_follows_the_rules():
    text = "parent p = b\nat_most_one a, b\nrule: forall d: code(d, b) -> code(d, c)"
    found, verdicts = learn(text, ["", ""], [[9, -9, -9]] * 2, [[1, 1, NAN], [NAN, 1, 0]])
    assert found.probabilities.tolist() == [[1, 1, 1, 1], [0, 1, 0, 1]]
    assert verdicts.status.tolist() == ["strained"] * 2
    assert "Hand codes go against it" in verdicts.reason.iloc[1]


@pytest.mark.parametrize(
    ("rule", "hand", "status"),
    [
        ("always r: red -> a", [0, 0, 0], "set_aside"),
        ("always r: red -> a", [0, 0, 1], "strained"),
        ("always r: red -> a; keep", [0, 0, 0], "strained"),
        ("always r: red -> a @ <= 0.1", [0, 0, 0], "held"),
        ("always r: red -> a @ 0.05, 0.3, 0.6, 0.95", [NAN] * 3, "set_aside"),
        ("always r: blue -> a", [0, 0, 0], "unmatched"),
    ],
)
def test_raters_and_hand_codes_judge_a_rule(rule, hand, status):
    judged = [[x, NAN, NAN] for x in [*hand, NAN]]
    found, verdicts = learn(rule, ["red"] * 4, np.full((4, 3), -3), judged)
    n_hand = np.isfinite(hand).sum() * (status != "unmatched")
    assert verdicts.loc["r", ["status", "n_hand", "n_hand_right"]].tolist() == [
        status,
        n_hand,
        np.nansum(hand),
    ]
    assert found.codes[3, 0] == (status == "strained")


def test_a_table_of_beliefs_replaces_the_written_one():
    _, texts, scores = soft_corpus(200)
    _, verdicts = learn(
        "always r: red -> a", texts, scores - 2, beliefs={"r": {"x": 0.7, "y": 0.7}}
    )
    assert 0.7 <= verdicts.satisfaction["r"] < 0.9


def test_few_hand_codes_refute_little():
    records = [(0, 3), (1, 3), (0, 2), (0, 0), (40, 100), (48, 100)]
    assert [is_refuted_by_hand(*x) for x in records] == [True, False, False, False, True, False]


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        ("exactly_one x: a, b\nexactly_one y: b, c\nexactly_one z: a, c", "'x', 'y', 'z'"),
        ("exactly_one\nalways x: red -> a\nnever y: red -> a\nnever: red -> b", "'x', 'y'"),
        ("at_most_one y:\nrule x: forall d: has(d, red) -> code(d, a) and code(d, b)", "'x', 'y'"),
    ],
)
def test_impossible_rules_are_refused_without_a_corpus(rules, names):
    with pytest.raises(RuleError, match=f"No set of codes can meet {names} together"):
        check_satisfiable(book(rules)[0])


def test_rules_that_conflict_in_some_rows():
    codebook, concepts = book("exactly_one one:\nalways r: red -> a\nalways g: green -> b")
    check_satisfiable(codebook)
    atoms, scores = observe(["red", "Green and red"]), np.array([[0.0, 1, 9]] * 2)
    with pytest.raises(RuleError, match="'r', 'g', 'one' together in row 2: “green and red"):
        check_rows(codebook, concepts, atoms, {}, True, None)
    check_rows(codebook, concepts, atoms, {}, True, np.array([[NAN] * 3, [1, 0, 0]]))
    check_rows(codebook, concepts, atoms, {"g": {"x": 0.9}}, True, None)
    rules, _ = learn_code_rules(codebook, concepts, observe(["red"]), scores[:1], {}, True, None)
    with pytest.warns(RegBayesWarning, match="in 1 of 2 rows.*'r', 'g', 'one'"):
        assert rules.apply(atoms, scores).codes.argmax(axis=1).tolist() == [0, 1]


def test_many_free_codes_need_few_states_and_tangled_ones_are_refused():
    names = [f"c{k}" for k in range(40)]
    text = f"otherwise o\nparent p = {', '.join(names[:24])}\nalways: red -> o\nalways: blue -> p\n"
    text += "".join(f"never: pink -> {x}\n" for x in names[1:])
    codebook, atoms, scores = (
        book(text, names)[0],
        observe(["red", "blue pink"]),
        np.full((2, 40), -800.0),
    )
    found = learn_code_rules(codebook, names, atoms, scores, {}, True, None)[0].apply(atoms, scores)
    assert [np.flatnonzero(x).tolist() for x in found.probabilities] == [[41], [0, 40]]
    chain = "".join(f"rule r{k}: forall d: code(d, c{k}) -> code(d, c{k + 1})\n" for k in range(39))
    with pytest.raises(RuleError, match=r"'r0', 'r1'.* over 4,096 combinations"):
        check_satisfiable(book(chain, names)[0])
