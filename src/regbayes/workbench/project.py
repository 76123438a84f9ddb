"""A workbench project: all that is kept in the folder `workbench` inside the one that is served."""

from __future__ import annotations

import shutil
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.store.run_folder import check_writable
from regbayes.workbench.database import Conflict, Database
from regbayes.workbench.documents import Documents, Source
from regbayes.workbench.fitting import Fitter
from regbayes.workbench.hand_codes import HandCodeLog
from regbayes.workbench.jobs import Jobs
from regbayes.workbench.matches import Matches
from regbayes.workbench.queues import Queues
from regbayes.workbench.results import FitInputs, Results
from regbayes.workbench.sample import Sample
from regbayes.workbench.settings import Settings
from regbayes.workbench.versions import Versions

FITTING, PROPOSING = "Fitting", "Looking for themes"
_SECONDS_TO_STOP = 5


class Project:
    """Holds the folder's lock until it is closed. A new project has no documents yet."""

    documents: Documents
    hand: HandCodeLog
    sample: Sample

    def __init__(self, served: Path) -> None:
        self.served, self.folder = served, served.resolve() / "workbench"
        self._lock = _locked(self.folder, served)
        try:
            self.database = Database(self.folder / "project.sqlite")
        except RegBayesError:
            self._lock.release()
            raise
        self.scratch = self.folder / "temporary"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        self.settings = self.database.get("settings", Settings) or Settings()
        self.versions = Versions(self.database)
        self.results = Results(self.database, self.folder / "results")
        self.jobs, self.fitter = Jobs(), Fitter(self)
        self.queues, self.matches = Queues(self), Matches(self)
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

    def refit(self, is_asked_for: bool = False) -> None:
        """Fit in the background, in place of any fit that is under way."""
        self.jobs.cancel(FITTING)
        if self.is_stale or (is_asked_for and self.has_earlier_result):
            self.jobs.start(FITTING, lambda *_: self.fitter.refit(is_asked_for))

    def show_saved(self, model: TopicModel) -> None:
        self.jobs.start(FITTING, lambda *_: self.fitter.show_saved(model))

    def propose_themes(self) -> None:
        self.jobs.cancel(PROPOSING)
        self.jobs.start(PROPOSING, lambda *_: self.fitter.propose_themes())

    def close(self) -> None:
        self.jobs.cancel()
        if self.jobs.wait(_SECONDS_TO_STOP):
            self.database.close()
            self._lock.release()

    def _take(self, documents: Documents) -> None:
        self.documents = documents
        self.hand = HandCodeLog(self.database, self.versions, len(documents))
        self.sample = Sample(self.database, len(documents))
        self.is_started = True


def _locked(folder: Path, served: Path) -> FileLock:
    if served.is_file():
        raise RegBayesError(f"{served} is a file. Name a folder, and choose the file on the page.")
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RegBayesError(
            f"Another `regbayes serve` is using {served}. Use the address that it printed, or "
            "stop it first."
        ) from None
    return lock
