"""Every tier's satisfaction and potentials against brute-force enumeration."""

from collections import Counter
from itertools import count

import numpy as np
import pytest
from corpora import atoms_of
from enumeration import World
from hypothesis import given, settings
from hypothesis import strategies as st

from regbayes.constraints.batching import batched
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.contract import Layout
from regbayes.constraints.explicit import compile_explicit
from regbayes.constraints.weights import FixedWeight
from regbayes.inference.loop import totals_of
from regbayes.inference.potentials import gather
from regbayes.inference.state import Priors, State
from regbayes.logic.clauses import clauses_of
from regbayes.runtime.threads import Threads

K, GAMMA, WEIGHT = 3, 0.7, 1.3
TEXTS = ["cat the dog. dog cat", "the cat! dog"]


def compare(texts, statements, n_shards=1, explicit=False):
    """Check the rules together under a random mean-field posterior, and return them."""
    parties = {"party": list("DRD")[: len(texts)]}
    codebook, atoms = atoms_of(texts, f"topics a, b\n{statements}", parties)
    corpus, formulas = atoms.corpus, [codebook.formula_of(x) for x in codebook.claims]
    if not codebook.claims or len(corpus.modelled) > 7:
        return []
    weights = [FixedWeight(GAMMA, value=WEIGHT) for _ in formulas]
    rules = [
        compile_explicit(clauses_of(x, codebook, K), atoms, K, weight, may_sample=True)
        if explicit
        else Compiler(codebook, atoms, K).compile("r", x, weight)
        for x, weight in zip(formulas, weights, strict=True)
    ]
    constraints, random = batched(rules), np.random.default_rng(0)
    state = State(Layout(corpus, constraints, n_shards=n_shards), Priors(K, 1, 1), Threads())
    for posterior in state.posteriors():
        posterior.psi[:, :K] = random.dirichlet(np.ones(K), posterior.shard.n_cells)
        posterior.psi[::3, :K] = np.eye(K)[random.integers(K, size=len(posterior.psi[::3]))]
    state.recount()
    for constraint, total in zip(
        constraints, totals_of(constraints, state.posteriors()), strict=True
    ):
        constraint.freeze(total)
        constraint.update(total, 1)
    psi = np.vstack([x.psi[x.shard.token_cell, :K] for x in state.posteriors()]).astype(float)
    found = np.vstack(
        [gather(constraints, x).of_cells(x.shard, x.shard.token_cell) for x in state.posteriors()]
    )

    world, expected = World(corpus, codebook, K), np.zeros_like(psi)
    each = psi[np.arange(len(psi)), world.assignments]
    for formula, rule in zip(formulas, rules, strict=True):
        held, premises = world.counts(formula)
        assert rule.weight.n_premises == pytest.approx(each.prod(axis=1) @ premises, abs=1e-4)
        n_held = np.nan_to_num(rule.weight.satisfaction) * rule.weight.n_premises
        assert n_held == pytest.approx(each.prod(axis=1) @ held, abs=1e-4)
        assert rule.is_matched or not premises.any()
        gain = rule.weight.per_grounding * (held - GAMMA * premises)
        for i in range(len(psi)):
            others = np.delete(each, i, axis=1).prod(axis=1)
            expected[i] += np.bincount(world.assignments[:, i], others * gain)
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=2e-4)
    return rules


SINGLE, FAR, NEAR, EXPLICIT = (
    "single tokens",
    "corpus-wide counts",
    "counts in a scope",
    "explicit groundings",
)
EXAMPLES = [
    ("seed: cat -> not a", SINGLE),
    ('docseed: party == "R" -> a, b', SINGLE),
    ("rule: forall i: topic(i, a) -> exists j: same_sentence(i, j) and word(j, the)", SINGLE),
    ("rule: forall i, j: word(j, the, dog) and before(j, i) -> topic(i, b)", SINGLE),
    ("rule: forall i: topic(i, a) or word(i, cat)", SINGLE),
    ("must_link: cat, dog", FAR),
    ("cannot_link: cat, dog", FAR),
    ("rule: forall i, j, t: word(i, cat) and word(j, cat) and topic(i, t) -> topic(j, t)", FAR),
    ("rule: forall i, j, t: within(i, j, 2) and i != j and topic(i, t) -> topic(j, t)", NEAR),
    ("rule: forall i, j: topic(i, a) and not same_sentence(i, j) -> not topic(j, b)", NEAR),
    ("inclusion: a -> b", NEAR),
    ("exclusion: a, a", NEAR),
    ("rule: forall i: word(i, the) -> exists j: before(i, j) and topic(j, b)", NEAR),
    (
        "rule: forall i, t: topic(i, t) -> exists j: within(i, j, 2) and j != i and topic(j, t)",
        NEAR,
    ),
    (
        "rule: forall i, j, k: before(i, j) and before(j, k) and topic(i, a) "
        "and topic(k, a) -> topic(j, a)",
        EXPLICIT,
    ),
    (
        "rule: forall i: exists j: before(i, j) and topic(j, a) "
        "and exists k: before(j, k) and topic(k, b)",
        EXPLICIT,
    ),
]


