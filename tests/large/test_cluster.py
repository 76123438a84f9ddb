"""On worker processes of this machine, which listen on its loopback address alone."""

import os
import socket

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from streams import FRAME, RULES, Y, assert_as_good, assert_counts_every_token_once, batches, fit

import regbayes
from regbayes import LogicLDA, MedLDARegressor, RegBayesError, RegBayesWarning, RuleError, load
from regbayes.inference import cluster
from regbayes.topics.streaming import sample
from regbayes.topics.streaming.checkpoint import Checkpoint

LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


@pytest.fixture(scope="module")
def in_memory():
    """Coming first, it also compiles the kernels that the workers load."""
    return fit(FRAME)


@pytest.fixture(scope="module")
def client(in_memory):
    with LocalCluster(n_workers=2, **LOCAL) as workers, Client(workers) as client:
        yield client


def test_rules_hold_and_the_model_is_plain(client, in_memory, tmp_path):
    model = fit(batches(), client=client)
    assert_as_good(model, in_memory)
    assert_counts_every_token_once(model)
    assert clone(model).client is client
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").client is None
    assert set(client.run(lambda: len(cluster._open_workers)).values()) == {0}


def test_supervision(client):
    model = MedLDARegressor(5, random_state=0, client=client, tol=0.01)
    assert model.fit(FRAME, Y).score(FRAME, Y) > 0.9


def test_a_mistake_that_only_a_worker_meets_is_named(client, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_TOKENS", 100)
    model = LogicLDA(rules="topics a\ndocseed: year < 2001 -> a", client=client)
    with pytest.raises(RuleError, match="row 400 has 'soon'"):
        model.fit(FRAME.assign(year=["2000"] * 399 + ["soon"]))


def test_the_command_line_takes_the_scheduler(client, cli):
    FRAME.to_csv("corpus.csv")
    cli(f"fit corpus.csv --out run --max-iter 3 --scheduler {client.scheduler.address}")
    assert len(pd.read_csv("run/documents.csv")) == len(FRAME)


def test_a_worker_with_another_version_is_refused(client):
    def claim(version):
        import regbayes

        regbayes.__version__ = version

    odd = [min(client.nthreads())]
    client.run(claim, "0.0.9", workers=odd)
    try:
        with pytest.raises(RegBayesError, match=rf"{odd[0]} has regbayes 0\.0\.9, and this is"):
            fit(batches(), client=client)
    finally:
        client.run(claim, regbayes.__version__, workers=odd)


@pytest.mark.parametrize("n_workers", [1, 2])
def test_a_worker_that_restarts_at_the_same_address(n_workers, in_memory, monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with LocalCluster(n_workers=n_workers - 1, **LOCAL) as workers, Client(workers) as client:
        options = workers.new_spec["options"] | {"worker_port": port}
        workers.worker_spec["fixed"] = workers.new_spec | {"options": options}
        workers.scale(n_workers)
        client.wait_for_workers(n_workers, timeout=120)
        address = f"tcp://127.0.0.1:{port}"

        def restart(self, counts, constraints, changes):
            if len(changes) == 15:
                client.restart_workers([address])
                assert address in client.nthreads()

        monkeypatch.setattr(Checkpoint, "keep", restart)
        with pytest.warns(RegBayesWarning, match=f"{address} was lost"):
            model = LogicLDA(6, rules=RULES, random_state=0, client=client).fit(FRAME)
    assert_as_good(model, in_memory)
    assert_counts_every_token_once(model)


def test_a_worker_killed_in_mid_fit(client, in_memory, monkeypatch):
    victim = psutil.Process(min(client.run(os.getpid).values()))

    def kill(self, counts, constraints, changes):
        if len(changes) == 15:
            victim.kill()

    monkeypatch.setattr(Checkpoint, "keep", kill)
    with pytest.warns(RegBayesWarning) as caught:
        model = LogicLDA(6, rules=RULES, random_state=0, client=client).fit(FRAME)
    assert sum("was lost" in str(x.message) for x in caught) == 1
    assert_as_good(model, in_memory)
    assert_counts_every_token_once(model)
