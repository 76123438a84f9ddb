"""A corpus in memory whose rows are to be scored a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from itertools import pairwise

import numpy as np

from regbayes._types import Ints
from regbayes.corpus.prepared import PreparedCorpus


class BatchedCorpus(PreparedCorpus):
    """A corpus to score in batches. A fit keeps only the scores of its coder's training rows."""

    @classmethod
    def of(cls, corpus: PreparedCorpus) -> BatchedCorpus:
        return cls(*(getattr(corpus, field.name) for field in fields(corpus)))

    def take(self, rows: Ints) -> BatchedCorpus:
        return self.of(super().take(rows))

    def ranges(self, most_tokens: int, most_rows: int) -> Iterator[Ints]:
        """Split all the rows into ranges of about equal size. Each paragraph counts as a row.

        A run takes half of the limits, since it is scored while the last one is still held.
        """
        n_documents = np.bincount(self.tokens.document_row)
        size = 2 * np.cumsum(np.maximum(self.row_lengths / most_tokens, n_documents / most_rows))
        bounds = np.linspace(0, size[-1], int(np.ceil(size[-1])) + 1)[1:-1]
        edges = sorted({0, *np.searchsorted(size, bounds, side="right").tolist(), len(size)})
        return (np.arange(*span) for span in pairwise(edges))
