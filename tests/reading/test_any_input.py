"""Whatever a reader is given, it answers with a result or with our own error."""

import csv
import io
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from corpora import two_themes
from hypothesis import given, settings
from hypothesis import strategies as st

from regbayes import Codebook, LogicLDA, RegBayesError, Rule, RuleError, read_fold_all
from regbayes.formats.beliefs import read_beliefs
from regbayes.formats.corpus_file import read_corpus
from regbayes.formats.numbers import read_numbers
from regbayes.formats.word_file import read_word_file
from regbayes.logic import formulas as f

pytestmark = pytest.mark.filterwarnings("ignore::regbayes.RegBayesWarning")

READERS = [read_corpus, Codebook, read_word_file, lambda path: read_beliefs(path, ["pets"])]
TABLE = pd.DataFrame({"text": ["a b"], "concept": ["pets"], "word": ["cat"], "rule": ["pets"]})


def jumble(pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=1), max_size=25).map("".join)


def read_every_way(path, content):
    path.write_bytes(content)
    for reader in READERS:
        with suppress(RegBayesError):
            reader(path)


def damaged(data, draw):
    start = draw(st.integers(0, len(data)))
    return data[:start] + draw(st.binary(max_size=3)) + data[start + draw(st.integers(0, 3)) :]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


@settings(max_examples=250)
@given(
    st.sampled_from(["a.csv", "a.tsv", "a.txt", "a.json", "a.jsonl", "a.yaml", "a.csv.gz", "a"]),
    jumble(
        [
            *("text", "id", "concept", "word", "rule", "rater", "belief", "pets", "0,5", "sep="),
            *("id,text\n", "concept,word\n", "rule,A\n", '"text":', ": ", "- ", "&a", "*a", "---"),
            *',,;\t\n\n\r" []{}:-?#!\0',
        ]
    ),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_any_text_file(folder, name, text, encoding):
    read_every_way(folder / name, text.encode(encoding, "replace"))


@settings(max_examples=40)
@given(st.sampled_from(["a.xlsx", "a.parquet", "a.zip"]), st.data())
def test_any_damaged_binary_file(folder, name, data):
    path = folder / name
    {"a.xlsx": TABLE.to_excel, "a.parquet": TABLE.to_parquet, "a.zip": TABLE.to_csv}[name](path)
    content = path.read_bytes()
    if name == "a.xlsx":  # damage the sheet itself, where no checksum stands guard
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
            for part in old.namelist():
                xml = old.read(part)
                new.writestr(part, damaged(xml, data.draw) if "sheet1" in part else xml)
        read_every_way(path, buffer.getvalue())
    else:
        read_every_way(path, damaged(content, data.draw))


@given(
    st.sampled_from(["vocab", "words", "docs", "sent", "doclabel", "alpha", "beta", "rules"]),
    jumble([*"0011- ,\n", "1-1-seed-", "1-1-cl-", "1-1-docseed-", "nan", "9" * 30]),
)
def test_any_fold_all_file(tmp_path_factory, suffix, text):
    stem = tmp_path_factory.mktemp("fold_all") / "toy"
    for name, content in {"vocab": "a\nb", "words": "0 1", "docs": "0 1", suffix: text}.items():
        stem.with_suffix(f".{name}").write_bytes(content.encode())
    with suppress(RegBayesError):
        assert len(read_fold_all(stem).documents) >= 1


@settings(max_examples=150)
@given(st.lists(jumble(list(',;\t|"\n\r text')), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_comes_back(folder, texts, delimiter):
    texts = ["x" + text.replace("\0", "") for text in texts]
    with (folder / "b.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert read_corpus(folder / "b.csv").frame.text.tolist() == texts


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_formatted_numbers_come_back(cents, marks):
    texts = [f"{x / 100:,.2f}".translate(str.maketrans(",.", marks)) for x in cents]
    assert read_numbers(pd.Series(texts), "x").tolist() == [x / 100 for x in cents]


@settings(max_examples=400)
@given(
    st.sampled_from(["concept c: x", "must_link: x, y", "ignore x", "rule: forall i: word(i, x"]),
    jumble([*"xy, ,*-~$@#;()\"`'“”‘’«»–→≥\u200b", ' ~"a b*"', " @ 0.5", "\n "]),
)
def test_any_rule_text_prints_back_or_is_refused(start, middle):
    end = ") -> topic(i, a)" if start.startswith("rule") else ""
    try:
        codebook = Codebook(f"topics a\n{start}{middle}{end}")
    except RuleError:
        return
    assert Codebook(codebook.statements) == codebook
    for claim in codebook.claims:  # as a saved model reads them
        assert codebook.read_formula(codebook.formula(claim.name)) == codebook.formula_of(claim)


ATOM = "topic(i, a)"
MANY = ", ".join(f"v{k}" for k in range(1000))
PAST_A_LIMIT = {
    "nested over 50": "rule: forall i: " + f"({ATOM} -> " * 3000 + ATOM + ")" * 3000,
    "over 2,000 parts": "rule: forall i: " + " or ".join([ATOM] * 2001),
    "12 variables": f"rule: forall i: exists {MANY}: {ATOM} and p({MANY})",
    "over 10,000 rules": "seed: x -> a\n" * 10_001,
    "5,000,000 characters": "#" * 5_000_001,
    "200,000 parts": "rule: forall i: " + " <-> ".join([ATOM] * 40),
    r"over 1e\+18 groundings": f"rule: forall {', '.join('jklmnopq')}: "
    + " or ".join(f"topic({x}, a)" for x in "jklmnopq"),
    "variables over topics": "rule: forall i, s, t, u, v, w: topic(i, s, t, u, v, w)",
}


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_limits_are_refused_before_they_cost(message):
    model = LogicLDA(20, rules=f"topics a\n{PAST_A_LIMIT[message]}", min_count=1)
    with pytest.raises(RuleError, match=message):
        model.fit(two_themes())


def test_deep_or_endless_objects_do_not_overflow_the_stack(folder):
    formula, endless = f.Topic(("i",), ("a",)), {}
    for _ in range(3000):
        formula = f.Not((formula,))
    endless["a"] = endless
    (folder / "deep.yaml").write_text("a: " + "[" * 600 + "]" * 600)
    for rules in (Rule("r", formula), endless, folder / "deep.yaml"):
        with pytest.raises(RegBayesError, match="nested over"):
            Codebook(rules)
