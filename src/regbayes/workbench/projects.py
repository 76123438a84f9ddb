"""The projects of a served folder: its own, and those that were made beside it on the home page."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import IO, NamedTuple

import msgspec

from regbayes.errors import RegBayesError
from regbayes.hand_codes.record import BULK
from regbayes.workbench import backups
from regbayes.workbench.database import Database, EditConflict, now
from regbayes.workbench.documents import Source
from regbayes.workbench.project import Project
from regbayes.workbench.settings import Settings

OWN = "own"
"""The key of the served folder's own project."""
_FILE = Path("workbench", "project.sqlite")


class ProjectSummary(NamedTuple):
    """What the home page says of a project, without opening it."""

    key: str
    title: str
    changed: str
    identity: str = ""
    source: str = ""
    n_waves: int = 0
    n_codes: int = 0
    n_hand_coded: int = 0
    removed: str | None = None
    fault: str = ""


class Projects:
    """Opens each project when it is first asked for. No new project gets an earlier one's key."""

    def __init__(self, own: Project) -> None:
        self._folder, self._lock = own.folder / "projects", RLock()
        self._open = {OWN: own}

    @property
    def own(self) -> Project:
        with self._lock:
            return self._open[OWN]

    def find(self, key: str) -> Project | None:
        """The project, even if it is removed."""
        with self._lock:
            if key not in self._open and key in self._other_keys():
                self._open[key] = Project(self._folder / key)
            return self._open.get(key)

    def listed(self) -> list[ProjectSummary]:
        """List the projects that have documents, with the last changed first."""
        with self._lock:
            found = filter(None, map(self._listed, [OWN, *self._other_keys()]))
            return sorted(found, key=lambda x: x.changed, reverse=True)

    def create(self) -> tuple[str, Project]:
        with self._lock, self._new() as (key, folder):
            self._open[key] = Project(folder)
            return key, self._open[key]

    def restore(self, backup: IO[bytes]) -> tuple[str, Project]:
        """Open a backup as a further project, under a name that no other has."""
        with self._lock, self._new() as (key, folder):
            titles = {x.title for x in self.listed()}
            backups.unpack(backup, folder)
            try:
                self._open[key] = project = Project(folder)
            except (RegBayesError, msgspec.DecodeError) as error:
                cause = str(error).replace(str(folder / _FILE), "project.sqlite")
                raise RegBayesError(f"This backup is damaged, or too new. {cause}") from None
            if not project.is_started:
                raise RegBayesError("This backup has no documents.")
            backups.check_names(project)
            project.database.put("removed", None)
            while project.title in titles:
                rename(project, f"{project.title} (restored)")
            return key, project

    def delete(self, key: str) -> None:
        """Delete a removed project's files. A run in the served folder is left as it is."""
        with self._lock:
            if (project := self.find(key)) is None or not is_removed(project):
                raise EditConflict("Only a removed project can be deleted.")
            project.jobs.cancel()
            if not project.jobs.wait(5):
                raise RegBayesError("The project is still stopping its work. Try again shortly.")
            self._erase(key)
            if key == OWN:
                for path in backups.parts_of(project.folder):
                    shutil.rmtree(path)
                for path in project.folder.glob("project.sqlite*"):
                    path.unlink()
                self._open[OWN] = Project(project.served)

    def close(self) -> None:
        """Leave each project whole in its file, and drop those that never got documents."""
        with self._lock:
            for key, project in list(self._open.items()):
                if project.is_started or key == OWN:
                    project.close()
                    project.database.close()  # which the project leaves open for a slow job
                else:
                    self._erase(key)

    @contextmanager
    def _new(self) -> Iterator[tuple[str, Path]]:
        """Yield a key and a folder for a new project, which is erased if the block fails."""
        key = secrets.token_hex(6)
        try:
            yield key, self._folder / key
        except BaseException:
            self._erase(key)
            raise

    def _other_keys(self) -> list[str]:
        return [x.parents[1].name for x in self._folder.glob(f"*/{_FILE.as_posix()}")]

    def _erase(self, key: str) -> None:
        if (project := self._open.pop(key, None)) is not None:
            project.close()
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder / key)

    def _listed(self, key: str) -> ProjectSummary | None:
        if (project := self._open.get(key)) is not None:
            return _described(key, project.database)
        path = self._folder / key / _FILE
        try:
            with closing(Database(path)) as database:
                return _described(key, database)
        except RegBayesError as error:
            return ProjectSummary(key, key, "", fault=str(error))


def rename(project: Project, typed: str) -> None:
    if not (title := " ".join(typed.split())):
        raise RegBayesError("Give the project a name.")
    with project.database.lock:
        project.change_settings(msgspec.structs.replace(project.settings, title=title))


def is_removed(project: Project) -> bool:
    return _removed_at(project.database) is not None


def set_removed(project: Project, is_out: bool) -> None:
    """Mark a project as removed, or not. A removed one keeps its files, but serves no pages."""
    project.database.put("removed", now() if is_out else None)
    if is_out:
        project.jobs.cancel()


def _removed_at(database: Database) -> str | None:
    return database.get("removed", str | None)  # type: ignore[arg-type]


def _described(key: str, database: Database) -> ProjectSummary | None:
    if (source := database.get("source", Source)) is None:
        return None
    keys = database.value("SELECT keys FROM versions ORDER BY number DESC LIMIT 1")
    waves = database.get("waves", list[dict[str, object]]) or []
    times = [str(x["at"]) for x in waves]
    times += [database.value(f"SELECT max(at) FROM {x}") or "" for x in ("versions", "hand_codes")]
    return ProjectSummary(
        key,
        (database.get("settings", Settings) or Settings()).title or source.title,
        max(times),
        database.get("identity", str) or "",
        source.title,
        len(waves),
        len(msgspec.json.decode(keys or "{}")),
        database.value(
            "SELECT count(DISTINCT row) FROM hand_codes WHERE NOT is_undone AND how != ?", BULK
        ),
        _removed_at(database),
    )
