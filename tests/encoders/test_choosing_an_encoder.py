"""Which encoder `auto` takes, and the warning about rows that it cannot read."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

from regbayes import Codebook, Coder
from regbayes.coding import encoding
from regbayes.coding.encoding import choose_encoder, seconds_to_encode, warn_of_unread_rows
from regbayes.corpus.encoders import DEFAULT, MULTILINGUAL
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.tokens import tokenize
from regbayes.errors import RegBayesWarning

ENGLISH = [
    "The rent is too high",
    "end of war",
    "I had a bad fall",
    "Nice café, lovely crème brûlée and a view of the sea",
    "TNF-α and IL-1β in type II cells",
    "José García",
    "Money",
    "👍",
    "",
    "car park plus son",
]
KNOWN = [
    "Die Miete ist viel zu hoch",
    "Les poubelles ne sont jamais vidées",
    "Los precios de la comida son muy altos",
    "Автобус опять опоздал",
    "房租太高了",
]
UNKNOWN = ["Ang mahal ng mga bilihin sa palengke", "ভাড়া অনেক বেশি", "வாடகை மிக அதிகம்"]


def corpus_of(texts):
    return PreparedCorpus(tokenize(texts), pd.DataFrame(index=range(len(texts))), texts=texts)


@pytest.fixture
def chosen(monkeypatch):
    monkeypatch.setattr(encoding, "open_encoder", lambda name: name)

    def choose(texts, language="en", rules=None):
        corpus = corpus_of(texts)
        return choose_encoder("auto", corpus.tokens, language, corpus.row_lengths, Codebook(rules))[
            0
        ]

    return choose


@pytest.mark.parametrize("foreign", KNOWN)
def test_a_fair_part_in_another_language_takes_the_multilingual_encoder(chosen, foreign):
    english = [f"The bus came {k} minutes late" for k in range(95)]
    assert chosen([*english, *[foreign] * 5]) == MULTILINGUAL
    assert chosen([*english, *[foreign] * 2]) == DEFAULT
    assert chosen([foreign]) == MULTILINGUAL


@pytest.mark.parametrize(
    "texts",
    [ENGLISH, ["war", "café", "money", "die", "son"], [""], ["The bus was late. " * 200] * 3],
    ids=["odd rows", "one word each", "blank", "long"],
)
def test_english_takes_the_default(chosen, texts):
    assert chosen(texts) == DEFAULT


def test_single_words_count_by_their_accents(chosen):
    assert chosen(["Geld", "Müll", "Lärm", "Miete", "Kälte", "Arbeit"]) == MULTILINGUAL


def test_a_named_language_takes_the_multilingual_encoder(chosen):
    assert chosen(["Geld"], "de") == MULTILINGUAL
    assert chosen(["Geld"], "none") == DEFAULT


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"rent": ["rent*", "landlord"], "food": ["café", "à la carte", "lunch"]}, DEFAULT),
        ({"rent": ["房租", "房东"]}, MULTILINGUAL),
        ({"rent": ["miete"], "litter": ["müll*", "abfälle"], "noise": ["lärm"]}, MULTILINGUAL),
        ('concept rent: miete\ndefine rent: "Die Kosten für eine Wohnung"', MULTILINGUAL),
    ],
)
def test_the_codebook_counts_too(chosen, rules, expected):
    assert chosen(ENGLISH, rules=rules) == expected


@pytest.mark.parametrize(
    ("wanted", "texts", "n_rows", "name", "said"),
    [
        ("auto", ENGLISH, 1000, DEFAULT, rf"^Coding with the sentence encoder {DEFAULT}\.$"),
        ("auto", ENGLISH, 10**6, DEFAULT, "takes about 54 minutes on one core"),
        ("auto", KNOWN, 10**6, MULTILINGUAL, "not all the texts are English. Encoding .* 108 min"),
        ("auto", ENGLISH, 3 * 10**6, DEFAULT, "takes about 3 hours"),
        ("auto", KNOWN, 3 * 10**6, None, f"words alone.* 5 hours .*--encoder {MULTILINGUAL}"),
        (DEFAULT, ENGLISH, 10**7, DEFAULT, "^Encoding .* 9 hours"),
        (DEFAULT, ENGLISH, 1000, DEFAULT, "^$"),
    ],
)
def test_the_time_that_encoding_takes_decides_and_is_said(wanted, texts, n_rows, name, said):
    encoder, note = choose_encoder(wanted, tokenize(texts), "en", np.broadcast_to(20, n_rows))
    assert (encoder and encoder.name) == name
    assert re.search(said, note)


def test_long_texts_are_read_in_passages_alone():
    short, long = (seconds_to_encode(DEFAULT, np.full(6000 // n, n)) for n in (40, 600))
    assert short == pytest.approx(2 * long, rel=0.05)
    assert seconds_to_encode(DEFAULT, np.zeros(3, int)) == 0


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (DEFAULT, f"8 rows of 18, such as 'Die Miete.*--encoder {MULTILINGUAL}"),
        (MULTILINGUAL, "3 rows of 18, such as 'Ang mahal.*Translate"),
    ],
)
def test_unread_rows_are_counted_in_one_warning(name, said):
    with pytest.warns(RegBayesWarning, match=said) as caught:
        warn_of_unread_rows(name, corpus_of([*ENGLISH, *KNOWN, *UNKNOWN]))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        (DEFAULT, ENGLISH),
        (DEFAULT, []),
        (DEFAULT, [""]),
        (MULTILINGUAL, KNOWN),
        ("other", UNKNOWN),
        (None, UNKNOWN),
    ],
)
def test_nothing_is_said_otherwise(name, texts):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_unread_rows(name, corpus_of(texts))
    assert not caught


def test_an_english_codebook_codes_other_languages_with_no_flag():
    rent = ["The rent is too high", "My landlord raised the rent", KNOWN[0], KNOWN[4]]
    bus = ["The bus was late again", "We need more bus stops", "Le bus est en retard", KNOWN[3]]
    texts = [f"{text} {k}" for text in rent + bus for k in range(5)]
    coder = Coder({"rent": ["rent", "landlord"], "transport": ["bus"]}, stem=True).fit(texts)
    assert np.argmax(coder.predict_proba(KNOWN[::3]), axis=1).tolist() == [0, 1]
