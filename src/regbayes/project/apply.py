"""Apply a saved model to a corpus, with the same progress and cancelling as a fit."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from threading import Event

from regbayes.analysis.uncoded import is_unusual
from regbayes.coding.scores import NO_TONE
from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.estimators.base import TopicModel
from regbayes.formats.answers import files_own
from regbayes.formats.partitions import Partition, in_partitions
from regbayes.formats.table_output import is_parquet_output
from regbayes.project.destinations import writing_to
from regbayes.project.excerpts import Excerpts
from regbayes.project.inputs import (
    ids_for,
    open_saved,
    partitioned,
    read_hand,
    study_beside,
    wanted_columns,
)
from regbayes.project.leading import Leader, run_on_cluster
from regbayes.project.options import (
    ApplyOptions,
    HandCodeOptions,
)
from regbayes.project.scoring import RowsToScore, Scoring
from regbayes.project.tables import RowCount, write_tables
from regbayes.report.sentences import how_to_correct
from regbayes.runtime.progress import Listener, Progress, watched
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import Measurement
from regbayes.store.run_folder import (
    model_file,
)
from regbayes.store.writing import write_csv


def run_apply(
    options: ApplyOptions, listener: Listener | None = None, cancel: Event | None = None
) -> RowCount:
    """Score a corpus with a saved model, a batch at a time. Hand codes win, but do not teach."""
    source = options.source
    if not (source.text or source.questions) and (study := study_beside(options.model)):
        source = replace(source, questions=study.columns.answers.questions)
        options = replace(options, source=source)
    if options.out.shares:
        options = replace(options, report=options.report.for_answers(options.source))
    _check_apply(options)
    with watched(listener, cancel):
        if options.client is None:
            return _apply(options, None)
        outputs = [path for path in vars(options.out).values() if path]
        return run_on_cluster(_apply, options, options.client, options.source.path, outputs)


def _apply(options: ApplyOptions, leader: Leader | None) -> RowCount:
    with writing_to("apply", vars(options.out).values()):
        return _score_and_write(options, leader)


def _score_and_write(options: ApplyOptions, leader: Leader | None) -> RowCount:
    source, out, report = options.source, options.out, options.report
    model, batches = open_saved(options.model, source)
    if (out.tones or out.tone_shares) and model.fit_.tone is None:
        raise RegBayesError(NO_TONE)
    model.set_params(verbose=True)
    if source.questions:
        own = partial(files_own, answers=(first := next(batches)).frame)
        by, cluster = [own(x) for x in report.by], report.cluster and own(report.cluster)
        report, batches = replace(report, by=by, cluster=cluster), chain([first], batches)
    partitions: Iterable[Partition] = in_partitions(batches)
    hand, excerpts = None, None
    if out.shares or options.hand != HandCodeOptions() or (leader and leader.is_on_a_worker):
        partitions = every = partitioned(batches, source, wanted_columns(report), None, leader)
        frame = every.outline.frame
        splits = Splits.of(frame, report.by, report.weights, source.path, report.cluster)
        hand = read_hand(options.hand, ids_for(every, options.hand), model.codebook_)
        if out.shares:
            excerpts = Excerpts.within_limits(len(frame), hand, None, model.n_components_)
    parts = partial(map, RowsToScore.of, partitions)
    scoring = Scoring(model, parts, hand and hand.for_coder, leader and leader.cluster)
    rows = write_tables(scoring, out, excerpts=excerpts)
    if model.made_with_:
        Progress(enabled=True).note(model.made_with_)
    _warn_of_gaps(model, rows.n_uncoded, rows.n_with_text)
    if excerpts is not None:
        _write_shares(excerpts.measurement(splits), excerpts.note, options)
    return rows


def _write_shares(measured: Measurement, note: str, options: ApplyOptions) -> None:
    out, notes = options.out, [note]
    if out.prevalence is not None:
        write_csv(measured.prevalence(), out.prevalence)
    if out.changes is not None:
        write_csv(measured.changes(), out.changes)
    if out.tone_shares is not None:
        assert measured.tones is not None
        write_csv(measured.tones, out.tone_shares)
        notes.append("The shares of tones do not allow for the model's mistakes.")
    if (out.prevalence or out.changes) and not measured.whole.corrected:
        remedy = how_to_correct(options.model.path, options.source.path, "apply")
        notes.append(
            f"The shares are uncorrected: they do not allow for the model's mistakes. {remedy}"
        )
    for text in filter(None, notes):
        Progress(enabled=True).note(text)


def _warn_of_gaps(model: TopicModel, n_uncoded: int, n_rows: int) -> None:
    """Warn if the codebook misses more of the rows than usual."""
    if (usual := model.fit_.uncoded_share) is not None and is_unusual(n_uncoded, n_rows, usual):
        warnings.warn(
            f"{n_uncoded / n_rows:.0%} of these documents got none of the concepts, against "
            f"{usual:.0%} of those that the model was fitted to. They may have themes that the "
            "codebook lacks: fit this corpus, and read 'What the codebook misses' in its report.",
            RegBayesWarning,
            stacklevel=2,
        )


def _check_apply(options: ApplyOptions) -> None:
    outputs = [path for path in vars(options.out).values() if path]
    inputs = {model_file(options.model.path), options.source.path, *options.hand.files}
    files = [path.resolve() for path in (*inputs, *outputs)]
    if len(set(files)) < len(files):
        raise RegBayesError("The model, the corpus and each output must be different files.")
    for path in options.out.shares:
        if is_parquet_output(path):
            raise RegBayesError(f"Shares are written as CSV. Give {path} the ending .csv.")
    report = options.report
    if not options.out.shares and (report.by or report.weights or report.cluster):
        raise RegBayesError(
            "--by, --weights and --cluster need --prevalence FILE, or another table of shares."
        )
    if options.out.changes and not report.by:
        raise RegBayesError("--changes needs --by COLUMN.")
