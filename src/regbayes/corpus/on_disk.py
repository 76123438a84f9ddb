"""A prepared corpus that is too large for memory, and so is kept on disk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Ints
from regbayes.corpus.boilerplate import Sample, learned, merged, sample_of
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.inputs import text_rows
from regbayes.corpus.prepared import PreparedCorpus, joined
from regbayes.corpus.reading import Reading
from regbayes.corpus.tokens import Tokens
from regbayes.errors import RegBayesError
from regbayes.runtime.cluster import Item, Result, Shared
from regbayes.store.disk_store import DiskStore


def with_reading(
    batches: Iterable[Any], text_column: str | Sequence[str], reading: Reading, folder: Path | None
) -> Iterator[tuple[Any, Reading]]:
    """Yield each batch with the reading settings learned from all. Texts wait on disk meanwhile."""
    waiting: DiskStore[Any] = DiskStore(folder)
    unread, others, n_rows = iter(batches), [], 0
    sample: Sample = []
    for number, X in enumerate(unread):
        X = list(X) if isinstance(X, Iterator) else X
        if (rows := text_rows(X, text_column)) is None:
            others.append(X)
            break
        sample, n_rows = merged([sample, sample_of(rows, n_rows)]), n_rows + len(rows)
        waiting.put(number, X if hasattr(X, "shape") else list(X))
    reading = learned(reading, sample)
    yield from ((X, reading) for X in chain(map(waiting.get, waiting), others, unread))


class BatchCounts(NamedTuple):
    """What stays in memory of a batch."""

    words: PreparedCorpus
    """The batch with its lexicon, but with no tokens."""
    frequency: Ints
    row_lengths: Ints

    @classmethod
    def of(cls, batch: PreparedCorpus) -> BatchCounts:
        tokens, nothing = batch.tokens, np.zeros(0, dtype=np.int32)
        kept = ("n_binary", "non_answers", "left_out", "reading", "tokenizer")
        empty = Tokens(tokens.lexicon, nothing, nothing, 1, **{x: getattr(tokens, x) for x in kept})
        words = PreparedCorpus(empty, pd.DataFrame(), batch.columns)
        return cls(words, tokens.frequency, batch.row_lengths)


class DiskCorpus:
    """Stores batches of rows. In memory it holds only each row's length and each word's count.

    The batches are not asked for until `read`, so that a fit can first check what is quick to.
    """

    def __init__(self, batches: Iterable[PreparedCorpus], folder: Path | None = None) -> None:
        self._unread, self._folder = iter(batches), folder
        self._edges = [0]
        self._lengths: list[Ints] = [np.zeros(0, dtype=np.int64)]
        self._counts: Counter[str] = Counter()
        self._first: PreparedCorpus | None = None
        self._n_binary = 0
        self._non_answers: Counter[str] = Counter()
        self._left_out: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._edges[-1]

    @property
    def row_lengths(self) -> Ints:
        """Tokens per row, stop words included."""
        self._lengths = [np.concatenate(self._lengths)]
        return self._lengths[0]

    def read(self) -> Iterator[int]:
        """Store the batches that are still unread, and yield the number of rows after each."""
        for batch in filter(len, self._unread):
            if not len(self):
                self._batches: DiskStore[PreparedCorpus] = DiskStore(self._folder)
                self._texts: DiskStore[list[str] | None] = DiskStore(self._folder)
            tokens = replace(batch.tokens, tokenizer=None)
            metadata = batch.metadata.set_axis(batch.metadata.index + len(self))
            self._batches.put(
                len(self), replace(batch, tokens=tokens, metadata=metadata, texts=None)
            )
            self._texts.put(len(self), batch.texts)
            self._add(BatchCounts.of(batch))
            yield len(self)

    def word_counts(self) -> PreparedCorpus:
        """One document with each distinct word, weighted by its count, to choose a vocabulary."""
        if self._first is None:
            raise RegBayesError("The corpus has no documents. Were its batches read before?")
        first, columns = self._first.tokens, self._first.columns
        lexicon = sorted(self._counts) if columns is None else first.lexicon
        word = np.arange(len(lexicon), dtype=np.int32)
        tokens = replace(
            first,
            lexicon=lexicon,
            word=word,
            document=np.zeros_like(word),
            sentence=word if columns is None else None,
            weight=np.array([self._counts[x] for x in columns or lexicon], dtype=float),
            n_binary=self._n_binary,
            non_answers=self._non_answers,
            left_out=self._left_out,
        )
        return PreparedCorpus(tokens, pd.DataFrame(index=[0]), columns)

    def take(self, rows: Ints, with_texts: bool = True) -> PreparedCorpus:
        """These rows, which must ascend, in memory."""
        assert self._first is not None
        cuts, pieces = np.searchsorted(rows, self._edges).tolist(), []
        for start, (first, stop) in zip(self._edges, pairwise(cuts), strict=False):
            if first < stop:
                texts = self._texts.get(start) if with_texts else None
                batch = replace(self._batches.get(start), texts=texts)
                pieces.append(batch.take(rows[first:stop] - start))
        whole = joined(pieces)
        return replace(whole, tokens=replace(whole.tokens, tokenizer=self._first.tokens.tokenizer))

    def later(self, rows: Ints) -> Callable[[], PreparedCorpus]:
        """Return a function that gives these rows without their texts, in any process."""
        return partial(joined, [self.take(rows, with_texts=False)])

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` for each item, working wherever the rows are read."""
        return (function(shared, item) for item in items)

    def spread(self, encoder: Encoder) -> Encoder:
        """Return an encoder that runs wherever the rows are read."""
        return encoder

    def ranges(self, most_tokens: int, most_rows: int, at_least: int = 1) -> Iterator[Ints]:
        """Split all the rows into ranges of about equal size, whatever batches they came in."""
        size = np.cumsum(np.maximum(self.row_lengths / most_tokens, 1 / most_rows))
        bounds = np.linspace(0, size[-1], max(int(np.ceil(size[-1])), at_least) + 1)[1:-1]
        edges = sorted({0, *np.searchsorted(size, bounds, side="right").tolist(), len(self)})
        return (np.arange(*span) for span in pairwise(edges))

    def _add(self, batch: BatchCounts) -> None:
        tokens, columns = batch.words.tokens, batch.words.columns
        self._first = batch.words if self._first is None else self._first
        if columns != self._first.columns:
            raise RegBayesError(
                "The batches must all be text, or all be count matrices with the same columns."
            )
        self._n_binary += tokens.n_binary
        self._non_answers += tokens.non_answers
        self._left_out += tokens.left_out
        words = columns or tokens.lexicon
        self._counts.update(dict(zip(words, batch.frequency.tolist(), strict=True)))
        self._lengths.append(batch.row_lengths)
        self._edges.append(len(self) + len(batch.row_lengths))
