"""A user's labels or ratings as a head's targets. None and NaN mark a row without one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Floats
from regbayes.corpus.corpus import Corpus
from regbayes.errors import RegBayesError
from regbayes.heads.head import Head
from regbayes.heads.targets import Targets

LABEL_SEPARATOR = " | "


class Classes(NamedTuple):
    names: np.ndarray
    is_multilabel: bool


@dataclass
class Supervision:
    """Targets by row. The fit sets `head`, which learns from them."""

    targets: Targets
    make_head: Callable[[Targets, Corpus, int], Head]
    is_gaussian: bool
    for_residual: Targets | None = None
    """If a residual is to follow: the same targets, whose costs are the rows' weights alone."""
    head: Head = field(init=False)

    def attach(self, corpus: Corpus, n_topics: int) -> Head:
        self.head = self.make_head(by_document(self.targets, corpus), corpus, n_topics)
        return self.head


class Labels(NamedTuple):
    """What people said of the rows, if anything: a target to predict, and hand codes."""

    supervision: Supervision | None = None
    hand: pd.DataFrame | None = None
    """1, 0 or NaN by concept, for the hand-coded rows alone, indexed by their position."""
    n_hand_rows: int | None = None
    """How many rows the hand codes were given for, coded or not, where they came by position."""

    def check_size(self, n_rows: int) -> None:
        for given in (self.supervision and len(self.supervision.targets.values), self.n_hand_rows):
            if given is not None and n_rows and given != n_rows:
                raise RegBayesError(f"y has {given} rows for {n_rows} documents.")


def class_targets(y: Any, sample_weight: Any) -> tuple[Targets, Classes]:
    """Turn class labels into targets, with their sample weights as costs, and no margin yet."""
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import column_or_1d

    given = _as_array(y)
    if given.ndim == 2 and given.shape[1] > 1:
        values = _as_numbers(given)
        known = ~np.isnan(values)
        if not np.isin(values[known], [0, 1]).all():
            raise RegBayesError("A y with several columns must hold 0 or 1 for each label.")
        names = y.columns.to_numpy() if isinstance(y, pd.DataFrame) else np.arange(given.shape[1])
        signs = np.where(values == 1, 1.0, -1.0)
        return Targets(signs, _costs(known, sample_weight), "signs", 0), Classes(names, True)

    given = column_or_1d(given, warn=True)
    known = ~pd.isna(given)
    labels = given[known]
    if len({isinstance(label, str) for label in labels}) > 1:
        raise RegBayesError("Unknown label type: y mixes text and numbers.")
    if labels.dtype == object and len(labels) and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    names, index = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        raise RegBayesError(f"y has {len(names)} class; a classifier needs at least two.")
    signs = np.full((len(given), len(names)), -1.0)
    signs[np.flatnonzero(known), index] = 1
    signs = signs[:, 1:] if len(names) == 2 else signs
    cost = _costs(np.broadcast_to(known[:, None], signs.shape), sample_weight)
    return Targets(signs, cost, "signs" if len(names) == 2 else "classes", 0), Classes(names, False)


def number_targets(y: Any, sample_weight: Any) -> tuple[Targets, float, float]:
    """Standardise numbers as targets, and also return the mean and the scale that undo that."""
    from sklearn.utils.validation import column_or_1d

    values = _as_numbers(column_or_1d(_as_array(y), warn=True))[:, None]
    if np.isinf(values).any():
        raise RegBayesError("y contains infinity. Use NaN for a row without a value.")
    cost = _costs(~np.isnan(values), sample_weight)
    values = np.nan_to_num(values)
    mean = float(np.average(values, weights=cost))
    scale = float(np.average((values - mean) ** 2, weights=cost) ** 0.5) or 1.0
    return Targets((values - mean) / scale, cost, "numbers", 0), mean, scale


def joined_labels(is_chosen: np.ndarray, classes: np.ndarray) -> pd.Series:
    """Each row's labels as one text, as the `prediction` column has them."""
    chosen = (classes[row > 0] for row in is_chosen)
    return pd.Series([LABEL_SEPARATOR.join(map(str, labels)) for labels in chosen], dtype=object)


def by_document(targets: Targets, corpus: Corpus) -> Targets:
    """Give each document its row's target. Paragraphs share the row's cost by their length."""
    n_rows = corpus.n_documents if corpus.rows is None else corpus.rows.shape[0]
    if len(targets.values) != n_rows:
        raise RegBayesError(f"y has {len(targets.values)} rows for {n_rows} documents.")
    if corpus.rows is None:
        return targets
    values, cost = targets.values[corpus.tokens.row], corpus.rows.T @ targets.cost
    return targets._replace(values=values, cost=cost)


def _as_array(y: Any) -> np.ndarray:
    if y is None:
        raise RegBayesError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        return np.array(y, dtype=object)  # or NaN would become the text "nan"
    try:
        return y.toarray() if sparse.issparse(y) else np.asarray(y)
    except ValueError:
        message = "y's rows differ in length. Give several labels as a 0/1 matrix."
        raise RegBayesError(message) from None


def _as_numbers(values: np.ndarray) -> Floats:
    try:
        return np.where(pd.isna(values), np.nan, values.astype(object)).astype(float)
    except (TypeError, ValueError) as error:
        raise RegBayesError(f"y must hold numbers: {error}.") from None


def _costs(known: np.ndarray, sample_weight: Any) -> Floats:
    weight = (
        np.ones(len(known)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    )
    if weight.shape != (len(known),) or not (np.isfinite(weight) & (weight >= 0)).all():
        raise RegBayesError("sample_weight needs one number, of at least 0, for each row of y.")
    cost = known * weight[:, None]
    if not cost.any():
        raise RegBayesError("No row has a label: all are missing, or their weights are all zero.")
    return cost
