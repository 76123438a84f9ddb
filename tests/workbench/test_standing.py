"""The verdicts and the wording that the overview and the notices use."""

import math

import pytest
from forms import upload
from projects import FRAME, TRUTH

from regbayes.coding.encoding import UnreadRows
from regbayes.corpus.encoders import DEFAULT
from regbayes.workbench.plain_words import plainly
from regbayes.workbench.standing import agreement_grade, agreement_grades, agreement_of


@pytest.mark.parametrize(
    ("alpha", "n_shared", "tone"),
    [(0.8, 50, "good"), (0.7, 50, "warn"), (0.66, 50, "bad"), (1, 5, ""), (math.nan, 50, "")],
)
def test_agreement_is_graded_by_krippendorffs_bounds(alpha, n_shared, tone):
    assert agreement_grade(alpha, n_shared, 5).tone == tone


def test_a_code_that_was_seldom_given_is_not_judged(project, client):
    for coder, price in [("Ada", TRUTH.price), ("Ben", 1 - TRUTH.price)]:
        table = TRUTH.assign(price=price, ambience=[1] + [0] * 119).astype(int).set_axis(FRAME.id)
        upload(client, table[:40].assign(coder=coder).to_csv())
    tones = {name: x.tone for name, x in agreement_grades(project).items()}
    assert tones == {"food": "good", "service": "good", "price": "bad", "ambience": ""}
    assert "They disagree on: price. Too few to judge: 1 code." in agreement_of(project).reason


@pytest.mark.parametrize("encoder", [DEFAULT, "another"])
def test_a_notice_keeps_its_finding_and_loses_its_flag(encoder):
    notice = plainly(str(UnreadRows(encoder, "Guten Tag", 3, 90)))
    assert "3 rows of 90, such as 'Guten Tag'" in notice
    assert "--" not in notice


def test_a_users_dashes_are_left_alone():
    assert plainly("No code is called --late.") == "No code is called --late."
