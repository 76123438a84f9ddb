"""Keep the files that a page sends, preview them, and read them as documents."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import regex
from python_calamine import CalamineError, CalamineWorkbook
from werkzeug.datastructures import FileStorage

from regbayes.errors import RegBayesError, listing
from regbayes.formats.answers import making_way
from regbayes.formats.columns import cell_text, column_position, loosely
from regbayes.formats.corpus_file import CorpusFile, read_batches
from regbayes.formats.documents import is_document
from regbayes.formats.records import OTHER_NAMES
from regbayes.formats.tables import format_of, open_table
from regbayes.project.waves import as_text, like_earlier
from regbayes.workbench.documents import Source, answers_frame
from regbayes.workbench.plain_words import for_a_page

MOST_MEGABYTES, MOST_FILES, MOST_ROWS = 200, 10_000, 500_000
_ROWS_PREVIEWED, _FILE_COLUMN = 5000, "file"
_UNSAFE = regex.compile(r"[^\w .,()&+-]")


class FileOptions(NamedTuple):
    """The options for reading a file. One that is None is detected."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None


class Preview(NamedTuple):
    table: pd.DataFrame
    """The first rows, as strings."""
    questions: dict[str, str]
    """A second name for some columns, as a survey has."""


def save_upload(files: Sequence[FileStorage], folder: Path) -> Path:
    """Save files in a new folder inside `folder`. Returns the file or, of several, their folder."""
    if not (files := [x for x in files if x.filename]):
        raise RegBayesError("Choose a file first.")
    place = folder / secrets.token_hex(8)
    place = place / f"{len(files)} files" if len(files) > 1 else place
    place.mkdir(parents=True)
    for file in files:
        last = regex.split(r"[/\\]", str(file.filename))[-1]
        path = place / safe_name(last)
        if path.exists():
            raise RegBayesError(f"Two of the files are called {path.name}. Rename one.")
        file.save(path)
    return place if len(files) > 1 else path


def safe_name(name: str) -> str:
    return _UNSAFE.sub("_", name)[-60:].strip(". ") or "file"


def find_upload(key: str, folder: Path) -> Path | None:
    """The upload whose parent has this name."""
    is_key = regex.fullmatch(r"[0-9a-f]{16}", key)
    return next((folder / key).glob("*"), None) if is_key else None


@contextmanager
def by_its_name(path: Path) -> Iterator[None]:
    """Let errors call an upload by its name, and not by the place where we keep it."""
    try:
        yield
    except RegBayesError as error:
        raise RegBayesError(without_place(str(error), path)) from None


def without_place(message: str, path: Path) -> str:
    return for_a_page(message, str(path.parents[1]))


def discard(path: Path) -> None:
    shutil.rmtree(path.parent, ignore_errors=True)


def sheets_of(path: Path) -> list[str]:
    if path.is_dir() or format_of(path, otherwise="") != "excel":
        return []
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            return workbook.sheet_names
    except CalamineError:  # the preview says what is wrong
        return []


def preview(path: Path, reading: FileOptions) -> Preview:
    if tables := _tables_in(path):
        parts = [preview(x, reading) for x in tables]
        return Preview(_stacked([x.table for x in parts], tables), parts[0].questions)
    try:
        frame = next(read_batches(path, **reading._asdict())).frame[:_ROWS_PREVIEWED]
    except RegBayesError:
        if path.is_dir() or is_document(path) or (format_of(path) == "lines" and not any(reading)):
            raise
        records = open_table(path, "corpus", _is_header, **reading._asdict())
        frame = records.frame(islice(records.rows, _ROWS_PREVIEWED))
    table = _named_columns(frame).map(cell_text)
    if table.empty:
        raise RegBayesError(f"{path} has no documents.")
    return Preview(table, frame.attrs.get(OTHER_NAMES, {}))


