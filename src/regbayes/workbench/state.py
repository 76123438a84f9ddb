"""All that a project keeps: its waves, codebooks, hand codes, settings and results."""

from __future__ import annotations

import secrets
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from regbayes.workbench.database import Database, EditConflict
from regbayes.workbench.documents import Documents, Source
from regbayes.workbench.hand_codes import HandCodeLog
from regbayes.workbench.model_codes import ModelCodes
from regbayes.workbench.published import Published, with_published_codes
from regbayes.workbench.results import FitInputs, Result, Results
from regbayes.workbench.sample import Sample
from regbayes.workbench.settings import Settings
from regbayes.workbench.upgrade import upgrade
from regbayes.workbench.versions import Version, Versions
from regbayes.workbench.waves import WaveEntry, Waves, insert_rows


class ProjectState:
    """What is in a project's folder. A new project has no documents yet."""

    documents: Documents

    def __init__(self, folder: Path) -> None:
        self.folder, self.database = folder, Database(folder / "project.sqlite")
        self.settings = self.database.get("settings", Settings) or Settings()
        if self.database.get("identity", str) is None:
            self.database.put("identity", secrets.token_hex(8))
        self.identity = self.database.get("identity", str)
        self.versions = Versions(self.database)
        self.waves = Waves(self.database, folder / "waves")
        self.hand, self.sample = HandCodeLog(self.database, self.versions), Sample(self.database)
        self.model_codes = ModelCodes(self.database, self.versions)
        self.results = Results(self.database, folder / "results", self._as_shown)
        self.is_started = False
        upgrade(self.database, self.waves, self.versions, self.settings, folder)
        if source := self.database.get("source", Source):
            entries = self.waves.entries
            self._take(entries, Documents(source, list(map(self.waves.rows, entries))))

    def start(self, rows: pd.DataFrame, source: Source, settings: Settings, wave: str = "") -> None:
        """Give a new project its first wave, as a table of strings."""
        self.start_with_waves([WaveEntry(wave, source.title)], [rows], source, settings)

    def start_with_waves(
        self,
        entries: Sequence[WaveEntry],
        files: Sequence[pd.DataFrame],
        source: Source,
        settings: Settings,
    ) -> None:
        documents = Documents(source, files)

        def write(sql: sqlite3.Connection) -> None:
            for entry, rows in zip(entries, files, strict=True):
                insert_rows(sql, entry, rows)
            self.database.put("source", source)

        with self.database.lock:
            if self.is_started:
                raise EditConflict("This project was given its documents in another tab.")
            self.change_settings(settings)
            self.change_waves(entries, documents, write)

    def change_waves(
        self,
        entries: Sequence[WaveEntry],
        documents: Documents,
        write: Callable[[sqlite3.Connection], None] | None = None,
    ) -> None:
        """Store these waves, and whatever `write` does, in one transaction."""
        with self.database.lock:
            with self.database.transaction() as sql:
                self.database.put("waves", entries)
                if write is not None:
                    write(sql)
            self._take(entries, documents)

    def change_settings(self, settings: Settings) -> None:
        self.database.put("settings", settings)
        self.settings = settings

    @property
    def title(self) -> str:
        return self.settings.title or self.documents.outline.source.title

    @property
    def banner_columns(self) -> list[str]:
        """The columns that divide the respondents into groups."""
        others = self.documents.question, self.settings.weights
        return [x for x in self.documents.outline.group_columns if x not in others]

    @property
    def published(self) -> list[Published]:
        with self.database.lock:
            return [
                Published(self.waves.published(x), self.versions.all[x.version], x.revision, span)
                for entry, span in zip(self.waves.entries, self.documents.spans, strict=True)
                if (x := entry.published)
            ]

    def model_labels(self, version: Version) -> pd.DataFrame | None:
        """The model codes of all the waves, in a version's terms."""
        with self.database.lock:
            waves = zip(self.waves.entries, self.documents.spans, strict=True)
            starts = {x.key: span.start for x, span in waves}
        return self.model_codes.labels(version, starts)

    def wave_of(self, row: int) -> WaveEntry:
        return self.waves.entries[self.documents.wave_of(row)]

    def place_of(self, row: int) -> str:
        """Name a row by its wave and position, which survive the removal of an earlier wave."""
        start = self.documents.spans[self.documents.wave_of(row)].start
        return f"{self.wave_of(row).key}-{row - start}"

    def check_place(self, row: int, place: str) -> None:
        if row >= len(self.documents) or place != self.place_of(row):
            raise EditConflict(
                "Nothing was saved: a wave has been removed since, and this is another document."
            )

    def coded_since(self, result: Result) -> list[int]:
        """The rows with hand codes that the result does not reflect, or their published wave."""
        rows = set(self.hand.changed_since(result.summary.inputs.revision))
        for _, _, revision, span in self.published:
            rows.update(x for x in self.hand.changed_since(revision) if x in span)
        return sorted(rows)

    def is_coded_since(self, result: Result, row: int) -> bool:
        seen = self.wave_of(row).published or result.summary.inputs
        return self.hand.revision_of(row) > seen.revision

    @property
    def fit_inputs(self) -> FitInputs:
        version = self.versions.current
        settings = self.settings.fit.for_codebook(version.codebook)
        return FitInputs(version.number, self.hand.revision, settings, self.model_codes.revision)

    @property
    def is_stale(self) -> bool:
        """Is there something that the result does not yet reflect?"""
        result = self.results.current
        is_fresh = result is not None and result.summary.inputs == self.fit_inputs
        return bool(self.versions.current.concepts) and not is_fresh

    @property
    def has_earlier_result(self) -> bool:
        """Whether the codes are from an earlier release, which a refit would improve."""
        result = self.results.current
        is_earlier = result is not None and result.summary.is_from_earlier_release
        return is_earlier and bool(self.versions.current.concepts)

    def found_words(self, name: str) -> list[str]:
        """List the words that the last fit found for a concept, unless kept or dropped since."""
        result, now = self.results.current, self.versions.current.codebook
        if result is None or not (words := result.summary.found_words.get(name)):
            return []
        then = self.versions.all[result.summary.inputs.version].codebook
        old, new = (next(x for x in book.concepts if x.name == name) for book in (then, now))
        if then.is_seedless(old) != now.is_seedless(new):
            return []
        listed = {term.text for term in now.terms(new.words)}
        return [word for word in words if word not in listed]

    def _take(self, entries: Sequence[WaveEntry], documents: Documents) -> None:
        self.waves.take(entries)
        self.documents = documents
        self.hand.load(len(documents))
        self.sample.load(len(documents))
        self.results.load()
        self.is_started = True

    def _as_shown(self, result: Result) -> Result:
        version = self.versions.all[result.summary.inputs.version]
        return with_published_codes(result, version, self.published, len(self.documents))
