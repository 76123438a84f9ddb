"""An open project, in the folder `workbench` inside the one that is served, and its jobs."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.store.run_folder import check_writable
from regbayes.workbench import themes
from regbayes.workbench.fitting import Fitter
from regbayes.workbench.jobs import Jobs
from regbayes.workbench.learning import MEASURING, Learning
from regbayes.workbench.matches import Matches
from regbayes.workbench.queues import Queues
from regbayes.workbench.state import ProjectState

FITTING, PROPOSING = "Fitting", "Looking for themes"
_SECONDS_TO_STOP = 5


class Project(ProjectState):
    """An open project. It holds its folder's lock until it is closed."""

    def __init__(self, served: Path) -> None:
        self.served, folder = served, served.resolve() / "workbench"
        self._lock = _locked(folder, served)
        try:
            super().__init__(folder)
        except RegBayesError:
            self._lock.release()
            raise
        self.scratch = folder / "temporary"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        self.jobs, self.fitter = Jobs(), Fitter(self)
        self.queues, self.matches = Queues(self, self.fitter), Matches(self, self.fitter)
        self.learning = Learning(self, self.jobs)
        self.failed_texts = defaultdict[str, set[int]](set)
        """By language model, the numbers of the texts that it failed on. They are asked last."""

    def refit(self, is_asked_for: bool = False) -> None:
        """Fit in the background, in place of any fit that is under way."""
        self.jobs.cancel(FITTING)
        if self.is_stale or (is_asked_for and self.has_earlier_result):
            self.jobs.cancel(MEASURING)
            self.jobs.start(FITTING, lambda *_: self.fitter.refit(), overtakes=True)

    def show_saved(self, model: TopicModel) -> None:
        self.jobs.start(FITTING, lambda *_: self.fitter.show_saved(model))

    def propose_themes(
        self, change: themes.Change | None = None, shown: Sequence[themes.ProposedTheme] = ()
    ) -> None:
        """Draft themes in the background, or change those that a page has `shown`."""
        self.jobs.cancel(PROPOSING)
        self.jobs.start(
            PROPOSING,
            lambda *_: themes.rework(self, self.fitter.corpus(), change or themes.afresh(), shown),
        )

    def close(self) -> None:
        self.jobs.cancel()
        if self.jobs.wait(_SECONDS_TO_STOP):
            self.database.close()
            self._lock.release()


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
