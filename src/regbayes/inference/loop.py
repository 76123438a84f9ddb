"""The one loop: sweep each shard, add up the constraints' sums, update them, and stop in time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior
from regbayes.inference.state import State

MIN_SWEEPS = 20
"""A nearly uniform start moves little at first, which must not pass for convergence."""
_CALM_SWEEPS = 3


class Algorithm(Protocol):
    state: State

    def start(self, constraints: Sequence[Constraint]) -> None: ...

    def sweep(self, posterior: Posterior, constraints: Sequence[Constraint]) -> None: ...

    def end_sweep(self, sweep: int, is_last: bool) -> None: ...


class History(NamedTuple):
    change: list[float]
    """Per sweep, the share of tokens that moved to another topic of their document."""
    converged: bool


def run(
    algorithm: Algorithm,
    constraints: Sequence[Constraint],
    max_iter: int,
    tol: float,
    on_sweep: Callable[[int, float], None] = lambda sweep, change: None,
) -> History:
    """Fit. Mutates the algorithm's state and the constraints.

    The fit has converged once, for a few sweeps running, the change is below `tol` and every
    constraint has settled. No objective is watched: CVB0 has none that it must improve.
    """
    state = algorithm.state
    algorithm.start([])
    if constraints:
        _update(constraints, totals_of(constraints, state.posteriors()), sweep=0)
        algorithm.start(constraints)

    changes: list[float] = []
    calm = 0
    for sweep in range(1, max_iter + 1):
        moved, n_tokens, sums = 0.0, 0.0, []
        for posterior in state.posteriors():
            before = posterior.by_document.copy()
            algorithm.sweep(posterior, constraints)
            n_tokens += float(posterior.shard.count.sum())
            before -= posterior.by_document
            moved += float(np.abs(before, out=before).sum()) / 2
            swept = state.posterior(posterior.shard, posterior.psi)
            sums.append([constraint.sums(swept) for constraint in constraints])
        _update(constraints, _added(sums), sweep)

        changes.append(moved / n_tokens)
        is_calm = changes[-1] < tol and all(constraint.settled for constraint in constraints)
        calm = calm + 1 if is_calm else 0
        converged = calm >= _CALM_SWEEPS and sweep >= MIN_SWEEPS
        algorithm.end_sweep(sweep, is_last=converged or sweep == max_iter)
        on_sweep(sweep, changes[-1])
        if converged:
            return History(changes, True)
    return History(changes, False)


def totals_of(constraints: Sequence[Constraint], posteriors: Iterable[Posterior]) -> list[Floats]:
    """Each constraint's sums over all shards."""
    return _added([[c.sums(posterior) for c in constraints] for posterior in posteriors])


def _added(sums_by_shard: Sequence[Sequence[Floats]]) -> list[Floats]:
    return [np.sum(sums, axis=0) for sums in zip(*sums_by_shard, strict=True)]


def _update(constraints: Sequence[Constraint], totals: Sequence[Floats], sweep: int) -> None:
    for constraint, total in zip(constraints, totals, strict=True):
        constraint.update(total, sweep)
