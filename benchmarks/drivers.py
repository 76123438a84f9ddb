"""Do the codes' effects on a score hold the truth, under the coder's real mistakes?

The data makers' labels play the hand codes, and each sample both teaches the coder and corrects it.
Scores are simulated from the labels: half the codes have no effect, and the others one of 0.7 or
1.5 points either way, against noise of 2 points. For nhs_fft the real ratings are used too.
"""

import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from coding_sets import SURVEYS, load_survey
from common import arguments, read_set, show
from scipy import special
from shares import Study

from regbayes import Codebook
from regbayes.hand_codes.settled import HandCodes
from regbayes.shares.breakdowns import Splits
from regbayes.shares.sampling import draw_at_random
from regbayes.study.cases import Cases
from regbayes.study.drivers import drivers_of

EFFECTS, NOISE = [0, 0, 0, 0, -1.5, -0.7, 0.7, 1.5], 2
CHANGE = "parts of a change"


def slopes(truth, score):
    is_given = ~np.isnan(score)
    x = np.column_stack([truth, np.ones(len(truth))])
    return np.linalg.lstsq(x[is_given], score[is_given])[0][:-1]


def scores(study, ratings, random):
    """Each kind of score, with its true effects and the design of its study."""
    truth, plain = study.truth.to_numpy(), Splits({})
    effects = random.choice(EFFECTS, truth.shape[1])
    noise = random.normal(0, NOISE, study.n)
    yield "planted", truth @ effects + noise, effects, plain

    clusters = np.empty(study.n, int)
    for k, rows in enumerate(study.clusters):
        clusters[rows] = k
    shared = random.normal(0, NOISE / 2, len(study.clusters))[clusters]
    design = Splits({}, pd.Series(study.weights), clusters)
    yield "weights, clusters", truth @ effects + noise + shared, effects, design

    # Which wave a row is in goes with its labels. The truth is what each code accounts for.
    later = special.expit((truth - truth.mean(axis=0)) @ random.normal(0, 1, truth.shape[1]))
    rise = np.average(truth, 0, later) - np.average(truth, 0, 1 - later)
    design = Splits({}, waves=(random.random(study.n) < later).astype(int))
    yield CHANGE, truth @ effects + noise, effects * rise, design

    # The score also depends on the wording that misleads the coder.
    worded = study.codes.fillna(0).to_numpy() @ random.choice(EFFECTS, truth.shape[1])
    yield "tied to errors", truth @ effects + worded + noise, effects + slopes(truth, worded), plain
    if ratings is not None:
        yield "real ratings", ratings, slopes(truth, ratings), plain


def ways(study, predicted, draw):
    """The codes, predictions and hand codes of each way to find the effects."""
    order = draw.rows.argsort()
    known = study.truth.iloc[draw.rows[order]]
    hand = HandCodes(draw.rows[order], known, draw.probability[order], known, {}, order[:0])
    codes = study.codes.copy()
    codes.iloc[draw.rows] = study.truth.iloc[draw.rows]
    yield "corrected", codes, predicted, hand
    yield "uncorrected", codes, predicted, None
    yield "hand codes alone", known.reindex(codes.index), predicted, None


def measure(data, name, n_samples, n_drawn):
    study, codebook = Study(data, name), Codebook(load_survey(data, name).codebook)
    ratings = None
    if name == "nhs_fft":  # 6 and 7 are not on its scale
        ratings = read_set(data, name).rating[: study.n].where(lambda x: x <= 5).to_numpy(float)
    random, found, blank = np.random.default_rng(1), defaultdict(list), study.codes[[]]
    for sample in range(n_samples):
        draw = draw_at_random(np.ones(study.n, bool), n_drawn, random)
        coded = list(ways(study, study.predictions(draw.rows), draw))
        for kind, score, truth, splits in scores(study, ratings, random):
            for way, codes, predicted, hand in coded[: 3 if kind == "planted" else 2]:
                frame = blank.assign(wave=splits.waves)
                cases = Cases("answers", frame, codes, predicted, codes, blank, hand, splits, score)
                drivers = drivers_of(cases, codebook)
                table = drivers.changes[:-2] if kind == CHANGE else drivers.table
                found[kind, way].append(table.assign(truth=truth, sample=sample))
    tables = {key: pd.concat(x, ignore_index=True) for key, x in found.items()}
    rows = [
        {"score": kind, "way": way} | summary(table, tables[kind, "corrected"])
        for (kind, way), table in tables.items()
    ]
    show(f"{name}: {n_samples} samples of {n_drawn} of {study.n:,} rows", rows)


def summary(table, corrected):
    given = table.dropna(subset="effect")
    holds, is_null = given.truth.between(given.low, given.high), given.truth == 0
    return {
        "given": len(given) / len(table),
        "covered": holds[~is_null].mean(),
        "worst code": holds.groupby(given.code).mean().min(),
        "median width": (given.high - given.low).median(),
        "of corrected": ((table.high - table.low) / (corrected.high - corrected.low)).median(),
        "found": given.is_real[~is_null].sum() / (table.truth != 0).sum(),
        "null: 0 outside": 1 - holds[is_null].mean(),
        "null: called real": given.is_real[is_null].mean(),
        "any in a study": given.is_real[is_null].groupby(given["sample"][is_null]).any().mean(),
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--drawn", type=int, default=300, help="the rows in each sample")
    parser.add_argument("--sets", nargs="+", choices=SURVEYS, default=SURVEYS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.sets:
        measure(options.data, name, options.samples, options.drawn)
