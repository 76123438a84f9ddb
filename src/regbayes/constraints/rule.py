"""What every compiled rule has, whichever tier computes it."""

from __future__ import annotations

from typing import ClassVar

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint
from regbayes.constraints.weights import Weight


class CompiledRule(Constraint):
    """A formula on one corpus, with its weight w.

    P counts the groundings whose premise is true, and H those whose conclusion is true as well.
    The constraint is linear in both, and mean field gives token i the log-potential

        w * E[H - gamma P | z_i = k]

    `sums` starts with the expectations of H and P.
    """

    method: ClassVar[str]
    """The tier, in words for the user."""
    weight: Weight
    is_matched: bool
    """Could any premise be true?"""

    def update(self, total: Floats, sweep: int) -> None:
        self.weight.update(float(total[0]), float(total[1]), sweep)

    def observe(self, total: Floats) -> None:
        """Record the satisfaction, and leave the weight alone."""
        self.weight.observe(float(total[0]), float(total[1]))

    @property
    def settled(self) -> bool:
        return self.weight.settled

    def gain(self, premises: Floats, held: Floats) -> Floats:
        """w (H - gamma P) for tables of the two counts."""
        return self.weight.per_grounding * (held - self.weight.target * premises)
