"""Let hand codes on whole texts teach the passages.

A "no" says that none of a text's passages has the code, and a "yes" that at least one does. Each
passage's log-odds get a linear correction, whose weights are the likeliest under those constraints
and a Gaussian prior at 0. The head is the mean of five such fits, each of which leaves out a fifth
of the rows and so predicts them unseen.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use, and only hand codes need `optimize`
from scipy.special import expit

from regbayes._types import Floats, Ints
from regbayes.coding.mentions.model import hazard
from regbayes.coding.mentions.source import Texts
from regbayes.coding.mentions.spaces import Space, Vectors, product

_FOLDS, _STEPS = 5, 20
_MOST_PASSAGES, _MOST_CELLS = 20_000, 500_000
_OF_VECTOR, _OF_CONSTANT, _OF_SEED, _OF_ODDS = 3.5, 0.5, 0.7, 0.15
"""The standard deviations of the prior."""


class PassageHead(NamedTuple):
    by_vector: Floats
    """Dimensions by concepts."""
    by_own: Floats
    """Concepts, for each of `_own_features`."""

    def log_odds(self, texts: Texts, space: Space, before: Floats) -> Floats:
        """Passages by concepts, from the log-odds that the codebook alone gives them."""
        after, passages, blocks = np.empty_like(before), texts.rows.passages, texts.blocks()
        for block, hits in zip(blocks, texts.seeds.hits.by_block(passages, blocks), strict=False):
            own = _own_features(before[block], hits.by_passage(passages, texts.n_concepts, block))
            after[block] = before[block] + product(space.vectors(texts.rows, block), self.by_vector)
            after[block] += (own * self.by_own[:, None]).sum(axis=0)
        return after


def learn_passage_head(
    texts: Texts, space: Space, before: Floats, rows: Ints, hand: Floats
) -> tuple[PassageHead, Floats]:
    """Learn from `rows`, or a sample of them, whose hand codes are 1, 0, or NaN if not judged.

    Also returns the log-odds of those rows' passages, each from a fit that never saw its row.
    """
    passages, random = texts.rows.passages, np.random.default_rng(0)
    order = random.permutation(len(rows))
    sizes = np.diff(passages.row_start)[rows[order]]
    order = order[np.cumsum(sizes) - sizes < min(_MOST_PASSAGES, _MOST_CELLS // hand.shape[1])]
    place = np.full(len(passages.corpus), -1)
    place[rows[order]] = np.arange(len(order))
    taught = np.flatnonzero(place[passages.row] >= 0)
    text = place[passages.row[taught]]

    vectors = space.vectors(texts.rows, taught)
    seeded = texts.seeds.hits.by_passage(passages, texts.n_concepts, taught)
    width = vectors.shape[1]
    used = np.arange(width) if isinstance(vectors, np.ndarray) else np.unique(vectors.indices)
    own = _own_features(before[taught], seeded)
    lesson = _TrainingPassages(vectors[:, used] * np.float32(_OF_VECTOR), own, before[taught], text)
    mean, unseen = np.zeros((len(used) + len(own), hand.shape[1]), np.float32), before.copy()
    for is_held in (text % _FOLDS == fold for fold in range(_FOLDS)):
        weights = lesson.take(~is_held).weights(hand[order])
        unseen[taught[is_held]] = lesson.take(is_held).log_odds(weights)
        mean += weights / _FOLDS
    by_vector = np.zeros((width, hand.shape[1]), np.float32)
    by_vector[used] = _OF_VECTOR * mean[: len(used)]
    head = PassageHead(by_vector, mean[len(used) :])
    if len(order) < len(rows):
        is_unused = place[passages.row] < 0
        unseen[is_unused] = head.log_odds(texts, space, before)[is_unused]
    return head, unseen


def _own_features(log_odds: Floats, seeded: Floats) -> Floats:
    """Stack the features that differ by concept, each as passages by concepts."""
    odds = _OF_ODDS * (np.clip(log_odds, -10, 6) + 2)
    return np.stack([np.full_like(odds, _OF_CONSTANT), _OF_SEED * seeded, odds])


class _TrainingPassages(NamedTuple):
    """Passages to learn from, scaled so that every weight has a standard normal prior."""

    vectors: Vectors
    own: Floats
    before: Floats
    text: Ints

    def take(self, is_kept: np.ndarray) -> _TrainingPassages:
        kept = np.flatnonzero(is_kept)
        return _TrainingPassages(
            self.vectors[kept], self.own[:, kept], self.before[kept], self.text[kept]
        )

    def log_odds(self, weights: Floats) -> Floats:
        by_vector, by_own = np.split(weights, [self.vectors.shape[1]])
        return self.before + self.vectors @ by_vector + np.einsum("fpk,fk->pk", self.own, by_own)

    def weights(self, hand: Floats) -> Floats:
        shape = self.vectors.shape[1] + len(self.own), hand.shape[1]
        if not len(self.text):
            return np.zeros(shape, np.float32)
        opens = np.diff(self.text, prepend=-1) != 0
        first, text = np.flatnonzero(opens), np.cumsum(opens) - 1
        yes, no = ((hand[self.text[first]] == x).astype(np.float32) for x in (1, 0))

        def objective(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(shape).astype(np.float32)
            z = self.log_odds(weights)
            total = np.add.reduceat(hazard(z), first) + np.float32(1e-7)
            chance = -np.expm1(-total)
            slope = (no + yes - yes / chance)[text] * expit(z)
            gradient = np.vstack([self.vectors.T @ slope, np.einsum("fpk,pk->fk", self.own, slope)])
            loss = (no * total - yes * np.log(chance)).sum(dtype=float)
            return loss + flat @ flat / 2, gradient.ravel() + flat

        options = {"maxiter": _STEPS, "maxcor": 5, "ftol": 1e-4}
        start = np.zeros(shape).ravel()
        best = scipy.optimize.minimize(objective, start, (), "L-BFGS-B", True, options=options).x
        return best.reshape(shape).astype(np.float32)
