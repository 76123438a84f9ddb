"""A thread pool for compiled kernels.

Work is divided according to the data, so the number of threads never changes a result.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Threads:
    """A thread pool that returns results in order. The caller's thread works too."""

    def __init__(self, n_threads: int = 1) -> None:
        self._n_helpers = n_threads - 1
        self._pool = ThreadPoolExecutor(self._n_helpers, "regbayes") if n_threads > 1 else None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `function` to every item, and return the results in the items' order.

        Threads take items from one queue, since a future for each slows a sweep of short blocks.
        """
        if self._pool is None:
            return [function(item) for item in list(items)]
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

        helpers = [self._pool.submit(work) for _ in range(min(self._n_helpers, len(waiting) - 1))]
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
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None  # any later work is the caller's own
