"""Codes given to a selection settle that code in those rows, and move nothing else."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from projects import FRAME, RULES, refit, true_codes

from regbayes.workbench import editing
from regbayes.workbench.bulk import answers_for, code_many
from regbayes.workbench.hand_code_files import hand_code_table, import_hand_codes
from regbayes.workbench.passages import code_passage, passage_table
from regbayes.workbench.project import Project
from regbayes.workbench.shares import study_of


def give(project, rows, code, has=True):
    return code_many(project, rows, answers_for(project.versions.current, code, has), "Ada")


def code_a_sample(project):
    project.sample.draw(project.queues.is_open, 40, None)
    for row in project.sample.rows:
        project.hand.give(row, true_codes(row), "Ada", "sample", 1, project.hand.revision_of(row))


def test_wrong_codes_in_bulk_move_no_corrected_share_and_no_other_code(project):
    code_a_sample(project)

    def fitted():
        shares = study_of(project, result := refit(project)).measured.with_whole()
        return result.arrays, shares[shares.measure == "corrected"]

    before, shares = fitted()
    step = give(project, range(90), "price")
    after, new_shares = fitted()
    assert len(shares) == 4 and step.n_kept > 0
    pd.testing.assert_frame_equal(shares, new_shares)
    assert_array_equal(before.unseen_probabilities, after.unseen_probabilities)
    is_given = (np.arange(120) < 90) & ~project.hand.is_coded
    assert_array_equal(after.codes[:, 2], before.codes[:, 2] | is_given)
    assert_array_equal(np.delete(after.codes, 2, 1), np.delete(before.codes, 2, 1))


def test_rows_coded_in_bulk_can_be_drawn_and_a_reader_overrules_them(project):
    give(project, range(120), "price")
    assert project.queues.is_open.all() and not project.queues.second("Bo")
    assert not refit(project).summary.quality
    project.hand.give(119, [], "Bo", "sample", 1, project.hand.revision_of(119))
    assert not project.queues.disputed()
    assert refit(project).counts["price"] == 119


def test_with_one_code_a_row_the_last_given_stands_alone(project):
    project.versions.save(f"{RULES}at_most_one food, service, price, ambience", 1, "", "")
    give(project, [0, 1], "food")
    give(project, [1], "ambience")
    assert refit(project).arrays.codes[:2].tolist() == [[1, 0, 0, 0], [0, 0, 0, 1]]


def test_they_follow_a_renamed_code_a_restart_and_an_exported_file(project, tmp_path):
    give(project, [3, 4], "food", has=False)
    code_passage(project, 119, "the\r\nchurch", 0, "price", "Ada")
    project.versions.save(editing.with_names(RULES, {"price": "cost"}), 1, "", "")
    hand_code_table(project, project.versions.current).to_csv(file := tmp_path / "hand.csv")
    project.close()
    with closing(Project(tmp_path / "served")) as again:
        assert passage_table(again)[["code", "passage"]].to_numpy().tolist() == [
            ["cost", "the church"]
        ]
        again.hand.undo("Ada", 1)
        assert again.hand.bulk_rows() == [119]
        import_hand_codes(again, file, "Bo", False)
        fixed = [again.hand.fixed(x, again.versions.current) for x in (3, 4, 119)]
        assert fixed == [{"food": False}, {"food": False}, {"cost": True}]
        assert not again.hand.rows()


def test_a_passage_corrects_a_readers_no_and_leaves_the_other_answers(project):
    project.hand.give(119, ["food"], "Bo", "chosen", 1, 0)
    code_passage(project, 119, "church", 0, "price", "Ada")
    assert refit(project).arrays.codes[119].tolist() == [1, 0, 1, 0]


def test_a_rule_that_hand_codes_would_set_aside_is_not_promised_to_move_rows(project, client):
    row, *coded = FRAME.index[FRAME.text.str.contains("pizza")][:4].tolist()
    for other in coded:
        project.hand.give(other, true_codes(other), "Ada", "chosen", 1, 0)
    page = client.get(f"/documents/{row}/remedies?about=food&typed=pizza").text
    assert "would be set aside" in page and "would lose it" not in page
    project.versions.save(f"{RULES}never check: pizza -> food", 1, "", "")
    assert refit(project).verdicts["check"]["status"] == "set_aside"


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("many", {"code": "food", "all": 1}, "the list has changed"),
        ("many", {"code": "food"}, "Select some"),
        ("many", {"code": "wine", "row": 1}, "codebook's codes"),
        ("many", {"code": "food", "row": -1}, "no such document"),
        ("undo", {"step": 7}, "taken back already"),
    ],
)
def test_a_bad_request_names_its_cause_and_saves_nothing(project, client, path, form, cause):
    answer = client.post(f"/documents/{path}", data=form, headers={"Sec-Fetch-Site": "same-origin"})
    assert cause in answer.json["error"]
    assert project.hand.revision == 0


def test_the_home_page_does_not_count_them_as_coded_by_hand(project, client):
    project.hand.give(100, true_codes(100), "Ada", "chosen", 1, 0)
    give(project, range(90), "price")
    assert " 1 coded by hand" in client.get("/projects").text
