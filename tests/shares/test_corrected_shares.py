"""The estimator against independent answers, and its coverage of simulated truths."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from regbayes import RegBayesError, RegBayesWarning, prevalence
from regbayes.shares.agreement import krippendorff_alpha
from regbayes.shares.correction import Design, corrected_shares, corrected_within_codes
from regbayes.shares.sampling import draw_at_random, rows_needed

N, N_SAMPLES = 2000, 400


def simulated(random, chance):
    """True codes, and the probabilities of a model that finds too few."""
    y = 1.0 * (random.random(len(chance)) < chance)
    return y, 1 / (1 + np.exp(4 - 4 * y - random.normal(0, 1.5, len(y))))


def overall(f, y, probability, weights=None, clusters=None, chosen=()):
    hand = np.where(np.isnan(probability), np.nan, y)
    hand[list(chosen)] = y[list(chosen)]
    design = Design(probability, np.ones(len(y)) if weights is None else weights, clusters)
    return corrected_shares(f, hand, design, [np.arange(len(y))])[0]


def drawn(random, n, is_open, strata=None):
    draw, probability = draw_at_random(is_open, n, random, strata), np.full(len(is_open), np.nan)
    probability[draw.rows] = draw.probability
    return probability


def assert_covers(shares, truth, claim="corpus"):
    low, high = np.transpose([x.interval(claim) for x in shares])
    errors = np.array([x.estimate for x in shares]) - truth
    assert 0.925 < np.mean((low <= truth) & (truth <= high)) < 0.995
    assert abs(errors.mean()) < 0.2 * errors.std()
    return np.mean(high - low)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_a_large_sample_gives_statsmodels_regression_estimate(is_clustered):
    random, clusters = np.random.default_rng(0), np.arange(400_000) // 8
    y, f = simulated(random, random.beta(0.3, 0.7, 50_000)[clusters])
    w = random.lognormal(0, 0.4, len(y))
    is_drawn = random.random(50_000)[clusters] < 0.01
    share = overall(f, y, np.where(is_drawn, 0.01, np.nan), w, clusters if is_clustered else None)

    X = sm.add_constant(f - np.average(f, weights=w))
    errors = ("cluster", {"groups": clusters[is_drawn]}) if is_clustered else ("HC1",)
    fit = sm.WLS(y[is_drawn], X[is_drawn], w[is_drawn]).fit("pinv", *errors)
    assert share.estimate == pytest.approx(fit.params[0], abs=1e-4)
    width = np.ptp(share.interval("population"))
    assert width == pytest.approx(np.ptp(fit.conf_int()[0]), rel=0.03)


@pytest.mark.parametrize("design", ["simple", "weights", "strata", "unsure", "mistakes", "before"])
def test_intervals_cover_the_corpus(design):
    random, strata = np.random.default_rng(0), np.digitize(np.arange(N), [100, 500])
    y, f = simulated(random, np.take([0.6, 0.3, 0.1], strata))
    w = random.lognormal(y, 0.6) if design == "weights" else np.ones(N)
    shares, worst = [], np.argsort(f - y)[:200]
    for _ in range(N_SAMPLES):
        is_open = ~np.isin(np.arange(N), worst if design == "before" else [])
        probability = drawn(random, 300, is_open, strata if design == "strata" else None)
        chosen = worst if design in ("mistakes", "before") else ()
        if design == "unsure":
            chosen = np.argsort(-f * (1 - f) * np.isnan(probability))[:200]
        shares.append(overall(f, y, probability, w, chosen=chosen))
    truth = np.average(y, weights=w)
    width = assert_covers(shares, truth)
    if design in ("simple", "before"):
        from_hand_codes_alone = 3.92 * np.sqrt(truth * (1 - truth) * (1 / 300 - 1 / N))
        assert width < (0.8 if design == "simple" else 0.6) * from_hand_codes_alone


@pytest.mark.parametrize("draws_whole_clusters", [False, True])
def test_intervals_cover_a_clustered_population(draws_whole_clusters):
    random, clusters, shares, unaware = np.random.default_rng(0), np.arange(N) // 10, [], []
    for _ in range(N_SAMPLES):
        y, f = simulated(random, random.beta(0.1, 0.3, N // 10)[clusters])
        probability = drawn(random, 300, np.ones(N, bool))
        if draws_whole_clusters:
            probability = drawn(random, 30, np.ones(N // 10, bool))[clusters]
        shares.append(overall(f, y, probability, clusters=clusters))
        unaware.append(overall(f, y, probability).interval("population"))
    assert_covers(shares, 0.25, "population")
    assert np.mean([low <= 0.25 <= high for low, high in unaware]) < 0.9


def test_a_misleading_model_does_no_harm():
    random = np.random.default_rng(0)
    y, f = simulated(random, np.full(N, 0.3))
    probability = drawn(random, 300, np.ones(N, bool))
    share = overall(1 - f, y, probability)
    assert share.estimate == pytest.approx(y[probability > 0].mean())


def test_the_rows_needed_give_the_width():
    random = np.random.default_rng(0)
    y, f = simulated(random, np.full(20_000, 0.3))

    def width(n):
        shares = [overall(f, y, drawn(random, n, np.ones(len(y), bool))) for _ in range(10)]
        return np.mean([np.ptp(x.interval("corpus")) for x in shares])

    assert width(300 + rows_needed(0.03, 0.3, len(y), 300, width(300))) == pytest.approx(0.03, 0.1)
    assert rows_needed(0.1, 0.5, 10**9) == 385  # the textbook's sample for 5 points either way
    assert rows_needed(0.1, 0.5, 300, claim="population") is None


def test_prevalence_corrects_by_group():
    codes = pd.DataFrame({"a": [0] * 200, "b": 0})
    labels = pd.Series(["a", "none"] * 15 + [None] * 70 + ["a"] * 5 + [None] * 92 + ["a"] * 3)
    by = ["x"] * 100 + ["y"] * 97 + ["z"] * 3
    with pytest.warns(RegBayesWarning, match="y needs 15 more"):
        table = prevalence(codes, by, hand_codes=labels, draw_probability=38 / 200)
    a = table[table.name == "a"]
    np.testing.assert_allclose(a.estimate, [0.5, np.nan, 1])
    assert (a.n_hand.tolist(), a.n_needed.tolist()) == ([30, 5, 3], [0, 15, 0])
    assert a.low.iloc[2] == 1  # all of z was read
    assert table.low[3] == 0 < table.high[3]
    hand = pd.DataFrame({"a": labels.map({"a": 1, "none": 0})})
    wider = prevalence(codes, hand_codes=hand, draw_probability=0.19, claim="population")
    narrow = prevalence(codes, hand_codes=hand, draw_probability=0.19)
    assert wider.low[0] < narrow.low[0] < narrow.high[0] < wider.high[0]


def test_a_sample_of_part_of_the_corpus_is_noticed():
    hand = pd.Series([0, 1] * 50 + [None] * 900)
    with pytest.warns(RegBayesWarning, match="stand for 500 of the 1,000"):
        prevalence(pd.DataFrame({"a": [0] * 1000}), hand_codes=hand, draw_probability=0.2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hand_codes": [1, None]}, "pass draw_probability=1 / 2"),
        ({"hand_codes": [1, 0], "draw_probability": [1, 2]}, "'2' in row 2"),
        ({"hand_codes": pd.DataFrame({"b": [1, 0]})}, "has a column 'b'"),
        ({"hand_codes": pd.DataFrame({"a": [1]})}, "1 rows for 2 documents"),
        ({"draw_probability": 0.5}, "need hand_codes"),
        ({"claim": "world"}, "'corpus' or 'population'"),
        ({"clusters": ["x", "x "]}, "one cluster"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(RegBayesError, match=message):
        prevalence(pd.DataFrame({"a": [0, 1]}), **arguments)


def test_evaluating_only_the_models_ones_says_nothing_of_its_zeros():
    code = np.arange(100) < 30
    estimate, low, high = corrected_within_codes(
        1.0 * code, np.where(code, 1, np.nan), code, np.ones(100)
    )
    assert low < estimate == pytest.approx(0.3)
    assert high == 1


def test_alpha_is_the_krippendorff_packages():
    random = np.random.default_rng(0)
    judged = 1.0 * ((random.random((80, 1)) < 0.3) ^ (random.random((80, 4)) < 0.1))
    judged[random.random(judged.shape) < 0.4] = np.nan
    expected = krippendorff.alpha(judged.T, level_of_measurement="nominal")
    assert krippendorff_alpha(judged) == pytest.approx(expected)
