"""A run's memory: scoring in batches, the estimate, streaming for want of room, and refusals."""

import re
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from corpora import fit, planted
from sklearn.exceptions import ConvergenceWarning
from streams import FRAME, HELD_OUT, RULES, Y, assert_counts_every_token_once

from regbayes import MedLDARegressor, load
from regbayes.analysis import held_out
from regbayes.coding import batches, training
from regbayes.corpus.batched import BatchedCorpus
from regbayes.estimators import base
from regbayes.formats import large_corpus
from regbayes.project import results
from regbayes.topics import driver, memory_need, room, sizes

BOOK = "concept a: t0w0, t0w1, t0w2\nconcept b: t1w0, t1w1\nconcept c: t2w0, t2w1\n"
FIT = "fit corpus.csv --rules book.rules --topics 6 --max-iter 30 --encoder none"


@pytest.fixture
def files(cli):
    FRAME.assign(y=Y).to_csv("corpus.csv", index=False)
    Path("book.rules").write_text(BOOK)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(sizes, "_MOST_DOCUMENTS", 150)
    for module, name in ((base, "batch_size"), (batches, "part_size")):
        monkeypatch.setattr(module, name, lambda n_topics: sizes.PartSize(10**6, 90))


def tables_in(folder):
    return {path.name: pd.read_csv(path) for path in Path(folder).glob("*.csv")}


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--single --by year",
        "--hand-codes hand.csv --paragraphs",
        "--target y --folds 2",
        "--target y --folds 2 --residual --paragraphs",
    ],
)
def test_scoring_in_batches_changes_no_table(cli, files, small_batches, monkeypatch, options):
    hand = pd.DataFrame({"id": range(3, 400, 9), "codes": "a"})
    hand.assign(codes=np.where(hand.id < 100, "a", "none")).to_csv("hand.csv", index=False)
    n_learned, learn = [], training.learn_coder
    monkeypatch.setattr(
        "regbayes.coding.driver.learn_coder",
        lambda problem, *rest: n_learned.append(len(problem.rows.corpus)) or learn(problem, *rest),
    )
    cli(f"{FIT} --out batched {options}")
    assert 150 <= max(n_learned) < 200
    monkeypatch.setattr(BatchedCorpus, "of", lambda corpus: corpus)
    cli(f"{FIT} --out whole {options}")
    assert max(n_learned) == 400
    batched, whole = tables_in("batched"), tables_in("whole")
    assert batched.keys() == whole.keys()
    for name, table in whole.items():
        pd.testing.assert_frame_equal(batched[name], table, rtol=1e-9, obj=name)


def test_shards_fit_as_well_and_the_same_on_any_threads(monkeypatch):
    whole = fit(FRAME, RULES, 6)
    monkeypatch.setattr(sizes, "_SHARD_CELLS", 600)
    one, two = (fit(FRAME, RULES, 6, n_jobs=n) for n in (1, 2))
    assert not np.array_equal(one.components_, whole.components_)
    np.testing.assert_array_equal(one.components_, two.components_)
    assert_counts_every_token_once(one)
    assert one.perplexity(HELD_OUT) < 1.02 * whole.perplexity(HELD_OUT)
    assert one.rules_.status.tolist() == whole.rules_.status.tolist()


