from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit
from sklearn.datasets import load_digits
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from regbayes import InfiniteLatentSVM, MultiTaskInfiniteLatentSVM, load
from regbayes.latent.buffet import IndianBuffet, expected_logs, second_moment, sweep
from regbayes.latent.factors import FactorModel
from regbayes.latent.shared_projection import SharedProjection, TaskPredictors
from regbayes.latent.targets import read_targets
from regbayes.solvers.losses import hinge


class FlatPrior:
    """Takes the sticks and the entropy out of J, which leaves the likelihood."""

    def fit(self, shares):
        return np.zeros(shares.shape[1]), 0.0


def test_the_bound_on_a_feature_being_off_is_below_monte_carlo():
    a, b = np.array([3.0, 8, 2, 5]), np.array([1.0, 2, 4, 1])
    pi = np.cumprod(np.random.default_rng(0).beta(a, b, (100_000, 4)), axis=1)
    log_on, log_off, _ = expected_logs(a, b)
    assert log_on == pytest.approx(np.log(pi).mean(axis=0), abs=0.01)
    slack = np.log1p(-pi).mean(axis=0) - log_off
    assert slack[0] == pytest.approx(0, abs=0.01)
    assert np.all((slack[1:] > 0) & (slack[1:] < 0.4))


def test_one_stick_gives_the_exact_beta_bernoulli_evidence():
    shares = (np.arange(10) < 3)[:, None] * 1.0
    evidence = stats.betabinom(10, 2, 1).pmf(3) / 120
    assert IndianBuffet(1, 2.0).fit(shares)[1] == pytest.approx(-np.log(evidence))


def test_the_second_moment_against_enumeration():
    shares = np.random.default_rng(0).random((2, 3))
    states = np.reshape(list(product([0, 1], repeat=6)), (-1, 2, 3))
    expected = sum(np.where(z, shares, 1 - shares).prod() * z.T @ z for z in states)
    assert second_moment(shares) == pytest.approx(expected)


@pytest.mark.parametrize("is_multi_task", [False, True])
def test_a_logit_is_minus_the_slope_of_the_likelihood(is_multi_task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 12)) + 2 * rng.normal(size=(40, 1))
    shares = rng.uniform(0.1, 0.9, (12 if is_multi_task else 40, 2))
    model = (
        SharedProjection(X, FlatPrior(), 0.5, None)
        if is_multi_task
        else FactorModel(X / 4 + shares @ rng.normal(size=(2, 12)), FlatPrior())
    )
    state, move = model.evaluate(shares), np.zeros_like(shares)
    move[3, 0] = 1e-5
    slope = (
        model.evaluate(shares + move).objective - model.evaluate(shares - move).objective
    ) / 2e-5
    potentials = state[1:3] if is_multi_task else state.factors.potentials(model.X)
    assert logit(sweep(shares, *potentials)[3, 0]) == pytest.approx(-slope, rel=0.01)


@pytest.mark.parametrize("n_features", [4, 8])
def test_planted_features_and_their_number_are_found(n_features):
    rng = np.random.default_rng(n_features)
    has, parts = rng.random((300, n_features)) < 0.35, (rng.random((n_features, 36)) < 0.3) * 1.0
    X, y = has @ parts + rng.normal(0, 0.4, (300, 36)), has[:, 0] & has[:, 1]
    model = InfiniteLatentSVM(30, random_state=0).fit(X[:200], y[:200])
    assert model.n_components_ == n_features
    assert np.corrcoef(parts, model.components_)[:n_features, n_features:].max(1).min() > 0.95
    assert model.score(X[200:], y[200:]) > 0.95
    assert np.all(np.diff(model.history_) <= 0)


def test_random_labels_do_not_leak_into_training_accuracy():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)), rng.integers(2, size=200)
    assert InfiniteLatentSVM(4, C=10, random_state=0).fit(X, y).score(X, y) < 0.65


