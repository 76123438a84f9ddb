"""Write a fitted model, its tables and its report to the run's folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from regbayes.analysis.held_out import HeldOut, HeldOutScore
from regbayes.coding.scores import Coding
from regbayes.coding.verdicts import shown_verdicts, with_sources
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError, listing
from regbayes.estimators.base import TopicModel, topics_of
from regbayes.formats.large_corpus import batches_of
from regbayes.hand_codes.matching import texts_of
from regbayes.project.excerpts import Excerpts
from regbayes.project.options import (
    OutputFiles,
    ReportOptions,
)
from regbayes.project.redacted import with_names_masked
from regbayes.project.scoring import Scoring
from regbayes.project.study_tables import study_tables, tables_by_row
from regbayes.project.tables import RowCount, write_tables
from regbayes.report.client import render_client
from regbayes.report.contents import Contents, Quoting, gather
from regbayes.report.documents import CodedCorpus, evidence_for, shown_rows, with_passages
from regbayes.report.effects import TargetSummary
from regbayes.report.findings import Findings
from regbayes.report.page import render_report
from regbayes.report.templates import write_page
from regbayes.report.workbook import write_results
from regbayes.runtime.memory import release_memory
from regbayes.runtime.progress import Progress
from regbayes.shares.breakdowns import Splits
from regbayes.shares.quality import best_quality
from regbayes.store.run_folder import (
    MODEL,
    ROW_TABLES,
    STUDY,
    finish_moving,
    new_run,
)
from regbayes.store.writing import write_csv
from regbayes.study.coded import CodedStudy
from regbayes.study.moves import Moves
from regbayes.study.storage import load_study, save_study


class RunResult(NamedTuple):
    """What a fit found. The model's `topics_` and `rules_` are the tables of those names."""

    model: TopicModel
    folder: Path
    rows: RowCount
    held_out: HeldOutScore | None
    note: str
    """A note if the shares come from only a sample of the rows, or else empty."""
    findings: Findings
    """The shares that the report leads with."""
    study: CodedStudy | None = None
    moves: Moves | None = None

    @property
    def verdicts(self) -> pd.DataFrame:
        """The table of rules as the report shows it."""
        return with_sources(shown_verdicts(self.model.fit_), self.model.fit_)


class FittedRun(NamedTuple):
    """A fitted model with its corpus, whose rows have yet to be scored."""

    corpus: PreparedCorpus | DiskCorpus
    scoring: Scoring
    excerpts: Excerpts
    held_out: HeldOut | None = None


def write_run(
    results: FittedRun,
    out: Path,
    splits: Splits,
    report: ReportOptions,
    title: str,
    credit: str = "",
    suffix: str = ".csv",
) -> RunResult:
    """Write the run's files. The model comes first, so that a later failure cannot lose it.

    `suffix` is that of the tables that have lines for each row.
    """
    corpus, scoring, excerpts, held_out = results
    model = scoring.model
    with new_run(out, not report.is_redacted) as folder, Progress(enabled=True) as progress:
        if report.is_redacted:
            splits = splits.without_small()
        else:
            _save_model(model, folder)
        names = () if report.is_redacted else _row_tables(model)
        files = OutputFiles(**{name: folder / f"{name}{suffix}" for name in names})
        release_memory()
        rows = write_tables(scoring, files, report.quoting == "full", excerpts, held_out)
        release_memory()
        progress.stage("Writing the report", announce=False)
        measured, score = (
            excerpts.measurement(splits),
            held_out.score(model, corpus) if held_out else None,
        )
        contents = gather(model, excerpts.shown(corpus, splits), measured, report.quoting)
        has_shares = splits.groups or measured.whole.corrected or measured.whole.warnings
        tables = {"prevalence": measured.prevalence() if has_shares else None}
        _write_findings(contents, tables, title, folder, report.is_redacted)
        supervision = TargetSummary(held_out.target, score) if held_out and score else None
        page = render_report(contents, title, excerpts.note, credit, supervision)
        write_page(page, folder / "report.html")
    return RunResult(model, out, rows, score, excerpts.note, contents.findings)


