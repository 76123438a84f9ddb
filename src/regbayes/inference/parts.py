"""A corpus in parts that are kept on disk, and the worker that sweeps one process's parts.

A part has a vocabulary and constraints of its own. When it is visited, it loads its words' rows of
the counts and the constraints' learned values. Nothing else passes between parts or workers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.constraints.contract import Constraint
from regbayes.inference.cvb0 import CVB0, Start
from regbayes.inference.loop import SweepResult, sum_over_shards
from regbayes.inference.state import topic_rows
from regbayes.runtime.threads import Threads
from regbayes.store.disk_store import DiskStore


class WorkerRequest(NamedTuple):
    """The settings that workers receive for one pass over their parts."""

    learned_values: dict[int, Floats]
    """The learned values of each active constraint, by its index."""
    relaxation: float = 1.0
    recount: bool = False


class Part:
    """Some documents of a corpus, with their psi and their copies of the constraints."""

    def __init__(self, algorithm: CVB0, constraints: Sequence[Constraint], words: Ints) -> None:
        """Wrap an algorithm. `words` are the part's words, as indices in the whole vocabulary."""
        self._algorithm, self._constraints, self._words = algorithm, constraints, words
        self.is_started = False
        self.release()

    def adopt(self, request: WorkerRequest, threads: Threads) -> None:
        """Take a request's settings and learned values, before a pass."""
        self._algorithm.state.threads, self._algorithm.relaxation = threads, request.relaxation
        self._active = [self._constraints[place] for place in request.learned_values]
        for constraint, learned_values in zip(
            self._active, request.learned_values.values(), strict=True
        ):
            constraint.adopt(learned_values)

    def release(self) -> None:
        """Drop the loaded counts and the threads, so that the part can be stored."""
        state = self._algorithm.state
        state.threads, state.word_topic = Threads(), topic_rows(0, state.priors.n_topics)

    def start(self, start: Start, out: Floats) -> None:
        """Initialise psi, and add the part's counts to `out`."""
        own = start._replace(word_factor=self._rows_of(start.word_factor))
        out[self._words] += self._algorithm.counts_at_start(self._active, own)
        self.is_started = True

    def totals(self) -> list[Floats]:
        return self._algorithm.totals(self._active)

    def sweep(self, counts: Floats, total: Floats) -> SweepResult:
        """Sweep the part. Mutates the whole corpus's `counts`, and their `total` by topic."""
        state = self._algorithm.state
        unseen = self.load_counts(counts, total)
        result = self._algorithm.sweep(self._active)
        counts[self._words], total[:] = state.word_topic, state.topic_total - unseen
        return result

    def load_counts(self, counts: Floats, total: Floats) -> float:
        """Load the part's rows of the counts, and return the prior mass of all other words.

        Kernels add the prior only for the words that they see, so the rest joins the totals.
        """
        state = self._algorithm.state
        unseen = state.priors.topic_word * (len(counts) - len(self._words))
        state.word_topic, state.topic_total = self._rows_of(counts), total + unseen
        return unseen

    def recount(self, out: Floats) -> None:
        """Count the part afresh under the loaded counts, and add the result to `out`."""
        out[self._words] += self._algorithm.recounted()

    def _rows_of(self, table: Floats) -> Floats:
        rows = topic_rows(len(self._words), table.shape[1])
        return np.take(table, self._words, axis=0, out=rows, mode="clip")  # which is unbuffered


class Worker:
    """Holds one process's parts. A pass visits each once, and its result adds across workers."""

    def __init__(self, folder: Path | None, threads: Threads) -> None:
        self._store: DiskStore[Part] = DiskStore(folder)
        self._threads = threads

    def add(self, key: int, make: Callable[[], Part | None]) -> bool:
        """Make a part and store it. Returns False if it has nothing to model."""
        if (part := make()) is not None:
            self._store.put(key, part)
        return part is not None

    def start(self, request: WorkerRequest, start: Start) -> Floats:
        counts = np.zeros_like(start.word_factor)
        for part in self._visits(request):
            part.start(start, counts)
        return counts

    def restart(self, request: WorkerRequest, start: Start, counts: Floats) -> Floats:
        """Start the parts that are new, and count all afresh."""
        recounted, total = np.zeros_like(counts), counts.sum(axis=0, dtype=float)
        for part in self._visits(request):
            if part.is_started:
                part.load_counts(counts, total)
                part.recount(recounted)
            else:
                part.start(start, recounted)
        return recounted

    def totals(self, request: WorkerRequest) -> list[Floats]:
        return sum_over_shards([part.totals() for part in self._visits(request)])

    def sweep(self, request: WorkerRequest, counts: Floats) -> tuple[SweepResult, Floats]:
        """Sweep every part, and return the result and the change in the counts.

        If the request is to `recount`, the worker's own counts replace that change.
        """
        current, total, results = counts.copy(), counts.sum(axis=0, dtype=float), []
        recounted = np.zeros_like(counts)
        for part in self._visits(request):
            results.append(part.sweep(current, total))
            if request.recount:
                part.recount(recounted)
        return SweepResult.combined(results), recounted if request.recount else current - counts

    def close(self) -> None:
        self._store.close()

    def _visits(self, request: WorkerRequest) -> Iterator[Part]:
        for key in list(self._store):
            with self._store.using(key) as part:
                part.adopt(request, self._threads)
                yield part
                part.release()
