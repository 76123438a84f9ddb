"""Choose the rows whose codes would teach the model most: unsure, typical, varied, of all codes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.algebra import unit
from regbayes.coding.encoding import EncoderRecord
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.hand_codes.copies import text_numbers
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress

_MOST_COMPARED, _MOST_TAUGHT, _MOST_IN_TURN = 4000, 2000, 1000
_NEIGHBOURS, _DIMENSIONS = 20, 256
_OF_DENSITY, _ENOUGH = 0.3, 5.0

Vectors = Callable[[Ints], Floats]
"""Gives a vector for each of these rows."""


def rows_to_teach(model: TopicModel, X: Any, is_taught: Bools | None = None) -> Ints:
    """The positions of the rows of `X` that would gain most, best first, with each text once.

    Blank rows are left out, as are the texts of the rows that `is_taught` marks.
    """
    corpus = model.prepare(X)
    texts, scores = corpus.texts or [], scores_of(model, corpus)
    probabilities = scores.probabilities()[model.fit_.coder.concepts].to_numpy()
    is_taught = np.zeros(len(texts), bool) if is_taught is None else is_taught

    def vectors(rows: Ints) -> Floats:
        return text_vectors([texts[x] for x in rows], model.fit_.encoder, model.encoder)

    return ranked(probabilities, text_numbers(texts), vectors, ~is_taught, is_taught)


def ranked(
    probabilities: Floats,
    texts: Ints,
    vectors: Vectors,
    is_open: Bools,
    is_taught: Bools,
    n: int | None = None,
    random_state: Any = 0,
) -> Ints:
    """Up to `n` open rows, best first. No text comes twice, nor one that is taught.

    Args:
        probabilities: rows by concepts. A row with only 0, 1 or NaN is never chosen.
        texts: a number that copies share, or -1 for a blank.
        is_taught: marks the rows that are coded, or soon will be.
        random_state: draws the texts that are compared, where there are too many for all.
    """
    q, random = np.nan_to_num(probabilities).astype(np.float32), np.random.default_rng(random_state)
    doubts = q * (1 - q) / np.sqrt(q.sum(axis=0) + 1)
    is_open = is_open & (texts >= 0) & ~np.isin(texts, texts[is_taught]) & doubts.any(axis=1)
    rows = _each_text_once(random.permutation(np.flatnonzero(is_open)), texts)
    taught = _each_text_once(random.permutation(np.flatnonzero(is_taught)), texts)[:_MOST_TAUGHT]
    n, doubt = len(rows) if n is None else min(n, len(rows)), doubts[rows].sum(axis=1)
    if not n:
        return rows[:0]
    drawn = np.argsort(random.exponential(size=len(rows)) / doubt)[:_MOST_COMPARED]
    pool = rows[np.sort(drawn)]
    own, known = np.split(unit(vectors(np.append(pool, taught))), [len(pool)])
    copies = pd.Series(texts).value_counts()[texts[pool]].to_numpy()
    lessons = _in_turn(doubts[pool], q[pool], own, copies, known, q[taught], min(n, _MOST_IN_TURN))
    others = rows[np.argsort(-doubt, kind="stable")]
    return pd.unique(np.append(pool[lessons], others))[:n]


def _in_turn(
    doubts: Floats, q: Floats, own: Floats, copies: Ints, known: Floats, had: Floats, n: int
) -> Ints:
    likeness = np.maximum(own @ own.T, 0)
    k = min(_NEIGHBOURS, len(own))
    density = np.partition(likeness, -k, axis=1)[:, -k:].mean(axis=1)
    worth = density**_OF_DENSITY * (1 - np.maximum(own @ known.T, 0).max(axis=1, initial=0) ** 2)
    seen, is_left, chosen = had.sum(axis=0), np.ones(len(own), bool), []
    for _ in range(min(n, len(own))):
        gain = worth * (doubts @ (1 / np.sqrt(1 + seen / _ENOUGH)))
        chosen.append(best := int(np.where(is_left, gain, -np.inf).argmax()))
        worth *= 1 - np.minimum(likeness[best], 1) ** 2
        is_left[best], seen = False, seen + q[best]
    return np.array(chosen, int)


def text_vectors(texts: Sequence[str], encoder: EncoderRecord | None, given: Any = None) -> Floats:
    """Vectors from the fit's encoder, which may have moved to `given`, or else from the words."""
    if encoder is not None:
        with parameters.threads(None) as threads:
            return encoder.open(given).encode(texts, threads, Progress(enabled=False))
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
    from sklearn.random_projection import SparseRandomProjection

    counts = HashingVectorizer(
        analyzer="char_wb", ngram_range=(4, 4), n_features=2**15, alternate_sign=False, norm=None
    ).transform([x[:2000] for x in texts])
    projection = SparseRandomProjection(_DIMENSIONS, density=0.03, dense_output=True, random_state=0)
    return projection.fit_transform(TfidfTransformer(sublinear_tf=True).fit_transform(counts))


def _each_text_once(rows: Ints, texts: Ints) -> Ints:
    return rows[~pd.Series(texts[rows]).duplicated().to_numpy()]
