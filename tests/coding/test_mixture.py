"""The compiled passes of the coder, against dense NumPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

from regbayes.coding.subject.mixture import fit_mixture
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import load, log, store


def test_the_lanes_logarithm():
    @jit
    def take_logs(rows):
        for i in range(len(rows)):
            store(rows, i, 0, log(load(rows, i, 0)))

    rows = np.geomspace(1e-30, 1e30, 8000, dtype=np.float32).reshape(-1, 8)
    expected = np.log(rows, dtype=float)
    take_logs(rows)
    np.testing.assert_allclose(rows, expected, rtol=2e-7, atol=2e-6)


def dense_mixture(features, guess, n_rounds):
    """Each document is scored by counts that are summed again without it."""
    log_prior = np.log((guess.sum(0) + 0.5) / (guess.sum() + 0.5 * guess.shape[1]))
    members = guess
    for _ in range(n_rounds + 1):
        members = np.where(members > 0.01, members, 0)
        counts = features.T @ members
        overall = counts.sum(0) / counts.sum()
        spread = (counts + 0.5 * overall) / (counts.sum(1, keepdims=True) + 0.5)
        importance = (spread * np.log(spread / overall)).sum(1)
        rows = features * importance
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        counts = rows.T @ members
        smoothing = 0.1 * counts.sum(0) / counts.sum(0).mean()
        size = (counts + smoothing).sum(0)
        others = (np.delete(rows, d, 0).T @ np.delete(members, d, 0) for d in range(len(rows)))
        fit = [row @ np.log((x + smoothing) / size) for row, x in zip(rows, others, strict=True)]
        members = softmax(1.5 * np.array(fit) + log_prior, axis=1)
    return importance, np.log((counts + smoothing) / size)


@pytest.mark.parametrize("n_classes", [3, 11])
def test_the_mixture_leaves_each_document_out(n_classes):
    random = np.random.default_rng(0)
    features = random.poisson(0.4, (60, 40)).astype(np.float32)
    guess = random.dirichlet(np.full(n_classes, 0.1), 60) * (random.random((60, 1)) < 0.7)
    mixture = fit_mixture(sparse.csr_array(features), guess, np.zeros_like(guess), n_rounds=2)
    importance, log_profile = dense_mixture(features.astype(float), guess, n_rounds=2)
    np.testing.assert_allclose(mixture.importance, importance, atol=1e-5)
    np.testing.assert_allclose(mixture.log_profile, log_profile, atol=1e-3)
