"""Write a fitted model, its tables and its report to the run's folder."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from regbayes.analysis.held_out import HeldOutScore, Target
from regbayes.coding.verdicts import shown_verdicts
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.estimators.base import TopicModel
from regbayes.project.excerpts import Excerpts
from regbayes.project.options import (
    OutputFiles,
    ReportOptions,
)
from regbayes.project.redacted import with_names_masked
from regbayes.project.tables import RowCount
from regbayes.report.contents import gather
from regbayes.report.effects import Supervision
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
    new_run,
)
from regbayes.store.writing import write_csv


class RunResult(NamedTuple):
    """What a fit found. The model's `topics_` and `rules_` are the tables of those names."""

    model: TopicModel
    folder: Path
    rows: RowCount
    held_out: HeldOutScore | None
    note: str
    """Says so if prevalence comes from a sample of the rows."""
    findings: Findings
    """The shares that the report leads with."""

    @property
    def verdicts(self) -> pd.DataFrame:
        """The table of rules as the report shows it."""
        return shown_verdicts(self.model.fit_)


class FittedRun(NamedTuple):
    """A fitted model with its corpus, whose rows may still have to be scored."""

    model: TopicModel
    corpus: PreparedCorpus | DiskCorpus
    write_rows: Callable[[OutputFiles, bool], RowCount]
    """Writes the tables that have lines for each row, as `write_tables`, and fills `excerpts`."""
    excerpts: Excerpts
    target: Target | None = None
    held_out: Callable[[], HeldOutScore | None] = lambda: None
    """To be called once the rows are written."""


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
    model, corpus, write_rows, excerpts, target, held_out = results
    with new_run(out, not report.is_redacted) as folder, Progress(enabled=True) as progress:
        names = ROW_TABLES[: 6 if model.fit_.tone else 5 if model.fit_.coder else 2]
        if report.is_redacted:
            pooled = {name: x and x.without_small() for name, x in splits.groups.items()}
            names, splits = (), splits._replace(groups=pooled)
        else:
            copy(model).set_params(verbose=False, n_jobs=-1).save(folder / MODEL)
        files = OutputFiles(**{name: folder / f"{name}{suffix}" for name in names})
        release_memory()
        rows = write_rows(files, report.quoting == "full")
        release_memory()
        progress.stage("Writing the report", announce=False)
        measured, score = excerpts.measurement(splits), held_out()
        tables = {"topics": model.topics_, "rules": model.rules_, "agreement": measured.agreement}
        tables |= {"seeds": model.fit_.seed_records}
        tables["quality"] = best_quality(measured.quality, model.fit_.quality)
        tables["tone-shares"] = measured.tones
        if splits.groups or measured.whole.corrected or measured.whole.warnings:
            tables["prevalence"] = measured.prevalence()
        if measured.by_column:
            tables["changes"] = measured.changes()
        contents = gather(model, excerpts.shown(corpus, splits), measured, report.quoting)
        if report.is_redacted:
            tables = with_names_masked(tables, contents)
        for name, table in tables.items():
            if table is not None:
                write_csv(table, folder / f"{name}.csv")
        supervision = Supervision(target, score) if target and score else None
        page = render_report(contents, title, excerpts.note, credit, supervision)
        write_page(page, folder / "report.html")
        if model.fit_.coder:
            write_results(contents, title, folder / "results.xlsx")
    return RunResult(model, out, rows, score, excerpts.note, contents.findings)
