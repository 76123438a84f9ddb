import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regbayes import Codebook, Concept, DocSeed, MustLink, Rule, RuleError, Seed, Topics
from regbayes.logic import formulas as f
from regbayes.logic.parser import parse
from regbayes.logic.printer import show_formula

EVERYTHING = """
# A comment.
concept health: health, hospital*, -hospitality, "health care", c#, #metoo  # another
concept space: space, nasa, moon @ 0.9; focus 0.5; keep
concept `Billing & refunds`: not, @support; focus off

topics cheap, dear, other
group value = cheap, dear
words negation = not, no, never, "n't"
ignore applause, laughter

seed prices: price, worth -> value
seed no_fee: fee -> not health, space @ <= 0.2
docseed gop: party == "R" and (year >= 1990 or state in ("TX", "OH")) -> cheap, other
cannot_link film_movie: film, movie
must_link cast: acting, performance, character @ 0.9, 0.2, 0.6
inclusion needs: space -> health
exclusion apart: cheap, dear
rule before_but: forall i:
    (exists j: word(j, but, $negation) and same_sentence(i, j) and before(i, j)) -> topic(i, other)
    @ = 0.8
"""


def formula(text):
    return parse(f"rule r: {text}")[0].formula


def test_every_statement_parses_and_prints_back():
    codebook = Codebook(EVERYTHING)
    assert codebook.topics == ("health", "space", "Billing & refunds", "cheap", "dear", "other")
    assert [term.text for term in codebook.claims[0].words][-2:] == ["c#", "#metoo"]
    space = Concept("space", ["space", "nasa", "moon"], belief=0.9, focus=0.5, keep=True)
    assert codebook.claims[1] == space
    assert Codebook(codebook.statements) == codebook
    assert Codebook("\ufeff" + EVERYTHING.replace("\n", "\r\n")) == codebook
    assert Codebook(EVERYTHING.replace('"health care"', "“health care”")) == codebook


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("prices", "forall i: word(i, price, worth) -> topic(i, value)"),
        (
            "film_movie",
            "forall i, j, t: word(i, film) and word(j, movie) and topic(i, t) -> not topic(j, t)",
        ),
        (
            "needs",
            "forall i: topic(i, space) -> exists j: j != i and same_sentence(i, j) "
            "and topic(j, health)",
        ),
    ],
)
def test_short_forms_print_as_their_formulas(name, spelled):
    assert Codebook(EVERYTHING).formula(name) == spelled


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ("not a(i) and b(i) or c(i)", "((not a(i)) and b(i)) or c(i)"),
        ("a(i) -> b(i) -> c(i)", "a(i) -> (b(i) -> c(i))"),
        ("a(i) or b(i) -> c(i) <-> d(i)", "((a(i) or b(i)) -> c(i)) <-> d(i)"),
        ("a(i) and exists j: b(j) -> c(j)", "a(i) and (exists j: (b(j) -> c(j)))"),
        ("not forall j: b(j) <-> c(j)", "not (forall j: (b(j) <-> c(j)))"),
    ],
)
def test_binding(bare, bracketed):
    assert formula(bare) == formula(bracketed)


names = st.sampled_from(["i", "j", "pets", "not", "a b", "x`y", "topic", "हिन्दी", "2020", "a-b"])
one, two = st.tuples(names), st.tuples(names, names)
several = st.lists(names, min_size=1, max_size=3).map(tuple)
terms = st.one_of(
    st.builds(f.Term, st.sampled_from(["cat*", "or", "n't", "c#", "@you"]), excluded=st.booleans()),
    st.builds(f.Term, st.text('a "#;,@ 1', min_size=1), st.just("literal"), st.booleans()),
    st.builds(f.Term, names, st.just("list"), st.booleans()),
)
values = st.text('R "', max_size=3) | st.floats(allow_nan=False, allow_infinity=False)
atoms = st.one_of(
    st.builds(f.Topic, one, several),
    st.builds(f.Tag, one, several),
    st.builds(f.Word, one, st.lists(terms, min_size=1, max_size=3).map(tuple)),
    st.builds(f.Meta, one, names, st.sampled_from(["==", "<=", "in", "not in"]), st.tuples(values)),
    st.builds(f.Relation, two, st.sampled_from(["before", "same_sentence", "!=", "=="])),
    st.builds(f.Relation, two, st.just("within"), st.integers(0, 99)),
    st.builds(f.Predicate, several, st.just("is_long")),
)


