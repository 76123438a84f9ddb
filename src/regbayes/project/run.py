"""Run a fit from files to a folder.

A run reports its progress to `listener`, and raises `Cancelled` soon after `cancel` is set.
A run that is cancelled or fails leaves the earlier results as they were.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd

from regbayes.analysis.held_out import HeldOutScore, HiddenLabels, Target, held_out_predictions
from regbayes.corpus.batched import BatchedCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import Scorer, TopicModel, fit_with_hand_codes
from regbayes.estimators.logic_model import LogicModel
from regbayes.formats.corpus_file import CorpusFile
from regbayes.formats.large_corpus import LargeCorpus, batches_of, look_ahead, why_large
from regbayes.formats.parquet import is_parquet_folder
from regbayes.hand_codes.files import HandCodes
from regbayes.project import demo
from regbayes.project.cluster_fit import fit_on_cluster, is_all_on_cluster
from regbayes.project.excerpts import Excerpts
from regbayes.project.inputs import ids_for, new_model, open_batches, read_hand, stored
from regbayes.project.leading import run_on_cluster
from regbayes.project.options import (
    FitOptions,
    ReportOptions,
)
from regbayes.project.outputs import outputs_in_memory, streamed_outputs
from regbayes.project.redacted import check_nothing_private
from regbayes.project.results import FittedRun, RunResult, check_no_wave_is_lost, write_run
from regbayes.project.study_runs import fit_study, is_study
from regbayes.project.tables import ScoredBatch, scored, write_tables
from regbayes.runtime.batch_warnings import held_back
from regbayes.runtime.progress import Listener, Progress, watched
from regbayes.shares.breakdowns import Splits
from regbayes.store.run_folder import (
    CHECKPOINT,
    check_destination,
)
from regbayes.topics.memory_need import followed_by
from regbayes.topics.room import NotEnoughMemory, TooLargeToHold
from regbayes.topics.streaming.batches import Batches

MOST_BYTES_IN_MEMORY = 4e9
"""A fit that is estimated to need more is streamed."""
_SMALLER = "use fewer topics or a higher --min-count, or free some memory."


def run_fit(
    options: FitOptions,
    listener: Listener | None = None,
    cancel: Event | None = None,
    title: str = "",
    credit: str = "",
) -> RunResult:
    """Read the corpus, fit it, and write the model, its tables and its report.

    The report's `title` is by default the corpus's name, and `credit` says whose text it is.
    """
    path, out, report = options.source.path, options.out, options.report
    inputs = [path, *options.model.files, *options.hand.files]
    has_study = is_study(options)
    writes_parquet = is_all_on_cluster(options) and is_parquet_folder(path)
    check_destination(out, inputs, writes_parquet, has_study)
    if report.is_redacted:
        check_nothing_private(out)
    check_no_wave_is_lost(out)
    title = options.study.title or title
    with watched(listener, cancel), Progress(enabled=True) as progress:
        if has_study:
            return fit_study(options)
        options = replace(options, report=(report := report.for_answers(options.source)))
        if (address := options.model.client) and is_all_on_cluster(options):
            fit = partial(fit_on_cluster, title=title or path.name, credit=credit)
            return run_on_cluster(fit, options, address, path, [out])._replace(folder=out)
        results, splits = _fit(options, progress)
        return write_run(results, out, splits, report, title or path.name, credit)


def _fit(options: FitOptions, progress: Progress) -> tuple[FittedRun, Splits]:
    """Stream a large fit, unless the options decide.

    A streamed fit's results differ a little, so free memory may refuse a fit, but never decides.
    """
    path, out, report = options.source.path, options.out, options.report
    progress.stage("Reading the corpus", announce=False)
    batches, own_files = open_batches(options.source)
    may_stream, why = _may_stream(options), ""
    if not options.stream:
        why, batches = look_ahead(batches, has_limit=may_stream)
    if why and not may_stream:
        raise _refusal(why, options)
    store = partial(stored, path=path, folder=out, report=report, target=options.target.target)
    large = store(batches) if options.stream or why else None
    if large and why:
        shortage, why = why, why_large(len(large.outline.frame), large.n_characters)
        if not why:
            raise _refusal(shortage, options)
    table = large.outline if large else CorpusFile.joined(list(batches))
    checkpoint = out / CHECKPOINT if large else None
    model, target = new_model(table, path, own_files, options.model, options.target, checkpoint)
    splits = Splits.of(table.frame, report.by, report.weights, path, report.cluster)
    hand = read_hand(options.hand, ids_for(large or [table], options.hand), model.rules)
    if target is not None:
        progress.note(target.description)
    if large is None:
        folds, most = options.target.n_folds, MOST_BYTES_IN_MEMORY if may_stream else math.inf
        try:
            return _fit_in_memory(model, table, splits, hand, target, folds, most), splits
        except TooLargeToHold as error:
            why = str(error)
        except NotEnoughMemory as error:
            raise _refusal(error.figures, options) from None
        except MemoryError:
            raise _refusal("The memory ran out.", options) from None
        large = store(batches_of(table))
        table = large.outline
        model.set_params(checkpoint=out / CHECKPOINT)
    streaming = f"Streaming {len(table.frame):,} documents, with temporary files in {out}."
    progress.note(f"{why} {streaming}".lstrip())
    try:
        return _fit_streamed(model, large, hand, target), splits
    except NotEnoughMemory as error:
        raise RegBayesError(
            f"{error.figures} That is with the corpus on disk. So {_SMALLER}"
        ) from None


def _may_stream(options: FitOptions) -> bool:
    return options.stream is not False and options.model.method == "cvb0"


def _refusal(shortage: str, options: FitOptions) -> RegBayesError:
    remedy = "Add --stream" if options.stream is None else "Give --stream in place of --no-stream"
    if options.model.method != "cvb0":
        remedy = "Leave out --method and add --stream"
    return RegBayesError(f"{shortage} {remedy}, so that the corpus stays on disk. Or {_SMALLER}")


def run_demo(
    out: Path, report: ReportOptions, listener: Listener | None = None, cancel: Event | None = None
) -> RunResult:
    """Fit the demo's codebook to State of the Union addresses."""
    check_destination(out, [])
    if report.is_redacted:
        check_nothing_private(out)
    with watched(listener, cancel), Progress(enabled=True) as progress:
        frame, rules = demo.demo_paragraphs(), demo.demo_codebook()
        progress.note(f"{demo.CREDIT}\n\n{rules}")
        table = CorpusFile(frame, ["text"], frame[["id", "year", "president", "party"]])
        model = LogicModel(demo.N_TOPICS, rules=rules, random_state=0, verbose=True)
        title = f"State of the Union paragraphs since {demo.FIRST_YEAR}"
        splits = Splits.of(frame, ["year", "party"], None, title, cluster="speech")
        results = _fit_in_memory(model, table, splits)
        return write_run(results, out, splits, report, title, demo.CREDIT)


