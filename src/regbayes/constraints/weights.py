"""Learning a rule's weight: the dual variable of its constraint."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

MAX_WEIGHT = 25.0
WARM_UP = 15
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
    """A rule's weight w per grounding, and the controller that moves it after each sweep.

    With e = logit(aim) - logit(satisfaction),

        w += clip(gain * (e + (e - previous e)), -1, 1)

    The first term is a Newton step for tokens that do not influence each other. But the counts
    remember past sweeps, and alone it would swing; the second term damps that. The gain shrinks
    when e changes sign without falling. The paper's gradient step is smaller than this by the
    number of groundings.
    """

    belief: float
    bound: str = ">="
    tolerance: float = 0.001
    """The paper's epsilon: how far from the belief still counts as meeting it."""
    penalty: float = math.inf
    """The paper's C, which bounds the weight summed over all groundings."""
    wait: int = 0
    """Sweeps before the weight leaves 0."""
    is_noisy: bool = False
    """H and P come from samples: the error is then linear, the gain falls, and means are kept."""
    value: float = 0.0
    scale: float = 1.0
    """Groundings per token, so that `value` is about the pull on one token."""
    satisfaction: float = math.nan
    n_premises: float = 0.0
    settled: bool = False
    _error: float = field(default=math.nan, repr=False)
    _mean_held: float = field(default=0.0, repr=False)
    _gain: float = field(default=0.5, repr=False)

    @property
    def per_grounding(self) -> float:
        return self.value / self.scale

    @property
    def target(self) -> float:
        """The gamma of the potential, w (H - gamma P)."""
        return min(max(self.belief, self.tolerance), 1 - self.tolerance)

    @property
    def shortfall(self) -> float:
        """How far the satisfaction lies on the wrong side of the belief."""
        below, above = self.belief - self.satisfaction, self.satisfaction - self.belief
        return max(0.0, below * (self.bound != "<="), above * (self.bound != ">="))

    @property
    def falls_short(self) -> bool:
        return self.shortfall > self.tolerance + _SETTLED_WITHIN

    @property
    def is_penalised(self) -> bool:
        """Is it as large as the penalty allows?"""
        return abs(self.per_grounding) * self.n_premises >= 0.99 * self.penalty

    def observe(self, n_held: float, n_premises: float) -> None:
        self.satisfaction, self.n_premises = satisfaction(n_held, n_premises), n_premises

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        now = satisfaction(n_held, n_premises)
        fresh = 5 / (5 + sweep - self.wait) if self.is_noisy and sweep > self.wait else 1.0
        self._mean_held += fresh * (n_held - self._mean_held)
        self.observe(self._mean_held, self.n_premises + fresh * (n_premises - self.n_premises))
        self.settled = sweep >= self.wait
        side = self._side(now)
        if sweep < self.wait or not n_premises > 0 or side == 0:
            self._error = math.nan
            return
        aim = self.belief - side * self.tolerance
        error = _logit(aim) - _logit(now)
        if self.is_noisy and sweep:
            error = (
                (aim - now) / max(aim * (1 - aim), 0.02) * _NOISY_SWEEPS / (_NOISY_SWEEPS + sweep)
            )
        limit = min(self._limit(sweep), self.penalty * self.scale / n_premises)
        step = self._start(error) if sweep == 0 else self._step(error)
        size = min(max(side * (self.value + step), 0.0), limit)
        self.value = side * size
        stuck = size == limit and side * error > 0
        self.settled = stuck or abs(aim - now) < _SETTLED_WITHIN

    def _side(self, now: float) -> int:
        """+1 while the rule pushes its satisfaction up, -1 down, and 0 if it need not push."""
        if self.value:
            return 1 if self.value > 0 else -1
        if now < self.belief - self.tolerance and self.bound != "<=":
            return 1
        return -1 if now > self.belief + self.tolerance and self.bound != ">=" else 0

    def _start(self, error: float) -> float:
        """At the random start tokens are independent, and a whole Newton step is right."""
        return min(max(error, -_LARGEST_START), _LARGEST_START)

    def _step(self, error: float) -> float:
        previous, self._error = error if math.isnan(self._error) else self._error, error
        if error * previous < 0 and abs(error) > 0.5 * abs(previous):
            self._gain = max(0.7 * self._gain, 0.02)
        elif error * previous > 0:
            self._gain = min(1.1 * self._gain, 0.5)
        return min(max(self._gain * (2 * error - previous), -1.0), 1.0)

    def _limit(self, sweep: int) -> float:
        return MAX_WEIGHT


class FocusWeight(Weight):
    """A concept's focus: firm while its topic takes shape, then only a nudge.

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


class FloorWeight(Weight):
    """Keeps a topic near the size that it has after the warm-up.

    A rule whose premise mentions a topic could otherwise be met by emptying that topic.
    """

    KEPT = 0.9

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        if sweep >= self.wait and not self.belief:
            self.belief = self.KEPT * satisfaction(n_held, n_premises)
        super().update(n_held, n_premises, sweep)


class FixedWeight(Weight):
    """A weight that is not learned, such as a saved one."""

    def update(self, n_held: float, n_premises: float, sweep: int) -> None:
        self.observe(n_held, n_premises)
        self.settled = True


class HandSetWeight(FixedWeight):
    """Fold.all's weight on true groundings. Those number H - P, but for a constant."""

    @property
    def target(self) -> float:
        return 1.0


def _logit(share: float) -> float:
    share = min(max(share, 1e-6), 1 - 1e-6)
    return math.log(share / (1 - share))
