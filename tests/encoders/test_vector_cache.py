"""The vectors kept on disk."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from encoding import TEXTS, encode, start_python
from numpy.testing import assert_array_equal

from regbayes.corpus.encoders import open_encoder
from regbayes.corpus.encoders.cache import VectorCache

FEW = TEXTS[:4]


@pytest.fixture
def fresh(default, no_cache):
    return encode(default, FEW)


@pytest.fixture
def file(default, fresh, tmp_path, monkeypatch):
    """The file of a cache that holds FEW."""
    monkeypatch.setenv("REGBAYES_CACHE", str(tmp_path / "cache"))
    encode(default, FEW)
    (path,) = (tmp_path / "cache/vectors").iterdir()
    return path


def test_kept_vectors_equal_fresh_ones_and_the_texts_are_not_kept(default, fresh, file, model_runs):
    assert_array_equal(encode(default, ["new", *FEW[::-1]])[1:], fresh[::-1])
    assert model_runs == ["new"]
    assert b"staff" not in file.read_bytes()


def test_another_model_has_its_own_vectors(fresh, file, folder):
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    assert (encode(open_encoder(folder), FEW) != fresh).any(axis=1).all()


@pytest.mark.parametrize(
    ("damage", "n_lost"),
    [
        (lambda data, vector: b"not a database" * 99, 4),
        (lambda data, vector: data[: len(data) // 2], 4),
        (lambda data, vector: data.replace(b"CREATE TABLE", b"CREATE \xff\xfeBLE"), 4),
        (lambda data, vector: data.replace(vector[:8], bytes(8)), 1),
    ],
    ids=["overwritten", "cut short", "in its schema", "in a vector"],
)
def test_a_damaged_cache_is_mended(default, fresh, file, model_runs, damage, n_lost):
    file.write_bytes(damage(file.read_bytes(), fresh[0].tobytes()))
    for _ in range(2):
        assert_array_equal(encode(default, FEW), fresh)
    assert sorted(model_runs) == sorted(FEW[:n_lost])


def test_a_cache_that_cannot_be_written_costs_only_time(default, fresh, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("REGBAYES_CACHE", str(tmp_path / "a file"))
    assert_array_equal(encode(default, FEW), fresh)


def test_a_locked_cache_is_left_whole(default, fresh, file, model_runs, monkeypatch):
    monkeypatch.setattr("regbayes.corpus.encoders.cache._SECONDS_TO_WAIT", 0)
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert_array_equal(encode(default, FEW), fresh)
    assert_array_equal(encode(default, FEW), fresh)
    assert sorted(model_runs) == sorted(FEW)


def test_off_keeps_nothing(default, model_runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(default, ["tea"]), encode(default, ["tea"])
    assert model_runs == ["tea", "tea"]
    assert not list(tmp_path.iterdir())


def test_several_processes_write_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("REGBAYES_CACHE", str(tmp_path))
    program = """
import os, numpy as np
from regbayes.corpus.encoders.cache import VectorCache
cache, first = VectorCache("sum", "runtime"), int(os.environ["FIRST"])
for start in range(first, first + 1000, 10):
    numbers = np.arange(start, start + 10)
    cache.write([str(x) for x in numbers], np.outer(numbers, [1, 2]))
"""
    writers = [start_python(program, FIRST=first) for first in (0, 500, 1000)]
    assert [writer.communicate()[0] for writer in writers] == [""] * 3
    vectors = np.zeros((2001, 2), np.float32)
    found = VectorCache("sum", "runtime").read([str(x) for x in range(2001)], vectors)
    assert found.tolist() == [True] * 2000 + [False]
    assert_array_equal(vectors[:2000], np.outer(range(2000), [1, 2]))
