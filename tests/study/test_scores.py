"""Scores as people type them."""

import numpy as np
import pandas as pd
import pytest

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.study.scores import read_score

pytestmark = pytest.mark.filterwarnings("error")
TEN, FIVE = list(range(11)), [1, 2, 3, 4, 5]


def read(cells):
    return read_score(pd.Series(list(map(str, cells)), name="nps", index=[7] * len(cells)))


def test_a_number_is_read_with_or_without_its_label():
    typed = {" 7 ": 7, "7,5": 7.5, "10 - Extremely likely": 10, "0 = Not at all likely": 0}
    typed |= {"Very likely (9)": 9, "Likely 8": 8, "6/10": 6, "4 out of 5 stars": 4, "(2) Poor": 2}
    typed |= {"1 - Not useful": 1, "5 - Not sure": 5, "★★★☆☆": 3, "": np.nan, "n/a": np.nan}
    np.testing.assert_array_equal(read(typed), list(typed.values()))


@pytest.mark.parametrize(
    ("scale", "strays"),
    [
        (TEN, [99, 98, 77, -1, -9, 999, 55]),
        (TEN, [11]),
        (TEN, ["Don’t know", "Prefer not to say", "99 - Refused", "Weiß nicht", "7-8"]),
        (FIVE, [8, 9, -2, -1]),
        (FIVE, ["6 - Don't know", "0 - Not applicable"]),
        (range(1, 8), [9]),
        (range(-2, 3), [-9, 9, 99]),
        (range(101), [999, -1, -99, 997]),
    ],
)
def test_what_is_off_the_scale_is_left_out_and_named(scale, strays):
    with pytest.warns(RegBayesWarning, match=f"from {scale[0]} to {scale[-1]}.*{strays[0]}"):
        found = read([*scale] * 20 + strays * 2)
    np.testing.assert_array_equal(found, [*scale] * 20 + [np.nan] * 2 * len(strays))


@pytest.mark.parametrize(
    "scale",
    [
        [3, 5, 9],
        [-1, 0, 1] * 30,
        [-100, 0, 100] * 30,
        [5, 8, 9, 10] * 30,
        [*range(-5, 6)] * 9,
        [*range(1, 10)] * 9,
        [*range(101)],
        [10, 50, 77, 99],
        np.random.default_rng(0).normal(6, 3, 500).round(2),
    ],
)
def test_a_whole_scale_is_kept(scale):
    np.testing.assert_array_equal(read(scale), scale)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["North", "South"], "'North' in row 1"),
        (["2024-01-05"] * 3, "'2024-01-05' in row 1"),
        ([*range(1, 10)] * 9 + ["Extremely likely"] * 9, "'Extremely likely' in row 82"),
        (["", "Don't know"], "holds no score"),
    ],
)
def test_words_in_place_of_scores_are_refused(cells, message):
    with pytest.raises(RegBayesError, match=f"'nps'.*{message}"):
        read(cells)
