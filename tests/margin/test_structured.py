"""The structured solver, MaxEnDNet and PoMEN against enumeration and generic optimisers."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import rel_entr
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV

from regbayes import Graph, MaxEnDNet, MEDClassifier, ModelFileError, PoMEN, RegBayesError, load
from regbayes.margin.competitors import NetworkSizes, SharedCompetitor
from regbayes.margin.graphs import read_graphs
from regbayes.solvers import structured
from regbayes.solvers.laplace import Gaussian, Laplace

pytestmark = pytest.mark.filterwarnings("error")
TIGHT = {"tol": 1e-4, "max_iter": 10**5, "random_state": 0}


def random_forest(rng, n_nodes, n_hidden=0):
    """Nodes in any order, edges in either direction and of two types, and some edges left out."""
    names = rng.permutation(n_nodes)
    edges = [rng.permutation(names[[k, rng.integers(k)]]) for k in range(1, n_nodes)]
    edges = [edge for edge in edges if rng.random() < 0.9]
    return Graph(
        rng.normal(size=(n_nodes, 2)),
        edges,
        edge_types=5 * rng.integers(2, size=len(edges)),
        hidden=np.arange(n_nodes) < n_hidden,
        hidden_prior=rng.dirichlet([2, 2], n_hidden) if n_hidden else None,
    )


RNG = np.random.default_rng(0)
TREES = [random_forest(RNG, n) for n in (1, 2, 3, 4, 5, 5, 4, 3)]
LABELS = [RNG.integers(3, size=len(tree.features)) for tree in TREES]
PARTLY_HIDDEN = [random_forest(RNG, len(y) + 2, n_hidden=2) for y in LABELS]


def labellings(graph):
    return map(np.array, product(*(range(2 if hidden else 3) for hidden in graph.hidden)))


def score(model, graph, states):
    nodes = graph.features @ model.coef_.T + model.intercept_
    return nodes[np.arange(len(states)), states].sum() + sum(
        model.edge_coef_[kind // 5, states[a], states[b]]
        for (a, b), kind in zip(graph.edges, graph.edge_types, strict=True)
    )


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_decoding_and_the_objective_match_enumeration(prior):
    model, loss = MaxEnDNet(0.5, prior=prior, shrinkage=4, **TIGHT).fit(TREES, LABELS), 0
    for graph, y, predicted in zip(TREES, LABELS, model.predict(TREES), strict=True):
        scores = np.array([(score(model, graph, z), np.sum(z != y)) for z in labellings(graph)])
        assert score(model, graph, predicted) == pytest.approx(scores[:, 0].max())
        loss += scores.sum(axis=1).max() - score(model, graph, y)
    edges = model.edge_coef_.ravel() / model.edge_scale_
    means = np.concatenate([model.coef_.ravel(), model.intercept_, edges])
    divergence = (Laplace(4) if prior == "laplace" else Gaussian()).divergence(means)
    assert model.objective_ == pytest.approx(divergence + 0.5 * loss)
    assert model.duality_gap_ <= 1e-4 * model.objective_
    assert list(model.edge_types_) == [0, 5]


@pytest.mark.parametrize("prior", ["gaussian", "laplace"])
def test_longer_features_do_not_drown_the_edges(prior):
    """Features ten times as long, under a prior a tenth as wide, are the same model."""
    fits = [
        MaxEnDNet(0.5 / n**2 if prior == "gaussian" else 0.5, prior=prior, **TIGHT)
        .set_params(shrinkage=4 * n**2, fit_intercept=False)
        .fit([n * tree.features for tree in TREES], LABELS)
        for n in (1, 10)
    ]
    nodes = np.vstack([tree.features for tree in TREES])
    assert fits[0].edge_scale_ == pytest.approx(np.linalg.norm(nodes) / np.sqrt(len(nodes)))
    assert np.abs(fits[0].edge_coef_).max() > 0.2
    assert fits[1].edge_coef_ == pytest.approx(fits[0].edge_coef_, abs=0.02)


def test_one_node_graphs_are_the_flat_model():
    X, y = np.vstack([tree.features for tree in TREES]), np.concatenate(LABELS)
    flat, graphs = MEDClassifier(0.5, **TIGHT), MaxEnDNet(0.5, **TIGHT)
    graphs.fit(X[:, None], y[:, None])
    assert graphs.objective_ == pytest.approx(flat.fit(X, y).objective_, rel=2e-4)
    assert graphs.coef_ == pytest.approx(flat.coef_, abs=0.01)


def test_laplace_prior_on_two_classes_matches_the_flat_solver():
    X, y = np.vstack([tree.features for tree in TREES]), np.concatenate(LABELS) > 0
    graphs = MaxEnDNet(1, prior="laplace", shrinkage=4, **TIGHT).fit(X[:, None], y[:, None])
    flat = MEDClassifier(1, prior="laplace", shrinkage=4, margin=0.5, **TIGHT).fit(X, y)
    assert graphs.objective_ == pytest.approx(2 * flat.objective_, rel=2e-4)
    assert graphs.coef_variance_[1] == pytest.approx(flat.coef_variance_[0], abs=0.02)


def test_the_dual_never_falls_nor_passes_the_primal():
    batch, rng = read_graphs(TREES, 1.0), np.random.default_rng(0)
    problem = structured.Problem(batch.forest(np.array([0, 20]), 3), batch.features, 2, 3)
    truth, step, duals, primals = problem.indicator(np.concatenate(LABELS)), None, [], []
    for _ in range(30):
        step = structured.solve(
            problem,
            truth,
            1 - truth.nodes,
            1.0,
            Gaussian(),
            rng=rng,
            start=step,
            tol=0,
            max_passes=1,
        )
        weights = problem.statistics(truth) - problem.statistics(step.marginals)
        duals.append(np.vdot(step.marginals.nodes, 1 - truth.nodes) - weights @ weights / 2)
        primals.append(step.objective)
    assert np.diff(duals).min() >= 0
    assert duals[0] < duals[-1] <= min(primals) < 1.2 * duals[-1]


def test_every_spelling_of_a_chain_gives_one_model():
    chains = [tree.features for tree in TREES]
    pairs = [(x, [(k, k + 1) for k in range(len(x) - 1)][::-1]) for x in chains]
    words = ["".join("abc"[k] for k in y) for y in LABELS]
    model = MaxEnDNet(random_state=0).fit(chains, LABELS)
    for X in (pairs, [sparse.csr_matrix(x) for x in chains], [x.tolist() for x in chains]):
        assert clone(model).fit(X, words).edge_coef_ == pytest.approx(model.edge_coef_)


@pytest.mark.parametrize("competitor", ["free", "shared"])
def test_one_hidden_state_is_maxendnet(competitor):
    """The edge from the twin plays the part of the intercept."""
    plain = MaxEnDNet(edge_scale=2, **TIGHT).fit(TREES, LABELS)
    hidden = PoMEN(1, competitor=competitor, edge_scale=2, fit_intercept=False, **TIGHT)
    hidden.fit(TREES, LABELS)
    assert hidden.objective_ == pytest.approx(plain.objective_, rel=2e-4)
    assert hidden.coef_ == pytest.approx(plain.coef_, abs=0.01)
    assert hidden.edge_coef_[0, "hidden", "label"][0] == pytest.approx(plain.intercept_, abs=0.01)


def joint_score(model, graph, states):
    """Without the hidden nodes' own features."""
    ends, labels = np.where(graph.hidden, "hidden", "label"), states[2:]
    nodes = graph.features[2:] @ model.coef_.T + model.intercept_
    return nodes[np.arange(len(labels)), labels].sum() + sum(
        model.edge_coef_[kind, ends[a], ends[b]][states[a], states[b]]
        for (a, b), kind in zip(graph.edges, graph.edge_types, strict=True)
    )


