"""Shards: whole documents, laid out for the sweep.

A **cell** is the tokens of one word in one document that no rule tells apart; they share one row
of topic probabilities. Cells are grouped in P x P blocks of documents by words. The P blocks of a
diagonal share no document and no word, so threads can sweep them at once. P follows from the
data alone, which is why the number of threads cannot change a result.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.corpus import Corpus

MAX_SIDE = 8
_CELLS_PER_BLOCK = 8192  # smaller blocks cost more to hand to a thread than to sweep


@dataclass(frozen=True, eq=False)
class Shard:
    """Cells, by block and then in reading order."""

    documents: slice
    """Which documents of the corpus these are."""
    document: Ints
    """Per cell, counted from the shard's first."""
    word: Ints
    count: Floats
    row: Ints
    """Per cell, its row in the table of potentials."""
    private: Ints
    """Per cell, its row in the table of private potentials; 0, a neutral row, if it has none."""
    positions: Ints
    """The shard's modelled tokens, as positions in the corpus."""
    token_cell: Ints
    """The cell of each of those."""
    block_start: Ints
    """Block b is cells `block_start[b]:block_start[b + 1]`; a diagonal is P blocks in a row."""
    side: int

    @property
    def n_documents(self) -> int:
        return self.documents.stop - self.documents.start

    @property
    def n_cells(self) -> int:
        return len(self.word)

    @cached_property
    def lengths(self) -> Floats:
        """Modelled tokens per document."""
        return np.bincount(self.document, self.count, self.n_documents).astype(float)

    def cells_of(self, positions: Ints) -> Ints:
        """The cells of some of this shard's modelled tokens."""
        return self.token_cell[np.searchsorted(self.positions, positions)]


def build_shards(
    corpus: Corpus,
    token_row: Ints | None = None,
    is_private: Bools | None = None,
    *,
    n_shards: int = 1,
    blocked: bool = True,
) -> list[Shard]:
    """Cut a corpus into shards of about equal size.

    `token_row` gives each token's row of potentials, and a token that `is_private` gets a cell
    to itself. Without `blocked` a shard is one block, so a document's cells lie together.
    """
    token_row = np.zeros(len(corpus.tokens), dtype=np.int32) if token_row is None else token_row
    is_private = np.zeros(len(corpus.tokens), dtype=bool) if is_private is None else is_private
    ranges = even_ranges(corpus.modelled_start, n_shards)
    return [_build_shard(corpus, part, token_row, is_private, blocked) for part in ranges]


def even_ranges(cumulative: Ints, n_ranges: int) -> list[slice]:
    """Cut items into consecutive ranges of about equal size, given sizes summed from 0."""
    inner = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], n_ranges + 1)[1:-1])
    return [slice(a, b) for a, b in pairwise([0, *inner.tolist(), len(cumulative) - 1])]


def _build_shard(
    corpus: Corpus, documents: slice, token_row: Ints, is_private: Bools, blocked: bool
) -> Shard:
    start = corpus.modelled_start
    positions = corpus.modelled[start[documents.start] : start[documents.stop]]
    document = corpus.tokens.document[positions] - np.int32(documents.start)
    word = corpus.words(positions)
    row, private = token_row[positions], is_private[positions]

    if private.all():
        cell: Ints = np.arange(len(positions))
    else:
        cell = _number_cells(document, word, row, np.where(private, positions + 1, 0))
    first = np.flatnonzero(np.diff(np.maximum.accumulate(cell), prepend=-1))
    count = np.bincount(cell, corpus.weights(positions)).astype(np.float32)

    side = _side(len(first)) if blocked else 1
    document_block, word_block = (
        _even_blocks(document[first], side),
        _even_blocks(word[first], side),
    )
    block = ((word_block - document_block) % side * side + document_block).astype(np.uint8)
    order = np.argsort(block, kind="stable")
    first, block = first[order], block[order]
    place = np.empty(len(order), dtype=np.int32)
    place[order] = np.arange(len(order))

    return Shard(
        documents=documents,
        document=document[first],
        word=word[first],
        count=count[order],
        row=row[first].astype(np.int32),
        private=np.cumsum(private[first], dtype=np.int32) * private[first],
        positions=positions,
        token_cell=place[cell],
        block_start=np.searchsorted(block, np.arange(side * side + 1)),
        side=side,
    )


def _number_cells(*keys: Ints) -> Ints:
    """Number the distinct combinations of keys in order of first appearance."""
    cell: Ints = keys[0].astype(np.int64)
    for position, key in enumerate(keys[1:]):
        if position == 0 or key.any():
            cell = pd.factorize(cell * (int(key.max(initial=0)) + 1) + key)[0]
    return cell


def _side(n_cells: int) -> int:
    """The largest power of two that leaves the blocks big enough."""
    side = 1
    while side < MAX_SIDE and n_cells >= _CELLS_PER_BLOCK * (2 * side) ** 2:
        side *= 2
    return side


def _even_blocks(item: Ints, side: int) -> Ints:
    """Per cell, the block of its document or word, so that blocks hold about as many cells."""
    cells = np.bincount(item)
    return ((np.cumsum(cells) - cells) * side // max(len(item), 1))[item]
