"""Topics that predict a class."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from regbayes._types import Floats
from regbayes.estimators.base import Inputs, Scorer
from regbayes.estimators.indexed import indexed_like
from regbayes.estimators.medlda import MedLDA
from regbayes.estimators.predicting import contributions, score_labelled
from regbayes.runtime import parameters
from regbayes.store.saveable import plain
from regbayes.store.saved import Archive, Label
from regbayes.topics.labels import class_targets, joined_labels


class MedLDAClassifier(ClassifierMixin, MedLDA):
    """Topics that follow a codebook and separate classes by a wide margin.

    y is a label per row, of any type, or a 0/1 matrix for several labels a row. Each class has a
    coefficient per topic, and all share the topics.

    Args:
        head: "expected_loss" (Gibbs MedLDA's objective), or "expected_margin" (the original's).
        C: the cost of a unit of loss.
        margin: by how much the right class should win. A label pulls on each of its N tokens by
            1/N, so the textbook margin of 1 would move no topic.
        residual: add a linear head on the words, pairs of words and any encoder's vectors, for
            what the topics leave unexplained. The topics and `coef_` stay as they are.
        doc_topic_prior: alpha; 1 / K by default.
        max_iter: by default at most 500 sweeps, or exactly 60 under "expected_margin".

    The other arguments are those of `LogicLDA`.

    Attributes:
        classes_: the classes or, for several labels a row, y's columns.
        coef_: classes by topics; for two classes one row, in favour of the second.
    """

    C: float
    margin: float
    _heads = ("expected_loss", "expected_margin")

    def __init__(
        self,
        n_components: int | str | None = None,
        *,
        rules: Any = None,
        head: str = "expected_loss",
        C: float = 16.0,
        margin: float = 64.0,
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

    def decision_function(
        self, X: Any, *, metadata: Any = None, vocabulary: Any = None, topics_only: bool = False
    ) -> Floats:
        """A score per class; for two classes one, which is positive for the second."""
        scores = self._score_parts(X, metadata, vocabulary, topics_only).total
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def explain(
        self, X: Any, label: Any = None, *, metadata: Any = None, vocabulary: Any = None
    ) -> pd.DataFrame:
        """Each topic's contribution to the score of `label`, and any `residual`'s.

        By default the label is each row's best class.
        """
        parts = self._score_parts(X, metadata, vocabulary)
        chosen = _by_class(parts.total).argmax(axis=1)
        if label is not None:
            chosen[:] = parameters.one_of("label", label, self.classes_.tolist())
        coefficients, rows = _by_class(self.coef_.T).T[chosen], np.arange(len(chosen))
        rest = None if parts.residual is None else _by_class(parts.residual)[rows, chosen]
        table = contributions(parts.shares, coefficients, self.topic_names_, 0.0, rest)
        return indexed_like(X, table)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **inputs: Any) -> float:
        """Accuracy on the rows that have a label. The other arguments are those of `predict`."""
        return score_labelled(y, self.predict(X, **inputs), sample_weight, is_number=False)

    def _fit_to(self, inputs: Inputs, y: Any, sample_weight: Any = None) -> Scorer:
        targets, classes = class_targets(y, sample_weight)
        targets = targets._replace(margin=parameters.number("margin", self.margin, 0, 1e9))
        scorer, coefficients = self._fit_head(inputs, targets, self.C)
        self.classes_, self._is_multilabel = classes
        self._publish_coefficients(coefficients, self.classes_.tolist())
        return scorer

    def _by_topics(self, shares: Floats) -> Floats:
        return np.einsum("dk,tk->dt", shares, self.coef_)

    def _answers(self, scores: Floats) -> np.ndarray:
        if self._is_multilabel:
            return (scores > 0).astype(int)
        return self.classes_[
            (scores[:, 0] > 0).astype(int) if len(self.coef_) == 1 else scores.argmax(axis=1)
        ]

    def _predictions(self, scores: Floats) -> pd.Series:
        if not self._is_multilabel:
            return super()._predictions(scores)
        return joined_labels(self._answers(scores), self.classes_)

    def _export(self) -> Archive:
        state, classes = super()._export(), self.classes_
        labels = {
            "classes": plain(classes),
            "class_dtype": classes.dtype.str,
            "is_multilabel": self._is_multilabel,
        }
        return Archive({**state.header, **labels}, state.arrays)

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        kind = np.dtype(state.value("class_dtype", str))
        if kind.kind not in "biufUOmM":
            raise ValueError("its classes are neither text nor numbers")
        labels = state.distinct("classes", Label, at_least=2)
        self.classes_ = np.array(labels, dtype=str if kind.kind == "U" else kind)
        self._is_multilabel = state.value("is_multilabel", bool)
        (n_classes,) = self.classes_.shape
        n_tasks = 1 if n_classes == 2 and not self._is_multilabel else n_classes
        self._publish_coefficients(
            state.array("coef", n_tasks, self.n_components_), self.classes_.tolist()
        )
        self._restore_residual(state, n_tasks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.classifier_tags.poor_score = True
        return tags


def _by_class(by_task: Floats) -> Floats:
    """A column for each class. Two classes have one task, which speaks for the second."""
    return np.hstack([-by_task, by_task]) if by_task.shape[1] == 1 else by_task
