"""Add, publish, recode and remove waves. Each is a job, and takes effect whole or not at all."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from dataclasses import replace

import msgspec
import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.runtime.progress import Progress
from regbayes.study.moves import moves
from regbayes.workbench.database import now
from regbayes.workbench.documents import Documents
from regbayes.workbench.fitting import ProjectFit
from regbayes.workbench.notices import collected
from regbayes.workbench.project import Project
from regbayes.workbench.shares import fitted_study, fitted_waves
from regbayes.workbench.waves import Publication, WaveEntry, insert_rows


class Moved(msgspec.Struct, frozen=True):
    """What the last recoding changed: the lines of the tables of `Moves`."""

    at: str
    answers: list[tuple[str, str, str, str, str]]
    shares: list[tuple[str, str, float | None, float | None]]


def last_moved(project: Project) -> Moved | None:
    return project.database.get("moved", Moved)


def add_wave(project: Project, entry: WaveEntry, rows: pd.DataFrame, first_name: str) -> None:
    """Publish the earlier waves, and code the new one with their model.

    While there are no codes, there is nothing to publish. `first_name` is for a first wave that
    has none yet.
    """
    documents = Documents(project.documents.outline.source, [*project.documents.files, rows])
    published, results = dict[str, Publication | None](), []
    if project.versions.current.concepts:
        fitted = project.fitter.refit()
        published = _written(project, fitted, [x.key for x in project.waves.open])
        results = [project.fitter.written(project.fitter.extended(fitted, documents), documents)]

    def write(sql: sqlite3.Connection) -> None:
        insert_rows(sql, entry, rows)
        project.results.store_only(results)

    _last_chance_to_cancel()
    with project.database.lock:
        project.waves.checked_name(entry.name)
        first, *later = _with_publications(project, published)
        first = msgspec.structs.replace(first, name=first.name or first_name)
        project.change_waves([first, *later, entry], documents, write)
    project.results.tidy()


def publish(project: Project, key: str) -> None:
    """Keep an open wave's codes as they are now."""
    if key in (x.key for x in project.waves.open):
        published = _written(project, project.fitter.refit(), [key])
        with project.database.lock:
            project.change_waves(_with_publications(project, published), project.documents)


def recode(project: Project, keys: Collection[str], reopens: bool) -> None:
    """Code published waves by today's codebook and hand codes, and note what moved."""
    fitted = project.fitter.refit(on_all_waves=True)
    study, places = fitted_study(project, fitted), sorted(map(project.waves.place_of, keys))
    before = replace(study, waves=[study.waves[k] for k in places])
    with collected():
        found = moves(before, replace(study, waves=fitted_waves(project, fitted, places)))
    assert found is not None
    moved = Moved(now(), *(x.to_numpy(object).tolist() for x in found))
    published = dict.fromkeys(keys) if reopens else _written(project, fitted, keys)
    _last_chance_to_cancel()
    with project.database.lock:
        entries = _with_publications(project, published)
        project.change_waves(
            entries, project.documents, lambda _: project.database.put("moved", moved)
        )


def remove(project: Project, key: str) -> None:
    """Delete a wave with its hand codes, and the results, whose model may have learned from it."""
    place, files = project.waves.place_of(key), project.documents.files
    if len(files) == 1:
        raise RegBayesError("A project keeps at least one wave.")
    span, source = project.documents.spans[place], project.documents.outline.source
    documents = Documents(source, [*files[:place], *files[place + 1 :]])
    project.settings.check(documents, "What would be left of the project")

    def write(sql: sqlite3.Connection) -> None:
        sql.execute("DELETE FROM wave_rows WHERE wave = ?", (key,))
        sql.execute("DELETE FROM properties WHERE name = 'moved'")
        project.hand.drop_rows(span)
        project.sample.drop_rows(span)
        project.model_codes.drop_wave(key)
        project.results.store_only([])

    _last_chance_to_cancel()
    with project.database.lock:
        project.change_waves([x for x in project.waves.entries if x.key != key], documents, write)
        project.queues.skipped.clear()
    project.results.tidy()
    project.refit()


def _written(
    project: Project, fitted: ProjectFit, keys: Collection[str]
) -> dict[str, Publication | None]:
    Progress(enabled=True).stage("Keeping the published codes", announce=False)
    waves = fitted_waves(project, fitted, list(map(project.waves.place_of, keys)))
    version, revision = fitted.inputs.version, fitted.inputs.revision
    return {k: project.waves.write(x, version, revision) for k, x in zip(keys, waves, strict=True)}


def _with_publications(project: Project, new: dict[str, Publication | None]) -> list[WaveEntry]:
    entries = project.waves.entries
    return [msgspec.structs.replace(x, published=new.get(x.key, x.published)) for x in entries]


def _last_chance_to_cancel() -> None:
    Progress(enabled=True).stage("Saving the waves", announce=False)
