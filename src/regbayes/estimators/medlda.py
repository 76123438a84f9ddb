"""MedLDA: `LogicLDA` with a head that predicts. With rules, sLogicLDA and sRLogicLDA."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from regbayes._types import Bools, Floats
from regbayes.coding.encoding import described
from regbayes.coding.fit import CodingFit, ScoringTools
from regbayes.coding.scores import Coding, Scores
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import Inputs, Scorer, TopicModel, all_codes, all_shares
from regbayes.estimators.indexed import coding_like
from regbayes.estimators.logic_lda import LogicLDA
from regbayes.estimators.residual import Residual, learn_residual
from regbayes.heads.expected_loss import ExpectedLossHead, GaussianHead, SampledHead
from regbayes.heads.expected_margin import ExpectedMarginHead
from regbayes.heads.head import Head
from regbayes.heads.targets import Targets
from regbayes.inference.gibbs import first_averaged
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.store.saved import Archive
from regbayes.topics.labels import Labels, Supervision


class ScoreParts(NamedTuple):
    """What some rows' scores are made of. The last two are rows by tasks, without an intercept."""

    shares: Floats
    by_topics: Floats
    residual: Floats | None

    @property
    def total(self) -> Floats:
        return self.by_topics if self.residual is None else self.by_topics + self.residual


