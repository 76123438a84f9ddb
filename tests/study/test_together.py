"""Codes that occur together, against plain counting and simulation."""

import numpy as np
import pandas as pd
import pytest
from simulated_cases import CODEBOOK, cases_of, true_codes

from regbayes import Codebook
from regbayes.study.together import together

pytestmark = pytest.mark.filterwarnings("error")


def test_every_pair_agrees_with_plain_counting():
    random = np.random.default_rng(0)
    codes, w = true_codes(random, 2000), random.uniform(0.2, 3, 2000)
    codes[:50], codes.loc[:800, "staff"] = np.nan, np.nan
    table = together(cases_of(codes, weights=w), CODEBOOK)
    assert len(table) == 6
    for x in table.itertuples():
        pair = codes[[x.first, x.second]].dropna()
        pair["both"] = pair.min(axis=1)
        a, b, both = np.average(pair, axis=0, weights=w[pair.index])
        assert x.n == pair.both.sum()
        found = x.share, x.share_of_first, x.share_of_second, x.lift
        assert found == pytest.approx((both, both / a, both / b, both / a / b))
    assert table.loc[table.is_real, ["first", "second"]].to_numpy().tolist() == [["price", "range"]]
    assert table.is_real[0]


@pytest.mark.parametrize("copies", [1, 5])
def test_unrelated_codes_are_seldom_called_related(copies):
    random, names = np.random.default_rng(0), [f"c{k}" for k in range(60)]
    clusters = np.repeat(np.arange(3000), copies)
    codes = pd.DataFrame((random.random((3000, 60)) < np.geomspace(0.002, 0.5, 60))[clusters])
    w = random.uniform(0.3, 3, 3000)[clusters]
    cases = cases_of(codes.set_axis(names, axis=1).astype(float), weights=w, clusters=clusters)
    table = together(cases, Codebook({x: x for x in names}))
    assert not table.is_real.any()
    assert 0.93 < ((table.low <= 1) & (table.high >= 1))[table.n >= 30 * copies].mean() < 0.985


def test_a_parent_is_not_paired_with_its_own_child():
    codes = true_codes(np.random.default_rng(0), 500)
    codes = codes.assign(value=codes[["price", "range"]].max(axis=1), other=1 - codes.max(axis=1))
    codebook = Codebook(f"{CODEBOOK}\nparent value = price, range\notherwise other")
    table = together(cases_of(codes), codebook)
    assert set(table["first"][table.second == "value"]) == {"staff", "speed"}
    assert "other" not in {*table["first"], *table.second}


@pytest.mark.parametrize(("value", "n_pairs"), [(0.0, 0), (np.nan, 0), (1.0, 6)])
@pytest.mark.parametrize("n", [1, 40])
def test_codes_that_never_vary_are_unrelated(value, n_pairs, n):
    codes = 0 * true_codes(np.random.default_rng(0), n) + value
    table = together(cases_of(codes), CODEBOOK)
    assert (len(table), table.is_real.sum()) == (n_pairs, 0)
