"""The base of every public estimator."""

from sklearn.base import BaseEstimator

from regbayes.store.saveable import Saveable


class Estimator(BaseEstimator, Saveable):
    """A scikit-learn estimator that can be saved."""
