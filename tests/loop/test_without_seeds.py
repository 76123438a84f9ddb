"""Codebooks without seeds, and codes for non-answers, from `check` to the report."""

import re
from pathlib import Path

import pandas as pd
import pytest
from reviews import CONCEPTS, reviews

from regbayes import Codebook, RegBayesWarning, RuleError, load
from regbayes.coding import encoding
from regbayes.logic.printer import show_statement

TEXTS, _ = reviews(120)
FLAGS = "c.csv --rules book.rules --encoder none"
BARE = 'concept food\ndefine food: "Pasta and pizza."\nconcept staff\nconcept music\n'


@pytest.fixture(autouse=True)
def _corpus(cli):
    pd.DataFrame({"text": TEXTS}).to_csv("c.csv", index=False)


def listed(said):
    found = re.findall(r"concept (\w+).*\n(?:  .*\n)*?  Words found: (.*)", said)
    return {name: re.findall(r"(\w+) \(", words) for name, words in found}


def test_check_and_the_report_list_the_words_of_the_fit(cli):
    Path("book.rules").write_text(BARE)
    said = cli(f"check {FLAGS}").stdout
    cli(f"fit {FLAGS} --out out")
    assert listed(said) == load("out/model.regbayes").fit_.found_words
    assert set(listed(said)["food"]) == {"food", "pasta", "pizza"}
    assert f"pizza ({sum('pizza' in x.lower() for x in TEXTS)} rows)" in said
    page = Path("out/report.html").read_text("utf-8")
    assert "concept food: -food" in said and "concept food: -food" in page
    assert page.count("<th>Word found</th>") == 3
    assert not re.search("not in force|not formed|Without a match", page)


def test_check_opens_no_encoder_if_no_word_is_to_be_found(cli, monkeypatch):
    Path("book.rules").write_text(CONCEPTS)
    monkeypatch.setattr(encoding, "open_encoder", lambda name: pytest.fail(f"opened {name}"))
    assert "Words found" not in cli("check c.csv --rules book.rules").stdout


def test_a_concept_of_exclusions_alone_has_no_seeds(cli):
    Path("book.rules").write_text(BARE.replace("concept food", "concept food: -pizza"))
    codebook = Codebook(Path("book.rules"))
    assert show_statement(codebook.concepts[0]) == "concept food: -pizza"
    assert not codebook.token_claims
    assert listed(cli(f"check {FLAGS}").stdout)["food"] == ["food", "pasta"]
    assert "Warning" not in cli(f"fit {FLAGS} --out out").stderr
    assert load("out/model.regbayes").fit_.found_words["food"] == ["food", "pasta"]
    with pytest.raises(RuleError, match="only takes words out"):
        Codebook("concept food\nalways lone: -pizza -> food")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Code\nfood\nRude staff\n"),
        ("a.csv", "Our frame\n\nCode\nfood\nRude staff\n"),
        ("a.txt", "food\r\n\r\nRude staff\r\n"),
        ("a.json", '["food", "Rude staff"]'),
        ("a.yml", "food:\nRude staff:\n"),
        ("a.csv", "name,definition\nfood,What we ate\nRude staff,\n"),
        ("a.csv", "concept,words\nfood,pasta\nRude staff,\n"),
    ],
)
def test_names_alone_are_a_codebook(name, text):
    Path(name).write_text(text)
    with pytest.warns(RegBayesWarning, match="only a name says"):
        assert Codebook(Path(name)).code_names == ("food", "Rude staff")


def test_a_column_without_a_heading_is_said_to_be_one_concept():
    Path("a.csv").write_text("food\nstaff\nmusic\n")
    with pytest.warns(RegBayesWarning, match="head the column 'concept'"):
        assert Codebook(Path("a.csv")).code_names == ("food",)


def test_non_answers_with_a_code_are_counted_as_such_everywhere(cli):
    texts = [*TEXTS, *["Nothing"] * 25, *["-99"] * 5]
    truth = ["none"] * 120 + ["nothing"] * 25 + [None] * 5
    pd.DataFrame({"text": texts, "truth": truth}).to_csv("c.csv", index=False)
    Path("book.rules").write_text(f"{CONCEPTS}concept nothing: nothing\n")
    said = cli(f"check {FLAGS}").stdout
    assert "It gets 25 non-answers" in said and "5 of them are non-answers" in said
    assert "unmatched" not in said and "only stop words" not in said
    assert re.search(r"nothing +17\.2%", cli(f"fit {FLAGS} --redact --out out").stdout)
    page = Path("out/report.html").read_text("utf-8")
    assert "5 of the documents had no text, or a non-answer that has no code" in page
    assert ">Nothing</p>" in page and "Without a match" not in page
    cli(f"fit {FLAGS} --out whole")
    cli("evaluate whole c.csv --labels truth --out scores.csv")
    scores = pd.read_csv("scores.csv", index_col="concept").loc["nothing"]
    assert (scores.n, scores.recall, scores.keyword_recall) == (145, 1, 1)


def test_check_does_not_take_skipped_questions_for_answers_without_a_seed(cli):
    rows = pd.DataFrame({"Q1": ["good pasta", "it is", "n/a"], "Q2": ["", "more pasta", ""]})
    rows.to_csv("c.csv", index=False)
    Path("book.rules").write_text("concept food: pasta\n")
    said = cli("check c.csv --question Q1 --question Q2 --rules book.rules --encoder none").stdout
    assert "2 of 4 rows with text (50%) match no seed" in said
    assert "1 of them have only stop words" in said and "1 of them are non-answers" in said
