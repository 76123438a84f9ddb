"""Texts to vectors of length 1, by a model or by the user's own function."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from regbayes._types import Floats
from regbayes.corpus.encoders.cache import VectorCache
from regbayes.corpus.encoders.model import (
    MAX_CHARACTERS,
    PROBE,
    Model,
    first_line,
    unavailable,
    whole_checksum,
)
from regbayes.corpus.encoders.opening import full_name, open_model
from regbayes.corpus.encoders.windows import Window, read_windows, windows
from regbayes.errors import RegBayesError, counted
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

Function: TypeAlias = Callable[[list[str]], Any]

_BLOCK = 512  # texts in one call of a function
_CHARACTERS_A_BLOCK = 200_000  # between writes to the cache, and enough to fill most batches
_WORTH_A_LINE = 200  # fewer texts than this take too little time to mention in a log


class Encoder(ABC):
    """Turns texts into vectors. `open_encoder` makes one."""

    name: str | None
    """What `open_encoder` takes to open it again, or None for a function."""
    checksum: str
    """Of the model's files and of how they are run, or "" for a function."""

    def encode(self, texts: Sequence[str], threads: Threads, progress: Progress) -> Floats:
        """A float32 row of length 1 for each text, or of zeros for a blank one."""
        row_of: dict[str, int] = {}
        rows = [row_of.setdefault(x, len(row_of)) if x else -1 for x in map(self._as_read, texts)]
        vectors = self._encode_distinct(list(row_of), threads, progress)
        if len(vectors) == len(rows):
            return vectors
        return np.vstack([vectors, np.zeros(vectors.shape[1], np.float32)])[rows]

    @abstractmethod
    def _as_read(self, text: str) -> str:
        """Return the part of a text that the encoder is given, or "" if it is blank."""

    @abstractmethod
    def _encode_distinct(self, texts: list[str], threads: Threads, progress: Progress) -> Floats:
        """Encode texts that are all different, and none blank."""


def open_encoder(spec: str | os.PathLike[str] | Function, checksum: str | None = None) -> Encoder:
    """Open an encoder by its name or folder, or wrap a function from texts to a matrix.

    Raises `EncoderUnavailable` if the model cannot be had, or if its checksum is not `checksum`.
    """
    if isinstance(spec, str | os.PathLike):
        return _ModelEncoder(full_name(spec), checksum)
    if not callable(spec):
        raise RegBayesError(f"An encoder is a name, a folder or a function, not {spec!r}.")
    if checksum:
        raise unavailable(spec, "a function cannot stand in for the model that was used before")
    return _FunctionEncoder(spec)


class _ModelEncoder(Encoder):
    """A named model. A pickle holds the name and the checksum, and opens it on first use."""

    name: str

    def __init__(self, name: str, checksum: str | None) -> None:
        self.name = name
        self._model: Model | None = _checked_model(name, checksum)
        self.checksum = checksum or whole_checksum(self._model.checksum)
        self._cuts_off = checksum == self._model.checksum

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_model": None}

    def _as_read(self, text: str) -> str:
        text = text.lstrip()[:MAX_CHARACTERS] if self._cuts_off else text
        return _without_surrogates(text).strip()

    def _encode_distinct(self, texts: list[str], threads: Threads, progress: Progress) -> Floats:
        model = self._model = self._model or _checked_model(self.name, self.checksum)
        cache = VectorCache(self.checksum, model.runtime)
        vectors = np.empty((len(texts), model.width), np.float32)
        missing = np.flatnonzero(~cache.read(texts, vectors))
        if not len(missing):
            return vectors
        _begin(len(missing), progress)
        ends = np.cumsum([len(texts[row]) for row in missing])
        firsts = np.flatnonzero(np.diff(ends // _CHARACTERS_A_BLOCK)) + 1
        blocks, n_done = np.split(missing, firsts), 0

        def advance(n_before: int, n_texts: int, share: float) -> None:
            # Only the caller's thread is heard. When it is cancelled, the others stop too.
            progress.advance((n_before + share * n_texts) / len(missing))

        with model.running():
            for rows in blocks:
                block = [texts[row] for row in rows]
                parts = [[Window(x, 0)] if self._cuts_off else windows(model, x) for x in block]
                found = read_windows(model, parts, threads, partial(advance, n_done, len(rows)))
                vectors[rows], n_done = _unit_rows(found, block), n_done + len(rows)
                cache.write(block, vectors[rows])
        progress.advance(1)
        return vectors


class _FunctionEncoder(Encoder):
    """The user's function, which gets whole texts, in blocks, on the caller's thread."""

    def __init__(self, function: Function) -> None:
        self.name, self.checksum = None, ""
        self._function = function
        self._width: int | None = None

    def _as_read(self, text: str) -> str:
        text = _without_surrogates(text)
        return "" if text.isspace() else text

    def _encode_distinct(self, texts: list[str], threads: Threads, progress: Progress) -> Floats:
        if not texts:
            return np.empty((0, self._width or self._call([PROBE]).shape[1]), np.float32)
        _begin(len(texts), progress)
        blocks = []
        for start in range(0, len(texts), _BLOCK):
            blocks.append(self._call(texts[start : start + _BLOCK]))
            progress.advance(min((start + _BLOCK) / len(texts), 1))
        return np.vstack(blocks)

    def _call(self, texts: list[str]) -> Floats:
        vectors = _unit_rows(self._function(list(texts)), texts)
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise RegBayesError(
                f"The encoder gave vectors of {self._width} numbers, and then of "
                f"{vectors.shape[1]}. It must give as many for every text."
            )
        return vectors


def _checked_model(name: str, checksum: str | None) -> Model:
    model = open_model(name, checksum)
    found = whole_checksum(model.checksum)
    if checksum not in (None, found, model.checksum):
        raise unavailable(
            name,
            f"it is not the model that was used before. Its checksum is {found[:12]}, "
            f"and that model's was {(checksum or 'empty')[:12]}",
        )
    return model


def _without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode(errors="ignore").decode()


def _begin(n_texts: int, progress: Progress) -> None:
    text = f"Encoding {counted(n_texts, 'text')}"
    progress.stage(text, announce=n_texts >= _WORTH_A_LINE)


def _unit_rows(given: Any, texts: list[str]) -> Floats:
    """Check what an encoder gave for `texts`, and scale each row but one of zeros to length 1."""
    wanted = "The encoder must give a dense matrix of numbers with a row for each text"
    try:
        matrix = np.asarray(given, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise RegBayesError(
            f"{wanted}, but its {type(given).__name__} is not one: {first_line(error)}"
        ) from None
    if matrix.ndim != 2 or len(matrix) != len(texts) or not matrix.shape[1]:
        raise RegBayesError(f"{wanted}, but for {len(texts)} it gave the shape {matrix.shape}.")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    if len(bad := np.flatnonzero(~np.isfinite(lengths))):
        raise RegBayesError(
            f"The encoder gave a vector that is not finite for the text {texts[bad[0]][:60]!r}."
        )
    return (matrix / np.where(lengths > 0, lengths, 1)).astype(np.float32)
