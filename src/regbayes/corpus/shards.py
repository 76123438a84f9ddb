"""Shards: whole documents, laid out for the sweep.

A **cell** is the tokens of one word in one document that no rule tells apart; they share one row
of topic probabilities. Cells are grouped in P x P blocks of documents by words. The P blocks of a
diagonal share no document and no word, so threads can sweep them at once. P follows from the
data alone, which is why the number of threads cannot change a result.

A cell is **steered** if a rule reaches it by class or privately, and else **plain**. Steered cells
come first, so that psi can be kept in full for them alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.corpus import Corpus
from regbayes.runtime.jit import jit
from regbayes.runtime.threads import Threads

MAX_SIDE = 8
_CELLS_PER_BLOCK = 8192  # smaller blocks cost more to hand to a thread than to sweep


class Block(NamedTuple):
    """Two ranges of cells."""

    steered: tuple[int, int]
    plain: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Shard:
    """Whole documents as cells: steered ones and then plain, each by block and in reading order."""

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
    diagonals: list[list[Block]]

    @property
    def side(self) -> int:
        return len(self.diagonals)

    @property
    def n_steered(self) -> int:
        return self.diagonals[-1][-1].steered[1]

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
    threads: Threads | None = None,
) -> list[Shard]:
    """Cut a corpus into shards of about equal size.

    `token_row` gives each token's row of potentials, and a token that `is_private` gets a cell
    to itself. Without `blocked` a shard is one block that counts as steered, so a document's cells
    lie together.
    """
    token_row = np.zeros(len(corpus.tokens), dtype=np.int32) if token_row is None else token_row
    is_private = np.zeros(len(corpus.tokens), dtype=bool) if is_private is None else is_private
    ranges = even_ranges(corpus.modelled_start, n_shards)
    return (threads or Threads()).map(
        lambda x: _build_shard(corpus, x, token_row, is_private, blocked), ranges
    )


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

    weight = corpus.weights(positions).astype(np.float32)
    cell, first, count = _number_cells(document, word, row, private, weight, corpus.n_words)
    document, word, row, private = document[first], word[first], row[first], private[first]

    side = _side(len(first)) if blocked else 1
    block = np.zeros(len(first), dtype=np.uint8)
    if blocked:
        document_block = _even_blocks(document, side)
        block = (_even_blocks(word, side) + np.uint8(side) - document_block) % np.uint8(side)
        block = block * np.uint8(side) + document_block
        block += ~(private | (row > 0)) * np.uint8(side * side)
        order = np.argsort(block, kind="stable")
        place = np.empty(len(order), dtype=np.int32)
        place[order] = np.arange(len(order), dtype=np.int32)
        cell = place[cell]
        document, word, count = document[order], word[order], count[order]
        row, private = row[order], private[order]

    edges = [0, *np.cumsum(np.bincount(block, minlength=2 * side * side)).tolist()]
    ranges = list(pairwise(edges))
    blocks = [Block(*x) for x in zip(ranges[: side * side], ranges[side * side :], strict=True)]
    zeros = np.zeros(len(word), np.int32)  # never written to, and so it takes no memory
    return Shard(
        documents=documents,
        document=document,
        word=word,
        count=count,
        row=row if row.any() else zeros,
        private=np.cumsum(private, dtype=np.int32) * private if private.any() else zeros,
        positions=positions,
        token_cell=cell,
        diagonals=[blocks[b : b + side] for b in range(0, side * side, side)],
    )


def _number_cells(
    document: Ints, word: Ints, row: Ints, private: Bools, weight: Floats, n_words: int
) -> tuple[Ints, Ints, Floats]:
    """Each token's cell, in order of first appearance; each cell's first token; and its count."""
    cell, first, earlier = (np.empty(len(word), np.int32) for _ in range(3))
    count, latest = np.zeros(len(word), np.float32), np.full(n_words, -1, np.int32)
    n_cells = _number_into(
        document, word, row, private, weight, cell, first, count, latest, earlier
    )
    return cell, first[:n_cells], count[:n_cells].copy()


@jit
def _number_into(
    document: Ints,
    word: Ints,
    row: Ints,
    private: Bools,
    weight: Floats,
    cell: Ints,
    first: Ints,
    count: Floats,
    latest: Ints,
    earlier: Ints,
) -> int:
    """Fill the arrays of `_number_cells`. `latest` and `earlier` link each word's cells."""
    n_cells, first_of_document = 0, 0
    for i in range(len(word)):
        if i and document[i] != document[i - 1]:
            first_of_document = n_cells
        found = -1 if private[i] else latest[word[i]]
        while found >= first_of_document and row[first[found]] != row[i]:
            found = earlier[found]
        if found < first_of_document:
            found, first[n_cells], n_cells = n_cells, i, n_cells + 1
            if not private[i]:
                earlier[found], latest[word[i]] = latest[word[i]], found
        cell[i] = found
        count[found] += weight[i]
    return n_cells


def _side(n_cells: int) -> int:
    """The largest power of two that leaves the blocks big enough."""
    side = 1
    while side < MAX_SIDE and n_cells >= _CELLS_PER_BLOCK * (2 * side) ** 2:
        side *= 2
    return side


def _even_blocks(item: Ints, side: int) -> Ints:
    """Per cell, the block of its document or word, so that blocks hold about as many cells."""
    cells = np.bincount(item)
    return ((np.cumsum(cells) - cells) * side // max(len(item), 1)).astype(np.uint8)[item]
