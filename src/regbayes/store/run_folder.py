"""The folder that a fit writes. Whenever it is stopped, the earlier run is whole somewhere.

A run is written in a draft folder, whose name then records how far it has come:

    unfinished-*/           being written; the earlier run is untouched
    regbayes-new.tmp/       complete; the earlier run is being linked into previous/
    regbayes-moving.tmp/    previous/ is whole; the old files go, and only then the new ones come

Each step can be repeated, so the next run finishes what a killed one began. The only files ever
lost are those in previous/ or in a draft that are still as a run wrote them.
"""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.store.own_outputs import LEDGER, may_replace, own_outputs
from regbayes.store.run_record import RECORD, not_as_written, read_record, write_record
from regbayes.store.writing import (
    check_not_open,
    is_open_elsewhere,
    remove_table,
    replacing,
    unused_name,
)

MODEL, STUDY, CHECKPOINT = "model.regbayes", "study.regbayes", "fit.checkpoint"
ROW_TABLES = ("documents", "codes", "probabilities", "evidence", "passages", "tones")
"""The tables that have lines for each row. A cluster may write them as folders of Parquet files."""
_FOLDERS = tuple(f"{name}.parquet" for name in ROW_TABLES)
_TABLES = (
    *(f"{name}.csv" for name in ROW_TABLES),
    *_FOLDERS,
    "topics.csv",
    "rules.csv",
    "quality.csv",
    "seeds.csv",
    "reliability.csv",
    "prevalence.csv",
    "changes.csv",
    "tone-shares.csv",
    "agreement.csv",
    "results.xlsx",
)
PRIVATE_IN_A_STUDY = (STUDY, "respondents.csv", "moved.csv")
_OF_A_STUDY = (
    *PRIVATE_IN_A_STUDY,
    "respondent_prevalence.csv",
    "respondent_changes.csv",
    "drivers.csv",
    "tone_drivers.csv",
    "score_changes.csv",
    "together.csv",
    "banner.csv",
    "moved_shares.csv",
    "checks.html",
)
FILES = (MODEL, *_TABLES, *_OF_A_STUDY, "report.html")
"""All that a run may write. Some need concepts, hand codes, groups, tone or a study."""
_DRAFT, _NEW, _MOVING = "unfinished-", "regbayes-new.tmp", "regbayes-moving.tmp"
_DRAFTS, _LOCK = _DRAFT + "[0-9a-f]" * 8, ".regbayes.lock"


def model_file(saved: Path) -> Path:
    """Return the path of a model, given that path or the folder of its run."""
    if (record := read_record(saved)) and MODEL not in record:
        raise RegBayesError(f"{saved} is redacted, and so has no model. Fit without --redact.")
    return saved / MODEL if saved.is_dir() else saved


def table_file(run: Path, name: str) -> Path:
    """Return the path of one of a run's `ROW_TABLES`, in the format that the run has."""
    folder = run / f"{name}.parquet"
    return folder if folder.is_dir() and not (run / f"{name}.csv").exists() else run / f"{name}.csv"


def runs_in(folder: Path) -> list[Path]:
    """The folder, and those in it in which earlier or stopped runs are kept."""
    patterns = ("previous", "previous-*", "new-*", _DRAFTS, _NEW, _MOVING)
    return [folder, *(x for pattern in patterns for x in sorted(folder.glob(pattern)))]


def is_name_in_a_run(path: Path) -> bool:
    """Would a file here be taken for one of a run's? Runs of release 0.1 have no record."""
    path = path.resolve()
    marks = ([RECORD], [MODEL, "report.html"])
    return path.name in FILES and any(all((path.parent / x).exists() for x in y) for y in marks)


def check_destination(
    folder: Path, inputs: Iterable[Path], writes_parquet: bool = False, is_study: bool = False
) -> None:
    """Refuse before a fit what would fail after it, or would move one of the user's inputs."""
    outputs = {path.resolve() for path in _to_be_moved(folder, writes_parquet, is_study)}
    for path in inputs:
        if path.resolve() in outputs or (path.is_dir() and folder.resolve() == path.resolve()):
            raise RegBayesError(f"The output would go on top of {path}. Choose another --out.")
    for path in outputs:
        if path.is_dir() and path.name not in _FOLDERS:
            raise RegBayesError(
                f"The folder {path} is in the way. Move it, or choose another --out."
            )
    check_writable(folder)
    for path in _to_be_moved(folder):
        check_not_open(path)


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written. It need not exist yet."""
    existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise RegBayesError(f"The folder {folder} cannot be written: {error.strerror}.") from None


@contextmanager
def new_run(folder: Path, keeps_earlier: bool = True) -> Iterator[Path]:
    """Yield a folder to write `FILES` in. They then replace those in `folder`, kept in `previous/`.

    If the block fails after the model was written, the model is kept, and the error says where.
    Without `keeps_earlier`, `previous/` stays only if it may hold a user's work.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder) as is_alone:
        _move_into_place(folder)
        if is_alone:
            _clear_drafts(folder)
        draft = folder / (_DRAFT + secrets.token_hex(4))
        try:
            draft.mkdir()  # mkdtemp's is private, and on Windows its files would stay so
            with own_outputs("fit", (draft / name for name in FILES)):
                yield draft
            write_record(draft, FILES)
            _save_beside_open_files(draft, folder)
            draft.rename(folder / _NEW)
            _move_into_place(folder)
            if not keeps_earlier and _empty_if_unchanged(folder / "previous"):
                with suppress(OSError):
                    (folder / "previous").rmdir()
        except BaseException as error:
            with suppress(OSError, RegBayesError):
                _move_into_place(folder)  # a complete run is not left half moved by Ctrl-C
            for place in (draft, folder / _NEW, folder / _MOVING):
                if (place / MODEL).exists():
                    error.add_note(f"The fitted model is safe in {place / MODEL}.")
            if (draft / MODEL).exists():
                _clear_draft(draft)
            else:
                shutil.rmtree(draft, ignore_errors=True)
            raise


