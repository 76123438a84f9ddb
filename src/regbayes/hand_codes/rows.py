"""Read one file of hand codes, row by row: who gave which id which codes."""

from __future__ import annotations

import math
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes._types import Floats
from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.formats.columns import BOOLEANS, NO_VALUE, cell_text, loosely
from regbayes.formats.delimited import read_delimited
from regbayes.formats.records import Row
from regbayes.formats.tables import (
    WITH_NAMED_COLUMNS,
    format_of,
    open_table,
    read_rows,
    records_from_rows,
)
from regbayes.formats.text import TextFile
from regbayes.hand_codes.labels import NONE, cell_items, concept_named, split_labels
from regbayes.hand_codes.tones import (
    TONE_COLUMNS,
    TONES,
    combined,
    read_tone,
    split_tone,
    tone_named,
    with_tones,
)

_WHAT = "file of hand codes"
_CODES_COLUMN = regex.compile(r"codes?_?\d*")
_OWN_COLUMNS = ("id", "coder", "draw_probability", "draw")
_MARKS = BOOLEANS | dict.fromkeys(TONES, 1.0)


class Entry(NamedTuple):
    """A row of a file that was coded or drawn."""

    path: Path
    line: int
    id: str
    coder: str
    codes: Floats | None
    """1, 0 or NaN for each of `CodeNames.names`; None if the row is not yet coded."""
    draw_probability: str | None
    """As typed; None if the file has no such column."""
    draw: str
    tones: tuple[tuple[str, str], ...] = ()
    """Pairs of a concept and its tone."""

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.line}"


class CodeNames:
    """The codes that a person may give, and what each implies for the others."""

    def __init__(
        self,
        concepts: Sequence[str],
        parents: Mapping[str, Sequence[str]],
        otherwise: str | None,
        toned: Sequence[str] = (),
    ) -> None:
        def under(name: str) -> list[str]:
            return [x for child in parents.get(name, ()) for x in (child, *under(child))]

        self.names = [*concepts, *parents, *([otherwise] if otherwise else [])]
        self.n_concepts, self.otherwise = len(concepts), otherwise
        self.toned = toned
        self.place = {name: k for k, name in enumerate(self.names)}
        self.find = cache(lambda label: concept_named(label, self.names))
        self._under = {
            self.place[name]: [self.place[x] for x in under(name) if x in self.place]
            for name in sorted(parents, key=lambda name: len(under(name)))
        }

    def split(self, text: str) -> list[str]:
        """Split a cell into its labels, each a code with or without a tone."""
        return split_labels(text, lambda label: self.find(self._code_and_tone(label)[0]))

    def tones(
        self, labels: Iterable[str], marks: Iterable[tuple[str, str]], of_row: str = ""
    ) -> tuple[tuple[str, str], ...]:
        """The tones in a row's labels, or in its columns by code. `of_row` is for the rest."""
        said = [(self.find(code), tone) for code, tone in map(self._code_and_tone, labels)]
        said = said or [(x, y * (y in TONES)) for x, y in marks if _MARKS.get(y) == 1]
        if of_row == "-" and any(name in self.toned and not tone for name, tone in said):
            raise RegBayesError(
                "the tone '-' may mean a complaint or a gap. Write 'complaint', or nothing."
            )
        of_row = "" if of_row.lower() in NO_VALUE else of_row
        typed = ((str(name), tone or of_row) for name, tone in said if name in self.toned)
        return tuple((name, read_tone(tone)) for name, tone in typed if tone)

    def _code_and_tone(self, label: str) -> tuple[str, str]:
        code, tone = split_tone(label)
        is_whole = self.find(label) and loosely(self.find(label) or "") == loosely(label)
        is_tone = tone and (tone_named(tone) or (self.toned and not self.find(label)))
        return (code, tone) if is_tone and not is_whole and self.find(code) else (label, "")

    def from_labels(self, labels: frozenset[str]) -> Floats:
        """Return 1 for the named codes and 0 for the rest; NaN below a parent that stands alone."""
        labels = frozenset(self._code_and_tone(label)[0] for label in labels)
        codes = np.zeros(len(self.names))
        for label in sorted(labels):
            if name := self.find(label):
                codes[self.place[name]] = 1
            elif label.lower() != NONE:
                hint = did_you_mean(label, self.names) or f" The codes are {listing(self.names)}."
                raise RegBayesError(
                    f"'{label:.40}' is not a code.{hint} Put semicolons between codes, and write "
                    f"'{NONE}' for no code."
                )
        empty = [x for x in labels if self.find(x) in (None, self.otherwise)]
        if empty and len(empty) < len(labels):
            raise RegBayesError(f"'{min(empty)}' means no code, but the row has a code too.")
        for parent, below in self._under.items():
            if (codes[below] == 1).any():
                codes[parent] = 1
            elif codes[parent] == 1:
                codes[below] = np.nan
        if self.otherwise:
            codes[-1] = bool(empty)
        return codes

    def completed(self, codes: Floats) -> Floats:
        """Fill in what a row of 0/1 columns implies for parents, children and `otherwise`."""
        codes = codes.copy()
        families = [(k, below, 1) for k, below in self._under.items()]
        if self.otherwise:
            families.append((len(codes) - 1, list(range(len(codes) - 1)), 0))
        for head, below, if_any in families:
            given = [self.names[k] for k in below if codes[k] == 1]
            is_empty = all(codes[k] == 0 for k in below if k < self.n_concepts)
            if codes[head] == 1 - if_any and given:
                raise RegBayesError(f"'{given[0]}' is 1, but '{self.names[head]}' is {1 - if_any}.")
            if codes[head] == 1 - if_any:
                codes[below] = 0
            elif given:
                codes[head] = if_any
            elif is_empty and np.isnan(codes[head]):
                codes[head] = 1 - if_any
        return codes


