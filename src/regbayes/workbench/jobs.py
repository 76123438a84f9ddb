"""Do long work in the background, one job at a time, with progress and a way to cancel."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Condition, Event, Thread

from regbayes.corpus.encoders import EncoderUnavailable
from regbayes.errors import RegBayesError, RuleError
from regbayes.runtime.progress import Cancelled, Listener, Step, watched
from regbayes.workbench.plain_words import plainly

_log = logging.getLogger(__name__)

_TURN_SECONDS = 0.00005
"""How long a job may keep Python's lock while a page waits. A save waits some twenty times."""

_PLAIN_WORDS = {
    "Downloading ": "Downloading the encoder, once only",
    "Encoding ": "Reading the documents for their meaning",
    "Reading the text and the rules": "Looking for the codebook's words",
    "Fitting ": "Learning which words go together",
    "Finding up to ": "Learning which words go together",
    "Learning what the topics": "Learning the codes",
    "Scoring on held-out rows": "Checking the codes",
    "Scoring ": "Coding the documents",
}
"""The pages' wording of each step, by how the library's own name for it begins."""


@dataclass(eq=False)
class Job:
    title: str
    work: Callable[[Listener, Event], object]
    overtakes: bool = False
    is_aside: bool = False
    cancel: Event = field(default_factory=Event)
    step: Step = field(default_factory=lambda: Step("Starting"))
    failure: str = ""
    lacks_encoder: bool = False
    outlasts_failure: bool = False
    """Did another job fail beside it? Then its own success must not hide that."""

    def listen(self, step: Step) -> None:
        if step.kind != "note":
            plain = (words for start, words in _PLAIN_WORDS.items() if step.text.startswith(start))
            self.step = step._replace(text=next(plain, step.text))


class Jobs:
    """Runs the background jobs.

    Attributes:
        last: the last one that ended.
        n_ended: tells a page whether anything has ended since it was made.
    """

    def __init__(self) -> None:
        self._changed, self._waiting, self._begun = Condition(), list[Job](), list[Job]()
        self.last: Job | None = None
        self.n_ended = 0

    @property
    def running(self) -> Job | None:
        """The job that is running, or else one that has stepped aside to wait for a server."""
        with self._changed:
            return self._begun[-1] if self._begun else None

    @property
    def is_free(self) -> bool:
        """Would a job that overtakes begin at once?"""
        return (job := self.running) is None or job.is_aside

    def start(
        self, title: str, work: Callable[[Listener, Event], object], overtakes: bool = False
    ) -> None:
        """Queue a job. If it `overtakes`, it does not wait for one that has stepped aside."""
        with self._changed:
            self._waiting.append(Job(title, work, overtakes))
            self._begin_next()

    def step_aside(self) -> None:
        """Let other jobs begin. The running job calls this once it only waits for a server."""
        with self._changed:
            for job in self._begun:
                job.is_aside = True
            self._begin_next()

    def cancel(self, title: str | None = None) -> None:
        """Cancel every job, or those with this title."""
        with self._changed:
            self._waiting = [x for x in self._waiting if title not in (None, x.title)]
            for job in self._begun:
                if title in (None, job.title):
                    job.cancel.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait until no job is left. Returns False if the time ran out."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._begun, seconds)

    def _begin_next(self) -> None:
        ready = (x for x in self._waiting if not self._begun or (x.overtakes and self.is_free))
        if job := next(ready, None):
            self._waiting.remove(job)
            self._begun.append(job)
            sys.setswitchinterval(_TURN_SECONDS)
            Thread(target=self._work, args=[job], daemon=True).start()

    def _work(self, job: Job) -> None:
        job.failure = plainly(_attempt(job))
        with self._changed:
            self._begun.remove(job)
            if job.failure or not job.outlasts_failure:
                self.last = job
            for other in self._begun:
                other.outlasts_failure = bool(job.failure)
            self.n_ended += 1
            self._begin_next()
            self._changed.notify_all()


def _attempt(job: Job) -> str:
    """Do a job, and say what went wrong, if anything."""
    try:
        with watched(job.listen, job.cancel):
            job.work(job.listen, job.cancel)
    except Cancelled:
        return ""
    except EncoderUnavailable as error:
        job.lacks_encoder = True
        return error.without_remedy
    except RuleError as error:
        return error.reason
    except (RegBayesError, OSError) as error:
        return str(error)
    except MemoryError:
        return "There is not enough memory. Close other programs, or use fewer documents."
    except Exception as error:
        _log.exception("%s failed", job.title)
        return f"This is a fault in regbayes ({error!r:.200}). The terminal has the details."
    return ""
