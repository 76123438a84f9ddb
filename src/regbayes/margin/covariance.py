"""The covariance function of a Gaussian process prior: by name, or from scikit-learn."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.gaussian_process import kernels
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from regbayes._types import Floats
from regbayes.errors import RegBayesError
from regbayes.store.saveable import plain

NAMES = ("linear", "rbf", "laplacian", "poly", "cosine", "precomputed")


class Covariance(NamedTuple):
    kernel: Any
    gamma: float
    degree: int
    constant: float
    """Added everywhere: the prior variance of the intercept."""

    def __call__(self, X: Any, Y: Any) -> Floats:
        if self.kernel == "precomputed":
            matrix = X
        elif isinstance(self.kernel, kernels.Kernel):
            matrix = self.kernel(dense(X), dense(Y))
        elif callable(self.kernel):
            matrix = self.kernel(X, Y)
        else:
            options = {"gamma": self.gamma, "degree": self.degree, "filter_params": True}
            matrix = pairwise_kernels(X, Y, self.kernel, **options)
        matrix, wanted = dense(matrix), (X.shape[0], Y.shape[0])
        if matrix.shape != wanted:
            raise RegBayesError(f"The kernel matrix has shape {matrix.shape}, not {wanted}.")
        if not np.isfinite(matrix).all():
            raise RegBayesError("The kernel matrix holds NaN or infinity.")
        return matrix + self.constant

    def gram(self, X: Any) -> Floats:
        """Compute the kernel matrix of the training rows. Only here does a `WhiteKernel` count."""
        if isinstance(self.kernel, kernels.Kernel):
            return self.kernel(dense(X)) + self.constant
        matrix = self(X, X)
        is_symmetric = np.abs(matrix - matrix.T).max() <= 1e-5 * np.abs(matrix).max()
        if not is_symmetric or matrix.diagonal().min() < 0:
            raise RegBayesError("The kernel matrix must be symmetric and positive semi-definite.")
        return matrix

    def diagonal(self, X: Any) -> Floats:
        if self.kernel == "precomputed":
            raise RegBayesError("A precomputed kernel lacks k(x, x). Pass the kernel's function.")
        return np.concatenate([self(X[b], X[b]).diagonal() for b in gen_batches(X.shape[0], 128)])


def dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)


def default_gamma(X: Any, weight: Floats) -> float:
    """One over the features' total variance, so that a shift or a change of unit does nothing."""
    share = weight / weight.sum()
    if sparse.issparse(X):
        variance = share @ row_norms(X, squared=True) - np.sum((X.T @ share) ** 2)
    else:
        variance = share @ row_norms(X - share @ X, squared=True)
    return float(1 / variance) if variance > 1e-100 else 1.0


def describe(kernel: Any) -> Any:
    """Convert a kernel to values that JSON can hold."""
    name = type(kernel).__name__
    if isinstance(kernel, kernels.Kernel) and getattr(kernels, name, None) is type(kernel):
        settings = kernel.get_params(deep=False)
        return {"kernel": name, "settings": {key: describe(x) for key, x in settings.items()}}
    if callable(kernel):
        raise RegBayesError(
            "A kernel that is your own code cannot be saved. Use one by name, one from "
            "sklearn.gaussian_process.kernels, or 'precomputed'."
        )
    return plain(kernel)


def rebuild(description: Any) -> Any:
    """Make a kernel from what `describe` returned."""
    if not (isinstance(description, dict) and "kernel" in description):
        return description
    kind = getattr(kernels, description["kernel"])
    if not issubclass(kind, kernels.Kernel):
        raise ValueError("its kernel is unknown")
    settings = {key: rebuild(x) for key, x in description["settings"].items()}
    bounds = {k: tuple(x) for k, x in settings.items() if k.endswith("_bounds") and type(x) is list}
    return kind(**{**settings, **bounds})
