"""What makes a topic model a scikit-learn estimator.

The models do not import scikit-learn, so that `regbayes fit` need not wait for it.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from regbayes.estimators.base import TopicModel
from regbayes.estimators.text_model import TextModel
from regbayes.store.estimator import Estimator


class TextEstimator(TransformerMixin, Estimator, TextModel):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags


class TopicEstimator(TextEstimator, TopicModel):
    # `set_output` reaches only the methods that a transformer's own class names.
    transform, fit_transform = TopicModel.transform, TopicModel.fit_transform

    def _repr_html_inner(self) -> str:
        """Show the topics and verdicts, for scikit-learn's `_repr_html_`."""
        if not hasattr(self, "fit_"):
            return super()._repr_html_inner()
        return import_module("regbayes.report.notebook").render_summary(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}
