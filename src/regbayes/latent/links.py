"""Must-link and cannot-link rules between rows, as constraints on a mixture's posterior.

A rule's satisfaction is the mean, over its pairs of rows, of q(same component), or for a
cannot-link of q(different components). It adds to the objective

    penalty * pairs * (belief - satisfaction)+

Its weight is the dual variable: the least in [0, penalty] at which the belief is met.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from regbayes._types import Floats, Ints
from regbayes.constraints.raters import weigh_panel
from regbayes.constraints.weights import HELD_WITHIN
from regbayes.errors import RegBayesError, RuleError
from regbayes.runtime import parameters
from regbayes.runtime.jit import jit

_TOLERANCE = 0.001
_N_PASSES, _N_BISECTIONS, _N_SWEEPS = 2, 14, 4
COLUMNS = ["rule", "kind", "status", "groundings", "belief", "satisfaction", "reliability"]


class LinkRule(NamedTuple):
    name: str
    kind: str
    rows: Ints
    belief: float
    reliability: float
    is_set_aside: bool

    @property
    def n_pairs(self) -> int:
        return len(self.rows) * (len(self.rows) - 1) // 2

    @property
    def sign(self) -> float:
        return 1.0 if self.kind == "must_link" else -1.0

    def satisfaction(self, shares: Floats) -> float:
        return _satisfaction(shares[self.rows], self.sign)

    def shortfall(self, shares: Floats) -> float:
        return self.n_pairs * max(self.belief - _TOLERANCE - self.satisfaction(shares), 0)


def read_links(kind: str, rules: Iterable[Any] | None, n_rows: int, robust: bool) -> list[LinkRule]:
    """Check the user's rules: each a list of row numbers, or a pair of that and beliefs."""
    if rules is None:
        return []
    if not np.iterable(rules) or isinstance(rules, str | dict | pd.DataFrame):
        raise RuleError(f"{kind} must be a list of rules, such as [[0, 5], ([2, 3, 7], 0.9)].")
    return [_read(f"{kind}[{i}]", kind, rule, n_rows, robust) for i, rule in enumerate(rules)]


def _read(name: str, kind: str, rule: Any, n_rows: int, robust: bool) -> LinkRule:
    parts = list(rule) if np.iterable(rule) else [rule]
    rows, beliefs = parts if len(parts) == 2 and np.iterable(parts[0]) else (parts, 1.0)
    beliefs = beliefs if np.iterable(beliefs) else [beliefs]
    try:
        rows = {parameters.whole_number("a row", row, 0, n_rows - 1) for row in rows}
        panel = weigh_panel([parameters.number("a belief", x, 0, 1) for x in beliefs])
    except RegBayesError as error:
        raise RuleError(f"In {name}, {error} A rule is rows, or (rows, beliefs).") from None
    if len(rows) < 2:
        raise RuleError(f"{name} must list at least two different rows.")
    verdict = panel.belief(robust), panel.reliability, robust and panel.is_scattered
    return LinkRule(name, kind, np.array(sorted(rows)), *verdict)


def potentials(links: list[LinkRule], logits: Floats, penalty: float) -> Floats:
    """Compute what the rules add to each row's logits, solving each given the others."""
    total, own = np.zeros_like(logits), [np.zeros_like(logits[link.rows]) for link in links]
    for _ in range(_N_PASSES):
        for link, potential in zip(links, own, strict=True):
            total[link.rows] -= potential
            base = logits[link.rows] + total[link.rows]
            potential[:] = _least_potential(base, link.sign, link.belief - _TOLERANCE, penalty)
            total[link.rows] += potential
    return total


def relevant_components(links: list[LinkRule], X: Floats, n_axes: int) -> Floats:
    """Find the axes along which rows differ most, relative to how must-linked rows differ.

    Where assignments are nearly certain, a rule moves its own rows and hardly any other. These
    axes (Bar-Hillel et al. 2005) carry it to the rest. With too few links they are X's own.
    """
    size, within, n_differences = X.shape[1], np.zeros((X.shape[1], X.shape[1])), 0.0
    for link in links:
        if link.sign > 0 and (trust := 2 * link.belief - 1) > 0:
            spread = X[link.rows] - X[link.rows].mean(axis=0)
            within += trust * spread.T @ spread
            n_differences += trust * (len(spread) - 1)
    if n_differences < size or not within.any():
        return np.eye(size)
    within = (within + np.trace(within) / n_differences * np.eye(size)) / (n_differences + size)
    return eigh(X.T @ X, within)[1][:, ::-1][:, :n_axes]


def table(links: list[LinkRule], shares: Floats) -> pd.DataFrame:
    rows = []
    for link in links:
        met = link.satisfaction(shares)
        status = "held" if met >= link.belief - HELD_WITHIN else "strained"
        status = "set_aside" if link.is_set_aside else status
        rows.append([*link[:2], status, link.n_pairs, link.belief, met, link.reliability])
    return pd.DataFrame(rows, columns=COLUMNS)


@jit
def _satisfaction(shares: Floats, sign: float) -> float:
    n_rows, together = len(shares), 0.0
    for t in range(shares.shape[1]):
        earlier = 0.0
        for i in range(n_rows):
            together += earlier * shares[i, t]
            earlier += shares[i, t]
    together /= n_rows * (n_rows - 1) / 2
    return together if sign > 0 else 1 - together


@jit
def _settle(logits: Floats, weight: float, shares: Floats, potential: Floats) -> None:
    """Run mean field for one rule, starting from the logits. Fills `shares` and `potential`."""
    n_rows, n_components = logits.shape
    sizes = np.zeros(n_components)
    for sweep in range(_N_SWEEPS + 1):
        for i in range(n_rows):
            top, total = -np.inf, 0.0
            for t in range(n_components):
                sizes[t] -= shares[i, t] if sweep else 0.0
                potential[i, t] = weight * sizes[t] if sweep else 0.0
                top = max(top, logits[i, t] + potential[i, t])
            for t in range(n_components):
                shares[i, t] = np.exp(logits[i, t] + potential[i, t] - top)
                total += shares[i, t]
            for t in range(n_components):
                shares[i, t] /= total
                sizes[t] += shares[i, t]


@jit
def _least_potential(logits: Floats, sign: float, aim: float, most: float) -> Floats:
    shares, potential = np.empty(logits.shape), np.empty(logits.shape)
    low, high, weight = 0.0, most, 0.0
    for _ in range(_N_BISECTIONS):
        _settle(logits, sign * weight, shares, potential)
        if _satisfaction(shares, sign) < aim:
            low = weight
        elif weight == 0:
            return potential
        else:
            high = weight
        weight = (low + high) / 2
    _settle(logits, sign * high, shares, potential)
    return potential
