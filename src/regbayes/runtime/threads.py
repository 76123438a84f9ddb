"""A thread pool for compiled kernels.

Work is divided according to the data, so the number of threads never changes a result.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_resizing = Lock()


class Threads:
    """A thread pool that returns results in order. The caller's thread works too.

    -1 threads are one for each core, and -2 are one fewer. The cores are counted, and the pool is
    made, only once there is work to share.
    """

    def __init__(self, n_threads: int = 1) -> None:
        self._n_threads = n_threads
        self._pool: ThreadPoolExecutor | None = None

    def _helpers(self) -> ThreadPoolExecutor | None:
        with _resizing:
            if self._n_threads < 0:
                self._n_threads = max(1, _n_cores() + 1 + self._n_threads)
            if self._pool is None and self._n_threads > 1:
                self._pool = ThreadPoolExecutor(self._n_threads - 1, "regbayes")
            return self._pool

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `function` to every item, and return the results in the items' order.

        Threads take items from one queue, since a future for each slows a sweep of short blocks.
        """
        items = list(items)
        if len(items) < 2 or (pool := self._helpers()) is None:
            return [function(item) for item in items]
        waiting, results = deque(enumerate(items)), {}

        def work() -> None:
            try:
                while True:
                    try:
                        place, item = waiting.popleft()
                    except IndexError:
                        return
                    results[place] = function(item)
            finally:
                waiting.clear()  # after an error or an interruption, nothing more is begun

        helpers = [pool.submit(work) for _ in range(min(self._n_threads, len(items)) - 1)]
        try:
            work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        return [results[place] for place in range(len(results))]

    def run(self, *tasks: Callable[[], Result]) -> list[Result]:
        return self.map(lambda task: task(), tasks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _resizing:  # any later work is the caller's own
            pool, self._pool, self._n_threads = self._pool, None, 1
        if pool is not None:
            pool.shutdown(cancel_futures=True)


def _n_cores() -> int:
    from joblib import cpu_count  # slow to import

    return int(cpu_count())
