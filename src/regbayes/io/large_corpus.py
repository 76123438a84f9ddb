"""A corpus file that is too large for memory: read and checked once, then kept on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from regbayes._memory import available_memory
from regbayes.io.corpus_file import CorpusFile, find_column
from regbayes.io.disk_store import DiskStore

MOST_CHARACTERS = 128_000_000
"""A fit in memory takes about 2 GB for this much text."""
_BYTES_PER_CHARACTER = 40  # with room for many topics

Wanted: TypeAlias = Mapping[str, Sequence[str]]
"""The names of columns, by the flag that gave them."""


def look_ahead(batches: Iterator[CorpusFile]) -> tuple[bool, Iterator[CorpusFile]]:
    """Tell whether a corpus is too large for memory, and return all its batches again."""
    room, seen = min(MOST_CHARACTERS, available_memory() // _BYTES_PER_CHARACTER), []
    for batch in batches:
        seen.append(batch)
        if (room := room - batch.n_characters) < 0:
            break
    return room < 0, chain((seen.pop(0) for _ in range(len(seen))), batches)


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
    names = [find_column(x, batch.frame, path, flag) for flag in wanted for x in wanted[flag]]
    return batch.frame[list(dict.fromkeys(names))].copy()
