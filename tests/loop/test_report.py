"""What the report says and what it keeps back. tests/browser has the page itself."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import fit, planted, two_themes
from reviews import CLAUSES, CONCEPTS, coder, reviews
from scipy import sparse

from regbayes import LogicLDA, RegBayesError, suggest, to_pyldavis, write_report
from regbayes.analysis import scored_sample
from regbayes.screening.coherence import coherence


def text_of(path):
    body = Path(path).read_text("utf-8").partition("<body>")[2].partition("<script>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def test_a_word_that_few_documents_use_is_masked(tmp_path):
    texts = [
        f"{text} zq{chr(97 + n // 26)}{chr(97 + n % 26)}" for n, text in enumerate(two_themes())
    ]
    model = fit(texts, n_components=2, min_count=2)
    for passages, is_shown in [("full", True), ("redacted", False)]:
        write_report(model, texts, tmp_path / "r.html", passages=passages)
        assert ("zq" in text_of(tmp_path / "r.html")) == is_shown


def test_other_documents_are_sampled_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(scored_sample, "CHARACTERS", 12_000)
    model, frame = (
        fit(two_themes(), n_components=2),
        pd.DataFrame({"text": two_themes(200, seed=1)}),
    )
    write_report(model, frame, tmp_path / "r.html", note="From <b>400</b> of 9,000.")
    text = text_of(tmp_path / "r.html")
    assert "From <b>400</b> of 9,000." in text
    assert 200 <= int(re.search(r"a sample of (\d+) documents", text)[1]) < 400
    assert "pets (50.0%" in text


def test_a_wrong_seed_is_named_in_the_summary(tmp_path):
    texts = planted()[0]
    rules = {"a": ["t0w0", "t0w1", "t0w2", "t1w5", "t0w3"], "b": ["t1w0", "t1w1", "t1w2"]}
    write_report(fit(texts, rules, 5, robust=False), texts, tmp_path / "r.html")
    text = text_of(tmp_path / "r.html")
    assert "Seeds that seem not to belong: t1w5 in a." in text
    assert "t1w5 seems not to belong: most of its documents have b." in text


def test_a_common_seed_of_long_reviews_is_not_called_out_of_place():
    """Every review has "food", and only the resorts' have "pasta" and their resort's name."""
    random, texts = np.random.default_rng(0), []
    for row in range(240):
        menu = CLAUSES["food"] if row % 3 else ["tasty food", "the food was cold"]
        lines = [random.choice(x) for x in [menu, menu, *list(CLAUSES.values())[1:] * 2]]
        texts.append(" ".join(f"{x.capitalize()}." for x in [*lines, *["at cana"] * (row % 3 > 0)]))
    words = suggest(coder(texts), texts).words
    assert "stranger" not in set(words.role) and "cana" not in set(words.word)
    assert words.fit.dropna().between(0, 1).all()


def test_hand_codes_decide_which_seed_is_out_of_place():
    texts, truth = reviews()
    model = coder(texts, CONCEPTS.replace("cheap,", "cheap, dessert,"), truth)
    named = suggest(model, texts).words.query("role == 'stranger'")
    assert named[["concept", "word"]].to_numpy().tolist() == [["price", "dessert"]]


def test_counts_cannot_be_quoted(tmp_path):
    counts = np.random.default_rng(0).poisson(2, (20, 6))
    with pytest.raises(RegBayesError, match="must hold their text"):
        write_report(fit(counts, None, 2), counts, tmp_path / "r.html")


def test_coherence_skips_and_counts_words_that_the_documents_lack():
    holds = sparse.csc_array([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 1, 0]])
    npmi, n_skipped = coherence(np.array([[0.2, 0.3, 0.5]]), holds)
    assert npmi == pytest.approx([np.log(0.5 / 0.75**2) / -np.log(0.5)])
    assert n_skipped.tolist() == [1]


def test_a_notebook_shows_topics_and_verdicts_as_text():
    page = fit(two_themes(), "concept `<b>pets`: cat", 2)._repr_mimebundle_()["text/html"]
    assert page.count("&lt;b&gt;pets") == 2 and "<b>pets" not in page
    assert "leash" in page and "held" in page
    assert "LogicLDA" in LogicLDA()._repr_mimebundle_()["text/html"]


def test_the_export_to_pyldavis_keeps_the_order_and_drops_empty_documents():
    texts = two_themes(60)[40:]
    model = fit(texts, n_components=2)
    export = to_pyldavis(model, ["", *texts])
    words = " ".join(texts).split()
    assert export["term_frequency"].tolist() == [words.count(word) for word in export["vocab"]]
    assert export["doc_lengths"].tolist() == [12] * 80
    assert export["doc_topic_dists"].argmax(axis=1).tolist() == [0] * 20 + [1] * 60
    assert export["topic_term_dists"].sum(axis=1) == pytest.approx(1)
    assert export["topic_term_dists"][:, export["vocab"].index("bank")].argmax() == 1
    assert export["sort_topics"] is False
