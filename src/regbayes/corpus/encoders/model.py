"""What every opened model offers, its checksum, and the error for one that cannot be opened."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from regbayes._types import Floats
from regbayes.errors import RegBayesError

MAX_TOKENS = 128  # in a window, as in the texts that the pinned models were trained on
MAX_CHARACTERS = 64 * MAX_TOKENS  # far more than those tokens take, and quick to tokenise
PROBE = "text"  # encoded to learn that a model runs, and how long its vectors are
_REMEDY = (
    "Give a folder that holds the model (--encoder DIR), or fit with words alone (--encoder none)."
)


class Model(NamedTuple):
    """A model in memory. Several threads may call `vectors` at once, inside `running()`."""

    vectors: Callable[[list[str]], Floats]
    """A row for each of some texts with equally many tokens."""
    n_tokens: Callable[[str], int]
    max_tokens: int
    """Both functions may ignore any tokens past these."""
    width: int
    checksum: str
    runtime: str
    """The library that runs it, and its version, on which a vector's last digits depend."""
    running: Callable[[], AbstractContextManager[object]] = nullcontext
    tokens_a_batch: int = 0
    """0 for a model that must be given one text at a time."""


class EncoderUnavailable(RegBayesError):
    """The encoder's model cannot be had. The message names the cause and the remedies."""

    @property
    def without_remedy(self) -> str:
        """The message without its advice about flags, for the workbench."""
        return str(self).removesuffix(f" {_REMEDY}")


def unavailable(name: object, cause: str | Exception) -> EncoderUnavailable:
    if isinstance(cause, Exception):
        cause = first_line(cause)
    return EncoderUnavailable(
        f"The encoder '{name}' cannot be opened: {cause.rstrip('.')}. {_REMEDY}"
    )


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_of(file_sums: Iterable[str], **settings: object) -> str:
    """One sum for a model's files and how they are run, wherever the files are kept.

    Saved models hold this sum, so it must stay the same from release to release.
    """
    described = {"files": sorted(file_sums), "characters": MAX_CHARACTERS, **settings}
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def whole_checksum(checksum: str) -> str:
    """Derive the checksum of an encoder that reads whole texts from that of its model.

    Under the model's own sum, which formats 1 and 2 hold, it reads only the first `max_tokens`.
    """
    return checksum_of([checksum], windows="halves")