def test_free_objective_matches_enumeration():
    partial = [[None, *y[1:]] if len(y) > 3 else y for y in LABELS]
    model, loss = PoMEN(C=1, edge_scale=1, random_state=0).fit(PARTLY_HIDDEN, partial), 0
    own = model._weights.reshape(-1, 3)[3:6]
    for graph, y in zip(PARTLY_HIDDEN, partial, strict=True):
        hidden = (graph.features[:2] @ own[:2] + own[2])[:, :2] + np.log(graph.hidden_prior)
        scores, wrong = np.transpose(
            [
                (
                    joint_score(model, graph, z) + hidden[[0, 1], z[:2]].sum(),
                    sum(a not in (None, b) for a, b in zip(y, z[2:], strict=True)),
                )
                for z in labellings(graph)
            ]
        )
        loss += np.max(scores + wrong) - scores[wrong == 0].max()
        found = np.append(model.predict_hidden([graph])[0], model.predict([graph])[0])
        assert np.array_equal(found, list(labellings(graph))[scores.argmax()])
    assert model.competitor_ == "free"
    assert model.objective_ == pytest.approx(model._weights @ model._weights / 2 + loss)


def best_joint_q(model, graph, y):
    """min KL(q || p0) + C slack over all distributions of the two hidden nodes together."""
    scores = np.reshape([joint_score(model, graph, z) for z in labellings(graph)], (4, -1))
    wrong = np.array([np.sum(z[2:] != y) for z in labellings(graph)])[: scores.shape[1]]
    lead, p0 = scores[:, wrong == 0] - scores, np.outer(*graph.hidden_prior).ravel()
    return minimize(
        lambda x: rel_entr(x[:4], p0).sum() + model.C * x[4],
        np.append(p0, 10),
        method="SLSQP",
        bounds=[(1e-12, None)] * 4 + [(0, None)],
        constraints=[
            {"type": "eq", "fun": lambda x: x[:4].sum() - 1},
            {"type": "ineq", "fun": lambda x: x[:4] @ lead - wrong + x[4]},
        ],
    ).fun


