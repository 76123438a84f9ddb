"""Do corrected shares hold the truth, and are they narrower than those of hand codes alone?

The data makers' labels play the hand codes. Each sample both teaches the coder and corrects it.
"""

import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from coding_sets import SURVEYS, load, load_survey
from common import arguments, read_set, show

from regbayes import Coder
from regbayes.coding.training import learn_coder
from regbayes.estimators.refitting import Refit
from regbayes.hand_codes.settled import HandCodes
from regbayes.shares import prevalence
from regbayes.shares.breakdowns import Splits
from regbayes.shares.comparisons import differences
from regbayes.shares.correction import Design
from regbayes.shares.groups import read_groups
from regbayes.shares.sampling import draw_at_random

SETS = dict.fromkeys([*SURVEYS, "us_bills", "ag_news"]) | {"nhs_fft": "trust"}
N_DRAWN, N_UNSURE, CLUSTER_SIZE = 300, 200, 20


class Study:
    """One set, with all of its coder that hand codes do not change."""

    def __init__(self, data, name):
        task = (load_survey if name in SURVEYS else load)(data, name)
        model = Coder(task.codebook, n_jobs=1)
        self.before = Refit.of(model, model.prepare(task.texts), None).before
        self.truth = task.truth[model.fit_.code_names].astype(float)
        self.n, self.codes = len(self.truth), model.predict(task.texts).astype(float)
        self.groups = [prevalence.whole(self.n)]
        if SETS[name]:
            self.groups.append(read_groups(read_set(data, name)[SETS[name]][: self.n]))

        # The designs are simulated, and each is tied to the labels, so that ignoring it would bias.
        random, label = np.random.default_rng(0), self.truth.to_numpy().argmax(axis=1)
        by_label = random.normal(0, 0.4, self.truth.shape[1])[label]
        self.weights = np.exp(by_label + random.normal(0, 0.4, self.n))
        order = np.argsort(label + random.normal(0, self.truth.shape[1] / 8, self.n))
        self.strata = np.digitize(order.argsort() / self.n, [0.05, 0.2, 0.5])
        self.clusters = np.array_split(order, self.n // CLUSTER_SIZE)
        self.cluster_chance = np.array([1 / self.weights[x].mean() for x in self.clusters])
        self.cluster_chance /= self.cluster_chance.sum()

    def predictions(self, rows):
        """Out of sample, from a coder that has learned these rows' labels."""
        hand = self.truth.iloc[np.unique(rows)]
        learned = learn_coder(self.before.problem, self.before.scorer, hand)
        coded = learned.coder.coded(learned.decided)
        return pd.DataFrame(coded.out_of_sample, columns=coded.columns)

    def cells(self, predicted, draw, weights=None, chosen=(), rows=None, clusters=None):
        """Each code in each group: its truth, its interval, and that of the hand codes alone.

        With `rows` the corpus is itself a sample, and the claim is about the whole set.
        """
        claim, rows = ("corpus", np.arange(self.n)) if rows is None else ("population", rows)
        weights = np.ones(len(rows)) if weights is None else weights
        design = Design(np.full(len(rows), np.nan), weights, clusters)
        design.draw_probability[draw.rows] = draw.probability
        read = np.union1d(draw.rows, chosen).astype(int)
        hand, predicted = self.truth.iloc[rows[read]].set_axis(read), predicted.iloc[rows]
        for groups in self.groups:
            w = weights if claim == "corpus" else np.ones(self.n)
            sums = self.truth.mul(w, axis=0).groupby(groups.labels).sum()
            truth = sums.div(pd.Series(w).groupby(groups.labels).sum(), axis=0)
            found, alone = (
                prevalence.corrected(
                    x,
                    hand,
                    groups._replace(labels=groups.labels[rows]),
                    dict.fromkeys(hand, design),
                )
                for x in (predicted, 0 * predicted)
            )
            for code, group in ((x, y) for x, shares in found.items() for y in shares):
                low, high = found[code][group].interval(claim)
                holds = low - 1e-9 <= truth[code][group] <= high + 1e-9
                yield code, holds, high - low, np.ptp(alone[code][group].interval(claim))

    def false_differences(self, predicted, draw, random):
        """In three groups that are drawn by lot: is any difference of any code called real?"""
        order = draw.rows.argsort()
        known = self.truth.iloc[draw.rows[order]]
        hand = HandCodes(draw.rows[order], known, draw.probability[order], known, {}, order[:0])
        lot = read_groups(pd.Series(random.choice(list("abc"), self.n)))
        *_, by_lot = Splits({"lot": lot}).measure(self.codes, self.codes, predicted, hand)
        changes = [x for x in differences(by_lot) if x.is_corrected]
        unguarded = np.mean([x.interval[0] > 0 or x.interval[1] < 0 for x in changes])
        return any(x.is_real for x in changes), unguarded

    def sample(self, random, is_simple):
        """One sample under each design, and the false differences of the simple one."""
        is_open = np.ones(self.n, bool)
        draw = draw_at_random(is_open, N_DRAWN, random)
        predicted = self.predictions(draw.rows)
        found = {"simple": self.cells(predicted, draw)}
        found["weights"] = self.cells(predicted, draw, self.weights)
        if is_simple:
            return found, self.false_differences(predicted, draw, random)

        is_left = ~np.isin(np.arange(self.n), draw.rows)
        doubt = (predicted * (1 - predicted)).sum(axis=1).to_numpy()
        chosen = np.argsort(-doubt * is_left)[:N_UNSURE]
        taught = self.predictions([*draw.rows, *chosen])
        found["unsure added"] = self.cells(taught, draw, chosen=chosen)

        layered = draw_at_random(is_open, N_DRAWN, random, self.strata)
        found["stratified"] = self.cells(self.predictions(layered.rows), layered)

        picks = random.choice(len(self.clusters), len(self.clusters), p=self.cluster_chance)
        rows = np.concatenate([self.clusters[k] for k in picks])
        clusters = np.repeat(np.arange(len(picks)), [len(self.clusters[k]) for k in picks])
        weights = 1 / self.cluster_chance[picks][clusters]
        inner = draw_at_random(np.ones(len(rows), bool), N_DRAWN, random)
        taught = self.predictions(rows[inner.rows])
        found["clusters"] = self.cells(taught, inner, weights, rows=rows, clusters=clusters)
        return found, self.false_differences(predicted, draw, random)


def measure(name, study, n_samples, is_simple):
    random, cells, false = np.random.default_rng(1), defaultdict(list), []
    for _ in range(n_samples):
        found, called = study.sample(random, is_simple)
        false.append(called)
        for design, own in found.items():
            cells[design] += own
    rows = []
    for design, own in cells.items():
        table = pd.DataFrame(own, columns=["code", "holds", "width", "alone"])
        by_code = table.groupby("code").holds.mean()
        rows.append(
            {"design": design, "covered": table.holds.mean(), "worst code": by_code.min()}
            | {"which": by_code.idxmin(), "width": table.width.mean()}
            | {"of hand codes alone": table.width.mean() / table.alone.mean()}
        )
    show(f"{name}: {n_samples} samples of {N_DRAWN} rows", rows)
    any_real, unguarded = np.mean(false, axis=0)
    print(f"Equal groups: some difference is called real in {any_real:.1%} of the samples, and")
    print(f"{unguarded:.1%} of the single 95% intervals leave out 0.", flush=True)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    parser.add_argument("--simple", action="store_true", help="only simple random samples")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.sets:
        measure(name, Study(options.data, name), options.samples, options.simple)