def _fit_in_memory(
    model: TopicModel,
    table: CorpusFile,
    splits: Splits,
    hand: HandCodes | None = None,
    target: Target | None = None,
    n_folds: int = 5,
    most_bytes: float = math.inf,
) -> FittedRun:
    """Fit, and leave the scoring and the folds until the batches are asked for."""
    corpus, held_out_scores = BatchedCorpus.of(model.prepare(table.frame)), list[HeldOutScore]()
    y, values = target and target.y, hand and hand.for_coder
    has_topics = bool(splits.groups) or hand is not None
    with followed_by(partial(outputs_in_memory, has_topics, hand is not None), most_bytes):
        scorer = fit_with_hand_codes(model, corpus, y, values)

    def with_held_out(target: Target) -> Iterator[ScoredBatch]:
        with held_back():  # the last pass over the rows gives these warnings
            predictions = [scores.coding().documents.prediction.copy() for scores in scorer()]
            fitted, first = pd.concat(predictions, ignore_index=True), 0
            held_out, score = held_out_predictions(model, corpus, target, fitted, n_folds)
        held_out_scores.append(score)
        for batch in _labelled(table, scorer):
            own = held_out[first : (first := first + len(batch.labels))]
            batch.coding.documents.insert(4, "prediction_heldout", own.reset_index(drop=True))
            yield batch

    excerpts = Excerpts.of_all(corpus, hand, has_topics or model.fit_.coder is None)
    if target is None:
        write_rows = partial(write_tables, excerpts.gather(_labelled(table, scorer)))
        return FittedRun(model, corpus, write_rows, excerpts)
    write_rows = partial(write_tables, excerpts.gather(with_held_out(target)))
    return FittedRun(model, corpus, write_rows, excerpts, target, held_out_scores.pop)


def _labelled(table: CorpusFile, scorer: Scorer) -> Iterator[ScoredBatch]:
    first = 0
    for scores in scorer():
        labels = table.labels[first : (first := first + len(scores.lengths))]
        yield ScoredBatch.of(labels.reset_index(drop=True), scores)


def _fit_streamed(
    model: TopicModel, large: LargeCorpus, hand: HandCodes | None, target: Target | None
) -> FittedRun:
    corpus, hidden = model.prepare(Batches(x.frame for x in large)), target and HiddenLabels(target)
    with followed_by(partial(streamed_outputs, hand is not None)):
        fit_with_hand_codes(model, corpus, hidden and hidden.y, hand and hand.for_coder)

    def stored_batches() -> Iterator[tuple[pd.DataFrame, PreparedCorpus]]:
        first = 0
        for batch in large:
            yield batch.labels, corpus.take(np.arange(first, first := first + len(batch.labels)))

    batches = scored(model, stored_batches(), hand)
    excerpts = Excerpts.within_limits(len(corpus), hand, large.n_characters, model.n_components_)
    if hidden is not None:
        batches = (batch._replace(coding=hidden.mark(batch.coding)) for batch in batches)
    results = FittedRun(model, corpus, partial(write_tables, excerpts.gather(batches)), excerpts)
    if hidden is None:
        return results
    return results._replace(target=target, held_out=partial(hidden.score, model, corpus))
