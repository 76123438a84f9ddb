"""Whole runs on worker processes of this machine, which listen on its loopback address alone."""

import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
import toned
from distributed import Client, LocalCluster
from streams import FRAME, RULES, Y, assert_as_good, assert_counts_every_token_once, fit
from studies import FLAGS, write_waves

from regbayes import load
from regbayes.corpus import inputs, on_cluster
from regbayes.corpus.encoders import open_encoder
from regbayes.formats import corpus_file, large_corpus
from regbayes.project import leading
from regbayes.runtime.cluster import Cluster
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

CORPUS = FRAME.assign(id=[f"r{n}" for n in range(400)], y=Y)
FIT = "--rules rules --topics 6 --encoder none --max-iter 100"
TABLES = ("documents", "codes", "probabilities", "evidence", "passages")


@pytest.fixture(scope="module")
def in_memory():
    """Coming first, it also compiles the kernels that the workers load."""
    return fit(FRAME)


@pytest.fixture(scope="module")
def workers(in_memory):
    """A killed worker is started again.

    By default, a `LocalCluster` looks for it 15 seconds later and drops it for good if it is not
    there, which is so whenever the next test has just killed it again.
    """
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def on(workers, cli):
    """Writes the corpus in both formats, and gives the flag that names the cluster."""
    workers.wait_for_workers(2, timeout=120)
    Path("rules").write_text(RULES)
    CORPUS.to_csv("corpus.csv", index=False)
    Path("corpus").mkdir()
    for first in range(0, 400, 60):
        CORPUS[first : first + 60].to_parquet(f"corpus/part-{first}.parquet")
    return f"--scheduler {workers.scheduler.address}"


def outputs(prefix, suffix):
    flags = ("out", *TABLES[1:])
    return " ".join(f"--{x} {prefix}/{y}.{suffix}" for x, y in zip(flags, TABLES, strict=True))


def assert_same_tables(folder, other):
    for name in TABLES:
        tables = (pd.read_parquet(f"{x}/{name}.parquet") for x in (folder, other))
        pd.testing.assert_frame_equal(*tables, check_exact=True)


def assert_whole_run(cli, in_memory):
    """Its model is as good as one from memory, and its tables are those that it gives here."""
    assert_as_good(model := load("run/model.regbayes"), in_memory)
    assert_counts_every_token_once(model)
    assert pd.read_parquet("run/codes.parquet").id.tolist() == CORPUS.id.tolist()
    cli(f"apply run corpus.csv {outputs('here', 'parquet')}")
    assert_same_tables("run", "here")


