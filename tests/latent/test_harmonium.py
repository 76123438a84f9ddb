from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from regbayes import MaxMarginHarmonium
from regbayes.latent.harmonium_energy import fill_in
from regbayes.solvers.losses import crammer_singer, insensitive


def test_one_real_view_gives_the_principal_subspace():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(1500, 8))
    values, vectors = np.linalg.eigh(np.corrcoef(X.T))
    W = MaxMarginHarmonium(2, random_state=0).fit(X).components_
    squares = np.linalg.svd(W, compute_uv=False) ** 2
    assert squares == pytest.approx(1 - values[:-2].mean() / values[:-3:-1], abs=0.03)
    assert np.linalg.norm(W @ vectors[:, :-2]) < 0.1


def test_binary_units_come_near_the_true_likelihood_by_enumeration():
    rng, states = np.random.default_rng(0), np.array(list(product([0.0, 1.0], repeat=6)))

    def log_p(W, biases, centre, spread):
        energy = states @ biases + np.sum(((states - centre) / spread @ W) ** 2, axis=1) / 2
        return energy - logsumexp(energy)

    truth = log_p(np.array([[1, 1, 1, -1, -1, 0.0]]).T, np.zeros(6), 0.5, 1)
    X = states[rng.choice(64, 1500, p=np.exp(truth))]
    model = MaxMarginHarmonium(1, max_iter=20, random_state=0).fit(X)
    assert np.exp(truth) @ (truth - log_p(*model._energy[:4])) < 0.02
    assert np.exp(truth) @ (truth + np.log(64)) > 0.2


@pytest.mark.parametrize(
    "loss", [crammer_singer([0, 2, -1, 1], 3, 2.0), insensitive([3, -3, np.nan, 1], 2.0, 0.1)]
)
def test_the_pull_is_minus_the_slope(loss):
    scores, move = np.random.default_rng(0).normal(size=(2, *loss.shape))
    slope = (loss.primal(scores + 1e-6 * move) - loss.primal(scores)) / 1e-6
    assert -np.vdot(loss.negative_gradient(np.arange(4), scores), move) == pytest.approx(
        slope, rel=1e-4
    )


def test_filling_in_is_ridge_regression():
    X = np.random.default_rng(0).normal(size=(50, 4))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    filled = fill_in(np.where(np.arange(4) < 2, X, np.nan), X.T @ X / 50)
    assert filled[:, 2:] == pytest.approx(Ridge(5).fit(X[:, :2], X[:, 2:]).predict(X[:, :2]))


def test_feedback_finds_a_weak_cause_that_likelihood_passes_over():
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, 600, 1))
    X = np.hstack([strong + 0.5 * rng.normal(size=(600, 6)), weak + rng.normal(size=(600, 3))])
    y = weak[:, 0] > 0
    model = MaxMarginHarmonium(1, random_state=0)
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.75
    assert model.set_params(feedback=False).fit(X[:400], y[:400]).score(X[400:], y[400:]) < 0.62


def test_views_predict_each_other_and_may_be_missing():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    tags = rng.random((400, 8)) < 0.1 + 0.8 * y[:, None]
    X = np.hstack([tags, 100 + 30 * y[:, None] + 10 * rng.normal(size=(400, 4))])
    holed = X.copy()
    holed[:50, :8] = holed[50:100, 8:] = np.nan
    model = MaxMarginHarmonium(2, views=[8, 4], C=1, random_state=0).fit(holed, y)
    assert model.score(holed[:100], y[:100]) > 0.95
    assert np.mean((model.predict_view(X, 0) - tags) ** 2) < 0.12  # the base rate gives 0.25
    assert np.std(model.predict_view(X, 1) - X[:, 8:]) < 12
    assert model.predict_view(holed[:50], 0) == pytest.approx(model.predict_view(X[:50], 0))
    with pytest.raises(ValueError, match="has no predictor"):
        model.set_params(C=0, max_iter=1).fit(X, y).predict(X)


@pytest.mark.parametrize("feedback", [True, False])
def test_a_wide_view_does_not_drown_a_narrow_one(feedback):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(600, 8)) @ rng.normal(size=(8, 60)) + 2 * rng.normal(size=(600, 60))
    narrow = rng.normal(size=(600, 2))
    X, y = np.hstack([wide, narrow]), narrow.sum(axis=1) > 0
    model = MaxMarginHarmonium(4, views=[60, 2], feedback=feedback, max_iter=10, random_state=0)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_it_keeps_up_with_a_linear_svm_on_few_units():
    pixels, y = load_digits(return_X_y=True)
    X = np.hstack([pixels[:, :32], pixels[:, 32:] > 7])
    X, X_new, y, y_new = train_test_split(X, y, train_size=500, random_state=0)
    peer = make_pipeline(StandardScaler(), LinearSVC(C=0.1)).fit(X, y)
    model = MaxMarginHarmonium(9, views=[32, 32], max_iter=10, random_state=0).fit(X, y)
    assert model.score(X_new, y_new) > peer.score(X_new, y_new) - 0.01


def test_a_view_that_the_others_say_little_about_gets_calibrated_probabilities():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=(1000, 1))
    tags = cause + 0.3 * rng.normal(size=(1000, 12)) > 0.8
    X = np.hstack([tags, cause + 2 * rng.normal(size=(1000, 1))])
    model = MaxMarginHarmonium(2, views=[12, 1], max_iter=20, random_state=0).fit(X)
    assert model.predict_view(X, 0).mean() == pytest.approx(tags.mean(), abs=0.04)
