"""What do a language model's labels add on concerns_survey, and do useless ones do harm?

`gpt_labels` are the study's own run of GPT-4.1. The "hand codes" are the study's human labels of
random rows, and those rows are left out of the scores. The passages' weights are fitted without
this set, unless --shipped-weights is given.
"""

import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd
from coding_sets import load_survey
from common import arguments, read_set, show
from surveys import N_DRAWS, scores, weights_without

from regbayes import Coder
from regbayes.estimators.refitting import Refit
from regbayes.hand_codes.model_codes import join_model_codes, source_column
from regbayes.shares.correction import Design, corrected_shares

NAME = "concerns_survey"


class Trial:
    def __init__(self, data):
        task = load_survey(data, NAME)
        self.model, self.truth = Coder(task.codebook, n_jobs=1), task.truth.astype(float)
        self.fitted = Refit.of(self.model, self.model.prepare(task.texts), None)
        said = read_set(data, NAME).gpt_labels[: len(self.truth)]
        self.gpt = pd.DataFrame([{x: float(x in own) for x in self.truth} for own in said])

    def run(self, labels, n_hand, draw):
        """The scores of all rows, and the rows that were hand-coded."""
        rows = np.sort(np.random.default_rng(draw).permutation(len(self.truth))[:n_hand])
        named = None if labels is None else labels.rename(columns=lambda x: source_column(x, "gpt"))
        given = join_model_codes(self.truth.iloc[rows] if n_hand else None, named)
        return self.fitted.with_hand_codes(self.model, given).scores, rows

    def quality(self, labels, n_hand, scored=slice(None)):
        found = []
        for draw in range(N_DRAWS if n_hand else 1):
            result, rows = self.run(labels, n_hand, draw)
            kept = self.truth.index[scored].difference(rows)
            codes = result.coding().codes[self.truth.columns].fillna(0)
            found.append(scores(self.truth.loc[kept], codes.loc[kept]))
        verdict = "" if labels is None else self.model.rules_.status.iloc[-1]
        return {**pd.DataFrame(found).mean(), "verdict": verdict}

    def coverage(self, labels, n_samples, n_hand=300):
        cells, n = [], len(self.truth)
        for draw in range(n_samples):
            result, rows = self.run(labels, n_hand, 100 + draw)
            is_drawn = np.isin(np.arange(n), rows)
            design = Design(np.where(is_drawn, n_hand / n, np.nan), np.ones(n))
            for code, predicted in result.out_of_sample()[0][self.truth.columns].items():
                y = self.truth[code].where(predicted.notna())
                (share,) = corrected_shares(
                    predicted.to_numpy(), y.where(is_drawn).to_numpy(), design, [np.arange(n)]
                )
                low, high = share.interval("corpus")
                cells.append((low - 1e-9 <= y.mean() <= high + 1e-9, high - low))
        return dict(zip(["covered", "width"], np.mean(cells, axis=0), strict=True))


def main(data, n_samples):
    trial = Trial(data)
    gpt, is_other = trial.gpt, np.arange(len(trial.gpt)) % 3 > 0
    shuffled = gpt.sample(frac=1, random_state=0).reset_index(drop=True)
    sources = {"none": None, "GPT-4.1": gpt, "shuffled": shuffled}
    rows = [{"model codes": "GPT-4.1 alone", "hand codes": 0, **scores(trial.truth, gpt)}]
    rows += [
        {"model codes": name, "hand codes": n, **trial.quality(labels, n)}
        for n in (0, 100, 300)
        for name, labels in sources.items()
    ]
    show("On every row", rows)
    rows = [
        {"model codes": name, "hand codes": n, **trial.quality(labels, n, is_other)}
        for n in (0, 300)
        for name, labels in {"none": None, "GPT-4.1": gpt[~is_other]}.items()
    ]
    show("On a third of the rows, scored on the others", rows)
    if n_samples:
        rows = [{"model codes": x, **trial.coverage(y, n_samples)} for x, y in sources.items()]
        show(f"Corrected shares, in {n_samples} samples of 300", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--shipped-weights", action="store_true", help="use the package's own")
    parser.add_argument("--samples", type=int, default=50)
    options = parser.parse_args()
    with nullcontext() if options.shipped_weights else weights_without(options.data)(NAME):
        main(options.data, options.samples)
