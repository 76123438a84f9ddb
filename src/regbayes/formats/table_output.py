"""Write a large table a batch of rows at a time, as CSV or as a folder of Parquet files."""

from __future__ import annotations

import io
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes.errors import RegBayesError, listing
from regbayes.formats.extras import library_for
from regbayes.formats.parquet import SUFFIXES
from regbayes.store.writing import append_csv, make_sure_of_place, remove_table, replacing

_PART = "part-{:06}.parquet"
_PARTS = "part-" + "[0-9]" * 6 + ".parquet"


class PartWriter(NamedTuple):
    """Writes batches in any order and in any process. Writing one again does no harm."""

    folder: Path | None
    """Where Parquet files go; None for CSV."""

    def write(self, table: pd.DataFrame, number: int) -> bytes:
        """Write the batch of this number, and return the lines that a CSV file is to get."""
        if self.folder is None:
            append_csv(table, lines := io.BytesIO(), header=number == 0)
            return lines.getvalue()
        pyarrow, parquet = (
            library_for(self.folder, name, "parquet") for name in ("pyarrow", "pyarrow.parquet")
        )
        columns = [_as_arrow(column, pyarrow) for _, column in table.items()]
        draft = self.folder / f".{secrets.token_hex(8)}.part"
        try:
            parquet.write_table(pyarrow.table(columns, list(map(str, table.columns))), draft)
            draft.replace(self.folder / _PART.format(number))
        except OSError as error:
            raise RegBayesError(f"{self.folder} cannot be written: {error.strerror}.") from error
        return b""


class TableOutput(NamedTuple):
    parts: PartWriter
    file: IO[bytes] | None

    def append(self, table: pd.DataFrame, number: int) -> None:
        if self.file is None:
            self.parts.write(table, number)
        else:
            append_csv(table, self.file, header=number == 0)

    def append_written(self, lines: bytes) -> None:
        """Append the lines that `parts` returned for a batch. Batches must come in order."""
        if self.file is not None:
            self.file.write(lines)


def is_parquet_output(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


@contextmanager
def table_output(path: Path) -> Iterator[TableOutput]:
    """Open a table in the format of its suffix. It appears only if the block ends well."""
    if not is_parquet_output(path):
        with replacing(path) as file:
            yield TableOutput(PartWriter(None), file)
        return
    library_for(path, "pyarrow.parquet", "parquet")
    path = path.resolve()
    _check_replaceable(path)
    draft, old = (path.with_name(f".{path.name}.{secrets.token_hex(4)}.part") for _ in range(2))
    try:
        draft.mkdir(parents=True)
        yield TableOutput(PartWriter(draft), None)
        for left in draft.glob(".*.part"):  # by a worker that was killed
            left.unlink()
        make_sure_of_place(draft, path)
        if path.exists():
            _check_replaceable(path)
            path.rename(old)
        draft.rename(path)
        remove_table(old)
    except OSError as error:
        raise RegBayesError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_replaceable(path: Path) -> None:
    if path.is_dir() and (others := sorted(set(path.glob("[!.]*")) - set(path.glob(_PARTS)))):
        raise RegBayesError(
            f"The folder {path} holds files that regbayes did not write: "
            f"{listing((x.name for x in others), 3)}. Move it, or choose another name."
        )


def _as_arrow(column: pd.Series, pyarrow: Any) -> Any:
    """Convert a column to an Arrow type that is the same in every batch, even a blank one."""
    if pd.api.types.is_float_dtype(column):
        return pyarrow.array(column.to_numpy(np.float32, na_value=np.nan), from_pandas=True)
    if pd.api.types.is_numeric_dtype(column):
        return pyarrow.array(column)
    cells = column.astype(object).where(column.notna(), None)
    texts = [x if x is None else str(x).encode("utf-8", "replace") for x in cells]
    return pyarrow.array(texts, pyarrow.string())
