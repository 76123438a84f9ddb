"""Dual-wing and max-margin harmoniums."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.latent import base, harmonium_start
from regbayes.latent.columns import centre_and_spread, column_blocks, with_constant
from regbayes.latent.harmonium_energy import HarmoniumEnergy, fill_in
from regbayes.latent.predictor import LAST_PASSES, Predictor, warn_if_unsolved
from regbayes.latent.targets import read_targets
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.solvers.losses import Loss
from regbayes.store.saved import NOT_NEGATIVE, Archive, Stored

_EPOCH_PASSES = 10
_COIN_SPREAD = 0.5  # binary columns are not standardised, which would magnify the rare ones


class MaxMarginHarmonium(base.LatentTransformer):
    """Gaussian hidden units shared by several views, and shaped by a margin (Chen et al. 2010).

    X holds the views side by side. A column of 0 and 1 is binary, and any other is real. A view
    that a row lacks is NaN throughout. Without y, or at C = 0, this is the unsupervised dual-wing
    harmonium (Xing et al. 2005). Each view is scaled by its own noise, so a narrow view is not
    drowned by a wide one.

    >>> X = [[0, 0.1], [0, 0.2], [1, 5.1], [1, 5.2]] * 10
    >>> model = MaxMarginHarmonium(2, views=[1, 1], random_state=0).fit(X, list("aabb") * 10)
    >>> model.predict([[np.nan, 5.0]]).tolist()
    ['b']

    Args:
        n_components: the hidden units.
        views: the number of columns in each view, in order. By default there is one view.
        regression: y holds numbers, not labels.
        C, margin: the price of slack, and the score by which a label should win. At C = 0, y is
            ignored and there is no predictor.
        epsilon: with `regression`, the error that is free, in standard deviations of y.
        feedback: let the labels move the hidden units. False is the two-stage baseline.
        scale: "each" standardises each real column. "common" keeps their ratios within a view.
        learning_rate, batch_size, max_iter: how far a unit's weights move in the first step, the
            rows in a step, and the epochs, all of which are run.
        verbose: show progress on standard error.
        random_state: an integer makes the fit repeatable.

    Attributes:
        components_: hidden units by columns, on the scaled input.
        coef_, intercept_: the predictor on `transform(X)`, with a row per output.
        classes_: the labels, if there were any.
        history_, n_iter_: the mean squared error of reconstructing the scaled input, before and
            after each epoch, and the number of epochs.
    """

    def __init__(
        self,
        n_components: int = 20,
        *,
        views: Sequence[int] | None = None,
        regression: bool = False,
        C: float = 10.0,
        margin: float = 16.0,
        epsilon: float = 0.1,
        feedback: bool = True,
        scale: str = "each",
        learning_rate: float = 0.01,
        batch_size: int = 50,
        max_iter: int = 60,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.views = views
        self.regression = regression
        self.C = C
        self.margin = margin
        self.epsilon = epsilon
        self.feedback = feedback
        self.scale = scale
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the hidden units and, given y, a predictor on them.

        A label may be None or NaN: its row then shapes the hidden units through X alone.
        """
        rng = self._begin_fit()
        rows = self._fit_scaling(self._validate(X, reset=True), rng)
        self._targets, predictor = None, None
        if y is not None and self.C > 0:
            self._targets, coded = read_targets(y, len(rows), self.regression)
            loss = self._targets.loss(coded, self.C, self.margin, self.epsilon)
            predictor = Predictor(np.ones((len(rows), 1)), loss, rng)
        guide = predictor if self.feedback else None
        unit = self._start(rows, guide, rng)

        solution, history = None, [self._error(rows)]
        with Progress(self.verbose) as progress:
            progress.stage("Learning the hidden units")
            report = progress.sweeps(self.max_iter)
            for epoch in range(self.max_iter):
                pull = None
                if guide:
                    solution = guide(rows @ self.components_.T / unit, solution, _EPOCH_PASSES)
                    pull = partial(_label_gradient, guide.loss, solution.weights, unit)
                self._run_epoch(rows, self.learning_rate * (1 - epoch / self.max_iter), pull, rng)
                history.append(self._error(rows))
                report(epoch + 1, abs(history[-1] - history[-2]) / max(history[-2], 1e-12))
            weights: Floats = np.empty((0, self.n_components + 1))
            if predictor:
                solution = predictor(rows @ self.components_.T / unit, solution, LAST_PASSES)
                weights = warn_if_unsolved(solution).weights
        self.coef_, self.intercept_ = weights[:, :-1] / unit, weights[:, -1]
        self._log_odds_variance = self._variance_without_view(rows)
        self.history_ = np.array(history)
        return self

    def predict_view(self, X: Any, view: int) -> Floats:
        """Predict the view at this position from the others. Its own columns in X are ignored.

        Real columns come in their own units, and binary ones as probabilities.
        """
        check_is_fitted(self)
        if len(self._blocks) < 2:
            raise RegBayesError("predict_view needs a model with at least two views.")
        block = self._blocks[parameters.whole_number("view", view, 0, len(self._blocks) - 1)]
        rows = (self._validate(X, hidden=block) - self._centre) / self._spread
        hidden = fill_in(rows, self._covariance) @ self.components_.T
        decoded = self._energy.decode(hidden, self._log_odds_variance[self._is_binary])
        return (self._centre + self._spread * decoded)[:, block]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    @property
    def _blocks(self) -> list[slice]:
        return column_blocks("views", self.views, self.n_features_in_)

    @property
    def _energy(self) -> HarmoniumEnergy:
        scaling = self._centre, self._spread
        return HarmoniumEnergy(self.components_.T, self._biases, *scaling, self._is_binary)

    def _check_parameters(self) -> None:
        for name in ("n_components", "batch_size", "max_iter"):
            parameters.whole_number(name, getattr(self, name), 1)
        for name in ("C", "epsilon"):
            parameters.number(name, getattr(self, name), 0, sys.float_info.max)
        for name in ("margin", "learning_rate"):
            parameters.positive(name, getattr(self, name))
        parameters.one_of("scale", self.scale, ("each", "common"))
        self._check_flags("feedback", "regression")

    def _validate(self, X: Any, reset: bool = False, hidden: slice = slice(0)) -> Floats:
        options = {"dtype": np.float64, "ensure_all_finite": "allow-nan", "copy": True}
        X = validate_data(self, X, reset=reset, **options)
        X[:, hidden] = np.nan
        missing = np.isnan(X)
        for number, block in enumerate(self._blocks):
            is_partial = missing[:, block].any(axis=1) & ~missing[:, block].all(axis=1)
            if is_partial.any():
                raise RegBayesError(
                    f"Row {is_partial.argmax()} of X has NaN in part of view {number}. Only a "
                    "whole view can be missing: impute those entries, or give narrower views."
                )
        if (empty := missing.all(axis=1)).any():
            raise RegBayesError(
                f"Row {empty.argmax()} of X is NaN in every view that could be used."
            )
        return X

    def _fit_scaling(self, X: Floats, rng: np.random.Generator) -> Floats:
        """Learn the columns' noise, and return the rows in its units, missing views filled in."""
        is_complete = ~np.isnan(X).any(axis=1)
        if is_complete.sum() < min(2, len(X)):
            raise RegBayesError("At least two training rows must have every view.")
        self._is_binary = ((X == 0) | (X == 1) | np.isnan(X)).all(axis=0)
        self._centre, self._spread = np.nanmean(X, axis=0), np.empty(X.shape[1])
        for block, is_binary in product(self._blocks, (False, True)):
            if len(columns := block.start + np.flatnonzero(self._is_binary[block] == is_binary)):
                seen = X[np.ix_(~np.isnan(X[:, block.start]), columns)]
                spread = _COIN_SPREAD if is_binary else centre_and_spread(seen, self.scale)[1]
                scaled = (seen - self._centre[columns]) / spread
                noise = harmonium_start.noise_level(scaled, self.n_components, rng)
                self._spread[columns] = spread * noise
        rows = (X - self._centre) / self._spread
        complete = rows[is_complete] if len(self._blocks) > 1 else rows[:, :0]
        self._covariance = complete.T @ complete / len(complete)
        return fill_in(rows, self._covariance)

    def _start(self, rows: Floats, guide: Predictor | None, rng: np.random.Generator) -> float:
        """Set the first weights and biases. Returns the unit in which the predictor sees h.

        That is the typical length of h without labels, so that one C suits data of any width.
        """
        axes = harmonium_start.principal_axes(rows, self.n_components, rng)
        unit = float(np.sqrt(max(np.sum(np.mean((rows @ axes) ** 2, axis=0) - 1), 1)))
        if guide:
            coef = guide(rows / unit, None).weights[:, :-1]
            axes = harmonium_start.predictive_axes(rows, coef, self.n_components, rng)
        self.components_ = harmonium_start.initial_weights(rows, axes, self.n_components, rng).T
        self._biases = self._is_binary * logit(self._centre.clip(0.01, 0.99))
        return unit

    def _run_epoch(
        self,
        rows: Floats,
        rate: float,
        pull: Callable[[Ints, Floats], Floats] | None,
        rng: np.random.Generator,
    ) -> None:
        energy, order = self._energy, rng.permutation(len(rows))
        for batch in gen_batches(len(rows), self.batch_size):
            chosen = rows[order[batch]]
            gradient = pull(order[batch], chosen @ energy.weights) if pull else 0.0
            energy.learn(chosen, gradient, rate, rng)

    def _variance_without_view(self, rows: Floats) -> Floats:
        """The mean squared error in each binary column's log odds when its view is filled in."""
        variance, W = np.zeros(rows.shape[1]), self.components_.T
        for block in self._blocks:
            if len(self._blocks) > 1 and self._is_binary[block].any():
                without = rows.copy()
                without[:, block] = np.nan
                error = (rows - fill_in(without, self._covariance)) @ W @ W[block].T
                variance[block] = np.mean((error / self._spread[block]) ** 2, axis=0)
        return variance * self._is_binary

    def _error(self, rows: Floats) -> float:
        return float(np.mean((rows - self._energy.decode(rows @ self.components_.T)) ** 2))

    def _features(self, X: Any) -> Floats:
        """The hidden units' means. Missing views are estimated from those that are there."""
        check_is_fitted(self)
        rows = (self._validate(X) - self._centre) / self._spread
        return fill_in(rows, self._covariance) @ self.components_.T

    def _scores(self, X: Any) -> Floats:
        return self._features(X) @ self.coef_.T + self.intercept_

    def _layout(self) -> dict[str, Stored]:
        return base.SCALING | {
            "_is_binary": Stored("D", dtype=bool),
            "_biases": Stored("D"),
            "_log_odds_variance": Stored("D", NOT_NEGATIVE),
            "_covariance": Stored("D D" if len(self._blocks) > 1 else "0 0"),
            "components_": Stored("K D"),
            "coef_": Stored("Y K"),
            "intercept_": Stored("Y"),
        }

    def _restore(self, state: Archive) -> None:
        neutral = {"log_odds_variance": np.zeros(state.arrays["biases"].shape)}  # for older files
        super()._restore(Archive(state.header, neutral | dict(state.arrays), state.sizes))


def _label_gradient(loss: Loss, weights: Floats, unit: float, rows: Ints, hidden: Floats) -> Floats:
    """Compute minus the gradient of these rows' loss in their hidden units."""
    scores = with_constant(hidden / unit) @ weights.T
    return loss.negative_gradient(rows, scores) @ weights[:, :-1] / unit