def read_entries(path: Path, codes: CodeNames) -> list[Entry]:
    """Read the rows of a file that are coded or drawn."""
    columns, rows = _open(path)
    keys = [_key(name) for name in columns]
    labelled = [
        k for k, x in enumerate(keys) if _CODES_COLUMN.fullmatch(x) and not codes.find(columns[k])
    ]
    named = {
        k: name
        for k, column in enumerate(columns)
        if keys[k] not in _OWN_COLUMNS and (name := codes.find(column))
    }
    _check_header(path, columns, list(named.values()), bool(labelled), codes)
    own = [keys.index(name) if name in keys else None for name in _OWN_COLUMNS]
    toned = [k for k, x in enumerate(keys) if codes.toned and x in TONE_COLUMNS and k not in named]
    taken = (*own, *labelled, *named, *toned)
    others = [k for k, key in enumerate(keys) if key and k not in taken]

    held: list[tuple[Entry, frozenset[str], tuple[str, ...]]] = []
    split = cache(codes.split)
    is_binary: dict[int, bool] = {}
    for line, cells in rows:
        id_, coder, probability, draw = ("" if k is None else cell_text(cells[k]) for k in own)
        if _key(id_) == "id" and list(map(cell_text, cells)) == columns:  # files were joined
            continue
        labels = frozenset(x for k in labelled for y in cell_items(cells[k]) for x in split(y))
        marks = tuple(_mark(cell_text(cells[k])) for k in named)
        tone = "; ".join(filter(None, (cell_text(cells[k]).strip() for k in toned)))
        if tone.lower() not in NO_VALUE and not (labels or any(marks)):
            raise RegBayesError(
                f"{path}, row {line} has the tone '{tone:.40}', but no code. Say what it is about."
            )
        if labels or any(marks) or probability.strip():
            typed = None if own[2] is None else probability.strip()
            entry = Entry(path, line, id_, coder.strip(), None, typed, draw.strip())
            if codes.toned:
                with _at(entry.where):
                    tones = codes.tones(labels, zip(named.values(), marks, strict=True), tone)
                entry = entry._replace(tones=tones)
            held.append((entry, labels, marks))
            for k in others:
                if is_binary.get(k, True) and (text := cell_text(cells[k]).strip()):
                    is_binary[k] = text.lower() in BOOLEANS

    if any(labels for _, labels, _ in held) or not named:
        return _coded([x[:2] for x in held], lambda x: codes.from_labels(x) if x else None)
    if strays := [columns[k] for k, is_so in is_binary.items() if is_so]:
        hint = next(filter(None, (did_you_mean(x, codes.names) for x in strays)), "")
        _warn(
            f"In {path}, these 0/1 columns name no code, and are left out: {listing(strays)}.{hint}"
        )
    entries = _coded([x[::2] for x in held], lambda x: _from_marks(x, list(named.values()), codes))
    _check_zeros(path, [marks for _, _, marks in held if any(marks)])
    return entries


def hand_codes_by_row(y: Any, codes: CodeNames) -> tuple[pd.DataFrame | None, int]:
    """Read hand codes that come with a row for each document, as `y` does in Python.

    Returns the concepts of the coded rows, indexed by position, and the number of rows.
    """
    concepts = codes.names[: codes.n_concepts]
    table = _as_table(y, concepts)
    names = [name for column in table.columns if (name := codes.find(str(column)))]
    if len(names) < table.shape[1] > 1:
        stray = next(str(x) for x in table.columns if not codes.find(str(x)))
        raise RegBayesError(
            f"y's column '{stray}' is not a code.{did_you_mean(stray, codes.names)}"
        )

    def read(cells: Sequence[Any]) -> tuple[Floats | None, Iterable[tuple[str, str]]]:
        if names:
            marks = tuple(_mark(cell_text(cell)) for cell in cells)
            return _from_marks(marks, names, codes), codes.tones((), zip(names, marks, strict=True))
        labels = frozenset(x for item in cell_items(cells[0]) for x in codes.split(item))
        return codes.from_labels(labels) if labels else None, codes.tones(labels, ())

    found, tones, rows = {}, {}, np.flatnonzero(table.notna().any(axis=1))
    for row, cells in zip(rows.tolist(), table.iloc[rows].astype(object).to_numpy(), strict=True):
        with _at(f"y, row {row + 1}"):
            values, said = read(cells)
        if values is not None:
            found[row], tones[row] = values[: codes.n_concepts], combined(said)
    hand = pd.DataFrame.from_dict(found, "index", columns=concepts)
    return with_tones(hand, tones) if found else None, len(table)