def finish_moving(folder: Path) -> None:
    """Put a complete run in its place, if it was killed on its way there."""
    if (folder / _NEW).exists() or (folder / _MOVING).exists():
        with _lock(folder):
            _move_into_place(folder)


def _to_be_moved(folder: Path, writes_parquet: bool = False, is_study: bool = False) -> list[Path]:
    """List the paths that a fit will move.

    A user's own `documents.parquet` or `drivers.csv` is left alone, unless this run writes one.
    """
    unused = {*_FOLDERS * (not writes_parquet), *_OF_A_STUDY * (not is_study)}
    return [
        place / name
        for place in (folder, folder / "previous")
        for name in FILES
        if name not in unused or name in read_record(place)
    ]


def _save_beside_open_files(draft: Path, folder: Path) -> None:
    """If a result was opened during the fit, leave both runs whole, and say where they are."""
    if busy := list(filter(is_open_elsewhere, _to_be_moved(folder))):
        beside = draft.rename(unused_name(folder / "new"))
        raise RegBayesError(
            f"{busy[0]} is open in another program, so the earlier run stays where it is. "
            f"The new run is complete, in {beside}."
        )


@contextmanager
def _lock(folder: Path) -> Iterator[bool]:
    """Wait for any other run that is writing here. Yields False where files cannot be locked."""
    from filelock import FileLock  # slow to import

    lock = FileLock(folder / _LOCK)
    with suppress(OSError):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()  # while it is held, so that a waiting run makes a new one
        lock.release()


def _clear_drafts(folder: Path) -> None:
    """Clear the drafts of runs that were stopped, but keep a model: it may have cost hours."""
    for draft in sorted(folder.glob(_DRAFTS)):
        if draft.is_symlink():
            continue
        _clear_draft(draft)
        if (draft / MODEL).exists():
            message = f"{draft} holds the model of a run that was stopped. Use it or delete it."
            warnings.warn(message, RegBayesWarning, stacklevel=2)


def _clear_draft(draft: Path) -> None:
    """Remove all that the run wrote but its model, since pages and tables quote the corpus."""
    with suppress(OSError):
        for name in (*FILES, RECORD):
            for part in draft.glob(f".{name}.*.part"):
                remove_table(part)
        _remove(draft, [x for x in FILES if x != MODEL and may_replace("fit", draft / x)])
        _remove(draft, [LEDGER, RECORD])
        draft.rmdir()


def _move_into_place(folder: Path) -> None:
    """Put a complete run in its place, from whichever step it has reached.

    The model is the first result to come and the last to go, so it marks a folder as a run.
    A redacted run has none, so it is the first in the record that shows whether any has come.
    """
    new, moving = folder / _NEW, folder / _MOVING
    if new.exists():
        if earlier := _files_to_replace(folder, new):
            previous = _make_previous(folder)
            for name in earlier:
                _link_or_copy(folder / name, previous / name)
        new.rename(moving)
    if (moving / next(iter(read_record(moving)), MODEL)).exists():
        _remove(folder, _files_to_replace(folder, moving))
    if moving.exists():
        for name in (*FILES, RECORD):
            if (moving / name).exists():
                (moving / name).replace(folder / name)
        shutil.rmtree(moving)


def _files_to_replace(folder: Path, new: Path) -> list[str]:
    """Name the earlier run's files, and any of the user's whose name the new run needs."""
    of_the_run = read_record(folder) or (
        {*FILES} - {*_FOLDERS, *_OF_A_STUDY} if (folder / MODEL).exists() else ()
    )
    names = [name for name in FILES if name in of_the_run or (new / name).exists()]
    return [name for name in (RECORD, *names) if (folder / name).exists()]


def _make_previous(folder: Path) -> Path:
    """Clear `previous/` of the run before last, or rename it if it may hold a user's work."""
    previous = folder / "previous"
    is_ours = _empty_if_unchanged(previous)
    if not is_ours and previous.exists() and (not previous.is_dir() or any(previous.iterdir())):
        changed = not_as_written(previous, FILES)
        kept = previous.rename(unused_name(previous))
        message = f"{previous} is kept as {kept}: {listing(changed, 3) or 'it'} may hold your work."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    previous.mkdir(exist_ok=True)
    return previous


def _empty_if_unchanged(run: Path) -> bool:
    """Remove a run's files if all are as it wrote them, and tell whether they were."""
    if is_unchanged := (run / RECORD).exists() and not not_as_written(run, FILES):
        _remove(run, [RECORD, *FILES])
    return is_unchanged


def _remove(folder: Path, names: list[str]) -> None:
    for name in reversed(names):
        remove_table(folder / name)


def _link_or_copy(source: Path, target: Path) -> None:
    if source.is_dir():
        target.mkdir(exist_ok=True)
        for path in source.iterdir():
            _link_or_copy(path, target / path.name)
        return
    try:
        os.link(source.resolve(), target)
    except OSError:  # a file system without hard links
        with source.open("rb") as old, replacing(target) as copy:
            shutil.copyfileobj(old, copy)
