"""The project as a study, from which the pages and the export take all their figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import msgspec
import numpy as np
import pandas as pd

from regbayes.hand_codes.tones import TONES
from regbayes.project.waves import part_of, tables_of
from regbayes.report.findings import Findings, find
from regbayes.study.coded import CodedStudy
from regbayes.study.waves import RowTables, Wave
from regbayes.workbench.fitting import ProjectFit
from regbayes.workbench.hand_code_files import record_in, record_of
from regbayes.workbench.model_codes import labels_in
from regbayes.workbench.notices import collected
from regbayes.workbench.published import in_terms_of
from regbayes.workbench.results import Result
from regbayes.workbench.state import ProjectState
from regbayes.workbench.versions import Version


def study_of(
    project: ProjectState, result: Result, by: Sequence[str] = (), wave: str = ""
) -> CodedStudy:
    """Make a study of all the waves, or of one by its key. Open ones use today's hand codes."""
    hand_state = project.hand.revision, len(project.sample.drawn)
    state = project.settings, tuple(project.waves.entries), hand_state
    return _study(project, result, tuple(by), wave, state)


def findings(
    project: ProjectState, result: Result, by: str | None, wave: str = "", of_answers: bool = False
) -> Findings:
    """The figures and sentences of the report. They are of respondents, if there are any."""
    study = study_of(project, result, [by] if by else [], wave)
    with collected():
        measured = (not of_answers and study.measured_respondents) or study.measured
    quality = pd.DataFrame(result.summary.quality).fillna(np.nan)
    verdicts = pd.DataFrame(result.summary.verdicts)
    return find(measured, study.codebook, None if quality.empty else quality, verdicts)


def fitted_study(project: ProjectState, fitted: ProjectFit, by: Sequence[str] = ()) -> CodedStudy:
    """Make the study as `study_of` does, but with the evidence and the passages too."""
    places = [k for k, x in enumerate(project.waves.entries) if not x.published]
    waves = dict(zip(places, fitted_waves(project, fitted, places), strict=True))
    return _with_published(project, project.versions.all[fitted.inputs.version], waves, by)


def fitted_waves(project: ProjectState, fitted: ProjectFit, places: Sequence[int]) -> list[Wave]:
    """Make these waves with a model's codes, whether or not they are published."""
    tables, documents = tables_of(fitted.scores), project.documents
    return [
        Wave(
            project.waves.entries[k].name,
            documents.files[k],
            project.versions.all[fitted.inputs.version].codebook,
            _part(tables, documents.spans[k]),
            record_in(documents.spans[k], fitted.record),
            labels_in(documents.spans[k], fitted.model_codes),
        )
        for k in places
    ]


@lru_cache(maxsize=4)
def _study(
    project: ProjectState, result: Result, by: tuple[str, ...], wave: str, _: object
) -> CodedStudy:
    version, documents = project.versions.all[result.summary.inputs.version], project.documents
    tables, record = _tables_of(result), record_of(project, version)
    every = zip(project.waves.entries, documents.files, documents.spans, strict=True)
    waves = {
        k: Wave(x.name, rows, version.codebook, _part(tables, span), record_in(span, record))
        for k, (x, rows, span) in enumerate(every)
        if not x.published
    }
    return _with_published(project, version, waves, by, wave)


def _with_published(
    project: ProjectState,
    version: Version,
    open_waves: dict[int, Wave],
    by: Sequence[str],
    only: str = "",
) -> CodedStudy:
    """Make a study of open and published waves, under the latest codebook that coded any."""
    entries, documents = project.waves.entries, project.documents
    waves, ages = list[Wave](), list[float]()
    for k in [project.waves.place_of(only)] if only else range(len(entries)):
        if (published := entries[k].published) is None:
            waves.append(open_waves[k])
        else:
            then = project.versions.all[published.version]
            wave = in_terms_of(
                version, project.waves.published(published), then, project.versions.all
            )
            waves.append(replace(wave, name=entries[k].name, rows=documents.files[k]))
        ages.append(published.version if published else np.inf)
    codebook, source = waves[int(np.argmax(ages))].codebook, documents.outline.source
    columns = project.settings.columns(source, by, project.waves.are_named)
    codes = {name for x in waves for name in x.tables.codes}
    keep = tuple(x for x in columns.by if "*" not in x and x not in codes)
    answers = msgspec.structs.replace(columns.answers, keep=keep)
    columns = msgspec.structs.replace(columns, answers=answers)
    return CodedStudy(project.title, columns, codebook, waves)


def _tables_of(result: Result) -> RowTables:
    """Make the tables that the figures need from a result. The others are empty."""
    own, summary = result.arrays, result.summary
    codes, probabilities, predicted, guessed = (
        pd.DataFrame(np.where(own.has_text[:, None], x, np.nan), columns=summary.columns)
        for x in (own.codes, own.probabilities, own.unseen_probabilities, own.unseen_codes)
    )
    columns = (pd.Categorical.from_codes(x, TONES) for x in own.tones.T)
    tones = pd.DataFrame(dict(zip(summary.toned, columns, strict=True)), codes.index)
    none = codes[[]]
    return RowTables(codes, probabilities, predicted, guessed, none, tones, none[:0], none[:0])


def _part(tables: RowTables, span: range) -> RowTables:
    return part_of(tables, span.start, span.stop)
