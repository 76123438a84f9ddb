"""The multi-task infinite latent SVM."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError, listing
from regbayes.latent import base
from regbayes.latent.buffet import IndianBuffet
from regbayes.latent.columns import centre_and_spread
from regbayes.latent.predictor import LAST_PASSES, warn_if_unsolved
from regbayes.latent.shared_projection import SharedProjection, TaskPredictors
from regbayes.latent.targets import read_targets
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.solvers.backtracking import descend
from regbayes.store.saveable import plain
from regbayes.store.saved import Archive, Label, Stored


class MultiTaskInfiniteLatentSVM(base.LatentTransformer):
    """Linear predictors that share a binary projection of the inputs (Zhu, Chen and Xing 2011).

    Tasks are the columns of y, or groups of rows named by `tasks`, or both.

    >>> X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 20, [[0, 0], [0, 1], [1, 0], [1, 1]] * 20
    >>> MultiTaskInfiniteLatentSVM(random_state=0).fit(X, Y).predict([[1, 0]]).tolist()
    [[1, 0]]

    Args:
        n_components: the truncation: at most this many features.
        regression: y holds numbers, not labels.
        C: the price of slack.
        label_balance: with several yes-or-no labels, how much more a label's rarer answer counts.
            At 0 all entries count alike, which suits accuracy. At 1 both answers count alike in
            total, which finds more of the rare ones.
        epsilon: with `regression`, the error that is free, in standard deviations of y.
        concentration: the buffet's alpha, the features per input that the prior expects.
        likelihood_weight: how much explaining X counts beside predicting y. Without feedback
            it counts in full.
        feedback: let the labels move the projection. False is the two-stage baseline.
        scale: "each" standardises each input, and "common" keeps their ratios.
        max_iter, tol: the most rounds of a stage, and the relative gain at which it ends.
        verbose: show progress on standard error.
        random_state: an integer makes the fit repeatable.

    Attributes:
        n_components_, components_: the features in use, and the probability that each includes
            each input.
        coef_, intercept_: the predictors on `transform(X)`, as groups of rows by outputs
            (by features). Without `tasks` there is one group. Numbers are standardised.
        tasks_: the groups' names, or None.
        classes_: the labels; or, for several, their column numbers.
        history_, n_iter_: the objective before and after each round of the last stage, and
            the number of those rounds.
    """

    def __init__(
        self,
        n_components: int = 30,
        *,
        regression: bool = False,
        C: float = 0.3,
        label_balance: float = 0.5,
        epsilon: float = 0.1,
        concentration: float = 3.0,
        likelihood_weight: float = 0.01,
        feedback: bool = True,
        scale: str = "each",
        max_iter: int = 20,
        tol: float = 1e-4,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.regression = regression
        self.C = C
        self.label_balance = label_balance
        self.epsilon = epsilon
        self.concentration = concentration
        self.likelihood_weight = likelihood_weight
        self.feedback = feedback
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, tasks: Any = None) -> Self:
        """Learn the shared projection and each task's predictor.

        y is one column, or one per output of 0 and 1 or of numbers. NaN is a missing entry.

        Args:
            tasks: a name per row. Each group of rows gets predictors of its own.
        """
        rng = self._begin_fit()
        X = validate_data(self, X, dtype=np.float64)
        self._targets, coded = read_targets(y, len(X), self.regression, several=True)
        self.tasks_ = None if tasks is None else pd.unique(_names(tasks, len(X)))
        self._centre, spread = centre_and_spread(X, self.scale)
        self._spread = spread * np.sqrt(X.shape[1])
        X = (X - self._centre) / self._spread
        loss = self._targets.loss(coded, self.C, 1.0, self.epsilon, self.label_balance)
        heads = TaskPredictors(self._groups(tasks, len(X)), loss, rng)
        buffet = IndianBuffet(self.n_components, self.concentration)
        model = SharedProjection(X, buffet, self.likelihood_weight, heads)
        if not self.feedback:
            model.likelihood_weight, model.tasks = 1.0, None

        with Progress(self.verbose) as progress:
            report = progress.sweeps(self.max_iter, self.tol)
            progress.stage("Learning the projection")
            state = model.evaluate(rng.uniform(0.1, 0.9, (X.shape[1], self.n_components)))
            state, _ = descend(state, model.propose, self.max_iter, self.tol, report)
            progress.stage("Dropping spare features")
            state = model.prune(state, fewest=len(self._targets.classes))
            state, history = descend(state, model.propose, self.max_iter, self.tol, report)
            solution = heads.solve(X @ state.shares, state.solution, LAST_PASSES)
        weights = warn_if_unsolved(solution).weights
        self.components_ = state.shares.T.copy()
        self.coef_, self.intercept_ = weights[:, :, :-1].copy(), weights[:, :, -1]
        self.history_ = np.array(history)
        return self

    @available_if(lambda self: not self.regression)
    def decision_function(self, X: Any, *, tasks: Any = None) -> Floats:
        """Scores: one per row for two classes, else one per class or label."""
        return self._decide(self._scores(X, tasks))

    def predict(self, X: Any, *, tasks: Any = None) -> np.ndarray:
        """Classes, labels or numbers, in the shape that y had."""
        return self._fitted_targets().decode(self._scores(X, tasks))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, tasks: Any = None) -> float:
        """Accuracy over the entries of y that are not missing or, for numbers, R^2 over them."""
        return self._fitted_targets().score(y, self.predict(X, tasks=tasks), sample_weight)

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = bool(self.regression)
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags

    def _check_parameters(self) -> None:
        for name in ("n_components", "max_iter"):
            parameters.whole_number(name, getattr(self, name), 1)
        for name in ("C", "concentration", "likelihood_weight"):
            parameters.positive(name, getattr(self, name))
        for name in ("epsilon", "tol"):
            parameters.number(name, getattr(self, name), 0)
        parameters.number("label_balance", self.label_balance, 0, 1)
        self._check_flags("feedback", "regression")

    def _groups(self, tasks: Any, n_rows: int) -> Ints:
        if (tasks is None) != (self.tasks_ is None):
            raise RegBayesError("Give tasks= both when fitting and when predicting, or at neither.")
        if tasks is None:
            return np.zeros(n_rows, np.intp)
        names = _names(tasks, n_rows)
        groups = pd.Index(self.tasks_, dtype=object).get_indexer(names)
        if len(unknown := pd.unique(names[groups < 0])):
            raise RegBayesError(f"No training row belonged to the task {listing(unknown)}.")
        return groups

    def _features(self, X: Any) -> Floats:
        """The features that all tasks share."""
        return self._scaled(X) @ self.components_.T

    def _scores(self, X: Any, tasks: Any = None) -> Floats:
        features = self._features(X)
        groups = self._groups(tasks, len(features))
        scores = self.intercept_[groups]
        for group in np.unique(groups):
            scores[groups == group] += features[groups == group] @ self.coef_[group].T
        return scores

    def _layout(self) -> dict[str, Stored]:
        return base.SCALING | {
            "components_": Stored("K? D"),
            "coef_": Stored("G Y K"),
            "intercept_": Stored("G Y"),
        }

    def _export(self) -> Archive:
        state = super()._export()
        return Archive(state.header | {"tasks": plain(self.tasks_)}, state.arrays)

    def _restore(self, state: Archive) -> None:
        names = None if state.header["tasks"] is None else state.distinct("tasks", Label)
        self.tasks_ = None if names is None else np.array(names, object)
        state.sizes["G"] = 1 if names is None else len(names)
        super()._restore(state)


def _names(tasks: Any, n_rows: int) -> np.ndarray:
    names = np.asarray(tasks, object)
    if names.shape != (n_rows,):
        raise RegBayesError(f"tasks has shape {names.shape}, but X has {n_rows} rows.")
    if pd.isna(names).any() or not all(isinstance(plain(x), str | int | float) for x in set(names)):
        raise RegBayesError("tasks must give every row a name, which is text or a number.")
    return names
