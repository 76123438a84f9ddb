"""Do a topic's top words occur in the same documents?"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats, Ints

TOP_WORDS = 10


class Coherence(NamedTuple):
    """Each topic's NPMI, and how many of its top words were skipped."""

    npmi: Floats
    n_skipped: Ints
    """Top words that no document holds."""


def coherence(topic_word: Floats, counts: sparse.sparray, n_words: int = TOP_WORDS) -> Coherence:
    """The mean over the pairs of each topic's top words of

        NPMI = log(p_ab / (p_a p_b)) / -log(p_ab)

    where p is a share of the documents that hold any word at all. A pair that never meets scores
    -1. A word that is in no document is skipped, and a topic left without a pair scores 0.
    """
    top = top_words(topic_word, n_words)
    words, place = np.unique(top, return_inverse=True)
    holds = sparse.csc_array(counts[:, words] > 0, dtype=float)
    n_documents = max(np.count_nonzero(counts.sum(axis=1)), 1)
    together = (holds.T @ holds).tocsr() / n_documents

    npmi, n_skipped = np.zeros(len(top)), np.zeros(len(top), dtype=int)
    is_seen = together.diagonal() > 0
    for k, own in enumerate(place.reshape(top.shape)):
        seen = own[is_seen[own]]
        n_skipped[k] = len(own) - len(seen)
        if len(seen) > 1:
            npmi[k] = _mean_npmi(together[seen][:, seen].toarray())
    return Coherence(npmi, n_skipped)


def top_words(scores: Floats, n_words: int) -> Ints:
    """For each row, the columns of its highest scores, best first. Ties go to the earlier one."""
    n_words = min(n_words, scores.shape[1])
    top = np.empty((len(scores), n_words), dtype=int)
    for row, own in zip(top, scores, strict=True):
        best = np.flatnonzero(own >= np.partition(own, -n_words)[-n_words])
        row[:] = best[np.argsort(-own[best], kind="stable")[:n_words]]
    return top


def _mean_npmi(together: Floats) -> float:
    a, b = np.triu_indices(len(together), 1)
    joint, apart = together[a, b], together[a, a] * together[b, b]
    npmi = np.where(joint > 0, 0.0, -1.0)  # two words that are in every document say nothing
    some = (joint > 0) & (joint < 1 - 1e-12)
    npmi[some] = np.log(joint[some] / apart[some]) / -np.log(joint[some])
    return float(npmi.mean())
