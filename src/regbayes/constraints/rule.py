"""The base class of compiled rules, whichever tier computes them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint
from regbayes.constraints.weights import Weight

WEIGHT_FIELDS = ("value", "scale", "belief", "tolerance")


class CompiledRule(Constraint):
    """A formula on one corpus, with its weight w.

    P counts the groundings whose premise is true, and H those whose conclusion is true as well.
    The constraint is linear in both, and mean field gives token i the log-potential

        w * E[H - gamma P | z_i = k]
    """

    method: str
    """The tier, in words for the user."""
    weight: Weight
    is_matched: bool
    """Could any premise be true?"""
    is_local: bool = True
    """Does it need no other documents, but for the sums that it keeps?"""
    can_be_emptied: bool = False
    """Does it couple tokens, and could it be met by leaving no premise true?"""
    fraction: float = 1.0
    """The share of its groundings that is enforced."""
    standard_error: float = 0.0

    @property
    def is_portable(self) -> bool:
        """Can it be applied to a new document, whatever batch that comes in?"""
        return self.is_local and self.fraction == 1

    @property
    def learned_values(self) -> Floats:
        return np.array([getattr(self.weight, name) for name in WEIGHT_FIELDS], dtype=float)

    def adopt(self, learned_values: Floats) -> None:
        vars(self.weight).update(zip(WEIGHT_FIELDS, learned_values.tolist(), strict=True))

    def expectations(self, total: Floats) -> tuple[float, float]:
        """Return H and P, from the sums over all shards."""
        return float(total[0]), float(total[1])

    def update(self, total: Floats, sweep: int) -> None:
        self.weight.update(*self.expectations(total), sweep + self.weight.age)

    def observe(self, total: Floats) -> None:
        """Record the satisfaction, and leave the weight alone."""
        self.weight.observe(*self.expectations(total))

    def is_idle(self, sweep: int) -> bool:
        return sweep + self.weight.age < self.weight.wait

    def saved_sums(self) -> dict[str, Floats]:
        """The corpus-wide sums that new documents need."""
        return {}

    @property
    def settled(self) -> bool:
        return self.weight.settled

    def gain(self, premises: Floats, held: Floats) -> Floats:
        """Compute the log-potential w (H - gamma P) from tables of the two counts."""
        return self.weight.per_grounding * (held - self.weight.target * premises)


class RuleBatch(Constraint):
    """Rules that are computed together. Its sums are H and P for each rule in turn."""

    def __init__(self, rules: Sequence[CompiledRule]) -> None:
        self.rules = rules

    def update(self, total: Floats, sweep: int) -> None:
        for rule, own in zip(self.rules, total.reshape(-1, 2), strict=True):
            rule.update(own, sweep)

    @property
    def learned_values(self) -> Floats:
        return np.concatenate([rule.learned_values for rule in self.rules])

    def adopt(self, learned_values: Floats) -> None:
        for rule, own in zip(self.rules, learned_values.reshape(len(self.rules), -1), strict=True):
            rule.adopt(own)

    def is_idle(self, sweep: int) -> bool:
        return all(rule.is_idle(sweep) for rule in self.rules)

    @property
    def settled(self) -> bool:
        return all(rule.settled for rule in self.rules)
