"""How a max-margin fit ended (objective, gap, iterations): as a warning, and in the model file."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from regbayes.store.saveable import (
    export_classes,
    export_features,
    plain,
    restore_classes,
    restore_features,
)
from regbayes.store.saved import Archive, Count


def warn_unless_converged(model: Any, limit: str = "max_iter") -> None:
    if not model.converged_:
        share = model.duality_gap_ / max(abs(model.objective_), 1e-300)
        detail = f": the duality gap is {share:.2%} of the objective" if share > model.tol else ""
        warnings.warn(
            f"{type(model).__name__} has not converged after {model.n_iter_} iterations{detail}. "
            f"Standardise the features, lower C, or raise {limit}.",
            ConvergenceWarning,
            stacklevel=3,
        )


def export_summary(model: Any) -> dict[str, Any]:
    return plain(
        {
            **export_classes(model.classes_),
            **export_features(model),
            "objective": model.objective_,
            "duality_gap": model.duality_gap_,
            "n_iter": model.n_iter_,
            "converged": model.converged_,
        }
    )


def restore_summary(model: Any, state: Archive) -> None:
    restore_features(model, state)
    model.classes_ = restore_classes(state)
    model.objective_ = state.value("objective", float)
    gap = state.value("duality_gap", float | None)
    model.duality_gap_ = np.nan if gap is None else gap
    model.n_iter_, model.converged_ = state.value("n_iter", Count), state.value("converged", bool)