def compounds(parts):
    pair, many = st.tuples(parts, parts), st.lists(parts, min_size=2, max_size=3).map(tuple)
    return st.one_of(
        st.builds(f.Not, st.tuples(parts)),
        *(st.builds(kind, many) for kind in (f.And, f.Or)),
        *(st.builds(kind, pair) for kind in (f.Implies, f.Iff)),
        *(st.builds(kind, several, parts) for kind in (f.Forall, f.Exists)),
    )


@settings(max_examples=300)
@given(st.recursive(atoms, compounds, max_leaves=8))
def test_printing_and_parsing_round_trip(tree):
    assert formula(show_formula(tree)) == tree


@pytest.mark.parametrize(
    ("text", "column", "remedy"),
    [
        ("concpet b: x", 1, "Did you mean 'concept'"),
        ("concept b c: x", 11, "backticks"),
        ("concept b: health care", 19, "double quotes around a phrase"),
        ("concept b:", 11, "Write it like this"),
        ('concept b: "x', 12, "Close the quotation"),
        ("concept b: x @ 90", 16, "share from 0 to 1"),
        ("concept b: x @ high", 16, "Write a belief as"),
        ("concept b: x; focsu 1", 15, "The options are"),
        ("seed b: -x -> a", 9, "only takes words out"),
        ("concept b: $nope", 12, "no word list 'nope'"),
        ("  concept b: x", 3, "Remove the indent"),
        ("concept pets: x", 9, "declared twice"),
        ("concept top_topic: x", 9, "output column"),
        ("seed s: x -> pest", 14, "Did you mean 'pets'"),
        ("seed s: x -> pets; focus 1", 26, "Only a concept has a focus"),
        ("must_link m: x", 11, "needs 2 to"),
        ('docseed d: p = "R" -> pets', 14, "Compare with '=='"),
        ("rule r: forall i: (topic(i, pets)", 34, "Close the open bracket"),
        ("rule r: topic(i, pets)", 15, "not declared"),
        ("rule r: forall i, j: topic(i, pets)", 19, "never used"),
        ("rule r: forall i, pets: topic(i, pets)", 19, "has a topic's name"),
        ("rule r: forall i, t: topic(i, t) -> word(t, x)", 19, "a token and for a topic"),
        ("rule r: forall i, t: topic(i, t) -> i != t", 37, "compares a token with a topic"),
        ("rule r: forall i, j: within(i, j)", 22, r"within\(i, j, 4\)"),
        ("rule r: forall i: word(i, x)", 6, "cannot steer"),
        ("rule r: forall i: " + "not " * 5000 + "topic(i, pets)", 6, "nested over"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_give_line_column_and_a_remedy(text, column, remedy):
    with pytest.raises(RuleError, match=remedy) as caught:
        Codebook(f"concept pets: cat\n{text}\n")
    assert (caught.value.line, caught.value.column) == (2, column)
    assert f"Line 2, column {column}" in str(caught.value)


@settings(max_examples=300)
@given(
    st.integers(0, len(EVERYTHING)), st.integers(0, 6), st.text('ai,:;"`()@#$-*>= \n1', max_size=3)
)
def test_any_slip_of_the_pen_gives_a_codebook_or_our_error(start, length, inserted):
    try:
        codebook = Codebook(EVERYTHING[:start] + inserted + EVERYTHING[start + length :])
    except RuleError as error:
        assert error.line is not None
    else:
        assert Codebook(codebook.statements) == codebook


def test_rules_as_python_objects():
    built = [
        Concept("pets", "cat"),
        Topics("other"),
        Seed("care", ["health care", "hospital*", "-hospitality"], "other", belief=[0.9, 1]),
        DocSeed("old", "year < 1990", ["pets"], negated=True),
        MustLink("kin", ("cat", "dog"), belief=0.5, bound="="),
        Rule("fees", "forall i: word(i, fee) -> topic(i, other)", keep=True),
    ]
    written = """
        concept pets: cat
        topics other
        seed care: "health care", hospital*, -hospitality -> other @ 0.9, 1
        docseed old: year < 1990 -> not pets
        must_link kin: cat, dog @ = 0.5
        rule fees: forall i: word(i, fee) -> topic(i, other); keep
    """
    assert Codebook(built) == Codebook(written)
    assert Codebook({"a": "cat", "b": ["x", "y"]}) == Codebook("concept a: cat\nconcept b: x, y")
    assert Codebook({"pets": "cat", "money": []}) == Codebook("concept pets: cat\nconcept money")
