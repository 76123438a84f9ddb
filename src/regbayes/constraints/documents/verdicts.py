"""Judge rules over codes by their raters, the hand codes and the codes that were given."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.constraints import verdicts as account
from regbayes.constraints.documents.code_rule import BROKEN, MET, CodeFrame, CodeRule
from regbayes.constraints.raters import Panel
from regbayes.errors import counted

METHOD = "codes of a row"


class RuleCounts(NamedTuple):
    """The rows that meet a premise, and how many of them meet the conclusion."""

    n: int = 0
    n_met: int = 0

    @classmethod
    def of(cls, outcomes: Ints) -> RuleCounts:
        n_broken, n_met = (int(np.count_nonzero(outcomes == x)) for x in (BROKEN, MET))
        return cls(n_broken + n_met, n_met)

    @property
    def share(self) -> float:
        return self.n_met / self.n if self.n else math.nan


class ScreenedRule(NamedTuple):
    """What is known of a rule before its weight is learned."""

    rule: CodeRule
    raters: list[str]
    panel: Panel
    hand: RuleCounts
    is_robust: bool

    @property
    def is_refuted(self) -> bool:
        """Do the hand codes go against it? A rule may also claim that something is rare."""
        belief, bound, (n, n_met) = self.rule.belief, self.rule.claim.bound, self.hand
        if belief > 0.5 and bound != "<=":
            return account.is_refuted_by_hand(n_met, n)
        return belief < 0.5 and bound != ">=" and account.is_refuted_by_hand(n - n_met, n)

    @property
    def is_set_aside(self) -> bool:
        may_be = self.is_robust and not self.rule.claim.keep
        return may_be and (self.panel.is_scattered or self.is_refuted)

    def warnings(self) -> Iterator[str]:
        """Yield sentences on what the raters and the hand codes say of the rule."""
        if self.panel.is_scattered:
            yield account.scattered_raters(self.panel, self.raters)
        else:
            yield from account.doubts_of_raters(self.panel, self.raters)
        if self.hand.n:
            yield _by_hand(self.hand, self.is_refuted)
        if (self.panel.is_scattered or self.is_refuted) and not self.is_set_aside:
            yield account.ENFORCED_ANYWAY


def rule_verdict(
    standing: ScreenedRule, given: RuleCounts, n_changed: int, weight: float
) -> dict[str, Any]:
    """Build a rule's row of rules.csv. `given` is its record on the codes that were given."""
    rule, bound, hand = standing.rule, standing.rule.claim.bound, standing.hand
    gap = rule.belief - given.share if given.n else 0.0
    shortfall = max(gap * (bound != "<="), -gap * (bound != ">="))
    is_matched = bool(given.n or n_changed or standing.is_set_aside)
    status = account.status_of(is_matched, standing.is_set_aside, shortfall)
    if status == "unmatched":
        said = [account.UNMATCHED]
        said += [] if rule.is_hard else ["So it has no weight, and will not change new rows."]
    elif status == "set_aside":
        said = [f"{_applies(given)}, although it is not enforced."] if given.n else []
    elif not given.n:
        said = [f"It changed the codes of {_rows(n_changed)}, and now applies to none."]
    else:
        said = [_effect(given, n_changed)]
    if status == "strained":
        said.append(f"Its belief asks for {account.wanted_share(rule.belief, bound)}.")
        said.append(_why_strained(standing, given, gap))
    verdict = _row(rule, status, given, hand, [*said, *standing.warnings()])
    reliability = 0.0 if standing.is_refuted else standing.panel.reliability
    return verdict | {
        "belief": rule.belief,
        "weight": math.nan if rule.is_hard and not standing.is_set_aside else weight + 0.0,
        "reliability": reliability,
    }


def frame_verdict(
    frame: CodeFrame, given: RuleCounts, n_changed: int, hand: RuleCounts
) -> dict[str, Any]:
    """Build a frame's row of rules.csv. Only hand codes can break it, and none sets it aside."""
    status = account.status_of(given.n > 0, False, 1 - given.share)
    said = [_effect(given, n_changed) if given.n else account.UNMATCHED]
    if hand.n:
        said.append(_by_hand(hand, is_refuted := account.is_refuted_by_hand(hand.n_met, hand.n)))
        said += [account.ENFORCED_ANYWAY] * is_refuted
    return _row(frame, status, given, hand, said)


def _row(
    rule: CodeRule | CodeFrame, status: str, given: RuleCounts, hand: RuleCounts, said: list[str]
) -> dict[str, Any]:
    return {
        **dict.fromkeys(account.COLUMNS, math.nan),
        "rule": rule.name,
        "kind": rule.claim.kind,
        "status": status,
        "groundings": given.n,
        "belief": 1.0,
        "satisfaction": given.share,
        "reliability": 1.0,
        "reason": " ".join(said),
        "bound": rule.claim.bound,
        "method": METHOD,
        "n_hand": hand.n,
        "n_hand_right": hand.n_met,
    }


def _why_strained(standing: ScreenedRule, given: RuleCounts, gap: float) -> str:
    hand = standing.hand
    n_against = hand.n - hand.n_met if gap > 0 else hand.n_met
    if n_against > (1 - standing.rule.belief if gap > 0 else standing.rule.belief) * given.n:
        return "Hand codes go against it, and they overrule it."
    if standing.rule.claim.bound == "=" and abs(gap) * given.n <= 0.5:
        return "It applies to too few rows to come closer to that."
    return "It cannot come closer, because of other rules or of rows that must change together."


def _applies(given: RuleCounts) -> str:
    return f"It applies to {_rows(given.n)}, and holds in {given.n_met:,} ({given.share:.1%})"


def _effect(given: RuleCounts, n_changed: int) -> str:
    return f"{_applies(given)}. It changed the codes of {_rows(n_changed)}."


def _by_hand(hand: RuleCounts, is_refuted: bool) -> str:
    record = (
        f"It is right in {hand.n_met:,} of the {_rows(hand.n, 'hand-coded ')} that it applies to"
    )
    return record + (", so it is wrong more often than right." if is_refuted else ".")


def _rows(n: int, kind: str = "") -> str:
    return counted(n, f"{kind}row")
