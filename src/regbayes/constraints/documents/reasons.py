"""Which rule is the reason for a code that a row was given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.documents.cases import RuleCases
from regbayes.constraints.documents.code_rule import CodeRule
from regbayes.constraints.documents.columns import FALSE, TRUE, UNKNOWN
from regbayes.constraints.documents.posterior import CodeDistribution


class RuleReason(NamedTuple):
    rule: str
    token: int | None
    """The position of the word that made the rule apply, if one did."""


def changed_cases(
    rule: CodeRule, weight: float, cases: RuleCases, truth: Ints, before: Ints
) -> Bools:
    """Mark the cases whose codes suit the rule better than those they had `before` all rules."""
    preference = rule.preference(weight)
    return preference[cases.outcomes(rule, truth)] > preference[cases.outcomes(rule, before)]


def reasons_for(
    posterior: CodeDistribution, weights: Floats, truth: Ints, before: Ints
) -> dict[tuple[int, int], RuleReason]:
    """Name a rule for each given code that one demands, or that was not given `before` all rules.

    A code that only follows from others, as the runner-up of a forbidden code does, has the rule
    that changed those. A hand code has no reason here.
    """
    system, columns = posterior.system, posterior.system.columns
    is_open = truth == TRUE
    if posterior.hand is not None:
        is_open &= columns.of_hand(posterior.hand) == UNKNOWN
    reasons: dict[tuple[int, int], RuleReason] = {}

    def credit(rule: CodeRule, cases: RuleCases, among: Ints, is_due: Bools) -> None:
        """Make the rule the reason for those cells of cases by `among` that have none yet."""
        case, place = np.nonzero(is_due & is_open[np.ix_(cases.rows, among)])
        is_open[cases.rows[case], among[place]] = False
        cells = zip(cases.rows[case].tolist(), among[place].tolist(), strict=True)
        for cell, token in zip(cells, cases.tokens[case].tolist(), strict=True):
            reasons[cell] = RuleReason(rule.name, token if token >= 0 else None)

    changed = []
    for rule, weight, cases in zip(system.rules, weights, posterior.cases, strict=True):
        changed.append(cases.take(changed_cases(rule, weight, cases, truth, before)))
        if rule.is_hard:
            credit(rule, cases, rule.named, _demanded(rule, cases, truth))
    own = [columns.covered(rule.named) for rule in system.rules]
    for scopes in (own, system.reach()):
        for rule, cases, scope in zip(system.rules, changed, scopes, strict=True):
            among = _columns_over(scope, columns.below[columns.n_concepts :])
            credit(rule, cases, among, before[np.ix_(cases.rows, among)] == FALSE)
    return reasons


def _demanded(rule: CodeRule, cases: RuleCases, truth: Ints) -> Bools:
    """Mark, for each case and named column, whether the rule would be broken without that code."""
    given = truth[np.ix_(cases.rows, rule.named)]
    is_kept = rule.outcome(given, cases.answers) != rule.forbidden
    demanded = (given == TRUE) & is_kept[:, None]
    for place in np.flatnonzero(demanded.any(axis=0)):
        rows = np.flatnonzero(demanded[:, place])
        without = given[rows]
        without[:, place] = FALSE
        demanded[rows, place] = rule.outcome(without, cases.answers[rows]) == rule.forbidden
    return demanded


def _columns_over(concepts: Bools, derived: Sequence[Ints]) -> Ints:
    """The columns of these concepts, and those that depend on them."""
    return np.flatnonzero([*concepts.tolist(), *(concepts[below].any() for below in derived)])
