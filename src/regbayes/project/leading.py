"""Hand a whole run to one of a cluster's workers, which leads the others.

The leader does what cannot be shared out: it screens the rules and learns the coder on the sample,
and writes the report. It is a Dask task, so if its worker is lost another starts the run again.
"""

from __future__ import annotations

import pickle
import secrets
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.formats.parquet import SUFFIXES, is_parquet_folder
from regbayes.runtime.cluster import Cluster, has_left, hearing_warnings
from regbayes.runtime.progress import Cancelled, Progress, Step, check_cancelled, watched

Options = TypeVar("Options")
Result = TypeVar("Result")
_SECONDS_BETWEEN_UPDATES = 0.25


class Leader(NamedTuple):
    """The process that leads a run on a cluster: the user's own, or one of the workers."""

    cluster: Cluster
    address: str
    """The scheduler's address, as it is reached from here."""
    n_threads: int | None = None
    """The leading worker's threads. None in the user's own process."""

    @property
    def is_on_a_worker(self) -> bool:
        return self.n_threads is not None


def run_on_cluster(
    run: Callable[[Options, Leader], Result],
    options: Options,
    address: str,
    corpus: Path,
    outputs: Sequence[Path],
) -> Result:
    """Call `run` on a worker, if the corpus is Parquet and the workers see all the run's files.

    Otherwise call it here. `outputs` are the files or folders that it will write.
    """
    with Cluster(address) as cluster:
        workers = cluster.check_versions(list(cluster.workers()))
        is_folder = is_parquet_folder(corpus)
        is_parquet = is_folder or (corpus.is_file() and corpus.suffix.lower() in SUFFIXES)
        written_there = [x for x in outputs if x.suffix.lower() in SUFFIXES]
        if is_parquet:
            inputs = [x for x in _paths(options) if x.exists() and x not in outputs]
            unseen = _first_unshared_path(cluster, workers, inputs, outputs)
            if unseen is None:
                return _follow(cluster, run, _absolute(options, outputs))
        if not is_folder:
            unseen = _first_unshared_path(cluster, workers, [], written_there)
        if unseen is not None:
            raise RegBayesError(
                f"The worker {unseen[0]} does not see {unseen[1]} as it is here. Folders of "
                "Parquet files are read and written by the workers, so keep the run's files on a "
                "disk that all share, at the same path."
            )
        return run(options, Leader(cluster, address))


def _first_unshared_path(
    cluster: Cluster, workers: Sequence[str], inputs: Iterable[Path], outputs: Iterable[Path]
) -> tuple[str, Path] | None:
    """Find a worker that does not see the same file at one of the paths, and return both."""
    places = {path.absolute(): path.absolute() for path in inputs}
    probes = {
        next(x for x in path.absolute().parents if x.exists())
        / f".{secrets.token_hex(8)}.part": path
        for path in (x / "any" if x.is_dir() else x for x in outputs)
    }
    try:
        for probe, path in probes.items():
            probe.touch()
            places[probe] = path.absolute().parent
        ours = _stamps(list(places))
        for worker, theirs in cluster.run(workers, _stamps, list(places)).items():
            if differing := [x for x in places if theirs[x] != ours[x]]:
                return worker, places[differing[0]]
        return None
    finally:
        for probe in probes:
            probe.unlink(missing_ok=True)


def _stamps(paths: Sequence[Path]) -> dict[Path, object]:
    """Give each file's size and time of change, and for any other path whether it exists."""
    return {
        x: (x.stat().st_size, int(x.stat().st_mtime)) if x.is_file() else x.exists() for x in paths
    }


def _paths(value: Any) -> Iterable[Path]:
    if isinstance(value, Path):
        yield value
    elif is_dataclass(value) or isinstance(value, list | tuple):
        for item in vars(value).values() if is_dataclass(value) else value:
            yield from _paths(item)


def _absolute(value: Any, outputs: Sequence[Path], name: str = "") -> Any:
    """Make the paths in the options absolute, for a process in another working folder."""
    if is_dataclass(value) and not isinstance(value, type):
        own = {x.name: _absolute(getattr(value, x.name), outputs, x.name) for x in fields(value)}
        return replace(value, **own)
    if isinstance(value, list | tuple):
        return [_absolute(x, outputs) for x in value]
    if isinstance(value, Path) and (value.exists() or value in outputs):
        return value.absolute()
    is_folder = name == "encoder" and value is not None and Path(value).is_dir()
    return str(Path(value).absolute()) if is_folder else value


def _follow(cluster: Cluster, run: Callable[[Options, Leader], Result], options: Options) -> Result:
    """Start the leader, and pass on its progress and its warnings until it ends."""
    news = import_module("distributed").Queue(client=cluster.client)
    future = cluster.start(_lead, (run, options), (news.name, cluster.client.id))
    leaders, warned, is_done = list[str](), set[str](), False
    while not is_done:
        time.sleep(_SECONDS_BETWEEN_UPDATES)
        check_cancelled()
        if not (is_done := future.done()):
            cluster.workers()  # which gives up if there have been none for long
        for item in map(pickle.loads, news.get(batch=True)):
            if isinstance(item, Step):
                Progress(enabled=True).send(item)
            elif isinstance(item, str):
                if leaders:
                    message = f"The worker {leaders[-1]}, which led the run, was lost."
                    warnings.warn(f"{message} Another starts it again.", RegBayesWarning, 2)
                leaders.append(item)
            elif str(item) not in warned:
                warned.add(str(item))
                warnings.warn(item, stacklevel=2)
    news.close()
    return cluster.result(future)


def _lead(task: tuple[Callable[[Any, Leader], Result], Any], follower: tuple[str, str]) -> Result:
    distributed, (run, options) = import_module("distributed"), task
    worker = distributed.get_worker()
    distributed.secede()  # the worker's threads are all needed for the tasks that this one sends
    with Cluster(worker.scheduler.address) as cluster:
        news = _ProgressQueue(cluster, *follower)
        news.put(worker.address)
        with watched(news.tell), hearing_warnings(news.put):
            return run(options, Leader(cluster, worker.scheduler.address, worker.state.nthreads))


class _ProgressQueue:
    """The leader's queue of messages to the user's process. The run stops once that is gone."""

    def __init__(self, cluster: Cluster, queue: str, follower: str) -> None:
        self._client, self._follower, self._last = cluster.client, follower, 0.0
        self._queue = import_module("distributed").Queue(queue, client=cluster.client)

    def put(self, item: object) -> None:
        self._queue.put(pickle.dumps(item))

    def tell(self, step: Step) -> None:
        if step.share_done is None or time.monotonic() - self._last > _SECONDS_BETWEEN_UPDATES:
            self._last = time.monotonic()
            if has_left(self._client.get_events(self._follower)):
                with suppress(OSError):
                    self._queue.close()
                raise Cancelled
            self.put(step)
