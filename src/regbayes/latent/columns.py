"""Scaling the columns of X, and cutting them into blocks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes._types import Floats
from regbayes.errors import RegBayesError
from regbayes.runtime import parameters


def centre_and_spread(X: Floats, scale: str) -> tuple[Floats, Floats]:
    """Return the columns' means and scales: to unit variance each or, if "common", on average."""
    centre, spread = X.mean(axis=0), X.std(axis=0)
    spread[np.ptp(X, axis=0) == 0] = 0
    parameters.one_of("scale", scale, ("each", "common"))
    if scale == "common":
        spread[:] = np.sqrt(np.mean(spread**2))
    return centre, np.where(spread > 0, spread, 1.0)


def with_constant(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


def column_blocks(name: str, widths: Sequence[int] | None, n_columns: int) -> list[slice]:
    """Cut the columns into adjacent blocks of these widths, or into one block for None."""
    if widths is not None and not (isinstance(widths, Sequence | np.ndarray) and len(widths)):
        raise RegBayesError(f"{name} must list numbers of columns, not {widths!r}.")
    sizes = [n_columns] if widths is None else widths
    ends = np.cumsum([parameters.whole_number(f"Each of {name}", size, 1) for size in sizes])
    if ends[-1] != n_columns:
        raise RegBayesError(f"{name} add up to {ends[-1]} columns, but there are {n_columns}.")
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
