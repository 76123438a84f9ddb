"""Progress on standard error: a live line in a terminal, and plain lines elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self


class Progress:
    """Shows nothing unless `enabled`."""

    def __init__(self, enabled: bool) -> None:
        self._bar = None
        if enabled:
            from rich import progress
            from rich.console import Console

            console = Console(stderr=True)
            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TextColumn("{task.fields[detail]}"),
                progress.TimeElapsedColumn(),
                console=console,
                transient=True,
            )
            self._task = self._bar.add_task("", total=None, detail="")

    def stage(self, description: str, announce: bool = True) -> None:
        if self._bar is not None:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(description, total=None, detail="")
            if announce and not self._bar.console.is_terminal:
                self._bar.console.print(f"{description}...", highlight=False)

    def sweeps(self, most: int, tol: float | None = None) -> Callable[[int, float], None]:
        """A callback for a fit that ends after `most` sweeps, or at a change of `tol`."""

        def show(sweep: int, change: float) -> None:
            if self._bar is not None:
                nearness = (tol or 0) / max(change, 1e-12) * min(sweep / 20, 1)
                done, detail = max(sweep / most, nearness), f"sweep {sweep}, {change:.2%} moved"
                self._bar.update(self._task, total=1, completed=min(done, 0.99), detail=detail)

        return show

    def __enter__(self) -> Self:
        if self._bar is not None and self._bar.console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None and self._bar.console.is_terminal:
            self._bar.stop()
