"""Posterior-regularised EM (Ganchev et al. 2010)."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from regbayes._types import Floats
from regbayes.errors import RegBayesError
from regbayes.regularization.bounded_expectations import BoundedExpectation, ConstraintSystem
from regbayes.regularization.draws import numbers
from regbayes.regularization.expectation import Expectation, expectations_of
from regbayes.runtime.parameters import number, whole_number


@dataclass(frozen=True, eq=False)
class EMResult:
    parameters: Any
    responsibilities: Floats
    constraints: pd.DataFrame
    history: Floats
    converged: bool


def regularized_em(
    log_joint: Callable[[Any], Any],
    m_step: Callable[[Floats], Any],
    start: Any,
    constraints: Expectation | Iterable[Expectation],
    *,
    robust: bool = True,
    max_iter: int = 200,
    tol: float = 1e-6,
) -> EMResult:
    """Run EM for a model with one discrete latent state per row, under constraints on its E-step.

    It climbs `log p(x) - min_q [KL(q || p(z | x)) + price of slack]`, to a local optimum.

    Args:
        log_joint: takes parameters, and gives log p(x_i, z_i = k), rows by states.
        m_step: takes responsibilities in that shape, and gives the best parameters for them.
        start: the first parameters, in whatever form the two functions use.
        constraints: each `of` is an array over the states, or rows by states by any further
            axes, and its mean is taken over the rows. `given` is a mask that selects rows.
        robust: set aside the constraints whose raters disagree.
        max_iter: the most E-steps. Reaching it gives a `ConvergenceWarning`.
        tol: stop once the objective moves by less than this per row.

    Returns:
        An object with `parameters`, their constrained `responsibilities`, the table of
        `constraints`, the `history` of the objective, and `converged`.
    """
    whole_number("max_iter", max_iter, 1)
    number("tol", tol, 0)
    parameters, multipliers = start, None
    log_p, log_likelihood = _posterior(log_joint(parameters), None)
    system = ConstraintSystem(_expectations(constraints, log_p.shape, robust), np.exp(log_p))
    history: list[float] = []
    while True:
        result = system.project(log_p, multipliers)
        history.append(log_likelihood - result.objective)
        converged = len(history) > 1 and abs(history[-1] - history[-2]) <= tol * len(log_p)
        if converged or len(history) == max_iter:
            break
        parameters, multipliers = m_step(result.probabilities), result.multipliers
        log_p, log_likelihood = _posterior(log_joint(parameters), log_p.shape)
    if not converged:
        message = f"EM has not converged after {max_iter} iterations. Raise max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    table = system.report(np.exp(log_p), result)
    return EMResult(parameters, result.probabilities, table, np.array(history), converged)


def _posterior(given: Any, shape: tuple[int, ...] | None) -> tuple[Floats, float]:
    """Compute log p(z | x) and the log-likelihood from the result of `log_joint`."""
    joint = numbers("The result of log_joint", given)
    if joint.ndim != 2 or not joint.size or shape not in (None, joint.shape):
        raise RegBayesError(f"log_joint gave shape {joint.shape}, not {shape or 'rows by states'}.")
    if len(bad := np.flatnonzero(~np.isfinite(joint.max(axis=1)))):
        raise RegBayesError(f"log_joint gave NaN, infinity or no possible state in row {bad[0]}.")
    evidence = logsumexp(joint, axis=1, keepdims=True)
    return joint - evidence, float(evidence.sum())


def _expectations(
    constraints: Any, shape: tuple[int, ...], robust: bool
) -> list[BoundedExpectation]:
    expectations: list[BoundedExpectation] = []
    for place, item in enumerate(
        constraints if isinstance(constraints, Iterable) else [constraints]
    ):
        if not isinstance(item, Expectation):
            raise RegBayesError(f"EM takes Expectation objects, not a {type(item).__name__}.")
        expectations += expectations_of(
            item, place + 1, partial(_of, shape), partial(_given, shape), robust
        )
    return expectations


def _of(shape: tuple[int, ...], given: Any, title: str) -> Floats:
    values = numbers(title, given)
    if values.shape == shape[1:]:
        return np.broadcast_to(values, shape)
    if values.shape[:2] != shape:
        raise RegBayesError(f"{title} has shape {values.shape}, not {shape[1:]} or {shape}.")
    return values


def _given(shape: tuple[int, ...], given: Any, title: str) -> Floats:
    mask = numbers(title, given)
    if mask.shape != shape[:1]:
        raise RegBayesError(f"{title} has shape {mask.shape}, but there are {shape[0]} rows.")
    return np.broadcast_to(mask[:, None], shape)
