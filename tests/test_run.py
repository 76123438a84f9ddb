"""The run from files to a folder, as the command line and any other caller use it."""

from dataclasses import FrozenInstanceError, replace
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest
from corpora import RULES, fit, two_themes

from regbayes import LogicLDA, RegBayesError
from regbayes.corpus import tokens
from regbayes.project.options import CorpusSource, FitOptions, ModelOptions
from regbayes.project.run import run_fit
from regbayes.runtime.progress import Cancelled

TEXTS = two_themes()
OPTIONS = FitOptions(CorpusSource(Path("c.csv")), Path("out"), ModelOptions(Path("book.rules")))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = ["pets"] * 20 + ["money"] * 20
    pd.DataFrame({"text": TEXTS, "label": labels}).to_csv("c.csv", index=False)
    Path("book.rules").write_text(RULES)


@pytest.fixture
def scanned(monkeypatch):
    """Every text that the tokeniser is given."""
    seen, scan = [], tokens.scan
    monkeypatch.setattr(tokens, "scan", lambda texts, *how: seen.extend(texts) or scan(texts, *how))
    return seen


@pytest.mark.parametrize(
    "command",
    [
        "fit c.csv --rules book.rules --out out",
        "fit c.csv --rules book.rules --out out --stream",
        "fit c.csv --rules book.rules --out out --target label --folds 5",
        "stability c.csv --rules book.rules --out table.csv --seeds 3",
        "choose-k c.csv --rules book.rules --out table.csv --topics 2,3",
        "suggest c.csv --rules book.rules",
    ],
)
def test_each_text_is_tokenised_once(cli, scanned, command):
    cli(command)
    assert sorted(scanned) == sorted(TEXTS)


@pytest.mark.filterwarnings("default")
def test_evaluate_tokenises_once(cli, scanned):
    cli("fit c.csv --rules book.rules --out out")
    scanned.clear()
    cli("evaluate out c.csv --labels label")
    assert sorted(scanned) == sorted(TEXTS)


def test_a_prepared_corpus_gives_the_fit_of_its_texts_under_any_rules():
    corpus = LogicLDA().prepare(TEXTS)
    for rules in (None, RULES):
        model = fit(corpus, rules, 3)
        assert np.array_equal(model.components_, fit(TEXTS, rules, 3).components_)
        assert np.array_equal(model.transform(corpus), model.transform(TEXTS))
    with pytest.raises(RegBayesError, match="prepared with another"):
        fit(corpus, paragraphs=True)
    with pytest.raises(FrozenInstanceError):
        model.fit_.topics.topic_names = []


def test_a_run_tells_its_listener_and_prints_nothing(capfd):
    steps = []
    result = run_fit(OPTIONS, steps.append)
    assert result.rows[:2] == (40, 0)
    assert result.model.rules_.status.tolist() == ["held", "held"]
    assert any(step.text.startswith("Fitting") and step.share_done for step in steps)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("stream", [False, True])
def test_a_cancelled_run_leaves_the_earlier_one(stream):
    run_fit(OPTIONS)
    before, cancel = {x.name: x.read_bytes() for x in Path("out").iterdir()}, Event()
    with pytest.raises(Cancelled):
        run_fit(replace(OPTIONS, stream=stream), lambda x: x.share_done and cancel.set(), cancel)
    assert {x.name: x.read_bytes() for x in Path("out").iterdir()} == before


def test_the_encoding_and_the_delimiter_can_be_named(cli):
    Path("c.csv").write_bytes("id~text\n1~żółw i łoś\n2~łoś i żubr\n".encode("cp1250"))
    cli("fit c.csv --out out --topics 1 --language none --encoding cp1250 --delimiter ~")
    assert set(pd.read_csv("out/topics.csv").words[0].split()) == {"żółw", "łoś", "żubr"}
