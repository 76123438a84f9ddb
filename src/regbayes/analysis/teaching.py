"""Choose the rows whose codes would teach the model most: unsure, typical, varied, of all codes.

A row's doubt about a code is q(1 - q), and counts for more if the code is rare. Coding a row
settles some of its neighbours' doubt, in the codes that it is itself unsure of. Each pick is the
row that would settle most, and that doubt is then taken away, so the next pick lies elsewhere. One
long sheet is thus as varied as several short ones, and any top part of it is a good sheet too.
Every third pick is the most typical row left, whatever the doubt, since a model can be sure and
wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.algebra import unit
from regbayes.coding.encoding import EncoderRecord
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress

_MOST_COMPARED, _MOST_TAUGHT, _MOST_IN_TURN = 4000, 2000, 1000
_NEIGHBOURS, _FOR_RARITY, _SETTLED = 100, 0.6, 0.8
_TURNS = 3
_DIMENSIONS, _MOST_LETTERS = 256, 2000

Vectors = Callable[[Ints], Floats]
"""Gives a vector for each of these rows."""


def ranked(
    probabilities: Floats,
    texts: Ints,
    vectors: Vectors,
    is_open: Bools,
    is_taught: Bools,
    n: int | None = None,
    random_state: Any = 0,
) -> Ints:
    """Rank up to `n` open rows, best first, with no text twice and none that is already coded.

    The first thousand are picked in turn, and any others follow by their own doubt.

    Args:
        probabilities: rows by concepts. A row with only 0, 1 or NaN is never chosen.
        texts: a number that copies share, or -1 for a blank.
        is_taught: marks the rows that are coded, or soon will be.
        random_state: draws the texts that are compared, where there are too many for all.
    """
    q, random = np.nan_to_num(probabilities).astype(np.float32), np.random.default_rng(random_state)
    doubts, for_rarity = q * (1 - q), (q.sum(axis=0) + 1) ** -_FOR_RARITY
    is_open = is_open & (texts >= 0) & ~np.isin(texts, texts[is_taught]) & (doubts > 0).any(axis=1)
    rows, taught = (_each_text_once(x, texts, random) for x in (is_open, is_taught))
    if not (n := len(rows) if n is None else min(n, len(rows))):
        return rows[:0]
    copies = pd.Series(texts).value_counts().loc[texts[rows]].to_numpy(np.float32)
    stakes = doubts[rows] * for_rarity * np.sqrt(copies)[:, None]
    total = stakes.sum(axis=1, dtype=float) + 1e-30
    drawn = np.argsort(random.exponential(size=len(rows)) / total)[:_MOST_COMPARED]
    pool, taught = rows[drawn], taught[:_MOST_TAUGHT]
    found = vectors(np.append(pool, taught)).astype(np.float32)
    own, known = np.split(unit(found - found.mean(axis=0)), [len(pool)])
    covered = np.clip(own @ known.T, 0, 1).max(axis=1, initial=0)[:, None] ** 2
    left = np.column_stack([stakes[drawn], np.sqrt(copies[drawn])]) * (1 - _SETTLED * covered)
    surprise = np.column_stack([2 * np.sqrt(doubts[pool]), np.ones(len(pool), np.float32)])
    picks = _pick_greedily(left, surprise, _likeness(own), min(n, _MOST_IN_TURN))
    return pd.unique(np.append(pool[picks], rows[np.argsort(-total, kind="stable")]))[:n]


def _pick_greedily(stakes: Floats, surprise: Floats, likeness: sparse.csr_array, n: int) -> Ints:
    """Pick rows greedily. `stakes` is used up.

    It and `surprise` have a column for each concept, and a last one for the text as such.
    """
    reach = likeness.power(2).tocsc()
    within_reach, picks = reach @ stakes, list[int]()
    for turn in range(1, min(n, len(stakes)) + 1):
        counted = slice(-1) if turn % _TURNS else slice(-1, None)
        gain = np.einsum("rk,rk->r", within_reach[:, counted], surprise[:, counted])
        gain[picks] = -np.inf
        picks.append(best := int(gain.argmax()))
        near = likeness[[best]]
        settled = _SETTLED * stakes[near.indices] * np.outer(near.data, surprise[best])
        stakes[near.indices] -= settled
        within_reach -= reach[:, near.indices] @ settled
    return np.array(picks, int)


def _likeness(vectors: Floats) -> sparse.csr_array:
    """Each row's cosines to its nearest neighbours, of which it is one."""
    cosines, k = np.clip(vectors @ vectors.T, 0, 1), min(_NEIGHBOURS, len(vectors))
    np.fill_diagonal(cosines, 1)
    cosines[cosines < np.partition(cosines, -k, axis=1)[:, [-k]]] = 0
    return sparse.csr_array(cosines)


def _each_text_once(is_marked: Bools, texts: Ints, random: np.random.Generator) -> Ints:
    rows = random.permutation(np.flatnonzero(is_marked))
    return rows[~pd.Series(texts[rows]).duplicated().to_numpy()]


def text_vectors(texts: Sequence[str], encoder: EncoderRecord | None, given: Any = None) -> Floats:
    """Encode texts with a fit's encoder or, without one, by hashed character 4-grams.

    `given` is the model's parameter, which may say where the encoder is now.
    """
    if encoder is not None:
        with parameters.threads(None) as threads:
            return encoder.open(given).encode(texts, threads, Progress(enabled=False))
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
    from sklearn.pipeline import make_pipeline
    from sklearn.random_projection import SparseRandomProjection

    steps = make_pipeline(
        HashingVectorizer(
            analyzer="char_wb",
            ngram_range=(4, 4),
            n_features=2**15,
            alternate_sign=False,
            norm=None,
        ),
        TfidfTransformer(sublinear_tf=True),
        SparseRandomProjection(_DIMENSIONS, density=0.03, dense_output=True, random_state=0),
    )
    return steps.fit_transform([x[:_MOST_LETTERS] for x in texts])
