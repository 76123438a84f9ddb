"""The one loop: sweep each shard, add up the constraints' sums, update them, and stop in time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior
from regbayes.constraints.weights import WARM_UP
from regbayes.inference.state import State

MIN_SWEEPS = 20
"""A nearly uniform start moves little at first, which must not pass for convergence."""
_CALM_SWEEPS = 3
_BUSY_SWEEPS = 12  # after the warm-up, in which even dear constraints are updated every sweep


class Algorithm(Protocol):
    state: State

    def start(self, constraints: Sequence[Constraint]) -> None: ...

    def sweep(self, posterior: Posterior, constraints: Sequence[Constraint], fresh: bool) -> None:
        """Update a shard. Unless `fresh`, the potentials of the last sweep will do."""

    def end_sweep(self, sweep: int, is_last: bool) -> None: ...


class History(NamedTuple):
    change: list[float]
    """Per sweep, the share of tokens that moved to another topic of their document."""
    converged: bool | None
    """None for an algorithm that runs a fixed number of sweeps."""


def run(
    algorithm: Algorithm,
    constraints: Sequence[Constraint],
    max_iter: int,
    tol: float | None,
    on_sweep: Callable[[int, float], None] = lambda sweep, change: None,
) -> History:
    """Fit. Mutates the algorithm's state and the constraints.

    The fit has converged once, for a few sweeps running, the change is below `tol` and every
    constraint has settled. No objective is watched: CVB0 has none that it must improve. With
    `tol` None, all `max_iter` sweeps are run.
    """
    state = algorithm.state
    algorithm.start([])
    if active := [constraint for constraint in constraints if not constraint.is_idle(0)]:
        _update(active, totals_of(active, state.posteriors()), sweep=0)
        algorithm.start(active)

    period = max((constraint.period for constraint in constraints), default=1)
    changes: list[float] = []
    calm, fresh = 0, True
    for sweep in range(1, max_iter + 1):
        is_due = sweep < WARM_UP + _BUSY_SWEEPS or sweep % period == 0 or sweep == max_iter
        active = [constraint for constraint in constraints if not constraint.is_idle(sweep)]
        change, totals = _sweep(algorithm, active, fresh, with_sums=is_due)
        if fresh := is_due:
            _update(active, totals, sweep)

        changes.append(change)
        is_calm = change < (tol or 0) and all(constraint.settled for constraint in constraints)
        calm = calm + 1 if is_calm else 0
        converged = is_due and calm >= _CALM_SWEEPS and sweep >= MIN_SWEEPS
        algorithm.end_sweep(sweep, is_last=converged or sweep == max_iter)
        on_sweep(sweep, change)
        if converged:
            return History(changes, True)
    return History(changes, None if tol is None else False)


def totals_of(constraints: Sequence[Constraint], posteriors: Iterable[Posterior]) -> list[Floats]:
    """Each constraint's sums over all shards."""
    return _added([[c.sums(posterior) for c in constraints] for posterior in posteriors])


def _sweep(
    algorithm: Algorithm, constraints: Sequence[Constraint], fresh: bool, with_sums: bool
) -> tuple[float, list[Floats]]:
    """The share of tokens that moved, and the constraints' sums."""
    moved, n_tokens, sums = 0.0, 0.0, []
    for posterior in algorithm.state.posteriors():
        before = posterior.by_document.copy()
        algorithm.sweep(posterior, constraints, fresh)
        before -= posterior.by_document
        moved += float(np.abs(before, out=before).sum()) / 2
        n_tokens += float(posterior.shard.lengths.sum())
        swept = algorithm.state.posterior(posterior.shard, posterior.psi)
        sums.append([constraint.sums(swept) for constraint in constraints if with_sums])
    return moved / n_tokens, _added(sums)


def _added(sums_by_shard: Sequence[Sequence[Floats]]) -> list[Floats]:
    return [np.sum(sums, axis=0) for sums in zip(*sums_by_shard, strict=True)]


def _update(constraints: Sequence[Constraint], totals: Sequence[Floats], sweep: int) -> None:
    for constraint, total in zip(constraints, totals, strict=True):
        constraint.freeze(total)
        constraint.update(total, sweep)
