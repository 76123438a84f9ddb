"""Inference for the upstream scene model, in which the label generates the topics.

Scene s draws an image's shares of objects from Dirichlet(alpha_s). Each region draws an object,
which emits its words. L[d, s] is LDA's variational bound on log p(words of d | s).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from regbayes._types import Floats, Ints
from regbayes.latent.images import Images
from regbayes.runtime.jit import jit

FRESH_SWEEPS = 50


class ScenePosterior(NamedTuple):
    """q(shares | image, scene) = Dirichlet(gamma), as images by scenes by objects."""

    gamma: Floats
    log_shares: Floats
    """E log share."""
    bound: Floats
    emission: Floats
    """p(region | object), up to a factor per region."""


def infer(
    images: Images,
    phi: Floats,
    alpha: Floats,
    start: Floats | None = None,
    n_sweeps: int = FRESH_SWEEPS,
) -> ScenePosterior:
    """Run LDA's E-step under each scene, from an earlier gamma or else from even shares.

    `alpha` is scenes by objects or, to give each image scenes of its own, images by those.
    """
    log_emission = images.words @ np.log(phi).T
    peak = log_emission.max(axis=1)
    emission, table = np.exp(log_emission - peak[:, None]), images.table
    gamma = alpha + table.sum(axis=1)[:, None, None] / len(phi) if start is None else start.copy()
    each_alpha = np.broadcast_to(alpha, gamma.shape).copy()
    log_shares, bound = _sweep(emission, *_layout(images), each_alpha, gamma, n_sweeps)
    bound += (table @ peak)[:, None] + gammaln(alpha.sum(axis=-1)) - gammaln(alpha).sum(axis=-1)
    return ScenePosterior(gamma, log_shares, bound, emission)


def word_counts(images: Images, posterior: ScenePosterior, weight: Floats) -> Floats:
    """The expected words of each object, summed over images and scenes with these weights."""
    counts = _assign(posterior.emission, *_layout(images), posterior.log_shares, weight)
    return (images.words.T @ counts).T


def _layout(images: Images) -> tuple[Ints, Floats, Ints]:
    return images.regions, images.copies, images.starts


@jit
def _exp_digamma(x: float) -> float:
    """exp(digamma(x)), from its series in 1 / (x - 1/2). It is right to about 9 digits."""
    shift = 0.0
    while x < 6:
        shift, x = shift + 1 / x, x + 1
    f = 1 / (x - 0.5) ** 2
    series = 1 / 24 - f * (37 / 5760 - f * (10313 / 2903040 - f * 5509121 / 1393459200))
    return (x - 0.5) * (1 + f * series) * (math.exp(-shift) if shift else 1.0)


@jit
def _sweep(
    emission: Floats,
    regions: Ints,
    copies: Floats,
    starts: Ints,
    alpha: Floats,
    gamma: Floats,
    n_sweeps: int,
) -> tuple[Floats, Floats]:
    """Updates gamma in place. Returns E log share, and the terms of the bound that depend on it."""
    n_images, n_scenes, n_objects = gamma.shape
    log_shares, bound = np.empty(gamma.shape), np.zeros((n_images, n_scenes))
    typical = np.empty((n_scenes, n_objects))
    for d in range(n_images):
        block = emission[regions[starts[d] : starts[d + 1]]]
        count = copies[starts[d] : starts[d + 1]]
        for sweep in range(n_sweeps + 1):
            for s in range(n_scenes):
                scale = 1 / _exp_digamma(gamma[d, s].sum())
                for k in range(n_objects):
                    typical[s, k] = scale * _exp_digamma(gamma[d, s, k])
            mass = typical @ block.T
            if sweep == n_sweeps:
                break
            for s in range(n_scenes):
                for r in range(len(count)):
                    mass[s, r] = count[r] / (mass[s, r] + 1e-300)
            taken = mass @ block
            for s in range(n_scenes):
                for k in range(n_objects):
                    gamma[d, s, k] = alpha[d, s, k] + typical[s, k] * taken[s, k]
        for s in range(n_scenes):
            total = -math.lgamma(gamma[d, s].sum())
            for r in range(len(count)):
                total += count[r] * math.log(mass[s, r] + 1e-300)
            for k in range(n_objects):
                log_shares[d, s, k] = math.log(typical[s, k] + 1e-300)
                total += math.lgamma(gamma[d, s, k])
                total += (alpha[d, s, k] - gamma[d, s, k]) * log_shares[d, s, k]
            bound[d, s] = total
    return log_shares, bound


@jit
def _assign(
    emission: Floats,
    regions: Ints,
    copies: Floats,
    starts: Ints,
    log_shares: Floats,
    weight: Floats,
) -> Floats:
    """Each region's expected objects, summed over images and scenes with these weights."""
    counts = np.zeros(emission.shape)
    for d in range(len(weight)):
        own = regions[starts[d] : starts[d + 1]]
        block = emission[own]
        for s in np.flatnonzero(weight[d]):
            typical = np.exp(log_shares[d, s])
            mass = block @ typical
            for r in range(len(own)):
                scale = weight[d, s] * copies[starts[d] + r] / (mass[r] + 1e-300)
                for k in range(len(typical)):
                    counts[own[r], k] += scale * block[r, k] * typical[k]
    return counts
