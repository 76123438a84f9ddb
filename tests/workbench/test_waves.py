"""Waves join a project, stay as they were published, and leave it again."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from forms import edit, save, save_code
from projects import FRAME, TOKEN
from reviews import CONCEPTS
from studies import survey
from surveys import (
    add,
    as_file,
    begin,
    change_codebook,
    code_sample,
    done,
    lines,
    saved,
    text_of,
    two_waves,
)

from regbayes.workbench.app import create_app
from regbayes.workbench.exports import exports_of
from regbayes.workbench.project import Project
from regbayes.workbench.shares import study_of

BATCHES = Path(__file__).parents[1] / "fixtures" / "workbench-batches"
SCREENS = ["", "/waves", "/drivers", "/together", "/banner", "/quality", "/missed", "/changes"]
NARROWED = CONCEPTS.replace("food, pasta, pizza, delicious", "food, pasta") + (
    "concept pizza: pizza\nnever no_pizza: pizza -> food\n"
)


def figures(client, wave):
    """Every saved figure of one wave, as the whole study has it and as it has alone."""
    found = []
    for unit in ("respondents", "answers"):
        table = saved(client, f"/results/shares.csv?of={unit}")
        table = table[(table.by == "wave") & (table.group == wave)].dropna(subset="estimate")
        found.append(table.set_index(["name", "measure"])[["n", "estimate", "low", "high"]])
    return pd.concat(found, keys=[0, 1]).sort_index()


def check_screens(client, project):
    for query in ("", *(f"?wave={x.key}" for x in project.waves.entries)):
        for address in (*(f"/results{x}" for x in SCREENS), "/documents", "/coding"):
            assert client.get(address + query).status_code == 200, address
    done(project, client.post("/results/export"))


def test_published_waves_stay_to_the_digit_until_they_are_recoded(empty, client):
    table, truth = survey(120)
    begin(client, empty, table)
    code_sample(client, empty, truth)
    on_screen, alone = lines(client, "/results"), saved(client, "/results/shares.csv")
    january = empty.waves.entries[0].key

    table, truth = survey(120, 1)
    february = add(client, empty, table, "Feb")
    first = figures(client, "Jan")
    corrected = alone[(alone.measure == "corrected") & (alone.by == "wave")].set_index("name")
    assert len(corrected) == 4
    assert first.loc[0].xs("corrected", level=1).low.to_dict() == pytest.approx(dict(corrected.low))
    assert "corrected" not in figures(client, "Feb").index.get_level_values("measure")
    code_sample(client, empty, truth)
    add(client, empty, survey(120, 2)[0], "Mar")
    second = figures(client, "Feb")
    assert "corrected" in second.index.get_level_values("measure")

    change_codebook(client, empty, NARROWED)
    for row in empty.sample.rows[:10]:
        save(client, empty, row, ["pizza"])
    empty.refit()
    done(empty, client.get("/"))
    pd.testing.assert_frame_equal(figures(client, "Jan"), first, check_exact=True)
    pd.testing.assert_frame_equal(figures(client, "Feb"), second, check_exact=True)
    assert lines(client, f"/results?wave={january}") == on_screen
    assert "<b>0 documents" in client.get(f"/documents?wave={february}&code=pizza").text
    assert "<b>0 documents" not in client.get("/documents?code=pizza").text
    trend = lines(client, "/results/waves", 'id="trend"')
    assert trend["pizza"][:2] == ["not coded"] * 2 and "†" in trend["pizza"][2]
    assert "later hand codes of 10 documents" in client.get("/results/waves").text

    before = study_of(empty, empty.results.current).waves[1].tables.codes
    done(empty, client.post("/results/waves/recode", data={"wave": february}))
    after = study_of(empty, empty.results.current).waves[1].tables.codes
    pd.testing.assert_frame_equal(figures(client, "Jan"), first, check_exact=True)
    has_moved = ((before.reindex(columns=after.columns) == 1) != (after == 1)).any(axis=1)
    moved = saved(client, "/results/waves/moved.csv")
    assert list(moved.id) == list(truth.index[has_moved]) and set(moved.wave) == {"Feb"}
    assert "pizza" in set(moved.gained)
    assert f"codes of {len(moved)} documents" in client.get("/results/waves/moved").text
    check_screens(client, empty)


def test_a_renamed_code_keeps_its_trend_and_a_merged_one_does_not_pass_for_the_old(empty, client):
    january, _ = two_waves(client, empty)
    before = lines(client, "/results/waves", 'id="trend"')
    save_code(client, empty, "meals", "food, pasta, pizza, delicious", old="food")
    edit(client, empty, "code/merge?name=ambience", into="service")
    done(empty, client.get("/"))
    after = lines(client, "/results/waves", 'id="trend"')
    assert after["meals"][0] == before["food"][0] and after["meals"][1] != "not coded"
    assert after["ambience"] == [before["ambience"][0], "not coded"]
    assert after["service (version 1)"] == [before["service"][0], "not coded"]
    assert after["service"][0] == "not coded"
    listed = client.get(f"/documents?wave={january}&search=cozy&code=service").text
    assert "<mark" in listed and "No document fits" not in listed
    check_screens(client, empty)


def test_a_rise_and_a_new_theme_are_named(project, client):
    texts = ["Far too expensive"] * 70 + ["The wifi password was wrong"] * 15
    later = FRAME.assign(text=[*texts, *FRAME.text[85:]]).rename(columns=str.upper)
    add(client, project, later, "Feb", first="Jan")
    page = client.get("/results/waves").text
    assert re.search(r"price [^.]*(rose|rises)", text_of(page[page.index('id="changes"') :]))
    assert "wifi" in page[page.index('id="new-themes"') : page.index('id="trend"')]
    assert project.documents.outline.columns == ["town"]
    assert min(project.queues.unsure()) >= 120


def test_a_wave_is_renamed_and_removed_and_the_others_keep_their_hand_codes(empty, client):
    january, february = two_waves(client, empty)
    add(client, empty, survey(120, 2)[0], "Mar")
    second, sheet = (
        figures(client, "Feb"),
        saved(client, f"/results/hand-codes.csv?wave={february}"),
    )
    stale = {"codes": "food", "version": 1, "seen": 0, "place": empty.place_of(300)}
    assert client.post(f"/results/waves/{february}/name", data={"name": "mar"}).status_code == 400
    client.post(f"/results/waves/{february}/name", data={"name": "February"})
    done(empty, client.post(f"/results/waves/{january}/remove", data={"sure": "on"}))
    assert [x.name for x in empty.waves.entries] == ["February", "Mar"]
    pd.testing.assert_frame_equal(figures(client, "February"), second, check_exact=True)
    pd.testing.assert_frame_equal(saved(client, f"/results/hand-codes.csv?wave={february}"), sheet)
    assert empty.hand.is_coded.sum() == len(empty.sample.to_read)
    assert len(sheet) == len(empty.sample.rows)
    assert client.post("/documents/300", data=stale).status_code == 409
    assert len(list((empty.folder / "waves").iterdir())) == 1
    check_screens(client, empty)


def test_a_wave_of_non_answers_does_no_harm(empty, client):
    begin(client, empty, survey(120)[0])
    before = lines(client, "/results")
    key = add(client, empty, survey(8)[0].assign(liked="N/A", disliked="nothing"), "Feb")
    assert "has only blanks and non-answers" in client.get("/results/waves").text
    assert lines(client, "/results") == before
    check_screens(client, empty)
    done(empty, client.post(f"/results/waves/{key}/remove", data={"sure": "on"}))
    assert lines(client, "/results") == before


def test_the_latest_wave_can_be_published_and_reopened(project, client):
    key, before = project.waves.entries[0].key, lines(client, "/results")
    done(project, client.post(f"/results/waves/{key}/publish"))
    change_codebook(client, project, NARROWED)
    assert lines(client, "/results") == before
    assert "Every wave is published" in client.get("/codebook").text
    check_screens(client, project)
    done(project, client.post("/results/waves/recode", data={"wave": key, "reopen": "on"}))
    after, moved = lines(client, "/results"), lines(client, "/results/waves/moved")
    assert not project.published and moved[""][0] in after
    shares = saved(client, "/results/waves/moved_shares.csv").set_index("code")
    assert [f"{x:.1%}" for x in shares.loc["food", ["before", "after"]]] == [
        before["food"][1],
        after["food"][1],
    ]


def test_tones_parents_and_a_column_called_wave_outlast_a_change_of_names(empty, client):
    rules = f"{CONCEPTS}parent offer = food, price\notherwise other\ntone food\n"
    table = survey(120)[0].assign(wave=["a", "b"] * 60)
    begin(client, empty, table, rules=rules)
    january = empty.waves.entries[0].key
    shares, tones = lines(client, "/results"), lines(client, "/results", 'id="tones"')
    add(client, empty, table, "Feb")
    change_codebook(
        client,
        empty,
        rules.replace("concept food", "concept meals")
        .replace(" food, price", " meals, price")
        .replace("tone food", "tone meals"),
    )
    shares["meals"] = shares.pop("food")
    assert lines(client, f"/results?wave={january}") == shares
    assert lines(client, f"/results?wave={january}", 'id="tones"')["meals"] == tones["food"]
    assert 'meals: <span class="praise">' in client.get(f"/documents?wave={january}").text
    assert [x[0] for x in lines(client, "/results?by=wave", "<h2>meals")] == ["w", "a", "b"]
    done(empty, client.post("/results/export", data={"by": "wave"}))


def test_waves_that_come_before_the_codebook_stay_open(empty, client):
    begin(client, empty, survey(60)[0], rules="")
    add(client, empty, survey(60, 1)[0], "Feb")
    change_codebook(client, empty, CONCEPTS)
    assert not empty.published
    assert "not coded" not in lines(client, "/results/waves", 'id="trend"')["food"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x.drop(columns="liked"), "has no column 'liked'"),
        (lambda x: x.drop(columns="weight"), "has no column 'weight'"),
        (lambda x: x.assign(weight="heavy"), "heavy"),
        (lambda x: x.assign(id="7"), "used twice: “7”"),
        (lambda x: x.assign(liked="", disliked=""), "no text"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(empty, client, change, cause):
    begin(client, empty, table := survey(30)[0], rules="")
    form = {"file": as_file(change(table)), "name": "Feb"}
    response = client.post("/results/waves", data=form)
    assert response.status_code == 400 and cause in text_of(response.text)
    assert "temporary" not in response.text and len(empty.waves.entries) == 1


KILLED = """
import os, signal, sys
from pathlib import Path
from projects import FRAME
from regbayes.workbench import results, wave_changes, waves
from regbayes.workbench.project import Project

