"""A corpus that a cluster's workers read and tokenise, a partition at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.corpus.boilerplate import Sample, learned, merged, sample_of
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.inputs import text_rows
from regbayes.corpus.on_disk import BatchCounts, DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus, joined
from regbayes.corpus.reading import Reading
from regbayes.formats.partitions import Partition, Partitions
from regbayes.runtime.cluster import Cluster, Item, Result, Shared
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

_TEXTS_A_TASK = 1024


class Preparer(NamedTuple):
    prepare_by: Callable[[Reading, pd.DataFrame], PreparedCorpus]
    reading: Reading
    text_column: str | Sequence[str]
    needs_whole_partitions: bool
    """Whether text is tagged depends on its language, which a few rows may not tell."""

    def prepare(self, frame: pd.DataFrame) -> PreparedCorpus:
        return self.prepare_by(self.reading, frame)


class ClusterCorpus(DiskCorpus):
    """Tokenises rows again whenever they are wanted, so that a lost worker takes none with it."""

    def __init__(self, partitions: Partitions, preparer: Preparer, cluster: Cluster) -> None:
        super().__init__([])
        self._partitions, self._preparer, self._cluster = partitions, preparer, cluster

    def read(self) -> Iterator[int]:
        if (reading := self._preparer.reading).has_to_learn:
            sample = merged(self.map(_sample, self._preparer.text_column, self._partitions))
            self._preparer = self._preparer._replace(reading=learned(reading, sample))
        for counts in self.map(_count_words, self._preparer, () if len(self) else self._partitions):
            self._add(counts)
            yield len(self)

    def take(self, rows: Ints, with_texts: bool = True) -> PreparedCorpus:
        wanted = ([x] for x in self._wanted(rows))
        return joined(list(self.map(_tokenise, (self._preparer, with_texts), wanted)))

    def later(self, rows: Ints) -> Callable[[], PreparedCorpus]:
        return partial(_tokenise, (self._preparer, False), list(self._wanted(rows)))

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        return self._cluster.map(function, shared, items)

    def spread(self, encoder: Encoder) -> Encoder:
        return _SpreadEncoder(encoder, self._cluster)

    def _wanted(self, rows: Ints) -> Iterator[_Wanted]:
        for number, (first, stop) in enumerate(pairwise(np.searchsorted(rows, self._edges))):
            if first < stop:
                yield self._partitions[number], rows[first:stop]


class _SpreadEncoder(Encoder):
    """Shares the texts out among the workers."""

    def __init__(self, encoder: Encoder, cluster: Cluster) -> None:
        self._encoder, self._cluster = encoder, cluster
        self.name, self.checksum = encoder.name, encoder.checksum

    def _as_read(self, text: str) -> str:
        return text

    def _encode_distinct(self, texts: list[str], threads: Threads, progress: Progress) -> Floats:
        if len(texts) <= _TEXTS_A_TASK:
            return self._encoder.encode(texts, threads, progress)
        progress.stage(f"Encoding {len(texts):,} texts")
        starts, vectors = range(0, len(texts), _TEXTS_A_TASK), []
        blocks = (texts[first : first + _TEXTS_A_TASK] for first in starts)
        for block in self._cluster.map(_encode, self._encoder, blocks):
            vectors.append(block)
            progress.advance(len(vectors) / len(starts))
        return np.vstack(vectors)


_Wanted: TypeAlias = tuple[Partition, Ints]


def _sample(text_column: str | Sequence[str], partition: Partition) -> Sample:
    return sample_of(text_rows(partition.read().frame, text_column) or [], partition.rows.start)


def _count_words(preparer: Preparer, partition: Partition) -> BatchCounts:
    return BatchCounts.of(preparer.prepare(partition.read().frame))


def _tokenise(how: tuple[Preparer, bool], wanted: Sequence[_Wanted]) -> PreparedCorpus:
    (preparer, with_texts), pieces = how, []
    for partition, rows in wanted:
        frame, own = partition.read().frame, rows - partition.rows.start
        if preparer.needs_whole_partitions:
            piece = preparer.prepare(frame).take(own)
        else:
            piece = preparer.prepare(frame.iloc[own])
        metadata = piece.metadata.set_axis(rows[piece.tokens.document_row])
        pieces.append(replace(piece, metadata=metadata, texts=piece.texts if with_texts else None))
    return joined(pieces)


def _encode(encoder: Encoder, texts: list[str]) -> Floats:
    return encoder.encode(texts, Threads(), Progress(enabled=False))
