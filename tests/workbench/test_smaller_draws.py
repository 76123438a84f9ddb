"""A draw that is made smaller is still a random sample."""

from contextlib import closing

import numpy as np
import pytest

from regbayes.errors import RegBayesError
from regbayes.hand_codes.draws import original_of, sample_of, sheets_of
from regbayes.workbench.database import Database
from regbayes.workbench.sample import Sample

ROWS = np.arange(600)
WAVE, IS_OPEN = range(600), np.ones(600, bool)


@pytest.fixture
def sample(tmp_path):
    with closing(Database(tmp_path / "project.sqlite")) as database:
        sample = Sample(database)
        sample.load(600)
        yield sample


def weights(sample, judged):
    found = sample_of(sheets_of(sample.drawn, 600), judged, 600, sample.rows)
    assert not found.warnings
    return found.weights


def test_unequal_groups_weigh_as_in_the_whole_draw_coded_that_far(sample):
    sample.draw(IS_OPEN, 300, (ROWS < 60).astype(int))
    first = sample.rows[:80]
    before = weights(sample, first)
    sample.shrink(sample.last_draw(WAVE, None, first.__contains__), 80)
    assert sample.rows == first and weights(sample, first) == pytest.approx(before)
    assert sum(1 / x.probability for x in sample.drawn) == pytest.approx(600)


def test_respondents_stay_whole_and_copies_keep_their_originals(sample):
    respondents, answers = ROWS // 3, ROWS % 50
    sample.draw(IS_OPEN, 5, None, respondents, answers, WAVE)
    earlier = sample.drawn
    sample.draw(IS_OPEN, 100, None, respondents, answers, WAVE)
    sample.shrink(sample.last_draw(WAVE, respondents, lambda _: False), 20)
    assert sample.drawn[:15] == earlier
    assert np.unique(respondents[sample.rows], return_counts=True)[1].tolist() == [3] * 25
    rows = {x.draw: x.row for x in sample.drawn}
    copies = [(x.row, rows[original_of(x)]) for x in sample.drawn if original_of(x)]
    assert len(copies) >= 25 and all(answers[a] == answers[b] for a, b in copies)


def test_what_was_reached_must_stay(sample):
    sample.draw(IS_OPEN, 50, None)
    last = sample.last_draw(WAVE, None, lambda row: row == sample.rows[9])
    with pytest.raises(RegBayesError, match="at least the 10"):
        sample.shrink(last, 9)
