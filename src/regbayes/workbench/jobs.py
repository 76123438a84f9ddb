"""Do long work in the background, one job at a time, with progress and a way to cancel."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Condition, Event, Thread

from regbayes.corpus.encoders import EncoderUnavailable
from regbayes.errors import RegBayesError
from regbayes.runtime.progress import Cancelled, Listener, Step, watched

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    title: str
    work: Callable[[Listener, Event], object]
    cancel: Event = field(default_factory=Event)
    step: Step = field(default_factory=lambda: Step("Starting"))
    failure: str = ""
    lacks_encoder: bool = False

    def listen(self, step: Step) -> None:
        if step.kind != "note":
            self.step = step


class Jobs:
    """
    Attributes:
        running: the job at hand, if any.
        last: the last one that ended.
        n_ended: tells a page whether anything has ended since it was made.
    """

    def __init__(self) -> None:
        self._changed, self._waiting = Condition(), list[Job]()
        self.running: Job | None = None
        self.last: Job | None = None
        self.n_ended = 0

    def start(self, title: str, work: Callable[[Listener, Event], object]) -> None:
        """Do this next, or after the jobs that are waiting."""
        with self._changed:
            self._waiting.append(Job(title, work))
            if self.running is None:
                self.running = self._waiting.pop(0)
                Thread(target=self._work, daemon=True).start()

    def cancel(self, title: str | None = None) -> None:
        """Cancel every job, or those with this title."""
        with self._changed:
            self._waiting = [x for x in self._waiting if title not in (None, x.title)]
            if self.running and title in (None, self.running.title):
                self.running.cancel.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait until no job is left. Returns False if the time ran out."""
        with self._changed:
            return self._changed.wait_for(lambda: self.running is None, seconds)

    def _work(self) -> None:
        job = self.running
        while job is not None:
            job.failure = _attempt(job)
            with self._changed:
                self.last, self.n_ended = job, self.n_ended + 1
                self.running = job = self._waiting.pop(0) if self._waiting else None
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
    except (RegBayesError, OSError) as error:
        return str(error)
    except MemoryError:
        return "There is not enough memory. Close other programs, or use fewer documents."
    except Exception as error:
        _log.exception("%s failed", job.title)
        return f"This is a fault in regbayes ({error!r:.200}). The terminal has the details."
    return ""
