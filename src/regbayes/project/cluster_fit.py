"""A fit in which a cluster's workers tokenise, encode, sweep, score and code."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from regbayes.analysis.held_out import HiddenLabels
from regbayes.corpus.on_cluster import ClusterCorpus, Preparer
from regbayes.estimators.base import TopicModel, fit_with_hand_codes, prepare_by
from regbayes.formats.parquet import is_parquet_folder
from regbayes.project.excerpts import Excerpts
from regbayes.project.inputs import (
    ids_for,
    new_model,
    open_batches,
    partitioned,
    read_hand,
    wanted_columns,
)
from regbayes.project.leading import Seat
from regbayes.project.options import FitOptions
from regbayes.project.partition_tables import PartitionScorer, for_a_task
from regbayes.project.results import FittedRun, RunResult, write_run
from regbayes.runtime.progress import Progress
from regbayes.shares.breakdowns import Splits
from regbayes.store.run_folder import CHECKPOINT
from regbayes.topics.settings import read_non_answers


def is_all_on_cluster(options: FitOptions) -> bool:
    """Otherwise only the sweeps are, as where folds for a target need the corpus in memory."""
    path, model = options.source.path, options.model
    if model.client is None or model.method != "cvb0" or path.suffix == ".words":
        return False
    if options.stream is None:
        return options.target.target is None or is_parquet_folder(path)
    return options.stream


def fit_on_cluster(options: FitOptions, seat: Seat, title: str, credit: str) -> RunResult:
    source, out, report = options.source, options.out, options.report
    progress = Progress(enabled=True)
    progress.stage("Reading the corpus", announce=False)
    wanted = wanted_columns(report, options.target.target)
    partitions = partitioned(open_batches(source)[0], source, wanted, out, seat)
    table = partitions.stored.outline
    chosen = replace(
        options.model, client=seat.address, n_jobs=seat.n_threads or options.model.n_jobs
    )
    model, target = new_model(table, source.path, None, chosen, options.target, out / CHECKPOINT)
    splits = Splits.of(table.frame, report.by, report.weights, source.path, report.cluster)
    hand = read_hand(options.hand, ids_for(partitions, options.hand), model.rules)
    if target is not None:
        progress.note(target.description)
    progress.note(f"Sharing {len(table.frame):,} documents out among the cluster's workers.")

    corpus = ClusterCorpus(partitions, _preparer(model), seat.cluster)
    hidden = target and HiddenLabels(target)
    fit_with_hand_codes(model, corpus, hidden and hidden.y, hand and hand.for_coder)
    sizes = partitions.n_characters, model.n_components_
    excerpts = Excerpts.within_limits(len(corpus), hand, *sizes)
    scorer = PartitionScorer(model, partitions, seat.cluster, hand, excerpts, hidden)
    results = FittedRun(model, corpus, scorer.write, excerpts)
    if hidden is not None:
        results = results._replace(target=target, held_out=partial(hidden.score, model, corpus))
    suffix = ".parquet" if is_parquet_folder(source.path) else ".csv"
    return write_run(results, out, splits, report, title, credit, suffix)


def _preparer(model: TopicModel) -> Preparer:
    prepare, reading = partial(prepare_by, for_a_task(model)), read_non_answers(model.non_answers)
    return Preparer(prepare, reading, model.text_column, model.rules.needs_tags)
