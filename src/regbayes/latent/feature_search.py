"""Choosing how many binary features to use, by the variational bound.

Mean field cannot do it. A spare feature takes a direction of the noise, whereupon each row's
update keeps it; or it takes part of a true feature. Either is a local optimum, although the bound
is better without it. So whole features are dropped, recombined and added here, and a move stands
if the bound has improved after a few sweeps.

That finds the parts of rows that are sums of parts. Other rows have no true number of features:
the bound is then much the same for few or many, and many small ones often classify better.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from regbayes._types import Floats
from regbayes.latent.buffet import by_popularity, second_moment
from regbayes.latent.columns import with_constant
from regbayes.latent.factors import LEAST_NOISE, FactorModel, FactorState

_START_SWEEPS, _TRIAL_SWEEPS = 15, 4
_N_DROPS, _N_PAIRS = 3, 3
_FEATURES_PER_ROW = 5
_MOVES_TIMES_FEATURES = 1000  # among many features, a move costs much and changes little
_LEAST_GAIN = 1.0  # in nats
_HOPELESS = -2.0  # a lead over the Gaussian model that moves seldom make up


def search(model: FactorModel, rng: np.random.Generator) -> list[FactorState]:
    """Find the best features by the bound and, unless the rows are their sums, many small ones."""
    directions, strengths, _ = np.linalg.svd(model.X, full_matrices=False)
    rank = max(int(np.sum(strengths > 1e-6 * strengths[0])), 1)
    most = min(model.buffet.truncation, rank)
    above_noise = np.sum(strengths > 2 * np.median(strengths))
    sizes = np.unique(np.clip([above_noise, most // 4, most // 2, most], 1, most))
    many = _settle(model, _neighbourhoods(model.X, model.buffet.truncation, rng), _START_SWEEPS)
    few = [_settle(model, _independent(directions[:, :x], rng), _START_SWEEPS) for x in sizes]
    best = min([many, *few], key=lambda x: x.objective)
    if _lead_over_gaussian(best, strengths) > _HOPELESS:
        best = _improve(model, best)
    return [best] if best is many or _lead_over_gaussian(best, strengths) > 0 else [best, many]


def _lead_over_gaussian(state: FactorState, strengths: Floats) -> float:
    """How much better the features fit than as many Gaussian ones, in nats per row.

    The Gaussian model is probabilistic PCA (Tipping and Bishop 1999), from the singular values of
    X. Neither model pays for its loadings.
    """
    (n_rows, n_used), n_inputs = state.shares.shape, state.factors.loadings.shape[1]
    variances = np.r_[strengths**2 / n_rows, np.zeros(n_inputs - len(strengths))]
    if n_used < n_inputs:
        variances[n_used:] = variances[n_used:].mean()
    gaussian = np.sum(1 + np.log(2 * np.pi * np.maximum(variances, LEAST_NOISE))) / 2
    binary = (state.objective - state.cost_of_loadings) / n_rows
    return float(gaussian - binary)


def _improve(model: FactorModel, state: FactorState) -> FactorState:
    """Take the first move that improves the bound, until none does or the budget is spent."""
    for _ in range(_MOVES_TIMES_FEATURES // max(state.shares.shape[1], 10)):
        bar = _settle(model, state.shares, _TRIAL_SWEEPS)
        state = min(state, bar, key=lambda x: x.objective)
        trials = (_settle(model, shares, _TRIAL_SWEEPS) for shares in _moves(model, state))
        better = next((x for x in trials if x.objective < state.objective - _LEAST_GAIN), None)
        if better is None:
            break
        state = better
    return state


def _settle(model: FactorModel, shares: Floats, n_sweeps: int) -> FactorState:
    """Run mean field from these shares, and drop the features that no row then has.

    A feature that most rows have is flipped first: the offset makes it and its opposite fit alike,
    and the prior favours the rarer.
    """
    state = model.evaluate(by_popularity(np.where(shares.mean(axis=0) > 0.5, 1 - shares, shares)))
    for _ in range(n_sweeps):
        state = model.propose(state)(1.0)
    counts = state.shares.sum(axis=0)
    is_used = counts >= min(0.5, counts.max())
    return state if is_used.all() else model.evaluate(state.shares[:, is_used])


def _independent(directions: Floats, rng: np.random.Generator) -> Floats:
    """Guess binary features by ICA, which separates what the principal directions mix."""
    sources = directions * np.sqrt(len(directions))
    if sources.shape[1] > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # noise has no best rotation
            rotation = FastICA(whiten=False, max_iter=100, random_state=int(rng.integers(2**31)))
            sources = rotation.fit_transform(sources)
    return _binarise(sources)


def _neighbourhoods(X: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Guess that each feature belongs to the few rows most like a random one.

    Unlike ICA, this can give more features than there are inputs.
    """
    size = min(most, len(X), max(2 * X.shape[1], 16))
    likeness = X @ rng.choice(X, size, replace=False).T
    share = np.clip(_FEATURES_PER_ROW / size, 0.05, 0.3)
    return (likeness >= np.quantile(likeness, 1 - share, axis=0)).astype(float)


def _binarise(sources: Floats) -> Floats:
    """Threshold each column, of unit variance, softly where 2-means would cut it."""
    cut = np.zeros(sources.shape[1])
    for _ in range(10):
        sides = sources > cut, sources <= cut
        means = [(sources * x).sum(axis=0) / np.maximum(x.sum(axis=0), 1) for x in sides]
        cut = np.mean(means, axis=0)
    return expit(4 * (sources - cut))


def _moves(model: FactorModel, state: FactorState) -> Iterator[Floats]:
    """Yield the shares with a feature dropped or added, or with a pair recombined."""
    shares, W = state.shares, state.factors.loadings
    n_used = shares.shape[1]
    if n_used > 1:
        moment = second_moment(with_constant(shares)) + state.factors.noise * np.eye(n_used + 1)
        added_error = (W**2).sum(axis=1) / np.linalg.inv(moment).diagonal()
        for k in np.argsort(added_error[:-1])[:_N_DROPS]:
            yield np.delete(shares, k, axis=1)
    if n_used < model.buffet.truncation:
        residual = model.X - with_constant(shares) @ W
        leading = np.linalg.svd(residual, full_matrices=False)[0][:, :1]
        yield np.hstack([shares, _binarise(leading * np.sqrt(len(leading)))])
    centred = shares - shares.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    first, second = np.triu_indices(n_used, 1)
    for pair in np.argsort(-np.abs(unit.T @ unit)[first, second])[:_N_PAIRS]:
        a, b = shares[:, first[pair]], shares[:, second[pair]]
        others = np.delete(shares, [first[pair], second[pair]], axis=1)
        yield np.column_stack([others, np.maximum(a, b)])
        yield np.column_stack([others, a, np.abs(a - b)])
        yield np.column_stack([others, b, np.abs(a - b)])