def die_after(*given, step=results.Results.store_only):
    step(*given)
    os.kill(os.getpid(), signal.SIGKILL)

results.Results.store_only = die_after
wave_changes.add_wave(Project(Path(sys.argv[1])), waves.WaveEntry("Feb", "f.csv"), FRAME, "Jan")
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="there is no such kill")
def test_a_kill_at_the_last_moment_of_adding_leaves_the_project_as_it_was(project):
    entries, result = project.waves.entries, project.results.current
    evidence = project.results.evidence(result, list(range(240)))
    project.close()
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run([sys.executable, "-c", KILLED, project.served], env=env, check=False)
    assert ended.returncode == -signal.SIGKILL and any((project.folder / "waves").iterdir())
    with closing(Project(project.served)) as again:
        assert again.waves.entries == entries and len(again.documents) == 120
        assert again.results.current.summary == result.summary and not again.is_stale
        assert again.results.evidence(again.results.current, list(range(240))) == evidence
        assert again.database.value("SELECT count(*) FROM wave_rows") == 1
        assert not any((again.folder / "waves").iterdir())


def test_an_earlier_releases_batches_become_waves_with_their_codes(tmp_path):
    shutil.copytree(BATCHES, tmp_path / "workbench")
    stored = {len(x := pd.read_csv(path)): x for path in BATCHES.glob("batches/*/codes.csv")}
    Project(tmp_path).close()
    with closing(Project(tmp_path)) as project:
        names = [x.name for x in project.waves.entries]
        assert names == ["comments", "june", "june (2)", "august"]
        assert project.documents.frame.text[:120].tolist() == FRAME.text.tolist()
        app = create_app(project, TOKEN, 8000)
        app.config.update(SERVER_NAME="localhost:8000", TESTING=True)
        (client := app.test_client()).get(f"/?token={TOKEN}")
        page = client.get("/documents/150").text
        assert "=1+1 rude" in text_of(page) and re.search('<mark class="word"[^>]*>waiter', page)
        check_screens(client, project)
        exported = pd.read_csv(project.folder / exports_of(project)[0].folder / "run/codes.csv")
    for name in names[1:]:
        own = exported[exported.wave == name].drop(columns="wave").reset_index(drop=True)
        old = stored[len(own)].rename(columns={"food": "meals"})
        pd.testing.assert_frame_equal(own[old.columns], old, check_dtype=False)


def test_a_batch_whose_files_are_gone_does_not_lock_the_project(tmp_path):
    shutil.copytree(BATCHES, tmp_path / "workbench", ignore=shutil.ignore_patterns("codes.csv"))
    with closing(Project(tmp_path)) as project:
        (entry,) = project.waves.entries
        assert len(entry.notes) == 3 and len(project.documents) == 120
