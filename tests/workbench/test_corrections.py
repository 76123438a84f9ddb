"""A saved correction holds, and the page calls a share corrected only if it is."""

import re
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from forms import asked, cards, code_sample, edit, save, save_code, upload
from projects import FRAME, RULES, TEXTS, TRUTH, refit, true_codes

from regbayes.shares.agreement import coder_agreement
from regbayes.workbench.editing import with_merged
from regbayes.workbench.hand_code_files import hand_codes_of
from regbayes.workbench.project import Project
from regbayes.workbench.shares import findings
from regbayes.workbench.versions import parsed


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    generator = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: generator(seed))


@pytest.fixture
def sampled(project, client):
    edit(client, project, "text", text=f"{RULES}parent value = food, price\notherwise other\n")
    client.post("/coding/draw", data={"n": 60})
    code_sample(client, project)
    return project


def shares(project):
    return {x.name: x.share for x in findings(project, refit(project), None).codes}


def uncorrected(project):
    return {name for name, x in shares(project).items() if not x.is_corrected}


def with_soup(row):
    return true_codes(row) + ["soup"] * ("soup" in TEXTS[row])


def test_a_merge_with_a_new_code_does_not_keep_only_the_yeses(sampled, client):
    before = shares(sampled)
    save_code(client, sampled, "soup", "soup")
    edit(client, sampled, "code/merge?name=soup", into="food")
    assert uncorrected(sampled) == {"food", "value", "other"}
    assert shares(sampled)["food"].estimate == pytest.approx(TRUTH.food.mean(), abs=0.06)
    assert shares(sampled)["service"].is_corrected
    page = client.get("/results").text
    assert "pill good" not in page
    assert "Not judged in 60 of the 60 coded rows of the random sample" in page
    code_sample(client, sampled)
    assert not uncorrected(sampled)
    assert shares(sampled)["food"].estimate == pytest.approx(before["food"].estimate, abs=0.02)


def test_a_new_child_is_mended_by_asking_the_same_sample_about_it_alone(sampled, client):
    save_code(client, sampled, "soup", "soup", parent="value")
    assert uncorrected(sampled) == {"soup", "value", "other"}
    page = client.get("/coding").text
    assert "{0} of {0} coded".format(len(sampled.sample.to_read)) in page
    assert "Code the sample for soup" in page
    assert asked(client, sampled.sample.rows[0]) == ["soup"]
    code_sample(client, sampled, with_soup, n=25)
    assert not uncorrected(sampled)
    n_reached = sampled.sample.rows.index(sampled.sample.to_read[25])
    assert f"only {n_reached} count" in shares(sampled)["value"].warning
    code_sample(client, sampled, with_soup)
    edit(client, sampled, "code/merge?name=soup", into="food")
    assert not sampled.queues.sample()
    assert not any(x.warning or not x.is_corrected for x in shares(sampled).values())


def test_a_sample_of_one_month_is_not_called_corrected(project, client):
    rows = np.random.default_rng(0).permutation(40)[:30]
    lines = [
        f"r{x},{';'.join(true_codes(x))},0.75,sheet a: {k} of 30" for k, x in enumerate(rows, 1)
    ]
    upload(client, "\n".join(["id,codes,draw_probability,draw", *lines]))
    refit(project)
    page = client.get("/results").text
    assert "Not corrected" in page
    assert "stands for 40 of the 120 documents" in page


def test_an_uploaded_sheet_is_matched_by_its_texts(project, client):
    upload(client, f"id,text,codes\nr0,{FRAME.text[119]},ambience")
    assert project.hand.rows() == [119]


def test_a_correction_overrules_files_and_other_coders(project, client):
    upload(client, "id,codes,coder\nr0,price,Bo\nr0,price,Cy\nr1,price,Bo")
    for row in (0, 1):
        save(client, project, row, ["food"])
    refit(project)
    assert cards(client) == {0: ["food by hand"], 1: ["food by hand"]}
    assert project.results.current.arrays.codes[0].tolist() == [True, False, False, False]
    assert not project.queues.disputed()
    save(client, project, 0, ["price"], "coding/second", "Di")
    assert cards(client)[0] == ["food by hand"]
    assert project.queues.disputed() == [0]


def test_a_correction_shows_before_its_refit_and_after_a_restore(project, client, monkeypatch):
    monkeypatch.setattr(project, "refit", lambda: None)
    save_code(client, project, "parking", "parked")
    save(client, project, 119, ["parking"])
    assert cards(client)[119] == ["parking by hand"]
    save(client, project, 0, [])
    edit(client, project, "code/merge?name=price", into="food")
    save(client, project, 0, ["food"])
    edit(client, project, "versions/2")
    assert cards(client)[0] != ["No code, by hand"]
    save(client, project, 0, ["price"])
    assert cards(client)[0] == ["price by hand"]


