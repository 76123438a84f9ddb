"""Rows that say the same, so that one answer serves them all."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from regbayes._types import Ints
from regbayes.formats.columns import loosely


def text_numbers(texts: Iterable[str]) -> Ints:
    """A number that texts share if they differ only in case or spacing; -1 for a blank.

    Numbers from different processes do not compare.
    """
    return np.array([hash(x) % 2**62 if x else -1 for x in map(loosely, texts)], np.int64)
