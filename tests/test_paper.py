"""The command that reruns the paper, on a tiny made-up folder of data."""

import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from regbayes import Codebook, FoldAll, LogicLDA

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SMALL = "--starts 2 --most-sweeps 2 --gibbs-sweeps 2 --mir 1 1 --panels 1"
SMALL += " --hotel-topics 11 --sets convote ohsumed"


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return import_module


def write_sets(folder):
    """Each set is random words of its codebooks, and of no codebook."""
    random, codebooks = np.random.default_rng(0), BENCHMARKS / "codebooks"
    groups = list(Codebook(codebooks / "newsgroups20.rules").topics)
    spare = [f"zz{a}{b}" for a in "abcdefgh" for b in "abcdefghij"]
    sets = {"opinion_lexicon": pd.DataFrame({"text": ["zzaa", "zzab"], "label": "positive"})}
    for name in ["comp", "convote", "ohsumed", "hotel", "newsgroups20"]:
        paths = [*codebooks.glob(f"{name}*"), codebooks / "doubtful.rules"]
        lines = re.sub("#.*", "", "".join(path.read_text() for path in paths))
        words = [*dict.fromkeys(re.findall("[a-z]{3,}", lines)), *spare]
        texts = [" ".join(part) + "." for part in random.choice(words, (20, 40))]
        columns = {"label": groups, "party": ["D", "R"] * 10, "rating": random.integers(1, 6, 20)}
        sets[name] = pd.DataFrame({"text": texts, "split": "train", **columns})
    for name, rows in sets.items():
        (folder / name).mkdir(parents=True)
        rows.to_json(folder / name / "docs.jsonl.gz", orient="records", lines=True)


def test_the_command_writes_every_table_and_resumes(benchmark, tmp_path, capsys):
    write_sets(tmp_path / "data")
    out = tmp_path / "out"
    words = ["--data", str(tmp_path / "data"), "--out", str(out), *SMALL.split()]
    benchmark("paper").main(words)
    assert {path.name for path in out.glob("*.*")} == {
        *(f"{x}.csv" for x in ["comparison", "fold-all", "priors", "doubtful", "reliability"]),
        *(f"hotel{x}.csv" for x in ["", "-rules", "-praise", "-topics"]),
        *["weights.csv", "weights.png", "hotel.png", "junk.csv"],
    }
    table = pd.read_csv(out / "comparison.csv")
    assert len(table) == 8
    assert table.notna().drop(columns="p").all(axis=None)
    assert pd.read_csv(out / "fold-all.csv").groupby("set").chosen.sum().eq(1).all()

    capsys.readouterr()
    next(out.glob("fits/comparison/convote, LogicLDA, start 1*")).unlink()
    benchmark("paper").main([*words, "--only", "comparison"])
    assert re.findall("(.*):.*sweeps", capsys.readouterr().err) == [
        "comparison/convote, LogicLDA, start 1"
    ]
    pd.testing.assert_frame_equal(pd.read_csv(out / "comparison.csv"), table)


def test_a_result_is_not_reused_for_other_texts_or_parameters(benchmark, tmp_path):
    options = SimpleNamespace(out=tmp_path, starts=2, most_sweeps=None, jobs=1)
    study = benchmark("reproduction.study").Study(options)

    def n_words(texts, **parameters):
        def measure(model):
            return {"n": len(model.fit(texts).vocabulary_)}

        rows = pd.DataFrame({"text": texts})
        return study.fit("name", LogicLDA(2, **parameters), rows, measure)["n"]

    assert [n_words(["cat dog"]), n_words(["cat"]), n_words(["cat dog"], rules="ignore dog")] == [
        2,
        1,
        1,
    ]


def test_the_papers_satisfaction_counts_every_token(benchmark):
    """Each word is forced into a topic, so that false groundings can be counted by eye."""
    rules = (
        "topics a, b, c\nseed x: cat -> a\nseed y: dog -> b\nseed z: vet -> c\ninclusion i: a -> b"
    )
    weights = {"x": 1e6, "y": 1e6, "z": 1e6, "i": 0}
    model = FoldAll(3, rules=rules, rule_weight=weights, n_gibbs_iter=1, random_state=0)
    with pytest.warns(match="'i' is strained"):
        model.fit(["cat dog vet vet", "cat vet vet vet"])
    shares = benchmark("reproduction.sets").papers_satisfaction(model.rules_, n_tokens=8)
    assert model.rules_.satisfaction.tolist() == pytest.approx([1, 1, 1, 1 / 2], abs=1e-4)
    assert shares.tolist() == pytest.approx([1, 1, 1, 7 / 8], abs=1e-4)
