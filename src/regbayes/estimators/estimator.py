"""What makes a topic model a scikit-learn estimator.

The models do not import scikit-learn, so that `regbayes fit` need not wait for it.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from regbayes.corpus.frames import from_arrow_family
from regbayes.estimators.base import TopicModel
from regbayes.estimators.indexed import indexed_like
from regbayes.estimators.text_model import TextModel
from regbayes.formats.columns import column_position
from regbayes.store.estimator import Estimator


class TextEstimator(TransformerMixin, Estimator, TextModel):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags


def _predicts_codes(model: TopicEstimator) -> bool:
    """Say whether `predict` gives codes. A supervised model predicts its target instead."""
    return model.rules is not None and not model.__sklearn_tags__().target_tags.required


class TopicEstimator(TextEstimator, TopicModel):
    # `set_output` reaches only the methods that a transformer's own class names.
    transform, fit_transform = TopicModel.transform, TopicModel.fit_transform

    @available_if(_predicts_codes)
    def predict(self, X: Any, **inputs: Any) -> pd.DataFrame:
        """Give each document 0 or 1 for each code: the table of codes.csv, without `id`.

        A blank text has missing values.
        """
        return indexed_like(X, self._score(X, **inputs).codes())

    @available_if(_predicts_codes)
    def predict_proba(self, X: Any, **inputs: Any) -> pd.DataFrame:
        """Give each code's probability: the table of probabilities.csv, without `id`.

        Without hand codes, the probabilities are rough.
        """
        return indexed_like(X, self._score(X, **inputs).probabilities())

    @available_if(_predicts_codes)
    def explain(self, X: Any, **inputs: Any) -> pd.DataFrame:
        """Give the passage and the reason for each code that `predict` gives, as in evidence.csv.

        Its index is the document's label in X, or else its position. `id` is from X's column of
        that name, or else the row number from 1.
        """
        documents = from_arrow_family(X)
        table, place = self._score(documents, **inputs).evidence(), None
        if isinstance(documents, pd.DataFrame):
            place = column_position("id", documents.columns)
        ids = table.index + 1 if place is None else documents.iloc[table.index, place].to_numpy()
        table.insert(0, "id", ids)
        return indexed_like(X, table)

    def _repr_html_inner(self) -> str:
        """Show the topics and verdicts, for scikit-learn's `_repr_html_`."""
        if not hasattr(self, "fit_"):
            return super()._repr_html_inner()
        return import_module("regbayes.report.notebook").render_summary(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}
