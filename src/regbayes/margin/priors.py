"""The prior on weights that a model's `prior` and `shrinkage` describe."""

from typing import Any

from regbayes.runtime.parameters import one_of, positive
from regbayes.solvers.laplace import Gaussian, Laplace, Prior


def prior_of(model: Any) -> Prior:
    one_of("prior", model.prior, ("gaussian", "laplace"))
    if model.prior == "gaussian":
        return Gaussian()
    return Laplace(positive("shrinkage", model.shrinkage))
