"""A posterior's draws as arrays with one draw per row, whichever library made them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from regbayes._types import Floats
from regbayes.corpus.frames import from_arrow_family
from regbayes.errors import RegBayesError, did_you_mean, listing

Draws = np.ndarray | dict[str, np.ndarray]


def read_draws(given: Any) -> Draws:
    """Convert draws to an array, or a dict of arrays, with one row per draw.

    ArviZ data and xarray are known by their attributes, so neither needs to be installed.
    """
    given = from_arrow_family(given)
    if hasattr(given, "groups") and not isinstance(given, pd.DataFrame):
        if hasattr(given, "posterior"):
            given = given.posterior
        elif not getattr(given, "data_vars", None):
            raise RegBayesError("The ArviZ data has no posterior group. Pass the group to use.")
    if hasattr(given, "data_vars"):
        given = dict(given.data_vars)
    if not isinstance(given, Mapping | pd.DataFrame):
        return _variable("draws", given)
    draws = {name: _variable(f"The variable '{name}'", values) for name, values in given.items()}
    if not draws:
        raise RegBayesError("draws holds no variable.")
    if len({len(values) for values in draws.values()}) > 1:
        lengths = listing(f"'{name}' has {len(values)}" for name, values in draws.items())
        raise RegBayesError(f"Every variable needs one row per draw, but {lengths}.")
    return draws


def count(draws: Draws) -> int:
    return len(next(iter(draws.values())) if isinstance(draws, dict) else draws)


def log_probabilities(n_draws: int, weights: Any, log_weights: Any) -> Floats:
    if weights is not None and log_weights is not None:
        raise RegBayesError("Give weights or log_weights, not both.")
    if weights is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_weights = np.log(numbers("weights", weights))
    log_p = np.zeros(n_draws) if log_weights is None else numbers("log_weights", log_weights)
    if log_p.shape != (n_draws,):
        raise RegBayesError(f"The weights have shape {log_p.shape}, for {n_draws} draws.")
    if not np.isfinite(log_p.max()):
        raise RegBayesError("The weights cannot be NaN, infinite, negative, or all zero.")
    return log_p - logsumexp(log_p)


def evaluate(of: Any, draws: Draws, title: str) -> Floats:
    """Evaluate a variable's name, a function of the draws, or values, to a row per draw."""
    if isinstance(of, str):
        if not isinstance(draws, dict) or of not in draws:
            hint = did_you_mean(of, map(str, draws)) if isinstance(draws, dict) else ""
            raise RegBayesError(f"{title} names the variable '{of}', which the draws lack.{hint}")
        of = draws[of]
    values = numbers(title, of(draws) if callable(of) else of)
    if values.shape[:1] != (count(draws),):
        raise RegBayesError(
            f"{title} has shape {values.shape}, but needs a row for each of the {count(draws)} "
            "draws, chain after chain."
        )
    return values


def numbers(title: str, values: Any) -> Floats:
    try:
        return np.asarray(_by_draw(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise RegBayesError(f"{title} must hold numbers: {error}.") from None


def _variable(title: str, values: Any) -> np.ndarray:
    if isinstance(values, pd.Series) and values.dtype == object:
        values = values.tolist()  # each cell may be a vector
    try:
        array = np.asarray(_by_draw(values))
    except ValueError as error:
        raise RegBayesError(f"{title} cannot be read as an array: {error}.") from None
    if array.ndim == 0 or len(array) == 0:
        raise RegBayesError(f"{title} must be an array with one row per draw, and is not.")
    return array


def _by_draw(values: Any) -> Any:
    """Stack an xarray's chains one after another. Anything else is left as it is."""
    if not hasattr(values, "dims"):
        return values
    leading = [name for name in ("chain", "draw", "sample") if name in values.dims]
    if not leading:
        raise ValueError("it has no dimension 'chain', 'draw' or 'sample'")
    array = values.transpose(*leading, ...).to_numpy()
    return array.reshape(-1, *array.shape[len(leading) :])
