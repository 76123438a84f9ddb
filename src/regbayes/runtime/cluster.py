"""A connection to a Dask cluster, and work that is sent to it as tasks."""

from __future__ import annotations

import pickle
import secrets
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from threading import Event
from typing import Any, Self, TypeVar

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.runtime.progress import check_cancelled

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
KEEPS_LOSING = "The cluster keeps losing workers. Give each more memory."
_WAIT_SECONDS = 60
_POLL_SECONDS = 0.5
_TASKS_A_THREAD = 2  # that are sent ahead, which bounds the memory of those waiting at both ends

_hearer: ContextVar[Callable[[Warning], None] | None] = ContextVar("hearer", default=None)


class Cluster:
    """Wraps a `distributed.Client`, or connects to the scheduler at an address."""

    def __init__(self, client: Any) -> None:
        self._stack = ExitStack()
        self.client = self._connect(client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def workers(self) -> dict[str, int]:
        """Each worker's number of threads, by its address. Waits for one if there is none."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while not (known := self.client.nthreads()):
            if time.monotonic() > deadline:
                raise RegBayesError(f"The cluster has had no workers for {_WAIT_SECONDS} seconds.")
            time.sleep(0.1)
        return dict(known)

    def run(self, workers: Sequence[str], function: Any, *arguments: Any) -> dict[str, Any]:
        """Call a function on each of these workers, and return the answers of those reached."""
        answers = self.client.run(function, *arguments, workers=list(workers), on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, ImportError):
                raise RegBayesError(f"The worker {worker} needs the same packages: {answer}.")
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise answer
        return {worker: x for worker, x in answers.items() if not isinstance(x, OSError)}

    def check_versions(self, workers: Sequence[str]) -> list[str]:
        """Refuse a worker that runs another version of regbayes. Returns those that answered."""

        def version() -> str:  # being nested, it is sent whole, so any regbayes can run it
            return str(import_module("regbayes").__version__)

        for worker, theirs in (versions := self.run(workers, version)).items():
            if theirs != version():
                raise RegBayesError(
                    f"The worker {worker} has regbayes {theirs}, and this is {version()}. "
                    "Install the same version on every worker, and start them again."
                )
        return list(versions)

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` for each item, in order. `shared` is sent only once.

        Dask runs a task again if its worker is lost, so running one twice must do no harm.
        """
        ahead, waiting = _TASKS_A_THREAD * sum(self.workers().values()), deque[Any]()
        common = self._submit(partial(bytes, _pickled((function, shared))), "shared")
        name = function.__name__.strip("_")
        for item in items:
            waiting.append(self._submit(partial(_run_task, _pickled(item)), name, common))
            if len(waiting) >= ahead:
                yield self.result(waiting.popleft())
        while waiting:
            yield self.result(waiting.popleft())

    def start(self, function: Callable[[Shared, Item], Any], shared: Shared, item: Item) -> Any:
        """Start one task as `map` would, and return its future for `result`."""
        task = partial(_run_task, _pickled(item), _pickled((function, shared)))
        return self._submit(task, function.__name__.strip("_"))

    def result(self, future: Any) -> Any:
        """Wait for a task, and give its warnings here."""
        distributed, is_done = import_module("distributed"), Event()
        future.add_done_callback(lambda _: is_done.set())
        while not is_done.wait(_POLL_SECONDS):  # a time-out on `result` would cut a transfer short
            check_cancelled()
            self.workers()
        try:
            result, heard = pickle.loads(future.result())
        except distributed.KilledWorker:
            raise RegBayesError(KEEPS_LOSING) from None
        except ImportError as error:
            raise RegBayesError(f"The workers need the same packages: {error}.") from None
        for warning in heard:
            warnings.warn(warning, stacklevel=2)
        return result

    def _submit(self, task: Callable[..., Any], name: str, *arguments: Any) -> Any:
        key = f"regbayes-{name}-{secrets.token_hex(16)}"
        with import_module("dask.config").set(
            {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        ):
            return self.client.submit(task, *arguments, key=key)

    def _connect(self, client: Any) -> Any:
        try:
            from distributed import Client
            from distributed.comm import get_address_host_port
        except ImportError:
            raise RegBayesError("A run on a cluster needs Dask: pip install distributed") from None
        if isinstance(client, Client):
            return client
        if not isinstance(client, str):
            raise RegBayesError(f"client must be a Dask Client or an address, not {client!r:.60}.")
        try:
            get_address_host_port(client)  # a Client would hang on an address that it cannot read
            return self._stack.enter_context(Client(client, set_as_default=False))
        except (OSError, ValueError) as error:
            raise RegBayesError(f"No Dask scheduler answers at {client}: {error}") from None


def has_left(events: Sequence[Any]) -> bool:
    """Tell from the scheduler's events under a client's id whether that client has gone."""
    return bool(events) and events[-1][1].get("action") == "remove-client"


@contextmanager
def hearing_warnings(hear: Callable[[Warning], None]) -> Iterator[None]:
    """On a worker, send this thread's warnings to `hear`, whatever its other threads are doing."""
    if not isinstance(warnings.showwarning, partial):
        warnings.showwarning = partial(_pass_on, warnings.showwarning)
    warnings.simplefilter("always", RegBayesWarning)
    token = _hearer.set(hear)
    try:
        yield
    finally:
        _hearer.reset(token)


def _pass_on(show: Callable[..., None], warning: Any, *where: Any, **more: Any) -> None:
    if (hear := _hearer.get()) is None:
        show(warning, *where, **more)
    else:
        hear(warning)


def _pickled(thing: object) -> bytes:
    """Pickle a task's input, so that each task has its own copy and Dask does not look inside."""
    return bytes(import_module("distributed.protocol.pickle").dumps(thing))


def _run_task(item: bytes, common: bytes) -> bytes:
    function, shared = pickle.loads(common)
    heard: list[Warning] = []
    with hearing_warnings(heard.append):
        return _pickled((function(shared, pickle.loads(item)), heard))
