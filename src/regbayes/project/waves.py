"""Read a wave's file, and have a model code it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from regbayes.coding.scores import Scores
from regbayes.errors import RegBayesError, RegBayesWarning, counted, listing
from regbayes.estimators.base import TopicModel
from regbayes.formats.answers import (
    AnswerColumns,
    answers_of,
    files_own,
    is_nobody,
)
from regbayes.formats.columns import cell_text, column_named
from regbayes.formats.corpus_file import CorpusFile, RepeatedIds, document_text, find_column
from regbayes.formats.large_corpus import batches_of, why_large
from regbayes.formats.partitions import Partitions, in_partitions
from regbayes.formats.records import OTHER_NAMES
from regbayes.hand_codes.files import read_given_record
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.model_codes import join_model_codes, read_model_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Record
from regbayes.logic.codebook import Codebook
from regbayes.project.fitting import WorkLocation, fit_partitions
from regbayes.project.inputs import check_kept_columns, with_text
from regbayes.project.scoring import RowsToScore, ScoredPart, Scoring
from regbayes.report.documents import evidence_of, passages_of, tones_of
from regbayes.study.coded import read_design
from regbayes.study.columns import StudyColumns
from regbayes.study.waves import RowTables, Wave, answers_in, hand_codes_by, with_wave


class UncodedWave(NamedTuple):
    name: str
    rows: pd.DataFrame
    record: Record
    model_codes: pd.DataFrame | None = None

    def labels(self, codebook: Codebook, n_answers: int) -> pd.DataFrame | None:
        """Its hand codes and model codes, as the coder takes them."""
        hand = hand_codes_by(self.record, codebook, n_answers)
        return join_model_codes(hand and hand.values, self.model_codes)


class GivenCodes(NamedTuple):
    """Files or tables of a wave's codes, as the user gave them."""

    hand_codes: Any = None
    random_sample: bool = False
    model_codes: Any = None


def as_spelled(columns: StudyColumns, rows: pd.DataFrame, path: Path) -> StudyColumns:
    """Name the columns of text as the file does, since they become a part of the ids.

    Name those of groups and clusters as the answers do.
    """
    own = columns.answers
    field, flag = ("questions", "--question") if own.questions else ("text", "--text")
    names = tuple(find_column(x, rows, path, flag) for x in own.with_text)
    own = replace(own, **{field: names})
    if not own.questions:
        return replace(columns, answers=own)
    answers = answers_of(rows[:1], replace(own, keep=()), path).frame
    by = tuple(files_own(x, answers) for x in columns.by)
    cluster = columns.cluster and files_own(columns.cluster, answers)
    return replace(columns, answers=own, by=by, cluster=cluster)


def as_text(rows: pd.DataFrame, columns: AnswerColumns, path: Path) -> pd.DataFrame:
    """A file's rows with text in every cell, and a name of its own for every column."""
    names: list[str] = []
    for name in map(str, rows.columns):
        numbered = (name if n == 1 else f"{name} ({n})" for n in range(1, len(names) + 2))
        names.append(next(x for x in numbered if x not in names))
    cells = {
        name: [
            document_text(x, name, path) if name in columns.with_text else cell_text(x) for x in own
        ]
        for name, (_, own) in zip(names, rows.items(), strict=True)
    }
    table = pd.DataFrame(cells, dtype=object).map(lambda x: x.encode("utf-8", "replace").decode())
    table = table.astype(object)
    table.attrs = {k: x for k, x in rows.attrs.items() if k == OTHER_NAMES}
    return table


