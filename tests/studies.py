"""Small simulated studies of restaurant comments, whose true codes are known."""

from pathlib import Path

import numpy as np
import pandas as pd
from reviews import CONCEPTS, reviews

from regbayes import Study

QUESTIONS = ["liked", "disliked"]
FLAGS = "--question liked --question disliked --rules codes.rules --encoder none"


def survey(n=200, seed=0):
    """A wide table, and each answer's true codes by its id. The second code lowers the score."""
    random = np.random.default_rng(seed)
    texts, truth = reviews(2 * n, seed=seed)
    texts = np.array(texts, object)
    is_blank = random.random(2 * n) < np.tile([0.05, 0.2], n)
    texts[is_blank] = ""
    ids = [f"{k:04}" for k in range(1, n + 1)]
    truth = truth.mask(np.tile(is_blank[:, None], truth.shape[1]))
    mentions = truth.groupby(np.arange(2 * n) // 2).max().fillna(0)
    score = 8 - 3 * mentions.iloc[:, 1] + random.normal(0, 1.2, n)
    table = {
        "id": ids,
        "region": random.choice(["North", "South"], n),
        "liked": texts[::2],
        "disliked": texts[1::2],
        "weight": random.uniform(0.5, 2, n).round(3),
        "score": score.round().clip(0, 10).astype(int),
    }
    return pd.DataFrame(table), truth.set_axis([f"{x}:{q}" for x in ids for q in QUESTIONS])


def filled_in(sheet, truth):
    """Give a sheet's file the true codes."""
    table = pd.read_csv(sheet, dtype=str, keep_default_na=False)
    table["codes"] = ["; ".join(truth.columns[truth.loc[x] == 1]) or "none" for x in table.id]
    table.to_csv(sheet, index=False)
    return table


def sample_of(truth, n=60):
    """The true codes of the first `n` respondents' answers, to be given as a random sample."""
    return truth[: 2 * n].dropna().astype(int).rename_axis("id").reset_index()


def study(n_waves=1, n=200, rules=CONCEPTS, **options):
    """Every wave but the second has a sample."""
    usual = {"by": "region", "weights": "weight", "score": "score", "encoder": None}
    table, truth = survey(n)
    hand = {"hand_codes": sample_of(truth), "random_sample": True}
    found = Study.fit(table, rules, questions=QUESTIONS, wave="Jan", **(usual | hand | options))
    for seed, name in enumerate(["Feb", "Mar"][: n_waves - 1], 1):
        table, truth = survey(n, seed)
        hand = {"hand_codes": sample_of(truth), "random_sample": True} if seed > 1 else {}
        found.add(table, name, **hand)
    return found


def write_waves(n_waves=3, n=150):
    """Write codes.rules and wave1.csv, wave2.csv and so on. Returns their true codes."""
    Path("codes.rules").write_text(CONCEPTS)
    waves = [survey(n, seed) for seed in range(n_waves)]
    for k, (table, _) in enumerate(waves, 1):
        table.to_csv(f"wave{k}.csv", index=False)
    return [truth for _, truth in waves]
