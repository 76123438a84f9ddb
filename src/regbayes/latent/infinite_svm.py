"""The infinite SVM."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.latent import base, links
from regbayes.latent.clustering import Clustering, MixtureState
from regbayes.latent.columns import centre_and_spread, with_constant
from regbayes.latent.experts import Experts, ExpertsState, MixtureOfExperts
from regbayes.latent.mixture import Gate
from regbayes.latent.predictor import LAST_PASSES, warn_if_unsolved
from regbayes.latent.targets import read_targets
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.solvers.backtracking import descend
from regbayes.store.saveable import plain
from regbayes.store.saved import NOT_NEGATIVE, POSITIVE, Archive, Count, Stored

_MOST_KERNEL_ROWS = 20_000
_BATCH = 2048


class InfiniteSVM(base.LatentModel):
    """A Dirichlet process mixture of max-margin classifiers (Zhu, Chen and Xing 2011).

    A Gaussian mixture, the gate, shares each row among components, and each has its own
    classifier. With y the shares are softened, so that neighbouring classifiers learn from each
    other's rows. Without y it only clusters, and `predict` gives the component.

    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> InfiniteSVM(random_state=0).fit(X, list("aaabbb")).predict([[4.9]]).tolist()
    ['b']

    Args:
        n_components: the truncation: at most this many components.
        C, margin: the price of slack, and the score by which a label should win. Raising both
            gives the labels more say in the gate.
        kernel: of each classifier, "linear" or "rbf".
        gamma: of the RBF kernel on the scaled rows. By default 1 / features.
        concentration: the Dirichlet process's alpha. More favours more components.
        feedback: let the labels move the components. False is the two-stage baseline.
        n_gate_features: with more features than this, the gate sees this many principal
            components. The classifiers see all.
        scale: "each" standardises each feature. "common" keeps their ratios, as suits pixels.
        link_penalty: the price, in nats, of one pair of rows that breaks a rule.
        robust: set aside the rules whose raters scatter.
        n_init: the starts of the mixture, of which the best is kept.
        max_iter, tol: the most rounds of a stage, and the relative gain at which it ends.
        verbose: show progress on standard error.
        random_state: an integer makes the fit repeatable.

    Attributes:
        labels_: each training row's component, under the rules and the feedback.
        weights_: each component's share of the training rows.
        rules_: a table of the link rules, with their status and satisfaction.
        classes_: the labels, if there were any.
        history_, n_iter_: the objective before and after each round of the last stage, and
            the number of those rounds.
    """

    _offsets: Floats
    _means: Floats
    _precisions: Floats

    def __init__(
        self,
        n_components: int = 10,
        *,
        C: float = 1.0,
        margin: float = 1.0,
        kernel: str = "linear",
        gamma: float | None = None,
        concentration: float = 1.0,
        feedback: bool = True,
        n_gate_features: int = 20,
        scale: str = "each",
        link_penalty: float = 50.0,
        robust: bool = True,
        n_init: int = 5,
        max_iter: int = 25,
        tol: float = 1e-4,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.margin = margin
        self.kernel = kernel
        self.gamma = gamma
        self.concentration = concentration
        self.feedback = feedback
        self.n_gate_features = n_gate_features
        self.scale = scale
        self.link_penalty = link_penalty
        self.robust = robust
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, must_link: Any = None, cannot_link: Any = None) -> Self:
        """Fit the mixture and, given y, its classifiers. A label may be None or NaN.

        Args:
            must_link, cannot_link: lists of rules. A rule is row numbers, all of which share a
                component or all of which differ: `[0, 5, 9]`. It may carry a belief,
                `([0, 5, 9], 0.9)`, or one per rater, `([0, 5, 9], [0.9, 0.8, 1])`.
        """
        rng = self._begin_fit()
        X = validate_data(self, X, dtype=np.float64)
        self._targets, labels = (None, None) if y is None else read_targets(y, len(X))
        rules = links.read_links("must_link", must_link, len(X), self.robust)
        rules += links.read_links("cannot_link", cannot_link, len(X), self.robust)
        self._centre, self._spread = centre_and_spread(X, self.scale)
        X = (X - self._centre) / self._spread
        experts = None if labels is None else self._experts(X, labels, rng)
        self._axes = np.eye(X.shape[1]) if X.shape[1] <= self.n_gate_features else self._leading(X)
        enforced = [rule for rule in rules if not rule.is_set_aside]
        self._axes = self._axes @ links.relevant_components(
            enforced, X @ self._axes, self.n_components
        )
        mixture = Clustering(X @ self._axes, self.concentration, enforced, self.link_penalty)

        with Progress(self.verbose) as progress:
            progress.stage("Finding components")
            starts = (self._cluster(mixture, rng) for _ in range(self.n_init))
            state, history = min(starts, key=lambda start: start[0].objective)
            gate, shares = state.gate, state.shares
            if experts:
                both = MixtureOfExperts(mixture, experts, state)
                fitted = both.evaluate(shares)
                if self.feedback:
                    progress.stage("Feeding the labels back")
                    report = progress.sweeps(self.max_iter, self.tol)
                    fitted, history = descend(fitted, both.propose, self.max_iter, self.tol, report)
                    shares = fitted.posterior
                gate = fitted.gate
                self._keep_classifiers(experts, fitted)
        self._offsets, self._means, self._precisions = gate
        self.labels_, self.weights_ = shares.argmax(axis=1), shares.mean(axis=0)
        self.rules_ = links.table(rules, shares)
        self.history_ = np.array(history)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or, after a fit without y, its component."""
        check_is_fitted(self)
        return super().predict(X) if self._targets else self.component_proba(X).argmax(axis=1)

    def component_proba(self, X: Any) -> Floats:
        """Each row's share in each component, from the gate alone."""
        return self._shares(self._scaled(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def _check_parameters(self) -> None:
        for name in ("n_components", "n_gate_features", "n_init", "max_iter"):
            parameters.whole_number(name, getattr(self, name), 1)
        for name in ("C", "margin", "concentration", "link_penalty"):
            parameters.positive(name, getattr(self, name))
        if self.gamma is not None:
            parameters.positive("gamma", self.gamma)
        parameters.one_of("kernel", self.kernel, ("linear", "rbf"))
        parameters.number("tol", self.tol, 0)
        self._check_flags("feedback", "robust")

    def _leading(self, X: Floats) -> Floats:
        return np.linalg.svd(X, full_matrices=False)[2][: self.n_gate_features].T.copy()

    def _experts(self, X: Floats, labels: Ints, rng: np.random.Generator) -> Experts:
        assert self._targets is not None
        if self.kernel == "rbf" and len(X) > _MOST_KERNEL_ROWS:
            raise RegBayesError(
                f"kernel='rbf' holds at most {_MOST_KERNEL_ROWS:,} rows, and X has {len(X):,}. "
                "Use kernel='linear'."
            )
        self._rows = X if self.kernel == "rbf" else X[:0].copy()
        loss = self._targets.loss(labels, self.C, self.margin)
        return Experts(self._basis(X), self.kernel == "rbf", loss, rng)

    def _cluster(
        self, mixture: Clustering, rng: np.random.Generator
    ) -> tuple[MixtureState, list[float]]:
        state = mixture.start(min(self.n_components, len(mixture.X)), rng)
        state, _ = descend(state, mixture.propose, self.max_iter, self.tol)
        return descend(mixture.prune(state), mixture.propose, self.max_iter, self.tol)

    def _keep_classifiers(self, experts: Experts, state: ExpertsState) -> None:
        solution = warn_if_unsolved(experts.solve(state.shares, state.solution, LAST_PASSES))
        self._coefficients = experts.coefficients(state.shares, solution)
        if experts.is_kernel:
            support = solution.multipliers.any(axis=1)
            self._rows, self._coefficients = self._rows[support], self._coefficients[..., support]

    def _shares(self, X: Floats) -> Floats:
        gate = Gate(self._offsets, self._means, self._precisions)
        return softmax(gate.log_joint(X @ self._axes), axis=1)

    def _basis(self, X: Floats) -> Floats:
        if self.kernel == "linear":
            return with_constant(X)
        return rbf_kernel(X, self._rows, self.gamma) + 1

    def _scores(self, X: Any) -> Floats:
        self._fitted_targets()
        X, scores = self._scaled(X), []
        for batch in gen_batches(len(X), _BATCH):
            by_component = np.tensordot(self._basis(X[batch]), self._coefficients, (1, 2))
            scores.append(np.einsum("it,ity->iy", self._shares(X[batch]), by_component))
        return np.vstack(scores)

    def _layout(self) -> dict[str, Stored]:
        gate = {
            "_axes": Stored("D G?"),
            "_offsets": Stored("T"),
            "_means": Stored("T G"),
            "_precisions": Stored("T G", POSITIVE),
            "weights_": Stored("T", NOT_NEGATIVE),
            "labels_": Stored("N", (0, self.n_components - 1), np.intp),
        }
        rows, basis = ("0", "D+1") if self.kernel == "linear" else ("S", "S")
        experts = {"_rows": Stored(f"{rows} D"), "_coefficients": Stored(f"T Y {basis}")}
        return base.SCALING | gate | (experts if self._targets else {})

    def _export(self) -> Archive:
        state = super()._export()
        return Archive(state.header | {"rules": plain(self.rules_.to_numpy())}, state.arrays)

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        rules = state.value("rules", list[tuple[str, str, str, Count, float, float, float | None]])
        self.rules_ = pd.DataFrame(rules, columns=links.COLUMNS)
