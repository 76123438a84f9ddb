"""Progress of long work, told to whoever listens, and the means to cancel that work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TextIO, TypeAlias

if TYPE_CHECKING:
    from rich.console import Console


class Step(NamedTuple):
    """How far a piece of work has come."""

    text: str
    kind: Literal["stage", "update", "note"] = "update"
    """A stage is worth a line in a log, and an update is not. A note stays on the screen."""
    share_done: float | None = None
    detail: str = ""


Listener: TypeAlias = Callable[[Step], None]


class Cancelled(Exception):
    """The caller asked for the work to stop."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_cancel: ContextVar[Event | None] = ContextVar("cancel", default=None)


@contextmanager
def watched(listener: Listener | None, cancel: Event | None = None) -> Iterator[None]:
    """Send this thread's progress to `listener`, and raise `Cancelled` once `cancel` is set."""
    heard, stopped = _listener.set(listener or (lambda step: None)), _cancel.set(cancel)
    try:
        yield
    finally:
        _listener.reset(heard)
        _cancel.reset(stopped)


def check_cancelled() -> None:
    if (cancel := _cancel.get()) is not None and cancel.is_set():
        raise Cancelled


class Progress:
    """Reports the steps of one piece of work, if `enabled`. Any step can be cancelled.

    Where nobody is listening, the steps are shown on standard error.
    """

    def __init__(self, enabled: bool) -> None:
        self._enabled, self._stack, self._text = enabled, ExitStack(), ""

    def stage(self, text: str, announce: bool = True) -> None:
        self._text = text
        self.send(Step(text, "stage" if announce else "update"))

    def note(self, text: str) -> None:
        self.send(Step(text, "note"))

    def advance(self, share_done: float, detail: str = "") -> None:
        self.send(Step(self._text, "update", share_done, detail))

    def sweeps(self, most: int, tol: float | None = None) -> Callable[[int, float], None]:
        """A callback for a fit that ends after `most` sweeps, or at a change of `tol`."""

        def show(sweep: int, change: float) -> None:
            nearness = (tol or 0) / max(change, 1e-12) * min(sweep / 20, 1)
            done = min(max(sweep / most, nearness), 0.99)
            self.advance(done, f"sweep {sweep}, {change:.2%} moved")

        return show

    def send(self, step: Step) -> None:
        check_cancelled()
        if self._enabled and (listener := _listener.get()) is not None:
            listener(step)

    def __enter__(self) -> Self:
        if self._enabled and _listener.get() is None:
            self._stack.enter_context(watched(self._stack.enter_context(terminal_listener())))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def terminal_listener(
    show_note: Callable[[str], None] | None = None,
) -> AbstractContextManager[Listener]:
    """Show steps on standard error: a live line in a terminal, and plain lines elsewhere."""
    if _is_terminal(sys.stderr):
        from rich.console import Console

        console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        if console.is_terminal:
            return _live_line(console, show_note or console.print)
    return nullcontext(partial(_show_plainly, show_note or _print_line))


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _print_line(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _show_plainly(show_note: Callable[[str], None], step: Step) -> None:
    if step.kind == "note":
        show_note(step.text)
    elif step.kind == "stage":
        _print_line(f"{step.text}...")


@contextmanager
def _live_line(console: Console, show_note: Callable[[str], None]) -> Iterator[Listener]:
    from rich import progress

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[detail]}"),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=_is_terminal(sys.stdout),  # what goes to a file stays there
    )

    def show(step: Step) -> None:
        if step.kind == "note":
            show_note(step.text)
        elif step.share_done is not None and bar.task_ids:
            bar.update(bar.task_ids[0], total=1, completed=step.share_done, detail=step.detail)
        else:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(step.text, total=None, detail="")

    with bar:
        yield show
