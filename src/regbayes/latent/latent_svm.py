"""The infinite latent SVM."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from regbayes._types import Floats
from regbayes.latent import base, feature_search, new_rows
from regbayes.latent.buffet import IndianBuffet
from regbayes.latent.columns import centre_and_spread, with_constant
from regbayes.latent.factors import LEAST_NOISE, FactorModel, FactorPosterior
from regbayes.latent.predictor import Predictor, warn_if_unsolved
from regbayes.latent.targets import read_targets
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.solvers.backtracking import descend
from regbayes.store.saved import POSITIVE, Stored


class InfiniteLatentSVM(base.LatentTransformer):
    """Binary latent features from an Indian buffet, and a classifier on them (Zhu et al. 2011).

    A row is the sum of the features that it has, plus noise. The data choose how many features
    there are: rows that are no such sum get many small ones. The labels then reshape them.
    `transform` gives each one's probability, at the noise that best predicts the labels.

    >>> X = [[0, 0.1], [0.1, 0], [0, 0], [5, 5.1], [5.1, 5], [5, 5]]
    >>> model = InfiniteLatentSVM(random_state=0).fit(X, list("aaabbb"))
    >>> model.predict([[5, 4.9]]).tolist()
    ['b']

    Args:
        n_components: the truncation: at most this many features.
        C, margin: the price of slack, and the score by which a label should win. The labels pull
            harder on the features as either grows.
        concentration: the buffet's alpha, the features per row that the prior expects.
        feedback: let the labels move the features. False is the two-stage baseline.
        passthrough: the classifier sees the scaled inputs as well as the features.
        scale: "common" keeps the ratios of the inputs, and "each" standardises each.
        max_iter, tol: the most rounds of a stage, and the relative gain at which it ends.
        verbose: show progress on standard error.
        random_state: an integer makes the fit repeatable.

    Attributes:
        n_components_: the features in use.
        components_, offset_: in the units of X, a row is about `offset_ + z @ components_`.
        coef_, intercept_: the classifier's posterior mean, with a row per class. With
            `passthrough`, the inputs' columns follow the features'.
        classes_: the labels.
        history_, n_iter_: the objective before and after each round of the last stage, and
            the number of those rounds.
    """

    _loadings: Floats
    _variances: Floats
    _log_odds: Floats
    _frequencies: Floats

    def __init__(
        self,
        n_components: int = 100,
        *,
        C: float = 1.0,
        margin: float = 16.0,
        concentration: float = 3.0,
        feedback: bool = True,
        passthrough: bool = False,
        scale: str = "common",
        max_iter: int = 30,
        tol: float = 1e-4,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.margin = margin
        self.concentration = concentration
        self.feedback = feedback
        self.passthrough = passthrough
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the latent features and the classifier.

        A label may be None or NaN: its row then shapes the features through X alone.
        """
        rng = self._begin_fit()
        X = validate_data(self, X, dtype=np.float64)
        self._targets, labels = read_targets(y, len(X))
        self._centre, self._spread = centre_and_spread(X, self.scale)
        X = (X - self._centre) / self._spread
        model = FactorModel(X, IndianBuffet(self.n_components, self.concentration))
        predictor = Predictor(self._fixed(X), self._targets.loss(labels, self.C, self.margin), rng)

        with Progress(self.verbose) as progress:
            progress.stage("Choosing the features")
            state, noise = new_rows.choose(feature_search.search(model, rng), X, labels)
            state, history = descend(state, model.propose, self.max_iter, self.tol)
            if self.feedback:
                progress.stage("Feeding the labels back")
                model.predictor, report = predictor, progress.sweeps(self.max_iter, self.tol)
                state = model.evaluate(state.shares)
                state, history = descend(state, model.propose, self.max_iter, self.tol, report)
            progress.stage("Fitting the classifier")
            factors = state.factors._replace(noise=noise)
            unseen = factors.infer(X)  # as new rows will be: without their labels
            solution = warn_if_unsolved(new_rows.fit_classifier(predictor, unseen, self.margin))
        self._loadings, self._variances, _, self._log_odds, self._frequencies = factors
        self._noise = np.array(noise)
        self.coef_, self.intercept_ = solution.weights[:, :-1].copy(), solution.weights[:, -1]
        self.history_ = np.array(history)
        return self

    @property
    def n_components_(self) -> int:
        return len(self._log_odds)

    @property
    def components_(self) -> Floats:
        return self._loadings[:-1] * self._spread

    @property
    def offset_(self) -> Floats:
        return self._centre + self._loadings[-1] * self._spread

    def _check_parameters(self) -> None:
        for name in ("n_components", "max_iter"):
            parameters.whole_number(name, getattr(self, name), 1)
        for name in ("C", "margin", "concentration"):
            parameters.positive(name, getattr(self, name))
        parameters.number("tol", self.tol, 0)
        self._check_flags("feedback", "passthrough")

    def _infer(self, X: Floats) -> Floats:
        prior = self._log_odds, self._frequencies
        return FactorPosterior(self._loadings, self._variances, float(self._noise), *prior).infer(X)

    def _fixed(self, X: Floats) -> Floats:
        return with_constant(X if self.passthrough else X[:, :0])

    def _features(self, X: Any) -> Floats:
        """The probability that each row has each feature."""
        return self._infer(self._scaled(X))

    def _scores(self, X: Any) -> Floats:
        X = self._scaled(X)
        return np.hstack([self._infer(X), self._fixed(X)[:, :-1]]) @ self.coef_.T + self.intercept_

    def _layout(self) -> dict[str, Stored]:
        return base.SCALING | {
            "_log_odds": Stored("K?"),
            "_frequencies": Stored("K", (0, 1)),
            "_loadings": Stored("K+1 D", (-1e6, 1e6)),  # of standardised rows
            "_variances": Stored("K+1", POSITIVE),
            "_noise": Stored("", (LEAST_NOISE, np.inf)),
            "coef_": Stored("Y K+D" if self.passthrough else "Y K"),
            "intercept_": Stored("Y"),
        }
