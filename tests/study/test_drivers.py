"""Effects on a score: against statsmodels, against planted ones, and in awkward studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from simulated_cases import CODEBOOK, NAMES, cases_of, sample_of, true_codes

from regbayes import Codebook
from regbayes.study.drivers import REMAINDER, TOTAL, drivers_of

pytestmark = pytest.mark.filterwarnings("error")
PLANTED = np.array([-1.5, 1.0, 0.5, 0])


def study(n=2000, seed=0):
    random = np.random.default_rng(seed)
    codes = true_codes(random, n)
    return random, codes, 6 + codes.to_numpy() @ PLANTED + random.normal(0, 1.5, n)


def table_of(cases, codebook=CODEBOOK):
    return drivers_of(cases, codebook).table.set_index("code")


def least_squares(score, columns, weights=1.0, **options):
    x = sm.add_constant(columns.astype(float))
    return sm.WLS(np.asarray(score), x, weights, missing="drop").fit(**options)


def miscoded(truth, random):
    """It misses 3 in 10, and takes some talk of the price for talk of the range."""
    codes = truth * (random.random(truth.shape) < 0.7)
    codes["range"] = np.maximum(codes["range"], truth.price * (random.random(len(truth)) < 0.2))
    return codes


def drawn(random, rows, n):
    return pd.Series(n / len(rows), random.choice(rows, n, replace=False))


def test_effects_and_means_agree_with_statsmodels():
    random, codes, score = study()
    w = random.uniform(0.3, 3, len(score))
    table = table_of(cases_of(codes, score, weights=w))
    fit = least_squares(score, codes, w, cov_type="HC3")
    np.testing.assert_allclose(table.effect, fit.params[NAMES])
    ratio = (table.high - table.low) / np.ptp(fit.conf_int().loc[NAMES].to_numpy(), axis=1)
    assert ratio.between(1, 1.06).all()
    has = codes.price == 1
    assert table.mean_with.price == pytest.approx(np.average(score[has], weights=w[has]))
    assert table.mean_without.price == pytest.approx(np.average(score[~has], weights=w[~has]))
    assert table.is_real.tolist() == [True, True, True, False]
    assert not table.is_corrected.any()


def test_clustered_intervals_agree_with_statsmodels():
    _, codes, score = study(300)
    clusters = np.repeat(np.arange(300), 4)
    codes, score = codes.iloc[clusters].reset_index(drop=True), score[clusters]
    table = table_of(cases_of(codes, score, clusters=clusters))
    fit = least_squares(score, codes, cov_type="cluster", cov_kwds={"groups": clusters})
    widths = np.ptp(fit.conf_int().loc[NAMES].to_numpy(), axis=1)
    np.testing.assert_allclose(table.high - table.low, widths, rtol=0.04)


def test_hand_codes_for_every_case_give_the_regression_on_them():
    random, truth, score = study(500)
    hand = sample_of(truth, pd.Series(np.nan, truth.index))
    table = table_of(cases_of(miscoded(truth, random), score, hand=hand))
    np.testing.assert_allclose(table.effect, least_squares(score, truth).params[NAMES])
    assert table.is_corrected.all()


@pytest.mark.parametrize("design", ["simple", "by score", "chosen later"])
def test_a_sample_corrects_what_coding_errors_shrink_and_leak(design):
    corrected, plain = [], []
    for seed in range(40):
        random, truth, score = study(3000, seed)
        codes = miscoded(truth, random)
        codes.loc[score > 7.5, "price"] = 0  # errors that go with the score
        chances = drawn(random, truth.index, 400)
        if design == "by score":
            strata = truth.index[score < 5], truth.index[score >= 5]
            chances = pd.concat([drawn(random, x, 250) for x in strata])
        if design == "chosen later":
            wrong = truth.index[codes.price != truth.price].difference(chances.index)
            chances = chances.reindex(chances.index.union(wrong[:150]))
        corrected.append(table_of(cases_of(codes, score, hand=sample_of(truth, chances))))
        plain.append(least_squares(score, codes).params[NAMES])
    effects = np.array([x.effect for x in corrected])
    assert (abs(effects.mean(axis=0) - PLANTED) < 3.5 * effects.std(axis=0) / np.sqrt(40)).all()
    assert np.mean([(x.low <= PLANTED) & (x.high >= PLANTED) for x in corrected]) > 0.9
    assert np.mean([x.high - x.low for x in corrected]) < 1.25 * 3.92 * effects.std(axis=0).mean()
    assert np.mean(plain, axis=0)[3] < -0.3


def test_parents_and_otherwise_do_not_hold_their_own_concepts_fixed():
    _, codes, score = study()
    codebook = Codebook(f"{CODEBOOK}\nparent value = price, range\notherwise other")
    codes = codes.assign(value=codes[["price", "range"]].max(axis=1), other=1 - codes.max(axis=1))
    effect = table_of(cases_of(codes, score), codebook).effect
    np.testing.assert_allclose(effect[NAMES], least_squares(score, codes[NAMES]).params[NAMES])
    beside = least_squares(score, codes[["value", "staff", "speed"]])
    assert effect.value == pytest.approx(beside.params.value)
    assert effect.other == pytest.approx(least_squares(score, codes[["other"]]).params.other)


def test_with_one_code_each_a_code_is_compared_with_the_rest():
    random, waves = np.random.default_rng(0), np.repeat([0, 1], 1000)
    picks = [random.choice(NAMES, 1000, p=p) for p in ([0.25] * 4, [0.55, 0.15, 0.15, 0.15])]
    codes = pd.get_dummies(np.concatenate(picks), dtype=float)[NAMES]
    score = codes @ PLANTED + random.normal(0, 0.1, 2000)
    table = table_of(cases_of(codes, score))
    np.testing.assert_allclose(table.effect, table.mean_with - table.mean_without)
    points = drivers_of(cases_of(codes, score, waves=waves), CODEBOOK).changes.set_index("code")
    assert points.points[TOTAL] < -0.5
    assert abs(points.points[REMAINDER]) < 0.04


def test_rare_constant_and_identical_codes_get_a_reason_and_spoil_nothing():
    _, codes, score = study()
    codes = codes.assign(twin=codes.speed, always=1.0, never=0.0, rare=1.0 * (codes.index < 2))
    drivers = drivers_of(cases_of(codes, score), Codebook({x: x for x in codes}))
    table = drivers.table.set_index("code")
    lacking = ["speed", "twin", "always", "never", "rare"]
    assert table.index[table.effect.isna()].tolist() == lacking
    assert table.index[table.note != ""].tolist() == lacking
    assert not table.is_real[lacking].any()
    expected = least_squares(score, codes[[*NAMES, "rare"]]).params
    assert table.effect.price == pytest.approx(expected.price)
    assert any("told apart" in x and "Speed, Twin" in x for x in drivers.notes)


def test_a_few_equal_scores_do_not_make_an_effect_certain():
    _, codes, score = study()
    codes["speed"], score[:5] = 1.0 * (codes.index < 5), 6.5
    codes.loc[:4, ["price", "staff", "range"]] = 0
    speed = table_of(cases_of(codes, score)).loc["speed"]
    assert speed.low < 0 < speed.effect


@pytest.mark.parametrize("n", [1, 2, 8, 14])
def test_a_tiny_study_has_means_and_no_effects(n):
    _, codes, score = study(n)
    drivers = drivers_of(cases_of(codes, score, waves=np.arange(n) % 2), CODEBOOK)
    assert drivers.table.effect.isna().all()
    assert drivers.scores["mean"][0] == pytest.approx(score.mean())


@pytest.mark.parametrize("score", [7.0, np.nan])
def test_a_score_that_never_varies_has_no_drivers(score):
    _, codes, _ = study(200)
    cases = cases_of(codes, np.full(200, score), waves=np.arange(200) % 2)
    drivers = drivers_of(cases, CODEBOOK)
    assert not drivers.table.is_real.any()
    assert not drivers.changes.is_real.any()


def test_blank_scores_are_left_out_and_blank_answers_count_in_the_mean():
    random, codes, score = study()
    score = np.where(random.random(2000) < 0.2, np.nan, score.round().clip(0, 10))
    codes[:300] = np.nan
    drivers, given = drivers_of(cases_of(codes, score), CODEBOOK), pd.Series(score).dropna()
    np.testing.assert_allclose(drivers.table.effect, least_squares(score, codes).params[NAMES])
    overall, points = drivers.scores.iloc[0], 100 * (given >= 9) - 100 * (given <= 6)
    assert (overall.n, overall["mean"]) == (len(given), pytest.approx(given.mean()))
    expected = sm.stats.DescrStatsW(points).tconfint_mean()
    np.testing.assert_allclose([overall.nps_low, overall.nps_high], expected, rtol=1e-3)
    assert drivers.table.nps_with[0] == pytest.approx(points[codes.price == 1].mean())
    assert not drivers_of(cases_of(codes, score.clip(1, 7)), CODEBOOK).has_nps


def test_tones_that_cancel_in_a_code_show_apart():
    random, codes, score = study()
    tone = pd.Series(random.choice(["praise", "complaint", None], 2000)).where(codes["range"] == 1)
    praise, complaint = tone == "praise", tone == "complaint"
    score = score + 2 * praise - 2 * complaint
    drivers = drivers_of(cases_of(codes, score, tones=tone.to_frame("range")), CODEBOOK)
    tones, fit = drivers.tones, least_squares(score, codes.assign(a=praise, b=complaint))
    assert tones.tone.tolist() == ["praise", "complaint"]
    np.testing.assert_allclose(tones.effect, fit.params[["a", "b"]] + fit.params["range"])
    assert tones["mean"][0] == pytest.approx(score[praise].mean())
    assert tones.is_real.all()
    assert not drivers.table.is_real[3]


def in_waves(n_waves=3, n=1500):
    """Talk of the price rises by 30 points in the second wave, and all else adds 0.3."""
    random, waves = np.random.default_rng(0), np.repeat(np.arange(n_waves), n)
    codes = true_codes(random, len(waves))
    codes["price"] = 1.0 * (random.random(len(waves)) < 0.2 + 0.3 * (waves > 0))
    score = 6 + codes @ PLANTED + 0.3 * (waves > 0) + random.normal(0, 1.5, len(waves))
    return random, codes, score.to_numpy(), waves


def test_the_change_between_waves_adds_up_and_ignores_later_waves():
    _, codes, score, waves = in_waves()
    score, early = score.round().clip(0, 10), waves < 2
    drivers = drivers_of(cases_of(codes, score, waves=waves), CODEBOOK)
    before = drivers_of(cases_of(codes[early], score[early], waves=waves[early]), CODEBOOK)
    pd.testing.assert_frame_equal(drivers.changes[:6], before.changes, check_exact=True)
    changes = before.changes.set_index("code")
    fit = least_squares(score[early], codes[early].assign(later=waves[early]))
    assert changes.points[REMAINDER] == pytest.approx(fit.params.later)
    assert changes.points[TOTAL] == pytest.approx(drivers.scores["mean"].diff()[2])
    assert changes.nps_points[TOTAL] == pytest.approx(drivers.scores.nps.diff()[2])
    assert changes.low.price < -1.5 * 0.3 < changes.high.price
    assert changes.is_real[NAMES].tolist() == [True, False, False, False]


def test_a_code_accounts_for_nothing_among_those_who_wrote_nothing():
    _, codes, score, waves = in_waves(2)
    codes[::2], score = np.nan, np.where(np.arange(len(waves)) % 2, score, 6)
    changes = drivers_of(cases_of(codes, score, waves=waves), CODEBOOK).changes.set_index("code")
    later = least_squares(score, codes.assign(later=waves)).params.later
    assert changes.points[REMAINDER] == pytest.approx(later / 2)


def test_a_newer_code_rests_on_its_own_waves():
    _, codes, score, waves = in_waves()
    codes.loc[waves == 0, "staff"] = np.nan
    drivers = drivers_of(cases_of(codes, score, waves=waves), CODEBOOK)
    effect, x = drivers.table.set_index("code").effect, codes.assign(b=waves == 1, c=waves == 2)
    assert effect.staff == pytest.approx(least_squares(score, x.drop(columns="b")).params.staff)
    assert effect.price == pytest.approx(least_squares(score, x.drop(columns="staff")).params.price)
    assert drivers.changes.query("code == 'staff'")["first"].tolist() == ["w2"]


def test_only_waves_and_codes_with_a_sample_are_corrected():
    random, truth, score, waves = in_waves()
    chances = pd.concat([drawn(random, truth.index[waves == x], 300) for x in (0, 1)])
    codes, hand = miscoded(truth, random), sample_of(truth, chances)
    drivers = drivers_of(cases_of(codes, score, waves=waves, hand=hand), CODEBOOK)
    assert not drivers.table.is_corrected.any()
    assert any("not corrected" in x and "every wave" in x for x in drivers.notes)
    price = drivers.changes.query("code == 'price'")
    assert price.is_corrected.tolist() == [True, False]
    assert price.low.iloc[0] < -1.5 * 0.3 < price.high.iloc[0]

    early, hand = waves < 2, sample_of(truth.assign(speed=np.nan), chances)
    table = table_of(cases_of(codes[early], score[early], waves=waves[early], hand=hand))
    assert table.is_corrected.tolist() == [True, True, False, True]
