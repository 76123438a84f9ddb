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

import pandas as pd

from regbayes.analysis.held_out import Folds, HeldOut, HiddenLabels, Target
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.estimators.logic_model import LogicModel
from regbayes.formats.corpus_file import CorpusFile
from regbayes.formats.large_corpus import batches_of, look_ahead, why_large
from regbayes.formats.parquet import is_parquet_folder
from regbayes.formats.partitions import Partitions
from regbayes.hand_codes.files import HandCodes
from regbayes.project import demo
from regbayes.project.excerpts import Excerpts
from regbayes.project.fitting import LaterNeeds, WorkLocation, fit_partitions
from regbayes.project.inputs import (
    ids_for,
    new_model,
    open_batches,
    partitioned,
    read_hand,
    wanted_columns,
)
from regbayes.project.leading import Leader, run_on_cluster
from regbayes.project.options import FitOptions, ReportOptions
from regbayes.project.redacted import check_nothing_private
from regbayes.project.results import FittedRun, RunResult, check_no_wave_is_lost, write_run
from regbayes.project.scoring import ScoredPart
from regbayes.project.study_runs import fit_study, is_study
from regbayes.runtime.progress import Listener, Progress, watched
from regbayes.shares.breakdowns import Splits
from regbayes.store.run_folder import check_destination
from regbayes.topics.room import NotEnoughMemory, TooLargeToHold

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
    path, out, address = options.source.path, options.out, _cluster_for(options)
    has_study, inputs = is_study(options), [path, *options.model.files, *options.hand.files]
    check_destination(out, inputs, bool(address) and is_parquet_folder(path), has_study)
    if options.report.is_redacted:
        check_nothing_private(out)
    check_no_wave_is_lost(out)
    with watched(listener, cancel), Progress(enabled=True):
        if has_study:
            return fit_study(options, address)
        options = replace(options, report=options.report.for_answers(options.source))
        run = partial(_run, title=options.study.title or title or path.name, credit=credit)
        if address is None:
            return run(options, None)
        return run_on_cluster(run, options, address, path, [out])._replace(folder=out)


def run_demo(
    out: Path, report: ReportOptions, listener: Listener | None = None, cancel: Event | None = None
) -> RunResult:
    """Fit the demo's codebook to State of the Union addresses."""
    check_destination(out, [])
    if report.is_redacted:
        check_nothing_private(out)
    check_no_wave_is_lost(out)
    with watched(listener, cancel), Progress(enabled=True) as progress:
        frame, rules = demo.demo_paragraphs(), demo.demo_codebook()
        progress.note(f"{demo.CREDIT}\n\n{rules}")
        table = CorpusFile(frame, ["text"], frame[["id", "year", "president", "party"]])
        model = LogicModel(demo.N_TOPICS, rules=rules, random_state=0, verbose=True)
        title = f"State of the Union paragraphs since {demo.FIRST_YEAR}"
        splits = Splits.of(frame, ["year", "party"], None, title, cluster="speech")
        fitted = _fit(model, Partitions.in_memory(table), WorkLocation(), splits)
        return write_run(fitted, out, splits, report, title, demo.CREDIT)


def _run(options: FitOptions, leader: Leader | None, title: str, credit: str) -> RunResult:
    """Read, fit and write a run. A large fit is streamed, unless the options decide.

    A streamed fit's results differ a little, so free memory may refuse a fit, but never decides.
    """
    source, out, report = options.source, options.out, options.report
    Progress(enabled=True).stage("Reading the corpus", announce=False)
    batches, own_files = open_batches(source)
    partitions, why = _read(batches, options, leader)
    table, place = partitions.outline, WorkLocation(options.stream, out, leader)
    model, target = new_model(table, source.path, own_files, options.model, options.target)
    splits = Splits.of(table.frame, report.by, report.weights, source.path, report.cluster)
    hand = read_hand(options.hand, ids_for(partitions, options.hand), model.rules)
    if target is not None:
        Progress(enabled=True).note(target.description)
    most_bytes = MOST_BYTES_IN_MEMORY if _may_stream(options) else math.inf
    while True:
        if not partitions.is_in_memory and leader is None:
            streaming = f"Streaming {partitions.n_rows:,} documents, with temporary files in {out}."
            Progress(enabled=True).note(f"{why} {streaming}".lstrip())
        try:
            supervision = target, options.target.n_folds
            fitted = _fit(model, partitions, place, splits, hand, *supervision, most_bytes)
            break
        except TooLargeToHold as error:
            why, partitions = str(error), _on_disk(batches_of(table), options)
            table = partitions.outline
        except (NotEnoughMemory, MemoryError) as error:
            shortage = getattr(error, "figures", "The memory ran out.")
            if partitions.is_in_memory:
                raise _refusal(shortage, options) from None
            raise RegBayesError(
                f"{shortage} That is with the corpus on disk. So {_SMALLER}"
            ) from None
    suffix = ".parquet" if leader and is_parquet_folder(source.path) else ".csv"
    return write_run(fitted, out, splits, report, title, credit, suffix)


