"""Let a command replace only the files that it wrote itself, and that have not changed since.

A folder that gets an output also gets a hidden ledger, with one hash of the command, the name and
the content for each. Lines are only added, and before the file is put in its place, so neither a
kill nor a second command in the folder leaves an output that cannot be written again.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from regbayes.errors import RegBayesError
from regbayes.store.run_record import digest
from regbayes.store.writing import guarded_by

LEDGER = ".regbayes-outputs"


@contextmanager
def own_outputs(command: str, paths: Iterable[Path]) -> Iterator[None]:
    """Refuse these outputs now if they hold anyone's work, and look again as each is replaced."""
    outputs = {path.resolve(): path for path in paths}
    for path, given in outputs.items():
        if not may_replace(command, path):
            raise RegBayesError(
                f"{given} exists, and may hold your edits: it is not as 'regbayes {command}' "
                "wrote it. Choose another name, or delete it first."
            )

    def admit(draft: Path, path: Path) -> bool:
        if path not in outputs:
            return True
        if not may_replace(command, path):
            return False
        line = _entry(command, path.name, draft)
        with (path.parent / LEDGER).open("ab") as ledger:
            ledger.write(b"\n" + line)  # a line that a full disk cut short spoils no later one
        return True

    with guarded_by(admit):
        yield


def may_replace(command: str, path: Path) -> bool:
    """Is there nothing to lose at this path, or only what the command wrote there?"""
    if not (any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size):
        return True
    ledger = path.parent / LEDGER
    return ledger.is_file() and _entry(command, path.name, path) in ledger.read_bytes().split()


def _entry(command: str, name: str, content: Path) -> bytes:
    return hashlib.sha256(os.fsencode(f"{command}/{name}/{digest(content)}")).hexdigest().encode()
