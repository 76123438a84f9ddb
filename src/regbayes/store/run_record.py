"""A run's record of the files that it wrote, which tells them from a user's files and edits."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from regbayes.store.writing import replacing

RECORD = ".regbayes.sha256"
"""In the format of `sha256sum`."""


def write_record(folder: Path, names: Iterable[str]) -> None:
    lines = (f"{digest(folder / x)}  {x}\n" for x in names if (folder / x).exists())
    with replacing(folder / RECORD) as file:
        file.write("".join(lines).encode())


def read_record(folder: Path) -> dict[str, str]:
    """Return each written file's digest by its name. Runs of release 0.1 have no record."""
    if not (folder / RECORD).is_file():
        return {}
    lines = (folder / RECORD).read_text("utf-8", "replace").splitlines()
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines)}


def not_as_written(folder: Path, names: Iterable[str]) -> list[str]:
    """Return the files among `names` that the folder's run did not write, or that have changed."""
    record = read_record(folder)
    return [x for x in names if (folder / x).exists() and record.get(x) != digest(folder / x)]


def digest(path: Path) -> str:
    """Compute the SHA-256 of a file or, for a folder, of its files' names and digests."""
    if path.is_dir():
        lines = (f"{digest(x)}  {x.name}\n" for x in sorted(path.iterdir()))
        return hashlib.sha256("".join(lines).encode("utf-8", "replace")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
