"""The first themes of a project: drafted, reworked and taken as codes."""

import json

import pytest
from projects import FRAME
from stand_in import stand_in
from surveys import done

from regbayes.workbench.documents import Source
from regbayes.workbench.settings import FitSettings, Settings
from regbayes.workbench.themes import stored_themes


@pytest.fixture
def drafted(empty, client):
    empty.start(FRAME, Source("comments.csv", ["text"], "id"), Settings(FitSettings("none")))
    done(empty, client.post("/codebook/themes/propose", data={"n": 6}))
    return empty


def form_of(project, **more):
    form = {"version": 0, "theme": []}
    for k, x in enumerate(stored_themes(project), 1):
        form |= {f"name-{k}": x.name, f"words-{k}": x.words, f"definition-{k}": x.definition}
        form |= {f"family-{k}": k, f"parent-{k}": x.parent}
        form["theme"] += [k] * x.is_ticked
    return form | more


def rework(client, project, **more):
    done(project, client.post("/codebook/themes/rework", data=form_of(project, **more)))
    return stored_themes(project)


def test_joining_and_splitting_keep_what_was_typed(drafted, client):
    first, second, *rest = stored_themes(drafted)
    both, mine, *_ = rework(client, drafted, kept=1, added=2, theme=[1], **{"name-3": "<b>Mine"})
    assert set(both.words.split(", ")) == {*first.words.split(", "), *second.words.split(", ")}
    assert (mine.name, mine.words, mine.is_ticked) == ("<b>Mine", rest[0].words, False)
    assert "<b>Mine" not in client.get("/codebook/themes").text
    halves = rework(client, drafted, split=1)[:2]
    assert {x for half in halves for x in half.words.split(", ")} == set(both.words.split(", "))

    done(drafted, client.post("/codebook/themes", data=form_of(drafted)))
    version = drafted.versions.current
    assert list(version.concepts) == [x.name for x in halves]
    assert version.parent_of.get(halves[0].name, "") == first.parent


@pytest.mark.parametrize("asked", [{"kept": 1, "added": 1}, {"split": 99}, {"split": 0}])
def test_a_change_that_cannot_be_made_is_refused(drafted, client, asked):
    assert client.post("/codebook/themes/rework", data=form_of(drafted, **asked)).status_code == 400


def test_a_server_words_the_themes(drafted, client):
    names = iter("abcdefgh")
    with stand_in(lambda _: json.dumps({"name": next(names), "definition": "Some."})) as server:
        themes = rework(client, drafted, word="", url=server.url, model="m")
    assert {(len(x.name), x.definition) for x in themes} == {(1, "Some.")}


def test_a_page_does_not_count_a_job_that_ends_while_it_is_made(project, client, monkeypatch):
    def stored_themes(_):
        project.jobs.start("Looking", lambda *_: None)
        assert project.jobs.wait(10)
        return []

    before = project.jobs.n_ended
    monkeypatch.setattr("regbayes.workbench.themes.stored_themes", stored_themes)
    assert f'"n_ended": {before},' in client.get("/codebook/themes").text
    assert client.get("/status").json["n_ended"] == before + 1
