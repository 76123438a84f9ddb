"""Hand tones in a project: kept, followed through versions, taught, and exported."""

from contextlib import closing

import pandas as pd
import pytest
from projects import refit
from toned import RULES, comments, share_right

from regbayes.workbench.documents import Source
from regbayes.workbench.editing import CodeForm, with_code
from regbayes.workbench.hand_code_files import import_hand_codes
from regbayes.workbench.project import Project
from regbayes.workbench.selection import Filters, select
from regbayes.workbench.settings import FitSettings, Settings

FRAME, TRUTH = comments(100)


@pytest.fixture
def project(empty):
    empty.start(
        FRAME.astype(object), Source("c.csv", ["text"], "id"), Settings(FitSettings("none"))
    )
    empty.versions.save(RULES, 0, "The first codebook", "Ada")
    refit(empty)
    return empty


def test_a_hand_tone_shows_at_once_and_wins_in_the_next_fit(project, client):
    result = project.results.current
    found = pd.DataFrame(map(result.tones_of, range(100)), columns=TRUTH.columns)
    assert share_right(found, TRUTH) > 0.9
    form = {"version": 1, "seen": 0, "codes": ["food"], "tone of food": "neutral"}
    assert client.post("/documents/3", data=form | {"tone of food": "<b>"}).status_code == 400
    assert client.post("/documents/3", data=form | {"tone of price": "praise"}).status_code == 303
    assert select(project, result, Filters(code="food", tone="neutral")).tolist() == [3]
    assert refit(project).tones_of(3) == {"food": "neutral"}
    assert ",neutral,0,0" in client.get("/results/hand-codes.csv").text


def test_hand_tones_follow_a_renamed_code_and_are_kept(project, tmp_path):
    (file := tmp_path / "hand.csv").write_text("id,codes,tone\nr5,food; price: praise,neutral")
    import_hand_codes(project, file, "Ada", False)
    text = with_code(f"{RULES}praise food: yum", "food", CodeForm("meals", "food, pasta, soup"))
    assert "praise meals: yum" in text
    project.versions.save(text, 1, "Renamed", "Ada", {"meals": ["food"]})
    project.close()
    with closing(Project(tmp_path / "served")) as again:
        assert refit(again).tones_of(5) == {"meals": "neutral", "price": "praise"}
