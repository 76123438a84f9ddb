"""The evidence of words that mean what a seed means, such as "waitress" for "waiter"."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import exact_product, unit
from regbayes.coding.descriptions import Description
from regbayes.coding.mentions.source import Features, Texts
from regbayes.coding.rows import CoderInput

_WORDS_A_BLOCK = 2048


class NearWords(NamedTuple):
    """The feature `nearest_word`: the best cosine of a passage's words to a concept's `targets`."""

    mean: Floats
    """The mean vector of the corpus's words, which is subtracted from every vector."""
    targets: Floats
    """A column for each concept's seeds, name and definition, in the order of the concepts."""
    first: Ints
    """By concept, its first column."""

    @classmethod
    def learn(cls, rows: CoderInput, descriptions: Sequence[Description]) -> NearWords:
        assert rows.encode is not None
        own = [[*x.seeds, *filter(None, [x.name, x.definition])] or [""] for x in descriptions]
        vectors = rows.encode([text for texts in own for text in texts])
        words = rows.word_vectors.vectors
        mean = words.sum(axis=0, dtype=np.float32) / max(len(words), 1)
        targets = unit(vectors - mean) * vectors.any(axis=1, keepdims=True)
        return cls(mean, np.ascontiguousarray(targets.T), np.cumsum([0, *map(len, own[:-1])]))

    def features(self, texts: Texts, blocks: Sequence[slice]) -> Iterator[Features]:
        passages, barred = texts.rows.passages, texts.seeds.barred
        place, vectors = texts.rows.word_vectors
        by_word = np.zeros((len(vectors) + 1, texts.n_concepts), np.float32)
        for start in range(0, len(vectors), _WORDS_A_BLOCK):
            words = unit(vectors[start : start + _WORDS_A_BLOCK] - self.mean)
            cosines = exact_product(words, self.targets)
            by_word[start : start + len(words)] = np.maximum.reduceat(cosines, self.first, axis=1)
        for block in blocks:
            first = passages.first[block]
            start, stop = first[0], first[-1] + passages.sizes[block][-1]
            by_token = by_word[place[start:stop]]
            inside = (start <= barred.token) & (barred.token < stop)
            by_token[barred.token[inside] - start, barred.concept[inside]] = 0
            yield {"nearest_word": np.maximum.reduceat(by_token, first - start)}
