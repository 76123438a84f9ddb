"""Model codes in a project: asked for or uploaded, weighed, kept, exported and removed."""

import shlex
from contextlib import chdir, closing
from threading import Event

import pandas as pd
import pytest
from click.testing import CliRunner
from projects import FRAME, MARKUP, RULES, TRUTH
from stand_in import STALL, stand_in, true_codes
from studies import survey
from surveys import add, as_file, begin, change_codebook, done, lines, text_of

from regbayes.cli import main
from regbayes.study.storage import load_study
from regbayes.workbench.exports import exports_of
from regbayes.workbench.project import Project
from regbayes.workbench.starting import start_study

LABELS = TRUTH.astype(int).assign(id=FRAME.id)


def upload(client, project, table, name="gpt.csv", **form):
    done(project, client.post("/model-codes/upload", data={"file": as_file(table, name), **form}))


def exported(client, project):
    done(project, client.post("/results/export"))
    return project.folder / exports_of(project)[0].folder


def test_a_server_is_asked_in_the_background_and_no_text_twice(project, client, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "sesame")
    has_stalled = Event()
    with stand_in() as server:
        form = {"url": server.url, "model": MARKUP, "n": 500, "key_from": "OWN_KEY"}
        server.answer = lambda x: (
            true_codes(x) if len(server.texts) < 6 else has_stalled.set() or STALL
        )
        client.post("/model-codes", data=form)
        assert has_stalled.wait(60)
        done(project, client.post("/cancel") and client.get("/"))
        server.answer = lambda x: "Bananas" if "church" in x else true_codes(x)
        done(project, client.post("/model-codes", data=form))
    assert len(server.texts) == FRAME.text.str.lower().nunique() + 2  # the stall and the nonsense
    assert project.model_codes.counts() == {MARKUP: 119}
    page = client.get("/model-codes").text
    assert "Left out 1 text" in page and "Holds" in page and MARKUP not in page
    assert not project.hand.is_coded.any() and not project.results.current.summary.quality
    assert not any(b"sesame" in x.read_bytes() for x in project.folder.glob("project.*"))


def test_another_machine_needs_the_tick(project, client, monkeypatch):
    started = []
    monkeypatch.setattr(project.jobs, "start", lambda *job: started.append(job))
    form = {"url": "https://models.example/v1", "model": "m", "n": 5}
    refusal = client.post("/model-codes", data=form)
    assert "would leave this machine" in text_of(refusal.text) and not started
    assert client.post("/model-codes", data=form | {"may_leave": "on"}).status_code == 303
    assert len(started) == 1


def test_a_file_is_weighed_exported_and_removed(project, client):
    before = project.results.current.arrays.probabilities
    upload(client, project, LABELS)
    upload(
        client, project, LABELS.assign(id=FRAME.id.sample(frac=1, random_state=0).values), "x.csv"
    )
    assert lines(client, "/model-codes")["food"][0] == f"{LABELS.food.sum()} of 120"
    assert "x Set aside" in text_of(client.get("/model-codes").text)
    assert (project.results.current.arrays.probabilities != before).any()

    with chdir(exported(client, project)):
        expected = pd.read_csv("run/probabilities.csv")
        command = shlex.split(exports_of(project)[0].command)[1:-1]
        assert CliRunner().invoke(main, [*command, "again"]).exit_code == 0
        pd.testing.assert_frame_equal(pd.read_csv("again/probabilities.csv"), expected, atol=1e-5)

    for source in ("gpt", "x"):
        done(project, client.post("/model-codes/remove", data={"source": source}))
    assert project.results.current.arrays.probabilities == pytest.approx(before)


def test_a_new_code_was_not_asked_about(project, client):
    upload(client, project, LABELS)
    change_codebook(client, project, f"{RULES}concept parking: parked\n")
    shown = lines(client, "/model-codes")
    assert (shown["parking"][0], shown["price"][0]) == ("0 of 0", f"{LABELS.price.sum()} of 120")


def test_each_wave_keeps_its_own(empty, client):
    counts = []
    for seed, name in enumerate(["Jan", "Feb"]):
        table, truth = survey(60, seed)
        add(client, empty, table, name) if seed else begin(client, empty, table)
        upload(client, empty, truth.dropna().astype(int).rename_axis("id").reset_index())
        counts.append(len(truth.dropna()))
    folder = exported(client, empty)
    assert [len(pd.read_csv(folder / f"model-codes-{k}.csv")) for k in (1, 2)] == counts
    assert [len(x.model_codes) for x in load_study(folder / "run/study.regbayes").waves] == counts
    with closing(Project(folder / "run")) as other:
        start_study(other, "Ada")
        assert other.model_codes.counts() == {"gpt": sum(counts)}
    first = empty.waves.entries[0].key
    done(empty, client.post(f"/results/waves/{first}/remove", data={"sure": "on"}))
    assert empty.model_codes.counts() == {"gpt": counts[1]}
