"""All that a project keeps: its documents, codebooks, hand codes, settings and results."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from regbayes.workbench.database import Conflict, Database
from regbayes.workbench.documents import Documents, Source
from regbayes.workbench.hand_codes import HandCodeLog
from regbayes.workbench.results import FitInputs, Results
from regbayes.workbench.sample import Sample
from regbayes.workbench.settings import Settings
from regbayes.workbench.versions import Versions


class ProjectState:
    """What is in a project's folder. A new project has no documents yet."""

    documents: Documents
    hand: HandCodeLog
    sample: Sample

    def __init__(self, folder: Path) -> None:
        self.folder, self.database = folder, Database(folder / "project.sqlite")
        self.settings = self.database.get("settings", Settings) or Settings()
        self.versions = Versions(self.database)
        self.results = Results(self.database, folder / "results")
        self.is_started = False
        if documents := Documents.load(self.database):
            self._take(documents)

    def start(self, frame: pd.DataFrame, source: Source, settings: Settings) -> None:
        """Give a new project its documents."""
        with self.database.lock:
            if self.is_started:
                raise Conflict("This project was given its documents in another tab.")
            self.change_settings(settings)
            self._take(Documents.create(self.database, frame, source))

    def change_settings(self, settings: Settings) -> None:
        self.database.put("settings", settings)
        self.settings = settings

    @property
    def fit_inputs(self) -> FitInputs:
        version = self.versions.current
        settings = self.settings.fit.for_codebook(version.codebook)
        return FitInputs(version.number, self.hand.revision, settings)

    @property
    def is_stale(self) -> bool:
        """Is there something that the result does not yet reflect?"""
        result = self.results.current
        is_fresh = result is not None and result.summary.inputs == self.fit_inputs
        return bool(self.versions.current.concepts) and not is_fresh

    @property
    def has_earlier_result(self) -> bool:
        """Are the codes those of an earlier release, which a refit would better?"""
        result = self.results.current
        is_earlier = result is not None and result.summary.is_from_earlier_release
        return is_earlier and bool(self.versions.current.concepts)

    def found_words(self, name: str) -> list[str]:
        """Those that the last fit found for a concept, and that are neither kept nor dropped."""
        result, now = self.results.current, self.versions.current.codebook
        if result is None or not (words := result.summary.found_words.get(name)):
            return []
        then = self.versions.all[result.summary.inputs.version].codebook
        old, new = (next(x for x in book.concepts if x.name == name) for book in (then, now))
        if then.is_seedless(old) != now.is_seedless(new):
            return []
        listed = {term.text for term in now.terms(new.words)}
        return [word for word in words if word not in listed]

    def _take(self, documents: Documents) -> None:
        self.documents = documents
        self.hand = HandCodeLog(self.database, self.versions, len(documents))
        self.sample = Sample(self.database, len(documents))
        self.is_started = True
