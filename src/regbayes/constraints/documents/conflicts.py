"""Find hard rules and frames that cannot hold together, and say which they are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.documents.cases import RuleCases
from regbayes.constraints.documents.code_rule import BROKEN, CodeFrame, CodeRule, quoted_names
from regbayes.constraints.documents.columns import CodeColumns
from regbayes.constraints.documents.groups import TooManyStates
from regbayes.constraints.documents.posterior import CodeDistribution, RuleSystem


class Conflict(NamedTuple):
    """A minimal set of rules and frames that no set of codes can meet."""

    culprits: list[CodeRule | CodeFrame]
    rows: Ints

    def __str__(self) -> str:
        together = " together" if len(self.culprits) > 1 else ""
        return f"No set of codes can meet {quoted_names(self.culprits)}{together}"


def conflicts_in(
    system: RuleSystem, cases: Sequence[RuleCases], n_rows: int, hand: Floats | None
) -> Iterator[Conflict]:
    """Yield the conflicts in the rows that have no hand code."""
    truth = _any_codes(system, cases, n_rows)
    is_broken = broken_rows(system, cases, truth, hand)
    return explained(system, cases, is_broken)


def conflict_in_any_corpus(system: RuleSystem) -> Conflict | None:
    """Find a conflict that arises in every row, or in every row to which some rule applies.

    It looks at a row to which no rule with tests applies, and at one for each set of tests and
    answers that alone makes a rule apply.
    """
    keys = [(tuple(x.tests), *x.answers.tolist()) for x in system.rules]
    row_of = {key: 0 for key in keys if key[0] and len(key) == 2}
    row_of = {key: row for row, key in enumerate(row_of, 1)}
    n_rows, cases = len(row_of) + 1, []
    for rule, key in zip(system.rules, keys, strict=True):
        rows = np.array([row_of[key]] if key in row_of else [], dtype=int)
        rows = rows if rule.tests else np.arange(n_rows)
        cases.append(RuleCases(rows, np.resize(rule.answers, len(rows)), np.full(len(rows), -1)))
    return next(conflicts_in(system, cases, n_rows, None), None)


def broken_rows(
    system: RuleSystem, cases: Sequence[RuleCases], truth: Ints, hand: Floats | None
) -> Bools:
    """Mark the rows without a hand code whose codes break a frame or a hard rule."""
    is_broken = np.zeros(len(truth), dtype=bool)
    for frame in system.frames:
        is_broken |= frame.outcome(truth) == BROKEN
    for rule, own in zip(system.rules, cases, strict=True):
        if rule.is_hard:
            is_broken[own.rows[own.outcomes(rule, truth) == rule.forbidden]] = True
    return is_broken if hand is None else is_broken & np.isnan(hand).all(axis=1)


def explained(
    system: RuleSystem, cases: Sequence[RuleCases], is_broken: Bools
) -> Iterator[Conflict]:
    """Yield conflicts until they account for all these rows."""
    broken = np.flatnonzero(is_broken)
    hard = {x: own for x, own in zip(system.rules, cases, strict=True) if x.is_hard}
    left = broken
    while len(left):
        in_row = {rule: own.take(own.rows == left[0]) for rule, own in hard.items()}
        in_row = {rule: own for rule, own in in_row.items() if len(own.rows)}
        culprits, rows = _minimal_conflict(system.columns, system.frames, in_row), broken
        for rule in (x for x in culprits if isinstance(x, CodeRule)):
            alike = hard[rule].answers == in_row[rule].answers[0]
            rows = np.intersect1d(rows, hard[rule].rows[alike])
        yield Conflict(culprits, rows)
        left = np.setdiff1d(left, rows)


def _any_codes(system: RuleSystem, cases: Sequence[RuleCases], n_rows: int) -> Ints:
    """Give each row some codes that break as few rules as possible."""
    no_evidence = np.broadcast_to(0.0, (n_rows, system.columns.n_concepts))
    return CodeDistribution(system, cases, no_evidence, None).decode(np.zeros(len(cases)), 0.0)


def _minimal_conflict(
    columns: CodeColumns, frames: Sequence[CodeFrame], in_row: Mapping[CodeRule, RuleCases]
) -> list[CodeRule | CodeFrame]:
    """Drop rules, and then frames, for as long as those that are left conflict in one row."""

    def conflict(kept: Sequence[CodeRule | CodeFrame]) -> bool:
        rules = [x for x in kept if isinstance(x, CodeRule)]
        cases = [in_row[rule]._replace(rows=np.zeros(1, dtype=int)) for rule in rules]
        try:
            system = RuleSystem(columns, [x for x in kept if isinstance(x, CodeFrame)], rules)
        except TooManyStates:  # the frame that was dropped kept them few, so it stays
            return False
        return bool(broken_rows(system, cases, _any_codes(system, cases, 1), None)[0])

    kept: list[CodeRule | CodeFrame] = [*in_row, *frames]
    size = len(kept)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(kept):
            if conflict(rest := kept[:start] + kept[start + size :]):
                kept = rest
            else:
                start += size
    return kept
