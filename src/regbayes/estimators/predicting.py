"""Predictions from topic shares, and their explanation. Shared by the supervised topic models."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score

from regbayes._types import Floats


def contributions(
    shares: Floats,
    coefficients: Floats,
    names: list[str],
    base: float,
    residual: Floats | None = None,
) -> pd.DataFrame:
    """Split each score into each topic's share times its coefficient, `intercept` and `residual`.

    A row sums to the score.
    """
    parts = pd.DataFrame(shares * coefficients, columns=names)
    parts.insert(len(names), "intercept", base, allow_duplicates=True)
    if residual is not None:
        parts.insert(len(names) + 1, "residual", residual, allow_duplicates=True)
    return parts


def score_labelled(y: Any, predicted: np.ndarray, sample_weight: Any, is_number: bool) -> float:
    """Compute R² or accuracy over the rows that have a label."""
    truth = np.asarray(y, dtype=object).reshape(predicted.shape)
    known = ~pd.isna(truth).reshape(len(truth), -1).any(axis=1)
    weight = None if sample_weight is None else np.asarray(sample_weight)[known]
    metric = r2_score if is_number else accuracy_score
    return float(metric(truth[known].tolist(), predicted[known].tolist(), sample_weight=weight))
