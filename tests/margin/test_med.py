"""MEDClassifier against scikit-learn, generic optimisers and quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import make_circles, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from regbayes import MEDClassifier, ModelFileError, RegBayesError, load
from regbayes.solvers.laplace import Laplace

X, Y = make_classification(60, 5, n_informative=3, n_classes=3, random_state=0)
SIGNS = np.where(Y == 0, 1, -1)
TIGHT = {"tol": 1e-11, "max_iter": 10**5, "random_state": 0}
VARIANTS = [
    {},
    {"prior": "laplace"},
    {"loss": "margin_prior"},
    {"loss": "expected_hinge"},
    {"kernel": "rbf"},
    {"kernel": "poly", "loss": "expected_hinge"},
    {"kernel": 2.0 * Matern([1.0, 2, 3, 4, 5]) + WhiteKernel(0.1)},
]
APPROXIMATE = "it compares to 1e-7, finer than the default tol; a test below is exact"


def exemptions(model):
    exempt = {
        f"check_sample_weight_equivalence_on_{x}_data": APPROXIMATE for x in ("dense", "sparse")
    }
    if model.kernel == "precomputed":
        exempt["check_positive_only_tag_during_fit"] = "its kernel has a negative diagonal"
    return exempt


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [MEDClassifier(max_iter=50, **options) for options in VARIANTS[:5]]
    + [MEDClassifier(kernel="precomputed", max_iter=50)],
    expected_failed_checks=exemptions,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("options", VARIANTS[:6], ids=str)
def test_weights_are_repeats_and_sparse_is_dense(options):
    counts = np.arange(60) % 3
    weighted = MEDClassifier(**options, **TIGHT).fit(sparse.csr_array(X), SIGNS, counts)
    repeated = MEDClassifier(**options, **TIGHT).fit(X.repeat(counts, 0), SIGNS.repeat(counts))
    assert weighted.decision_function(X) == pytest.approx(repeated.decision_function(X), abs=1e-3)


@pytest.mark.parametrize(
    ("y", "options"), [(SIGNS, {"loss": "hinge"}), (Y, {"multi_class": "crammer_singer"})]
)
def test_gaussian_prior_is_an_svm(y, options):
    ours, peer = (
        MEDClassifier(**TIGHT).fit(X, y),
        LinearSVC(**options, **TIGHT | {"tol": 1e-7}).fit(X, y),
    )
    assert ours.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-4)
    assert np.all(ours.coef_variance_ == 1)


def test_laplace_prior_reaches_the_exact_dual_optimum():
    signed, lam = SIGNS[:, None] * X, 4.0
    model = MEDClassifier(prior="laplace", shrinkage=lam, fit_intercept=False, **TIGHT).fit(
        X, SIGNS
    )
    peer = minimize(
        lambda a: -a.sum() - np.log(np.maximum(1 - (a @ signed) ** 2 / lam, 1e-30)).sum(),
        np.zeros(60),
        method="SLSQP",
        bounds=[(0, 1)] * 60,
        constraints={"type": "ineq", "fun": lambda a: 0.99 * lam - (a @ signed) ** 2},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    tilt = peer.x @ signed
    assert model.objective_ == pytest.approx(-peer.fun, rel=1e-6)
    assert model.coef_[0] == pytest.approx(2 * tilt / (lam - tilt**2), abs=1e-3)


def test_laplace_moments_match_quadrature():
    prior, w = Laplace(9.0), np.linspace(-40, 40, 400_001)
    p, q = np.exp(-3 * np.abs(w)), np.exp(-3 * np.abs(w) + 1.7 * w)
    p, q = p / p.sum(), q / q.sum()
    mean = np.array([q @ w])
    assert prior.posterior_variance(mean) == pytest.approx(q @ (w - mean) ** 2)
    assert prior.divergence(mean) == pytest.approx(q @ np.log(q / p))


@pytest.mark.parametrize("loss", ["hinge", "margin_prior", "expected_hinge"])
def test_a_linear_kernel_matches_weight_space(loss):
    weights = MEDClassifier(loss=loss, **TIGHT).fit(X, Y)
    process = MEDClassifier(loss=loss, kernel=lambda a, b: a @ b.T, **TIGHT).fit(X, Y)
    assert process.decision_function(-X) == pytest.approx(weights.decision_function(-X), abs=1e-3)
    assert process.objective_ == pytest.approx(weights.objective_)
    assert hasattr(process, "decision_std") == (loss == "expected_hinge")
    if loss == "expected_hinge":
        assert process.decision_std(-X) == pytest.approx(weights.decision_std(-X), abs=1e-6)


def test_expected_hinge_minimises_its_bound():
    def bound(point):
        mean, variance = point[0], np.exp(point[1])
        shortfall = 1 - SIGNS * X[:, 0] * mean
        loss = np.sum(shortfall + np.sqrt(shortfall**2 + variance * X[:, 0] ** 2)) / 2
        return (mean**2 + variance - 1 - np.log(variance)) / 2 + loss

    peer = minimize(bound, [0, 0])
    model = MEDClassifier(loss="expected_hinge", fit_intercept=False, **TIGHT).fit(X[:, :1], SIGNS)
    assert model.objective_ == pytest.approx(peer.fun)
    assert model.coef_variance_.item() == pytest.approx(np.exp(peer.x[1]), rel=1e-3)


def test_three_spellings_of_one_kernel_separate_rings():
    rings, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    gram = rbf_kernel(rings, gamma=0.5)
    named = MEDClassifier(kernel="rbf", gamma=0.5, **TIGHT).fit(rings[:100], y[:100])
    given = MEDClassifier(kernel=RBF(1.0), **TIGHT).fit(rings[:100], y[:100])
    matrix = MEDClassifier(kernel="precomputed", **TIGHT).fit(gram[:100, :100], y[:100])
    scores = pytest.approx(named.decision_function(rings[100:]), abs=1e-4)
    assert given.decision_function(rings[100:]) == scores
    assert matrix.decision_function(gram[100:, :100]) == scores
    assert named.score(rings[100:], y[100:]) > 0.95


@pytest.mark.parametrize("options", [*VARIANTS, {"kernel": "precomputed"}], ids=str)
def test_saving(options, tmp_path):
    rows = X @ X.T if options.get("kernel") == "precomputed" else X
    frame = pd.DataFrame(rows).add_prefix("x")
    model = MEDClassifier(**options, random_state=0).fit(frame, np.array(["a", "b", "c"])[Y])
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.decision_function(frame) == pytest.approx(model.decision_function(frame))
    assert np.array_equal(loaded.predict(frame), model.predict(frame))


def test_what_cannot_be_saved_or_loaded(tmp_path):
    with pytest.raises(RegBayesError, match="your own code"):
        MEDClassifier(kernel=lambda a, b: a @ b.T).fit(X, Y).save(tmp_path / "m")
    model = MEDClassifier().fit(X, Y)
    model.coef_ = model.coef_[:, 1:]
    model.save(tmp_path / "m")
    with pytest.raises(ModelFileError, match="'weights' has the wrong shape"):
        load(tmp_path / "m")


@pytest.mark.parametrize(
    ("options", "rows", "y", "cause"),
    [
        ({}, X, Y[1:], "inconsistent numbers of samples"),
        ({}, np.where(X > 2, np.nan, X), Y, "NaN"),
        ({}, X, 0 * Y, "one class only"),
        ({"C": 0}, X, Y, "C must be a finite number above 0"),
        ({"loss": "margin_prior", "C": 1}, X, Y, "must exceed 1"),
        ({"prior": "laplace", "kernel": "rbf"}, X, Y, "needs kernel='linear'"),
        ({"kernel": "gauss"}, X, Y, "kernel must be one of"),
        ({"kernel": "precomputed"}, X, Y, r"shape \(60, 5\), not \(60, 60\)"),
        ({"kernel": "precomputed"}, np.tri(60), Y, "symmetric"),
    ],
)
def test_bad_input_names_its_cause(options, rows, y, cause):
    with pytest.raises(ValueError, match=cause):
        MEDClassifier(**options).fit(rows, y)


def test_stopping_early_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match="duality gap is"):
        assert not MEDClassifier(100, max_iter=1).fit(X, Y).converged_
