"""The distribution nearest to p whose expectations meet linear constraints.

p is a product of independent blocks, each over a finite set of states: one block of draws for a
sampled posterior, or a block per row for the E-step of a mixture. With features F summed over
blocks, and a slack xi_g for each group of constraints,

    minimise  KL(q || p) + sum_g C_g xi_g   (or C_g xi_g^2)   subject to  E_q F_t >= floor_t - xi_g

The solution is q ~ p exp(F mu), where mu >= 0 maximises floor' mu - log E_p exp(F mu). A linear
slack bounds its group's sum of mu by C, and a squared one charges that sum's square over 4 C
(Ganchev et al. 2010; Zhu, Chen and Xing 2014).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy  # `scipy.optimize` is slow to import, and loads on first use
from scipy import sparse
from scipy.special import logsumexp

from regbayes._types import Bools, Floats, Ints

_MET_WITHIN = 1e-6
"""In units of a feature's spread."""
_LARGEST_MULTIPLIER = 1e9
"""Keeps the dual of an infeasible problem finite."""


class Constraints(NamedTuple):
    features: Floats
    """Constraints by blocks by states."""
    floors: Floats
    groups: Ints
    """Per constraint, the slack that it uses."""
    penalties: Floats
    """Per group. Infinity makes it hard."""
    squared: Bools
    """Per group."""


class Projection(NamedTuple):
    probabilities: Floats
    multipliers: Floats
    shortfalls: Floats
    """Per constraint, floor - E_q F, or 0 where that is negative or within rounding."""
    divergence: float
    objective: float
    gap: float
    converged: bool


class Infeasible(Exception):
    """No distribution meets these hard constraints together."""

    def __init__(self, culprits: Ints) -> None:
        self.culprits = culprits


def project(log_p: Floats, constraints: Constraints, start: Floats | None = None) -> Projection:
    """Find the distribution nearest to p, in KL divergence, that meets the constraints.

    `log_p` is blocks by states, normalised within blocks. `start` holds earlier multipliers.
    """
    dual, penalties = _Dual(log_p, constraints), constraints.penalties
    is_hard = np.isinf(penalties)
    hard = np.flatnonzero(is_hard[constraints.groups])
    if len(hopeless := hard[(dual.floors - dual.reach)[hard] > _MET_WITHIN]):
        raise Infeasible(hopeless[:1])
    point = dual.maximise(np.zeros(len(dual.scale)) if start is None else start * dual.scale)
    log_q, value, slope = dual.evaluate(point)
    q, unmet = np.exp(log_q), slope > _MET_WITHIN
    if unmet[hard].any() and len(
        culprits := _conflict(log_p, dual.features[hard], dual.floors[hard])
    ):
        raise Infeasible(hard[culprits])

    shortfalls, slacks = np.where(unmet, slope, 0) * dual.scale, np.zeros(len(penalties))
    np.maximum.at(slacks, constraints.groups, shortfalls)
    divergence = max(float(q[q > 0] @ (log_q[q > 0] - log_p[q > 0])), 0.0)
    costs = np.where(constraints.squared, slacks**2, slacks)
    objective = divergence + float(penalties[~is_hard] @ costs[~is_hard])
    gap = abs(objective - value)
    converged = not unmet[hard].any() and gap <= 1e-3 * max(objective, 1)
    return Projection(
        q, point / dual.scale, shortfalls, divergence, objective, gap, bool(converged)
    )


