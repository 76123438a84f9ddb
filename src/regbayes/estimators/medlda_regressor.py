"""Topics that predict a number."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from regbayes._types import Floats
from regbayes.estimators.base import Inputs, Scorer
from regbayes.estimators.indexed import indexed_like
from regbayes.estimators.medlda import MedLDA
from regbayes.estimators.predicting import contributions, score_labelled
from regbayes.runtime import parameters
from regbayes.store.saved import Archive
from regbayes.topics.labels import number_targets


class MedLDARegressor(RegressorMixin, MedLDA):
    """Topics that follow a codebook and predict a number, such as a rating.

    Args:
        head: "expected_loss" (Gibbs MedLDA's objective), "expected_margin" (the original's), or
            "gaussian" (sLDA).
        C: the cost of a unit of loss; by default 16. Under "gaussian" it weighs the likelihood,
            and is 1 by default.
        epsilon: an error this small, in standard deviations of y, costs nothing.
        residual: add a linear head on the words, pairs of words and any encoder's vectors, for
            what the topics leave unexplained. The topics and `coef_` stay as they are.
        doc_topic_prior: alpha; 1 / K by default.
        max_iter: by default at most 500 sweeps, or exactly 60 under "expected_margin".

    The other arguments are those of `LogicLDA`.

    Attributes:
        coef_: per topic, in y's units.
        intercept_: y's mean. A prediction is `intercept_ + shares @ coef_`, plus any residual.
    """

    C: float | None
    epsilon: float
    _heads = ("expected_loss", "expected_margin", "gaussian")

    def __init__(
        self,
        n_components: int | str | None = None,
        *,
        rules: Any = None,
        head: str = "expected_loss",
        C: float | None = None,
        epsilon: float = 0.1,
        residual: bool = False,
        robust: bool = True,
        beliefs: Any = None,
        inference: str = "cvb0",
        doc_topic_prior: Any = None,
        topic_word_prior: float | None = None,
        rule_penalty: float | None = None,
        rule_tolerance: float = 0.001,
        max_iter: int | None = None,
        tol: float = 0.002,
        text_column: Any = "text",
        language: str = "auto",
        stop_words: Any = None,
        non_answers: Any = None,
        min_count: int | None = None,
        stem: bool = False,
        paragraphs: bool = False,
        tokenizer: Any = None,
        tagger: Any = "auto",
        predicates: Any = None,
        encoder: Any = None,
        warm_start: Any = False,
        checkpoint: Any = None,
        client: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        parameters.store(self, locals())

    def explain(self, X: Any, *, metadata: Any = None, vocabulary: Any = None) -> pd.DataFrame:
        """Each topic's contribution, `intercept` and any `residual`, which sum to `predict`."""
        shares, _, residual = self._score_parts(X, metadata, vocabulary)
        rest = None if residual is None else residual[:, 0]
        table = contributions(shares, self.coef_, self.topic_names_, self.intercept_, rest)
        return indexed_like(X, table)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **inputs: Any) -> float:
        """R² on the rows that have a value. The other arguments are those of `predict`."""
        return score_labelled(y, self.predict(X, **inputs), sample_weight, is_number=True)

    def _fit_to(self, inputs: Inputs, y: Any, sample_weight: Any = None) -> Scorer:
        targets, mean, scale = number_targets(y, sample_weight)
        targets = targets._replace(margin=parameters.number("epsilon", self.epsilon, 0, 1e9))
        C = (1.0 if self.head == "gaussian" else 16.0) if self.C is None else self.C
        scorer, coefficients = self._fit_head(inputs, targets, C)
        self._publish_coefficients(scale * coefficients[0])
        self.intercept_ = mean
        self.residual_ = self.residual_ and self.residual_._replace(scale=scale)
        return scorer

    def _by_topics(self, shares: Floats) -> Floats:
        return (shares * self.coef_).sum(axis=1, keepdims=True)

    def _answers(self, scores: Floats) -> np.ndarray:
        return self.intercept_ + scores[:, 0]

    def _export(self) -> Archive:
        state = super()._export()
        return Archive({**state.header, "intercept": self.intercept_}, state.arrays)

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        self._publish_coefficients(state.array("coef", self.n_components_))
        self.intercept_ = state.value("intercept", float)
        self._restore_residual(state, 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which are not counts
        return tags
