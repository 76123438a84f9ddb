"""A corpus: its tokens, which of them the model sees, and the documents' metadata."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.tokens import Tokens


@dataclass(frozen=True, eq=False)
class Corpus:
    """Rules read every token. Only **modelled** tokens, those in the vocabulary, have a topic."""

    tokens: Tokens
    column: Ints
    """Per lexicon entry, its place in the vocabulary, or -1."""
    n_words: int
    metadata: pd.DataFrame

    @classmethod
    def over(cls, tokens: Tokens, vocabulary: Sequence[str], metadata: pd.DataFrame) -> Corpus:
        place = {word: column for column, word in enumerate(vocabulary)}
        column = np.array([place.get(word, -1) for word in tokens.lexicon], dtype=np.int32)
        return cls(tokens, column, len(vocabulary), metadata)

    @property
    def n_documents(self) -> int:
        return self.tokens.n_documents

    @cached_property
    def modelled(self) -> Ints:
        """Positions of the modelled tokens."""
        return np.flatnonzero((self.column >= 0)[self.tokens.word])

    @cached_property
    def modelled_start(self) -> Ints:
        """Document d holds `modelled[modelled_start[d]:modelled_start[d + 1]]`."""
        return np.searchsorted(self.modelled, self.tokens.document_start)

    @cached_property
    def first_modelled(self) -> Ints:
        """The first modelled token of each document that has any."""
        return self.modelled[self.modelled_start[:-1][self.lengths > 0]]

    @cached_property
    def lengths(self) -> Floats:
        """Modelled tokens per document."""
        documents = self.tokens.document[self.modelled]
        return np.bincount(documents, self.weights(self.modelled), self.n_documents).astype(float)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """The documents-by-words matrix."""
        return self.counts_by_word.tocsr()

    @cached_property
    def counts_by_word(self) -> sparse.csc_array:
        return self.count(self.weights(self.modelled))

    def count(self, weights: Floats | Bools) -> sparse.csc_array:
        """The documents-by-words matrix, with these weights for the modelled tokens."""
        start = self.modelled_start.astype(np.int32 if len(weights) < 2**31 else np.int64)
        entries = (weights, self.words(self.modelled), start)
        matrix = sparse.csr_array(entries, shape=(self.n_documents, self.n_words)).tocsc()
        matrix.sum_duplicates()
        return matrix

    @cached_property
    def rows(self) -> sparse.csr_array | None:
        """Where documents are paragraphs: rows by documents, with each one's share of its row."""
        if (row := self.tokens.row) is None:
            return None
        size = self.lengths + 1e-12  # a row with no modelled token averages its paragraphs
        return sparse.csr_array((size / np.bincount(row, size)[row], (row, np.arange(len(row)))))

    def by_row(self, shares: Floats) -> Floats:
        """The documents' shares, added back up to the rows of the input."""
        return shares if self.rows is None else self.rows @ shares

    def only_modelled(self, positions: Ints) -> Ints:
        return positions[self.words(positions) >= 0]

    def words(self, positions: Ints) -> Ints:
        return self.column[self.tokens.word[positions]]

    def weights(self, positions: Ints) -> Floats:
        weight = self.tokens.weight
        return np.ones(len(positions)) if weight is None else weight[positions]
