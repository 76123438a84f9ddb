"""Passages as vectors of length 1: the encoder's or, by words alone, the tf-idf of their stems."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import Whitening, exact_product, unit
from regbayes.coding.descriptions import Description
from regbayes.coding.rows import CoderInput
from regbayes.coding.subject.mixture import unit_rows
from regbayes.coding.terms import singular_stem, singular_stems

Vectors: TypeAlias = "Floats | sparse.csr_array"
_OF_NAME = 0.75  # the name's weight in a concept's vector, where its seeds have 1


class EncoderSpace(NamedTuple):
    whitening: Whitening

    @classmethod
    def learn(cls, rows: CoderInput, passages: Ints) -> EncoderSpace:
        return cls(Whitening.learn(rows.passage_vectors[passages].astype(np.float32)))

    def vectors(self, rows: CoderInput, passages: Ints | slice) -> Vectors:
        return self.whitening(rows.passage_vectors[passages].astype(np.float32))

    def described(self, rows: CoderInput, descriptions: Sequence[Description]) -> Floats:
        """Give each concept a vector from its name, seeds, definition and examples."""
        assert rows.encode is not None
        sums = []
        for x in descriptions:
            texts = [x.name, ", ".join(x.seeds), x.definition, *x.examples]
            name, seeds, definition, *examples = rows.encode(texts)
            sums.append(_OF_NAME * name + seeds + definition + unit(sum(examples, 0 * name)))
        return self.whitening(unit(np.array(sums))) * np.any(sums, axis=1, keepdims=True)


class StemSpace(NamedTuple):
    rarity: Floats

    @classmethod
    def learn(cls, rows: CoderInput, passages: Ints) -> StemSpace:
        frequency = rows.passage_stems[passages].sum(axis=0)
        return cls(np.sqrt(np.log((2 + len(passages)) / (1 + frequency)), dtype=np.float32))

    def vectors(self, rows: CoderInput, passages: Ints | slice) -> sparse.csr_array:
        return unit_rows(rows.passage_stems[passages], self.rarity)

    def described(self, rows: CoderInput, descriptions: Sequence[Description]) -> Floats:
        """Give each concept a vector of stems. One that several descriptions have counts less."""
        stems = singular_stems(rows.vocabulary)
        has = np.zeros((len(descriptions), len(stems) + 1), np.float32)  # the last is for others
        for k, description in enumerate(descriptions):
            has[k, [stems.get(singular_stem(x), -1) for x in description.words]] = 1
        return unit((has / np.maximum(has.sum(axis=0), 1))[:, :-1] * self.rarity**2)


Space: TypeAlias = EncoderSpace | StemSpace


def product(vectors: Vectors, weights: Floats) -> Floats:
    """Compute `vectors @ weights`, with the same result, bit for bit, in any batch."""
    return vectors @ weights if sparse.issparse(vectors) else exact_product(vectors, weights)