def test_shared_hidden_step_matches_a_generic_optimiser():
    model = PoMEN(C=1, random_state=0).fit(PARTLY_HIDDEN, LABELS)
    batch = read_graphs(PARTLY_HIDDEN, 1.0)
    log_prior = np.log(batch.hidden_prior)
    variant = SharedCompetitor(batch, log_prior, NetworkSizes(3, 3, 2, np.unique(batch.edge_kinds)))
    log_q, values = variant.update_hidden(log_prior, model._weights, np.concatenate(LABELS), 1.0)
    best = [best_joint_q(model, *example) for example in zip(PARTLY_HIDDEN, LABELS, strict=True)]
    assert model.competitor_ == "shared"
    assert np.abs(log_q - log_prior).max() > 0.5
    assert values == pytest.approx(best, abs=0.02)
    assert np.diff(model.history_).max() <= 1e-9


CORNERS = RNG.choice([-1, 1], (300, 2))
POINTS, XOR = (CORNERS + 0.3 * RNG.normal(size=(300, 2)))[:, None], CORNERS[:, :1] * CORNERS[:, 1:]


def xor_accuracy(model, X):
    return model.fit(X[:100], XOR[:100]).score(X[100:], XOR[100:])


def test_hidden_states_solve_xor():
    assert xor_accuracy(MaxEnDNet(random_state=0), POINTS) < 0.7
    for competitor in ("free", "shared"):
        assert (
            xor_accuracy(PoMEN(4, competitor=competitor, n_init=2, random_state=0), POINTS) > 0.95
        )


def test_a_hidden_root_without_features_ties_its_leaves():
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=(400, 1)).repeat(6, axis=1)
    leaves = np.eye(3)[y] + rng.normal(size=(400, 6, 3))
    alone, spokes = [(x, []) for x in leaves], [(0, k) for k in range(1, 7)]
    stars = [Graph(np.vstack([np.zeros(3), x]), spokes, hidden=[0]) for x in leaves]
    assert MaxEnDNet(random_state=0).fit(alone[:200], y[:200]).score(alone[200:], y[200:]) < 0.7
    model = PoMEN(n_init=3, random_state=0).fit(stars[:200], y[:200])
    assert model.score(stars[200:], y[200:]) > 0.85
    with pytest.raises(RegBayesError, match="no prior can be fitted"):
        PoMEN(competitor="shared").fit(stars, y)