def test_tones_are_disputed_and_the_models_is_not_shown_as_by_hand(project, client):
    edit(client, project, "text", text=f"{RULES}tone food\n")
    refit(project)
    for author, tone in [("Ada", "praise"), ("Bo", "complaint")]:
        save(client, project, 118, ["food"], "coding/second", author, **{"tone of food": tone})
    assert project.queues.disputed() == [118]
    assert cards(client)[118] == ["food: praise by hand, tone by the model"]
    save(client, project, 118, ["food"], "coding/settled", **{"tone of food": "neutral"})
    assert not project.queues.disputed()
    assert cards(client)[118] == ["food: neutral by hand"]


def test_a_tab_saves_under_the_name_that_heads_it(project, client):
    client.post("/settings/name", data={"name": "Ada"})
    (name,) = set(re.findall(r'name="author" value="(.*?)"', client.get("/documents/0").text))
    client.post("/settings/name", data={"name": "Bo"})  # in another tab
    save(client, project, 0, ["food"], author=name)
    assert [x.coder for x in project.hand.entries(0)] == ["Ada"]
    assert "Ada · Settings" in client.get("/documents/0").text


def test_a_drawn_row_that_is_coded_from_documents_is_not_blind(project, client):
    client.post("/coding/draw", data={"n": 30})
    for row in project.sample.rows:
        save(client, project, row, ["food"])
    assert len(project.queues.sample()) == len({TEXTS[x].lower() for x in project.sample.rows})
    assert uncorrected(project) == set(TRUTH)
    assert "checked" not in client.get(f"/coding/sample/{row}").text
    code_sample(client, project)
    assert not uncorrected(project)


def test_alpha_is_of_the_sample_and_of_first_answers(sampled, client):
    def alphas():
        return coder_agreement(hand_codes_of(sampled, sampled.versions.current))

    rows = sampled.sample.rows[:20]
    for k, row in enumerate(rows):
        save(client, sampled, row, true_codes(row) if k % 4 else [], "coding/second", "Bo")
    before = alphas()
    assert before.alpha.min() < 0.9
    save(client, sampled, rows[0], true_codes(rows[0]), author="Bo")
    save(client, sampled, rows[4], true_codes(rows[4]), "coding/settled", "Bo")
    hard = int(np.flatnonzero(sampled.queues.is_open)[0])
    save(client, sampled, hard, ["food"], "coding/unsure")
    save(client, sampled, hard, ["price"], "coding/second", "Bo")
    assert alphas().equals(before)


def test_quality_is_of_the_sample_or_says_that_it_is_not(project, client):
    for row in range(25):
        save(client, project, row, ["price"], "coding/unsure")
    refit(project)
    assert "not from a random sample" in client.get("/results/quality").text
    client.post("/coding/draw", data={"n": 40})
    code_sample(client, project)
    assert {x.quality.n_hand for x in findings(project, refit(project), None).codes} == {40}
    assert "not from a random sample" not in client.get("/results/quality").text


def test_a_merge_does_not_hand_on_what_keeps_rows_out():
    text = (
        "concept food: pasta, menu\nconcept drinks: wine*, -winery, -menu\nconcept price: bill\n"
        "never a: pasta -> drinks\nnever b: free -> drinks, price\nnever c: dog -> food, drinks\n"
        "always d: beer -> drinks\nat_most_one drinks, price\n"
        "rule e: forall d: code(d, price) -> not code(d, drinks)\n"
    )
    expected = (
        "concept food: pasta, menu, wine*, -winery\nconcept price: bill\n"
        "never b: free -> price\nnever c: dog -> food\nalways d: beer -> food\n"
    )
    assert parsed(with_merged(text, "drinks", "food")).statements == parsed(expected).statements


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_every_hand_code_of_an_earlier_project_is_read_as_it_was_stored(name, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/workbench" / name, tmp_path / "workbench")
    with closing(Project(tmp_path)) as project:
        arrays, version = project.results.current.arrays, project.versions.current
        hand = hand_codes_of(project, version)
        assert len(hand.rows)
        np.testing.assert_array_equal(hand.rows, arrays.hand_rows)
        np.testing.assert_array_equal(hand.for_shares, arrays.hand_codes)
        np.testing.assert_allclose(hand.draw_probability, arrays.draw_probability)
