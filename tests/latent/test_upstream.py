from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.special import digamma, gammaln, logsumexp
from sklearn.datasets import load_digits
from sklearn.svm import LinearSVC

from regbayes import UpstreamSceneClassifier
from regbayes.latent import scenes
from regbayes.latent.images import from_counts, from_regions
from regbayes.latent.scene_training import SceneTrainer


def test_the_bound_is_just_below_the_enumerated_likelihood():
    rng = np.random.default_rng(0)
    phi, alpha = rng.dirichlet(np.ones(4), 2), np.array([[3.0, 5.0], [6.0, 2.0]])
    regions = rng.poisson(0.7, (5, 4))
    bounds = scenes.infer(from_regions([regions], 0), phi, alpha).bound[0]
    for prior, bound in zip(alpha, bounds, strict=True):
        terms = [
            np.sum(regions * np.log(phi[list(objects)]))
            + np.sum(gammaln(prior + np.bincount(objects, minlength=2)) - gammaln(prior))
            for objects in product([0, 1], repeat=5)
        ]
        exact = logsumexp(terms) + gammaln(prior.sum()) - gammaln(prior.sum() + 5)
        assert exact - 0.25 < bound <= exact


def test_equal_priors_leave_an_svm_on_the_global_features():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    features = np.eye(3)[y] + rng.normal(size=(60, 3))
    images = from_counts(np.hstack([rng.poisson(2, (60, 4)), features]), 3)
    trainer = SceneTrainer(images, y, [slice(0, 4)], 0.01, 1.0, rng)
    state = next(trainer.with_margin(next(trainer.by_likelihood(2)), 1.0, 1))
    scale = np.sqrt(100 / 3)
    peer = LinearSVC(C=1 / 30, multi_class="crammer_singer", tol=1e-6, max_iter=10**5)
    peer.fit(scale * features, y)
    assert state.solution.weights[:, :3] == pytest.approx(scale * peer.coef_, abs=0.05)


def test_expected_log_shares_are_scipys():
    rng = np.random.default_rng(0)
    images = from_counts(rng.poisson([[0.0], [1], [500]], (3, 6)).astype(float), 0)
    found = scenes.infer(images, rng.dirichlet(np.ones(6), 3), np.array([[0.01, 1, 7]]))
    expected = digamma(found.gamma) - digamma(found.gamma.sum(axis=2, keepdims=True))
    assert found.log_shares == pytest.approx(expected, abs=1e-8)


def test_the_gradients_match_differences_of_the_objective():
    rng, y = np.random.default_rng(0), np.arange(12) % 3
    images = from_counts(rng.poisson(1 + 4 * np.eye(3, 5)[y]).astype(float), 0)
    trainer = SceneTrainer(images, y, [slice(0, 3), slice(3, 5)], 0.1, 5.0, rng)
    state = next(trainer.with_margin(next(trainer.by_likelihood(2)), 2.0, 1))
    state = state._replace(alpha=rng.uniform(1, 3, (3, 2)))
    state, *gradients = trainer.evaluate(state, 2.0, 300)
    for name, gradient in zip(["alpha", "phi"], gradients, strict=True):
        step, ends = 1e-3 * np.sign(gradient), []
        for moved in getattr(state, name) * np.exp([step, -step]):
            moved = trainer._normalise(np.log(moved)) if name == "phi" else moved
            ends.append(trainer.evaluate(state._replace(**{name: moved}), 2.0, 300)[0].objective)
        assert (ends[0] - ends[1]) / 2 == pytest.approx(np.vdot(gradient, step), rel=0.02)


def test_the_margin_gains_on_likelihood_when_images_have_thousands_of_words():
    X, y = load_digits(return_X_y=True)
    X, y = X[y >= 7], y[y >= 7]
    model = UpstreamSceneClassifier(10, n_em_iter=15, max_iter=20, random_state=0)
    joint, apart = (
        model.set_params(C=C).fit(10 * X[::2], y[::2]).score(10 * X[1::2], y[1::2])
        for C in (model.C, 0)
    )
    assert joint > 0.95 > apart + 0.05
    assert model.scene_priors_.min() >= 1


def test_counts_are_regions_of_one_word():
    counts, y = np.random.default_rng(0).poisson(2, (12, 5)), np.arange(12) % 2
    counts[3] = 0
    model = UpstreamSceneClassifier(2, C=0, n_em_iter=3, max_iter=1, random_state=0)
    scores = model.fit(sparse.csr_array(counts), y).decision_function(counts)
    regions = [np.repeat(np.eye(5), row, axis=0) for row in counts]
    assert model.fit(regions, y).decision_function(regions) == pytest.approx(scores)


@pytest.mark.parametrize("C", [0, 1])
def test_regions_and_global_features_each_tell_half(C):
    rng, y = np.random.default_rng(0), np.arange(160) % 4
    objects = np.array([[0.8, 0.1, 0.1, 0.9, 0.1], [0.1, 0.1, 0.8, 0.1, 0.9]])
    images = []
    for label in y:
        chosen = objects[rng.choice(2, 12, p=rng.dirichlet([[8, 1], [1, 8]][label % 2]))]
        regions = np.hstack([rng.multinomial(3, chosen[:, :3]), rng.multinomial(2, chosen[:, 3:])])
        images.append((regions, [rng.normal(500 * (label // 2), 100)]))
    model = UpstreamSceneClassifier(2, n_global_features=1, channels=[3, 2], C=C, random_state=0)
    model.fit(images[:100], y[:100])
    assert model.score(images[100:], y[100:]) > 0.9
    found = model.components_[np.argsort(-model.components_[:, 0])]
    assert found == pytest.approx(objects, abs=0.05)
    assert model.history_[-1] < model.history_[0]
    assert model.object_shares(images).sum(axis=1) == pytest.approx(1)