def like_earlier(rows: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """Spell the columns as an earlier wave does, where they differ only in case or spacing."""
    found = {name: column_named(name, rows.columns, {}) for name in earlier}
    names = {x: name for name, x in found.items() if x is not None and x not in earlier}
    renamed = rows.rename(columns=names)
    wordings = rows.attrs.get(OTHER_NAMES, {})
    renamed.attrs = {OTHER_NAMES: {names.get(k, k): x for k, x in wordings.items()}}
    return renamed


def read_wave(
    name: str,
    rows: pd.DataFrame,
    path: Path,
    columns: StudyColumns,
    codebook: Codebook,
    given: GivenCodes,
) -> UncodedWave:
    """Check a wave's rows for all that the study reads, and find its hand codes among them."""
    rows = as_text(rows, columns.answers, path)
    (answers,) = with_text(iter([answers_of(with_wave(name, rows), columns.answers, path)]), path)
    check_kept_columns(answers, [*codebook.topics, *codebook.code_names])
    (repeats := RepeatedIds()).note(answers.labels["id"])
    repeats.warn()
    _warn_of_nobodys_rows(rows, columns.answers, path)
    read_design(answers.frame, columns, bool(name), path)
    if given.random_sample and given.hand_codes is None:
        raise RegBayesError("--random-sample needs --hand-codes.")
    index, names = DocumentIndex.of([answers], lambda: [answers]), CodeNames.of(codebook)
    record = Record([], [])
    if given.hand_codes is not None:
        record, _ = read_given_record(given.hand_codes, index, names, given.random_sample)
    return UncodedWave(name, rows, record, read_model_codes(given.model_codes, index, names))


def _warn_of_nobodys_rows(rows: pd.DataFrame, columns: AnswerColumns, path: Path) -> None:
    if columns.respondent is None:
        return
    name = find_column(columns.respondent, rows, path, "--respondent")
    if n_blank := int(is_nobody(rows[name]).sum()):
        message = (
            f"{path} has no '{name}' in {counted(n_blank, 'row')}. Each such row counts as a "
            "respondent. If it belongs to the row above, as under a merged cell, fill it in."
        )
        warnings.warn(message, RegBayesWarning, stacklevel=2)


def code_wave(
    model: TopicModel, wave: UncodedWave, columns: StudyColumns, place: WorkLocation
) -> Wave:
    """Code a wave with a fitted model. Its hand codes win, but teach nothing."""
    answers = answers_in(wave.name, wave.rows, columns.answers)
    parts = partial(map, RowsToScore.of, in_partitions(batches_of(answers)))
    labels, cluster = wave.labels(model.codebook_, len(answers.frame)), place.leader
    tables = _all_tables(Scoring(model, parts, labels, cluster and cluster.cluster))
    return Wave(wave.name, wave.rows, model.codebook_, tables, *wave[2:])


def fit_waves(
    model: TopicModel, waves: Sequence[UncodedWave], columns: StudyColumns, place: WorkLocation
) -> list[Wave]:
    """Fit the model to all the waves and all their hand codes, and code them."""
    own = [answers_in(x.name, x.rows, columns.answers) for x in waves]
    starts, codebook = np.cumsum([0, *(len(x.frame) for x in own)]), Codebook(model.rules)
    hand = [
        found.set_axis(found.index + start)
        for wave, start, stop in zip(waves, starts, starts[1:], strict=False)
        if (found := wave.labels(codebook, stop - start)) is not None
    ]
    table = CorpusFile.joined(own)
    table = table._replace(frame=table.frame.fillna(""))
    partitions, is_large = (
        Partitions.in_memory(table),
        why_large(len(table.frame), table.n_characters),
    )
    if place.leader or place.stream or (is_large and place.stream is None):
        partitions = Partitions.on_disk(batches_of(table), Path(), {}, place.folder)
    model.set_params(text_column=table.text_columns)
    fitted = fit_partitions(model, partitions, place, pd.concat(hand) if hand else None)
    tables = _all_tables(fitted.scoring)
    return [
        Wave(x.name, x.rows, model.codebook_, part_of(tables, start, stop), *x[2:])
        for x, start, stop in zip(waves, starts, starts[1:], strict=False)
    ]


def _all_tables(scoring: Scoring) -> RowTables:
    parts = scoring.each(lambda part: partial(_tables_from, part.rows.start))
    every = zip(*parts, strict=True)
    return RowTables(*(pd.concat([x for x in own if len(x)] or own[:1]) for own in every))


def _tables_from(first: int, part: ScoredPart) -> RowTables:
    return RowTables(*(x.set_axis(x.index + first) for x in tables_of(part.scores)))


def tables_of(scores: Scores) -> RowTables:
    documents, codes = scores.coding()
    return RowTables(
        codes,
        scores.probabilities(),
        *scores.out_of_sample(),
        documents[["top_concept"]],
        tones_of(scores),
        evidence_of(scores).astype({"probability": float}),
        passages_of(scores),
    )


def check_wave_name(name: str, taken: Sequence[str] = ()) -> str:
    if not (name := " ".join(name.split())):
        raise RegBayesError("A wave needs a name, such as 2027-01.")
    if alike := [x for x in taken if x != name and x.casefold() == name.casefold()]:
        raise RegBayesError(f"The study has a wave {listing(alike)}. Write that, or another name.")
    return name


def part_of(tables: RowTables, start: int, stop: int) -> RowTables:
    parts = (x[(x.index >= start) & (x.index < stop)] for x in tables)
    return RowTables(*(x.set_axis(x.index - start) for x in parts))
