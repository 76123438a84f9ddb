"""Keep objects on disk, and work on their large arrays in place."""

from __future__ import annotations

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Generic, NamedTuple, TypeVar

import numpy as np

from regbayes.errors import RegBayesError

Thing = TypeVar("Thing")
_ALIGNMENT = 64  # a cache line, as kernels expect of their rows


class _Extent(NamedTuple):
    start: int
    size: int


class _Record(NamedTuple):
    """Where an object lies in the file. Its first arrays stay `fixed`, and the rest may move."""

    fixed: _Extent
    loose: _Extent
    pieces: list[tuple[bool, _Extent]]
    """The pickle and then its arrays: whether each is fixed, and where in that extent it lies."""


class DiskStore(Generic[Thing]):
    """Stores objects in one temporary file with no name, so that a kill leaves nothing behind.

    Only this process can reach the file, which is why pickle is safe here.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        with self._reporting():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)
        self._records: dict[Hashable, _Record] = {}
        self._end = 0

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._records)

    def put(self, key: Hashable, thing: Thing) -> None:
        pieces = _pickled(thing)
        fixed, places = self._write(pieces, _Extent(0, 0))
        self._records[key] = _Record(fixed, _Extent(0, 0), [(True, x) for x in places])

    def get(self, key: Hashable) -> Thing:
        """Return a copy of a stored object. Its arrays are read from disk as they are used."""
        return self._load(self._records[key], mmap.ACCESS_COPY)[0]

    @contextmanager
    def using(self, key: Hashable) -> Iterator[Thing]:
        """Yield a stored object, and keep the changes that are made to it."""
        record = self._records[key]
        thing, mapped = self._load(record, mmap.ACCESS_WRITE)
        yield thing
        pieces = _pickled(thing)
        offsets = [piece.ctypes.data - mapped.ctypes.data for piece in pieces]
        is_fixed = [0 <= offset < len(mapped) for offset in offsets]
        moved = [piece for piece, stays in zip(pieces, is_fixed, strict=True) if not stays]
        loose, places = self._write(moved, record.loose)
        located = [
            (stays, _Extent(offset, len(piece)) if stays else places.pop(0))
            for piece, offset, stays in zip(pieces, offsets, is_fixed, strict=True)
        ]
        self._records[key] = _Record(record.fixed, loose, located)

    def _load(self, record: _Record, access: int) -> tuple[Thing, np.ndarray]:
        """Unpickle an object over a memory map, which lasts as long as any of its arrays."""
        (start, size), loose = record.fixed, _aligned_bytes(record.loose.size)
        with self._reporting():
            view = mmap.mmap(self._file.fileno(), size, access=access, offset=start)
            self._file.seek(record.loose.start)
            self._file.readinto(loose.data)
        mapped = np.frombuffer(view, np.uint8)
        stream, *arrays = (
            (mapped if is_fixed else loose)[at : at + n].data for is_fixed, (at, n) in record.pieces
        )
        if access == mmap.ACCESS_COPY:  # or a table's header, say, would keep all of it mapped
            arrays = [x if len(x) > mmap.PAGESIZE else memoryview(bytearray(x)) for x in arrays]
        return pickle.loads(stream, buffers=arrays), mapped

    def _write(self, pieces: list[np.ndarray], room: _Extent) -> tuple[_Extent, list[_Extent]]:
        """Write into `room`, or else at the end. Returns the extent, and the places within it."""
        edges = np.cumsum([0, *(_rounded(len(piece), _ALIGNMENT) for piece in pieces)]).tolist()
        if edges[-1] > room.size:
            room = _Extent(self._end, _rounded(edges[-1], mmap.ALLOCATIONGRANULARITY))
            self._end += room.size
        with self._reporting():
            self._file.seek(room.start)
            for piece in pieces:
                self._file.write(piece.data)
                self._file.write(bytes(-len(piece) % _ALIGNMENT))
            if room.start + room.size == self._end:
                self._file.write(bytes(room.size - edges[-1]))
            self._file.flush()
        return room, [_Extent(at, len(piece)) for at, piece in zip(edges, pieces, strict=False)]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RegBayesError(
                f"The fit's temporary data cannot be kept in {self._folder}: {error.strerror}."
            ) from error


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing writes again what a full disk refused
        file.close()


def _pickled(thing: object) -> list[np.ndarray]:
    """Pickle an object, and return the pickle's bytes and then each array's, uncopied."""
    buffers: list[pickle.PickleBuffer] = []
    stream = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    views = [memoryview(stream), *(buffer.raw() for buffer in buffers)]
    return [np.frombuffer(view, np.uint8) for view in views]


def _aligned_bytes(size: int) -> np.ndarray:
    buffer = np.empty(size + _ALIGNMENT, np.uint8)
    skip = -buffer.ctypes.data % _ALIGNMENT
    return buffer[skip : skip + size]


def _rounded(size: int, unit: int) -> int:
    return -(-size // unit) * unit
