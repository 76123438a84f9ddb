"""Formulas over a user's own predicates, against grounding by brute force."""

from itertools import product

import numpy as np
import pytest

from regbayes import RegBayesError, RegBayesWarning, Rule, RuleError, regularize
from regbayes.regularization import grounding

pytestmark = pytest.mark.filterwarnings("error")
PEOPLE = ["anna", "bob", "carl", "dee"]
FRIENDS = {("anna", "bob"), ("bob", "anna"), ("bob", "carl"), ("dee", "dee")}
STATES = np.array(list(product([False, True], repeat=4)))
P = np.random.default_rng(0).dirichlet(np.ones(16))
PAIRS = list(product(PEOPLE, repeat=2))


def run(rules, **options):
    predicates = {
        "smokes": lambda draws, who: draws[:, PEOPLE.index(who)],
        "friends": lambda _, a, b: (a, b) in FRIENDS,
        "age": lambda draws, who: draws[:, 0] * 30,
    }
    world = {"domains": {"a": PEOPLE, "b": PEOPLE}, "predicates": predicates}
    return regularize(STATES, rules, weights=P, enumerated=True, **world, **options)


# Each gives a state's groundings as (premise, conclusion).
BRUTE_FORCE = {
    "forall a, b: friends(a, b) and smokes(a) -> smokes(b)": lambda s: [
        ((a, b) in FRIENDS and s[a], s[b]) for a, b in PAIRS
    ],
    "forall b: forall a: not friends(a, b) or (smokes(a) <-> smokes(b))": lambda s: [
        ((a, b) in FRIENDS, s[a] == s[b]) for a, b in PAIRS
    ],
    "forall a: smokes(a) -> exists b: a != b and friends(b, a) and smokes(b)": lambda s: [
        (s[a], any(a != b and (b, a) in FRIENDS and s[b] for b in PEOPLE)) for a in PEOPLE
    ],
    "forall a: friends(bob, a) -> not smokes(a)": lambda s: [
        (("bob", a) in FRIENDS, not s[a]) for a in PEOPLE
    ],
    "smokes(dee) and forall a: a == dee or not smokes(a)": lambda s: [
        (True, s["dee"] and sum(s.values()) == 1)
    ],
}


@pytest.mark.parametrize("formula", BRUTE_FORCE)
def test_satisfaction_and_tilt(formula, monkeypatch):
    monkeypatch.setattr(grounding, "_CELLS_AT_ONCE", 48)
    cases = np.array([BRUTE_FORCE[formula](dict(zip(PEOPLE, x, strict=True))) for x in STATES])
    held, premises = cases.all(axis=2).sum(axis=1), cases[:, :, 0].sum(axis=1)
    result = run(f"rule r: {formula} @ 0.7", rule_tolerance=0)
    assert result.constraints.before[0] == pytest.approx(P @ held / (P @ premises))
    assert result.mean(held) / result.mean(premises) == pytest.approx(0.7)
    tilted = P * np.exp(result.multipliers[0] * (held - 0.7 * premises) / (P @ premises))
    assert result.weights == pytest.approx(tilted / tilted.sum())


def test_bounds_objects_files_and_penalties(tmp_path):
    (tmp_path / "a.rules").write_bytes(b"\xef\xbb\xbfrule a: smokes(anna) @ = 0.1 # rare\r\n")
    rules = [
        tmp_path / "a.rules",
        Rule("b", "smokes(bob)", belief=0.2, bound="<="),
        "rule: smokes(dee)",
    ]
    assert list(run(rules).constraints.after) == pytest.approx([0.101, 0.201, 0.999])
    soft = run(rules, rule_penalty=0.1)
    assert soft.multipliers == pytest.approx([-0.1, -0.1, 0.1])
    assert set(soft.constraints.status) == {"strained"}


def test_rules_that_contradict_are_named():
    with pytest.raises(RegBayesError, match="'all', 'none' cannot hold together"):
        run("""
            rule all: forall a: smokes(a) @ 0.9
            rule none: not exists a: smokes(a) @ 0.5
        """)


@pytest.mark.parametrize(
    ("rule", "status", "doubt"),
    [
        ("forall a: friends(carl, a) -> smokes(a)", "unmatched", "Nothing meets its premise"),
        ("smokes(bob) @ 0.05, 0.3, 0.6, 0.95", "set_aside", "raters do not agree"),
        ("smokes(bob) @ 0.05, 0.3, 0.6, 0.95; keep", "held", "not set aside"),
        ("smokes(bob) -> not smokes(bob)", "strained", "all but impossible"),
    ],
)
def test_doubtful_rules(rule, status, doubt):
    with pytest.warns(RegBayesWarning, match=doubt):
        assert run(f"rule r: {rule}").constraints.status[0] == status


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rule r: forall a: smoke(a)", "column 19: .* Did you mean 'smokes'"),
        ("rule r: forall c: smokes(c)", "'c' has no domain"),
        ("rule r: smokes(a)", "'a' is neither declared nor in any domain"),
        ("rule r: forall a: exists a: smokes(a)", "declared twice"),
        ("rule r: forall a: friends(a)", r"cannot be called as \(draws, a\)"),
        ("rule r: age(bob)", "must give true or false"),
        ("rule r: forall a: word(a, cat)", "belong to topic models"),
        ("# nothing yet", "holds no rule"),
        ("concept pets: cat", "belongs to a topic model"),
    ],
)
def test_mistakes(text, cause):
    with pytest.raises(RuleError, match=cause):
        run(text)


def test_the_caret_is_under_the_mistake_after_typographic_signs():
    with pytest.raises(RuleError) as raised:
        run("\ufeffrule r: ∀a: smokes(a) → smoke(a)")
    *_, quoted, caret = str(raised.value).splitlines()
    assert quoted[caret.index("^") :] == "smoke(a)"
