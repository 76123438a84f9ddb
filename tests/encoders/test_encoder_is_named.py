"""No fit goes on without its encoder, results name it, and its cache has a bound."""

import os
from pathlib import Path

import numpy as np
import pytest
from corpora import RULES, two_themes

from regbayes import Coder, MedLDARegressor, RegBayesError
from regbayes.corpus.encoders import DEFAULT, cache, opening

FIT = "fit c.txt --rules r.rules --topics 3 --out run"


@pytest.fixture
def files(cli):
    Path("c.txt").write_text("\n".join(two_themes()))
    Path("r.rules").write_text(RULES)


def test_an_encoder_that_cannot_be_opened_stops_the_fit(cli, files, monkeypatch):
    def fail(*_):
        raise ConnectionError("there is no network")

    monkeypatch.setattr(opening, "_open", fail)
    said = cli(FIT, status=2).stderr
    assert "there is no network" in said and "--encoder none" in said
    assert not Path("run").exists()
    with pytest.raises(RegBayesError, match="cannot be opened"):
        Coder(RULES).fit(two_themes())
    with pytest.raises(RegBayesError, match="cannot be opened"):
        MedLDARegressor(2, residual=True, encoder="auto").fit(two_themes(), [0, 1] * 20)


@pytest.mark.parametrize(
    ("encoder", "named"),
    [("auto", f"encoder {DEFAULT}."), ("none", "words alone"), ("./model", "encoder model.")],
)
def test_every_result_names_its_encoder(cli, files, folder, encoder, named):
    assert named in cli(f"{FIT} --encoder {encoder}").stdout
    assert named in cli("apply run c.txt --out d.csv").stdout
    page = Path("run/report.html").read_text("utf-8")
    assert named in page.partition("<footer>")[2]
    assert str(folder) not in page


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("REGBAYES_CACHE", str(tmp_path))
    return tmp_path


def keep(model, first):
    texts, vectors = [f"text {k}" for k in range(first, first + 100)], np.ones((100, 384), "f4")
    (own := cache.VectorCache(model * 64, "runtime")).write(texts, vectors)
    return own.read(texts, vectors).all()


def test_the_cache_stays_within_its_bound_and_drops_the_oldest_first(kept, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 600_000)
    keep("a", 0)
    os.utime(old := cache.cached_files(kept)[0], (0, 0))
    assert keep("b", 0) and old.exists()
    assert keep("b", 100) and keep("b", 200) and not old.exists()
    for first in range(300, 1500, 100):
        keep("b", first)
        assert sum(x.stat().st_size for x in cache.cached_files(kept)) <= 600_000


def test_the_command_empties_the_cache_and_nothing_else(cli, kept):
    keep("a", 0)
    cache.kept_graph("b" * 64, lambda: b"graph")
    (mine := kept / "vectors/mine.sqlite").write_text("mine")
    assert "holds 0.2 MB" in cli("cache").stdout
    assert "Deleted 0.2 MB" in cli("cache --clear").stdout
    assert [x for x in kept.rglob("*") if x.is_file()] == [mine]
