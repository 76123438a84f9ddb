"""Learning a rule's weight: the dual variable of its constraint."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from regbayes.constraints.controller import PIController

MAX_WEIGHT = 25.0
HELD_WITHIN = 0.03
"""A rule this near to its belief is reported as held."""
WARM_UP = 40
"""Sweeps in which topics form, before the rules that could empty one take part."""
_SETTLED_WITHIN = 0.003
_LARGEST_START = 15.0
_NOISY_SWEEPS = 100


def satisfaction(n_held: float, n_premises: float) -> float:
    """Expected share of true premises whose conclusion holds, H / P.

    Mei et al. (2014, §2.1) divide by all groundings, which is near 1 for any model once the
    premise mentions a topic. With no premise the share is undefined, not 1.
    """
    return min(max(n_held / n_premises, 0.0), 1.0) if n_premises > 0 else math.nan


@dataclass
class Weight:
    """A rule's weight, which a `PIController` moves after each sweep until the belief is met."""

    belief: float
    bound: str = ">="
    tolerance: float = 0.001
    """The paper's epsilon: how far from the belief still counts as meeting it."""
    penalty: float = math.inf
    """The paper's C, which bounds the weight summed over all groundings."""
    wait: int = 0
    """Sweeps before the weight leaves 0."""
    age: int = 0
    """The sweeps for which it was learned in an earlier fit."""
    is_noisy: bool = False
    """H and P come from a sampler."""
    margin: float = 0.0
    """The satisfaction aimed at stays this far from 0 and 1."""
    value: float = 0.0
    scale: float = 1.0
    """Groundings per token, so that `value` is about the log-potential of one token."""
    satisfaction: float = math.nan
    n_premises: float = 0.0
    settled: bool = False
    _mean_held: float = field(default=0.0, repr=False)
    _controller: PIController = field(default_factory=PIController, repr=False)

    @property
    def per_grounding(self) -> float:
        return self.value / self.scale

    @property
    def target(self) -> float:
        """The gamma of the potential, w (H - gamma P)."""
        return _inside(self.belief, max(self.tolerance, self.margin))

    @property
    def shortfall(self) -> float:
        """How far the satisfaction lies on the wrong side of the belief."""
        below, above = self.belief - self.satisfaction, self.satisfaction - self.belief
        return max(0.0, below * (self.bound != "<="), above * (self.bound != ">="))

    @property
    def falls_short(self) -> bool:
        return self.shortfall > max(self.tolerance, self.margin) + _SETTLED_WITHIN

    @property
    def is_penalised(self) -> bool:
        """Is it as large as the penalty allows?"""
        return abs(self.per_grounding) * self.n_premises >= 0.99 * self.penalty

    def delay(self, margin: float = 0.0) -> None:
        """Keep the weight at 0 until topics have formed, and lower the controller's gains.

        Formed topics follow a weight slowly, so high gains would overshoot.
        """
        self.wait, self.margin = WARM_UP, margin
        self._controller = PIController(
            integral_gain=0.25, proportional_gain=0.5, max_integral_gain=0.5
        )

    def observe(self, n_held: float, n_premises: float) -> None:
        self.satisfaction, self.n_premises = satisfaction(n_held, n_premises), n_premises

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        """Record the satisfaction after a sweep, and move the weight towards meeting the belief."""
        now = satisfaction(n_held, n_premises)
        self._record(n_held, n_premises, sweep)
        self.settled = sweep >= self.wait
        side = self._side(now)
        if sweep < self.wait or not n_premises > 0 or side == 0:
            self._controller.reset()
            return
        aim = _inside(self.belief - side * self.tolerance, self.margin)
        error = self._error_at(now, aim, sweep)
        step = self._start(error) if sweep == 0 else self._step(error)
        allowed = min(MAX_WEIGHT, self.penalty * self.scale / n_premises)
        largest = min(self._limit(sweep), allowed)
        smallest = -largest if self.bound == "=" and self.tolerance < _SETTLED_WITHIN else 0.0
        self.value = side * min(max(side * (self.value + step), smallest), largest)

        is_stuck = abs(self.value) >= allowed and side * error > 0
        has_room = self.margin > 0 and self.bound != "=" and side * error < 0
        is_near = abs(aim - now) < max(_SETTLED_WITHIN, 0.7 * self.margin)
        self.settled = is_stuck or has_room or is_near

    def _record(self, n_held: float, n_premises: float, sweep: int) -> None:
        """Record the satisfaction. For a sampler, keep a mean that favours recent sweeps."""
        fresh = 5 / (5 + sweep - self.wait) if self.is_noisy and sweep > self.wait else 1.0
        self._mean_held += fresh * (n_held - self._mean_held)
        self.observe(self._mean_held, self.n_premises + fresh * (n_premises - self.n_premises))

    def _error_at(self, now: float, aim: float, sweep: int) -> float:
        """Compute the controller's error, a difference of logits.

        For a sampler it is linear instead, so that noise cannot bias it, and shrinks over time.
        """
        if not (self.is_noisy and sweep):
            return _logit(aim) - _logit(now)
        return (aim - now) / max(aim * (1 - aim), 0.02) / (1 + sweep / _NOISY_SWEEPS)

    def _side(self, now: float) -> int:
        """+1 while the rule pushes its satisfaction up, -1 down, and 0 if it need not push."""
        if self.value:
            return 1 if self.value > 0 else -1
        if now < self.belief - self.tolerance and self.bound != "<=":
            return 1
        return -1 if now > self.belief + self.tolerance and self.bound != ">=" else 0

    def _start(self, error: float) -> float:
        """Return the first step. Tokens are then independent, so a whole Newton step is right."""
        return min(max(error, -_LARGEST_START), _LARGEST_START)

    def _step(self, error: float) -> float:
        return self._controller.step(error, self.is_noisy)

    def _limit(self, sweep: int) -> float:
        """Return the largest weight allowed at this sweep.

        After a wait the limit rises gradually, since formed topics follow slowly.
        """
        return min(2.5 + 0.002 * (sweep - self.wait) ** 2, MAX_WEIGHT) if self.wait else MAX_WEIGHT


