"""Columns as people export them give the groups that they mean."""

import warnings

import numpy as np
import pandas as pd
import pytest

from regbayes import RegBayesWarning, prevalence
from regbayes.report.sentences import describe_comparisons
from regbayes.shares.breakdowns import Splits
from regbayes.shares.comparisons import trends
from regbayes.shares.groups import read_groups

MONTHS = ["2025-01", "2025-02", "2025-03", "2025-04"]
DAYS = pd.Series(pd.date_range("2025-01-01 09:00", "2025-04-30", freq="29h"))


def sizes(cells, name="by"):
    with warnings.catch_warnings(action="ignore", category=RegBayesWarning):
        groups = read_groups(pd.Series(cells, name=name))
    return {group: len(rows) for group, rows in groups.members().items()}


@pytest.mark.parametrize(
    ("name", "ordered"),
    [
        ("by", ["2.1", "2.2", "2.9", "2.10", "2.20"]),
        ("App Version", ["2.2", "2.9", "2.10", "3"]),
        ("by", ["1.2.9", "1.2.10", "1.10", "v2.0-beta"]),
        ("price", ["2.15", "2.5", "3"]),
    ],
)
def test_versions_stay_apart_and_in_order(name, ordered):
    assert list(sizes(ordered[::-1] * 3, name).items()) == [(x, 3) for x in ordered]


def test_whole_numbers_with_a_decimal_point_are_no_versions():
    assert sizes(["1", "1.0", "2.00", "2"]) == {"1": 2, "2": 2}


@pytest.mark.parametrize("join", [";".join, ", ".join, "|".join, "\n".join, repr])
def test_a_row_counts_for_each_of_its_choices(join):
    cells = [["Car", "Bike"], ["Bike"], ["Bus, tram", "car"], ["Car"], ["Bike", "Bus, tram"], []]
    found = sizes([join(x) for x in [*cells, ["Car", "Bike"]]])
    assert found == {"Bike": 4, "Bus, tram": 2, "Car": 4, "(missing)": 1}


@pytest.mark.parametrize(
    "cells",
    [
        ["Portland, OR", "Salem, OR", "Portland, ME"],
        ["Yes", "Yes, often", "No", "No, never"],
        ["Washington, DC", "Seattle, Washington", "Austin, Texas"],
    ],
)
def test_a_name_with_a_comma_is_one_group(cells):
    assert set(sizes(cells)) == set(cells)


def test_decimal_commas_are_no_choices():
    assert list(sizes(["1,5", "5", "1", "5,1"])) == ["1", "1.5", "5", "5.1"]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: (
            f"Mittwoch, {x.day}. {['Januar', 'Februar', 'März', 'April'][x.month - 1]} "
            f"{x.year} um {x:%H:%M:%S} Mitteleuropäische Normalzeit"
        ),
        lambda x: f"mar., {x.day} de {['ene', 'feb', 'mar', 'abr'][x.month - 1]}. de {x.year}",
        lambda x: f"{x:%a %b %d %H:%M:%S} +0000 {x.year}",
        lambda x: f"{x:%a %b %d %Y %H:%M:%S} GMT+0100 (Central European Standard Time)",
        lambda x: f"{x.year}年{x.month}月{x.day}日 {x:%H:%M}",
        lambda x: f"{x:%Y%m%d}",
        lambda x: int(x.timestamp()),
        lambda x: f"{x.timestamp():.3f}",
        lambda x: int(x.timestamp()) * 1000,
        lambda x: int(x.timestamp()) * 10**9,
    ],
)
def test_long_dates_and_unix_times_are_binned(write):
    assert sizes(list(map(write, DAYS))) == DAYS.dt.strftime("%Y-%m").value_counts().to_dict()


def test_large_numbers_are_no_times():
    assert list(sizes([500_000_000, 1_500_000_000], "revenue")) == ["500000000", "1500000000"]
    assert len(sizes([1500123456, 1500123999, 1500200001] * 20, "account")) == 3


def test_a_few_placeholders_do_not_turn_months_into_years():
    odd = ["1900-01-01", "1970-01-01", "9999-12-31", "0001-01-01", "2015-02-03"]
    found = sizes([*DAYS.astype(str), *odd])
    assert list(found) == [*MONTHS, "(other dates)", "(missing)"]
    assert (found["(other dates)"], found["(missing)"]) == (1, 4)
    speeches = [f"{year}-01-20" for year in range(1790, 2025)]
    assert "(missing)" not in sizes(speeches)


@pytest.mark.parametrize(
    ("cells", "said"),
    [([f"person {k}" for k in range(40)], "makes 40 groups of 40 rows"), (["a"] * 40, "only one")],
)
def test_a_useless_grouping_is_named(cells, said):
    with pytest.warns(RegBayesWarning, match=said):
        read_groups(pd.Series(cells))


def test_the_sentence_on_a_trend_gives_the_ends_of_its_line():
    year = np.repeat([2020, 2021, 2022, 2023], [100, 400, 300, 100])
    chance = pd.Series(year).map({2020: 0.5, 2021: 0.25, 2022: 0.25, 2023: 0.05})
    codes = pd.DataFrame({"a": np.random.default_rng(0).random(len(year)) < chance}).astype(int)
    (breakdown,) = Splits({"year": read_groups(pd.Series(year))}).measure(codes, codes)
    (trend,) = trends(breakdown)
    start, end = np.polyval(np.polyfit(year, codes.a, 1), [2020, 2023])
    assert (trend.start, trend.estimate) == pytest.approx((start, end - start))
    said, _ = describe_comparisons([trend], "year", False)
    assert said.endswith(f"along a trend line from {start:.1%} to {end:.1%}.")


def test_shares_by_choice_are_those_of_each_choices_rows(cli):
    random = np.random.default_rng(0)
    has = pd.DataFrame(random.random((200, 3)) < 0.5, columns=["Bike", "Car", "Walk"])
    travel = [";".join(has.columns[row]) for row in has.to_numpy()]
    is_bus = random.random(200) < 0.2 + 0.5 * has.Car
    text = np.where(is_bus, "the bus is late", "a lovely park")
    pd.DataFrame({"text": text, "travel": travel}).to_csv("d.csv", index=False)
    pd.DataFrame({"concept": ["buses", "parks"], "word": ["bus", "park"]}).to_csv(
        "c.csv", index=False
    )
    cli("fit d.csv --rules c.csv --by travel --encoder none --out out")
    with pytest.warns(RegBayesWarning, match="its groups overlap"):
        direct = prevalence({"buses": is_bus}, by=travel)
    for table in (pd.read_csv("out/prevalence.csv"), direct):
        own = table[table.name == "buses"].set_index("group")
        for choice, rows in has.items():
            assert (own.n[choice], own.estimate[choice]) == pytest.approx(
                (rows.sum(), is_bus[rows].mean())
            )
