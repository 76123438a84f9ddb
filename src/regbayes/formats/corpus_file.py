"""Read a corpus from disk, as a table with a row per document."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes._types import Ints
from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.formats.columns import cell_text, column_named, loosely
from regbayes.formats.delimited import HEADER_SEARCH, delimiter_hint, has_table, read_delimited
from regbayes.formats.documents import is_document, open_documents
from regbayes.formats.parquet import is_parquet_folder
from regbayes.formats.records import OTHER_NAMES, IsHeader, Records, Row
from regbayes.formats.survey_headers import with_one_header
from regbayes.formats.tables import format_of, open_table, records_from_rows
from regbayes.formats.text import TextFile

BATCH_CHARACTERS, BATCH_ROWS = 8_000_000, 20_000


class CorpusFile(NamedTuple):
    """The rows of a corpus, or of one batch of it."""

    frame: pd.DataFrame
    """Every column; those of `text_columns` hold strings."""
    text_columns: list[str]
    labels: pd.DataFrame
    """`id` and the kept columns, to go before the results."""

    @classmethod
    def joined(cls, batches: Sequence[CorpusFile]) -> CorpusFile:
        frame = pd.concat([batch.frame for batch in batches], ignore_index=True)
        labels = pd.concat([batch.labels for batch in batches], ignore_index=True)
        return cls(frame, batches[0].text_columns, labels)

    @property
    def n_characters(self) -> int:
        return sum(sum(map(len, self.frame[name])) for name in self.text_columns)


def read_corpus(path: Path, **options: Any) -> CorpusFile:
    """Read a whole corpus, with the options of `read_batches`."""
    return CorpusFile.joined(list(read_batches(path, **options)))


def read_batches(
    path: Path,
    text: Sequence[str] = (),
    id_column: str | None = None,
    keep: Sequence[str] = (),
    sheet: str | None = None,
    usual_text: Sequence[str] = (),
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Iterator[CorpusFile]:
    """Stream a corpus in batches, from a table, a text file, or a folder of documents or Parquet.

    The text is in the columns `text`. Without those it is in `usual_text`, if the file has them,
    or else in the column called "text". `encoding` and `delimiter` are found if they are None.
    Naming a delimiter makes a text file a table.
    """
    frames, wanted = read_frames(path, text, sheet, encoding, delimiter, usual_text)
    yield from checked_ids(
        batch_of(frame, path, wanted, id_column, keep, n_earlier) for n_earlier, frame in frames
    )


def read_frames(
    path: Path,
    text: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    delimiter: str | None,
    usual_text: Sequence[str] = (),
) -> tuple[Iterator[tuple[int, pd.DataFrame]], list[str]]:
    """A corpus's batches, each with the number of earlier rows; and its columns of text."""
    if not path.exists():
        raise RegBayesError(f"The corpus {path} does not exist.")
    choices = [list(text)] if text else [list(usual_text or ["text"]), ["text"]]
    records = _open_corpus(
        path, {loosely(names[0]) for names in choices}, bool(text), sheet, encoding, delimiter
    )
    present = (
        x for x in choices if all(column_named(n, records.columns, records.other_names) for n in x)
    )

    def frames() -> Iterator[tuple[int, pd.DataFrame]]:
        n_rows = 0
        for frame in map(records.frame, _in_batches(records.rows)):
            yield n_rows, frame
            n_rows += len(frame)
        if not n_rows:
            raise RegBayesError(f"The corpus {path} is empty: it has no documents.")

    return frames(), next(present, choices[0])


def checked_ids(batches: Iterable[CorpusFile]) -> Iterator[CorpusFile]:
    """The batches, and after them a warning if an id was used twice."""
    repeats = RepeatedIds()
    for batch in batches:
        repeats.note(batch.labels.iloc[:, 0])
        yield batch
    repeats.warn()


def batch_of(
    frame: pd.DataFrame,
    path: Path,
    text: Sequence[str],
    id_column: str | None,
    keep: Sequence[str],
    n_earlier: int,
) -> CorpusFile:
    """Make a batch of a file's rows as they were read. Mutates the frame's columns of text."""
    flags = "--text, or each open question with --question"
    text_columns = [find_column(name, frame, path, flags) for name in text]
    for name in text_columns:
        texts = [document_text(cell, name, path) for cell in frame[name]]
        frame[name] = pd.Series(texts, frame.index, dtype=object)  # or pandas copies them to Arrow
    return labelled_corpus(frame, path, text_columns, id_column, keep, n_earlier)


def labelled_corpus(
    frame: pd.DataFrame,
    path: Path,
    text_columns: list[str],
    id_column: str | None,
    keep: Sequence[str],
    n_earlier: int = 0,
) -> CorpusFile:
    """Give a table's rows their ids and kept columns. Row numbers start after `n_earlier`."""
    labels = pd.DataFrame({"id": _ids(frame, id_column, path, n_earlier)}, dtype=object)
    for name in (find_column(name, frame, path, "--keep") for name in keep):
        if name != "id" or id_column not in (None, "id"):
            labels.insert(labels.shape[1], name, frame[name].map(cell_text), allow_duplicates=True)
    return CorpusFile(frame, text_columns, labels)


