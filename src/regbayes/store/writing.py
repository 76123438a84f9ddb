"""Write files whole or not at all, and tables whose text stays text in a spreadsheet."""

from __future__ import annotations

import csv
import errno
import math
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd
import regex

from regbayes._types import Floats
from regbayes.errors import RegBayesError

_FORMULA = regex.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = regex.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_DIGITS, _CELLS_AT_ONCE = 7, 200_000
_POWERS_OF_TEN = 10.0 ** np.arange(301)
_guard: ContextVar[Callable[[Path, Path], bool] | None] = ContextVar("guard", default=None)


@contextmanager
def guarded_by(admit: Callable[[Path, Path], bool]) -> Iterator[None]:
    """In this block, a draft takes the place of a path only if `admit(draft, path)`."""
    token = _guard.set(admit)
    try:
        yield
    finally:
        _guard.reset(token)


def make_sure_of_place(draft: Path, path: Path) -> None:
    """If a finished draft may not take its place, save it beside that, and say so."""
    if is_open_elsewhere(path):
        why = "is open in another program"
    elif (admit := _guard.get()) and not admit(draft, path):
        why = "has changed since this command began"
    else:
        return
    beside = draft.rename(unused_name(path))
    raise RegBayesError(f"{path} {why}, so the result was saved as {beside}.")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once the block has ended well."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):  # a device or a pipe
            with path.open("wb") as stream:
                yield stream
            return
        check_not_open(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            make_sure_of_place(draft, path)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RegBayesError(f"{path} cannot be written: {error.strerror}.") from error


def is_open_elsewhere(path: Path) -> bool:
    """Tell whether a program keeps a file from being replaced, as Excel on Windows does."""
    try:
        if path.is_file():
            path.replace(path)  # changes nothing, but is refused for such a file
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EBUSY)
    return False


def check_not_open(path: Path) -> None:
    if is_open_elsewhere(path):
        raise RegBayesError(f"{path} is open in another program. Close it, and run this again.")


def unused_name(path: Path) -> Path:
    """Return the first of `name-1.csv`, `name-2.csv` and so on that does not exist."""
    names = (path.with_stem(f"{path.stem}-{n}") for n in count(1))
    return next(name for name in names if not name.exists())


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table as UTF-8 CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    with replacing(path) as file:
        append_csv(table, file, header=True)


def append_csv(table: pd.DataFrame, file: IO[bytes], header: bool) -> None:
    """Add the rows to an open file, as `write_csv` writes them."""
    if header:
        (names,) = _lines([[as_inert(str(name)) for name in table.columns]])
        file.write(f"{names}\r\n".encode("utf-8", "replace"))
    cut = max((k for k, kind in enumerate(table.dtypes) if not _is_short_number(kind)), default=0)
    for first in range(0, len(table), n_rows := _CELLS_AT_ONCE // table.shape[1] + 1):
        rows = table.iloc[first : first + n_rows]
        cells = [_cells(x) for _, x in rows.iloc[:, : cut + 1].items()]
        gap = [[""] * len(rows)] if cut + 1 < table.shape[1] else []  # gives the last comma
        starts = _lines(zip(*cells, *gap, strict=True))
        ends = _numbers(rows.iloc[:, cut + 1 :].to_numpy(float, na_value=math.nan))
        lines = (f"{start}{end}\r\n" for start, end in zip(starts, ends, strict=True))
        file.write("".join(lines).encode("utf-8", "replace"))


def _is_short_number(kind: Any) -> bool:
    """Do seven digits do for a column of this type?"""
    return bool(pd.api.types.is_float_dtype(kind) or kind == "Int8")


def _lines(rows: Iterable[Iterable[Any]]) -> list[str]:
    """Format rows as lines of CSV, without their endings."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return [line[:-2] for line in lines]


def _numbers(values: Floats) -> list[str]:
    """Format each row of numbers to seven digits, with a blank for NaN.

    A JSON writer does this many times faster than pandas or Python's own formatting.
    """
    with np.errstate(all="ignore"):
        places = np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 300)
        scale = _POWERS_OF_TEN[np.nan_to_num(places).astype(np.intp)]
        rounded = np.rint(values * scale) / scale
    rows = rounded.tolist()
    for row, column in np.argwhere(np.isinf(values)).tolist():
        rows[row][column] = str(values[row, column])
    text = msgspec.json.encode(rows).replace(b"null", b"").replace(b'"', b"")
    return text.replace(b".0,", b",").replace(b".0]", b"]")[2:-2].decode().split("],[")


def _cells(column: pd.Series) -> list[Any]:
    if pd.api.types.is_float_dtype(column):
        return _numbers(column.to_numpy(float, na_value=math.nan)[:, None])
    cells = column.astype(object).where(column.notna(), None).tolist()
    return cells if pd.api.types.is_numeric_dtype(column) else list(map(as_inert, cells))


def as_inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def remove_table(path: Path) -> None:
    """Remove a file, or a folder of Parquet files, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
