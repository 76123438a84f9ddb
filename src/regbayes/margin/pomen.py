"""Partially observed maximum entropy discrimination Markov networks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError
from regbayes.margin.batch import GraphBatch
from regbayes.margin.competitors import FreeCompetitor, NetworkSizes, Round, SharedCompetitor
from regbayes.margin.network import MarkovNetwork
from regbayes.margin.priors import prior_of
from regbayes.margin.summary import warn_unless_converged
from regbayes.runtime import parameters
from regbayes.solvers import structured
from regbayes.solvers.laplace import Stretched
from regbayes.store.saved import Archive, Size

_VARIANTS: dict[str, type[FreeCompetitor | SharedCompetitor]] = {
    "free": FreeCompetitor,
    "shared": SharedCompetitor,
}
_DEFAULT_STATES = 8
_LEAST_PROBABILITY = 1e-12
_ENDS = ("label", "hidden")


class PoMEN(MarkovNetwork):
    """`MaxEnDNet` with nodes that are never labelled (Zhu, Xing and Zhang 2008).

    Mark such nodes with `Graph(hidden=...)`, and leave them out of y. If no example has any,
    every node gets a hidden twin with the same features: a style, which the label depends on.
    With the free competitor, a label may also be None. The fit reaches a local optimum.

    >>> X, y = [[[1, 1]], [[-1, -1]], [[1, -1]], [[-1, 1]]], ["a", "a", "b", "b"]
    >>> PoMEN(4, C=10, random_state=0).fit(X, y).score(X, y)
    1.0

    Args:
        n_hidden_states: of each hidden node. By default that of `hidden_prior`, or else 8.
        competitor: "free" lets a wrong labelling choose its own hidden states, and learns them
            from the features. "shared" is the paper's model, which takes them from the graphs'
            `hidden_prior`, or from a mixture fitted without labels. "auto" is "shared" if a prior
            is given, and otherwise "free".
        C, prior, shrinkage, fit_intercept: as in `MaxEnDNet`.
        edge_scale: as in `MaxEnDNet`, for the edges between two labels.
        n_init: the number of starts; the lowest objective wins.
        max_rounds: the most alternations between the weights and the hidden states.
        tol: a round's solve stops at this relative duality gap, and the fit stops when a round
            gains less than this share of the objective.
        max_iter: the most passes over the data in one round.
        random_state: for the starts and the order of the examples.

    Attributes:
        classes_, coef_, coef_variance_, intercept_: as in `MaxEnDNet`, for the labels.
        edge_coef_: maps (edge type, source, target), where each end is "label" or "hidden", to
            the posterior mean of that table.
        competitor_, n_hidden_states_, edge_scale_: the values that were used.
        objective_, history_: the objective of the model kept, and after each round.
        duality_gap_: of the convex solve that gave the weights.
        n_iter_, converged_: the rounds made, and whether they and that solve's passes were enough.
    """

    def __init__(
        self,
        n_hidden_states: int | None = None,
        *,
        competitor: str = "auto",
        C: float | None = None,
        prior: str = "gaussian",
        shrinkage: float = 36.0,
        edge_scale: float | None = None,
        fit_intercept: bool = True,
        n_init: int = 1,
        max_rounds: int = 20,
        tol: float = 0.01,
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.n_hidden_states = n_hidden_states
        self.competitor = competitor
        self.C = C
        self.prior = prior
        self.shrinkage = shrinkage
        self.edge_scale = edge_scale
        self.fit_intercept = fit_intercept
        self.n_init = n_init
        self.max_rounds = max_rounds
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the weights and the hidden states.

        y holds a label, or None, for each node of each example that is not hidden.
        """
        C, rng = self._check_parameters(), parameters.generator(self.random_state)
        batch, labels = self._read_training(X, y)
        self._choose_variant(batch, labels)
        starts = []

        def solve(
            problem: Any, target: Any, costs: Any, prior: Any, start: Any
        ) -> structured.StructuredSolution:
            stop: dict[str, Any] = {"tol": self.tol, "max_passes": self.max_iter}
            return structured.solve(problem, target, costs, C, prior, rng=rng, start=start, **stop)

        for _ in range(self.n_init):
            hint = rng.normal(0, 0.1, (batch.hidden.sum(), self.n_hidden_states_))
            self._mixture = None
            if not self._is_prior_given:
                mixture = _fit_mixture(batch.features[batch.hidden], self.n_hidden_states_, rng)
                if self.competitor_ == "shared":
                    self._mixture = mixture
                else:
                    hint += _mixture_posterior(batch.features[batch.hidden], mixture)
            variant = self._variant(batch)
            prior = Stretched(prior_of(self), variant.scales(self.edge_scale_))
            rounds = variant.rounds(labels, hint, C, prior, solve)
            starts.append((*self._descend(rounds), self._mixture))
        best, history, is_settled, self._mixture = min(starts, key=lambda x: x[0].objective)

        self.objective_, self.history_, self.n_iter_ = best.objective, history, len(history)
        self._weights, self.duality_gap_ = best.solution.weights, best.solution.gap
        self.converged_ = is_settled and best.solution.converged
        self._publish()
        warn_unless_converged(self, "max_iter" if is_settled else "max_rounds")
        return self

    def predict_hidden(self, X: Any) -> list[Ints]:
        """For each example, the best states of its hidden nodes, numbered from 0."""
        batch = self._read(X)
        return batch.split(self._variant(batch).decode(self._weights)[1], batch.hidden)

    @property
    def _sizes(self) -> NetworkSizes:
        return NetworkSizes(
            self.n_features_in_ + 1, len(self.classes_), self.n_hidden_states_, self._kinds
        )

    def _check_parameters(self) -> float:
        parameters.one_of("competitor", self.competitor, ("auto", *_VARIANTS))
        parameters.whole_number("n_init", self.n_init, 1)
        parameters.whole_number("max_rounds", self.max_rounds, 1)
        if self.n_hidden_states is not None:
            parameters.whole_number("n_hidden_states", self.n_hidden_states, 1)
        return super()._check_parameters()

    def _complete(self, batch: GraphBatch) -> GraphBatch:
        if not self.__sklearn_is_fitted__():
            self._has_twins = not batch.hidden.any()
        elif self._has_twins and batch.hidden.any():
            raise RegBayesError("X marks hidden nodes, and the training data did not.")
        return batch.with_hidden_twins() if self._has_twins else batch

    def _choose_variant(self, batch: GraphBatch, labels: Ints) -> None:
        given, is_partial = batch.hidden_prior, labels.min() < 0
        self._is_prior_given = given is not None
        automatic = "shared" if self._is_prior_given and not is_partial else "free"
        self.competitor_ = automatic if self.competitor == "auto" else self.competitor
        if is_partial and self.competitor_ == "shared":
            raise RegBayesError("y holds None, and missing labels need competitor='free'.")
        if self.competitor_ == "shared" and given is None:
            features = batch.features[batch.hidden]
            if not (features.max(axis=0) - features.min(axis=0)).count_nonzero():
                raise RegBayesError(
                    "The hidden nodes all have the same features, so no prior can be fitted. Give "
                    "hidden_prior, or use competitor='free'."
                )
        default = min(_DEFAULT_STATES, int(batch.hidden.sum())) if given is None else given.shape[1]
        self.n_hidden_states_ = int(self.n_hidden_states or default)

    def _variant(self, batch: GraphBatch) -> FreeCompetitor | SharedCompetitor:
        shape, given = (int(batch.hidden.sum()), self.n_hidden_states_), batch.hidden_prior
        if self._is_prior_given != (given is not None) and shape[0]:
            raise RegBayesError("Give hidden_prior in both training and prediction, or in neither.")
        if given is not None:
            if given.shape != shape:
                raise RegBayesError(f"hidden_prior has shape {given.shape} in all, not {shape}.")
            log_prior = np.log(np.maximum(given, _LEAST_PROBABILITY))
        elif self._mixture is not None:
            log_prior = _mixture_posterior(batch.features[batch.hidden], self._mixture)
        else:
            log_prior = np.full(shape, -np.log(shape[1]))
        return _VARIANTS[self.competitor_](batch, log_prior, self._sizes)

    def _decode(self, batch: GraphBatch) -> Ints:
        return self._variant(batch).decode(self._weights)[0]

    def _descend(self, rounds: Iterator[Round]) -> tuple[Round, Floats, bool]:
        """Run the rounds. Returns the best, every objective, and whether they converged."""
        best = next(rounds)
        history = [best.objective]
        for now in islice(rounds, self.max_rounds - 1):
            history.append(now.objective)
            gain, best = best.objective - now.objective, min(best, now, key=lambda x: x.objective)
            if gain <= self.tol * best.objective:
                return best, np.array(history), True
        return best, np.array(history), False

    def _publish(self) -> None:
        rows, tables = _VARIANTS[self.competitor_].unpack(self._weights, self._sizes)
        self.edge_coef_ = {
            (kind // 4, _ENDS[kind // 2 % 2], _ENDS[kind % 2]): table
            for kind, table in zip(self._kinds.tolist(), tables, strict=True)
        }
        self._publish_nodes(rows)

    def _export(self) -> Archive:
        state = super()._export()
        header = {
            "competitor": self.competitor_,
            "n_hidden_states": self.n_hidden_states_,
            "has_twins": self._has_twins,
            "is_prior_given": self._is_prior_given,
        }
        mixture = {} if self._mixture is None else {"mixture": self._mixture}
        return Archive(state.header | header, {**state.arrays, "history": self.history_, **mixture})

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        self.competitor_ = state.value("competitor", Literal["free", "shared"])
        self.history_ = state.array("history", None)
        self.n_hidden_states_ = state.value("n_hidden_states", Size)
        self._has_twins = state.value("has_twins", bool)
        self._is_prior_given = state.value("is_prior_given", bool)
        self._mixture = None
        if self.competitor_ == "shared" and not self._is_prior_given:
            self._mixture = state.array("mixture", "D+2", self.n_hidden_states_)
        self._publish()


def _fit_mixture(features: Any, n_states: int, rng: np.random.Generator) -> Floats:
    """Fit equal spherical Gaussians by k-means. Returns weights on the features, then a bias."""
    if features.shape[0] < n_states:
        raise RegBayesError(f"{features.shape[0]} hidden nodes are too few for {n_states} states.")
    narrow = (part.astype(np.int32) for part in (features.indices, features.indptr))
    clusters = KMeans(n_states, n_init=3, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal centres
        clusters.fit(sparse.csr_array((features.data, *narrow), features.shape))
    centres = clusters.cluster_centers_
    variance = clusters.inertia_ / (features.shape[0] * (features.shape[1] - 1))
    variance = max(variance, 1e-6 * centres.var(axis=0).mean()) or 1.0
    return np.vstack([centres.T, -np.square(centres).sum(axis=1) / 2]) / variance


def _mixture_posterior(features: Any, mixture: Floats) -> Floats:
    log_posterior = log_softmax(features @ mixture[:-1] + mixture[-1], axis=1)
    return np.maximum(log_posterior, np.log(_LEAST_PROBABILITY))