def read_rows(
    path: Path, source: Source, reading: FileOptions, needed: Sequence[str] = ()
) -> pd.DataFrame:
    """Read a wave's own rows, as text. It must have the source's columns, and those `needed`."""
    wanted = [x for x in (*source.text, source.id_column, source.respondent, *needed) if x]
    if tables := _tables_in(path):
        own = [x for x in wanted if x != _FILE_COLUMN]
        rows = _stacked([_rows_of(x, source, reading, own) for x in tables], tables)
        _check_size(path, len(rows), source)
    else:
        rows = _rows_of(path, source, reading, wanted)
    rows = as_text(rows if source.id_column else making_way(rows, "id"), source.columns, path)
    _check_answers(answers_frame(rows, source), source)
    return rows


def _rows_of(
    path: Path, source: Source, reading: FileOptions, wanted: Sequence[str]
) -> pd.DataFrame:
    batches, n_rows = [], 0
    try:
        for batch in read_batches(path, source.text, source.id_column, **reading._asdict()):
            batches.append(batch)
            if (n_rows := n_rows + len(batch.frame)) * source.columns.answers_a_row > MOST_ROWS:
                break
    except RegBayesError:
        _check_columns(path, preview(path, reading).table, wanted)
        raise
    _check_size(path, n_rows, source)
    rows = _named_columns(CorpusFile.joined(batches).frame)
    rows = like_earlier(rows, pd.DataFrame(columns=list(dict.fromkeys(wanted))))
    _check_columns(path, rows, wanted)
    return rows


def _tables_in(path: Path) -> list[Path]:
    """List the files of an upload of several tables. An upload of documents has none."""
    files = sorted(path.iterdir()) if path.is_dir() else []
    tables = [x for x in files if format_of(x, otherwise="lines") != "lines"]
    if tables and (others := [x.name for x in files if x not in tables]):
        raise RegBayesError(
            f"{tables[0].name} is a table, and {others[0]} is not. Choose only tables with the "
            "same columns, or only documents."
        )
    return tables


def _stacked(tables: Sequence[pd.DataFrame], files: Sequence[Path]) -> pd.DataFrame:
    """Put tables of the same columns one below another, with a column that names each's file."""
    tables = [like_earlier(x, tables[0]) for x in tables]
    for table, file in zip(tables, files, strict=True):
        if odd := sorted(set(table.columns) ^ set(tables[0].columns)):
            raise RegBayesError(
                f"{files[0].name} and {file.name} cannot be read together, because only one of "
                f"them has {listing(map(repr, odd))}. Start with one, and add the other as a wave."
            )
    named = (
        making_way(table, _FILE_COLUMN).assign(**{_FILE_COLUMN: file.name})
        for table, file in zip(tables, files, strict=True)
    )
    rows = pd.concat(named, ignore_index=True).astype(object)
    rows.attrs = tables[0].attrs
    return rows


def _check_size(path: Path, n_rows: int, source: Source) -> None:
    if n_rows * source.columns.answers_a_row > MOST_ROWS:
        raise RegBayesError(
            f"{path} has over {MOST_ROWS:,} texts, which is the workbench's limit. Work on a "
            "sample of it, and code the whole with `regbayes apply`."
        )


def _check_columns(path: Path, rows: pd.DataFrame, wanted: Sequence[str]) -> None:
    if missing := [x for x in wanted if column_position(x, rows.columns) is None]:
        raise RegBayesError(
            f"{path} has no column {listing(map(repr, missing))}, which the project reads from "
            f"every wave. Its columns are {listing(rows.columns, 12)}."
        )


def _check_answers(answers: pd.DataFrame, source: Source) -> None:
    ids = answers["id"]
    if source.is_wide:
        ids = ids[:: len(source.text)].str.removesuffix(f":{source.text[0]}")
    if len(unclear := ids[ids.duplicated() | (ids.str.strip() == "")].unique()):
        raise RegBayesError(
            f"Each row needs an id of its own, and in the column '{source.id_column}' these are "
            f"blank or used twice: {listing((f'“{x:.40}”' for x in unclear), 3)}. Mend them, or "
            "start with another column or with numbered rows."
        )
    if not any(answers["text"]):
        raise RegBayesError(f"There is no text in {listing(source.text)}.")


def _is_header(cells: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in cells) > 1


def _named_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that have no name, or that of an earlier one."""
    names = pd.Index([loosely(str(x)) for x in frame.columns])
    return frame.loc[:, (names != "") & ~names.duplicated()].rename(columns=str)
