"""With 100 hand codes, how many wrong `always` rules and seeds are caught, and right ones accused?

A word is right for a code if over half of the rows that hold it have that label. Wrong rules and
seeds are planted: a word that is in at least 1% of the rows, and a code that under a fifth of
those have. The "hand codes" are the data makers' labels of random rows.
"""

import copy
import warnings

import numpy as np
import pandas as pd
from coding_sets import SHORT, load
from common import arguments, show
from sklearn.feature_extraction.text import CountVectorizer

from regbayes import Always, Codebook, Coder

N_ROWS, N_HAND, N_PLANTED = 2000, 100, 15


def precision_table(task):
    """Words by codes: the share of the rows with the word that have the code."""
    counter = CountVectorizer(binary=True, stop_words="english", token_pattern=r"\b[a-z]{3,}\b")
    holds = counter.fit_transform(task.texts)
    n_rows = pd.Series(holds.sum(axis=0).A1, counter.get_feature_names_out())
    table = pd.DataFrame(holds.T @ task.truth.to_numpy(), n_rows.index, task.truth.columns)
    return table.div(n_rows, axis=0), n_rows


def judged(task):
    precision, n_rows = precision_table(task)
    seeds = [word for concept in task.codebook.values() for word in concept["words"]]
    common = precision[n_rows >= N_ROWS / 100].drop(seeds, errors="ignore").stack()
    pairs = common.sample(frac=1, random_state=0)
    pairs = pairs.rename_axis(["word", "code"]).reset_index(name="precision")
    wrong = pairs[pairs.precision < 0.2].drop_duplicates("word")
    rules = pd.concat([wrong[:N_PLANTED], pairs[pairs.precision > 0.5][:N_PLANTED]])
    codebook, planted = copy.deepcopy(task.codebook), wrong[N_PLANTED:][:N_PLANTED]
    for word, code in zip(planted.word, planted.code, strict=True):
        codebook[code]["words"].append(word)
    always = [Always(f"rule{x.Index}", x.word, x.code) for x in rules.itertuples()]
    y, _ = task.hand_codes(N_HAND)
    model = Coder([*Codebook(codebook).statements, *always]).fit(task.texts, y)

    verdicts = model.rules_.set_index("rule")
    for rule in rules.itertuples():
        verdict = verdicts.loc[f"rule{rule.Index}"]
        yield "always", rule.precision > 0.5, verdict.n_hand, verdict.status == "set_aside"
    for seed in model.seeds_.itertuples():
        is_planted = ((planted.word == seed.seed) & (planted.code == seed.concept)).any()
        if is_planted or precision[seed.concept].get(seed.seed, 0) > 0.5:
            yield "seed", not is_planted, seed.n_hand, seed.status in ("wrong", "broad")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = arguments(__doc__).parse_args().data
    found = pd.DataFrame(
        [x for name in SHORT for x in judged(load(data, name).rows(range(N_ROWS)))],
        columns=["kind", "is right", "n_hand", "is accused"],
    )
    for title, part in [("All", found), ("In 3 or more hand-coded rows", found[found.n_hand >= 3])]:
        summary = part.groupby(["kind", "is right"])["is accused"].agg(n=np.size, accused="mean")
        show(title, summary.reset_index())
