"""A corpus file that is too large for memory: read and checked once, then kept on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from regbayes.formats.corpus_file import BATCH_CHARACTERS, BATCH_ROWS, CorpusFile, crossed_columns
from regbayes.runtime.memory import available_memory
from regbayes.store.disk_store import DiskStore

MOST_CHARACTERS, MOST_ROWS = 128_000_000, 1_000_000
"""Past either, a fit in memory would take gigabytes, and be no quicker."""
_BYTES_PER_CHARACTER, _BYTES_PER_ROW = 20, 1000  # to read and tokenise them

Wanted: TypeAlias = Mapping[str, Sequence[str]]
"""The names of columns, by the flag that gave them."""


def why_large(n_rows: int, n_characters: int) -> str:
    """Say why a corpus of this size is streamed on any machine, if it is."""
    if n_characters > MOST_CHARACTERS:
        return f"The corpus has over {MOST_CHARACTERS:,} characters."
    return f"The corpus has over {MOST_ROWS:,} rows." * (n_rows > MOST_ROWS)


def look_ahead(batches: Iterator[CorpusFile], has_limit: bool) -> tuple[str, Iterator[CorpusFile]]:
    """Say why a corpus cannot be read into memory, if it cannot. Also returns its batches.

    With `has_limit`, a large one cannot, whatever is free.
    Whether there is room to fit it is known only once it has been tokenised.
    """
    free, seen, n_rows, n_characters, why = available_memory(), [], 0, 0, ""
    for batch in batches:
        seen.append(batch)
        n_rows, n_characters = n_rows + len(batch.frame), n_characters + batch.n_characters
        if _BYTES_PER_CHARACTER * n_characters + _BYTES_PER_ROW * n_rows > free:
            why = f"Reading the corpus needs more than the {free / 1e9:,.2f} GB that are free."
        elif has_limit:
            why = why_large(n_rows, n_characters)
        if why:
            break
    return why, chain((seen.pop(0) for _ in range(len(seen))), batches)


def batches_of(table: CorpusFile) -> Iterator[CorpusFile]:
    """Cut a corpus into batches again, of about the size in which it was read."""
    sizes = sum(table.frame[name].map(len).to_numpy() for name in table.text_columns)
    filled = np.cumsum(np.maximum(sizes / BATCH_CHARACTERS, 1 / BATCH_ROWS)).astype(int)
    for first, stop in pairwise([*np.unique(filled, return_index=True)[1], len(filled)]):
        frame, labels = (x[first:stop].reset_index(drop=True) for x in (table.frame, table.labels))
        yield CorpusFile(frame, table.text_columns, labels)


class LargeCorpus:
    """A corpus kept on disk in batches, which can be gone through many times.

    `outline` has every row, but only the columns that the flags in `wanted` name.
    """

    def __init__(
        self,
        batches: Iterable[CorpusFile],
        path: Path,
        wanted: Wanted,
        folder: Path | None,
    ) -> None:
        self._store: DiskStore[CorpusFile] = DiskStore(folder)
        self.n_characters, outlines = 0, []
        for place, batch in enumerate(batches):
            outlines.append(outline_of(batch, path, wanted))
            self._store.put(place, batch)
            self.n_characters += batch.n_characters
        self.batch_sizes = list(map(len, outlines))
        frame = pd.concat(outlines, ignore_index=True)
        self.outline = CorpusFile(frame, batch.text_columns, batch.labels.iloc[:0].copy())

    def __iter__(self) -> Iterator[CorpusFile]:
        return map(self._store.get, self._store)

    def __getitem__(self, number: int) -> CorpusFile:
        return self._store.get(number)


def outline_of(batch: CorpusFile, path: Path, wanted: Wanted) -> pd.DataFrame:
    found = (crossed_columns(x, batch.frame, path, flag) for flag in wanted for x in wanted[flag])
    names = [name for own in found for name in own]
    return batch.frame[list(dict.fromkeys(names))].copy()
