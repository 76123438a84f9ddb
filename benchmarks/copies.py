"""Do corrected shares still cover when a drawn text is read once, and how much reading is saved?

The "hand codes" are the data makers' labels of the rows that are read. Those do not always agree
between copies of a text, and a share is held against the mean of all rows' own labels. The model
has no hand codes. Each sample is also scored with every drawn row read.
"""

import warnings

import numpy as np
import pandas as pd
from coding_sets import load_survey
from common import arguments, show

from regbayes import Coder
from regbayes.hand_codes.copies import mark_copies, text_numbers
from regbayes.hand_codes.draws import as_sheet, original_of
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Drawn, Judgement, Record
from regbayes.hand_codes.settled import settle
from regbayes.shares.correction import Design, corrected_shares
from regbayes.shares.sampling import draw_at_random

DESIGNS = ("simple", "half coded", "two sheets", "stratified", "respondents")


class Trial:
    def __init__(self, task):
        found = Coder(task.codebook, n_jobs=1).fit(task.texts).predict_proba(task.texts)
        is_counted = found.notna().all(axis=1)
        self.predicted = found[is_counted].reset_index(drop=True)
        self.truth = task.truth[is_counted].reset_index(drop=True)
        self.texts, self.n = text_numbers(task.texts)[is_counted], len(self.truth)
        self.said = self.truth.astype(bool).to_dict("records")
        self.names = CodeNames(list(self.truth), {}, None)

    def record(self, design, random, is_once):
        """Strata and respondents are simulated, from the order of the rows."""
        rows, draws, read = np.arange(self.n), [], []
        strata = np.digitize(rows, [200, 800]) if design == "stratified" else None
        people = rows // 3 if design == "respondents" else None
        for n in {"two sheets": [150, 150], "respondents": [100]}.get(design, [300]):
            is_open = ~np.isin(rows, [x.row for x in draws])
            draw = draw_at_random(is_open, n, random, strata, people)
            sheet = as_sheet([Drawn(int(row), p, "") for row, p in zip(*draw, strict=True)])
            sheet = mark_copies(sheet, self.texts, draws) if is_once else sheet
            done = sheet[: 150 if design == "half coded" else None]
            draws, read = draws + sheet, read + [x.row for x in done if not original_of(x)]
        return Record([Judgement(row, "", self.said[row]) for row in read], draws), people

    def sample(self, design, seed, is_once):
        record, people = self.record(design, np.random.default_rng(seed), is_once)
        hand, chances = settle(record, self.names, self.n), np.full(self.n, np.nan)
        chances[hand.rows] = hand.draw_probability
        how, known = Design(chances, np.ones(self.n), people), hand.frame(self.n)
        for code, y in self.truth.items():
            columns = self.predicted[code].to_numpy(), known[code].to_numpy()
            (share,) = corrected_shares(*columns, how, [np.arange(self.n)])
            low, high = share.interval("corpus")
            yield {
                "code": code,
                "rows read": len(record.judgements),
                "covered": low - 1e-9 <= y.mean() <= high + 1e-9,
                "width": high - low,
            }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--set", default="anes_mip")
    parser.add_argument("--samples", type=int, default=100)
    options = parser.parse_args()
    trial, lines = Trial(load_survey(options.data, options.set)), []
    for design in DESIGNS:
        for is_once in (False, True):
            seeds = range(options.samples)
            cells = pd.DataFrame(x for k in seeds for x in trial.sample(design, k, is_once))
            by_code = cells.groupby("code").mean()
            kind = {"design": design, "read": "each text once" if is_once else "every row"}
            lines.append({**kind, **by_code.mean(), "worst code": by_code.covered.min()})
    show(f"95% intervals, in {options.samples} samples of 300 of {trial.n:,} rows", lines)
