"""CVB0 under a hierarchical Dirichlet process (Teh et al. 2006), which learns how many topics.

The process is cut off at the state's number of topics, and its weights are point estimates, so the
sweep is that of LDA with a prior for each topic (Sato, Kurihara and Nakagawa 2012). That sweep
never empties a topic: it cuts one theme into several, and fits noise with the rest. So every few
sweeps topics are also merged, dissolved or split, wherever the evidence is for it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.inference.cvb0 import CVB0, Start
from regbayes.inference.state import Priors, State, psi_tables
from regbayes.inference.topic_draw import TopicDraw
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, store

_FIRST_LOOK, _SWEEPS_TO_MEND, _SWEEPS_TO_PART, _LAST_LOOK = 12, 4, 12, 150
_LEAST_WORTH = 0.5
"""Nats a token that a topic must add to the bound, or half of the topics' mean if that is less.

The bound leaves out that the others would adapt, so topics of mere noise seem worth a little.
"""
_UNUSED = 1e-30  # as a topic's prior, which keeps it empty
_LEANING = 0.9  # of a document's tokens in a topic that is split, which go to one of the halves
_NOWHERE = -1


class SearchLimits(NamedTuple):
    """The limits of the search for topics, and whether it learns beta too."""

    n_named: int
    """The first topics, which stay and are never merged with one another."""
    fewest: int
    learns_beta: bool


class HDP(CVB0):
    """Starts with every topic in use. Mutates the state's priors, as well as psi and the counts."""

    def __init__(
        self, state: State, random: np.random.Generator, start: Start | None, freedom: SearchLimits
    ) -> None:
        super().__init__(state, random, start)
        self._random, self._freedom = random, freedom
        self.is_used: Bools = np.ones(state.priors.n_topics, dtype=bool)
        self.is_settled, self._has_split, self._next_look = False, False, _FIRST_LOOK

    def end_sweep(self, sweep: int, is_last: bool) -> None:
        super().end_sweep(sweep, is_last)
        if is_last or sweep < self._next_look:
            return
        n_topics, alpha, beta = self.state.priors
        draw = TopicDraw(self.state, self._random)
        alpha = draw.alpha(np.broadcast_to(alpha, n_topics))
        beta = draw.beta(beta) if self._freedom.learns_beta else beta
        into = self._fewer_topics(draw, alpha, beta) if sweep < _LAST_LOOK else np.arange(n_topics)
        source = np.full(n_topics, _NOWHERE)
        if (into != np.arange(n_topics)).any():
            self.is_settled, wait = False, _SWEEPS_TO_MEND
        elif not self._has_split and not self.is_used.all() and sweep < _LAST_LOOK:
            self.is_settled, self._has_split, wait = False, True, _SWEEPS_TO_PART
            source = self._more_topics(draw.sizes)
        else:
            self.is_settled, wait = True, _SWEEPS_TO_PART
        self._next_look = sweep + wait
        self._rearrange(into, source, alpha, beta)

    def _fewer_topics(self, draw: TopicDraw, alpha: Floats, beta: float) -> Ints:
        """Say where each topic's tokens are to go. A topic takes part in one change at a time."""
        n_named, into = self._freedom.n_named, np.arange(len(alpha))
        n_spare, is_free = self.is_used.sum() - self._freedom.fewest, self.is_used.copy()
        merging = np.triu(draw.merging_gains(alpha, beta) * np.outer(is_free, is_free), 1)
        merging[:, :n_named] = 0
        pairs = np.argwhere(merging > 0)
        for first, second in pairs[np.argsort(-merging[merging > 0], kind="stable")]:
            if n_spare > 0 and is_free[first] and is_free[second]:
                into[second], is_free[[first, second]], n_spare = first, False, n_spare - 1

        worth = -draw.dissolving_gains(alpha, beta) / np.maximum(draw.sizes, 1)
        least = np.clip(np.average(worth, weights=draw.sizes) / 2, 0, _LEAST_WORTH)
        is_candidate = is_free & ((worth < least) | (draw.sizes == 0))
        is_candidate[:n_named] = is_candidate[pairs.ravel()] = False
        for k in np.flatnonzero(is_candidate)[np.argsort(worth[is_candidate], kind="stable")]:
            if n_spare > 0 and (is_free[draw.nearest(k)] or not draw.sizes[k]):
                into[k], is_free[k], n_spare = _NOWHERE, False, n_spare - 1
        return into

    def _more_topics(self, sizes: Floats) -> Ints:
        """Pair each unused topic with a large one, to take half of it. That may be undone later."""
        source, unused = np.full(len(sizes), _NOWHERE), np.flatnonzero(~self.is_used)
        largest = np.argsort(-sizes, kind="stable")[: min(len(unused), np.count_nonzero(sizes))]
        source[unused[: len(largest)]] = largest
        return source

    def _rearrange(self, into: Ints, source: Ints, alpha: Floats, beta: float) -> None:
        state, stays, born = self.state, into == np.arange(len(into)), source != _NOWHERE
        alpha = np.bincount(into[into >= 0], alpha[into >= 0], len(into)).astype(float)
        alpha[source[born]] /= 2
        alpha[born] = alpha[source[born]]
        self.is_used = (self.is_used & stays) | born
        state.priors = Priors(len(into), np.where(self.is_used, alpha, _UNUSED), beta)
        if stays.all() and not born.any():
            return
        moves = (
            np.c_[np.flatnonzero(~stays), into[~stays]],
            np.c_[source[born], np.flatnonzero(born)],
        )
        for posterior in state.posteriors():
            is_leaning = self._random.random(posterior.shard.n_documents) < 0.5
            moved = np.where(is_leaning, _LEANING, 1 - _LEANING)
            for cells, psi in psi_tables(posterior):
                _move(cells.document, psi, *moves, moved)
        state.set_counts(self.recounted())


@jit
def _move(document: Ints, psi: Floats, merges: Ints, splits: Ints, moved: Floats) -> None:
    """Move probability from the first topic of each pair to the second, if there is one.

    A merge moves all of it, and a split the document's share in `moved`.
    """
    work = np.empty((1, psi.shape[1]), np.float32)
    for i in range(len(psi)):
        for k in range(0, psi.shape[1], LANES):
            store(work, 0, k, load(psi, i, k))
        for pair in range(len(merges)):
            if merges[pair, 1] != _NOWHERE:
                work[0, merges[pair, 1]] += work[0, merges[pair, 0]]
            work[0, merges[pair, 0]] = 0
        for pair in range(len(splits)):
            work[0, splits[pair, 1]] = moved[document[i]] * work[0, splits[pair, 0]]
            work[0, splits[pair, 0]] -= work[0, splits[pair, 1]]
        for k in range(0, psi.shape[1], LANES):
            store(psi, i, k, load(work, 0, k))