def test_with_the_projection_fixed_the_tasks_are_independent_svms():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    signs = np.sign(X[:, :2] + rng.normal(size=(120, 2)))
    model = SharedProjection(
        X, IndianBuffet(3, 1.0), 1.0, TaskPredictors(np.zeros(120, int), hinge(signs, 0.1), rng)
    )
    for weights, y in zip(model.evaluate(np.eye(3)).solution.weights[0], signs.T, strict=True):
        peer = LinearSVC(C=0.1, loss="hinge", tol=1e-6, max_iter=100_000).fit(X, y)
        assert weights == pytest.approx(np.r_[peer.coef_[0], peer.intercept_], abs=0.03)


def test_tasks_that_share_inputs_select_them_and_drop_spare_features(tmp_path):
    rng = np.random.default_rng(0)
    X, task = rng.normal(size=(900, 12)), np.arange(900) % 15
    sums = np.column_stack([X[:, :3].sum(axis=1), X[:, 3:6].sum(axis=1)])
    y = 50 + np.sum(sums * rng.normal(size=(15, 2))[task], axis=1) + rng.normal(0, 0.3, 900)
    names = np.char.add("t", task.astype(str))
    model = MultiTaskInfiniteLatentSVM(regression=True, C=1, random_state=0)
    model.fit(X[:600], y[:600], tasks=names[:600]).save(tmp_path / "m")
    assert load(tmp_path / "m").score(X[600:], y[600:], tasks=names[600:]) > 0.9
    assert model.n_components_ < 30
    usage = model.components_.sum(axis=0)
    assert usage[:6].min() > usage[6:].max()
    assert np.all(np.diff(model.history_) <= 0)
    with pytest.raises(ValueError, match="belonged to the task new"):
        model.predict(X[:1], tasks=["new"])
    with pytest.raises(ValueError, match="Give tasks= both"):
        model.predict(X)


def test_rows_that_are_no_sum_of_parts_are_classified_as_well_as_by_a_linear_svm():
    X, y = load_digits(return_X_y=True)
    training, test = (X[:1200:4], y[:1200:4]), (X[1200:], y[1200:])
    model = InfiniteLatentSVM(random_state=0).fit(*training)
    assert model.n_components_ > X.shape[1]
    assert model.score(*test) >= LinearSVC(C=0.001, dual=False).fit(*training).score(*test)
    scores = model.transform(test[0]) @ model.coef_.T + model.intercept_
    assert model.decision_function(test[0]) == pytest.approx(scores)


def test_few_rows_and_a_low_price_leave_a_feature_for_each_label():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 20)) + np.repeat(rng.normal(0, 0.5, (400, 4)), 5, axis=1)
    Y = (X.reshape(400, 4, 5).sum(axis=2) > 0).astype(int)
    model = MultiTaskInfiniteLatentSVM(C=0.1, random_state=0).fit(X[:100], Y[:100])
    assert model.n_components_ == 4
    assert model.score(X[100:], Y[100:]) > 0.72  # one feature gives 0.68


def test_balanced_labels_are_weighted_as_in_scikit_learn():
    Y = (np.random.default_rng(0).random((50, 2)) < [0.2, 0.7]).astype(float)
    Y[:10, 0] = np.nan
    targets, signs = read_targets(Y, 50, several=True)
    loss = targets.loss(signs, 3.0, 1.0, balance=0.5)
    for price, y in zip((loss.high - loss.low).T, Y.T, strict=True):
        known = ~np.isnan(y)
        assert price[known] == pytest.approx(3 * compute_sample_weight("balanced", y[known]) ** 0.5)
        assert not price[~known].any()


def test_a_rare_label_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 4))
    Y = (X[:, :2] + rng.normal(0, 0.7, (800, 2)) > [0, 1.5]).astype(int)
    models = [
        MultiTaskInfiniteLatentSVM(4, random_state=0, **x) for x in ({"label_balance": 0}, {})
    ]
    plain, default = (x.fit(X[:400], Y[:400]).predict(X[400:])[:, 1] for x in models)
    assert f1_score(Y[400:, 1], default) > f1_score(Y[400:, 1], plain) + 0.2


def test_one_input_still_gets_a_feature_that_varies():
    X = np.arange(30.0)[:, None]
    assert InfiniteLatentSVM(random_state=0).fit(X, X[:, 0] > 14).score(X, X[:, 0] > 14) > 0.9
