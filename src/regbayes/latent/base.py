"""What the latent estimators share: predicting from scores, and saving."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from regbayes._types import Floats
from regbayes.errors import RegBayesError
from regbayes.latent.targets import TargetEncoding
from regbayes.runtime import parameters
from regbayes.store.estimator import Estimator
from regbayes.store.saveable import export_features, restore_features
from regbayes.store.saved import POSITIVE, Archive, Stored

SCALING = {"_centre": Stored("D"), "_spread": Stored("D", POSITIVE)}
_HISTORY = {"history_": Stored("rounds")}


class LatentModel(Estimator):
    """The base class of the latent estimators.

    A subclass sets `history_` last in `fit`, and lists the rest of its state in `_layout`.
    """

    _targets: TargetEncoding | None
    _centre: Floats
    _spread: Floats
    history_: Floats
    n_features_in_: int

    @property
    def classes_(self) -> np.ndarray:
        if self._targets is None or self._is_regressor:
            raise AttributeError("Only a model that was fitted to labels has classes_.")
        return self._targets.classes

    @property
    def n_iter_(self) -> int:
        return len(self.history_) - 1

    @available_if(lambda self: not self._is_regressor)
    def decision_function(self, X: Any) -> Floats:
        """Scores: one per row for two classes, else one per class or label."""
        return self._decide(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or, with `regression`, its number."""
        return self._fitted_targets().decode(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the entries of y that are not missing or, for numbers, R^2 over them."""
        return self._fitted_targets().score(y, self.predict(X), sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "history_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self._is_regressor:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def _scores(self, X: Any) -> Floats:
        """Score new rows, as rows by outputs, by inference that sees no label."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _layout(self) -> dict[str, Stored]:
        """Describe each saved array attribute. The axis D is the features, and Y the outputs."""
        raise NotImplementedError

    @property
    def _is_regressor(self) -> bool:
        return bool(getattr(self, "regression", False))

    def _begin_fit(self) -> np.random.Generator:
        self._check_parameters()
        self.__dict__.pop("history_", None)
        return parameters.generator(self.get_params()["random_state"])

    def _check_flags(self, *names: str) -> None:
        for name in names:
            parameters.flag(name, getattr(self, name))

    def _scaled(self, X: Any) -> Floats:
        """New rows, checked, and scaled as the training rows were."""
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self._centre) / self._spread

    def _fitted_targets(self) -> TargetEncoding:
        check_is_fitted(self)
        if self._targets is None:
            raise RegBayesError(
                f"This {type(self).__name__} was fitted without labels, so it has no predictor."
            )
        return self._targets

    def _decide(self, scores: Floats) -> Floats:
        is_binary = self._fitted_targets().kind == "classes" and scores.shape[1] == 2
        return scores[:, 1] - scores[:, 0] if is_binary else scores

    def _export(self) -> Archive:
        header = export_features(self) | {"targets": self._targets and self._targets.export()}
        layout = self._layout() | _HISTORY
        arrays = {x.strip("_"): np.asarray(getattr(self, x), layout[x].dtype) for x in layout}
        return Archive(header, arrays)

    def _restore(self, state: Archive) -> None:
        self._check_parameters()
        restore_features(self, state)
        self._targets = None
        if state.header["targets"] is not None or self.__sklearn_tags__().target_tags.required:
            saved = Archive(state.value("targets", dict[str, Any]), {})
            self._targets = TargetEncoding.restore(saved, self._is_regressor)
        state.sizes["Y"] = len(self._targets.classes) if self._targets else 0
        for name, (axes, within, dtype) in (self._layout() | _HISTORY).items():
            array = state.array(name.strip("_"), *axes.split(), within=within, dtype=dtype)
            setattr(self, name, array)


class LatentTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LatentModel):
    """A model that offers its latent features, one per row of `components_`."""

    def transform(self, X: Any) -> Floats:
        """The latent features of each row, inferred without a label."""
        check_is_fitted(self)
        return self._features(X)

    def _features(self, X: Any) -> Floats:
        """`transform`, but always an array, whatever `set_output` says."""
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
