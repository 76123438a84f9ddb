"""Run a fit's `Worker`s on a Dask cluster. Each part stays on the machine that made it.

Dask workers are called directly, not through tasks: a part changes with every sweep, so Dask could
not rebuild a lost one from its graph. We make it again from the corpus, on a worker that is left.
"""

from __future__ import annotations

import asyncio
import secrets
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.inference.parts import Part, Worker
from regbayes.inference.pooled import PartsLost
from regbayes.runtime.cluster import KEEPS_LOSING, Cluster, has_left
from regbayes.runtime.threads import Threads

Result = TypeVar("Result")
_SECONDS_BETWEEN_LOOKS = 2
_MOST_LOSSES = 10  # in a row; a part that is too large would kill one worker after another
_open_workers: dict[tuple[str, str], tuple[Worker, ExitStack]] = {}
"""This process's `Worker`s, by fit and by Dask worker, since several may share a process."""


class ClusterWorkers:
    """The `Workers` of a fit on a `distributed.Client`, or on the scheduler at an address."""

    def __init__(self, client: Any) -> None:
        self._cluster, self._fit = Cluster(client), secrets.token_hex(8)
        self._client = self._cluster.client
        self._held: dict[str, list[int]] = {}
        self._lost: set[str] = set()
        """The workers that stopped answering, which the scheduler may not know yet."""
        self._n_losses = 0

    @property
    def size(self) -> int:
        return len(self._workers())

    def add(self, n_parts: int, maker: Callable[[int], Callable[[], Part | None]]) -> None:
        self._maker = maker
        self._place(list(range(n_parts)))

    def ask(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        workers = [worker for worker, keys in self._held.items() if keys]
        lost = set(workers) - set(self._client.nthreads())  # calling one would wait for a time-out
        answers = {} if lost else self._call(workers, method, *arguments)
        if len(answers) < len(workers):
            self._place(self._give_up(lost or set(workers) - set(answers)))
            raise PartsLost
        self._n_losses = 0
        return [answers[worker] for worker in workers]

    def close(self) -> None:
        with self._cluster, suppress(OSError):
            self._client.run(_close_worker, self._fit, on_error="ignore")

    def _workers(self) -> list[str]:
        """List the workers to give parts to. One that was lost serves only if no other does."""
        known = set(self._cluster.workers())
        return sorted(known - self._lost or known)

    def _open(self, workers: list[str]) -> None:
        """Open an empty `Worker` on each of these Dask workers."""
        cluster = self._cluster
        cluster.run(cluster.check_versions(workers), _open_worker, self._fit, self._client.id)

    def _place(self, keys: list[int]) -> None:
        """Make parts, one at a time on each of the workers that hold the fewest."""
        while keys:
            workers = self._workers()
            self._open([worker for worker in workers if worker not in self._held])
            held = {worker: self._held.setdefault(worker, []) for worker in workers}
            fewest = min(map(len, held.values()))
            turn = list(zip((x for x in held if len(held[x]) == fewest), keys, strict=False))
            with Threads(len(turn)) as threads:
                makers = {worker: (key, self._maker(key)) for worker, key in turn}
                answers = threads.map(
                    lambda x: self._call([x[0]], Worker.add, *x[1]), makers.items()
                )
            keys = keys[len(turn) :]
            for (worker, key), answer in zip(turn, answers, strict=True):
                held[worker] += [key] if answer.get(worker, True) else []
                keys += [] if answer else self._give_up({worker})

    def _give_up(self, workers: set[str]) -> list[int]:
        """Mark workers as lost, and return the keys of their parts."""
        self._lost |= workers
        self._n_losses += 1
        if self._n_losses > _MOST_LOSSES:
            raise RegBayesError(KEEPS_LOSING)
        for worker in sorted(workers):
            message = f"The worker {worker} was lost. Its documents are shared out again."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
        return sorted(key for worker in workers for key in self._held.pop(worker, []))

    def _call(
        self, workers: list[str], method: Callable[..., Result], *arguments: Any
    ) -> dict[str, Result]:
        """Call a method on these workers, and return the answers of those that were reached."""
        return self._cluster.run(workers, _call_worker, self._fit, method, arguments)


async def _open_worker(fit: str, client: str, dask_worker: Any) -> None:
    _close_worker(fit, dask_worker)  # it may have been given up with its parts, and come back
    stack = ExitStack()
    threads = stack.enter_context(Threads(dask_worker.state.nthreads))
    worker = Worker(Path(dask_worker.local_directory), threads)
    stack.callback(worker.close)
    stack.callback(asyncio.create_task(_close_without(client, fit, dask_worker)).cancel)
    _open_workers[fit, dask_worker.address] = worker, stack


async def _close_without(client: str, fit: str, dask_worker: Any) -> None:
    """Free a fit's parts once its client is gone, since one that was killed cannot ask for that."""
    while not has_left(await dask_worker.scheduler.events(topic=client)):
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
    _close_worker(fit, dask_worker)


async def _call_worker(
    fit: str, method: Callable[..., Result], arguments: Sequence[Any], dask_worker: Any
) -> Result:
    """Call a method of this Dask worker's `Worker`.

    The call runs in a thread, so that the Dask worker goes on answering its scheduler.
    """
    if (key := (fit, dask_worker.address)) not in _open_workers:
        raise ConnectionResetError("The worker has restarted at its address, without its parts.")
    return await asyncio.to_thread(method, _open_workers[key][0], *arguments)


def _close_worker(fit: str, dask_worker: Any) -> None:
    if found := _open_workers.pop((fit, dask_worker.address), None):
        found[1].close()
