"""Codes from names and definitions, codes for non-answers, and codebooks in another language."""

import pandas as pd
import pytest
from corpora import verdict
from reviews import CONCEPTS, coder, codes_of, reviews
from sklearn.metrics import f1_score

from regbayes import Codebook, RegBayesWarning, RuleError
from regbayes.coding.non_answers import is_for_non_answers

TEXTS, TRUTH = reviews()
FRAME = {
    "food": {"definition": "The dishes, and how they taste."},
    "service": {"definition": "The staff and waiters."},
    "money": {"definition": "Prices, and what the meal costs."},
    "ambience": {"definition": "The atmosphere, music and decor."},
}


@pytest.mark.parametrize("encoder", [None, "auto"])
def test_words_are_found_from_names_and_definitions(encoder):
    model = coder(TEXTS, FRAME, encoder=encoder)
    assert {"staff", "waiter"} <= set(model.fit_.found_words["service"])
    assert "'staff'" in verdict(model, "service").reason
    assert codes_of(model, "Money") == {"money"}
    assert "fits the code's name or definition" in model.explain(["Money"]).why[0]


def test_a_frame_without_seeds_codes_well():
    codes = coder(TEXTS, FRAME, encoder="auto").predict(TEXTS).astype(int)
    assert f1_score(TRUTH, codes, average="macro") > 0.8


def test_a_name_finds_its_singular_by_words_alone():
    texts = ["the bus is late", "a small bed", "no city nearby", "our house", "we care"] * 4
    model = coder(texts, {name: [] for name in ("buses", "beds", "cities", "houses")})
    assert list(model.fit_.found_words.values()) == [["bus"], ["bed"], ["city"], ["house"]]


def test_a_found_word_can_be_dropped():
    rules = CONCEPTS.replace("ambience: atmosphere, music, decor, cozy", "ambience: -music")
    model = coder(TEXTS, rules + 'define ambience: "The atmosphere, music and decor."')
    assert set(model.fit_.found_words["ambience"]) == {"atmosphere", "decor"}
    assert not codes_of(model, "music")
    with pytest.raises(RuleError, match="'music' has nothing to be learned from"):
        coder(TEXTS, CONCEPTS + "concept music: -music")


@pytest.mark.parametrize(
    ("line", "is_for_them"),
    [
        ("nothing", True),
        ("dont_know", True),
        ("`Don't know / Refused`", True),
        ("dk_na", True),
        ("nothing_to_improve", True),
        ('c99: nothing, none, "all good"', True),
        ("praise: great, lovely, nothing", False),
        ("none_left_in_stock: stock", False),
        ("nothing_works: broken, faulty", False),
        ("no_response: ignored, unanswered", False),
        ("`Cancelled / refused`", False),
        ("deleted: deleted, removed", False),
    ],
)
def test_which_codes_are_plainly_for_non_answers(line, is_for_them):
    (concept,) = (codebook := Codebook([f"concept {line}"])).concepts
    assert is_for_non_answers(concept.name, codebook.terms(concept.words)) == is_for_them


def test_non_answers_get_the_code_that_is_for_them():
    said = ["Nothing.", "NONE", "I don't know", "no comment", "-99", "..."]
    codes = coder(TEXTS + said, CONCEPTS + "concept nothing").predict(said)
    assert codes.nothing.fillna(-1).tolist() == [1, 1, 1, 1, -1, -1]
    assert not codes.drop(columns="nothing").any(axis=None)
    codes = coder(TEXTS, CONCEPTS + "concept nothing\nconcept dont_know").predict(said[:3])
    assert codes[["nothing", "dont_know"]].to_numpy().tolist() == [[1, 0], [1, 0], [0, 1]]


def test_hand_codes_overrule_the_code_for_a_non_answer():
    y = [None] * len(TEXTS) + ["service"] * 4
    model = coder(TEXTS + ["nothing"] * 4, CONCEPTS + "concept nothing", y)
    assert (codes_of(model, "nothing"), codes_of(model, "none")) == ({"service"}, {"nothing"})


GERMAN = {
    "food": ["Das Essen war leider kalt", "Die Nudeln waren sehr lecker", "Die Suppe schmeckt gut"],
    "service": ["Der Kellner war unhöflich", "Das Personal ist sehr freundlich"],
    "price": ["Es ist viel zu teuer", "Die Preise sind nicht hoch"],
    "ambience": ["Die Musik war zu laut", "Die Atmosphäre ist gemütlich"],
}
ROWS = pd.Series({text: code for code, texts in GERMAN.items() for text in texts})


@pytest.mark.parametrize("n_english", [0, 100])
def test_german_rows_are_coded_by_an_english_codebook(n_english):
    model = coder(TEXTS[:n_english] + list(ROWS.index) * 5, encoder="auto")
    codes = model.predict(list(ROWS.index)).astype(int)
    assert f1_score(pd.get_dummies(ROWS)[codes.columns], codes, average="micro") > 0.85


def test_rows_that_the_encoder_cannot_read_are_counted():
    with pytest.warns(RegBayesWarning, match="does not know the language of 1 row of 2"):
        coder(TEXTS, encoder="auto").predict(["Tasty pizza", "Das Essen war nicht gut und zu kalt"])
