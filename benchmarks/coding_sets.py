"""The sets on which the coder is measured, with their codebooks."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import CODEBOOKS, read_set

from regbayes import Codebook
from regbayes.constraints.matching import Matcher
from regbayes.corpus.tokens import tokenize

SHORT = ("ag_news", "banking77", "clinc150", "us_bills", "nhs_fft", "ohsumed", "newsgroups20")
LONG = ("newsgroups20", "ohsumed")
SURVEYS = ("concerns_survey", "anes_mip", "nhs_fft", "oats_hotels", "oats_coursera")
"""Surveys and reviews, with several codes a row."""
N_ROWS, N_SURVEY_ROWS, _N_DEVELOPMENT = 6000, 3000, 4000


class Task(NamedTuple):
    name: str
    texts: list[str]
    truth: pd.DataFrame
    """The data makers' labels: 0 or 1 for each code."""
    codebook: dict

    def rows(self, rows):
        texts = [self.texts[row] for row in rows]
        return self._replace(texts=texts, truth=self.truth.iloc[rows].reset_index(drop=True))

    def codes(self, names):
        return self._replace(truth=self.truth[names], codebook={x: self.codebook[x] for x in names})

    def without_seeds(self):
        frame = {name: {"definition": x["definition"]} for name, x in self.codebook.items()}
        return self._replace(codebook=frame)

    def keyword_hits(self):
        """Rows by codes: how many words a search for the code's seeds finds."""
        matcher, codebook = Matcher(tokens := tokenize(self.texts)), Codebook(self.codebook)
        found = (tokens.document[matcher.positions(x.words)] for x in codebook.concepts)
        return np.column_stack([np.bincount(x, minlength=len(self.texts)) for x in found])

    def hand_codes(self, n, seed=None):
        """The makers' labels of random rows, as `Coder.fit` takes them, and those rows."""
        random = np.random.default_rng(n if seed is None else seed)
        rows = np.sort(random.permutation(len(self.texts))[:n])
        return self.truth.iloc[rows].reindex(self.truth.index) if n else None, rows


def load_survey(data, name):
    task = load(data, name)
    return task.rows(range(min(N_SURVEY_ROWS, len(task.texts))))


def load(data, name, development=False, whole_texts=False):
    """The first 6,000 rows, of which the two older sets give their first lines in a seeded order.

    The development rows come after those. Three sets have too few, and lend their training split.
    """
    rows = read_set(data, name)
    codebook = json.loads((CODEBOOKS / f"{name}.json").read_text("utf-8"))
    if name == "newsgroups20":
        spelled = rows.label.where(rows.label.isin(list(codebook)))
        rows["labels"] = spelled.fillna(rows.label.str.replace(r"[.-]", "_", regex=True)).map(
            lambda x: [x]
        )
    if name == "ohsumed":
        rows = rows[rows.labels.map(lambda x: len(x) == 1 and x[0] in codebook)]
    if name in LONG:
        rows = rows.iloc[np.random.default_rng(0).permutation(len(rows))]
        if not whole_texts:
            rows = rows.assign(text=rows.text.str.split("\n").str[0])
    if not development:
        rows = rows[:N_ROWS]
    elif len(rows) >= N_ROWS + _N_DEVELOPMENT:
        rows = rows[N_ROWS:][:_N_DEVELOPMENT]
    else:
        rows = rows[rows.split == "train"][:_N_DEVELOPMENT]
    truth = pd.DataFrame(
        [[code in x for code in codebook] for x in rows.labels], columns=list(codebook)
    )
    return Task(name, rows.text.tolist(), truth.astype(int), codebook)
