"""The folder that a fit writes. The earlier run stays whole until the new one is complete."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from regbayes.errors import RegBayesError

MODEL = "model.regbayes"
FILES = (MODEL, "documents.csv", "codes.csv", "topics.csv", "rules.csv", "report.html")


def check_destination(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse before a fit what would fail after it, or would move one of the user's inputs."""
    outputs = {
        (place / name).resolve() for place in (folder, folder / "previous") for name in FILES
    }
    for path in inputs:
        if path.resolve() in outputs or (path.is_dir() and folder.resolve() == path.resolve()):
            raise RegBayesError(f"The output would go on top of {path}. Choose another --out.")
    existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise RegBayesError(f"The folder {folder} cannot be written: {error.strerror}.") from None


@contextmanager
def new_run(folder: Path) -> Iterator[Path]:
    """A place to write `FILES`, which then replace those in `folder`; these go to `previous/`.

    If the block fails after the model was written, the model is kept, and the error says where.
    """
    folder.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix="unfinished-", dir=folder))
    try:
        yield draft
    except BaseException as error:
        if (draft / MODEL).exists():
            error.add_note(f"The fitted model is safe in {draft / MODEL}.")
        else:
            shutil.rmtree(draft, ignore_errors=True)
        raise
    if any((folder / name).exists() for name in FILES):
        _move(folder, _previous(folder))
    _move(draft, folder)
    draft.rmdir()


def _previous(folder: Path) -> Path:
    """`previous/`, cleared of the run before last. Anything there that is not a run is renamed."""
    previous = folder / "previous"
    if (previous / MODEL).exists():
        for name in FILES:
            (previous / name).unlink(missing_ok=True)
    elif previous.exists():
        names = (folder / f"previous-{n}" for n in count(1))
        previous.rename(next(name for name in names if not name.exists()))
    previous.mkdir(exist_ok=True)
    return previous


def _move(source: Path, target: Path) -> None:
    for name in FILES:
        if (source / name).exists():
            (source / name).replace(target / name)
