"""Match a later wave's file to the earlier ones: its kind, its columns and its order."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from regbayes.errors import RegBayesError, listing
from regbayes.formats.answers import (
    ORIGINAL,
    QUESTION,
    WAVE,
    AnswerColumns,
)
from regbayes.formats.columns import cell_text, column_named
from regbayes.formats.compression import read_bytes
from regbayes.formats.records import OTHER_NAMES
from regbayes.formats.tables import format_of
from regbayes.project.waves import as_text
from regbayes.study.columns import Origin, StudyColumns


def check_same_columns(
    rows: pd.DataFrame, earlier: pd.DataFrame, columns: StudyColumns, path: Path
) -> None:
    """Refuse a later wave that lacks a column which the study reads."""
    own, wordings = columns.answers, earlier.attrs.get(OTHER_NAMES, {})
    names = [x for x in columns.names if x != WAVE]
    names += [x.removeprefix(ORIGINAL.format("")) for x in names]
    if own.respondent is not None and not own.questions:
        names.append(QUESTION)
    present, own_wordings = list(map(str, rows.columns)), rows.attrs.get(OTHER_NAMES, {})

    def is_there(name: str) -> bool:
        may_go_by_wording = name in wordings and name not in own.with_text
        return name in present or bool(
            may_go_by_wording and column_named(wordings[name], present, own_wordings)
        )

    read = dict.fromkeys(column_named(x, earlier.columns, wordings) for x in names)
    missing = [x for x in read if x and not is_there(x)]
    if missing:
        raise RegBayesError(
            f"{path} has no column {listing(map(repr, missing))}, which the study reads. Its "
            f"columns are {listing((f'{x:.40}' for x in present), 12)}. Give a renamed column its "
            "old name. For a question that this wave did not ask, add an empty column."
        )


def without_blank_score(columns: StudyColumns, rows: pd.DataFrame) -> StudyColumns:
    """Drop the score from the columns to check if it is blank: a later wave need not ask for it."""
    name = columns.score and column_named(
        columns.score, rows.columns, rows.attrs.get(OTHER_NAMES, {})
    )
    is_blank = name and not any(cell_text(x).strip() for x in rows[name])
    return replace(columns, score=None) if is_blank else columns


def origin_for(origin: Origin, path: Path) -> Origin:
    """Adapt an earlier wave's settings: no sheet unless this is Excel, no encoding if UTF-8."""
    if format_of(path, "lines") != "excel":
        origin = replace(origin, sheet=None)
    if origin.encoding and path.is_file():
        with suppress(UnicodeDecodeError):
            if not read_bytes(path, "corpus").decode().isascii():
                origin = replace(origin, encoding=None)
    return origin


def in_earlier_order(
    rows: pd.DataFrame, earlier: pd.DataFrame, columns: AnswerColumns, path: Path
) -> pd.DataFrame:
    """If the rows are an earlier wave's ids and answers in another order, restore that order."""
    name = column_named(
        columns.id_column or "id", earlier.columns, earlier.attrs.get(OTHER_NAMES, {})
    )
    if name is None or name not in rows or len(rows) != len(earlier):
        return rows
    rows, key = as_text(rows, columns, path), [name, *columns.with_text]
    now, before = (list(zip(*(x[k] for k in key), strict=True)) for x in (rows, earlier))
    if sorted(now) != sorted(before):
        return rows
    places = np.empty(len(rows), int)
    places[sorted(range(len(rows)), key=before.__getitem__)] = sorted(
        range(len(rows)), key=now.__getitem__
    )
    return rows.iloc[places].reset_index(drop=True)
