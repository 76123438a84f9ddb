"""Open hand codes as a table of cells, whether they come in a file or from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import cell_text, loosely
from regbayes.formats.delimited import read_delimited
from regbayes.formats.ids import known_ids
from regbayes.formats.records import Row
from regbayes.formats.tables import (
    WITH_NAMED_COLUMNS,
    format_of,
    open_table,
    read_rows,
    records_from_rows,
)
from regbayes.formats.text import TextFile
from regbayes.hand_codes.names import CodeNames

TEXT_COLUMNS = ("text", "verbatim")
_WHAT = "file of hand codes"


class HandCodeTable(NamedTuple):
    name: str
    """What a message calls it."""
    columns: list[str]
    rows: list[tuple[int, Sequence[Any]]]
    """Each with its number, as an editor or a spreadsheet shows it."""
    is_by_position: bool = False
    """Is row k about document k?"""


def column_key(column: str) -> str:
    return regex.sub(r"[ -]", "_", loosely(column))


def tables_of(given: Any, name: str, ids: Sequence[str], codes: CodeNames) -> list[HandCodeTable]:
    """Open an argument called `name`: sheets as paths or frames, or a value for each document."""
    if not is_sheet(given, codes):
        return [_table_by_position(by_position(given, name, codes), name, len(ids))]
    if isinstance(given, pd.DataFrame):
        keys = [column_key(str(x)) for x in given.columns]
        if len(given) == len(ids) and not {*TEXT_COLUMNS, "draw"} & set(keys) and "id" in keys:
            typed = given.iloc[:, keys.index("id")].map(cell_text).tolist()
            if not known_ids(typed, ids):  # the ids of a corpus that was given without them
                kept = [x for x, key in zip(given.columns, keys, strict=True) if key != "id"]
                return [_table_by_position(given[kept], name, len(ids))]
    listed = given if isinstance(given, list | tuple) else [given]
    frames = [x for x in listed if isinstance(x, pd.DataFrame)]
    paths = {Path(x).resolve(): Path(x) for x in listed if not isinstance(x, pd.DataFrame)}
    names = [name if len(listed) == 1 else f"{name}[{k}]" for k in range(len(frames))]
    return [*map(_of_frame, frames, names), *map(open_file, paths.values())]


def is_sheet(given: Any, codes: CodeNames) -> bool:
    """Say whether `given` names its documents, as a sheet does, or has a value for each in turn."""
    if isinstance(given, pd.DataFrame):
        keys = {column_key(str(x)) for x in given.columns if not codes.find(str(x))}
        return not keys.isdisjoint(["id", *TEXT_COLUMNS]) or _has_texts(given, codes)
    if isinstance(given, list | tuple):  # a label may have a dot in it too
        return all(
            isinstance(x, pd.DataFrame | os.PathLike)
            or (isinstance(x, str) and len(x) < 256 and Path(x).suffix and Path(x).exists())
            for x in given
        )
    return isinstance(given, str | os.PathLike)


def by_position(given: Any, name: str, codes: CodeNames) -> pd.DataFrame:
    """Make a frame of a value for each document."""
    if isinstance(given, pd.DataFrame):
        return given
    if not pd.api.types.is_list_like(given) or isinstance(given, Mapping):
        raise RegBayesError(
            f"{name} must have an entry for each document, with None if it is not coded."
        )
    if getattr(given, "ndim", 1) == 2 and given.shape[1] == codes.n_concepts:
        return pd.DataFrame(given, columns=codes.concepts)
    return pd.Series(list(given), dtype=object, name="").to_frame()


def _table_by_position(frame: pd.DataFrame, name: str, n_rows: int) -> HandCodeTable:
    if len(frame) != n_rows:
        raise RegBayesError(
            f"{name} has {len(frame):,} values for {n_rows:,} documents. Give each document one, "
            "missing if it is not coded; or give a table with a column 'id' or 'text'."
        )
    return _of_frame(frame, name)._replace(is_by_position=True)


def open_file(path: Path) -> HandCodeTable:
    def is_header(cells: list[str]) -> bool:
        return not {"id", *TEXT_COLUMNS}.isdisjoint(map(loosely, cells))

    if not path.exists():
        raise RegBayesError(f"The {_WHAT} {path} does not exist.")
    if (kind := format_of(path)) in WITH_NAMED_COLUMNS:
        records = open_table(path, _WHAT, is_header)
        return HandCodeTable(str(path), records.columns, list(enumerate(records.rows, 1)))
    line = 0

    def numbered() -> Iterator[Row]:
        nonlocal line
        for row in (
            read_rows(path, _WHAT, is_header)
            if kind == "excel"
            else read_delimited(TextFile(path, _WHAT), is_header)
        ):
            line = row.line
            yield row

    records = records_from_rows(numbered(), path, _WHAT)
    return HandCodeTable(str(path), records.columns, [(line, cells) for cells in records.rows])


def _has_texts(frame: pd.DataFrame, codes: CodeNames) -> bool:
    """Is there a column of prose beside the codes?"""

    def is_prose(column: pd.Series) -> bool:
        cells = [x for x in column.dropna().head(20) if isinstance(x, str)]
        return 2 * sum(len(x.split()) > 2 and not codes.are_codes(x) for x in cells) > len(cells)

    return frame.shape[1] > 1 and sum(is_prose(x) for _, x in frame.items()) == 1


def _of_frame(frame: pd.DataFrame, name: str) -> HandCodeTable:
    rows = np.flatnonzero(frame.notna().any(axis=1))
    cells = frame.iloc[rows].astype(object).to_numpy().tolist()
    numbered = list(zip((rows + 1).tolist(), cells, strict=True))
    return HandCodeTable(name, list(map(str, frame.columns)), numbered)
