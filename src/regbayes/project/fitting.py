"""Fit a model to a corpus's partitions: one in memory, or many on disk or on a cluster."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes.corpus.batched import BatchedCorpus
from regbayes.corpus.on_cluster import ClusterCorpus, Preparer
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.estimators.base import Scorer, TopicModel, fit_with_hand_codes, prepare_by
from regbayes.formats.partitions import Partitions
from regbayes.project.leading import Leader
from regbayes.project.outputs import outputs_in_memory, streamed_outputs
from regbayes.project.scoring import RowsToScore, Scoring, for_a_task
from regbayes.runtime.progress import Progress
from regbayes.store.run_folder import CHECKPOINT
from regbayes.topics.memory_need import reserving_outputs
from regbayes.topics.settings import read_non_answers
from regbayes.topics.streaming.batches import Batches


class WorkLocation(NamedTuple):
    """Where a run does its work: in memory, on disk or on a cluster."""

    stream: bool | None = None
    """Keep the corpus on disk? By default, only if it is large."""
    folder: Path | None = None
    """For temporary files, and for a checkpoint."""
    leader: Leader | None = None
    """The cluster's leader, if its workers are to tokenise, encode, sweep, score and code."""


class LaterNeeds(NamedTuple):
    """What a run needs after its fit, so that the fit can check the memory beforehand."""

    measures_topics: bool = False
    most_bytes: float = math.inf
    """A fit in memory that is estimated to need more raises `TooLargeToHold`."""


class FittedPartitions(NamedTuple):
    corpus: BatchedCorpus | DiskCorpus
    scoring: Scoring
    """The scoring of the corpus's own rows, which has yet to be done."""


def fit_partitions(
    model: TopicModel,
    partitions: Partitions,
    place: WorkLocation,
    hand: pd.DataFrame | None = None,
    y: Any = None,
    demands: LaterNeeds = LaterNeeds(),  # noqa: B008
) -> FittedPartitions:
    """Fit `model`. `hand` has hand codes and model codes, indexed by row."""
    has_hand, leader = hand is not None, place.leader
    if partitions.is_in_memory:
        table = partitions[0].read()
        whole = BatchedCorpus.of(model.prepare(table.frame))
        outputs = partial(outputs_in_memory, demands.measures_topics, has_hand)
        with reserving_outputs(outputs, demands.most_bytes):
            scorer = fit_with_hand_codes(model, whole, y, hand)
        return FittedPartitions(whole, Scoring(model, partial(_as_scored, table.labels, scorer)))

    if place.folder is not None:
        model.set_params(checkpoint=place.folder / CHECKPOINT)
    if leader is None:
        corpus = model.prepare(Batches(x.read().frame for x in partitions))
        with reserving_outputs(partial(streamed_outputs, has_hand)):
            fit_with_hand_codes(model, corpus, y, hand)
        return FittedPartitions(
            corpus, Scoring(model, partial(_as_tokenised, partitions, corpus), hand)
        )

    note = f"Sharing {partitions.n_rows:,} documents out among the cluster's workers."
    Progress(enabled=True).note(note)
    model.set_params(client=leader.address, n_jobs=leader.n_threads or model.n_jobs)
    corpus = ClusterCorpus(partitions, _preparer(model), leader.cluster)
    fit_with_hand_codes(model, corpus, y, hand)
    return FittedPartitions(
        corpus, Scoring(model, lambda: map(RowsToScore.of, partitions), hand, leader.cluster)
    )


def _as_scored(labels: pd.DataFrame, scorer: Scorer) -> Iterator[RowsToScore]:
    first = 0
    for number, scores in enumerate(scorer()):
        rows = range(first, first := first + len(scores.lengths))
        own = labels[rows.start : rows.stop].reset_index(drop=True)
        yield RowsToScore.at_hand(number, rows, own, scores)


def _as_tokenised(partitions: Partitions, corpus: DiskCorpus) -> Iterator[RowsToScore]:
    for number, rows, read in partitions:
        yield RowsToScore.at_hand(number, rows, read().labels, corpus.take(np.array(rows)))


def _preparer(model: TopicModel) -> Preparer:
    prepare, reading = partial(prepare_by, for_a_task(model)), read_non_answers(model.non_answers)
    return Preparer(prepare, reading, model.text_column, model.rules.needs_tags)
