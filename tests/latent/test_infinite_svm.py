import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from regbayes import InfiniteSVM, load
from regbayes.latent.clustering import Clustering
from regbayes.latent.experts import Experts
from regbayes.solvers.losses import crammer_singer

RNG = np.random.default_rng(0)
CLUSTER, NOISE = RNG.integers(4, size=600), RNG.normal(size=(600, 2))
X = 8 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[CLUSTER] + NOISE
Y = (np.sum(NOISE * np.array([[1, 1], [-1, 1], [0, -1], [-1, 0]])[CLUSTER], axis=1) > 0) * 1


def test_one_component_is_a_linear_svm():
    y = CLUSTER % 3
    ours = InfiniteSVM(1, C=0.1, random_state=0).fit(X, y)
    peer = LinearSVC(C=0.1, multi_class="crammer_singer", tol=1e-6).fit(scale(X), y)
    assert ours.decision_function(X) == pytest.approx(peer.decision_function(scale(X)), abs=0.05)


def test_one_component_gives_the_exact_evidence():
    x = scale(X[:30, :1])
    state = Clustering(x, 1.0, [], 1.0).evaluate(np.ones((30, 1)))
    marginal = stats.multivariate_t(shape=0.5 * (np.eye(30) + 1 / 0.1), df=2)
    assert -state.objective == pytest.approx(marginal.logpdf(x[:, 0]))


def test_without_labels_it_is_a_dirichlet_process_mixture():
    ours = InfiniteSVM(random_state=0).fit(X)
    peer = BayesianGaussianMixture(n_components=4, covariance_type="diag", random_state=0).fit(X)
    assert adjusted_rand_score(ours.predict(X), peer.predict(X)) > 0.99
    assert ours.weights_[:4] == pytest.approx(np.sort(peer.weights_)[::-1], abs=0.01)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_learns_a_rule_per_cluster(kernel):
    model = InfiniteSVM(kernel=kernel, n_init=1, random_state=0).fit(X[:400], Y[:400])
    assert model.score(X[400:], Y[400:]) > 0.92
    assert np.all(np.diff(model.history_) <= 0)


def test_labels_move_the_gate_to_where_the_rule_changes():
    rows = np.random.default_rng(0).normal(size=(700, 2))
    y = (rows[:, 1] > 0) == (rows[:, 0] > 0.5)
    rows[:, 0] += 1.5 * np.sign(rows[:, 0])  # the clusters part at 0, and the rule changes beyond
    model = InfiniteSVM(2, C=4, margin=4, n_init=1, random_state=0)
    assert model.fit(rows[:300], y[:300]).score(rows[300:], y[300:]) > 0.96
    model.set_params(feedback=False)
    assert model.fit(rows[:300], y[:300]).score(rows[300:], y[300:]) < 0.88


def test_rules_hold_under_feedback():
    pair = np.flatnonzero(CLUSTER == 0)[:2]
    model = InfiniteSVM(4, n_init=1, random_state=0).fit(X[:200], Y[:200], cannot_link=[pair])
    assert model.labels_[pair[0]] != model.labels_[pair[1]]


def test_features_and_kernel_agree_and_the_pull_is_the_slope():
    rng = np.random.default_rng(1)
    rows, shares = rng.normal(size=(12, 3)), softmax(rng.normal(size=(12, 2)), axis=1)
    loss = crammer_singer(np.arange(12) % 3, 3, 1.0)
    explicit, kernel = Experts(rows, False, loss, rng), Experts(rows @ rows.T, True, loss, rng)
    solution = explicit.solve(shares, None)
    assert kernel.solve(shares, None).objective == pytest.approx(solution.objective, rel=2e-3)

    def dual(shares):  # but for a term without the shares
        gram = (shares @ shares.T) * (rows @ rows.T)
        return -np.vdot(solution.multipliers, gram @ solution.multipliers) / 2

    move = 1e-4 * rng.normal(size=shares.shape)
    slope = (dual(shares + move) - dual(shares - move)) / 2
    for experts in (explicit, kernel):
        assert -np.vdot(experts.negative_gradient(shares, solution), move) == pytest.approx(slope)


@pytest.mark.parametrize("side", [0, 1])
def test_links_choose_between_two_equal_clusterings(side, tmp_path):
    truth = [CLUSTER // 2, CLUSTER % 2][side]
    right = [(np.flatnonzero(truth == k)[:8], [1, 0.95, 0.98]) for k in (0, 1)]
    scattered = (np.arange(8), [0.05, 0.3, 0.55, 0.75, 1.0])
    model = InfiniteSVM(2, random_state=0).fit(X, must_link=[*right, scattered])
    assert adjusted_rand_score(truth, model.predict(X)) > 0.95
    assert model.rules_.status.tolist() == ["held", "held", "set_aside"]
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").rules_.equals(model.rules_)


def test_a_rule_is_met_just_as_far_as_it_is_believed():
    pair = np.flatnonzero(CLUSTER == 0)[:2]
    for belief in (0.3, 0.8):
        model = InfiniteSVM(4, random_state=0).fit(X, cannot_link=[(pair, belief)])
        assert model.rules_.satisfaction[0] == pytest.approx(belief, abs=0.02)
    cheap = InfiniteSVM(4, link_penalty=0.1, random_state=0).fit(X, cannot_link=[pair])
    assert cheap.rules_.status[0] == "strained"
