"""Choosing how many binary features to use, by the variational bound.

Mean field cannot do it. A spare feature takes a direction of the noise, whereupon each row's
update keeps it; or it takes part of a true feature. Either is a local optimum, although the bound
is better without it. So whole features are dropped, recombined and added here, and a move stands
if the bound has improved after a few sweeps.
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
from regbayes.latent.factors import FactorModel, FactorState

_START_SWEEPS, _TRIAL_SWEEPS = 15, 4
_N_DROPS, _N_PAIRS = 3, 3
_LEAST_GAIN = 1.0  # in nats


def search(model: FactorModel, rng: np.random.Generator) -> FactorState:
    """Start at several numbers of features, and improve the best until no move helps."""
    directions, strengths, _ = np.linalg.svd(model.X, full_matrices=False)
    rank = max(int(np.sum(strengths > 1e-6 * strengths[0])), 1)
    most = min(model.buffet.truncation, rank)
    above_noise = np.sum(strengths > 2 * np.median(strengths))
    sizes = np.unique(np.clip([above_noise, most // 4, most // 2, most], 1, most))
    starts = (_independent(directions[:, :size], rng) for size in sizes)
    state = min((_settle(model, x, _START_SWEEPS) for x in starts), key=lambda x: x.objective)
    for _ in range(2 * model.buffet.truncation):
        bar = _settle(model, state.shares, _TRIAL_SWEEPS)
        state = min(state, bar, key=lambda x: x.objective)
        trials = (_settle(model, shares, _TRIAL_SWEEPS) for shares in _moves(model, state))
        better = next((x for x in trials if x.objective < state.objective - _LEAST_GAIN), None)
        if better is None:
            break
        state = better
    return state


def _settle(model: FactorModel, shares: Floats, n_sweeps: int) -> FactorState:
    """Run mean field from these shares, after flipping the features that most rows have.

    The offset makes a feature and its opposite fit alike, and the prior favours the rarer.
    """
    state = model.evaluate(by_popularity(np.where(shares.mean(axis=0) > 0.5, 1 - shares, shares)))
    for _ in range(n_sweeps):
        state = model.propose(state)(1.0)
    return state


def _independent(directions: Floats, rng: np.random.Generator) -> Floats:
    """Guess binary features by ICA, which separates what the principal directions mix."""
    sources = directions * np.sqrt(len(directions))
    if sources.shape[1] > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # noise has no best rotation
            rotation = FastICA(whiten=False, max_iter=100, random_state=int(rng.integers(2**31)))
            sources = rotation.fit_transform(sources)
    return _binarise(sources)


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
