"""Read a column whose cells list several choices, as a "tick all that apply" question does."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

import pandas as pd
import regex

_SEPARATORS = (";", "|", "\n", ",")
_MOST_CELLS, _MOST_CHOICES = 5000, 200  # distinct ones; a column with more is free text
_AROUND = " \t\r[]\"'"  # a list that a program wrote has brackets and quotes
_ONE_NUMBER = r"[-+]?\d+(?:,\d+|(?:,\d{3})+)?(?:\.\d+)?"


def read_choices(texts: pd.Series) -> dict[str, list[str]]:
    """Map each distinct cell to its choices, or return {} if the cells are not lists.

    They are lists if what follows a separator mostly recurs: after a comma, it must also stand
    first in some cell. So "Car, Bike" is a list, while "Portland, OR" and "Yes, often" are
    not.
    """
    counts = texts.value_counts()
    if len(counts) > _MOST_CELLS:
        return {}
    for separator in _SEPARATORS:
        if separator == "," and all(regex.fullmatch(_ONE_NUMBER, x) for x in counts.index):
            continue
        parts = {
            x: [y for z in x.split(separator) if (y := z.strip(_AROUND))] for x in counts.index
        }
        parts = _rejoined(parts, ", " if separator == "," else separator)
        n_cells = Counter(part for own in parts.values() for part in own)
        first, later = {x[0] for x in parts.values() if x}, Counter[str]()
        for cell, own in parts.items():
            later.update(dict.fromkeys(own[1:], counts[cell]))
        is_choice = {x: x in first or (separator != "," and n_cells[x] > 1) for x in later}
        n_choices = sum(n for part, n in later.items() if is_choice[part])
        if 2 * n_choices > later.total() and len(n_cells) <= _MOST_CHOICES:
            return parts
    return {}


def _rejoined(parts: dict[str, list[str]], separator: str) -> dict[str, list[str]]:
    """Rejoin parts that only occur together, which are one choice, as in "Bus, tram or train"."""
    alone = Counter(x for own in parts.values() for x in own)
    pairs = Counter(pair for own in parts.values() for pair in pairwise(own))
    tied = {(a, b) for (a, b), n in pairs.items() if n == alone[a] == alone[b]}
    mended: dict[str, list[str]] = {}
    for cell, own in parts.items():
        mended[cell] = own[:1]
        for before, part in pairwise(own):
            is_tied = (before, part) in tied
            mended[cell].append(mended[cell].pop() + separator + part if is_tied else part)
    return mended
