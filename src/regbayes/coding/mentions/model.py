"""Which concepts each passage mentions, and so which its text has:

P(a passage has k) = expit(z),    z = Σ weight * feature, over the sources' features
P(a text has k) = 1 - Π over its passages (1 - expit(z))
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.descriptions import Description
from regbayes.coding.mentions import weights as usual
from regbayes.coding.mentions.likeness import Likeness
from regbayes.coding.mentions.main_subject import MainSubject
from regbayes.coding.mentions.near_words import NearWords
from regbayes.coding.mentions.seed_hits import SeedHits
from regbayes.coding.mentions.source import EvidenceSource, Features, Texts
from regbayes.coding.mentions.spaces import EncoderSpace, Space, StemSpace
from regbayes.coding.mentions.weights import MentionWeights
from regbayes.coding.passages import Passages
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import FOUND_WORD, SeedEvidence
from regbayes.topics.sizes import most_teaching_passages

VETO, _PLAIN_MENTION = 8.0, -0.5  # in log-odds
_CROWDED = 1.5  # a concept whose likenesses to the others sum to more is one of several alike


class Mentions(NamedTuple):
    likeness: Likeness
    main_subject: MainSubject
    near_words: NearWords | None
    """Only with an encoder."""
    has_seeds: Bools
    """By concept: did the corpus hold any of its seeds?"""
    weights: MentionWeights

    @classmethod
    def learn(
        cls,
        rows: CoderInput,
        seeds: SeedEvidence,
        documents: Ints,
        descriptions: Sequence[Description],
    ) -> Mentions:
        """Learn from the passages of these documents, with no hand codes."""
        hits, n_concepts = seeds.hits, len(descriptions)
        chosen = np.flatnonzero(np.isin(rows.passages.document, documents))
        if len(chosen) > (most := most_teaching_passages(n_concepts)):
            chosen = np.sort(np.random.default_rng(0).choice(chosen, most, replace=False))
        space: Space
        if rows.encode is None:
            space, near_words = StemSpace.learn(rows, chosen), None
        else:
            space, near_words = (
                EncoderSpace.learn(rows, chosen),
                NearWords.learn(rows, descriptions),
            )
        likeness, alike = Likeness.learn(
            space,
            space.vectors(rows, chosen),
            _weights_of_copies(rows.passages, chosen),
            hits.by_passage(rows.passages, n_concepts, chosen),
            space.described(rows, descriptions),
        )
        has_seeds = np.isin(np.arange(n_concepts), hits.concept[hits.rule != FOUND_WORD])
        weights = usual.WORDS_ALONE if rows.encode is None else usual.WITH_ENCODER
        return cls(likeness, MainSubject(alike), near_words, has_seeds, weights)

    def features(self, texts: Texts) -> Iterator[tuple[slice, Features]]:
        """Yield each block of passages with the features of all the sources."""
        sources: list[EvidenceSource] = [SeedHits(), self.likeness, self.main_subject]
        sources += [] if self.near_words is None else [self.near_words]
        blocks, constant = texts.blocks(), {"constant": np.ones(1, np.float32)}
        for block, *own in zip(blocks, *(x.features(texts, blocks) for x in sources), strict=True):
            yield block, constant | {name: x for features in own for name, x in features.items()}

    def log_odds(self, texts: Texts) -> Floats:
        """Compute z, the log-odds that each passage mentions each concept."""
        z = np.empty((len(texts.rows.passages), texts.n_concepts), np.float32)
        with_seed, without_seed, no_seeds = self.weights[:3]
        by_concept = {
            name: np.where(self.has_seeds, without_seed.get(name, 0), no_seeds.get(name, 0))
            for name in without_seed | no_seeds
            if (name in without_seed and self.has_seeds.any())
            or (name in no_seeds and not self.has_seeds.all())
        }
        for block, features in self.features(texts):
            own, seed = z[block], features["seed"]
            own[:] = weighed(by_concept, features)
            cells = np.nonzero(seed)
            at_seeds = {x: np.broadcast_to(features[x], own.shape)[cells] for x in with_seed}
            least = self.least_with_seed(features["shared_seed"][cells], cells[1])
            seeded = np.maximum(weighed(with_seed, at_seeds), least)
            own[cells] += seed[cells] * (seeded - own[cells])
            own -= VETO * features["vetoed"]
        return z

    def least_with_seed(self, shared_seed: Floats, concept: Ints | slice = slice(None)) -> Floats:
        """Return the least log-odds that a passage with a seed of the concept may have.

        A seed that no other concept has is enough for the code, whatever is said around it. There
        is no such floor where the encoder finds the concept to be one of several that are much
        alike.
        """
        is_crowded = (self.main_subject.alike.sum(axis=0) > _CROWDED) & bool(self.near_words)
        return np.where((shared_seed > 0) | is_crowded[concept], -np.inf, _PLAIN_MENTION)


def weighed(weights: Mapping[str, Any], features: Features) -> Any:
    return sum(np.float32(weight) * features[name] for name, weight in weights.items())


def hazard(log_odds: Floats) -> Floats:
    """-log(1 - expit(z)), which adds up over the passages of a text."""
    return np.log1p(np.exp(np.minimum(log_odds, 30)))


def _weights_of_copies(passages: Passages, chosen: Ints) -> Floats:
    """Weight each of a passage's n copies by 1/√n, lest a stock phrase dominate its concept."""
    if passages.corpus.texts is None:
        return np.ones(len(chosen), np.float32)
    copy, _ = pd.factorize(np.array([x.lower() for x in passages.texts(chosen)], object))
    return (np.bincount(copy)[copy] ** -0.5).astype(np.float32)
