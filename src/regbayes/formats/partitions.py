"""A corpus file in partitions, each of which can be sent to a cluster's worker and read there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from regbayes.formats import corpus_file
from regbayes.formats.corpus_file import CorpusFile, RepeatedIds, batch_of
from regbayes.formats.large_corpus import LargeCorpus, Wanted, outline_of
from regbayes.formats.parquet import ParquetSlice, parquet_slices
from regbayes.runtime.cluster import Cluster
from regbayes.runtime.progress import Progress


class Partition(NamedTuple):
    number: int
    rows: range
    read: Callable[[], CorpusFile]


def in_partitions(batches: Iterable[CorpusFile]) -> Iterator[Partition]:
    """Each batch as a partition that carries its rows with it."""
    first = 0
    for number, batch in enumerate(batches):
        rows = range(first, first := first + len(batch.labels))
        yield Partition(number, rows, partial(CorpusFile, *batch))


class Partitions:
    """The partitions of a corpus, with what has to be known of all its rows before any is coded.

    Attributes:
        stored: the rows' ids and the wanted columns, and their text only if it was read here.
        outline: every row, with at least the wanted columns.
    """

    def __init__(
        self,
        stored: LargeCorpus | list[CorpusFile],
        n_characters: int,
        readers: Sequence[Callable[[], CorpusFile]] = (),
    ) -> None:
        self.stored, self.n_characters, self._readers = stored, n_characters, readers
        self.is_in_memory = isinstance(stored, list)
        if isinstance(stored, list):
            self.outline, self._rows = stored[0], _ranges([len(stored[0].frame)])
        else:
            self.outline, self._rows = stored.outline, _ranges(stored.batch_sizes)
        self.n_rows = len(self.outline.frame)

    @classmethod
    def in_memory(cls, table: CorpusFile) -> Partitions:
        """The whole corpus as one partition."""
        return cls([table], table.n_characters)

    @classmethod
    def on_disk(
        cls, batches: Iterable[CorpusFile], path: Path, wanted: Wanted, folder: Path | None
    ) -> Partitions:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        stored = LargeCorpus(batches, path, wanted, folder)
        return cls(stored, stored.n_characters)

    @classmethod
    def of_parquet(
        cls, table: ParquetCorpus, wanted: Wanted, folder: Path | None, cluster: Cluster
    ) -> Partitions:
        """Partitions that say only where their rows are. The workers check every row first."""
        sizes = corpus_file.BATCH_ROWS, corpus_file.BATCH_CHARACTERS
        slices = parquet_slices(table.path, "corpus", *sizes)
        rows = _ranges([len(x.rows) for x in slices])
        readers = [partial(table.read, x, own.start) for x, own in zip(slices, rows, strict=True)]
        characters, repeats = [], RepeatedIds()

        def outlines() -> Iterator[CorpusFile]:
            for outline, n_characters in cluster.map(_read_outline, (table.path, wanted), readers):
                repeats.note(outline.labels.iloc[:, 0])
                characters.append(n_characters)
                Progress(enabled=True).advance(len(characters) / len(readers))
                yield outline
            repeats.warn()

        stored = cls.on_disk(outlines(), table.path, wanted, folder).stored
        return cls(stored, sum(characters), readers)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Partition]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Partition:
        read = self._readers[number] if self._readers else partial(CorpusFile, *self.stored[number])
        return Partition(number, self._rows[number], read)


class ParquetCorpus(NamedTuple):
    """A Parquet file or folder, and which of its columns are which."""

    path: Path
    text: Sequence[str]
    id_column: str | None
    keep: Sequence[str]

    def read(self, rows: ParquetSlice, n_earlier: int) -> CorpusFile:
        return batch_of(rows.open("corpus").frame(), *self, n_earlier)


def _ranges(sizes: Sequence[int]) -> list[range]:
    return [range(*span) for span in pairwise(accumulate(sizes, initial=0))]


def _read_outline(
    shared: tuple[Path, Wanted], read: Callable[[], CorpusFile]
) -> tuple[CorpusFile, int]:
    batch = read()
    frame = outline_of(batch, *shared)
    blank = {name: "" for name in batch.text_columns if name not in frame}
    return batch._replace(frame=frame.assign(**blank)), batch.n_characters
