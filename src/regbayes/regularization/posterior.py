"""`regularize`, and the posterior that it returns."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.logic.statements import Statement
from regbayes.regularization.bounded_expectations import BoundedExpectation, ConstraintSystem
from regbayes.regularization.draws import (
    Draws,
    count,
    evaluate,
    log_probabilities,
    read_draws,
)
from regbayes.regularization.expectation import Expectation, expectations_of
from regbayes.regularization.grounding import Interpretation
from regbayes.regularization.rules import rule_expectations
from regbayes.runtime import parameters

_FEWEST_EFFECTIVE_DRAWS, _LEAST_EFFECTIVE_SHARE = 100, 0.05


@dataclass(frozen=True, eq=False, repr=False)
class RegularizedPosterior:
    """What `regularize` returns: the same draws with new weights.

    Attributes:
        draws: an array or a dict of arrays, with a row per draw, chain after chain.
        weights: one per draw; they sum to 1.
        constraints: a table with a row per constraint.
        divergence: KL(new || old), in nats.
        duality_gap: how far the divergence plus the price of slack may be from its optimum.
    """

    draws: Draws
    weights: Floats
    constraints: pd.DataFrame
    divergence: float
    duality_gap: float

    @property
    def multipliers(self) -> Floats:
        """Each constraint's multiplier: positive if it pushes its mean up, and 0 if inactive."""
        return self.constraints["multiplier"].to_numpy()

    @property
    def slacks(self) -> Floats:
        """How far each constraint is from its target."""
        return self.constraints["slack"].to_numpy()

    @property
    def effective_sample_size(self) -> float:
        """The effective number of draws, 1 / sum(weights ** 2). It ignores autocorrelation."""
        return float(1 / (self.weights @ self.weights))

    def mean(self, of: Any) -> Any:
        """Compute the posterior mean of a named variable, a function of the draws, or an array."""
        return np.average(evaluate(of, self.draws, "The quantity"), axis=0, weights=self.weights)

    def resample(self, n_draws: int | None = None, random_state: Any = None) -> Draws:
        """Return equally weighted draws in random order, by systematic resampling."""
        n = len(self.weights) if n_draws is None else parameters.whole_number("n_draws", n_draws, 1)
        rng, cumulative = parameters.generator(random_state), np.cumsum(self.weights)
        points = (1 - rng.random() + np.arange(n)) / n
        chosen = rng.permutation(np.searchsorted(cumulative / cumulative[-1], points))
        if isinstance(self.draws, dict):
            return {name: values[chosen] for name, values in self.draws.items()}
        return self.draws[chosen]

    def __repr__(self) -> str:
        return (
            f"<RegularizedPosterior of {len(self.weights):,} draws "
            f"({self.effective_sample_size:,.0f} effective), {self.divergence:.3g} nats from the "
            f"original, under {len(self.constraints)} constraints>"
        )


def regularize(
    draws: Any,
    constraints: Any,
    *,
    weights: Any = None,
    log_weights: Any = None,
    enumerated: bool = False,
    domains: Mapping[str, Any] | None = None,
    predicates: Mapping[str, Callable[..., Any]] | None = None,
    rule_penalty: float | None = None,
    rule_tolerance: float = 0.001,
    robust: bool = True,
) -> RegularizedPosterior:
    """Find the posterior nearest to yours, in KL divergence, that meets the constraints.

    >>> die = regularize([1, 2, 3, 4, 5, 6], Expectation(lambda x: x, equals=4.5), enumerated=True)
    >>> die.weights.round(3).tolist()
    [0.054, 0.079, 0.114, 0.165, 0.24, 0.347]

    Args:
        draws: an array with a row per draw, a dict of such arrays, a DataFrame, or ArviZ data.
        constraints: an `Expectation`, rule text, a rule file's `Path`, a `Rule`, or a list.
        weights, log_weights: the draws' probabilities up to a factor. By default they are equal.
        enumerated: the rows are all the model's states, so few effective draws are no worry.
        domains: maps each variable of the rules to a list of values, or to n for `range(n)`.
        predicates: maps each predicate to `function(draws, *arguments)`. It gives a truth value
            per draw or, if it is observed, a single one.
        rule_penalty: the price in nats of a rule's slack, as a share. None makes rules hard.
        rule_tolerance: how far a rule may stay from its belief.
        robust: set aside the constraints whose raters disagree, and weight dissenters down.

    Raises:
        RegBayesError: for bad input, or hard constraints that cannot hold, which it names.
    """
    draws = read_draws(draws)
    log_p = log_probabilities(count(draws), weights, log_weights)[None]
    interpretation = Interpretation(draws, domains, predicates)
    parameters.number("rule_tolerance", rule_tolerance, 0, 0.5)
    if rule_penalty is not None:
        parameters.number("rule_penalty", rule_penalty, 0)

    def read(of: Any, title: str) -> Floats:
        return evaluate(of, draws, title)[None]

    expectations: list[BoundedExpectation] = []
    is_list = isinstance(constraints, Iterable) and not isinstance(constraints, str | Mapping)
    for place, item in enumerate(constraints if is_list else [constraints], 1):
        if isinstance(item, Expectation):
            expectations += expectations_of(item, place, read, read, robust)
        elif isinstance(item, str | os.PathLike | Statement):
            rules = Path(item) if isinstance(item, os.PathLike) else item
            expectations += rule_expectations(
                rules, interpretation, rule_penalty, rule_tolerance, robust
            )
        else:
            raise RegBayesError(
                f"A constraint is an Expectation, a Rule or rule text, not a {type(item).__name__}."
            )

    system = ConstraintSystem(expectations, np.exp(log_p))
    result = system.project(log_p)
    table = system.report(np.exp(log_p), result)
    posterior = RegularizedPosterior(
        draws, result.probabilities[0], table, result.divergence, result.gap
    )
    n_effective, n_draws = posterior.effective_sample_size, count(draws)
    enough = max(_FEWEST_EFFECTIVE_DRAWS, _LEAST_EFFECTIVE_SHARE * n_draws)
    if not enumerated and round(n_effective) < enough:
        warnings.warn(
            f"The effective sample size is {n_effective:,.0f} of {n_draws:,} draws, so estimates "
            "will be noisy. Draw more, or loosen the constraints. If the rows are all the model's "
            "states, pass enumerated=True.",
            RegBayesWarning,
            stacklevel=2,
        )
    return posterior
