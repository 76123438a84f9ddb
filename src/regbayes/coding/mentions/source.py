"""What a source of evidence is given, and what it gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from regbayes._types import Floats
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import SeedEvidence

Features: TypeAlias = dict[str, Floats]
"""By name, arrays that broadcast to passages by concepts."""

_CELLS_A_BLOCK, _MOST_PASSAGES = 60_000, 4096


class Texts(NamedTuple):
    """Some rows, with what is known of them before their passages are scored."""

    rows: CoderInput
    seeds: SeedEvidence
    subject: Floats
    """Documents by concepts: the probability of being the main subject, if any concept is."""

    @property
    def n_concepts(self) -> int:
        return self.subject.shape[1]

    def blocks(self) -> list[slice]:
        """Split the passages into blocks, so that memory does not grow with their number."""
        n = len(self.rows.passages)
        size = min(_CELLS_A_BLOCK // self.n_concepts + 1, _MOST_PASSAGES)
        return [slice(start, min(start + size, n)) for start in range(0, n, size)]


class EvidenceSource(Protocol):
    def features(self, texts: Texts, blocks: Sequence[slice]) -> Iterator[Features]:
        """Yield the features of each block of passages. They depend on no other row."""
        ...
