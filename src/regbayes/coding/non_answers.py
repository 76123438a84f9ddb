"""Non-answers to which people gave codes, as "nothing" in reply to "What could be better?"."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.coding.terms import hashes
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import bare

_FEWEST_HAND_CODED = 3


class CodedNonAnswers(NamedTuple):
    keys: Ints
    """The hashes of the texts, without their case and punctuation, ascending."""
    probabilities: Floats
    """Texts by concepts."""

    def find(self, corpus: PreparedCorpus) -> tuple[Ints, Floats]:
        """The rows that say one of them, and those rows' probabilities."""
        rows, keys = _keys(corpus)
        is_known = np.isin(keys, self.keys)
        return rows[is_known], self.probabilities[self.keys.searchsorted(keys[is_known])]


def learn_non_answers(corpus: PreparedCorpus, hand: Floats) -> CodedNonAnswers | None:
    """Those that were coded by hand a few times, and mostly given some code."""
    rows, keys = _keys(corpus)
    judged = pd.DataFrame(hand[rows], index=keys).dropna(how="all")
    has_code = (judged == 1).any(axis=1).groupby(level=0)
    is_learned = (has_code.size() >= _FEWEST_HAND_CODED) & (has_code.mean() > 0.5)
    if not is_learned.any():
        return None
    by_text = judged.groupby(level=0)
    shares = (by_text.sum() / (by_text.count() + 1))[is_learned]
    return CodedNonAnswers(shares.index.to_numpy(np.int64), shares.to_numpy(np.float32))


def _keys(corpus: PreparedCorpus) -> tuple[Ints, Ints]:
    written = corpus.non_answers
    return np.array(list(written), dtype=int), hashes([bare(x) for x in written.values()])