class FocusWeight(Weight):
    """The weight of a concept's focus: large while its topic forms, and then small.

    A firm focus would tie the topic's size to how many documents its few seeds happen to cover.
    """

    FIRM_SWEEPS, START, GAIN, NUDGE = 10, 3.0, 0.3, 0.5

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        super().update(n_held, n_premises, sweep)
        self.settled = sweep > self.FIRM_SWEEPS

    def _start(self, error: float) -> float:
        return self.START

    def _step(self, error: float) -> float:
        return min(max(self.GAIN * error, -1.0), 1.0)

    def _limit(self, sweep: int) -> float:
        return MAX_WEIGHT if sweep <= self.FIRM_SWEEPS * (5 if self.is_noisy else 1) else self.NUDGE


class SizeWeight(Weight):
    """Keeps a topic between its size after the warm-up and `MOST` times that.

    A rule with a topic in its premise could otherwise be met by emptying that topic, or by
    spreading its witness's topic over every common word.
    """

    MOST = 1.6

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        if sweep >= self.wait and not self.belief:
            size = satisfaction(n_held, n_premises)
            self.belief, self.tolerance = size * (self.MOST + 1) / 2, size * (self.MOST - 1) / 2
        super().update(n_held, n_premises, sweep)
        self.settled = sweep >= self.wait

    @property
    def target(self) -> float:
        """Always 0, since every token is a premise and so any value gives the same potential."""
        return 0.0


class FixedWeight(Weight):
    """A weight that is not learned, such as a saved one."""

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        self.observe(n_held, n_premises)
        self.settled = True


class HandSetWeight(FixedWeight):
    """A fixed weight on each true grounding, as in Fold.all.

    True groundings number H - P plus a constant, so the target is 1.
    """

    @property
    def target(self) -> float:
        return 1.0


def _inside(share: float, margin: float) -> float:
    return min(max(share, margin), 1 - margin)


def _logit(share: float) -> float:
    share = _inside(share, 1e-6)
    return math.log(share / (1 - share))
