"""Score a corpus and write its tables a partition at a time, here or on a cluster's workers."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools
from regbayes.analysis.held_out import HiddenLabels, mark_held_out
from regbayes.analysis.missed import is_uncoded
from regbayes.estimators.base import TopicModel
from regbayes.formats.partitions import Partition
from regbayes.formats.table_output import PartWriter
from regbayes.hand_codes.files import HandCodes
from regbayes.project.excerpts import Excerpt, Excerpts, Selection
from regbayes.project.options import OutputFiles
from regbayes.project.tables import RowCount, open_tables, score_batch, table_of, warn_once
from regbayes.runtime.batch_warnings import held_back
from regbayes.runtime.cluster import Cluster
from regbayes.runtime.progress import Progress


@dataclass
class PartitionScorer:
    """Scores partitions, and passes on to `excerpts` and `hidden` what they need of each."""

    model: TopicModel
    partitions: Iterable[Partition]
    cluster: Cluster | None = None
    hand: HandCodes | None = None
    excerpts: Excerpts | None = None
    hidden: HiddenLabels | None = None
    n_coded: int = 0
    n_uncoded: int = 0
    """Of the `n_coded` rows that have text, those that the model gives none of the concepts."""

    def write(self, out: OutputFiles, may_quote: bool = True) -> RowCount:
        """Write the tables that have lines for each row. Each appears whole, or not at all."""
        n_rows = n_empty = 0
        held: list[Warning] = []
        with open_tables(out) as tables, Progress(enabled=True) as progress:
            progress.stage("Scoring from row 1", announce=False)
            for done in self._scored({name: x.parts for name, x in tables.items()}, may_quote):
                for name, lines in done.lines.items():
                    tables[name].append_written(lines)
                if self.excerpts and done.excerpt:
                    self.excerpts.add(done.excerpt)
                if self.hidden and done.held_out is not None:
                    self.hidden.add(done.held_out)
                held += done.held
                self.n_coded += done.n_coded
                self.n_uncoded += done.n_uncoded
                n_rows, n_empty = n_rows + done.rows.n_rows, n_empty + done.rows.n_empty
                progress.stage(f"Scoring from row {n_rows + 1:,}", announce=False)
        warn_once(held, n_rows)
        return RowCount(n_rows, n_empty)

    def _scored(self, writers: dict[str, PartWriter], may_quote: bool) -> Iterable[_Done]:
        shared, jobs = _Shared(self.model, writers, may_quote), map(self._job, self.partitions)
        if self.cluster is None:
            return (_score(shared, job) for job in jobs)
        return self.cluster.map(_score, shared._replace(model=for_a_task(self.model)), jobs)

    @cached_property
    def _labels(self) -> pd.DataFrame | None:
        return self.hand and self.hand.for_coder

    def _job(self, partition: Partition) -> _Job:
        rows, hand = slice(partition.rows.start, partition.rows.stop), None
        if (labels := self._labels) is not None:
            hand = labels[np.isin(labels.index, partition.rows)]
        selection = self.excerpts.selection(rows) if self.excerpts else None
        return _Job(partition, hand, selection, self.hidden.is_seen[rows] if self.hidden else None)


def for_a_task(model: TopicModel) -> TopicModel:
    """A copy that is quiet and takes one thread, since a worker runs a task on each of its own."""
    return copy(model).set_params(verbose=False, n_jobs=1)


class _Shared(NamedTuple):
    model: TopicModel
    writers: dict[str, PartWriter]
    may_quote: bool


class _Job(NamedTuple):
    partition: Partition
    hand: pd.DataFrame | None
    selection: Selection | None
    is_label_seen: Bools | None


class _Done(NamedTuple):
    rows: RowCount
    lines: dict[str, bytes]
    excerpt: Excerpt | None
    held_out: pd.Series | None
    n_coded: int
    n_uncoded: int
    held: list[Warning]


def _score(shared: _Shared, job: _Job) -> _Done:
    (model, writers, may_quote), (number, rows, read) = shared, job.partition
    documents, held_out = read(), None
    with held_back() as held:
        batch = score_batch(model, documents.labels, documents.frame, job.hand, rows.start)
    if job.is_label_seen is not None:
        held_out = mark_held_out(batch.coding, job.is_label_seen)
    lines = {x: writers[x].write(table_of(batch, x, may_quote), number) for x in writers}
    codes = batch.scores.out_of_sample()[1]
    return _Done(
        batch.row_count(),
        lines,
        job.selection and job.selection.of(batch),
        held_out,
        int(codes.notna().any(axis=1).sum()),
        int(is_uncoded(model.codebook_, codes).sum()),
        held,
    )