def _in_batches(rows: Iterable[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(length_hint, row))
        if size >= BATCH_CHARACTERS or len(batch) >= BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _open_corpus(
    path: Path,
    wanted: set[str],
    is_named: bool,
    sheet: str | None,
    encoding: str | None,
    delimiter: str | None,
) -> Records:
    if (path.is_dir() and not is_parquet_folder(path)) or is_document(path):
        return open_documents(path, encoding)

    def is_header(cells: list[str]) -> bool:
        return not wanted.isdisjoint(map(loosely, cells))

    if format_of(path) != "lines" or sheet is not None or delimiter is not None:
        return open_table(path, "corpus", is_header, sheet, encoding=encoding, delimiter=delimiter)
    text = TextFile(path, "corpus", encoding)
    if (is_named and wanted != {"text"}) or _is_table(text, is_header, is_named):
        records = records_from_rows(read_delimited(text, is_header), path, "corpus")
        return with_one_header(records, is_header, path)
    lines = (line.rstrip("\r\n") for line in text.lines())
    rows = (Row(number, [line] if line else []) for number, line in enumerate(lines, 1))
    return records_from_rows(chain([Row(0, ["text"])], rows), path, "corpus")


def _is_table(text: TextFile, is_header: IsHeader, is_named: bool) -> bool:
    """Tell whether a text file is a table, and not a document a line. Warn if it may be one."""
    top = [line for line in islice(text.lines(), HEADER_SEARCH) if line.strip()] or [""]
    first = [cell.strip('" \r\n') for cell in regex.split(r"[\t,;]", top[0])]
    is_headed = is_header(first) and (is_named or len(first) > 1) and max(map(len, first)) < 40
    if is_headed or has_table(text, is_header):
        return True
    if len(top) > 1 and all("\t" in line.strip() for line in top):
        warnings.warn(
            f"{text.path} is read as a document a line, though its lines have tabs. If it is a "
            "table, name the column of text with --text.",
            RegBayesWarning,
            stacklevel=2,
        )
    return False


def find_column(name: str, frame: pd.DataFrame, path: Path, flag: str) -> str:
    """Return a column's name as the file spells it, or raise an error that offers `flag`."""
    names, other_names = list(map(str, frame.columns)), frame.attrs.get(OTHER_NAMES, {})
    if (found := column_named(name, names, other_names)) is not None:
        return found
    if loosely(name) in map(loosely, [*names, *other_names.values()]):
        raise RegBayesError(f"{path} has several columns called '{name}'. Rename all but one.")
    shown = listing((f"{column:.40}" for column in names), 12)
    remedy = did_you_mean(name, [*names, *other_names.values()])
    remedy = remedy or f" Name the right one with {flag}."
    if len(names) == 1 and format_of(path, otherwise="lines") == "delimited":
        remedy += delimiter_hint("corpus")
    raise RegBayesError(f"{path} has no column '{name}'. Its columns are {shown}.{remedy}")


def crossed_columns(name: str, frame: pd.DataFrame, path: Path, flag: str) -> list[str]:
    """The column of this name or else, for "region*gender", the two that it crosses."""
    is_one = column_named(name, frame.columns, frame.attrs.get(OTHER_NAMES, {})) is not None
    parts = [name] if is_one else regex.split(r"\s*[*×]\s*", name, maxsplit=1)
    return [find_column(x, frame, path, flag) for x in parts]


def document_text(cell: Any, column: str, path: Path) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return " ".join(cell)
    if isinstance(cell, list | dict | bytes):
        raise RegBayesError(f"The column '{column}' of {path} is not text: it holds {cell!r:.60}.")
    return cell_text(cell)


def _ids(frame: pd.DataFrame, name: str | None, path: Path, n_earlier: int) -> list[str]:
    if name is None and "id" not in (loosely(str(column)) for column in frame.columns):
        return [str(n_earlier + row) for row in range(1, len(frame) + 1)]
    return frame[find_column(name or "id", frame, path, "--id")].map(cell_text).tolist()


class RepeatedIds:
    """Finds the ids that are used twice. It keeps only their hashes."""

    def __init__(self) -> None:
        self._seen: Ints = np.zeros(0, dtype=np.int64)
        self._repeated: dict[str, None] = {}

    def note(self, ids: pd.Series) -> None:
        hashes = np.fromiter(map(hash, ids), np.int64, len(ids))
        is_seen = np.searchsorted(self._seen, hashes) < np.searchsorted(self._seen, hashes, "right")
        self._repeated.update(dict.fromkeys(ids[is_seen | ids.duplicated()]))
        self._seen = np.sort(np.concatenate([self._seen, hashes]), kind="stable")

    def warn(self) -> None:
        if self._repeated:
            shown = listing((f"'{x}'" for x in self._repeated), 3)
            message = f"Some ids are used more than once: {shown}. Every row is kept, in order."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
