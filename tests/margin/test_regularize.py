"""`regularize` and regularised EM against closed forms and direct primal solves."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import minimize
from scipy.special import rel_entr, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from regbayes import Expectation, RegBayesError, RegBayesWarning, regularize, regularized_em

pytestmark = pytest.mark.filterwarnings("error")
NORMAL = norm.ppf((np.arange(20_000) + 0.5) / 20_000)
RNG = np.random.default_rng(0)
P, F = RNG.dirichlet(np.full(12, 5)), RNG.normal(size=(12, 4))


def enumerated(*constraints, **options):
    return regularize(F, constraints, weights=P, enumerated=True, **options)


def direct(inequalities, n_slacks, price):
    """The primal, over the probabilities and the slacks."""
    result = minimize(
        lambda x: rel_entr(x[:12], P).sum() + price(x[12:]),
        np.append(P, np.ones(n_slacks)),
        method="SLSQP",
        bounds=[(1e-12, None)] * 12 + [(0, None)] * n_slacks,
        constraints=[
            {"type": "eq", "fun": lambda x: x[:12].sum() - 1},
            {"type": "ineq", "fun": lambda x: np.hstack(inequalities(x[:12] @ F, x[12:]))},
        ],
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return result.x[:12]


def test_constraints_that_hold_change_nothing():
    for result in (enumerated(Expectation(F, at_least=-3, at_most=3)), enumerated()):
        assert result.weights == pytest.approx(P)
        assert not result.multipliers.any()


@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1e-7, 0), (1e6, 1e9)])
def test_a_normal_forced_to_a_mean_is_shifted(unit, shift):
    x = NORMAL * unit + shift
    result = regularize({"x": x}, Expectation("x", equals=0.5 * unit + shift))
    assert result.multipliers * unit == pytest.approx([0.5], rel=2e-3)
    assert result.divergence == pytest.approx(0.125, rel=2e-3)
    assert result.effective_sample_size == pytest.approx(20_000 * np.exp(-0.25), rel=5e-3)
    drawn = (result.resample(5000, random_state=0)["x"] - shift) / unit
    assert (drawn.mean(), drawn.std()) == pytest.approx((0.5, 1), abs=0.01)


def test_idle_active_saturated_and_squared_constraints_match_the_primal():
    m = P @ F
    result = enumerated(
        Expectation(F[:, 0], at_least=m[0] - 2),
        Expectation(F[:, 1], equals=m[1] + 0.4, tolerance=0.1),
        Expectation(F[:, 2], at_most=m[2] - 2, penalty=0.3),
        Expectation(F[:, 3], equals=m[3] + 1, penalty=0.5, slack="squared"),
    )

    def inequalities(e, slack):
        d = e - m
        return d[0] + 2, d[1] - 0.3, 0.5 - d[1], slack[0] - d[2] - 2, d[3] - 1 + slack[1]

    peer = direct(inequalities, 2, lambda slack: 0.3 * slack[0] + 0.5 * slack[1] ** 2)
    assert result.weights == pytest.approx(peer, abs=1e-5)
    assert list(result.constraints.status) == ["held", "held", "strained", "strained"]
    assert result.multipliers[[0, 2, 3]] == pytest.approx([0, -0.3, result.slacks[3]], abs=1e-6)
    assert result.duality_gap < 1e-6


@pytest.mark.parametrize(("slack", "power"), [("linear", 1), ("squared", 2)])
def test_margins_that_share_a_slack_match_the_primal(slack, power):
    margins = F.reshape(12, 2, 2)
    result = enumerated(
        Expectation(margins, at_least=1, penalty=0.8, slack=slack, shared_slack=True)
    )
    peer = direct(lambda e, xi: e - 1 + xi.repeat(2), 2, lambda xi: 0.8 * np.sum(xi**power))
    assert result.weights == pytest.approx(peer, abs=1e-5)
    assert result.constraints.name[2] == "expectation_1[1, 0]"
    assert result.duality_gap < 1e-6


def test_a_huge_penalty_is_a_hard_constraint():
    soft, hard = (regularize(NORMAL, Expectation(NORMAL, equals=1, penalty=C)) for C in (1e9, None))
    assert soft.weights == pytest.approx(hard.weights)
    assert soft.duality_gap < 1e-6


def test_certainty_is_conditioning():
    result = regularize(NORMAL, Expectation(NORMAL > 0, equals=1))
    assert result.weights == pytest.approx((NORMAL > 0) / 10_000, abs=1e-9)


def test_a_conditional_mean():
    result = regularize(NORMAL, Expectation(NORMAL, given=NORMAL > 0, equals=1))
    assert result.mean(NORMAL * (NORMAL > 0)) == pytest.approx(result.mean(NORMAL > 0))
    assert result.constraints.before[0] == pytest.approx(np.sqrt(2 / np.pi), abs=1e-3)


def test_infeasible_constraints_are_named_and_no_others():
    with pytest.raises(RegBayesError, match="constraints 'far', 'tight' cannot hold together"):
        regularize(
            NORMAL[::20],
            [
                Expectation(lambda x: x, at_least=1, name="far"),
                Expectation(np.sin, at_least=-0.5, name="innocent"),
                Expectation(np.square, at_most=0.5, name="tight"),
            ],
        )
    with pytest.raises(RegBayesError, match=r"'x' cannot be met .* from 1 to 2\."):
        regularize({"x": [1, 2, 9]}, Expectation("x", equals=3), weights=[1, 1, 0])


def test_few_effective_draws_warn():
    with pytest.warns(RegBayesWarning, match="effective sample size is .* of 20,000"):
        regularize(NORMAL, Expectation(NORMAL, at_least=2.5))


def test_raters_choose_the_constraints():
    agreed = Expectation(NORMAL > 0, belief=[0.8, 0.8, 0.8, 0.8, np.nan, 0], name="agreed")
    scattered = Expectation(NORMAL**2 > 1, belief=[0.05, 0.3, 0.5, 0.75, 0.9], name="scattered")
    with pytest.warns(RegBayesWarning, match="'scattered': The raters do not agree"):
        robust = regularize(NORMAL, [agreed, scattered]).constraints
    with pytest.warns(RegBayesWarning, match="not set aside, as asked"):
        forced = regularize(NORMAL, [agreed, scattered], robust=False).constraints
    assert list(robust.status) == ["held", "set_aside"]
    assert list(robust.after) == pytest.approx([0.8, 0.3173], abs=0.005)
    assert list(forced.after) == pytest.approx([0.64, 0.5])


def test_every_form_of_draws_gives_the_same_weights():
    x, other = NORMAL[::50], RNG.normal(size=(400, 3))
    dataset = xr.Dataset(
        {
            "x": (("chain", "draw"), x.reshape(4, 100)),
            "other": (("k", "draw", "chain"), other.reshape(4, 100, 3).T),
        }
    )
    expected = regularize(x, Expectation(x, equals=0.2)).weights
    tree, stacked = (
        xr.DataTree.from_dict({"posterior": dataset}),
        dataset.stack(sample=["chain", "draw"]),
    )
    for draws in (dataset, tree, tree["posterior"], stacked, {"x": x, "other": other}):
        result = regularize(draws, Expectation("x", equals=0.2))
        assert result.mean("other") == pytest.approx(expected @ other)
    for draws, of in ((pd.DataFrame({"x": x}), "x"), (dataset, dataset.x)):
        assert regularize(draws, Expectation(of, equals=0.2)).weights == pytest.approx(expected)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Expectation("x"), "needs one target"),
        (lambda: Expectation("x", equals=1, slack="squared"), "Give it a penalty"),
        (lambda: enumerated(Expectation(F[1:], equals=0)), r"shape \(11, 4\)"),
        (lambda: enumerated(Expectation(F * np.nan, equals=0)), "NaN"),
        (lambda: enumerated(Expectation(F, equals=[0, 0])), r"of shape \(4,\)"),
        (lambda: enumerated(Expectation(F, at_least=1, at_most=0)), "empty interval"),
        (lambda: enumerated(Expectation(F, belief=80)), "share from 0 to 1"),
        (lambda: enumerated(F), "not a ndarray"),
        (lambda: regularize({"theta": P}, Expectation("teta", equals=0)), "mean 'theta'"),
        (lambda: regularize({"a": P, "b": P[1:]}, []), "'a' has 12, 'b' has 11"),
        (lambda: regularize(F, [], weights=-P), "negative"),
        (lambda: regularize(xr.DataTree(), []), "no posterior group"),
    ],
)
def test_bad_input_names_its_cause(attempt, cause):
    with pytest.raises(RegBayesError, match=cause):
        attempt()


X = np.concatenate([NORMAL[50::100] - 1.5, NORMAL[100::200] + 1.5])
START = (np.array([0.5, 0.5]), np.array([-1.0, 1.0]), np.ones(2))


def log_joint(parameters):
    shares, means, variances = parameters
    return np.log(shares) + norm.logpdf(X[:, None], means, np.sqrt(variances))


def m_step(q):
    means = X @ q / q.sum(axis=0)
    return q.mean(axis=0), means, X**2 @ q / q.sum(axis=0) - means**2


def test_em_without_constraints_is_a_gaussian_mixture():
    ours = regularized_em(log_joint, m_step, START, [], tol=1e-12, max_iter=2000)
    peer = GaussianMixture(2, tol=1e-12, max_iter=2000, reg_covar=0, random_state=0).fit(X[:, None])
    assert ours.parameters[1] == pytest.approx(np.sort(peer.means_[:, 0]), abs=1e-3)
    assert ours.history[-1] == pytest.approx(peer.score(X[:, None]) * len(X))


def test_em_climbs_and_its_e_step_is_the_projection():
    right = X > 0
    constraints = [Expectation([1, 0], equals=0.4), Expectation([0, 1], given=right, at_least=0.99)]
    result = regularized_em(log_joint, m_step, START, constraints)
    q, (first, second) = result.responsibilities, result.constraints.multiplier
    assert np.diff(result.history).min() > -1e-6
    assert (result.parameters[0][0], q[right, 1].mean()) == pytest.approx((0.4, 0.99), abs=0.01)
    tilt = np.column_stack([np.full(300, first / 300), second * right / right.sum()])
    assert q == pytest.approx(softmax(log_joint(result.parameters) + tilt, axis=1))


def test_em_names_bad_input():
    with pytest.raises(RegBayesError, match=r"shape \(3,\), not \(2,\) or \(300, 2\)"):
        regularized_em(log_joint, m_step, START, Expectation([1, 0, 0], equals=0.5))
    with pytest.raises(RegBayesError, match="NaN, infinity or no possible state in row 0"):
        regularized_em(lambda _: np.full((3, 2), np.nan), m_step, START, [])
