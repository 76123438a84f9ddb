"""The evidence of a whole passage: how like it is to a concept's description and passages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from regbayes._types import Floats
from regbayes.coding.algebra import ridge, unit
from regbayes.coding.mentions.source import Features, Texts
from regbayes.coding.mentions.spaces import Space, Vectors, product

_ROUNDS = 3
_USUAL_COSINE = 0.35  # of a passage to the description of a concept that it has
_OF_LIKENESS, _OF_SEED, _OF_NO_CONCEPT = 5.0, 4.0, 3.0  # in the softmax that finds the members
_DESCRIBED_PASSAGES = 2  # a description counts as this many passages
_PENALTY, _STEPS = 30.0, 8
_LARGEST_LEAD = 0.2


class Likeness(NamedTuple):
    """Features from a passage's similarity to each concept:

    - `description`: the passage's cosine to the concept's description.
    - `members`: its cosine to the passages that seem to have the concept.
    - `lead`: how far that is ahead of every other concept's, or behind the best.
    - `like_seeded`: a regression's guess that it has a seed, as 1 for a usual passage that does.
    - `prevalence`: the logarithm of how common the concept seems to be.

    The first four are measured from the mean passage of the fit.
    """

    space: Space
    maps: Floats
    """Dimensions by concepts, three times over: descriptions, members, and the regression."""
    offsets: Floats
    prevalence: Floats

    @classmethod
    def learn(
        cls, space: Space, vectors: Vectors, weight: Floats, seeded: Floats, described: Floats
    ) -> tuple[Likeness, Floats]:
        """Learn from passages. `seeded` says for each which concepts it has a seed of.

        Also returns how alike each two concepts are, from 0 to 1.
        """
        n_passages, n_concepts = seeded.shape
        total = weight.sum() + np.float32(1e-6)
        mean, prior = weight @ vectors / total, _DESCRIBED_PASSAGES * described
        seeded_weight = seeded * weight[:, None]

        def cosines(directions: Floats) -> Floats:
            return vectors @ directions.T - directions @ mean

        def members_by(likeness: Floats) -> Floats:
            none = np.full((n_passages, 1), _OF_NO_CONCEPT, np.float32)
            return softmax(np.hstack([_OF_LIKENESS * likeness + _OF_SEED * seeded, none]), 1)[
                :, :-1
            ]

        to_description = likeness = cosines(described) / _USUAL_COSINE
        for _ in range(_ROUNDS):
            members = members_by(likeness)
            centres = unit((members * weight[:, None]).T @ vectors + prior)
            near, typical = cosines(centres), seeded_weight + 1e-3 * members
            usual = ((typical * near).sum(axis=0) + 0.3) / (typical.sum(axis=0) + 1)
            likeness = (to_description + near / np.maximum(usual, 0.1)) / 2
        share = (members_by(likeness).sum(axis=0) + 0.1) / (n_passages + 1)

        maps = np.hstack([described.T, centres.T, _regression(vectors, weight, seeded, mean)])
        apart = unit(unit(seeded_weight.T @ vectors + prior) + described)
        alike = np.clip((apart @ apart.T - 0.15) / 0.5, 0, 1) * (1 - np.eye(n_concepts))
        # The more concepts there are, the more of a concept's passages the others take from it.
        prevalence = np.log(share) + np.log(n_concepts) / 2
        learned = (x.astype(np.float32) for x in (maps, -mean @ maps, prevalence))
        return cls(space, *learned), alike.astype(np.float32)

    def features(self, texts: Texts, blocks: Sequence[slice]) -> Iterator[Features]:
        for block in blocks:
            mapped = product(self.space.vectors(texts.rows, block), self.maps) + self.offsets
            description, members, like_seeded = np.split(mapped, 3, axis=1)
            yield {
                "description": description,
                "members": members,
                "lead": np.minimum(members - _best_other(members), _LARGEST_LEAD),
                "like_seeded": np.clip(like_seeded, -1, 1.5),
                "prevalence": self.prevalence,
            }


def _regression(vectors: Vectors, weight: Floats, seeded: Floats, mean: Floats) -> Floats:
    """Fit ridge weights that predict `seeded`, so that a new seeded passage scores about 1."""
    targets = seeded - weight @ seeded / (weight.sum() + np.float32(1e-6))
    (slopes,) = ridge([vectors], targets, _PENALTY, _STEPS, weight[:, None])
    own = weight / (_PENALTY + weight.sum() / max(vectors.shape[1], 1))
    if sparse.issparse(vectors):  # where a passage's few words are in few others
        own = weight / _PENALTY
    left_out = vectors @ slopes - mean @ slopes - own[:, None] * targets
    usual = ((seeded * left_out).sum(axis=0) + 0.1) / (seeded.sum(axis=0) + 1)
    return slopes / np.maximum(usual, 0.02)


def _best_other(scores: Floats) -> Floats:
    """For each cell, the largest of 0 and of the other cells in its row."""
    rows, top = np.arange(len(scores)), scores.argmax(axis=1)
    best = np.repeat(np.maximum(scores[rows, top], 0)[:, None], scores.shape[1], axis=1)
    others = scores.copy()
    others[rows, top] = 0
    best[rows, top] = others.max(axis=1)
    return best
