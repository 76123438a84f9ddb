"""Enough of an unfinished fit to go on from: its counts, and what its constraints have learned."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint
from regbayes.errors import ModelFileError, RegBayesError, RegBayesWarning
from regbayes.store.archive import damaged, read_archive, write_archive
from regbayes.store.run_folder import check_writable
from regbayes.store.saved import MODERATE, NOT_NEGATIVE, Archive

SECONDS_BETWEEN = 60.0


class Resumed(NamedTuple):
    counts: Floats
    changes: list[float]


def folder_of(path: Any) -> Path | None:
    """The folder of a checkpoint, where the fit's temporary data goes too."""
    if not (path is None or isinstance(path, str | os.PathLike)):
        raise RegBayesError(f"checkpoint must be the path of a file, not {path!r:.60}.")
    return None if path is None else Path(path).parent


class Checkpoint:
    """An unfinished fit's file, in the format of a model's. With no path, nothing is kept."""

    def __init__(self, path: Any) -> None:
        """Open the checkpoint, and refuse at once a path that holds anything else."""
        self.folder = folder_of(path)
        self.path = None if path is None else Path(path)
        self._found, self._saved_at = None, time.monotonic()
        if self.path is not None:
            check_writable(self.path.parent)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._found = _read(self.path) if self.path.exists() else None

    def resume(
        self, fit: str, constraints: Sequence[Constraint], shape: tuple[int, int]
    ) -> Resumed | None:
        """Restore the constraints' weights and return the counts, if the digest `fit` matches."""
        found, self._found, self._fit = self._found, None, fit
        if found is None or self.path is None:
            return None
        if found.header["checkpoint"] != fit:
            message = f"{self.path} is from other documents or settings, so the fit starts afresh."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
            return None
        try:
            for place, x in enumerate(constraints):
                x.adopt(found.array(f"dials/{place}", len(x.learned_values), within=MODERATE))
            counts = found.array("counts", *shape, within=NOT_NEGATIVE, dtype=np.float32)
            return Resumed(counts, found.value("changes", list[float]))
        except (KeyError, ValueError) as error:
            raise damaged(self.path, error) from None

    def keep(self, counts: Floats, constraints: Sequence[Constraint], changes: list[float]) -> None:
        """Save the counts and the weights, if enough time has passed since the last save."""
        if self.path is not None and time.monotonic() - self._saved_at >= SECONDS_BETWEEN:
            arrays = {f"dials/{place}": x.learned_values for place, x in enumerate(constraints)}
            header = {"checkpoint": self._fit, "changes": changes}
            write_archive(self.path, Archive(header, {"counts": np.maximum(counts, 0), **arrays}))
            self._saved_at = time.monotonic()

    def remove(self) -> None:
        if self.path is not None:
            self.path.unlink(missing_ok=True)


def _read(path: Path) -> Archive:
    try:
        if "checkpoint" in (found := read_archive(path)).header:
            return found
    except ModelFileError:
        pass
    raise RegBayesError(f"{path} is not a whole checkpoint. Move it, or choose another path.")