def _as_table(y: Any, concepts: list[str]) -> pd.DataFrame:
    if isinstance(y, pd.DataFrame):
        return y
    if not pd.api.types.is_list_like(y) or isinstance(y, Mapping):
        raise RegBayesError("y must have an entry for each document, with None if it is not coded.")
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == len(concepts):
        return pd.DataFrame(y, columns=concepts)
    return pd.Series(list(y), dtype=object, name="").to_frame()


def _key(column: str) -> str:
    return regex.sub(r"[ -]", "_", loosely(column))


@lru_cache(maxsize=256)
def _mark(text: str) -> str:
    """Normalise a cell of a 0/1 column, which may hold 1.00 or 1e+00."""
    text = loosely(unicodedata.normalize("NFKC", text))
    return number[1] if (number := regex.fullmatch(r"([01])(?:[.,]0*)?(?:e\+?0+)?", text)) else text


def _open(path: Path) -> tuple[list[str], Iterator[tuple[int, Sequence[Any]]]]:
    """Return the header, and each row with its number as an editor or a spreadsheet shows it."""

    def is_header(cells: list[str]) -> bool:
        return "id" in map(loosely, cells)

    if not path.exists():
        raise RegBayesError(f"The {_WHAT} {path} does not exist.")
    if (kind := format_of(path)) in WITH_NAMED_COLUMNS:
        records = open_table(path, _WHAT, is_header)
        return records.columns, enumerate(records.rows, 1)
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
    return records.columns, ((line, cells) for cells in records.rows)


def _check_header(
    path: Path, columns: list[str], named: list[str], has_labels: bool, codes: CodeNames
) -> None:
    keys = [_key(name) for name in columns]
    shown = listing((f"{name:.40}" for name in columns), 12)
    known = f"Its columns are {shown}." if columns else "It is empty."
    if "id" not in keys:
        raise RegBayesError(
            f"{path} has no column 'id', which says which document a row codes. {known}"
        )
    if not (named or has_labels):
        raise RegBayesError(
            f"{path} has no column 'codes', nor a 0/1 column named after a code "
            f"({listing(codes.names, 3)}). {known}"
        )
    twice = [x for x in _OWN_COLUMNS if keys.count(x) > 1]
    if twice := twice + [x for x in named if named.count(x) > 1]:
        raise RegBayesError(f"{path} has several columns called '{twice[0]}'. Keep one.")


def _coded(held: list[tuple[Entry, Any]], read: Callable[[Any], Floats | None]) -> list[Entry]:
    """Give each entry the codes that its cells say. Rows that say the same share one array."""
    entries, read_once = [], cache(read)
    for entry, cells in held:
        with _at(entry.where):
            entries.append(entry._replace(codes=read_once(cells)))
    return entries


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except RegBayesError as error:
        raise RegBayesError(f"{place}: {error}") from None


def _from_marks(marks: tuple[str, ...], names: list[str], codes: CodeNames) -> Floats | None:
    values = np.full(len(codes.names), np.nan)
    for name, mark in zip(names, marks, strict=True):
        if mark not in _MARKS and mark not in NO_VALUE:
            raise RegBayesError(
                f"the column '{name}' has '{mark:.40}'. Write 1, 0, or nothing if it is not judged."
                + f" In place of 1, it may have its tone: {', '.join(TONES)}."
                * (name in codes.toned)
            )
        values[codes.place[name]] = _MARKS.get(mark, math.nan)
    return None if np.isnan(values).all() else codes.completed(values)


def _check_zeros(path: Path, rows: list[tuple[str, ...]]) -> None:
    """Warn of a table of ticks, whose blanks were probably meant as 0."""
    values = {_MARKS.get(mark) for marks in set(rows) for mark in marks}
    if values == {1, None}:
        _warn(
            f"{path} has no 0, and a blank means 'not judged'. Write 0 where a row was read and "
            "does not have the code."
        )


def _warn(message: str) -> None:
    warnings.warn(message, RegBayesWarning, stacklevel=4)
