"""Collect the warnings of one thread, and put the library's messages in the words of the pages.

`warnings.catch_warnings` would take those of every thread.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from regbayes.corpus.inputs import CHANGING_NON_ANSWERS
from regbayes.errors import RegBayesWarning

_FOR_THE_PAGES = {
    re.escape(CHANGING_NON_ANSWERS): "To code them all, change the Settings.",
    r"To code every text whole, use --non-answers none": "To keep them, change the Settings",
    r" To do it anyway, give --encoder \S+\.": "",
    r"^The encoder \S+ does not know": "The model does not know",
    r"Translate such rows, or [^.]*--encoder.*": "Translate such rows, or code them by hand.",
    r"Give it as --model-codes, which weighs it": "Read it under Model codes, where it is weighed",
    r"an --unsure sheet": "a sheet of the least sure",
}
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


def plainly(message: str) -> str:
    """A notice or an error, without the flags and terms of the terminal."""
    for pattern, wording in _FOR_THE_PAGES.items():
        message = re.sub(pattern, wording, message)
    return message


def _show(otherwise: Any, message: Warning | str, *where: Any, **more: Any) -> None:
    notices = _notices.get()
    if notices is None or not isinstance(message, RegBayesWarning):
        otherwise(message, *where, **more)
    elif (text := plainly(str(message))) not in notices:
        notices.append(text)
