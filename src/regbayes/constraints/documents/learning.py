"""Learn the weights of the rules over codes that allow exceptions.

Given the other weights, a rule sees only three states of a row: its premise is false, or it is
broken, or met. So each weight in turn comes from a KL projection with a block of three states for
each row, which is coordinate ascent on the dual of the whole projection.

That meets a belief in expectation. Users read the likeliest codes, so the weight then moves on,
no further than it must, until those meet the belief too.
"""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax, softmax

from regbayes._types import Floats
from regbayes.constraints.documents.code_rule import NO_PREMISE, UNDECIDED, CodeRule
from regbayes.constraints.documents.posterior import CodeDistribution
from regbayes.solvers.projection import Constraints, project

MAX_WEIGHT = 100.0
_MOST_CASES = 50_000
_MOST_ROUNDS = 20
_SETTLED = 0.01  # a change of weight after which other rules need not be learned again
_MET_WITHIN = 5e-4


def learn_weights(posterior: CodeDistribution, lean: float) -> Floats:
    """Find a weight for each rule. That of a hard rule, or of one without cases, is 0."""
    system, hand = posterior.system, posterior.hand
    rules, reach = system.rules, system.reach()
    judged = None if hand is None else system.columns.of_hand(hand)
    cases = {
        r: x.take(np.sort(np.random.default_rng(0).permutation(len(x.rows))[:_MOST_CASES]))
        for r, x in enumerate(posterior.cases)
        if not rules[r].is_hard and len(x.rows) and reach[r].any()
    }
    weights, projected = np.zeros((2, len(rules)))
    is_stale = np.ones(len(rules), dtype=bool)
    for _ in range(_MOST_ROUNDS):
        for r in (r for r in cases if is_stale[r]):
            log_mass, best = posterior.by_outcome(r, cases[r], weights, lean)
            if judged is not None:
                known = cases[r].outcomes(rules[r], judged)
                rows = np.flatnonzero(known != UNDECIDED)
                log_mass[rows] = best[rows] = np.where(known[rows, None] == range(3), 0, -np.inf)
            projected[r] = _projected(rules[r], log_softmax(log_mass, axis=1), projected[r])
            before, weights[r] = weights[r], _decoded(rules[r], best, projected[r])
            if abs(weights[r] - before) > _SETTLED:
                is_stale |= reach[:, reach[r]].any(axis=1)
            is_stale[r] = False
    return weights


def _side(rule: CodeRule, excess: float) -> int:
    """Return the sign of the step that a weight needs, given the sum of H - belief P; or 0."""
    if excess < -1e-9 and rule.claim.bound != "<=":
        return 1
    return -1 if excess > 1e-9 and rule.claim.bound != ">=" else 0


def _projected(rule: CodeRule, log_p: Floats, earlier: float) -> float:
    """The weight with which the rule meets its belief in expectation."""
    if not (side := _side(rule, np.exp(log_p).sum(axis=0) @ rule.feature)):
        return 0.0
    counts = softmax(log_p + earlier * rule.feature, axis=1).sum(axis=0)
    n_premises = np.delete(counts, NO_PREMISE).sum()
    if side * earlier > 0 and abs(counts @ rule.feature) < _MET_WITHIN * n_premises:
        return earlier
    constraint = Constraints(
        features=np.broadcast_to(side * rule.feature, (1, *log_p.shape)),
        floors=np.zeros(1),
        groups=np.zeros(1, dtype=int),
        penalties=np.array([MAX_WEIGHT]),
        squared=np.zeros(1, dtype=bool),
    )
    start = np.array([max(side * earlier, 0)])
    return side * min(float(project(log_p, constraint, start).multipliers[0]), MAX_WEIGHT)


def _decoded(rule: CodeRule, best: Floats, weight: float) -> float:
    """The nearest weight with which the likeliest codes meet the belief, or come closest."""
    feature = rule.feature

    def excess(weight: float) -> float:
        return float(feature[(best + weight * feature).argmax(axis=1)].sum())

    if not (side := _side(rule, start := excess(weight))):
        return weight
    short, far = weight, side * MAX_WEIGHT
    if (goal := min(side * excess(far), 0) - 1e-9) <= side * start:
        return weight
    while abs(far - short) > 1e-5:  # the excess grows with the weight
        middle = (short + far) / 2
        short, far = (short, middle) if side * excess(middle) >= goal else (middle, far)
    if rule.claim.bound != "=":
        far += side * 2 * _SETTLED  # so that small changes in other weights do not undo it
    elif abs(excess(short)) < abs(excess(far)):
        return weight if excess(short) == start else short - side * 1e-5
    return float(np.clip(far + side * 1e-5, -MAX_WEIGHT, MAX_WEIGHT))
