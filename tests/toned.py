"""Simulated restaurant comments, in which each code's tone is known."""

import numpy as np
import pandas as pd

CONCEPTS = """\
concept food: food, pasta, soup; keep
concept staff: staff, waiter, waitress; keep
concept price: price, bill; keep
"""
RULES = f"{CONCEPTS}tone\n"
SUBJECTS = {"food": ["food", "pasta", "soup"], "staff": ["staff", "waiter"], "price": ["bill"]}
SAID = {
    "praise": ["was great", "was lovely", "was not bad", "wasn't a problem"],
    "complaint": ["was awful", "was not good", "wasn't very nice", "could be better"],
}


def comments(n, said=SAID, seed=0):
    """A table of ids and texts, and each row's tones by code."""
    random, texts, truth = np.random.default_rng(seed), [], []
    for _ in range(n):
        codes = random.choice(list(SUBJECTS), random.integers(1, 3), replace=False)
        truth.append({str(code): str(random.choice(list(said))) for code in codes})
        parts = [
            f"the {random.choice(SUBJECTS[code])} {random.choice(said[tone])}"
            for code, tone in truth[-1].items()
        ]
        texts.append(random.choice([" but ", ", and ", ". Then "]).join(parts))
    frame = pd.DataFrame({"id": [f"r{k}" for k in range(n)], "text": texts})
    return frame, pd.DataFrame(truth, columns=list(SUBJECTS))


def typed(tones):
    """A row's tones as an analyst would type them."""
    return "; ".join(f"{code}: {tone}" for code, tone in tones.dropna().items())


def share_right(found, truth):
    return (found == truth).sum().sum() / truth.count().sum()
