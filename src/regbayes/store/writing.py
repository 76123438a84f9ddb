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

import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.store.decimals import decimal_rows

_FORMULA = regex.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = regex.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_CELLS_AT_ONCE = 200_000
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
    others = table.iloc[:, : cut + 1]
    numbers = table.iloc[:, cut + 1 :].to_numpy(float, na_value=math.nan)
    for first in range(0, len(table), n_rows := _CELLS_AT_ONCE // table.shape[1] + 1):
        rows = slice(first, first + n_rows)
        cells, ends = [_cells(x) for _, x in others.iloc[rows].items()], decimal_rows(numbers[rows])
        gap = [[""] * len(ends)] if numbers.size else []  # gives the last comma
        starts = (x.encode("utf-8", "replace") for x in _lines(zip(*cells, *gap, strict=True)))
        file.write(b"".join(map(b"%b%b\r\n".__mod__, zip(starts, ends, strict=True))))


def _is_short_number(kind: Any) -> bool:
    """Say whether seven digits are enough for a column of this type."""
    return bool(pd.api.types.is_float_dtype(kind) or kind == "Int8")


def _lines(rows: Iterable[Iterable[Any]]) -> list[str]:
    """Format rows as lines of CSV, without their endings."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return [line[:-2] for line in lines]


def _cells(column: pd.Series) -> list[Any]:
    if pd.api.types.is_float_dtype(column):
        return [
            x.decode() for x in decimal_rows(column.to_numpy(float, na_value=math.nan)[:, None])
        ]
    cells = column.astype(object).where(column.notna(), None).tolist()
    return cells if pd.api.types.is_numeric_dtype(column) else list(map(as_inert, cells))


def as_inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or cell[:1].isalnum():
        return cell
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def remove_table(path: Path) -> None:
    """Remove a file, or a folder of Parquet files, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
