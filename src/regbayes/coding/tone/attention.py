"""Say how far each passage speaks of each code that its row has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._arrays import runs
from regbayes._types import Bools, Floats, Ints
from regbayes.coding.passages import Passages
from regbayes.corpus.tokens import Tokens

_SAME_SENTENCE, _SAME_ROW, _OF_ANOTHER = 0.4, 0.25, 0.05
"""The weight of a passage that is not the code's own, where that of its own is 1."""


class ToneCells(NamedTuple):
    """The pairs of a row and a code ("cells") whose tones are wanted, with each one's passages."""

    passages: Passages
    stretch: Ints
    """Numbers each token's clause, past which no negation reaches."""
    row: Ints
    concept: Ints
    own_cell: Ints
    own_passage: Ints
    sentence: Ints | None = None
    """If given, each cell reads only this sentence of its row."""


class Attention(NamedTuple):
    """Parallel arrays with an entry for each given code and each passage of its row."""

    cell: Ints
    passage: Ints
    weight: Floats
    is_near: Bools
    """Is it the code's own passage, or one in that sentence which is no other code's?"""
    shape: tuple[int, int]

    @classmethod
    def of(cls, cells: ToneCells) -> Attention:
        """Weight each code's passages. A code with none takes the unclaimed ones, or all."""
        passages, _, rows, _, own_cell, own_passage, within = cells
        n_passages, sentence = len(passages), passages.sentence
        places, wanted = (passages.row, rows) if within is None else (sentence, within)
        cell, passage = runs(*(np.searchsorted(places, wanted, side) for side in ("left", "right")))
        is_free = np.bincount(own_passage, minlength=n_passages)[passage] == 0
        is_own = np.isin(cell * n_passages + passage, own_cell * n_passages + own_passage)
        for others in (is_free, True):
            is_own |= others & (np.bincount(cell, is_own, len(rows)) == 0)[cell]
        in_sentence = cell * (sentence.max(initial=0) + 1) + sentence[passage]
        is_near = is_own | (is_free & np.isin(in_sentence, in_sentence[is_own]))
        weight = np.select([is_own, is_near, is_free], [1, _SAME_SENTENCE, _SAME_ROW], _OF_ANOTHER)
        return cls(cell, passage, weight, is_near, (len(rows), n_passages))

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weight, (self.cell, self.passage)), self.shape)


def before_contrast(tokens: Tokens, contrasts: Ints) -> Bools:
    """Which tokens have a "but" later in their sentence?"""
    assert tokens.sentence is not None
    last = np.full(tokens.sentence.max(initial=0) + 1, -1)
    np.maximum.at(last, tokens.sentence[contrasts], contrasts)
    return np.arange(len(tokens)) < last[tokens.sentence]