def test_the_shared_competitor_needs_an_informative_prior():
    told = np.where(POINTS.prod(axis=2) > 0, 0.9, 0.1)
    informed = [Graph(x, hidden_prior=[[p, 1 - p]]) for x, (p,) in zip(POINTS, told, strict=True)]
    flat = [Graph(x, hidden_prior=[[0.5, 0.5]]) for x in POINTS]
    assert xor_accuracy(PoMEN(C=1, random_state=0), informed) > 0.95
    assert xor_accuracy(PoMEN(C=1, max_rounds=100, random_state=0), flat) < 0.7


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (MaxEnDNet(prior="laplace"), TREES),
        (PoMEN(4), TREES),
        (PoMEN(2, competitor="shared", prior="laplace"), TREES),
        (PoMEN(), PARTLY_HIDDEN),
    ],
)
def test_saving_seeds_and_search(model, X, tmp_path):
    with pytest.raises(NotFittedError):
        model.predict(X)
    model = clone(model).set_params(random_state=0).fit(X, LABELS)
    model.save(tmp_path / "a")
    loaded = load(tmp_path / "a")
    np.testing.assert_equal(vars(loaded), vars(model))
    np.testing.assert_equal(loaded.predict(X), model.predict(X))
    loaded.fit(X, LABELS).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    search = GridSearchCV(model, {"C": [None]}, cv=2).fit(X * 2, LABELS * 2)
    assert search.best_score_ == model.score(X, LABELS)

    model._weights = model._weights[:-3]
    model.save(tmp_path / "a")
    with pytest.raises(ModelFileError):
        load(tmp_path / "a")


THREE = np.eye(3)


@pytest.mark.parametrize("kind", [MaxEnDNet, PoMEN])
@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([THREE, (THREE, [(0, 1), (1, 2), (2, 0)])], ["aba"] * 2, r"X\[1\] has a cycle.* 0, 1, 2"),
        ([(THREE, [(0, 1), (1, 0)])], ["aba"], "cycle, among nodes 0, 1\\."),
        ([(THREE, [(2, 2)])], ["aba"], "cycle, among nodes 2"),
        ([(THREE, [(0, 3)])], ["aba"], "edges must hold whole numbers from 0 to 2"),
        ([(THREE, [0, 1])], ["aba"], "not pairs of nodes"),
        ([Graph(THREE, edge_types=[0])], ["aba"], "2 edges, but edge_types"),
        (THREE, "aba", r"X\[0\]: its features have shape \(3,\)"),
        ([THREE, np.eye(2)], ["aba", "ab"], "2 features, where 3 are expected"),
        ([THREE * np.nan], ["aba"], "NaN"),
        ([THREE], [[0, 1, np.nan]], "NaN"),
        ([THREE], [[0, 1, 0.5]], "all text or all whole numbers"),
        ([THREE], [[0, 1, "a"]], "all text or all whole numbers"),
        ([THREE], ["ab"], r"y\[0\] has shape \(2,\), but X\[0\] has 3 nodes"),
        ([THREE], ["aba", "aba"], "1 examples, but y has 2"),
        ([THREE], ["aaa"], "one class only, 'a'"),
        ([], [], "not empty"),
    ],
)
def test_bad_input_names_its_cause(kind, X, y, cause):
    with pytest.raises(RegBayesError, match=cause):
        kind().fit(X, y)


def test_what_a_model_cannot_use_is_refused():
    with pytest.raises(RegBayesError, match="need PoMEN"):
        MaxEnDNet().fit(PARTLY_HIDDEN, LABELS)
    with pytest.raises(RegBayesError, match="need competitor='free'"):
        PoMEN(competitor="shared").fit([THREE], [[0, 1, None]])
    with pytest.raises(RegBayesError, match=r"type 7 from a label to a label, and the training"):
        MaxEnDNet().fit([THREE], ["aba"]).predict([Graph(THREE, edge_types=[0, 7])])
    with pytest.raises(RegBayesError, match="both training and prediction"):
        PoMEN().fit([Graph(THREE, hidden_prior=THREE)], ["aba"]).predict([THREE])
    with pytest.warns(ConvergenceWarning, match="duality gap is"):
        MaxEnDNet(10, max_iter=1).fit(TREES, LABELS)
