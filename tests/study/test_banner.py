from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from simulated_cases import CODEBOOK, NAMES, cases_of, sample_of, true_codes
from statsmodels.stats.proportion import proportions_ztest

from regbayes import Codebook
from regbayes.shares.groups import crossed, read_groups, waves_as_groups
from regbayes.study.banner import banner_of, banner_table


def groups_of(values):
    return read_groups(pd.Series(values, name="region"))


def with_weights(cases, weights):
    given = pd.Series(weights / weights.max(), name="w")
    frame = cases.frame.assign(w=list(map(str, weights.tolist())))
    return replace(cases, frame=frame, splits=cases.splits._replace(weights=given))


def planted(n=1200, seed=0):
    random = np.random.default_rng(seed)
    codes, region = true_codes(random, n), random.choice(list("abcd"), n)
    codes.loc[(region == "a") & (random.random(n) < 0.3), "price"] = 1
    codes.loc[(region == "b") & (random.random(n) < 0.1), "staff"] = 1
    return random, codes, region


@pytest.mark.parametrize("seed", range(4))
def test_letters_agree_with_statsmodels(seed):
    _, codes, region = planted(seed=seed)
    banner = banner_of(cases_of(codes), CODEBOOK, {"region": groups_of(region)})
    counts, sizes = codes.groupby(region).sum(), codes.groupby(region).size()
    expected = {(code, group): [] for code in NAMES for group in "abcd"}
    for code in NAMES:
        for pair in map(list, permutations("abcd", 2)):
            z, p = proportions_ztest(counts.loc[pair, code], sizes[pair])
            if z > 0 and p < 0.05:
                expected[code, pair[0]].append(pair[1].upper() if p < 0.05 / 24 else pair[1])
    table = banner_table([banner]).query("by == 'region'")
    assert {(x.code, x.group): x.higher_than.split() for x in table.itertuples()} == expected
    assert expected["price", "a"] == list("BCD")


def test_weighted_shares_and_bases_are_those_of_the_file():
    random, codes, region = planted()
    w = random.lognormal(3, 0.6, len(codes))
    w[:50], codes.iloc[50:80] = 0, np.nan
    banner = banner_of(with_weights(cases_of(codes), w), CODEBOOK, {"region": groups_of(region)})
    for x in banner_table([banner]).itertuples():
        rows = np.flatnonzero((region == x.group) | (x.group == "all"))
        own = w[rows := rows[rows >= 80]]
        assert x.estimate == pytest.approx(np.average(codes[x.code][rows], weights=own))
        bases = len(own), own.sum(), own.sum() ** 2 / (own**2).sum()
        assert (x.base, x.weighted_base, x.effective_base) == pytest.approx(bases)


def test_chance_gives_few_letters_under_weights_and_a_correction():
    random, n, n_lettered, n_tests = np.random.default_rng(0), 1000, 0, 0
    groups = {"region": groups_of(np.arange(n) % 4)}
    for _ in range(40):
        truth = true_codes(random, n)
        is_wrong = random.random(truth.shape) < np.where(np.arange(n) % 4, 0.05, 0.25)[:, None]
        hand = sample_of(truth, pd.Series(0.2, random.choice(n, 200, replace=False)))
        cases = cases_of((truth - is_wrong).abs(), hand=hand)
        table = banner_table(
            [banner_of(with_weights(cases, random.uniform(1, 4, n)), CODEBOOK, groups)]
        )
        assert set(table.measure) == {"corrected"}
        n_lettered, n_tests = n_lettered + table.higher_than.str.count(r"\w").sum(), n_tests + 24
    assert 0.01 < n_lettered / n_tests < 0.07  # though the model errs far more in one group


def test_a_corrected_share_is_not_tested_against_an_uncorrected_one():
    random, codes, region = planted()
    waves = (region == "a").astype(int)
    drawn = random.choice(np.flatnonzero(waves == 0), 300, replace=False)
    hand = sample_of(codes, pd.Series(300 / (waves == 0).sum(), drawn))
    cases = cases_of(codes, waves=waves, hand=hand)
    groups = {"wave": waves_as_groups(waves, ["Jan", "Feb"]), "region": groups_of(region)}
    banner = banner_of(replace(cases, splits=cases.splits._replace(groups=groups)), CODEBOOK)
    assert banner.headings == [
        ("", 1),
        ("Wave", 2),
        ("Region", 4),
        ("Jan · Region", 3),
        ("Feb · Region", 1),
    ]
    assert [x.measure[0] for x in banner.columns] == list("ucuuccccccu")
    price = next(x for x in banner.rows if x.code == "price").cells
    assert price[2].share > price[1].share + 0.15
    assert price[2].letters == price[3].letters == ""


def test_nets_stand_above_their_codes_and_small_bases_are_marked():
    _, codes, _ = planted(100)
    codebook = Codebook(f"{CODEBOOK}\nparent people = speed, staff")
    codes["people"] = codes[["speed", "staff"]].max(axis=1)
    codes.loc[:39, "range"] = np.nan
    codes.loc[80:, "speed"] = 1
    region = groups_of(["a"] * 80 + ["b"] * 17 + ["c"] * 3)
    banner = banner_of(cases_of(codes), codebook, {"region": region})
    rows = [x[:3] for x in banner.rows]
    net = rows.index(("people", 0, True))
    assert set(rows[net + 1 : net + 3]) == {("speed", 1, False), ("staff", 1, False)}
    assert [x.is_low for x in banner.columns] == [False, False, True, True]
    assert all(x.cells[3] is None and not x.cells[2].letters for x in banner.rows)
    assert "The shares of Range are of the waves whose codebook had the code." in banner.notes


def test_crossed_columns_are_nested():
    _, codes, region = planted()
    both = crossed(groups_of(np.arange(len(codes)) % 2), groups_of(region))
    banner = banner_of(cases_of(codes), CODEBOOK, {"half*region": both})
    assert banner.headings == [("", 1), ("Half: 0", 4), ("Half: 1", 4)]
    assert "".join(x.group + x.letter for x in banner.columns[5:]) == "aAbBcCdD"
    cell = next(x for x in banner.rows if x.code == "price").cells[5]
    inside = codes.price[1::2].groupby(region[1::2]).agg(["sum", "size", "mean"])
    assert cell.share == pytest.approx(inside["mean"]["a"])
    pairs = {x: inside.loc[["a", x]] for x in "bcd"}
    lower = [k for k, x in pairs.items() if proportions_ztest(x["sum"], x["size"])[1] < 0.05]
    assert cell.letters.lower().split() == lower != []
