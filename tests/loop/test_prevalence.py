import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regbayes import RegBayesError, RegBayesWarning, plot_prevalence, prevalence
from regbayes.shares.groups import read_groups


def groups_of(column):
    return read_groups(column).labels


def test_unweighted_codes_get_jeffreys_interval():
    codes = pd.DataFrame({"a": [1, 1, 1, 0, 0, 0, 0, 0, None, 1, 0]}, dtype="Int8")
    table = prevalence(codes, ["x"] * 9 + ["", None])
    assert table.group.tolist() == ["x", "(missing)"]
    assert table.n.tolist() == [8, 2]
    assert table.estimate.tolist() == [3 / 8, 1 / 2]
    assert table.loc[0, ["low", "high"]].tolist() == pytest.approx(
        stats.beta(3.5, 5.5).interval(0.95)
    )


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("kind", ["codes", "shares"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_intervals_cover_the_population_mean(n, kind, is_weighted):
    random, n_samples = np.random.default_rng(0), 600
    population = random.beta(0.1, 0.9, 100_000)
    if kind == "codes":
        population = 1.0 * (population > 0.3)
    chance = np.exp(is_weighted * (random.normal(0, 0.6, len(population)) + population))
    drawn = random.choice(len(population), n * n_samples, p=chance / chance.sum())
    sample = pd.Categorical(np.repeat(np.arange(n_samples), n))
    table = prevalence(pd.DataFrame({"a": population[drawn]}), sample, 1 / chance[drawn])
    covered = (table.low <= population.mean()) & (population.mean() <= table.high)
    assert 0.92 < covered.mean() < (0.98 if n > 100 else 0.998)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "9", "NA", "2,5"], ["2.5", "9", "10", "(missing)"]),
        ([1990.0, 1989.0], ["1989", "1990"]),
        (["2024-03-31T23:00:00-05:00", "2024-01-02"], ["2024-01", "2024-02", "2024-03"]),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["01/31/2024", "02/01/2024", "soon"], ["2024-01-31", "2024-02-01", "soon"]),
        (pd.to_datetime(["1999-05-01", "2020-01-02"]), ["1999", "2020"]),
    ],
)
@pytest.mark.filterwarnings("ignore:In the column")
def test_numbers_and_dates_are_put_in_order(cells, expected):
    groups = groups_of(pd.Series(cells))
    assert groups.ordered
    assert list(groups.categories) == expected
    assert not groups.isna().any()


def test_many_numbers_are_binned_and_names_are_not():
    years = groups_of(pd.Series(map(str, range(1946, 2025))))
    assert (years[0], years[4], years[-1]) == ("1945 to 1949", "1950 to 1954", "2020 to 2024")
    assert groups_of(pd.Series(np.arange(200) / 100))[30] == "0.3 to <0.4"
    assert len(groups_of(pd.Series([f"{n:05}" for n in range(50)])).categories) == 50
    assert list(groups_of(pd.Series(["b", "NA", "a"])).categories) == ["a", "b", "NA"]
    assert list(groups_of(pd.Series(["", None])).categories) == ["(missing)"]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("region", ["North", "NORTH ", "North", "north\u00a0", "South"], ["North"] * 4 + ["South"]),
        ("region", ["Caf\u00e9", "Cafe\u0301", "\ufeffCaf\u00e9"], ["Caf\u00e9"] * 3),
        ("region", ["NA", "n/a", "None", "West"], ["(missing)", "(missing)", "None", "West"]),
        ("region", ["NA", "n/a", "EU"], ["NA", "(missing)", "EU"]),
        ("when", ["2 Jan 2024", "Jan 2nd, 2024", "02-JAN-24", "2024-01-02"], ["2024-01-02"] * 4),
        ("when", ["Sept 2023", "October 2023"], ["2023-09", "2023-10"]),
        ("when", ["13/1/24", "2024-01-14", "2024-01-14"], ["2024-01-13", *["2024-01-14"] * 2]),
        ("when", ["45293", "45293.5", "2024-01-02"], ["2024-01-02"] * 3),
        ("VisitDate", [45292, 45293], ["2024-01-01", "2024-01-02"]),
        ("when", ["Jan-24", "Feb-24"], ["Jan-24", "Feb-24"]),
    ],
)
def test_groups_are_read_as_meant_with_a_note(name, cells, expected):
    with pytest.warns(RegBayesWarning, match=f"column '{name}'"):
        assert list(groups_of(pd.Series(cells, name=name))) == expected


def test_numbers_are_dates_only_where_the_column_says_so():
    assert list(groups_of(pd.Series([45292, 45293], name="income"))) == ["45292", "45293"]


@pytest.mark.parametrize(
    ("cells", "partial"),
    [
        (range(1950, 2026), ("2025 to 2029",)),
        (range(1954, 2025), ("1950 to 1954",)),
        ([f"{year}-01-20" for year in range(1990, 2001)], ()),
        (pd.date_range("2024-01-01", "2024-06-08"), ("2024-06",)),
        (pd.date_range("2024-01-05", "2024-06-28", freq="7D"), ()),
        (pd.date_range("2020-01-01", "2024-01-01", freq="MS"), ("2024Q1",)),
        (pd.date_range("2020-01-15", periods=6, freq="30D"), ()),
    ],
)
def test_partial_periods_are_marked(cells, partial):
    assert read_groups(pd.Series(cells)).partial == partial


def test_weights_may_be_text():
    table = prevalence(pd.DataFrame({"a": [1, 0, 1]}), weights=["1,5", "0,5", "0"])
    assert table.loc[0, ["group", "n", "estimate"]].tolist() == ["all", 2, pytest.approx(0.75)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": ["1", ""]}, "'' in row 2"),
        ({"weights": [1, -1]}, "'-1' in row 2"),
        ({"weights": [0, 0]}, "Every weight"),
        ({"by": "year"}, "one column"),
        ({"by": [1]}, "1 values for 2 documents"),
        ({"by": ["01/02/2024", "03/04/2024"]}, "day or the month"),
        ({"values": pd.DataFrame({"year": [1990, 1991]})}, "'year' holds neither"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(RegBayesError, match=message):
        prevalence(**{"values": pd.DataFrame({"a": [0, 1]}), **arguments})


def test_figures_draw_the_table(tmp_path):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    codes = pd.DataFrame({"$a^$": [1, 0, 0, 0, 1, 1], "b": 0})
    by_year = prevalence(codes, [1990, 1990, 2000, 2000, 1991, None])
    figure = plot_prevalence(by_year)
    figure.savefig(tmp_path / "figure.png", dpi=20)
    line = figure.axes[0].lines[0]
    assert line.get_xydata().tolist() == [[1990, 0.5], [1991, 1], [2000, 0]]
    assert figure.axes[0].get_xticklabels()[-1].get_text() == "(missing)"
    (by_party,) = plot_prevalence(prevalence(codes, list("DDRRRR")), "$a^$").axes
    assert [x.get_text() for x in by_party.get_yticklabels()] == ["D", "R"]
    (overall,) = plot_prevalence(prevalence(codes)).axes
    assert overall.lines[0].get_xdata().tolist() == [0.5, 0]
    with pytest.raises(RegBayesError, match="no 'c'"):
        plot_prevalence(by_year, "c")
    pyplot.close("all")
