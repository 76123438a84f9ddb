"""Read codes that people assigned: a column of labels, or a 0/1 column for each concept."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import regex

from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.formats.columns import BOOLEANS, NO_VALUE, cell_text, column_position, loosely

NONE, AGREED = "none", "agreed"


def read_hand_codes(labels: pd.DataFrame, concepts: Sequence[str]) -> pd.DataFrame:
    """Return 1 or 0 for each row and coded concept, or NaN where the row was not coded.

    Columns that are named after concepts hold 0 or 1. Failing those, every column holds labels,
    and a row has all of them.
    """
    named = [concept_named(str(name), concepts) for name in labels.columns]
    if not any(named):
        return _from_labels(labels, concepts)
    if strays := [name for name, found in zip(labels.columns, named, strict=True) if not found]:
        _warn(f"These columns match no concept, and are left out: {listing(strays)}.")
    if twice := [name for name in named if name and named.count(name) > 1]:
        raise RegBayesError(f"Several columns hold the codes of '{twice[0]}'. Keep one.")
    columns = {name: _from_indicators(labels.iloc[:, k]) for k, name in enumerate(named) if name}
    return pd.DataFrame({name: columns[name] for name in concepts if name in columns})


def concept_named(label: str, concepts: Sequence[str]) -> str | None:
    """Find the concept that a label spells, case and separators aside: `Sci.Med` is `sci_med`."""

    def spaced(name: str) -> str:
        return regex.sub(r"[._/-]", " ", name)

    place = column_position(label, concepts)
    if place is None:
        place = column_position(spaced(label), map(spaced, concepts))
    return None if place is None else concepts[place]


def split_labels(text: str, find: Callable[[str], str | None]) -> list[str]:
    """Split at semicolons, bars and lines, then at commas, but not in a name that `find` knows."""
    if text.startswith("[") and text.endswith("]") and not find(text):  # a list, written out
        return [x[1] for x in regex.findall(r"""(['"])(.*?)\1""", text)] or (
            split_labels(text[1:-1].strip(), find) or [NONE]
        )
    for separator in (r"[;|\n]", ","):
        if not find(text) and regex.search(separator, text):
            parts = regex.split(separator, text)
            return [x for part in parts for x in split_labels(part.strip(), find)]
    is_gap = text.lower() in NO_VALUE and text.lower() != NONE and not find(text)
    return [] if is_gap else [text]


def _from_indicators(column: pd.Series) -> np.ndarray:
    texts = [loosely(cell_text(cell)) for cell in column.astype(object)]
    for row, text in enumerate(texts, 1):
        if text not in BOOLEANS and text not in NO_VALUE:
            raise RegBayesError(
                f"The column '{column.name}' has '{text:.40}' in row {row}. Write 1, 0, or "
                "nothing if the row was not coded."
            )
    codes = np.array([BOOLEANS.get(text, np.nan) for text in texts])
    if (codes == 1).any() and not (codes == 0).any() and np.isnan(codes).any():
        raise RegBayesError(
            f"The column '{column.name}' has no 0, and a blank means 'not coded'. Write 0 in the "
            "rows that were read and are not about it."
        )
    return codes


def _from_labels(labels: pd.DataFrame, concepts: Sequence[str]) -> pd.DataFrame:
    find = cache(lambda label: concept_named(label, concepts))
    split = cache(lambda text: split_labels(text, find))
    codes = np.full((len(labels), len(concepts)), np.nan)
    strays: Counter[str] = Counter()
    for row, cells in enumerate(labels.astype(object).to_numpy()):
        if found := {x for cell in cells for text in cell_items(cell) for x in split(text)}:
            about = set(map(find, found))
            codes[row] = [name in about for name in concepts]
            strays.update(sorted(x for x in found if not find(x) and x.lower() != NONE))

    shown = listing(f"'{label:.40}' ({n:,})" for label, n in strays.most_common())
    if not (codes == 1).any():
        raise RegBayesError(
            f"No label names a concept. The labels are {shown or 'blank'}, and the concepts are "
            f"{listing(concepts)}."
        )
    if strays:
        hints = (did_you_mean(label, concepts) for label, _ in strays.most_common(8))
        _warn(
            f"These labels match no concept, and count as none of them: {shown}."
            + next(filter(None, hints), "")
        )
    return pd.DataFrame(codes, columns=list(concepts))


def cell_items(cell: Any) -> Iterator[str]:
    """Yield a cell's items as text. An empty list says that the row is about nothing."""
    items = (list(cell) or [NONE]) if pd.api.types.is_list_like(cell) else [cell]
    return (cell_text(item).strip() for item in items)


def _warn(message: str) -> None:
    warnings.warn(message, RegBayesWarning, stacklevel=4)
