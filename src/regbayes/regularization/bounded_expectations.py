"""The internal form of every constraint, a bounded expectation, and its solving and reporting."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from regbayes._types import Floats
from regbayes.constraints.raters import Panel
from regbayes.constraints.verdicts import doubts_of_raters, scattered_raters
from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.solvers.projection import Constraints, Infeasible, Projection, project

_NUMBERS = ("low", "high", "before", "after", "multiplier", "slack", "reliability")
_LEAST_PREMISE_LEFT = 0.01


@dataclass(frozen=True, eq=False)
class Slack:
    """The price of missing a bound. Expectations that hold one `shared` object pay one slack."""

    penalty: float
    squared: bool = False
    shared: bool = False


class BoundedExpectation(NamedTuple):
    """The constraint low <= E[values] / E[premises] <= high. Arrays are blocks by states.

    Multiplied out, each side is linear in q. Without premises, the divisor is the number of blocks.
    """

    name: str
    values: Floats
    premises: Floats | None
    low: float
    high: float
    slack: Slack
    panel: Panel
    may_be_set_aside: bool

    @property
    def is_set_aside(self) -> bool:
        return self.may_be_set_aside and self.panel.is_scattered

    def divisor(self, q: Floats) -> float:
        return len(q) if self.premises is None else float(np.vdot(q, self.premises))

    def measure(self, q: Floats) -> float:
        return float(np.vdot(q, self.values)) / (self.divisor(q) or math.nan)


def interval(belief: float, bound: str) -> tuple[float, float]:
    return -math.inf if bound == "<=" else belief, math.inf if bound == ">=" else belief


class ConstraintSystem:
    """The expectations in force as one-sided constraints, with slack in their own units.

    A ratio's scale is its divisor under `p`, and stays so however the posterior changes.
    """

    def __init__(self, expectations: Sequence[BoundedExpectation], p: Floats) -> None:
        self.expectations = expectations
        features, floors, groups, owners, signs = [], [], [], [], []
        slacks: dict[object, tuple[int, Slack]] = {}
        for owner, expectation in enumerate(expectations):
            divisor, slack = expectation.divisor(p), expectation.slack
            for sign, target in ((1, expectation.low), (-1, expectation.high)):
                if math.isinf(target) or expectation.is_set_aside or not divisor:
                    continue
                offset = 0 if expectation.premises is None else target * expectation.premises
                features.append(sign * (expectation.values - offset) / divisor)
                floors.append(sign * target if expectation.premises is None else 0.0)
                key = slack if slack.shared else (owner, sign)
                groups.append(slacks.setdefault(key, (len(slacks), slack))[0])
                owners.append(owner)
                signs.append(sign)
        self._owners, self._signs = np.array(owners, np.intp), np.array(signs)
        self._constraints = Constraints(
            np.array(features).reshape(len(floors), *p.shape),
            np.array(floors),
            np.array(groups, np.intp),
            np.array([slack.penalty for _, slack in slacks.values()], float),
            np.array([slack.squared for _, slack in slacks.values()], bool),
        )

    def project(self, log_p: Floats, start: Floats | None = None) -> Projection:
        try:
            return project(log_p, self._constraints, start)
        except Infeasible as error:
            culprits = [self.expectations[i] for i in np.unique(self._owners[error.culprits])]
            raise RegBayesError(_impossibility(culprits, log_p)) from None

    def report(self, p: Floats, result: Projection) -> pd.DataFrame:
        """Build a table with a row per expectation, and warn the user of any doubts."""
        n_demands, q, rows = len(self.expectations), result.probabilities, []
        multipliers = np.bincount(self._owners, self._signs * result.multipliers, n_demands)
        slacks = np.bincount(self._owners, result.shortfalls, n_demands)
        doubts: dict[str, list[str]] = {}
        for expectation, multiplier, slack in zip(
            self.expectations, multipliers, slacks, strict=True
        ):
            status, doubt = _verdict(expectation, slack, p, q)
            measured = expectation.measure(p), expectation.measure(q), multiplier, slack
            numbers = expectation.low, expectation.high, *measured, expectation.panel.reliability
            rows.append((expectation.name, status, *numbers, doubt))
            if doubt:
                doubts.setdefault(doubt, []).append(f"'{expectation.name}'")
        for doubt, names in doubts.items():
            warnings.warn(f"{listing(names)}: {doubt}", RegBayesWarning, stacklevel=3)
        if not result.converged:
            warnings.warn(
                f"The projection has not converged: its duality gap is {result.gap:.3g}. Read "
                "the slacks, and loosen the constraints or lower their penalties.",
                ConvergenceWarning,
                stacklevel=3,
            )
        table = pd.DataFrame(rows, columns=["name", "status", *_NUMBERS, "reason"])
        return table.astype(dict.fromkeys(_NUMBERS, float))


def _verdict(
    expectation: BoundedExpectation, slack: float, p: Floats, q: Floats
) -> tuple[str, str]:
    """Return an expectation's status, and any doubt about it in a sentence."""
    if not expectation.divisor(p):
        return "unmatched", "Nothing meets its premise, so it has no effect."
    status, doubts = "strained" if slack else "held", []
    if expectation.panel.is_scattered:
        status = "set_aside" if expectation.is_set_aside else status
        fate = "set aside" if expectation.is_set_aside else "not set aside, as asked"
        doubts.append(f"{scattered_raters(expectation.panel)} It is {fate}.")
    else:
        doubts += doubts_of_raters(expectation.panel)
    if expectation.divisor(q) < _LEAST_PREMISE_LEFT * expectation.divisor(p):
        doubts.append("Its premise has become all but impossible.")
        if (
            status == "held"
            and not expectation.low - 1e-4 <= expectation.measure(q) <= expectation.high + 1e-4
        ):
            status = "strained"
    return status, " ".join(doubts)


def _impossibility(culprits: Sequence[BoundedExpectation], log_p: Floats) -> str:
    names, first = listing(f"'{expectation.name}'" for expectation in culprits), culprits[0]
    if len(culprits) > 1:
        return (
            f"The hard constraints {names} cannot hold together. Loosen one, or give it a penalty."
        )
    reach = ""
    if first.premises is None:
        values = np.where(np.isfinite(log_p), first.values, np.nan)
        least, most = np.nanmin(values, axis=1).mean(), np.nanmax(values, axis=1).mean()
        reach = f", which reaches only from {least:.4g} to {most:.4g}"
    return (
        f"The hard constraint {names} cannot be met by any reweighting{reach}. Loosen it, or give "
        "it a penalty."
    )
