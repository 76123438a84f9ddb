"""The project's SQLite file: its tables, their migrations, and transactions that survive a kill."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import msgspec

from regbayes.corpus.cleaning import cleaned
from regbayes.errors import RegBayesError

T = TypeVar("T")

MIGRATIONS = [
    """
    CREATE TABLE properties (name TEXT PRIMARY KEY, json BLOB NOT NULL);

    CREATE TABLE documents (
        row INTEGER PRIMARY KEY,  -- from 0
        id TEXT NOT NULL,
        text TEXT NOT NULL,
        cells TEXT NOT NULL  -- the other columns, as a JSON list
    );
    CREATE VIRTUAL TABLE search USING fts5 (
        text, content = documents, content_rowid = row, tokenize = 'porter unicode61'
    );

    CREATE TABLE versions (
        number INTEGER PRIMARY KEY,
        text TEXT NOT NULL,
        keys TEXT NOT NULL,  -- a JSON mapping: see versions.py
        note TEXT NOT NULL,
        author TEXT NOT NULL,
        at TEXT NOT NULL
    );

    CREATE TABLE hand_codes (
        number INTEGER PRIMARY KEY,
        row INTEGER NOT NULL REFERENCES documents,
        coder TEXT NOT NULL,
        author TEXT NOT NULL,
        version INTEGER NOT NULL REFERENCES versions,
        codes TEXT NOT NULL,  -- a JSON list of that version's concepts
        unjudged TEXT NOT NULL,  -- likewise
        how TEXT NOT NULL,
        at TEXT NOT NULL,
        is_undone INTEGER NOT NULL,
        revision INTEGER NOT NULL
    );
    CREATE INDEX hand_codes_by_revision ON hand_codes (revision);
    CREATE INDEX hand_codes_by_author ON hand_codes (author, is_undone, number);

    CREATE TABLE sample (
        number INTEGER PRIMARY KEY,
        row INTEGER NOT NULL REFERENCES documents,
        probability REAL NOT NULL,
        draw TEXT NOT NULL UNIQUE
    );

    CREATE TABLE results (number INTEGER PRIMARY KEY, summary BLOB NOT NULL);
    CREATE TABLE evidence (
        result INTEGER NOT NULL,
        row INTEGER NOT NULL,
        code TEXT NOT NULL,
        source TEXT NOT NULL,
        quote TEXT NOT NULL,
        why TEXT NOT NULL,
        PRIMARY KEY (result, row, code)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE hand_codes ADD COLUMN tones TEXT NOT NULL DEFAULT '{}';  -- as JSON, by concept
    """,
    """
    ALTER TABLE evidence RENAME TO quoted;
    CREATE TABLE evidence (
        result INTEGER NOT NULL,
        row INTEGER NOT NULL,
        code TEXT NOT NULL,
        source TEXT NOT NULL,
        passages TEXT NOT NULL,  -- a JSON list of starts and ends in the cleaned text, best first
        why TEXT NOT NULL,
        PRIMARY KEY (result, row, code)
    ) WITHOUT ROWID;
    INSERT INTO evidence
        SELECT result, row, code, source, passages_of_quote(text, quote), why
        FROM quoted JOIN documents USING (row);
    DROP TABLE quoted;
    """,
    """
    -- A JSON list of the concepts that the coder was not asked about.
    ALTER TABLE hand_codes ADD COLUMN not_asked TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE hand_codes ADD COLUMN is_from_file INTEGER NOT NULL DEFAULT 0;
    UPDATE hand_codes SET is_from_file = (how = 'file');
    DROP TABLE search;
    """,
    """
    -- The rows of each wave's file. upgrade.py moves those of `documents` here, and a row's number
    -- is from now on its answer's place among those of all the waves.
    CREATE TABLE wave_rows (wave TEXT PRIMARY KEY, json BLOB NOT NULL);
    UPDATE properties SET name = 'exports', json = '[' || CAST(json AS TEXT) || ']'
        WHERE name = 'export';
    """,
    """
    CREATE TABLE model_codes (
        wave TEXT NOT NULL,
        source TEXT NOT NULL,
        row INTEGER NOT NULL,  -- within the wave
        version INTEGER NOT NULL REFERENCES versions,
        codes TEXT NOT NULL,  -- a JSON mapping of that version's concepts to true or false
        PRIMARY KEY (wave, source, row)
    ) WITHOUT ROWID;
    """,
    """
    -- The passage that was selected, if any, and where it starts in the text as read.
    ALTER TABLE hand_codes ADD COLUMN passage TEXT NOT NULL DEFAULT '';
    ALTER TABLE hand_codes ADD COLUMN passage_start INTEGER NOT NULL DEFAULT 0;
    """,
]
"""Script k takes a file from version k to k + 1. Add to the list, and never edit a released one."""


class EditConflict(RegBayesError):
    """A page was about to overwrite something that had changed since the page was made."""


class Database:
    """One connection, which the server's threads take in turns."""

    def __init__(self, path: Path) -> None:
        self.lock, self._is_in_transaction = RLock(), False
        try:
            self._connection = sqlite3.connect(path, check_same_thread=False)
            self._migrate(path)
        except sqlite3.DatabaseError as error:
            raise RegBayesError(f"The project {path} cannot be opened: {error}.") from None

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self.lock:
            return self._connection.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        """The first cell of a query's answer, or None."""
        return next((row[0] for row in self.rows(query, *values)), None)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Make changes that are all on the disk when the block ends, or are all dropped.

        Inside another transaction, they are a part of that one.
        """
        with self.lock:
            if self._is_in_transaction:
                yield self._connection
                return
            self._is_in_transaction = True
            try:
                with self._connection:
                    yield self._connection
            except sqlite3.OperationalError as error:
                raise RegBayesError(f"Nothing was saved: {error}.") from error
            finally:
                self._is_in_transaction = False

    def get(self, name: str, kind: type[T]) -> T | None:
        found = self.value("SELECT json FROM properties WHERE name = ?", name)
        return None if found is None else msgspec.json.decode(found, type=kind)

    def put(self, name: str, value: object) -> None:
        with self.transaction() as sql:
            sql.execute("REPLACE INTO properties VALUES (?, ?)", (name, msgspec.json.encode(value)))

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def _migrate(self, path: Path) -> None:
        if (version := self.value("PRAGMA user_version")) > len(MIGRATIONS):
            self.close()
            raise RegBayesError(f"{path} was made by a later regbayes. Upgrade to open it.")
        self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        self._connection.create_function(
            "passages_of_quote", 2, lambda *x: as_json(spans_of_quote(*x))
        )
        for k, script in enumerate(MIGRATIONS[version:], version + 1):
            self._connection.executescript(f"BEGIN; {script} PRAGMA user_version = {k}; COMMIT;")


def spans_of_quote(text: str, quote: str) -> list[tuple[int, int]]:
    """Find a quote's span in its text, for databases that stored only the quote."""
    start = cleaned(text).find(quote) if quote else -1
    return [(start, start + len(quote))] * (start >= 0)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
