"""Maximum entropy discrimination Markov networks."""

from __future__ import annotations

from typing import Any, Self

from regbayes._types import Ints
from regbayes.errors import RegBayesError
from regbayes.margin.batch import GraphBatch
from regbayes.margin.network import MarkovNetwork
from regbayes.margin.priors import prior_of
from regbayes.margin.summary import warn_unless_converged
from regbayes.runtime import parameters
from regbayes.solvers import structured
from regbayes.solvers.laplace import Stretched
from regbayes.store.saved import Archive


class MaxEnDNet(MarkovNetwork):
    """Labels for chains and trees, with a margin on whole labellings (Zhu and Xing 2009).

    It finds the distribution over weights that is nearest to the prior and, on average, scores
    the true labelling above every other by the number of nodes on which they differ. With the
    Gaussian prior, the mean is the max-margin Markov network, M3N.

    X is a list of examples: a matrix of nodes by features for a chain, a pair (features, edges),
    or a `Graph`. y holds a sequence of labels for each.

    >>> X, y = [[[1], [0], [0]], [[-1], [0], [0]]], ["aba", "bab"]
    >>> MaxEnDNet(C=1, random_state=0).fit(X, y).predict([[[-1], [0]]])[0].tolist()
    ['b', 'a']

    Args:
        C: the price of slack. By default 0.1, or 1 with the Laplace prior.
        prior: "gaussian", or "laplace" for weights that are nearly sparse.
        shrinkage: lambda in the Laplace prior exp(-sqrt(lambda) |w|).
        edge_scale: how many times wider the prior is for the weights of edges. By default it is
            the typical length of a node's features, if over 1, so that an edge weighs as much
            as a node. The paper's is 1.
        fit_intercept: add a constant feature. It has the same prior as the other features.
        tol: stop once the duality gap is this share of the objective.
        max_iter: the most passes over the data. Reaching it gives a `ConvergenceWarning`.
        random_state: orders the examples.

    Attributes:
        classes_, edge_types_: the labels and the types of edge, in the order of the weights.
        coef_, coef_variance_: posterior means and variances, classes by features. Under the
            Gaussian prior these variances stay at 1.
        intercept_: its posterior mean, per class.
        edge_coef_, edge_coef_variance_: the same for edges: types by source by target classes.
        edge_scale_: the value that was used.
        objective_, duality_gap_: the gap bounds the distance from the optimum.
        n_iter_, converged_: the passes made, and whether they were enough.
    """

    def __init__(
        self,
        C: float | None = None,
        *,
        prior: str = "gaussian",
        shrinkage: float = 36.0,
        edge_scale: float | None = None,
        fit_intercept: bool = True,
        tol: float = 0.01,
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.prior = prior
        self.shrinkage = shrinkage
        self.edge_scale = edge_scale
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the weights. y holds a label for every node of every example."""
        C, rng = self._check_parameters(), parameters.generator(self.random_state)
        batch, labels = self._read_training(X, y)
        if labels.min() < 0:
            raise RegBayesError("y holds None. PoMEN learns from partly labelled examples.")
        problem = self._problem(batch)
        prior = Stretched(prior_of(self), problem.scales(self.edge_scale_))
        truth = problem.indicator(labels)
        solution = structured.solve(
            problem,
            truth,
            1 - truth.nodes,
            C,
            prior,
            rng=rng,
            tol=self.tol,
            max_passes=self.max_iter,
        )
        self._weights, self.objective_ = solution.weights, solution.objective
        self.duality_gap_ = solution.gap
        self.n_iter_, self.converged_ = solution.n_passes, solution.converged
        self._publish()
        warn_unless_converged(self)
        return self

    def _complete(self, batch: GraphBatch) -> GraphBatch:
        if batch.hidden.any() or batch.hidden_prior is not None:
            raise RegBayesError("X has hidden nodes, which need PoMEN.")
        return batch

    def _problem(self, batch: GraphBatch) -> structured.Problem:
        forest = batch.forest(self._kinds, len(self.classes_))
        return structured.Problem(forest, batch.features, len(self._kinds), len(self.classes_))

    def _decode(self, batch: GraphBatch) -> Ints:
        return self._problem(batch).decode(self._weights)[0]

    def _publish(self) -> None:
        n_classes = len(self.classes_)
        rows = self._weights.reshape(-1, n_classes)
        self.edge_types_ = self._kinds // 4
        tables = rows[self.n_features_in_ + 1 :]
        self.edge_coef_ = tables.reshape(len(self._kinds), n_classes, n_classes)
        edge_prior = Stretched(prior_of(self), self.edge_scale_)
        self.edge_coef_variance_ = edge_prior.posterior_variance(self.edge_coef_)
        self._publish_nodes(rows)

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        self._publish()
