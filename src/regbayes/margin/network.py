"""What `MaxEnDNet` and `PoMEN` share: reading graphs, scoring, and the labels' weights."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from regbayes._types import Floats, Ints
from regbayes.margin.batch import GraphBatch
from regbayes.margin.graphs import read_graphs, read_labels
from regbayes.margin.priors import prior_of
from regbayes.margin.summary import export_summary, restore_summary
from regbayes.runtime import parameters
from regbayes.store.estimator import Estimator
from regbayes.store.saved import NOT_NEGATIVE, Archive

_DEFAULT_C = {"gaussian": 0.1, "laplace": 1.0}


class MarkovNetwork(Estimator):
    """The base class of the structured models.

    It is not a scikit-learn classifier, whose cross-validation would try to stratify graphs.
    """

    C: float | None
    prior: str
    edge_scale: float | None
    fit_intercept: bool
    tol: float
    max_iter: int
    _weights: Floats
    """As the structured solver lays them out."""
    _kinds: Ints
    """The kinds of edge seen in training, in order: see `GraphBatch.edge_kinds`."""

    def predict(self, X: Any) -> list[np.ndarray]:
        """For each example, the best labelling under the posterior mean of the weights."""
        batch = self._read(X)
        return batch.split(self.classes_[self._decode(batch)], ~batch.hidden)

    def score(self, X: Any, y: Any) -> float:
        """The share of the labelled nodes that are predicted rightly."""
        batch = self._read(X)
        labels, known = read_labels(y, batch)
        return float(np.mean(self.classes_[self._decode(batch)][known] == labels))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.target_tags.required = False, True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _complete(self, batch: GraphBatch) -> GraphBatch:
        """Add any nodes that this model needs to the graphs, and refuse what it cannot use."""
        raise NotImplementedError

    def _decode(self, batch: GraphBatch) -> Ints:
        """The class of each node that is not hidden."""
        raise NotImplementedError

    def _check_parameters(self) -> float:
        """Check the parameters, and return C with its default filled in."""
        prior_of(self)
        parameters.flag("fit_intercept", self.fit_intercept)
        if self.edge_scale is not None:
            parameters.positive("edge_scale", self.edge_scale)
        parameters.number("tol", self.tol, 0)
        parameters.whole_number("max_iter", self.max_iter, 1)
        return _DEFAULT_C[self.prior] if self.C is None else parameters.positive("C", self.C)

    def _read_training(self, X: Any, y: Any) -> tuple[GraphBatch, Ints]:
        """Read the graphs, and the class of each node that is not hidden: -1 if missing."""
        self.__dict__.pop("coef_", None)
        batch = self._complete(read_graphs(X, float(self.fit_intercept)))
        given, known = read_labels(y, batch)
        labels = np.full(len(known), -1)
        self.classes_, labels[known] = np.unique(given, return_inverse=True)
        parameters.check_classes(self.classes_)
        self.n_features_in_, self._kinds = batch.features.shape[1] - 1, np.unique(batch.edge_kinds)
        length = np.sqrt(np.sum(batch.features[~batch.hidden].data ** 2) / len(labels))
        self.edge_scale_ = float(self.edge_scale or max(length, 1))
        return batch, labels

    def _read(self, X: Any) -> GraphBatch:
        check_is_fitted(self)
        return self._complete(read_graphs(X, float(self.fit_intercept), self.n_features_in_))

    def _publish_nodes(self, rows: Floats) -> None:
        """Set `coef_` and `intercept_` from rows of the features' weights, then the constant's."""
        weights = rows[: self.n_features_in_ + 1, : len(self.classes_)].T
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        self.coef_variance_ = prior_of(self).posterior_variance(self.coef_)

    def _export(self) -> Archive:
        arrays = {"weights": self._weights, "edge_kinds": self._kinds}
        return Archive(export_summary(self) | {"edge_scale": self.edge_scale_}, arrays)

    def _restore(self, state: Archive) -> None:
        """Restore the weights. Subclasses then publish them, which checks their number."""
        self._check_parameters()
        restore_summary(self, state)
        self.edge_scale_ = parameters.positive("edge_scale", state.header.get("edge_scale", 1.0))
        self._weights = state.array("weights", None)
        self._kinds = state.array("edge_kinds", None, within=NOT_NEGATIVE, dtype=np.int64)
        if (np.diff(self._kinds) <= 0).any():
            raise ValueError("its edge kinds are out of order")
