from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln, logsumexp
from sklearn.svm import LinearSVC

from regbayes import UpstreamSceneClassifier
from regbayes.latent import scenes
from regbayes.latent.images import from_counts, from_regions
from regbayes.solvers.losses import crammer_singer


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
    model = scenes.SceneModel(images, y, [slice(0, 4)], 0.01, rng, crammer_singer(y, 3, 0.1))
    peer = LinearSVC(C=0.1, multi_class="crammer_singer", tol=1e-6).fit(features, y)
    assert model.start(2, 3).solution.weights[:, :3] == pytest.approx(peer.coef_, abs=0.03)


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
    assert np.all(np.diff(model.history_) <= 0)
    assert model.object_shares(images).sum(axis=1) == pytest.approx(1)