class _Dual:
    """The dual over centred features of unit spread, whose multipliers are mu * scale."""

    def __init__(self, log_p: Floats, constraints: Constraints) -> None:
        features, floors, self.groups, self.penalties, squared = constraints
        possible = np.isfinite(log_p)
        centres = np.einsum("tbs,bs->tb", features, possible / possible.sum(axis=1)[:, None])
        features = (features - centres[:, :, None]) * possible
        spread = np.sqrt(np.square(features).mean(axis=2).sum(axis=1))
        size = np.abs(centres).sum(axis=1)
        self.scale = np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1))
        self.log_p = log_p
        self.features = features.reshape(len(floors), log_p.size) / self.scale[:, None]
        self.floors = (floors - centres.sum(axis=1)) / self.scale
        self.reach = features.max(axis=2).sum(axis=1) / self.scale

        charged = squared & (self.penalties > 0)
        self.charges = np.divide(0.25, self.penalties, out=np.zeros(len(squared)), where=charged)
        self.limits = np.where(charged, np.inf, self.penalties)

    def totals(self, point: Floats) -> Floats:
        """Each group's sum of mu."""
        return np.bincount(self.groups, point / self.scale, len(self.penalties)).astype(float)

    def evaluate(self, point: Floats) -> tuple[Floats, float, Floats]:
        """log q, the dual's value, and floor - E_q F."""
        tilted = self.log_p + (point @ self.features).reshape(self.log_p.shape)
        log_z = logsumexp(tilted, axis=1, keepdims=True)
        value = point @ self.floors - log_z.sum() - self.charges @ self.totals(point) ** 2
        log_q = tilted - log_z
        return log_q, float(value), self.floors - self.features @ np.exp(log_q).ravel()

    def maximise(self, point: Floats) -> Floats:
        """Maximise the dual from this point.

        L-BFGS-B holds each multiplier in its box, which is all that a lone constraint needs.

        Where several share a linear slack, the limit on their sum is held by the method of
        multipliers, in which the slack itself is the multiplier.
        """
        if not len(point):
            return point
        sizes = np.bincount(self.groups, minlength=len(self.limits))
        is_shared = (sizes > 1) & np.isfinite(self.limits)
        stiffness = is_shared * 10 * np.bincount(self.groups, self.scale**2, len(sizes))
        limits = np.where(is_shared, self.limits, 0)
        slacks: Floats = np.zeros(len(sizes))
        highest = np.minimum(self.limits[self.groups] * self.scale, _LARGEST_MULTIPLIER)

        def next_slacks(point: Floats) -> Floats:
            return np.maximum(slacks + stiffness * (self.totals(point) - limits), 0)

        def negated(point: Floats) -> tuple[float, Floats]:
            (_, value, slope), push = self.evaluate(point), next_slacks(point)
            value -= np.sum(push[is_shared] ** 2 / stiffness[is_shared]) / 2
            push = push + 2 * self.charges * self.totals(point)
            return -value, push[self.groups] / self.scale - slope

        options = {"ftol": 0, "gtol": 1e-10, "maxiter": 5000, "maxls": 50, "maxcor": 20}
        box = scipy.optimize.Bounds(0, highest)
        for _ in range(100):
            point = scipy.optimize.minimize(
                negated, point, jac=True, method="L-BFGS-B", bounds=box, options=options
            ).x
            before, slacks = slacks, next_slacks(point)
            if np.all(np.abs(slacks - before) <= 1e-8 * np.sqrt(stiffness)):
                break
        totals = self.totals(point)
        share = np.divide(self.limits, totals, out=np.ones(len(sizes)), where=totals > self.limits)
        return point * share[self.groups]


def _conflict(log_p: Floats, features: Floats, floors: Floats) -> Ints:
    """Find constraints that cannot hold together. The result is empty if all can.

    A linear programme finds the least slack that they need in common. Those with a price in its
    dual are a conflict on their own.
    """
    n_blocks, possible = len(log_p), np.isfinite(log_p).ravel()
    blocks = sparse.kron(sparse.eye_array(n_blocks), np.ones((1, log_p.shape[1])), "csc")
    result = scipy.optimize.linprog(
        np.append(np.zeros(possible.sum()), 1),
        A_ub=-np.column_stack([features[:, possible], np.ones(len(floors))]),
        b_ub=-floors,
        A_eq=sparse.hstack([blocks[:, possible], sparse.csc_array((n_blocks, 1))]),
        b_eq=np.ones(n_blocks),
    )
    if not result.success or result.fun <= _MET_WITHIN / 2:
        return np.empty(0, np.intp)
    return np.flatnonzero(result.ineqlin.marginals < -1e-9)
