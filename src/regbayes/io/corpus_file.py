"""A corpus on disk, as a table with a row per document."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import regex

from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.io.columns import cell_text, column_position, loosely
from regbayes.io.tables import format_of, read_table
from regbayes.io.text import read_text

_TEXT_SUFFIXES = (".txt", ".text", ".md", "")


class CorpusFile(NamedTuple):
    frame: pd.DataFrame
    """Every column; those of `text_columns` hold strings."""
    text_columns: list[str]
    labels: pd.DataFrame
    """`id` and the kept columns, to go before the results."""


def read_corpus(
    path: Path,
    text: Sequence[str] = (),
    id_column: str | None = None,
    keep: Sequence[str] = (),
    sheet: str | None = None,
    usual_text: Sequence[str] = (),
) -> CorpusFile:
    """Without `text`, the columns `usual_text` are read if they are there, and else `text`."""
    if not path.exists():
        raise RegBayesError(f"The corpus {path} does not exist.")
    choices = [list(text)] if text else [list(usual_text or ["text"]), ["text"]]
    frame = _read_any(path, {loosely(names[0]) for names in choices}, bool(text), sheet)
    if not len(frame):
        raise RegBayesError(f"The corpus {path} is empty: it has no documents.")

    present = (x for x in choices if all(column_position(n, frame.columns) is not None for n in x))
    text_columns = [find_column(name, frame, path, "--text") for name in next(present, choices[0])]
    for name in text_columns:
        frame[name] = [_document(cell, name, path) for cell in frame[name]]
    return labelled_corpus(frame, path, text_columns, id_column, keep)


def labelled_corpus(
    frame: pd.DataFrame,
    path: Path,
    text_columns: list[str],
    id_column: str | None,
    keep: Sequence[str],
) -> CorpusFile:
    labels = pd.DataFrame({"id": _ids(frame, id_column, path)}, dtype=object)
    for name in (find_column(name, frame, path, "--keep") for name in keep):
        if name != "id" or id_column not in (None, "id"):
            labels.insert(labels.shape[1], name, frame[name].map(cell_text), allow_duplicates=True)
    return CorpusFile(frame, text_columns, labels)


def _read_any(path: Path, wanted: set[str], is_table: bool, sheet: str | None) -> pd.DataFrame:
    if path.is_dir():
        return _read_folder(path)

    def is_header(cells: list[str]) -> bool:
        return not wanted.isdisjoint(map(loosely, cells))

    if format_of(path) == "lines" and sheet is None:
        lines = regex.split(r"\r\n?|\n", read_text(path, "corpus").rstrip("\r\n"))
        first = [cell.strip('" ') for cell in regex.split(r"[\t,;]", lines[0])]
        if not (is_header(first) and (is_table or len(first) > 1) and max(map(len, first)) < 40):
            return pd.DataFrame({"text": lines if any(lines) else []}, dtype=object)
    return read_table(path, "corpus", is_header, sheet)


def _read_folder(folder: Path) -> pd.DataFrame:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if others := [name for name in names if name.suffix.lower() not in _TEXT_SUFFIXES]:
        message = f"In {folder}, only text files are read. Left out: {listing(others, 3)}."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    rows = [
        (name.as_posix(), read_text(folder / name, "document"), name.parent.as_posix())
        for name in names
        if name.suffix.lower() in _TEXT_SUFFIXES
    ]
    return pd.DataFrame(rows, columns=["id", "text", "folder"], dtype=object)


def find_column(name: str, frame: pd.DataFrame, path: Path, flag: str) -> str:
    names = [str(column) for column in frame.columns]
    if (place := column_position(name, names)) is not None:
        return names[place]
    if loosely(name) in map(loosely, names):
        raise RegBayesError(f"{path} has several columns called '{name}'. Rename all but one.")
    shown = listing((f"{column:.40}" for column in names), 12)
    remedy = did_you_mean(name, names) or f" Name the right one with {flag}."
    raise RegBayesError(f"{path} has no column '{name}'. Its columns are {shown}.{remedy}")


def _document(cell: Any, column: str, path: Path) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return " ".join(cell)
    if isinstance(cell, list | dict | bytes):
        raise RegBayesError(f"The column '{column}' of {path} is not text: it holds {cell!r:.60}.")
    return cell_text(cell)


def _ids(frame: pd.DataFrame, name: str | None, path: Path) -> list[str]:
    if name is None and "id" not in (loosely(str(column)) for column in frame.columns):
        return [str(row) for row in range(1, len(frame) + 1)]
    ids = frame[find_column(name or "id", frame, path, "--id")].map(cell_text)
    if len(repeated := ids[ids.duplicated()].unique()):
        shown = listing((f"'{x}'" for x in repeated), 3)
        message = f"Some ids are used more than once: {shown}. Every row is kept, in order."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    return ids.tolist()
