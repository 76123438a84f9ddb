"""Vectors and graphs kept on disk, so that each is made once. A failure here costs only time."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from regbayes._types import Bools, Floats
from regbayes.errors import RegBayesError
from regbayes.store.writing import replacing

MOST_BYTES = 2_000_000_000
"""The limit on all models' vectors together: over a million texts with a built-in encoder."""
_CHECKSUM = "[0-9a-f]" * 32
_VECTORS, _GRAPHS = f"vectors/{_CHECKSUM}-*.sqlite*", f"graphs/{_CHECKSUM}"
_KEYS_A_QUERY = 900  # every SQLite takes this many parameters
_SECONDS_TO_WAIT = 10  # for another process's write
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SETUP = """
    PRAGMA page_size = 16384;
    PRAGMA cache_size = 1000;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, crc INTEGER);
"""


def kept_graph(checksum: str, build: Callable[[], bytes]) -> bytes:
    """The graph of the model with this checksum, built only if no whole copy is kept."""
    if (folder := cache_folder()) is None:
        return build()
    path, name = folder / "graphs" / checksum[:32], checksum.encode()
    with suppress(OSError), path.open("rb") as file:
        crc, graph = file.read(4), file.read()
        if int.from_bytes(crc) == _crc(name, graph):
            return graph
    graph = build()
    with suppress(RegBayesError), replacing(path) as draft:
        draft.writelines([_crc(name, graph).to_bytes(4), graph])
    return graph


class VectorCache:
    """One model's vectors in an SQLite file, by the hash of their texts.

    SQLite does not notice damage inside a value, so each row has a CRC.
    """

    def __init__(self, checksum: str, runtime: str) -> None:
        folder = cache_folder()
        self._on = folder is not None
        self._path = (folder or Path()) / "vectors" / f"{checksum[:32]}-{runtime}.sqlite"

    def read(self, texts: Sequence[str], out: Floats) -> Bools:
        """Fill the rows of `out` whose texts, all different, are kept. Returns which those are."""
        found = np.zeros(len(texts), bool)
        if not self._on:
            return found
        row_of = {_key(text): row for row, text in enumerate(texts)}
        keys, size = list(row_of), 4 * out.shape[1]
        with self._surviving(), closing(self._connect()) as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                for key, vector, crc in database.execute(query, some).fetchall():
                    whole = key in row_of and isinstance(vector, bytes) and len(vector) == size
                    if whole and _crc(key, vector) == crc:
                        out[row_of[key]], found[row_of[key]] = np.frombuffer(vector, "<f4"), True
        return found

    def write(self, texts: Sequence[str], vectors: Floats) -> None:
        if not self._on:
            return
        pairs = zip(map(_key, texts), (x.astype("<f4").tobytes() for x in vectors), strict=True)
        rows = [(key, vector, _crc(key, vector)) for key, vector in pairs]
        with self._surviving(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        with suppress(OSError):
            _keep_within_bound(self._path.parents[1])

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)  # a vector tells of its text
        database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT)
        database.text_factory = bytes
        try:
            database.executescript(_SETUP)
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """Start a damaged file afresh, and go on without one that cannot be used."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            self._on = False
            if code in _DAMAGED or isinstance(error, UnicodeError):  # a message quoting the damage
                with suppress(OSError):
                    self._path.unlink()
                    self._on = True


def cached_files(folder: Path) -> list[Path]:
    """List the cache's own files. A folder that the user named may hold others."""
    return [path for pattern in (_VECTORS, _GRAPHS) for path in folder.glob(pattern)]


def _keep_within_bound(folder: Path) -> None:
    """Delete whole files of vectors, first those that were written longest ago."""
    files = {path: path.stat() for path in folder.glob(_VECTORS)}
    size = sum(x.st_size for x in files.values())
    for path in sorted(files, key=lambda x: files[x].st_mtime_ns):
        if size > MOST_BYTES:
            path.unlink()
            size -= files[path].st_size


def cache_folder() -> Path | None:
    """Return the cache's folder, or None if the cache is off."""
    chosen = os.environ.get("REGBAYES_CACHE") or user_cache_path("regbayes", appauthor=False)
    return None if str(chosen).lower() == "off" else Path(chosen).expanduser()


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def _crc(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
