import numpy as np
import pandas as pd
import pytest
import regex
from corpora import facts_of, fit, two_themes, verdict
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from regbayes import RegBayesError, RegBayesWarning
from regbayes.corpus.inputs import read_documents
from regbayes.corpus.scanner import scan
from regbayes.corpus.tokens import tokenize


def words(tokens):
    return [tokens.lexicon[entry] for entry in tokens.word]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dog, VET!", "dog vet"),
        ("didn't can’t it's do n't", "did n't can n't it 's do n't"),
        ("l'école O'Brien", "l' école o'brien"),
        ("cafe\u0301 CAFÉ ﬁne Straße İzmir", "café café fine strasse izmir"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("covid-19 health_care 'quoted'", "covid 19 health_care quoted"),
    ],
)
def test_words(text, expected):
    assert words(tokenize([text])) == expected.split()


@given(st.lists(st.text(st.sampled_from("ab É1'_.-\n\0猫्"), max_size=12), max_size=4))
def test_scanner_agrees_with_a_regular_expression(texts):
    letter = r"[\p{L}\p{M}\p{N}]"
    pattern = rf"猫|(?:(?!猫){letter}|(?<={letter})['_](?={letter}))+"
    expected = [
        (d, *m.span(), m[0]) for d, x in enumerate(texts) for m in regex.finditer(pattern, x)
    ]
    found = scan(texts)
    assert list(zip(found.text, found.start, found.end, found.words, strict=True)) == expected


def test_offsets_point_into_each_text():
    texts = ["", "  Straße didn't", "x"]
    tokens = tokenize(texts)
    spans = zip(tokens.document, tokens.start, tokens.end, strict=True)
    assert [texts[d][a:b] for d, a, b in spans] == ["Straße", "did", "n't", "x"]


@pytest.mark.parametrize(
    ("text", "n_sentences"),
    [
        ("One here. Two there! Three?", 3),
        ("we stayed.The room was fine", 2),
        ("lower case . one a line .", 2),
        ("Mr. Smith of the U.S. paid 3.5 at example.com", 1),
        ("A title\n\nwrapped\nlines", 2),
    ],
)
def test_sentences(text, n_sentences):
    assert len(set(tokenize([text]).sentence)) == n_sentences


def test_token_lists_keep_their_cuts_and_end_sentences_at_stops():
    tokens = read_documents([["Health care", "is", ".", "covid-19", ","], [], ["x"]]).tokens
    assert words(tokens) == ["health care", "is", "covid-19", "x"]
    assert tokens.sentence.tolist() == [0, 0, 1, 2]
    assert tokens.document.tolist() == [0, 0, 0, 2]


def test_counts_come_back_unchanged_even_when_fractional():
    counts = np.array([[2, 0, 0.5], [0, 0, 0], [1, 3.25, 0]])
    _, facts = facts_of(sparse.csr_matrix(counts))
    np.testing.assert_allclose(facts.corpus.counts.toarray(), counts)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ("one string", {}, "collection of documents"),
        (["text", ["tokens"]], {}, "all be strings"),
        (np.array([[1, -1]]), {}, "Negative"),
        (np.eye(2), {"vocabulary": ["a"]}, "2 columns"),
        (["text"], {"metadata": {"year": [1, 2]}}, "2 rows for 1"),
        (pd.DataFrame({"body": ["a"], "title": ["b"]}), {}, "column called 'text'"),
    ],
)
def test_bad_documents(X, options, message):
    with pytest.raises(RegBayesError, match=message):
        read_documents(X, **options)


def test_unspaced_chinese_is_warned_about_and_seeds_still_match():
    texts = ["我的小猫喜欢吃鱼。", "银行的贷款利率很高。"] * 5
    with pytest.warns(RegBayesWarning, match="without spaces"):
        read_documents(texts)
    assert verdict(fit(texts, "concept money: 银行"), "money").status == "held"


def test_the_language_is_found_or_given():
    texts = ["Der Hund und die Katze sind nicht in dem Haus, aber sie ist auf der Bank."] * 5
    assert set(fit(texts, None, 2).vocabulary_) == {"hund", "katze", "haus", "bank"}
    assert "der" in fit(texts, None, 2, language="en").vocabulary_
    assert fit(two_themes(), None, 2).language_ == "en"
    with pytest.raises(RegBayesError, match="no stop words for the language 'xx'"):
        fit(texts, language="xx")


def test_what_is_pruned_and_what_rules_protect():
    texts = [*two_themes(), "The once rare applause, a state of the union. Catalogue 1990 other"]
    rules = 'ignore applause, lea*\nconcept pets: cat*, once, other, "state of the union"'
    vocabulary = fit(texts, rules, min_count=2).vocabulary_
    assert {"once", "other", "state", "union"} <= set(vocabulary)
    assert not {"the", "of", "rare", "applause", "leash", "catalogue", "1990"} & set(vocabulary)
