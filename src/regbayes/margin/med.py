"""Maximum entropy discrimination for flat labels."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.margin import covariance
from regbayes.margin.priors import prior_of
from regbayes.margin.summary import export_summary, restore_summary, warn_unless_converged
from regbayes.runtime import parameters
from regbayes.solvers import dual, expected_hinge, laplace, losses
from regbayes.store.estimator import Estimator
from regbayes.store.saved import NOT_NEGATIVE, Archive

_DEFAULT_C = {"hinge": 1.0, "margin_prior": 5.0, "expected_hinge": 1.0}
_MOST_COVARIANCE_ROWS = 20_000
_BATCH = 2048


class MEDClassifier(ClassifierMixin, Estimator):
    """Maximum entropy discrimination (Jaakkola, Meila and Jebara 1999).

    It finds the distribution over classifiers that is nearest to the prior and separates the
    classes on average: `KL(q || prior) + C sum_i (margin - y_i E_q[score(x_i)])+`. Several
    classes compete in one problem (Crammer and Singer) under the default loss and prior, and
    otherwise each stands against the rest.

    >>> MEDClassifier(kernel="rbf").fit([[0], [1], [2]], ["a", "b", "a"]).classes_.tolist()
    ['a', 'b']

    Args:
        C: the price of slack. By default 1, or 5 with `loss="margin_prior"`.
        loss: "hinge"; "margin_prior", the paper's smooth form; or "expected_hinge", the mean of
            the loss, under which the covariance learns too and `decision_std` exists.
        prior: "gaussian", or "laplace" for weights that are nearly sparse.
        shrinkage: lambda in the Laplace prior exp(-sqrt(lambda) |w|).
        kernel: "linear", or the covariance of a Gaussian process: "rbf", "laplacian", "poly",
            "cosine", "precomputed", a kernel from `sklearn.gaussian_process.kernels`, or a
            function of two matrices.
        gamma, degree: of a named kernel. By default gamma is 1 / the features' total variance.
        margin: the score that each example should reach.
        fit_intercept: add a constant feature. It has the same prior as the others.
        tol: stop once the duality gap is this share of the objective or, under the expected
            hinge, no score moves by this share of the margin.
        max_iter: the most passes over the data. Reaching it gives a `ConvergenceWarning`.
        random_state: orders the examples.

    Attributes:
        classes_: the labels. Two classes have one output, which favours the second.
        coef_, coef_variance_: with the linear kernel, the weights' posterior means and variances,
            outputs by features. Under a Gaussian prior only the expected hinge moves a variance.
        intercept_: its posterior mean, per output.
        support_, dual_coef_: with another kernel, the rows that shape the posterior, and their
            multipliers, outputs by those rows.
        objective_, duality_gap_: the gap bounds the distance from the optimum. It is NaN under
            the expected hinge.
        n_iter_, converged_: the passes made, and whether they were enough.
    """

    def __init__(
        self,
        C: float | None = None,
        *,
        loss: str = "hinge",
        prior: str = "gaussian",
        shrinkage: float = 36.0,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: int = 3,
        margin: float = 1.0,
        fit_intercept: bool = True,
        tol: float = 1e-3,
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.prior = prior
        self.shrinkage = shrinkage
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.margin = margin
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the classifier. X is dense or sparse; a sample weight counts as copies of its row."""
        C = self._check_parameters()
        for stale in ("coef_", "coef_variance_", "support_", "dual_coef_"):
            self.__dict__.pop(stale, None)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        weight = _sample_weight(sample_weight, len(y))
        self.classes_, labels = np.unique(y, return_inverse=True)
        parameters.check_classes(self.classes_[np.unique(labels[weight > 0])])

        if self._is_linear:
            design = self._with_constant(X)
        else:
            self._gamma = float(self.gamma or covariance.default_gamma(X, weight))
            design = self._covariance.gram(X)
        if self.loss == "expected_hinge":
            coefficients = self._fit_expected_hinge(design, labels, C * weight)
        else:
            coefficients = self._fit_dual(design, labels, C, weight)
        if self._is_linear:
            self._publish_weights(coefficients)
        else:
            keep_all = self.loss == "expected_hinge"
            support = np.flatnonzero(coefficients.any(axis=0) | keep_all)
            rows = np.empty((len(support), 0)) if self.kernel == "precomputed" else X[support]
            self._publish_support(support, rows, coefficients[:, support])
        warn_unless_converged(self)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The posterior mean of the scores: one per row for two classes, else one per class."""
        X = self._read(X)
        if self._is_linear:
            scores = X @ self.coef_.T + self.intercept_
        else:
            batches = gen_batches(X.shape[0], _BATCH)
            scores = np.vstack([self._against_support(X[b]) @ self.dual_coef_.T for b in batches])
        return scores[:, 0] if len(self.classes_) == 2 else scores

    @available_if(lambda self: self.loss == "expected_hinge")
    def decision_std(self, X: Any) -> Floats:
        """The posterior standard deviation of the scores, in the same shape."""
        X = self._read(X)
        rows = self._with_constant(X) if self._is_linear else self._against_support(X)
        variance = np.column_stack([np.square(rows @ root.T).sum(axis=1) for root in self._roots])
        if not self._is_linear:
            variance = np.maximum(self._covariance.diagonal(X)[:, None] - variance, 0)
        return np.sqrt(variance[:, 0] if len(self.classes_) == 2 else variance)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest mean score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_" if self._is_linear else "dual_coef_")

    @property
    def _is_linear(self) -> bool:
        return bool(self.kernel == "linear")

    @property
    def _covariance(self) -> covariance.Covariance:
        constant = float(self.fit_intercept)
        return covariance.Covariance(self.kernel, self._gamma, self.degree, constant)

    def _check_parameters(self) -> float:
        """Check the parameters, and return C with its default filled in."""
        parameters.one_of("loss", self.loss, list(_DEFAULT_C))
        C = _DEFAULT_C[self.loss] if self.C is None else parameters.positive("C", self.C)
        margin, prior = parameters.positive("margin", self.margin), prior_of(self)
        parameters.flag("fit_intercept", self.fit_intercept)
        parameters.number("tol", self.tol, 0)
        parameters.whole_number("max_iter", self.max_iter, 1)
        parameters.whole_number("degree", self.degree, 1)
        if self.gamma is not None:
            parameters.positive("gamma", self.gamma)
        if not callable(self.kernel):
            parameters.one_of("kernel", self.kernel, covariance.NAMES)
        if self.loss == "margin_prior" and C * margin <= 1:
            raise RegBayesError(
                "With loss='margin_prior', C * margin must exceed 1, or every weight is 0."
            )
        if isinstance(prior, laplace.Laplace) and not self._is_linear:
            raise RegBayesError("A Laplace prior is on weights, so it needs kernel='linear'.")
        if isinstance(prior, laplace.Laplace) and self.loss == "expected_hinge":
            raise RegBayesError("loss='expected_hinge' needs prior='gaussian'.")
        return C

    def _fit_dual(self, design: Any, labels: Ints, C: float, weight: Floats) -> Floats:
        """Solve the dual. Returns the weights or, with a kernel, the multipliers, by output."""
        prior, signs = prior_of(self), self._signs(labels)
        rng = parameters.generator(self.random_state)
        stop: dict[str, Any] = {"tol": self.tol, "max_passes": self.max_iter, "rng": rng}
        if self.loss == "margin_prior":
            box = losses.margin_prior(signs, C, weight, self.margin)
        else:
            box = losses.hinge(signs, C * weight, self.margin)
        if isinstance(prior, laplace.Laplace):
            solution = laplace.solve(design, box, prior, **stop)
        else:
            loss: losses.Loss = box
            if self.loss == "hinge" and len(self.classes_) > 2:
                loss = losses.crammer_singer(labels, len(self.classes_), C * weight, self.margin)
            solution = (dual.solve if self._is_linear else dual.solve_kernel)(design, loss, **stop)
        self.objective_, self.duality_gap_ = solution.objective, solution.gap
        self.n_iter_, self.converged_ = solution.n_passes, solution.converged
        return solution.weights if self._is_linear else solution.multipliers.T

    def _fit_expected_hinge(self, design: Any, labels: Ints, C: Floats) -> Floats:
        if design.shape[1] > _MOST_COVARIANCE_ROWS:
            raise RegBayesError(
                f"loss='expected_hinge' needs a full covariance over {design.shape[1]:,} "
                f"{'features' if self._is_linear else 'rows'}, and holds at most "
                f"{_MOST_COVARIANCE_ROWS:,}. Use loss='hinge'."
            )
        space = (
            expected_hinge.in_weight_space if self._is_linear else expected_hinge.in_function_space
        )
        condition = partial(space, design)
        fits = [
            expected_hinge.solve(condition, signs, C, self.margin, self.tol, self.max_iter)
            for signs in self._signs(labels).T
        ]
        self._roots = np.array([fit.moments.root for fit in fits])
        self.objective_, self.duality_gap_ = sum(fit.objective for fit in fits), np.nan
        self.n_iter_ = max(fit.n_rounds for fit in fits)
        self.converged_ = all(fit.converged for fit in fits)
        return np.array([fit.moments.coefficients for fit in fits])

    def _signs(self, labels: Ints) -> Floats:
        outputs = [1] if len(self.classes_) == 2 else np.arange(len(self.classes_))
        return np.where(labels[:, None] == outputs, 1.0, -1.0)

    def _with_constant(self, X: Any) -> Any:
        """Append the intercept's column. Without an intercept it is 0, and so is its weight."""
        constant = np.full((X.shape[0], 1), float(self.fit_intercept))
        return (
            sparse.hstack([X, constant], "csr") if sparse.issparse(X) else np.hstack([X, constant])
        )

    def _publish_weights(self, weights: Floats) -> None:
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        if self.loss == "expected_hinge":
            self.coef_variance_ = np.square(self._roots).sum(axis=1)[:, :-1]
        else:
            self.coef_variance_ = prior_of(self).posterior_variance(self.coef_)

    def _publish_support(self, support: Ints, rows: Any, multipliers: Floats) -> None:
        self.support_, self._support_rows, self.dual_coef_ = support, rows, multipliers
        self.intercept_ = float(self.fit_intercept) * multipliers.sum(axis=1)

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def _against_support(self, X: Any) -> Floats:
        if not len(self.support_):
            return np.empty((X.shape[0], 0))
        rows = X[:, self.support_] if self.kernel == "precomputed" else X
        return self._covariance(rows, self._support_rows)

    def _saved_parameters(self) -> dict[str, Any]:
        return {"kernel": covariance.describe(self.kernel)}

    def _export(self) -> Archive:
        header = export_summary(self)
        arrays: dict[str, Any] = {"roots": self._roots} if self.loss == "expected_hinge" else {}
        if self._is_linear:
            arrays["weights"] = np.column_stack([self.coef_, self.intercept_])
            return Archive(header, arrays)
        rows = self._support_rows
        header |= {"gamma": self._gamma, "rows_are_sparse": sparse.issparse(rows)}
        arrays |= {"support": self.support_, "multipliers": self.dual_coef_}
        if sparse.issparse(rows):
            arrays |= {f"rows/{x}": getattr(rows, x) for x in ("data", "indices", "indptr")}
        else:
            arrays["rows"] = rows
        return Archive(header, arrays)

    def _restore(self, state: Archive) -> None:
        self.kernel = covariance.rebuild(self.kernel)
        self._check_parameters()
        restore_summary(self, state)
        n_outputs = 1 if len(self.classes_) == 2 else len(self.classes_)
        basis = "D+1" if self._is_linear else "S?"
        if self.loss == "expected_hinge":
            self._roots = state.array("roots", n_outputs, basis, basis)
        if self._is_linear:
            self._publish_weights(state.array("weights", n_outputs, basis))
            return
        is_precomputed = self.kernel == "precomputed"
        within = (0, self.n_features_in_ - 1) if is_precomputed else NOT_NEGATIVE
        support = state.array("support", basis, within=within, dtype=np.intp)
        rows = _restore_rows(state, (len(support), 0 if is_precomputed else self.n_features_in_))
        self._gamma = parameters.positive("gamma", state.header["gamma"])
        self._publish_support(support, rows, state.array("multipliers", n_outputs, basis))
        if len(support) and not is_precomputed:
            self._covariance(rows[:1], rows[:1])  # a kernel checks its settings only when called


def _restore_rows(state: Archive, shape: tuple[int, int]) -> Any:
    if not state.value("rows_are_sparse", bool):
        return state.array("rows", *shape)
    data = state.array("rows/data", None)
    indices = state.array("rows/indices", len(data), within=(0, shape[1] - 1), dtype=np.int64)
    starts = state.array("rows/indptr", shape[0] + 1, within=(0, len(data)), dtype=np.int64)
    if (np.diff(starts) < 0).any():
        raise ValueError("its support rows are out of order")
    return sparse.csr_matrix((data, indices, starts), shape)


def _sample_weight(given: Any, n_rows: int) -> Floats:
    if given is None:
        return np.ones(n_rows)
    weight = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise RegBayesError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows.")
    if weight.min() < 0 or not weight.any():
        raise RegBayesError("Sample weights cannot be negative, or all zero.")
    return weight
