"""A study that a release saved opens whole. Never make its fixture again."""

import shutil
from pathlib import Path

import pandas as pd
from studies import survey

from regbayes import Study

SAVED = Path(__file__).parents[1] / "fixtures" / "study-1"


def test_it_gives_its_figures_and_takes_another_wave(tmp_path):
    study = Study.open(shutil.copytree(SAVED, tmp_path / "run"))
    study.save(tmp_path / "run")
    for name in ("respondent_prevalence.csv", "drivers.csv"):
        pd.testing.assert_frame_equal(*(pd.read_csv(x / name) for x in (SAVED, tmp_path / "run")))
    assert study.add(survey(40, 3)[0], "Apr", recode=True).waves == ["Jan", "Feb", "Mar", "Apr"]
    assert study.model.rules_.kind.iloc[-1] == "model codes"
