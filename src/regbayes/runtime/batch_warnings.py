"""Hold back the warnings that each batch would repeat, so that a run can give them once."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_held: ContextVar[list[Warning] | None] = ContextVar("held", default=None)


def warn_of_batch(warning: Warning, stacklevel: int) -> None:
    """Warn, unless this thread is inside `held_back`."""
    if (held := _held.get()) is None:
        warnings.warn(warning, stacklevel=stacklevel + 1)
    else:
        held.append(warning)


@contextmanager
def held_back() -> Iterator[list[Warning]]:
    """Yield a list that takes what is given to `warn_of_batch` in the block."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
