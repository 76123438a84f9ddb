"""The verdicts and the wording that the overview and the notices use."""

import math

import pytest

from regbayes.coding.encoding import UnreadRows
from regbayes.corpus.encoders import DEFAULT
from regbayes.workbench.notices import plainly
from regbayes.workbench.standing import agreement_grade


@pytest.mark.parametrize(
    ("alpha", "n_shared", "tone"),
    [(0.8, 50, "good"), (0.7, 50, "warn"), (0.66, 50, "bad"), (1, 5, ""), (math.nan, 50, "")],
)
def test_agreement_is_graded_by_krippendorffs_bounds(alpha, n_shared, tone):
    assert agreement_grade(alpha, n_shared).tone == tone


@pytest.mark.parametrize("encoder", [DEFAULT, "another"])
def test_a_notice_keeps_its_finding_and_loses_its_flag(encoder):
    notice = plainly(str(UnreadRows(encoder, "Guten Tag", 3, 90)))
    assert "3 rows of 90, such as 'Guten Tag'" in notice
    assert "--" not in notice


def test_a_users_dashes_are_left_alone():
    assert plainly("No code is called --late.") == "No code is called --late."
