"""What a latent model predicts: classes, several yes-or-no labels, or numbers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from regbayes._types import Floats
from regbayes.errors import RegBayesError
from regbayes.runtime.parameters import check_classes
from regbayes.solvers import losses
from regbayes.store.saveable import export_classes, plain, restore_classes
from regbayes.store.saved import Archive


class TargetEncoding(NamedTuple):
    """How y was encoded for the solver, and how to turn scores back into its values."""

    kind: str
    """One of "classes", "labels", "value" and "values"."""
    classes: np.ndarray
    centre: Floats
    spread: Floats
    """Per output. Numbers are standardised for the solver."""

    def loss(
        self, coded: np.ndarray, C: float, margin: float, epsilon: float = 0.0, balance: float = 0.0
    ) -> losses.Loss:
        """Build the loss. `balance`, from 0 to 1, evens out the two answers to each label."""
        if self.kind == "classes":
            return losses.crammer_singer(coded, len(self.classes), C, margin)
        if self.kind == "labels":
            return losses.hinge(coded, C * _balanced_weights(coded) ** balance, margin)
        return losses.insensitive(coded, C, epsilon)

    def decode(self, scores: Floats) -> np.ndarray:
        if self.kind == "classes":
            return self.classes[scores.argmax(axis=1)]
        if self.kind == "labels":
            return (scores > 0).astype(int)
        values = self.centre + self.spread * scores
        return values[:, 0] if self.kind == "value" else values

    def score(self, y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
        """Accuracy over all known entries of y, or the mean R^2 of its outputs."""
        truth = _as_array(y)
        if truth.shape not in (predicted.shape, (*predicted.shape, 1)):
            raise RegBayesError(f"y has shape {truth.shape}, not {predicted.shape}.")
        truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
        known = ~pd.isna(truth)
        if not known.any():
            raise RegBayesError("y holds only NaN or None, so there is nothing to score.")
        weight = known * np.reshape(1 if sample_weight is None else sample_weight, (-1, 1))
        if self.kind in ("classes", "labels"):
            given = pd.Series(truth[known]).infer_objects().to_numpy()
            return float(accuracy_score(given, predicted[known], sample_weight=weight[known]))
        by_output = [
            r2_score(truth[rows, k], predicted[rows, k], sample_weight=weight[rows, k])
            for k, rows in enumerate(known.T)
            if rows.any()
        ]
        return float(np.mean(by_output))

    def export(self) -> dict[str, Any]:
        return plain(self._asdict()) | export_classes(self.classes)

    @classmethod
    def restore(cls, saved: Archive, is_regressor: bool) -> TargetEncoding:
        kind = saved.value("kind", str)
        classes = restore_classes(saved, at_least=1 if is_regressor else 2)
        centre, spread = (np.array(saved.value(x, list[float])) for x in ("centre", "spread"))
        n_outputs = 1 if kind == "value" else len(classes)
        kinds = ("value", "values") if is_regressor else ("classes", "labels")
        if kind not in kinds or {len(classes), len(centre), len(spread)} != {n_outputs}:
            raise ValueError("it does not describe its targets")
        return cls(kind, classes, centre, spread)


def read_targets(
    y: Any, n_rows: int, regression: bool = False, several: bool = False
) -> tuple[TargetEncoding, np.ndarray]:
    """Check y, and return its encoding and its encoded values. None and NaN are missing.

    With `several`, y may have a column per output.
    """
    if y is None:
        raise RegBayesError("This model requires y to be passed, but the target y is None.")
    array = _as_array(y)
    has_columns = several and array.ndim == 2 and (regression or array.shape[1] > 1)
    array = array if has_columns else column_or_1d(array, warn=True)
    if len(array) != n_rows:
        raise RegBayesError(f"X has {n_rows} rows, but y has {len(array)}.")
    known = ~pd.isna(array)
    if not known.any(axis=0).all():
        raise RegBayesError("Input y contains NaN or None throughout a column, so no label.")
    if not (regression or has_columns):
        return _classes(array, known)
    columns = np.where(known, array, np.nan).reshape(n_rows, -1)
    numbers = check_array(columns, dtype=float, ensure_all_finite="allow-nan", input_name="y")
    outputs = np.arange(numbers.shape[1])
    if regression:
        centre, spread = np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0)
        spread[spread == 0] = 1
        kind = "values" if has_columns else "value"
        return TargetEncoding(kind, outputs, centre, spread), (numbers - centre) / spread
    if not np.isin(numbers[known], (0, 1)).all():
        raise RegBayesError(
            "A y with several columns holds 0, 1 or NaN. To predict numbers, set regression=True."
        )
    return _unscaled("labels", outputs), np.nan_to_num(2 * numbers - 1)


def _balanced_weights(signs: Floats) -> Floats:
    """Weigh the entries so that, in each column, yes and no count alike in total."""
    n_yes, n_no = np.sum(signs > 0, axis=0), np.sum(signs < 0, axis=0)
    return (n_yes + n_no) / (2 * np.maximum(np.where(signs > 0, n_yes, n_no), 1))


def _as_array(y: Any) -> np.ndarray:
    array = np.asarray(y)
    if array.dtype.kind in "US" and isinstance(y, list | tuple) and pd.isna(list(y)).any():
        return np.array(y, object)  # or NaN would become the class "nan"
    return array


def _classes(y: np.ndarray, known: np.ndarray) -> tuple[TargetEncoding, np.ndarray]:
    given = y[known]
    if given.dtype == object and not known.all():  # None makes objects of numbers
        given = pd.Series(given).infer_objects().to_numpy()
    check_array(given, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(given)
    labels = np.full(len(y), -1)
    classes, labels[known] = np.unique(given, return_inverse=True)
    check_classes(classes)
    return _unscaled("classes", classes), labels


def _unscaled(kind: str, classes: np.ndarray) -> TargetEncoding:
    return TargetEncoding(kind, classes, np.zeros(len(classes)), np.ones(len(classes)))