def write_study(
    model: TopicModel,
    study: CodedStudy,
    out: Path,
    quoting: Quoting,
    is_redacted: bool = False,
    moves: Moves | None = None,
    check: Callable[[], None] = lambda: None,
) -> RunResult:
    """Write a study's files, with the codes that its waves have.

    `check` is called once no other run can write in the folder, and may refuse.
    """
    is_redacted = is_redacted or quoting == "redacted"
    study, may_quote = (
        replace(study, is_redacted=is_redacted),
        quoting == "full" and not is_redacted,
    )
    with new_run(out, not is_redacted) as folder, Progress(enabled=True) as progress:
        check()
        progress.stage("Writing the report", announce=False)
        rows, documents = _coded_corpus(model, study)
        contents = gather(model, rows, study.measured, quoting, study)
        tables = study_tables(study, moves)
        if not is_redacted:
            names = dict.fromkeys([*_row_tables(model), *["tones"] * study.tables.tones.shape[1]])
            tables |= tables_by_row(study, documents(), names, may_quote, moves)
        _write_findings(contents, tables, study.title, folder, is_redacted)
        write_page(render_client(contents), folder / "report.html")
        if not is_redacted:
            write_page(render_report(contents, study.title), folder / "checks.html")
            if may_quote:
                save_study(study, folder / STUDY)
            _save_model(model, folder)
    count = RowCount(len(study.answers), len(study.answers) - study.answers.n_counted)
    return RunResult(model, out, count, None, "", contents.findings, study, moves)


def client_contents(model: TopicModel, study: CodedStudy, quoting: Quoting) -> Contents:
    """Gather the contents of a client's report or workbook, redacted unless it quotes in full."""
    study = replace(study, is_redacted=quoting != "full")
    return gather(model, _coded_corpus(model, study)[0], study.measured, quoting, study)


def check_no_wave_is_lost(folder: Path) -> None:
    """Refuse to put a new run in the place of several waves."""
    finish_moving(folder)
    if (folder / STUDY).is_file() and len(waves := load_study(folder / STUDY).waves) > 1:
        raise RegBayesError(
            f"{folder} holds the waves {listing(x.name for x in waves)}, which this would drop. "
            "Choose another folder. To add a wave or change the codebook, use `regbayes add`."
        )


def _row_tables(model: TopicModel) -> tuple[str, ...]:
    return ROW_TABLES[: 6 if model.fit_.tone else 5 if model.fit_.coder else 2]


def _save_model(model: TopicModel, folder: Path) -> None:
    copy(model).set_params(verbose=False, n_jobs=-1).save(folder / MODEL)


def _coded_corpus(
    model: TopicModel, study: CodedStudy
) -> tuple[CodedCorpus, Callable[[], pd.DataFrame]]:
    """Return the answers that a report shows, and a function that makes documents.csv for all.

    They have the codes that they were given, and today's topics.
    """
    file, own = study.file, study.tables
    model = copy(model).set_params(text_column=file.text_columns)
    shown = shown_rows(texts_of(file))

    def of_shown(table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[shown].reset_index(drop=True)

    corpus = model.prepare(of_shown(file.frame))
    documents = topics_of(model, corpus).assign(top_concept=of_shown(own.top_concept).top_concept)

    def of_all() -> pd.DataFrame:
        if len(shown) == len(file.frame):
            return documents
        parts = (topics_of(model, model.prepare(x.frame)) for x in batches_of(file))
        return pd.concat(parts, ignore_index=True).assign(top_concept=own.top_concept.top_concept)

    lines = own.evidence, own.passages.astype({"start": int, "end": int})
    rows = CodedCorpus(
        corpus,
        Coding(documents, of_shown(own.codes).astype("Int8")),
        of_shown(study.answers.splits.with_groups(file.labels)),
        with_passages(*(evidence_for(shown, x) for x in lines)),
        len(file.frame),
    )
    return rows, of_all


def _write_findings(
    contents: Contents,
    own: Mapping[str, pd.DataFrame | None],
    title: str,
    folder: Path,
    is_redacted: bool,
) -> None:
    """Write the workbook, the tables that every run has, and `own`."""
    model, measured = contents.model, contents.measured
    tables = {"topics": model.topics_, "rules": model.rules_, "agreement": measured.agreement}
    tables |= {"seeds": model.fit_.seed_records, "tone-shares": measured.tones}
    tables["reliability"] = model.fit_.model_codes
    tables["quality"] = best_quality(measured.quality, model.fit_.quality)
    tables["changes"] = measured.changes() if measured.by_column else None
    if is_redacted:
        tables = with_names_masked(tables, contents)
    for name, table in {**tables, **own}.items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv")
    if model.fit_.coder:
        write_results(contents, title, folder / "results.xlsx")