def _read(
    batches: Iterator[CorpusFile], options: FitOptions, leader: Leader | None
) -> tuple[Partitions, str]:
    """The corpus, and why it is on disk if nobody asked for that."""
    if options.stream and options.model.method == "foldall":
        raise RegBayesError("--method foldall needs the corpus in memory. Leave out --stream.")
    if options.stream or leader:
        return _on_disk(batches, options, leader), ""
    shortage, batches = look_ahead(batches, has_limit=_may_stream(options))
    if not shortage:
        return Partitions.in_memory(CorpusFile.joined(list(batches))), ""
    if _may_stream(options):
        partitions = _on_disk(batches, options)
        if why := why_large(partitions.n_rows, partitions.n_characters):
            return partitions, why
    raise _refusal(shortage, options)


def _on_disk(
    batches: Iterator[CorpusFile], options: FitOptions, leader: Leader | None = None
) -> Partitions:
    wanted = wanted_columns(options.report, options.target.target)
    return partitioned(batches, options.source, wanted, options.out, leader)


def _fit(
    model: TopicModel,
    partitions: Partitions,
    place: WorkLocation,
    splits: Splits,
    hand: HandCodes | None = None,
    target: Target | None = None,
    n_folds: int = 5,
    most_bytes: float = math.inf,
) -> FittedRun:
    """Fit, and leave the scoring and any folds until the tables are written."""
    hidden = None if target is None or partitions.is_in_memory else HiddenLabels(target)
    y, has_topics = hidden.y if hidden else target and target.y, bool(splits.groups or hand)
    demands = LaterNeeds(has_topics, most_bytes)
    corpus, scoring = fit_partitions(model, partitions, place, hand and hand.for_coder, y, demands)
    held_out: HeldOut | None = hidden
    if isinstance(corpus, PreparedCorpus):
        excerpts = Excerpts.of_all(corpus, hand, has_topics or model.fit_.coder is None)
        if target is not None:
            held_out = Folds(model, corpus, target, n_folds, scoring.each(lambda _: _predictions))
    else:
        sizes = partitions.n_characters, model.n_components_
        excerpts = Excerpts.within_limits(len(corpus), hand, *sizes)
    return FittedRun(corpus, scoring, excerpts, held_out)


def _predictions(part: ScoredPart) -> pd.Series:
    return part.coding.documents.prediction.copy()


def _cluster_for(options: FitOptions) -> str | None:
    """The scheduler's address, if its workers are to do the whole run.

    They do only the sweeps where the corpus has to be in memory, as for a target's folds.
    """
    path, model = options.source.path, options.model
    if model.method != "cvb0" or path.suffix == ".words" or options.stream is False:
        return None
    has_folds = options.target.target is not None and not is_parquet_folder(path)
    return None if has_folds and not options.stream else model.client


def _may_stream(options: FitOptions) -> bool:
    return options.stream is not False and options.model.method == "cvb0"


def _refusal(shortage: str, options: FitOptions) -> RegBayesError:
    remedy = "Add --stream" if options.stream is None else "Give --stream in place of --no-stream"
    if options.model.method != "cvb0":
        remedy = "Leave out --method and add --stream"
    return RegBayesError(f"{shortage} {remedy}, so that the corpus stays on disk. Or {_SMALLER}")