class MedLDA(LogicLDA):
    """A subclass turns y into targets (`_fit_to`), and scores into answers (`_answers`)."""

    head: str
    residual: bool
    coef_: Floats
    residual_: Residual | None
    """For the rest of the package. It is not part of the public surface."""
    _heads: ClassVar[tuple[str, ...]]

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        metadata: Any = None,
        vocabulary: Any = None,
    ) -> Self:
        """Learn topics that predict `y`. A row whose y is None or NaN helps only the topics."""
        self._fit_to(Inputs(X, metadata, vocabulary), y, sample_weight)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        metadata: Any = None,
        vocabulary: Any = None,
    ) -> Floats:
        """`fit`, and return what `transform` gives: shares that are inferred without the labels."""
        return all_shares(self._fit_to(Inputs(X, metadata, vocabulary), y, sample_weight))

    def fit_code(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        metadata: Any = None,
        vocabulary: Any = None,
    ) -> Coding:
        """`fit`, and return what `code` gives for the same documents."""
        scorer = self._fit_to(Inputs(X, metadata, vocabulary), y, sample_weight)
        return coding_like(X, all_codes(scorer))

    def predict(
        self, X: Any, *, metadata: Any = None, vocabulary: Any = None, topics_only: bool = False
    ) -> np.ndarray:
        """Each document's class or number, from shares that are inferred without a label.

        `topics_only` leaves out any residual, and so gives MedLDA's own answer.
        """
        return self._answers(self._score_parts(X, metadata, vocabulary, topics_only).total)

    @property
    def made_with_(self) -> str:
        """As for any topic model, and then the encoder of any residual."""
        if self.residual_ is None:
            return super().made_with_
        return f"{super().made_with_} Predicted {described(self.residual_.encoder)}.".lstrip()

    def _score_parts(
        self, X: Any, metadata: Any, vocabulary: Any, topics_only: bool = False
    ) -> ScoreParts:
        corpus = self._read_as_fitted(X, metadata, vocabulary)
        shares = TopicModel.transform(self, corpus)  # an array, whatever `set_output` asks for
        return self._parts_of(shares, None if topics_only else corpus)

    def _parts_of(self, shares: Floats, corpus: PreparedCorpus | None) -> ScoreParts:
        by_topics = self._by_topics(shares)
        if self.residual_ is None or corpus is None:
            return ScoreParts(shares, by_topics, None)
        with parameters.threads(self.n_jobs) as threads, Progress(self.verbose) as progress:
            tools = ScoringTools(threads, progress, None, self.encoder)
            return ScoreParts(shares, by_topics, self.residual_.of(corpus, by_topics, tools))

    def _by_topics(self, shares: Floats) -> Floats:
        raise NotImplementedError

    def _answers(self, scores: Floats) -> np.ndarray:
        raise NotImplementedError

    def _predictions(self, scores: Floats) -> pd.Series:
        """The `prediction` column."""
        return pd.Series(self._answers(scores))

    def _fit_head(self, inputs: Inputs, targets: Targets, C: float) -> tuple[Scorer, Floats]:
        """Fit the topics and the head. Also returns its coefficients, tasks by topics."""
        C = parameters.number("C", C, 0, 1e9)
        supervision = Supervision(
            targets._replace(cost=C * targets.cost),
            self._make_head,
            self.head == "gaussian",
            targets if parameters.flag("residual", self.residual) else None,
        )
        scorer = self._fit(inputs._replace(labels=inputs.labels._replace(supervision=supervision)))
        return scorer, supervision.head.coefficients

    def _after_topics(
        self,
        fit: CodingFit,
        corpus: PreparedCorpus | DiskCorpus,
        labels: Labels,
        tools: ScoringTools,
    ) -> None:
        assert labels.supervision is not None
        targets, coefficients = (
            labels.supervision.for_residual,
            labels.supervision.head.coefficients,
        )
        self.residual_ = targets and learn_residual(fit, corpus, targets, coefficients, tools)

    def _make_head(self, targets: Targets, corpus: Corpus, n_topics: int) -> Head:
        problem = targets, corpus.lengths, n_topics
        random = parameters.generator(self.random_state).spawn(1)[0]
        if self.inference == "gibbs":
            return SampledHead(
                *problem, self.head == "gaussian", first_averaged(self._schedule()[0]), random
            )
        if self.head == "expected_margin":
            return ExpectedMarginHead(*problem, random)
        return (GaussianHead if self.head == "gaussian" else ExpectedLossHead)(*problem)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        parameters.one_of("head", self.head, list(self._heads))
        if (self.head, self.inference) == ("expected_margin", "gibbs"):
            raise RegBayesError(
                "The sampler has no expected-margin head. Use head='expected_loss'."
            )

    def _check_streaming(self) -> None:
        super()._check_streaming()
        if self.head == "expected_margin":
            raise RegBayesError(
                "The expected-margin head needs the whole corpus in memory. Use "
                "head='expected_loss' to stream."
            )

    def _schedule(self) -> tuple[int, float | None]:
        """The usual sweeps. The expected-margin head never settles, and overfits in a long run."""
        max_iter, tol = super()._schedule()
        usual, tol = (60, None) if self.head == "expected_margin" else (500, tol)
        return usual if max_iter is None else max_iter, tol

    def _usual_alpha(self, n_topics: int) -> float:
        return 1 / n_topics

    def _with_predictions(self, scores: Scores, corpus: PreparedCorpus) -> Scores:
        total = self._parts_of(scores.shares, corpus).total
        n_read = scores.lengths if self.residual_ is None else corpus.row_lengths
        return scores._replace(predictions=_blanked(self._predictions(total), n_read == 0))

    def _publish_coefficients(self, coefficients: Floats, classes: Sequence[Any] = ()) -> None:
        """Set `coef_`, and add it to `topics_`: one column, or one for each class."""
        self.coef_, rows = coefficients, np.atleast_2d(coefficients)
        names = ["coefficient"] if len(rows) == 1 else [f"coefficient_{name}" for name in classes]
        self.topics_ = pd.concat([self.topics_, pd.DataFrame(rows.T, columns=names)], axis=1)

    def _saved_parameters(self) -> dict[str, Any]:
        saved = super()._saved_parameters()
        if "encoder" in saved and self.residual_ and self.residual_.encoder:
            saved["encoder"] = self.residual_.encoder.name
        return saved

    def _export(self) -> Archive:
        state = super()._export()
        rest = self.residual_.export() if self.residual_ else Archive({}, {})
        arrays = {**state.arrays, "coef": self.coef_, **rest.arrays}
        return Archive(state.header | rest.header, arrays)

    def _restore_residual(self, state: Archive, n_tasks: int) -> None:
        self.residual_ = Residual.restored(state, n_tasks) if "residual" in state.header else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _blanked(predictions: pd.Series, is_blank: Bools) -> pd.Series:
    """Labels stay labels even if all are blank, so that every batch's column has one type."""
    blanked = predictions.astype(object).mask(is_blank)
    is_text = not pd.api.types.is_numeric_dtype(predictions)
    return blanked if is_text and is_blank.all() else blanked.infer_objects()
