"""How many chosen rows teach as much as 300 random ones, and does the learning curve foresee gains?

The "hand codes" are the data makers' labels. All methods are scored on the same rows: those that
none of them had coded. Copies of a coded text stay among them, unless --new-texts is given.
"""

import warnings

import numpy as np
import pandas as pd
from coding_sets import SURVEYS, load, load_survey
from common import arguments, show
from sklearn.metrics import f1_score

from regbayes import Coder
from regbayes.analysis.learning_curve import MORE, curve_of
from regbayes.analysis.teaching import ranked, text_vectors
from regbayes.estimators.refitting import Refit
from regbayes.hand_codes.copies import text_numbers

N_DRAWS, ROUND = 4, 25
DEVELOPMENT = {"anes_mip": 3000, "nhs_fft": 3000, "us_bills": 0, "climate_survey_intl": 0}
DEVELOPMENT |= {"ohsumed": 0}
"""The first of the 3,000 rows on which the settings were chosen."""


class Trial:
    def __init__(self, task):
        self.model, self.truth = Coder(task.codebook, n_jobs=1), task.truth
        self.fitted = Refit.of(self.model, self.model.prepare(task.texts), None)
        self.texts = text_numbers(task.texts)
        self.vectors = text_vectors(task.texts, self.model.fit_.encoder)

    def hand(self, rows):
        return self.truth.iloc[np.sort(rows)].astype(float)

    def taught(self, rows):
        """The probabilities and the codes of a coder that has these rows' hand codes."""
        _, learned = self.fitted.before.finished(self.hand(rows) if len(rows) else None)
        given = learned.decided.given
        tables = (
            pd.DataFrame(x, columns=learned.coder.columns)
            for x in (given.probabilities, given.codes)
        )
        has_text = learned.decided.is_coded[:, None]
        return [
            x.reindex(columns=self.truth.columns, fill_value=0).to_numpy() * has_text
            for x in tables
        ]

    def chosen(self, n, at_once):
        rows = np.zeros(0, int)
        while len(rows) < n:
            is_taught = np.isin(np.arange(len(self.texts)), rows)
            known = self.texts, self.vectors.__getitem__, ~is_taught, is_taught
            rows = np.append(rows, ranked(self.taught(rows)[0], *known, at_once))
        return rows

    def random(self, draw):
        return np.random.default_rng(draw).permutation(len(self.texts))

    def f1(self, rows, is_scored):
        """By code."""
        codes = self.taught(rows)[1].astype(int)
        return f1_score(self.truth[is_scored], codes[is_scored], average=None, zero_division=0)

    def compare(self, new_texts):
        sheet, rounds = self.chosen(200, 200), self.chosen(150, ROUND)
        tries = {"none": [sheet[:0]]}
        tries |= {f"random {n}": [self.random(k)[:n] for k in range(N_DRAWS)] for n in (150, 300)}
        tries |= {f"sheet {n}": [sheet[:n]] for n in (100, 150, 200)}
        tries |= {f"rounds {n}": [rounds[:n]] for n in (100, 150)}
        keys = self.texts if new_texts else np.arange(len(self.texts))
        is_scored = ~np.isin(keys, keys[np.concatenate([x for own in tries.values() for x in own])])
        return {name: np.mean([self.f1(x, is_scored) for x in own]) for name, own in tries.items()}

    def forecast(self, n, draw):
        """The curve of `n` random texts, and what the next ones gave on the texts that are left."""
        order = self.random(100 + draw)
        order = order[~pd.Series(self.texts[order]).duplicated().to_numpy()]
        curve = curve_of(self.fitted, self.hand(order[:n]), order[:n])
        is_scored = np.isin(np.arange(len(self.texts)), order[n + MORE :])
        now, then = (self.f1(order[:x], is_scored) for x in (n, n + MORE))
        is_needy = self.truth.columns.isin([x.code for x in curve.needy])
        return {
            "forecast": curve.gain,
            "gain": (then - now).mean(),
            "of codes in need": pd.Series(then - now)[is_needy].mean(),
            "of the others": pd.Series(then - now)[~is_needy].mean(),
        }


def show_with_mean(title, results):
    table = pd.DataFrame(results).T
    table.loc["mean"] = table.mean()
    show(title, table.reset_index(names="set"))


def development_tasks(data):
    for name, first in DEVELOPMENT.items():
        task = load(data, name)
        yield task.rows(range(len(task.texts))[first : first + 3000])


def main(options):
    if options.development:
        tasks = development_tasks(options.data)
    else:
        tasks = (load_survey(options.data, name) for name in SURVEYS)
    trials = {task.name: Trial(task) for task in tasks}
    if not options.forecast:
        show_with_mean("Macro F1", {x: y.compare(options.new_texts) for x, y in trials.items()})
    for n in options.forecast:
        found = {x: pd.DataFrame(y.forecast(n, k) for k in range(2)) for x, y in trials.items()}
        found = {x: y.assign(error=(y.forecast - y.gain).abs()).mean() for x, y in found.items()}
        show_with_mean(f"Macro F1 from {MORE} more random texts, after {n}", found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--development", action="store_true", help="use other rows and sets")
    parser.add_argument("--new-texts", action="store_true", help="score no copy of a coded text")
    parser.add_argument("--forecast", type=int, nargs="+", default=[], metavar="N_HAND")
    main(parser.parse_args())
