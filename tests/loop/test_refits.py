from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import RULES, planted, two_themes

from regbayes import LogicLDA, choose_k, stability


def test_planted_topics_are_stable_and_those_of_noise_are_not():
    texts = planted(150, 3, length=30)[0]
    model = LogicLDA(3, rules={"first": ["t0w0", "t0w1"]}, n_jobs=1)
    table = stability(model, texts, n_seeds=3)
    assert table.verdict.tolist() == ["stable"] * 3
    assert table.kappa.notna().tolist() == [True, False, False]
    assert not hasattr(model, "components_")

    words = [f"w{n}x" for n in range(200)]
    noise = np.random.default_rng(0).choice(words, (100, 20)).tolist()
    table = stability(LogicLDA(5, n_jobs=1), noise, n_seeds=3)
    assert "stable" not in table.verdict.tolist()
    assert (table.verdict == "unstable").sum() >= 3


def test_the_planted_number_of_topics_is_suggested(monkeypatch):
    vocabularies, perplexity = [], LogicLDA.perplexity

    def noting(model, X, **options):
        vocabularies.append(model.vocabulary_)
        return perplexity(model, X, **options)

    monkeypatch.setattr(LogicLDA, "perplexity", noting)
    table = choose_k(LogicLDA(n_jobs=1), planted(200, 4, length=30)[0], [8, 2, 4])
    assert table.n_topics.tolist() == [2, 4, 8]
    assert table.suggested.tolist() == [False, True, False]
    assert vocabularies[0] == vocabularies[1] == vocabularies[2]


@pytest.mark.filterwarnings("default")
def test_the_commands(cli):
    Path("corpus.txt").write_text("\n".join(two_themes()))
    Path("book.rules").write_text(RULES + "seed nothing: zebra -> pets")
    rest = "corpus.txt --rules book.rules --jobs 1 --out table.csv"
    result = cli(f"stability {rest} --topics 2 --seeds 2")
    assert "2 of 2 topics are stable over 2 seeds" in result.output
    assert result.stderr.count("'nothing' is unmatched") == 1
    assert pd.read_csv("table.csv").topic.tolist() == ["pets", "money"]

    Path("table.csv").unlink()  # one command does not replace another's output
    assert "Start with --topics" in cli(f"choose-k {rest} --topics 2,3").output
    assert pd.read_csv("table.csv").n_topics.tolist() == [2, 3]
    assert "at least 2 topics" in cli(f"choose-k {rest} --topics 1,3", 2).stderr
    assert "two different" in cli(f"choose-k {rest} --topics 3", 2).stderr
    assert "whole numbers" in cli(f"choose-k {rest} --topics 2-5", 2).stderr
