"""How well are surveys and reviews coded, where a row has every code that it mentions?

Every set gets the same defaults, and a search for the same seeds stands beside it. The "hand codes"
are the data makers' labels of random rows, and those rows are left out of the scores. Each set is
scored with weights that were fitted without it, unless --shipped-weights is given.
"""

import warnings
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd
from coding_sets import SURVEYS, load_survey
from common import arguments, show
from sklearn.metrics import f1_score

from regbayes import Coder

OTHER_LANGUAGES, N_HAND, N_DRAWS = "climate_survey_intl", 300, 3


def scores(truth, codes):
    truth, codes = np.asarray(truth), np.asarray(codes, int)
    return {
        "macro F1": f1_score(truth, codes, average="macro", zero_division=0),
        "micro F1": f1_score(truth, codes, average="micro"),
        "error of the shares, in points": 100 * np.abs((codes - truth).mean(axis=0)).mean(),
    }


def coded(task, encoder="auto", n_hand=0, draw=0):
    y, rows = task.hand_codes(n_hand, draw)
    codes = Coder(task.codebook, encoder).fit_predict(task.texts, y)
    codes = codes.reindex(columns=task.truth.columns).fillna(0)
    return scores(task.truth.drop(index=rows), codes.drop(index=rows))


def measure(task):
    draws = pd.DataFrame(coded(task, "auto", N_HAND, draw) for draw in range(N_DRAWS))
    return pd.DataFrame(
        {
            "keywords": scores(task.truth, task.keyword_hits() > 0),
            "no hand codes": coded(task),
            f"{N_HAND} hand codes": draws.mean(),
            "no seeds": coded(task.without_seeds()),
            "words alone": coded(task, None),
        }
    )


def weights_without(data):
    """Makes a function from a set's name to a context in which the weights never saw that set."""
    from coder_weights import cases_for, fitted, usual

    kinds = {"WITH_ENCODER": "auto", "WORDS_ALONE": None}
    cases = {kind: cases_for(data, x, getattr(usual, kind)) for kind, x in kinds.items()}

    def context(name):
        others = {kind: [x for x in own if x.name != name] for kind, own in cases.items()}
        found = {kind: fitted(own, getattr(usual, kind)) for kind, own in others.items()}
        return patch.multiple(usual, **found)

    return context


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--shipped-weights", action="store_true", help="use the package's own")
    parser.add_argument("--sets", nargs="+", default=[*SURVEYS, OTHER_LANGUAGES])
    options = parser.parse_args()
    without = nullcontext if options.shipped_weights else weights_without(options.data)
    results = {}
    for name in options.sets:
        with without(name):
            results[name] = measure(load_survey(options.data, name))
    for name, table in pd.concat(results, names=["set", "measure"]).groupby("measure", sort=False):
        table = table.droplevel("measure")
        table.loc["mean of the English sets"] = table[table.index.isin(SURVEYS)].mean()
        show(name, table.reset_index())