def test_the_estimate_follows_the_arrays_that_a_fit_allocates(monkeypatch):
    warnings.simplefilter("ignore", ConvergenceWarning)
    texts, promised = planted(400, length=6)[0] * 20, []
    rules = {f"c{k}_{v}": [f"t{k}w{v}"] for k in range(5) for v in range(8)}
    fit(texts[:400], rules, 50, max_iter=2, encoder=None)  # loads the kernels

    def note(needed):
        promised.append(needed)
        tracemalloc.start()

    monkeypatch.setattr(memory_need, "_KERNELS", 0)
    monkeypatch.setattr(memory_need, "check_room", note)
    fit(texts, rules, 50, max_iter=2, encoder=None, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.6 < promised[0] / peak < 1.6


def test_the_estimate_counts_a_residual(monkeypatch):
    warnings.simplefilter("ignore", ConvergenceWarning)
    texts, promised = planted(400, length=60)[0] * 10, []
    model = MedLDARegressor(3, residual=True, max_iter=2, n_jobs=1).fit(texts[:400], Y)

    def note(needed):
        promised.append(needed)
        tracemalloc.start()

    monkeypatch.setattr(memory_need, "_KERNELS", 0)
    monkeypatch.setattr(memory_need, "check_room", note)
    model.fit(texts, np.tile(Y, 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.6 < promised[0] / peak < 1.6


def with_room_for(monkeypatch, n_rows):
    """Make a machine on which each row in memory takes a gigabyte."""
    monkeypatch.setattr(sizes, "PART_TOKENS", 4000)
    monkeypatch.setattr("regbayes.topics.streaming.sample.SAMPLE_TOKENS", 8000)
    monkeypatch.setattr(memory_need, "_sweeps", lambda shape: 1e9 * shape.swept.documents)
    monkeypatch.setattr(room, "available_memory", lambda: 1e9 * n_rows)


@pytest.mark.parametrize("n_rows", [300, 10**6])
def test_a_large_fit_streams_whatever_is_free(cli, files, monkeypatch, n_rows):
    with_room_for(monkeypatch, n_rows)
    monkeypatch.setattr(large_corpus, "BATCH_ROWS", 70)
    said = " ".join(cli(f"{FIT} --out unasked --by year").output.split())
    assert "would need over 4 GB. Streaming 400 documents" in said
    cli(f"{FIT} --out asked --by year --stream")
    for path in Path("asked").glob("*.csv"):
        assert (Path("unasked") / path.name).read_bytes() == path.read_bytes()


def test_a_smaller_fit_without_room_is_refused_and_not_streamed(cli, files, monkeypatch):
    monkeypatch.setattr(room, "available_memory", lambda: 10**6)
    assert "GB are free. Add --stream" in cli(f"{FIT} --out run", 2).stderr


def test_a_fit_that_runs_out_of_memory_is_not_streamed(cli, files, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(driver.Sweeps, "run", fail)
    assert "The memory ran out. Add --stream" in cli(f"{FIT} --out run", 2).stderr


@pytest.mark.parametrize(
    ("n_rows", "options", "remedy"),
    [
        (300, "--no-stream", "--stream in place of --no-stream"),
        (300, "--method gibbs", "Leave out --method"),
        (50, "", "with the corpus on disk"),
        (50, "--stream", "with the corpus on disk"),
    ],
)
def test_a_refusal_comes_before_the_work(cli, files, monkeypatch, n_rows, options, remedy):
    with_room_for(monkeypatch, n_rows)
    monkeypatch.setattr(
        driver, "CompiledCodebook", lambda *_: pytest.fail("The rules were compiled.")
    )
    said = cli(f"{FIT} --out run {options}", 2).stderr
    assert f"{n_rows}.00 GB are free" in said
    assert remedy in said
    assert not list(Path("run").glob("*"))


def test_a_corpus_too_large_to_read(cli, files, monkeypatch):
    monkeypatch.setattr(large_corpus, "available_memory", lambda: 10**6)
    assert "Reading the corpus needs more" in cli(f"{FIT} --out run --no-stream", 2).stderr
    assert re.search("Reading the corpus.* Add --stream", cli(f"{FIT} --out run", 2).stderr)
    monkeypatch.setattr(large_corpus, "MOST_ROWS", 399)
    assert "has over 399 rows. Streaming" in cli(f"{FIT} --out run").output


@pytest.mark.parametrize(
    ("module", "step", "options"),
    [
        (base.TopicModel, "_score", ""),
        (base.TopicModel, "_score", "--stream"),
        (results, "write_csv", ""),
        (held_out, "held_out_predictions", "--target y"),
    ],
)
def test_a_late_failure_loses_nothing(
    cli, files, small_batches, monkeypatch, module, step, options
):
    def fail(*_, **__):
        raise MemoryError

    cli(f"{FIT} --out run --topics 5")
    earlier = Path("run/codes.csv").read_bytes()
    monkeypatch.setattr(module, step, fail)
    said = cli(f"{FIT} --out run {options}", 2).stderr
    assert load(re.search(r"model is safe in (\S+)\.", said)[1]).n_components_ == 6
    assert load("run/model.regbayes").n_components_ == 5
    assert Path("run/codes.csv").read_bytes() == earlier


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_on_addresses_counts():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 4 * 10**8, before[1]))
    try:
        room.check_room(1e7)
        with pytest.raises(room.NotEnoughMemory):
            room.check_room(4e8)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
