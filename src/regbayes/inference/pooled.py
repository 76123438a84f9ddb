"""CVB0 over a corpus in parts, on one worker or on many.

Within a worker each part sees the counts that the one before left. Workers sweep at the same time,
and their changes are added afterwards, as in Newman et al.'s distributed LDA (2009).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint
from regbayes.inference.cvb0 import Relaxation, Start, is_recounted
from regbayes.inference.loop import Algorithm, SweepResult, sum_over_shards
from regbayes.inference.parts import Part, Worker, WorkerRequest
from regbayes.inference.state import Priors, PsiForm, topics_of

Result = TypeVar("Result")
_RECOUNT_PERIOD = 20  # a large corpus has large counts, which round more


class PartsLost(Exception):
    """A worker was lost. Its parts have been made again elsewhere, and are not yet started."""


class Workers(Protocol):
    """The workers of one fit, in this process or on a cluster."""

    @property
    def size(self) -> int: ...

    def add(self, n_parts: int, maker: Callable[[int], Callable[[], Part | None]]) -> None:
        """Make the parts, and share them out among the workers.

        `maker(key)` gathers what a part is made from, and returns the function that makes it.
        """

    def ask(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call a method of every `Worker`. May raise `PartsLost`."""

    def close(self) -> None: ...


class LocalWorker:
    """The `Workers` of a fit in this process."""

    size = 1

    def __init__(self, worker: Worker) -> None:
        self._worker, self.close = worker, worker.close

    def add(self, n_parts: int, maker: Callable[[int], Callable[[], Part | None]]) -> None:
        for key in range(n_parts):
            self._worker.add(key, maker(key))

    def ask(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [method(self._worker, *arguments)]


class Pooled(Algorithm):
    """CVB0 over workers' parts, whose counts it pools after each sweep.

    `constraints` are the ones that learn. Each part has copies, in the same order.
    """

    def __init__(
        self,
        workers: Workers,
        constraints: Sequence[Constraint],
        priors: Priors,
        start: Start,
        form: PsiForm,
        is_supervised: bool,
    ) -> None:
        self._workers, self._constraints, self._priors = workers, constraints, priors
        self._start, self.is_warm, self._form = start, start.is_warm, form
        self._schedule = Relaxation.of(is_supervised, self.is_warm or workers.size > 1)
        self._n_sweeps = 0
        self.counts: Floats = np.zeros(0)
        """Words by topics, over the whole corpus."""

    def start(self, constraints: Sequence[Constraint]) -> None:
        is_first = not self.counts.size
        self.counts = _sum(
            self._ask(Worker.start, self._request(constraints), lambda: [self._start])
        )
        if is_first and (joint := [x for x in self._constraints if x.token_classes and x.coupling]):
            for constraint, total in zip(joint, self.totals(joint), strict=True):
                constraint.rescale(total)

    def totals(self, constraints: Sequence[Constraint]) -> list[Floats]:
        return sum_over_shards(self._ask(Worker.totals, self._request(constraints), list))

    def sweep(self, constraints: Sequence[Constraint]) -> SweepResult:
        relaxation, n = self._schedule.after(self._n_sweeps), self._n_sweeps + 1
        recount = is_recounted(n, self._form) or n % _RECOUNT_PERIOD == 0
        request = WorkerRequest(self._request(constraints).learned_values, relaxation, recount)
        results, counts = zip(*self._ask(Worker.sweep, request, lambda: [self.counts]), strict=True)
        self.counts, self._n_sweeps = _sum(counts if recount else [self.counts, *counts]), n
        return SweepResult.combined(results)

    def _request(self, constraints: Sequence[Constraint]) -> WorkerRequest:
        return WorkerRequest({self._constraints.index(x): x.learned_values for x in constraints})

    def _ask(
        self,
        method: Callable[..., Result],
        request: WorkerRequest,
        arguments: Callable[[], list[Any]],
    ) -> list[Result]:
        """Call a method of every worker, and recover if one is lost.

        After a loss, the new parts start from the present topics, and all are asked again.
        """
        is_whole = True
        while True:
            try:
                if not is_whole and self.counts.size:
                    start = Start.warm(topics_of(self.counts, self._priors))
                    self.counts = _sum(
                        self._workers.ask(Worker.restart, request, start, self.counts)
                    )
                return self._workers.ask(method, request, *arguments())
            except PartsLost:
                is_whole = False


def _sum(arrays: Sequence[Floats]) -> Floats:
    return sum(arrays[1:], arrays[0])