def test_a_fit_from_parquet_to_parquet_reads_no_text_here(on, cli, in_memory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(inputs, "tokenize")
        said = cli(f"fit corpus {FIT} --by year --out run {on}").output
    assert "The rule 'doubted' is set aside" in said
    assert "Fitting 6 topics" in said
    assert_whole_run(cli, in_memory)
    shares = pd.read_csv("run/prevalence.csv").query("name == 'a'").estimate
    codes = pd.read_parquet("run/codes.parquet")
    np.testing.assert_allclose(shares, codes.a.groupby(CORPUS.year).mean(), atol=1e-6)

    cli("fit corpus.csv --rules rules --topics 6 --encoder none --max-iter 2 --out other")
    cli("compare run --against other --out changes")
    assert set(pd.read_csv("changes/document-changes.csv").id) <= set(CORPUS.id)
    cli("sample run corpus --n 20 --unsure --out sheet.csv")
    assert len(pd.read_csv("sheet.csv")) == 20


def test_tones_are_those_that_the_model_gives_here(on, cli):
    frame, truth = toned.comments(200)
    Path("toned").mkdir()
    for first in (0, 100):
        frame[first : first + 100].to_parquet(f"toned/part-{first}.parquet")
    Path("rules").write_text(toned.RULES)
    Path("hand.csv").write_text("id,codes\nr150,price: neutral")
    cli(f"fit toned {FIT} --hand-codes hand.csv --out run {on}")
    cli("apply run toned --hand-codes hand.csv --out d.csv --tones here.parquet")
    tones = pd.read_parquet("run/tones.parquet")
    pd.testing.assert_frame_equal(tones, pd.read_parquet("here.parquet"))
    assert tones.price[150] == "neutral"
    assert toned.share_right(tones.drop(columns="id"), truth) > 0.9
    shares = pd.read_csv("run/tone-shares.csv").groupby("code").n.first()
    assert shares.to_dict() == tones.drop(columns="id").count().to_dict()


@pytest.mark.parametrize("corpus", ["corpus", "corpus.csv"])
def test_apply_gives_the_local_result(on, cli, corpus, monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 37)
    cli(f"fit corpus.csv {FIT} --out run")
    hand = pd.DataFrame({"text": CORPUS.text[::7], "codes": (["a", "b", "none"] * 20)[:58]})
    hand.to_csv("hand.csv", index=False)
    more = "--hand-codes hand.csv --random-sample --by year --keep year"
    for place, flag in [("here", ""), ("there", on)]:
        shares = f"--prevalence {place}/shares.csv"
        cli(f"apply run {corpus} {outputs(place, 'csv')} {shares} {more} {flag}")
        cli(f"apply run {corpus} {outputs(place, 'parquet')} {flag}")
    for name in (*TABLES, "shares"):
        assert Path(f"there/{name}.csv").read_bytes() == Path(f"here/{name}.csv").read_bytes()
    assert_same_tables("there", "here")


def test_a_csv_file_is_read_here_and_tokenised_there(on, cli, in_memory, monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 37)
    cli(f"fit corpus.csv {FIT} --tokenizer shlex:split --out run {on}")
    assert pd.read_csv("run/codes.csv").id.tolist() == CORPUS.id.tolist()
    assert_counts_every_token_once(load("run/model.regbayes"))


@pytest.mark.parametrize("more", ["", "--residual --encoder none"])
def test_a_target_is_scored_on_hidden_labels(on, cli, more):
    said = cli(f"fit corpus --target y --topics 5 --max-iter 30 --out run {on} {more}").output
    held_out = pd.read_parquet("run/documents.parquet").prediction_heldout.dropna()
    assert len(held_out) == 40
    assert np.corrcoef(held_out, Y[held_out.index])[0, 1] > 0.9
    assert "(40 rows, labels hidden)" in " ".join(said.split())
    assert ("for the topics alone" in " ".join(said.split())) == bool(more)


def test_mistakes_in_any_partition_are_named(on, cli):
    CORPUS[-1:].assign(year="soon").to_parquet("corpus/part-999.parquet")
    said = cli(f"fit corpus {FIT} --out run {on}", 2).output
    assert "more than once: 'r399'" in said
    assert "no column 'yr'" in cli(f"fit corpus --by yr --out run {on}", 2).output
    Path("rules").write_text("topics a\ndocseed: year < 2001 -> a")
    assert "row 401 has 'soon'" in cli(f"fit corpus --rules rules --out run {on}", 2).output


def test_workers_that_do_not_see_the_files(on, cli, monkeypatch):
    """A folder is refused, and a single file is read here."""
    stamps = leading._stamps

    def as_if_only_here(paths, pid=os.getpid()):  # noqa: B008
        return dict.fromkeys(paths, os.getpid() == pid)

    monkeypatch.setattr(leading, "_stamps", as_if_only_here)
    assert "does not see" in cli(f"fit corpus --out run {on}", 2).output
    CORPUS.to_parquet("one.parquet")
    cli(f"fit one.parquet --max-iter 3 --out run {on}")
    assert len(pd.read_csv("run/documents.csv")) == 400
    assert "does not see" in cli(f"apply run corpus.csv --out a.parquet {on}", 2).output
    before = stamps([Path("rules")])
    Path("rules").write_text("")
    assert stamps([Path("rules")]) != before


def test_the_workers_encode(workers, monkeypatch):
    def encoder(texts):
        return [[len(x), 1, os.getpid()] for x in texts]

    monkeypatch.setattr(on_cluster, "_TEXTS_A_TASK", 4)
    spread = on_cluster.ClusterCorpus(None, None, Cluster(workers)).spread(open_encoder(encoder))
    texts = [*("x" * n for n in range(1, 30)), "", " ", "x"]
    vectors = spread.encode(texts, Threads(), Progress(False))
    assert not vectors[29:31].any()
    vectors = np.delete(vectors, [29, 30], axis=0)
    np.testing.assert_allclose(vectors[:, 0] / vectors[:, 1], [*range(1, 30), 1], rtol=1e-5)
    assert set((vectors[:, 2] / vectors[:, 1]).round()) <= set(workers.run(os.getpid).values())


STAGES = {
    "reading": ("regbayes.formats.partitions", "outline_of"),
    "tokenising": ("regbayes.corpus.on_cluster", "joined"),
    "sweeping": ("regbayes.inference.parts:Part", "sweep"),
    "scoring": ("regbayes.formats.table_output:PartWriter", "write"),
    "reporting": ("regbayes.project.results", "render_report"),
}


def kill_once(client, owner, name, spare_leader):
    """Have the first worker that calls this function die just after the call."""

    def set_trap(marker, dask_worker):
        import pkgutil

        function = getattr(place := pkgutil.resolve_name(owner), name)

        def fatal(*arguments):
            result = function(*arguments)
            leads = any("lead" in str(x.key) for x in dask_worker.state.long_running)
            if not marker.exists() and leads != spare_leader:
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(place, name, fatal)

    client.run(set_trap, Path("killed").resolve())


@pytest.mark.parametrize("stage", STAGES)
def test_a_worker_killed_in_any_stage_of_a_fit_loses_no_row(workers, on, cli, in_memory, stage):
    kill_once(workers, *STAGES[stage], spare_leader=stage not in ("tokenising", "reporting"))
    said = cli(f"fit corpus {FIT} --out run {on}").output
    assert Path("killed").exists()
    assert ("which led the run, was lost" in said) == (stage in ("tokenising", "reporting"))
    assert_whole_run(cli, in_memory)


def test_a_worker_killed_in_apply_loses_no_row(workers, on, cli):
    cli(f"fit corpus.csv {FIT} --out run")
    cli(f"apply run corpus {outputs('here', 'parquet')}")
    kill_once(workers, *STAGES["scoring"], spare_leader=False)
    cli(f"apply run corpus {outputs('there', 'parquet')} {on}")
    assert Path("killed").exists()
    assert_same_tables("there", "here")
    assert not list(Path("there").glob("*.parquet/.*"))


@pytest.mark.parametrize("corpus", ["corpus", "corpus.csv"])
def test_the_parts_of_a_killed_client_are_freed(workers, on, corpus):
    def n_open():
        from regbayes.inference import cluster

        return len(cluster._open_workers)

    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition(sum(workers.run(n_open).values())):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def hold_up(gate):
        from regbayes.inference.parts import Worker

        def sweep(*arguments, sweep=Worker.sweep):
            time.sleep(5 * gate.exists())
            return sweep(*arguments)

        Worker.sweep = sweep

    workers.run(hold_up, Path("rules").resolve())
    command = f"-m regbayes fit {corpus} {FIT} --out run {on}"
    with subprocess.Popen([sys.executable, *command.split()]) as process:
        wait_for(lambda n: n == 2)
        process.kill()
    wait_for(lambda n: n == 0)
    Path("rules").unlink()
    assert not Path("run/model.regbayes").exists()


def test_an_earlier_releases_model_says_so_once_for_all_partitions(on, cli, monkeypatch):
    monkeypatch.setattr(corpus_file, "BATCH_ROWS", 37)
    pd.DataFrame({"text": ["my cat needs a vet"] * 100, "year": 2000}).to_csv("c.csv", index=False)
    shutil.copy(Path(__file__).parents[1] / "fixtures/format-2/coder.regbayes", "earlier")
    with warnings.catch_warnings(action="always"):
        said = cli(f"apply earlier c.csv --out d.csv {on}").stderr
    assert said.count("A new fit will code better") == 1


def test_workers_leave_out_the_lines_that_a_fit_in_memory_does(cli, on):
    footer = "\nThis message was checked for viruses"
    texts = [f"{x}{footer * (n > 300)}" if n % 9 else "(empty)" for n, x in enumerate(CORPUS.text)]
    CORPUS.assign(text=texts).to_csv("footed.csv", index=False)
    cli(f"fit footed.csv {FIT} {on} --out out")
    reading = load("out/model.regbayes").fit_.topics.reading
    assert reading == inputs.read_documents(texts).tokens.reading
    assert (reading.placeholders, len(reading.repeated_lines)) == (("(empty)",), 1)


@pytest.mark.parametrize("where", ["--stream", "cluster"])
def test_a_study_is_coded_alike_in_parts(cli, on, monkeypatch, where):
    monkeypatch.setattr(large_corpus, "BATCH_ROWS", 70)
    write_waves(2)
    for out, flag in {"whole": "", "parts": on if where == "cluster" else where}.items():
        cli(f"fit wave1.csv {FLAGS} --wave Jan --score score --out {out} {flag}")
        cli(f"add {out} wave2.csv --wave Feb {flag}")
    cli(f"add parts --recode {flag}")
    cli("add whole --recode")
    for name in ("codes", "respondents", "respondent_prevalence", "drivers"):
        assert Path(f"parts/{name}.csv").read_text() == Path(f"whole/{name}.csv").read_text()
    passages = (
        pd.read_csv(f"{x}/passages.csv").drop(columns="probability") for x in ("whole", "parts")
    )
    pd.testing.assert_frame_equal(*passages)
