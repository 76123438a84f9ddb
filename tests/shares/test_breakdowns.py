"""From sheets of hand codes to prevalence.csv, differences and trends."""

import numpy as np
import pandas as pd
import pytest

from regbayes import RegBayesWarning
from regbayes.hand_codes.files import HandCodes, read_hand_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.shares import prevalence
from regbayes.shares.agreement import coder_agreement
from regbayes.shares.breakdowns import Splits, prevalence_table
from regbayes.shares.comparisons import differences, trends
from regbayes.shares.correction import Design, corrected_shares
from regbayes.shares.sampling import draw_at_random

N = 1200
IDS = [str(k) for k in range(N)]
FRAME = pd.DataFrame({"region": list("abc") * (N // 3), "year": np.repeat(range(2001, 2021), 60)})
X_ALONE = CodeNames(["x"], {}, None)


def coded(random, chance, n=300, names=("x",)):
    """Truths, the probabilities of a biased model, and a simple random sample of hand codes."""
    y = pd.DataFrame({name: 1.0 * (random.random(N) < chance) for name in names})
    f = 0.6 * y * (random.random(y.shape) < 0.8) + 0.1
    rows = np.sort(random.choice(N, n, replace=False))
    return y, f, HandCodes(rows, y.iloc[rows], np.full(n, n / N), y.iloc[rows], {}, rows[:0])


def measure(splits, f, hand):
    return splits.measure(f.assign(topic_9=0.2), f.round(), f, hand)


def test_the_table_keeps_its_rows_and_adds_corrected_ones():
    _, f, hand = coded(np.random.default_rng(0), 0.3)
    splits = Splits.of(FRAME, ["region", "year"], None, "x")
    before = prevalence_table(measure(splits, f, None))
    with pytest.warns(RegBayesWarning, match="groups of 'year': 20.. needs"):
        table = prevalence_table(measure(splits, f, hand))
    kept = table[(table.by != "all") & (table.measure != "corrected")]
    pd.testing.assert_frame_equal(
        *(x[before.columns].reset_index(drop=True) for x in (kept, before))
    )
    corrected = table[table.measure == "corrected"].set_index(["by", "group"])
    assert corrected.loc[("all", "all"), ["n", "n_hand", "claim"]].tolist() == [N, 300, "corpus"]
    assert corrected.loc["region"].n_hand.sum() == 300
    assert corrected.estimate.notna().all()
    n_drawn = FRAME.year[hand.rows].value_counts()
    needs = table.dropna(subset="n_needed").set_index("group").n_needed
    assert needs.to_dict() == {str(year): 20 - n for year, n in n_drawn.items() if n < 20}


def test_a_random_part_of_the_unread_rows_stands_for_them_all():
    random = np.random.default_rng(0)
    y, f, hand = coded(random, 0.3)
    is_kept = random.random(N) < 0.5
    chosen = np.setdiff1d(np.flatnonzero(y.x), hand.rows)[:200]
    rows = np.union1d(hand.rows, chosen)
    is_kept[rows] = True
    probability = np.where(np.isin(rows, chosen), np.nan, 0.25)
    hand = hand._replace(rows=rows, draw_probability=probability, for_shares=y.iloc[rows])
    (whole,) = measure(Splits({}), f, hand)
    (part,) = measure(Splits({}).of_rows(is_kept), f[is_kept], hand)
    assert part.corrected["x"]["all"].estimate == pytest.approx(
        whole.corrected["x"]["all"].estimate, abs=0.015
    )


@pytest.mark.parametrize("is_stratified", [False, True])
def test_two_sheets_cover_and_beat_one(tmp_path, is_stratified):
    random, strata = np.random.default_rng(0), np.arange(N) < 150
    y, f, _ = coded(random, np.where(strata, 0.8, 0.2))
    y, f, found = y.x.to_numpy(), f.x.to_numpy() * ~strata, []
    for _ in range(150):
        is_open, paths = np.ones(N, bool), [tmp_path / "1.csv", tmp_path / "2.csv"]
        for path, by in zip(paths, [None, strata if is_stratified else None], strict=True):
            rows, probability = draw_at_random(is_open, 150, random, by)
            is_open[rows] = False
            lines = (f"{k},{y[k]},{p}" for k, p in zip(rows, probability, strict=True))
            path.write_text("\n".join(["id,x,draw_probability", *lines]))
        hand, probability = read_hand_codes(paths, IDS, X_ALONE), np.full(N, np.nan)
        probability[hand.rows] = hand.draw_probability
        design = Design(probability, np.ones(N))
        (share,) = corrected_shares(f, np.where(is_open, np.nan, y), design, [np.arange(N)])
        found.append((share.estimate, *share.interval("corpus")))
    estimate, low, high = np.transpose(found)
    assert estimate.mean() == pytest.approx(y.mean(), abs=0.004)
    assert np.mean((low <= y.mean()) & (y.mean() <= high)) > 0.92
    of_one_sheet = 3.92 * np.std(y - f) * np.sqrt(1 / 150 - 1 / N)
    assert np.mean(high - low) < 0.75 * of_one_sheet


@pytest.mark.filterwarnings("ignore:A corrected share needs")
def test_equal_groups_are_seldom_called_different():
    random, splits, calls = np.random.default_rng(0), Splits.of(FRAME, list(FRAME), None, "x"), []
    _, *columns = measure(splits, *coded(random, 0.3, names="xyz")[1:])
    for _ in range(150):
        _, f, hand = coded(random, 0.3, names="xyz")
        design = Design(np.where(f.index.isin(hand.rows), 0.25, np.nan), np.ones(N))
        designs = dict.fromkeys(f, design)
        region, year = (
            x._replace(corrected=prevalence.corrected(f, hand.values, x.groups, designs))
            for x in columns
        )
        pairs, lines = differences(region), trends(year)
        assert (len(pairs), len(lines)) == (9, 3)
        assert all(x.is_corrected for x in pairs + lines)
        unguarded = any(x.interval[0] > 0 or x.interval[1] < 0 for x in pairs)
        calls.append([*(any(x.is_real for x in y) for y in (pairs, lines)), unguarded])
    of_pairs, of_lines, unguarded = np.mean(calls, axis=0)
    assert max(of_pairs, of_lines) <= 0.06
    assert unguarded > 0.15


@pytest.mark.filterwarnings("ignore:A corrected share needs")
def test_a_planted_difference_and_trend_are_found():
    chance = 0.1 + 0.02 * (FRAME.year - 2001) + 0.3 * (FRAME.region == "c")
    _, f, hand = coded(np.random.default_rng(0), chance)
    _, region, year = measure(Splits.of(FRAME, list(FRAME), None, "x"), f, hand)
    found = {(x.first, x.second): x for x in differences(region)}
    assert [pair for pair, x in found.items() if x.is_real] == [("a", "c"), ("b", "c")]
    assert found["a", "c"].interval[0] < 0.3 < found["a", "c"].interval[1]
    (trend,) = trends(year)
    assert (trend.first, trend.second, trend.is_real) == ("2001", "2020", True)
    assert trend.interval[0] < 0.38 < trend.interval[1]
    assert trends(region) == []


def test_a_period_of_one_speech_is_thin_and_bends_no_trend():
    frame = FRAME.assign(speech=np.minimum(np.arange(N) // 10, 114))
    f = pd.DataFrame({"x": np.where(frame.year < 2020, np.arange(N) % 2, 0)})
    (year,) = measure(Splits.of(frame, ["year"], None, "x", "speech"), f, None)
    (trend,) = trends(year)
    assert year.thin == ("2020",)
    assert (trend.second, trend.is_corrected) == ("2019", False)
    assert trend.estimate == pytest.approx(0, abs=1e-9)


@pytest.mark.filterwarnings("ignore:Rows on which")
def test_coders_agreement_stands_beside_the_models(tmp_path):
    rows = [f"{k},{'x' if k < last else 'none'},{last}" for last in (4, 5) for k in range(10)]
    (path := tmp_path / "hand.csv").write_text("\n".join(["id,codes,coder", *rows, "50,x,4"]))
    predicted = pd.DataFrame({"x": np.where(np.arange(N) < 4, 0.9, 0.2)})
    (row,) = coder_agreement(read_hand_codes([path], IDS, X_ALONE), predicted).itertuples()
    alpha = 1 - 19 / (9 * 11)
    assert row[1:] == ("x", 10, pytest.approx(alpha), pytest.approx((1 + alpha) / 2), "chosen")
