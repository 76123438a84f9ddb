"""Stream the rows of a Parquet file or of a folder of them, whole or in slices."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.compression import read_bytes, suffix_of
from regbayes.formats.extras import library_for
from regbayes.formats.records import Records

SUFFIXES = (".parquet", ".pq")
_ROWS_AT_ONCE = 1024
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class ParquetSlice(NamedTuple):
    """Some rows of one file, which any process that sees the file can read."""

    root: Path
    """The folder that was named, or the file itself."""
    file: Path
    groups: range
    """The file's row groups that hold them."""
    rows: range
    """Counted from the first of those groups."""

    def open(self, what: str) -> Records:
        rows = _header_and_rows(self.root, self.file, what, self.groups, self.rows)
        return Records(next(rows), rows)


def is_parquet_folder(path: Path) -> bool:
    """Is this a folder in which at least half of the files are Parquet?"""
    is_parquet = [x.suffix.lower() in SUFFIXES for x in _visible_files(path)]
    return any(is_parquet) and 2 * sum(is_parquet) >= len(is_parquet)


def open_parquet(path: Path, what: str) -> Records:
    """Open a table in which the fields of a struct are columns too, such as `user.name`.

    A folder's files make one table, and a subfolder such as `year=2024` gives a column.
    """
    files = parquet_files(path)
    first = _header_and_rows(path, files[0], what)
    columns = next(first)

    def later_rows() -> Iterator[Any]:
        for file in files[1:]:
            rows = _header_and_rows(path, file, what)
            _check_columns(next(rows), file, columns, files[0])
            yield from rows

    return Records(columns, chain(first, later_rows()))


def parquet_files(path: Path) -> list[Path]:
    """The files of a table, in order: `part-2` comes before `part-10`."""
    if not path.is_dir():
        return [path]
    files = sorted(_visible_files(path), key=_with_numbers)
    if others := [x.relative_to(path) for x in files if x.suffix.lower() not in SUFFIXES]:
        message = f"{path} is read as one Parquet table. Left out: {listing(others, 3)}."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    if len(others) == len(files):
        raise RegBayesError(f"The folder {path} has no Parquet files.")
    return [x for x in files if x.suffix.lower() in SUFFIXES]


def parquet_slices(path: Path, what: str, most_rows: int, most_bytes: int) -> list[ParquetSlice]:
    """Cut a table into slices of about this size or less. Only the files' footers are read."""
    files, slices = parquet_files(path), []
    columns = next(_header_and_rows(path, files[0], what))
    for file in files:
        _check_columns(next(_header_and_rows(path, file, what)), file, columns, files[0])
        with _opened(file, what) as opened:
            groups = list(map(opened.metadata.row_group, range(opened.num_row_groups)))
        starts = [0]
        for group in groups:
            starts.append(starts[-1] + group.num_rows)
        n_bytes, n_rows = sum(x.total_byte_size for x in groups), starts[-1]
        n_slices = min(max(-(-n_rows // most_rows), -(-n_bytes // most_bytes)), n_rows)
        for first, stop in pairwise(n_rows * k // max(n_slices, 1) for k in range(n_slices + 1)):
            held = [k for k, (a, b) in enumerate(pairwise(starts)) if a < stop and first < b]
            rows = range(first - starts[held[0]], stop - starts[held[0]])
            slices.append(ParquetSlice(path, file, range(held[0], held[-1] + 1), rows))
    return slices


def _header_and_rows(
    root: Path, file: Path, what: str, groups: range | None = None, rows: range | None = None
) -> Iterator[Any]:
    pyarrow = library_for(file, "pyarrow", "parquet")

    def columns_of(table: Any) -> dict[str, Any]:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        is_nested = any(map(pyarrow.types.is_struct, table.schema.types))
        return columns | columns_of(table.flatten()) if is_nested else columns

    with _opened(file, what) as opened:
        own = list(columns_of(opened.schema_arrow.empty_table()))
        fixed = {name: x for name, x in _folder_columns(root, file).items() if name not in own}
        yield [*own, *fixed]
        start = 0
        for batch in opened.iter_batches(_ROWS_AT_ONCE, groups):
            first, start = start, start + len(batch)
            if rows is not None:
                if first >= rows.stop:
                    break
                batch = batch[max(rows.start - first, 0) : rows.stop - first]
            cells = [x.to_pylist() for x in columns_of(pyarrow.table(batch)).values()]
            yield from zip(*cells, *([x] * len(batch) for x in fixed.values()), strict=True)


@contextmanager
def _opened(file: Path, what: str) -> Iterator[Any]:
    pyarrow, parquet = (library_for(file, x, "parquet") for x in ("pyarrow", "pyarrow.parquet"))
    is_plain = file.is_file() and file.suffix.lower() == suffix_of(file)
    source = file if is_plain else pyarrow.BufferReader(read_bytes(file, what))
    try:
        with parquet.ParquetFile(source, buffer_size=1 << 20) as opened:
            yield opened
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise RegBayesError(f"The {what} {file} is not readable Parquet: {error}") from None


def _folder_columns(root: Path, file: Path) -> dict[str, str | None]:
    """Read the columns that stand in the names of a file's folders, as in `year=2024`."""
    pairs = (x.split("=", 1) for x in file.relative_to(root).parts[:-1] if "=" in x)
    return {unquote(name): None if x == _HIVE_NULL else unquote(x) for name, x in pairs}


def _check_columns(own: list[str], file: Path, columns: list[str], first: Path) -> None:
    if own != columns:
        raise RegBayesError(
            f"{file} has the columns {listing(own, 12)}, but {first} has {listing(columns, 12)}. "
            "The files of one table need the same columns, in the same order."
        )


def _visible_files(folder: Path) -> list[Path]:
    """List a folder's files, except hidden ones and markers such as `_SUCCESS`."""
    files = (x for x in folder.rglob("*") if x.is_file())
    return [x for x in files if all(name[0] not in "._" for name in x.relative_to(folder).parts)]


def _with_numbers(path: Path) -> list[Any]:
    pieces = regex.split(r"([0-9]+)", path.as_posix())
    return [int(x) if place % 2 else x for place, x in enumerate(pieces)]
