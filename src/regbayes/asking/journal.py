"""Keep each answer on the disk as it comes, so that no text is asked twice."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from regbayes.formats.columns import loosely


class Journal:
    """A hidden file beside the output, with a line for each answer. It holds no text.

    An answer is found again only for the same model, instructions and text.
    """

    def __init__(self, out: Path, model: str, instructions: str) -> None:
        self._path = out.with_name(f".{out.name}.asked")
        self._setting, self._said = fingerprint(model, instructions), {}
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        for line in lines:
            with suppress(msgspec.MsgspecError, UnicodeError):  # cut short by a kill or a full disk
                key, codes = msgspec.json.decode(line, type=tuple[str, list[str] | None])
                self._said[key] = codes

    def was_asked(self, text: str) -> bool:
        return self._key(text) in self._said

    def answer(self, text: str) -> list[str] | None:
        return self._said.get(self._key(text))

    def add(self, text: str, codes: list[str] | None) -> None:
        """Record a text's codes on disk. None records that it got no usable reply."""
        self._said[key := self._key(text)] = codes
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode([key, codes]))
            file.flush()
            os.fsync(file.fileno())

    def _key(self, text: str) -> str:
        return fingerprint(self._setting, loosely(text))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
