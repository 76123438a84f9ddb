"""The max-margin predictor of a latent model, which is solved again whenever its features move."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from regbayes._types import Floats
from regbayes.solvers import dual
from regbayes.solvers.dual import Solution
from regbayes.solvers.losses import Loss

ROUND_PASSES, LAST_PASSES = 100, 2000
"""The dual solver's budget within a round, where it starts warm, and at the end."""
_WARNING_GAP = 0.05


@dataclass
class Predictor:
    """A linear predictor on latent features, followed by columns that never change."""

    fixed: Floats
    loss: Loss
    rng: np.random.Generator

    def __call__(
        self, features: Floats, start: Solution | None, max_passes: int = ROUND_PASSES
    ) -> Solution:
        design = np.hstack([features, self.fixed])
        return dual.solve(
            design, self.loss, rng=self.rng, start=warm_start(start), max_passes=max_passes
        )


def warm_start(last: Solution | None) -> Floats | None:
    """Return the last solution's multipliers, for the dual solver to start from."""
    return None if last is None else last.multipliers


def warn_if_unsolved(solution: Solution) -> Solution:
    if solution.gap > _WARNING_GAP * solution.objective:
        warnings.warn(
            f"The predictor has not converged: its duality gap is "
            f"{solution.gap / solution.objective:.0%} of its objective. Lower C.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return solution
