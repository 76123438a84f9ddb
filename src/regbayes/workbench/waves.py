"""The project's waves: the rows of each one's file, and the codes of those that are published.

A wave that is open follows every refit. A published one is kept in a file of its own, with the
codebook and the hand codes that it had, and only recoding replaces that.
"""

from __future__ import annotations

import secrets
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import msgspec
import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.formats.records import OTHER_NAMES
from regbayes.study.coded import CodedStudy
from regbayes.study.columns import StudyColumns
from regbayes.study.storage import load_study, save_study
from regbayes.study.waves import Wave
from regbayes.workbench.database import Database, now

_LONGEST_NAME = 60


class Publication(msgspec.Struct, frozen=True):
    file: str
    version: int
    revision: int
    """The revision of the hand codes that it reflects, as `version` is that of the codebook."""
    at: str


class WaveEntry(msgspec.Struct, frozen=True):
    name: str
    """Empty only while the project has no other wave."""
    file: str
    """The name of the file that it was read from."""
    key: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    at: str = msgspec.field(default_factory=now)
    published: Publication | None = None
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name or self.file


class _Rows(msgspec.Struct):
    columns: dict[str, list[str]]
    wordings: dict[str, str]


class Waves:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._read: dict[str, Wave] = {}
        self.entries = database.get("waves", list[WaveEntry]) or []

    @property
    def are_named(self) -> bool:
        return any(x.name for x in self.entries)

    @property
    def open(self) -> list[WaveEntry]:
        return [x for x in self.entries if not x.published]

    def place_of(self, key: str) -> int:
        for place, entry in enumerate(self.entries):
            if entry.key == key:
                return place
        raise RegBayesError("There is no such wave. It may have been removed in another tab.")

    def checked_name(self, typed: str, key: str = "") -> str:
        """A name for the wave with this key, or for a new one."""
        if not 0 < len(name := " ".join(typed.split())) <= _LONGEST_NAME:
            raise RegBayesError(f"Give the wave a name of up to {_LONGEST_NAME} letters.")
        if any(x.key != key and loosely(x.name) == loosely(name) for x in self.entries if x.name):
            raise RegBayesError(f"There is already a wave called '{name}'. Choose another name.")
        return name

    def rename(self, key: str, typed: str) -> None:
        with self._database.lock:
            entries, place = list(self.entries), self.place_of(key)
            name = self.checked_name(typed, key)
            entries[place] = msgspec.structs.replace(entries[place], name=name)
            self._database.put("waves", entries)
            self.entries = entries

    def rows(self, entry: WaveEntry) -> pd.DataFrame:
        """The file's own rows and columns, as text."""
        packed = self._database.value("SELECT json FROM wave_rows WHERE wave = ?", entry.key)
        found = msgspec.json.decode(packed, type=_Rows)
        rows = pd.DataFrame(found.columns, dtype=object)
        rows.attrs = {OTHER_NAMES: found.wordings} if found.wordings else {}
        return rows

    def published(self, publication: Publication) -> Wave:
        """The wave as it was published, but without its name and its rows."""
        if (name := publication.file) not in self._read:
            if not (path := self._folder / name).exists():
                raise RegBayesError(f"{path}, which holds a published wave, is missing.")
            (self._read[name],) = load_study(path).waves
        return self._read[name]

    def write(self, wave: Wave, version: int, revision: int) -> Publication:
        """Write a wave's codes to disk. They are published once the wave's entry names the file."""
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{secrets.token_hex(8)}.regbayes"
        bare = Wave("", pd.DataFrame(), wave.codebook, wave.tables, wave.record, wave.model_codes)
        save_study(CodedStudy("", StudyColumns(), wave.codebook, [bare]), path)
        return Publication(path.name, version, revision, now())

    def take(self, entries: Sequence[WaveEntry]) -> None:
        """Adopt these stored entries, and delete the files that none of them names."""
        self.entries = list(entries)
        used = {x.published.file for x in entries if x.published}
        self._read = {name: x for name, x in self._read.items() if name in used}
        for path in self._folder.glob("*"):
            if path.name not in used:
                path.unlink()


def insert_rows(sql: sqlite3.Connection, entry: WaveEntry, rows: pd.DataFrame) -> None:
    packed = _Rows(rows.to_dict("list"), rows.attrs.get(OTHER_NAMES, {}))
    sql.execute("INSERT INTO wave_rows VALUES (?, ?)", (entry.key, msgspec.json.encode(packed)))
