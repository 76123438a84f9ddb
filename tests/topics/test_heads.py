"""The heads' updates against enumeration, quadrature and scikit-learn."""

from itertools import product

import numpy as np
import pytest
from corpora import atoms_of
from enumeration import log_lda
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC, LinearSVR

from regbayes.constraints.contract import Layout
from regbayes.heads.expected_loss import ExpectedLossHead, GaussianHead, SampledHead
from regbayes.heads.expected_margin import ExpectedMarginHead
from regbayes.heads.targets import Targets
from regbayes.inference.gibbs import Gibbs
from regbayes.inference.loop import run
from regbayes.inference.state import Priors, State
from regbayes.runtime.threads import Threads

K, ALPHA, BETA = 2, 0.5, 0.4
RANDOM = np.random.default_rng(0)
Z = RANDOM.dirichlet(np.full(3, 0.5), 60)
NUMBERS = Z @ [2.0, -1, 0] + RANDOM.normal(0, 0.3, 60)
SIGNS = np.sign(NUMBERS)


def targets_of(y, kind, margin, C=2.0):
    values = np.reshape(y, (len(y), -1)).astype(float)
    return Targets(values, np.full(values.shape, C), kind, margin)


def settle(head, n_rounds=60):
    return [head.refit(Z) for _ in range(n_rounds)][-1]


@pytest.mark.parametrize(("y", "kind"), [(SIGNS, "signs"), (NUMBERS, "numbers")])
def test_the_potential_and_covariance_equal_enumeration(y, kind):
    """Documents of four tokens, each drawn from the document's shares."""
    head = ExpectedLossHead(targets_of(y, kind, 0.5), np.full(60, 4.0), 3)
    potential, mean = settle(head, 200), head.coefficients[0]
    second = np.outer(mean, mean) + head.covariance[0]
    topics = np.array(list(product(range(3), repeat=4)))
    z, probability = np.eye(3)[topics].mean(axis=1), Z[:, topics].prod(axis=2)
    square = np.einsum("ak,kl,al->a", z, second, z)
    a, b = head.bound(0, Z @ mean, probability @ square - (Z @ mean) ** 2)

    precision = np.eye(3) + np.einsum("d,da,ak,al->kl", a, probability, z, z)
    np.testing.assert_allclose(head.covariance[0] @ precision, np.eye(3), atol=1e-6)
    gain = b[:, None] * (z @ mean) - a[:, None] * square / 2
    given_first = (Z[:, topics[:, 1:]].prod(axis=2) * gain) @ np.eye(3)[topics[:, 0]]
    np.testing.assert_allclose(np.diff(potential), np.diff(given_first), atol=1e-6)


def test_the_bound_on_the_hinge_never_rises():
    head, values = ExpectedLossHead(targets_of(SIGNS, "signs", 3.0), np.full(60, 1e12), 3), []
    for _ in range(15):
        head.refit(Z)
        mean, covariance = head.coefficients[0], head.covariance[0]
        kl = (np.trace(covariance) + mean @ mean - np.linalg.slogdet(covariance)[1]) / 2
        slack = 3 - SIGNS * (Z @ mean)
        variance = np.einsum("dk,kl,dl->d", Z, covariance, Z)
        values.append(kl + (slack + np.sqrt(slack**2 + variance)).sum())
    assert (np.diff(values) < 1e-9).all()
    assert values[-1] < values[0]


def test_flipping_the_labels_flips_the_coefficients():
    heads = [
        ExpectedLossHead(targets_of(y, "signs", 3.0), np.full(60, 9), 3) for y in (SIGNS, -SIGNS)
    ]
    np.testing.assert_allclose(*map(settle, heads))
    np.testing.assert_allclose(heads[0].coefficients, -heads[1].coefficients)


def test_slda_is_ridge_regression_for_long_documents():
    head = GaussianHead(targets_of(NUMBERS, "numbers", 0, C=1), np.full(60, 1e12), 3)
    settle(head)
    mean, covariance = head.coefficients[0], head.covariance[0]
    noise = np.mean((NUMBERS - Z @ mean) ** 2 + np.einsum("dk,kl,dl->d", Z, covariance, Z))
    np.testing.assert_allclose(
        mean, Ridge(noise, fit_intercept=False).fit(Z, NUMBERS).coef_, atol=1e-6
    )


EXACT = {"C": 2.0, "fit_intercept": False, "tol": 1e-8, "max_iter": 100_000, "random_state": 0}


@pytest.mark.parametrize(
    ("targets", "svm", "y"),
    [
        (targets_of(SIGNS, "signs", 1), LinearSVC(loss="hinge", **EXACT), SIGNS),
        (targets_of(NUMBERS, "numbers", 0.1), LinearSVR(epsilon=0.1, **EXACT), NUMBERS),
        (
            targets_of(2 * np.eye(3)[Z.argmax(axis=1)] - 1, "classes", 1),
            LinearSVC(multi_class="crammer_singer", **EXACT),
            Z.argmax(axis=1),
        ),
    ],
)
def test_the_expected_margin_head_is_an_svm_on_frozen_topics(targets, svm, y):
    head = ExpectedMarginHead(targets, np.full(60, 9), 3, np.random.default_rng(0))
    settle(head, 5)
    np.testing.assert_allclose(head.coefficients.ravel(), svm.fit(Z, y).coef_.ravel(), atol=0.08)


@pytest.mark.parametrize(
    ("y", "kind", "margin"), [([1, -1], "signs", 2), ([1.5, -1], "numbers", 0.1)]
)
def test_the_sampler_against_enumeration_and_quadrature(y, kind, margin):
    corpus, C = atoms_of(["cat dog cat", "dog vet"])[1].corpus, 6.0
    topics = np.array(list(product(range(K), repeat=5)))
    grid = np.array(list(product(np.linspace(-6, 6, 121), repeat=K)))
    z = np.stack([np.eye(K)[topics[:, part]].mean(axis=1) for part in (slice(3), slice(3, 5))], 1)
    score = np.einsum("adk,gk->agd", z, grid)
    loss = margin - score * y if kind == "signs" else np.abs(score - y) - margin
    logs = log_lda(corpus, topics, (K, ALPHA, BETA))[:, None] - (grid**2).sum(1) / 2
    logs -= C * np.maximum(loss, 0).sum(2)
    p = softmax(logs)
    exact = [*np.einsum("ag,agd->d", p, score), p.sum(axis=1) @ (topics[:, 1] == topics[:, 3])]

    random, draws = np.random.default_rng(0), []
    head = SampledHead(targets_of(y, kind, margin, C), corpus.lengths, K, False, 1, random)
    state = State(Layout(corpus, [], all_private=True), Priors(K, ALPHA, BETA), Threads())
    sampler = Gibbs(state, 4000, random)

    def record(*_):
        scores = head.quadratic.total[:, 0] / corpus.lengths
        draws.append([*scores, sampler.topic[1] == sampler.topic[3]])

    run(sampler, [head], 4000, None, record)
    batches = np.reshape(draws, (20, 200, 3)).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / np.sqrt(20)
    assert (np.abs(batches.mean(axis=0) - exact) < 4 * error).all()
    assert error.max() < 0.05
