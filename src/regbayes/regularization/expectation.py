"""A constraint on an expectation, as a user writes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from regbayes._types import Floats
from regbayes.constraints.raters import Panel, weigh_panel
from regbayes.errors import RegBayesError
from regbayes.regularization.bounded_expectations import BoundedExpectation, Slack, interval
from regbayes.regularization.draws import numbers
from regbayes.runtime import parameters

Reader = Callable[[Any, str], Floats]
"""Takes `of` or `given` and a title for errors. Gives blocks by states by any further axes."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """A constraint on the posterior mean of something.

    >>> positive = Expectation(lambda draws: draws["effect"] > 0, at_least=0.9)

    Args:
        of: a variable's name, a function of all the draws, or an array, with one row per draw.
            Further axes make one constraint per entry, and the targets broadcast over them.
        given: an event in the same forms, which makes the mean conditional on it.
        at_least, at_most, equals: the target. The first two may be combined.
        belief: in place of those, a share from 0 to 1, or several raters' shares.
        bound: makes the belief a floor (">="), an equality ("=") or a ceiling ("<=").
        keep: forbids setting the constraint aside when its raters disagree.
        tolerance: widens the target by this much each way.
        penalty: C, the price of slack in nats. None makes the constraint hard.
        slack: "linear" costs C * slack, and "squared" costs C * slack ** 2.
        shared_slack: entries along the last axis pay for their largest slack alone, as the
            wrong classes of one example do.
        name: for tables and messages.
    """

    of: Any
    _: KW_ONLY
    given: Any = None
    at_least: ArrayLike | None = None
    at_most: ArrayLike | None = None
    equals: ArrayLike | None = None
    belief: float | Sequence[float] | None = None
    bound: Literal[">=", "=", "<="] = ">="
    keep: bool = False
    tolerance: float = 0.0
    penalty: float | None = None
    slack: Literal["linear", "squared"] = "linear"
    shared_slack: bool = False
    name: str | None = None

    def __post_init__(self) -> None:
        has_limit = self.at_least is not None or self.at_most is not None
        if has_limit + (self.equals is not None) + (self.belief is not None) != 1:
            raise RegBayesError(
                "An Expectation needs one target: equals, belief, or at_least and/or at_most."
            )
        if self.bound not in (">=", "=", "<="):
            raise RegBayesError(f"bound must be '>=', '=' or '<=', not {self.bound!r}.")
        if self.belief is None and self.bound != ">=":
            raise RegBayesError("bound goes with belief. Use at_least, at_most or equals alone.")
        if self.slack not in ("linear", "squared"):
            raise RegBayesError(f"slack must be 'linear' or 'squared', not {self.slack!r}.")
        if self.penalty is not None:
            parameters.number("penalty", self.penalty, 0)
        elif self.slack == "squared" or self.shared_slack:
            raise RegBayesError("A hard constraint has no slack. Give it a penalty.")
        parameters.number("tolerance", self.tolerance, 0)


def expectations_of(
    constraint: Expectation, place: int, read: Reader, read_event: Reader, robust: bool
) -> Iterator[BoundedExpectation]:
    """Check a user's constraint, and yield a `BoundedExpectation` for each of its entries."""
    name = constraint.name or (
        constraint.of if isinstance(constraint.of, str) else f"expectation_{place}"
    )
    title = f"The constraint '{name}'"
    values, event = read(constraint.of, title), None
    if not np.isfinite(values).all():
        raise RegBayesError(f"{title} holds NaN or infinity.")
    if constraint.given is not None:
        event = read_event(constraint.given, f"The condition of '{name}'")
        if event.ndim != 2 or not np.isin(event, (0, 1)).all():
            raise RegBayesError(f"The condition of '{name}' must be one true or false per row.")
    panel, shape = _panel(constraint.belief, title), values.shape[2:]
    lows, highs = _targets(constraint, panel.belief(robust), shape, title)
    penalty = math.inf if constraint.penalty is None else constraint.penalty
    by_entry = np.moveaxis(values, (0, 1), (-2, -1))
    for index in product(*map(range, shape)):
        if not (constraint.shared_slack and index and index[-1]):
            slack = Slack(penalty, constraint.slack == "squared", constraint.shared_slack)
        entry = by_entry[index]
        yield BoundedExpectation(
            name + (str(list(index)) if index else ""),
            entry if event is None else entry * event,
            event,
            float(lows[index]),
            float(highs[index]),
            slack,
            panel,
            robust and not constraint.keep,
        )


def _panel(belief: Any, title: str) -> Panel:
    if belief is None:
        return weigh_panel(())
    beliefs = np.atleast_1d(numbers(title, belief))
    beliefs = beliefs[~np.isnan(beliefs)] if beliefs.ndim == 1 else np.empty(0)
    if not len(beliefs) or beliefs.min() < 0 or beliefs.max() > 1:
        raise RegBayesError(f"{title} needs as its belief a share from 0 to 1, or a list of them.")
    return weigh_panel(beliefs.tolist())


def _targets(
    constraint: Expectation, belief: float, shape: tuple[int, ...], title: str
) -> tuple[Floats, Floats]:
    low: Any = -math.inf if constraint.at_least is None else constraint.at_least
    high: Any = math.inf if constraint.at_most is None else constraint.at_most
    if constraint.equals is not None:
        low = high = constraint.equals
    elif constraint.belief is not None:
        low, high = interval(belief, constraint.bound)
    try:
        low, high = (np.broadcast_to(np.asarray(x, dtype=float), shape) for x in (low, high))
    except (TypeError, ValueError):
        raise RegBayesError(f"{title} needs targets that are numbers, of shape {shape}.") from None
    if not np.all((low <= high) & (low < math.inf) & (high > -math.inf)):
        raise RegBayesError(f"{title} has a target that is NaN, infinite, or an empty interval.")
    return low - constraint.tolerance, high + constraint.tolerance
