"""The loop of a fit: sweep each shard, add up the constraints' sums, update them, and repeat."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior
from regbayes.inference.soundness import check_change
from regbayes.inference.state import State

MIN_SWEEPS = 20
"""A nearly uniform start moves little at first, which must not pass for convergence."""
_WARM_SWEEPS = 8
_STABLE_SWEEPS = 3


class SweepResult(NamedTuple):
    """The statistics of one sweep, which add across shards and machines."""

    moved: float
    """Tokens that went to another topic of their document."""
    n_tokens: float
    totals: list[Floats]
    """Each constraint's sums."""

    @classmethod
    def combined(cls, parts: Iterable[SweepResult]) -> SweepResult:
        moved, n_tokens, totals = zip(*parts, strict=True)
        return cls(sum(moved), sum(n_tokens), sum_over_shards(totals))


class Algorithm(ABC):
    """A way to infer topics, as the steps that `run` calls."""

    is_warm = False
    """Does it start from earlier topics?"""
    is_settled = True
    """False while it may still make changes that a sweep's movement would not foretell."""

    @abstractmethod
    def start(self, constraints: Sequence[Constraint]) -> None: ...

    @abstractmethod
    def totals(self, constraints: Sequence[Constraint]) -> list[Floats]:
        """Each constraint's sums over the corpus as it stands."""

    @abstractmethod
    def sweep(self, constraints: Sequence[Constraint]) -> SweepResult:
        """Update every token."""

    def end_sweep(self, sweep: int, is_last: bool) -> None:  # noqa: B027
        pass


class LocalAlgorithm(Algorithm):
    """An algorithm that holds all its shards in memory."""

    state: State

    @abstractmethod
    def sweep_shard(self, posterior: Posterior, constraints: Sequence[Constraint]) -> None: ...

    def totals(self, constraints: Sequence[Constraint]) -> list[Floats]:
        return totals_of(constraints, self.state.posteriors())

    def sweep(self, constraints: Sequence[Constraint], with_sums: bool = True) -> SweepResult:
        parts = []
        for posterior in self.state.posteriors():
            shard, before = posterior.shard, posterior.by_document.copy()
            self.sweep_shard(posterior, constraints)
            before -= posterior.by_document
            moved, after = float(np.abs(before, out=before).sum()) / 2, self.state.posterior(shard)
            sums = [constraint.sums(after) for constraint in constraints if with_sums]
            parts.append(SweepResult(moved, float(shard.lengths.sum()), sums))
        return SweepResult.combined(parts)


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
    done: Sequence[float] = (),
) -> History:
    """Sweep until the fit converges. Mutates the algorithm's state and the constraints.

    The fit has converged once, for a few sweeps running, the change is below `tol` and every
    constraint has settled. No objective is watched: CVB0 has none that it must improve. With
    `tol` None, all `max_iter` sweeps are run. `done` holds the changes of the sweeps that the
    constraints have been through already, on a sample or before a checkpoint.

    Even costly constraints are updated after every sweep. With stale potentials their weights
    swing, and the fit takes longer in all.
    """
    active = [constraint for constraint in constraints if not constraint.is_idle(len(done))]
    algorithm.start(active if algorithm.is_warm else [])
    if active and not done:
        _update(active, algorithm.totals(active), sweep=0)
        algorithm.start(active)

    changes, n_stable = list(done), 0
    least = len(done) + (_WARM_SWEEPS if algorithm.is_warm else MIN_SWEEPS)
    for sweep in range(len(done) + 1, max_iter + 1):
        active = [constraint for constraint in constraints if not constraint.is_idle(sweep)]
        moved, n_tokens, totals = algorithm.sweep(active)
        _update(active, totals, sweep)

        changes.append(change := check_change(moved / n_tokens))
        is_settled = algorithm.is_settled and all(constraint.settled for constraint in constraints)
        is_stable = change < (tol or 0) and is_settled
        n_stable = n_stable + 1 if is_stable else 0
        converged = n_stable >= _STABLE_SWEEPS and sweep >= least
        algorithm.end_sweep(sweep, is_last=converged or sweep == max_iter)
        on_sweep(sweep, change)
        if converged:
            return History(changes, True)
    return History(changes, None if tol is None else False)


def settle(
    algorithm: LocalAlgorithm, constraints: Sequence[Constraint], max_iter: int, tol: float
) -> History:
    """Continue sweeping until convergence, without updating the constraints."""
    changes: list[float] = []
    for sweep in range(1, max_iter + 1):
        moved, n_tokens, _ = algorithm.sweep(constraints, with_sums=False)
        changes.append(check_change(moved / n_tokens))
        converged = changes[-1] < tol and sweep >= _WARM_SWEEPS
        algorithm.end_sweep(sweep, is_last=converged or sweep == max_iter)
        if converged:
            return History(changes, True)
    return History(changes, False)


def totals_of(constraints: Sequence[Constraint], posteriors: Iterable[Posterior]) -> list[Floats]:
    """Each constraint's sums over all shards."""
    return sum_over_shards([[c.sums(posterior) for c in constraints] for posterior in posteriors])


def sum_over_shards(sums_by_shard: Iterable[Sequence[Floats]]) -> list[Floats]:
    return [sum(sums[1:], sums[0]) for sums in zip(*sums_by_shard, strict=True)]


def _update(constraints: Sequence[Constraint], totals: Sequence[Floats], sweep: int) -> None:
    for constraint, total in zip(constraints, totals, strict=True):
        constraint.freeze(total)
        constraint.update(total, sweep)
