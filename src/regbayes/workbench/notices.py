"""Collect the warnings of one thread, in the words of the pages.

`warnings.catch_warnings` would take those of every thread.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from regbayes.errors import RegBayesWarning
from regbayes.workbench.plain_words import plainly

_notices: ContextVar[list[str] | None] = ContextVar("notices", default=None)


@contextmanager
def collected() -> Iterator[list[str]]:
    """Yield a list that gains the text of each `RegBayesWarning` that is given in the block."""
    if getattr(warnings.showwarning, "func", None) is not _show:
        warnings.showwarning = partial(_show, warnings.showwarning)
    warnings.simplefilter("always", RegBayesWarning)
    notices: list[str] = []
    token = _notices.set(notices)
    try:
        yield notices
    finally:
        _notices.reset(token)


def _show(otherwise: Any, message: Warning | str, *where: Any, **more: Any) -> None:
    notices = _notices.get()
    if notices is None or not isinstance(message, RegBayesWarning):
        otherwise(message, *where, **more)
    elif (text := plainly(str(message))) not in notices:
        notices.append(text)