@pytest.mark.parametrize(("statement", "method"), EXAMPLES)
@pytest.mark.parametrize("n_shards", [1, 2])
def test_each_shape_gets_its_tier(statement, method, n_shards):
    (rule,) = compare(TEXTS, statement, n_shards)
    assert rule.method == method


@pytest.mark.parametrize("statement", [statement for statement, _ in EXAMPLES])
def test_explicit_groundings_can_do_them_all(statement):
    assert compare(TEXTS, statement, explicit=True)


def test_rules_add_up_in_one_pass():
    statements = [statement for statement, _ in EXAMPLES] + ["exclusion: b, a", "inclusion: b -> b"]
    rules = compare(TEXTS, "\n".join(statements))
    kinds = Counter(type(x).__name__ for x in batched(rules))
    assert kinds["TokenClassBatch"] == kinds["DocumentClassBatch"] == 1
    assert kinds["WitnessBatch"] == sum(type(x).__name__ == "WitnessRule" for x in rules) - 3


RELATIONS = [
    "same_document({}, {})",
    "same_sentence({}, {})",
    "before({}, {})",
    "within({}, {}, 1)",
    "within({}, {}, 2)",
    "{} != {}",
]
UNARY = ["word({}, cat)", "word({}, dog, the)", 'meta({}, party) == "R"']


def random_rule(random):
    """A formula that uses every variable it declares, drawn to reach each tier often."""
    fresh, topic_names = (f"v{n}" for n in count()), ["a", "b", "a, b"]

    def relation(left, right):
        return "not " * (random.random() < 0.15) + random.choice(RELATIONS).format(
            *random.sample([left, right], 2)
        )

    def topic(name):
        return f"topic({name}, {random.choice(topic_names)})"

    def part(names, depth):
        kind = random.choice(
            ["topic", "unary", "relation"] + ["join", "join", "not", "bind"] * (depth > 0)
        )
        name = random.choice(names)
        if kind == "join":
            symbol = random.choice(["and", "and", "or", "->", "<->"])
            return f"({part(names, depth - 1)} {symbol} {part(names, depth - 1)})"
        if kind == "bind":
            new, is_exists = next(fresh), random.random() < 0.6
            place = " and ".join(relation(name, new) for _ in range(random.randint(1, 2)))
            body = part([new] if random.random() < 0.6 else [*names, new], depth - 1)
            return (
                f"(exists {new}: {place} and {body})"
                if is_exists
                else f"(forall {new}: {place} -> {body})"
            )
        if kind == "not":
            return f"not {part(names, depth - 1)}"
        if kind == "relation":
            return relation(name, random.choice(names))
        return topic(name) if kind == "topic" else random.choice(UNARY).format(name)

    names = ["i", "j", "k"][: random.choice([1, 1, 1, 2, 2, 3])]
    uses = [topic(x) if random.random() < 0.8 else relation(x, "i") for x in names[1:]]
    declared = names
    if random.random() < 0.3:
        declared, uses = [*names, "t"], [*uses, "topic(i, t)"]
        topic_names += ["t", "t"]
    premise = " and ".join([*uses, part(names, 1)])
    conclusion = f"{part(names, 2)} {random.choice(['and', 'or'])} {topic('i')}"
    if len(names) == 1 and random.random() < 0.4:
        conclusion = f"{random.choice(['', 'not '])}exists w: {relation('i', 'w')} and {topic('w')}"
    quantifier = "exists" if random.random() < 0.05 else "forall"
    arrow = random.choice(["->", "->", "or"])
    return f"rule: {quantifier} {', '.join(declared)}: {premise} {arrow} {conclusion}"


def test_random_formulas_on_random_corpora():
    tiers = Counter()
    word = st.sampled_from(["cat", "dog", "the", "cat.", "dog."])
    others = st.lists(st.lists(word, max_size=2).map(" ".join), min_size=1, max_size=2)

    @settings(max_examples=400)
    @given(st.randoms(use_true_random=True), st.lists(word, min_size=1, max_size=3), others)
    def check(random, first, rest):
        rules = compare([" ".join(["cat", *first]), *rest], random_rule(random))
        tiers.update(type(rule).__name__ for rule in rules)

    check()
    assert (
        min(tiers[x] for x in ("TokenClassRule", "PairRule", "WitnessRule", "ExplicitRule")) >= 20
    )
