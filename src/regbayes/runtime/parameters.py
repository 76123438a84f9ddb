"""Checks and conversions for arguments that several estimators share."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from regbayes.errors import RegBayesError, listing
from regbayes.runtime.threads import Threads


def store(estimator: object, arguments: Mapping[str, Any]) -> None:
    """Keep a constructor's `locals()` unchanged, as scikit-learn asks."""
    vars(estimator).update({name: x for name, x in arguments.items() if x is not estimator})


def one_of(name: str, value: Any, choices: Sequence[Any]) -> int:
    """Check that a value is one of the choices, and return its position."""
    if not isinstance(value, Hashable) or value not in choices:
        raise RegBayesError(f"{name} must be one of {listing(map(repr, choices))}, not {value!r}.")
    return choices.index(value)


def number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise RegBayesError(f"{name} must be a number {_range(low, high)}, not {value!r}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    try:
        return number(name, value, sys.float_info.min, sys.float_info.max)
    except RegBayesError:
        raise RegBayesError(f"{name} must be a finite number above 0, not {value!r}.") from None


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise RegBayesError(f"{name} must be a whole number {_range(low, high)}, not {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, np.bool_ | Integral) or value not in (0, 1):
        raise RegBayesError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        found = f"one class only, {classes.tolist()[0]!r}" if len(classes) else "no label"
        raise RegBayesError(f"y holds {found}. A margin needs at least two classes.")


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31))
    elif random_state is not None and not isinstance(random_state, np.random.Generator):
        whole_number("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def threads(n_jobs: Any) -> Threads:
    """Make a pool of `n_jobs` threads. As in scikit-learn, None is one and -1 is every core."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise RegBayesError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    return Threads(1 if n_jobs is None else int(n_jobs))


def _range(low: float, high: float) -> str:
    return f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:,g}"
