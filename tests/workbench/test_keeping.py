"""Nothing that a person did is lost: in other tabs, other servers, other versions, or a kill."""

import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from projects import RULES, TRUTH, refit, true_codes

from regbayes import RegBayesError
from regbayes.workbench import database
from regbayes.workbench.exports import exports_of
from regbayes.workbench.project import Project

SAVED = Path(__file__).parents[1] / "fixtures" / "workbench"


def give(client, project, row, codes, queue="documents"):
    form = {"codes": codes, "version": project.versions.current.number}
    return client.post(f"/{queue}/{row}", data=form | {"seen": project.hand.revision_of(row)})


def given(project, row):
    return {x for x, has in project.hand.settled(row, project.versions.current).items() if has}


def test_two_tabs_do_not_overwrite_each_other(project, client):
    form = {"version": 1, "seen": 0}
    assert client.post("/documents/0", data=form | {"codes": "food"}).status_code == 303
    assert client.post("/documents/0", data=form | {"codes": "price"}).status_code == 409
    assert given(project, 0) == {"food"}

    assert client.post("/codebook/text", data=form | {"text": f"{RULES}# one"}).status_code == 303
    second = client.post("/codebook/text", data=form | {"text": f"{RULES}# two"})
    assert second.status_code == 409
    assert "# two" in second.text
    assert "# one" in project.versions.current.text


def test_a_second_server_on_the_folder_is_refused(empty, cli):
    assert "Another `regbayes serve`" in cli(f"serve {empty.served} --no-browser", 2).stderr


def test_hand_codes_follow_a_rename_a_merge_a_deletion_and_a_restore(project, client):
    give(client, project, 0, ["food", "price"])
    give(client, project, 1, ["ambience"])
    form = {"name": "meals", "words": "food, pasta", "definition": "", "examples": "", "parent": ""}
    client.post("/codebook/code?name=food", data=form | {"version": 1})
    assert given(project, 0) == {"meals", "price"}
    client.post("/codebook/code/merge?name=ambience", data={"into": "service", "version": 2})
    assert given(project, 1) == {"service"}
    client.post("/codebook/code/delete?name=meals", data={"version": 3})
    assert given(project, 0) == {"price"}
    assert "# Agreed with the client" in project.versions.current.text
    client.post("/codebook/versions/1", data={"version": 4})
    assert project.versions.current.text == RULES
    assert [given(project, row) for row in (0, 1)] == [{"food", "price"}, {"ambience"}]


def test_the_export_gives_the_same_codes_on_the_command_line(project, client, cli, monkeypatch):
    client.post("/settings", data={"language": "en", "stem": "on"})
    assert project.settings.fit.non_answers == ()
    client.post("/coding/draw", data={"n": 40})
    for row in project.queues.sample():
        give(client, project, row, true_codes(row), "coding/sample")
    refit(project)
    give(client, project, 118, ["price"])
    result = refit(project)  # by the quick way, since only hand codes changed
    client.post("/results/export", data={"by": "town"})
    project.jobs.wait()
    last = exports_of(project)[0]
    monkeypatch.chdir(project.folder / last.folder)
    exported = Path("run/codes.csv").read_bytes()
    shutil.rmtree("run")
    cli(" ".join(shlex.split(last.command)[1:]))
    assert Path("run/codes.csv").read_bytes() == exported
    for name in ("codes", "probabilities"):
        table = pd.read_csv(f"run/{name}.csv")[list(TRUTH)].to_numpy(float)
        assert table == pytest.approx(getattr(result.arrays, name).astype(float), abs=1e-5)
    assert "corrected" in set(pd.read_csv("run/prevalence.csv").measure)
    assert {"coder", "entered_at", "how_drawn"} <= set(pd.read_csv("hand-codes.csv"))


@pytest.mark.parametrize("saved", sorted(SAVED.iterdir()), ids=lambda x: x.name)
def test_a_saved_project_opens_whole_and_is_migrated(saved, tmp_path, monkeypatch):
    shutil.copytree(saved, tmp_path / "workbench")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "CREATE TABLE later (x);"])
    with closing(Project(tmp_path)) as project:
        assert project.database.rows("SELECT * FROM later") == []
        assert (len(project.documents), len(project.sample.rows)) == (120, 10)
        assert project.versions.all[1].text == RULES
        assert given(project, 0) == {"meals", "price"}
        assert project.results.current.counts["meals"] > 30
        assert not project.is_stale
    monkeypatch.undo()
    with pytest.raises(RegBayesError, match="made by a later regbayes"):
        Project(tmp_path)


def test_a_failed_migration_changes_nothing(tmp_path, monkeypatch):
    shutil.copytree(SAVED / "format-1", tmp_path / "workbench")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "DROP TABLE sample; oops;"])
    with pytest.raises(RegBayesError, match="cannot be opened"):
        Project(tmp_path)
    with closing(sqlite3.connect(tmp_path / "workbench/project.sqlite")) as file:
        assert file.execute("SELECT count(*) FROM sample").fetchone() == (10,)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="the servers are forked, to start quickly")
def test_fifty_kills_lose_no_confirmed_hand_code(tmp_path):
    script = Path(__file__).with_name("kills.py")
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    said = subprocess.check_output([sys.executable, script, tmp_path, "50"], env=os.environ | paths)
    found = json.loads(said)
    assert found["lost"] == 0
    assert found["confirmed"] >= 50
    assert found["kills in a refit"] >= 5
