"""Cut rows into clauses, and say how far each clause speaks of each code that its row has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.tokens import Tokens

_SAME_SENTENCE, _SAME_ROW, _OF_ANOTHER = 0.4, 0.25, 0.05
"""The weight of a clause that is not the code's own, where that of its own is 1."""


class Clauses(NamedTuple):
    of_token: Ints
    first: Ints
    """By clause, its first token."""
    sentence: Ints
    row: Ints

    @classmethod
    def of(cls, tokens: Tokens, stretch: Ints, is_subject: Bools) -> Clauses:
        """Join the stretches between commas, "and" and "but", until each has a subject.

        So "the food was cheap but awful" is one clause, and "good food, awful parking" is two.
        """
        assert tokens.sentence is not None
        first = np.flatnonzero(np.diff(stretch, prepend=-1))
        sentence, has_subject = tokens.sentence[first], np.bincount(stretch, is_subject) > 0
        opens = np.diff(sentence, prepend=-1) > 0
        with_subject = np.flatnonzero(has_subject)
        opens[with_subject[1:][np.diff(sentence[with_subject]) == 0]] = True
        first = first[opens]
        row = tokens.document_row[tokens.document[first]]
        return cls((np.cumsum(opens) - 1)[stretch], first, sentence[opens], row)


class Attention(NamedTuple):
    """Parallel arrays with an entry for each given code and each clause of its row."""

    cell: Ints
    clause: Ints
    weight: Floats
    is_near: Bools
    """Is it the code's own clause, or one in that sentence which is no other code's?"""
    shape: tuple[int, int]

    @classmethod
    def of(cls, clauses: Clauses, rows: Ints, own_cell: Ints, own_token: Ints) -> Attention:
        """`rows` has each given code's row, and the others pair those codes with their evidence.

        A code without evidence in any one place owns the clauses that no other does, or all.
        """
        n_clauses = len(clauses.first)
        first, stop = (np.searchsorted(clauses.row, rows, side) for side in ("left", "right"))
        sizes = stop - first
        cell = np.repeat(np.arange(len(rows)), sizes)
        clause = np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)

        own_clause, sentence = clauses.of_token[own_token], clauses.sentence
        is_free = np.bincount(own_clause, minlength=n_clauses)[clause] == 0
        is_own = np.isin(cell * n_clauses + clause, own_cell * n_clauses + own_clause)
        for others in (is_free, True):
            is_own |= others & (np.bincount(cell, is_own, len(rows)) == 0)[cell]
        in_sentence = cell * (sentence.max(initial=0) + 1) + sentence[clause]
        is_near = is_own | (is_free & np.isin(in_sentence, in_sentence[is_own]))
        weight = np.select([is_own, is_near, is_free], [1, _SAME_SENTENCE, _SAME_ROW], _OF_ANOTHER)
        return cls(cell, clause, weight, is_near, (len(rows), n_clauses))

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weight, (self.cell, self.clause)), self.shape)


def before_contrast(tokens: Tokens, contrasts: Ints) -> Bools:
    """Which tokens have a "but" later in their sentence?"""
    assert tokens.sentence is not None
    last = np.full(tokens.sentence.max(initial=0) + 1, -1)
    np.maximum.at(last, tokens.sentence[contrasts], contrasts)
    return np.arange(len(tokens)) < last[tokens.sentence]
