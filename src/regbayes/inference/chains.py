"""The compiled steps of a conditional topic random field: chains of topics, and their weights.

Token n has features a_n, and each pair of neighbours in a sentence has features e_n. A document's
weights are Theta (features by topics) and kappa, stored as one vector. With k_n = e_n' kappa,

    p(z) = exp(sum_n a_n' Theta[:, z_n] + sum_n k_n [z_n = z_n+1]) / Z

The pair term only rewards equality, so a token costs O(K).
"""

from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.runtime.jit import jit

_LARGEST_BONUS = 30.0
_HALVINGS = 8


class Chains(NamedTuple):
    """A corpus as chains of tokens, with the features of tokens and of neighbouring pairs."""

    document_start: Ints
    word: Ints
    pattern: Ints
    """Per token, its row of `patterns`: few tokens differ in their features."""
    patterns: Floats
    pair_features: Floats
    """Per token, those of it and the next; 0 at the end of a sentence."""


@jit
def chain_marginals(unary: Floats, bonus: Floats, marginal: Floats, same: Floats) -> float:
    """Forward-backward over factors `unary`. Fills `marginal` and P(z_n = z_n+1); returns log Z."""
    n_tokens, n_topics = unary.shape
    extra, log_z = np.expm1(bonus), 0.0
    for n in range(n_tokens):
        mass = 0.0
        for k in range(n_topics):
            marginal[n, k] = unary[n, k] * (1 + extra[n - 1] * marginal[n - 1, k] if n else 1.0)
            mass += marginal[n, k]
        for k in range(n_topics):
            marginal[n, k] /= mass
        log_z += np.log(mass)

    back = np.ones(n_topics)
    same[n_tokens - 1] = 0
    for n in range(n_tokens - 2, -1, -1):
        ahead = agreeing = 0.0
        for k in range(n_topics):
            back[k] *= unary[n + 1, k]
            ahead += back[k]
            agreeing += marginal[n, k] * back[k]
        mass = ahead + extra[n] * agreeing
        same[n] = (1 + extra[n]) * agreeing / mass
        for k in range(n_topics):
            back[k] = (ahead + extra[n] * back[k]) / mass
            marginal[n, k] *= back[k]
    return log_z


@jit
def chain_moments(
    chains: Chains, d: int, weights: Floats, tilt: Floats, marginal: Floats, moments: Floats
) -> float:
    """Return log Z of document d's chain times `tilt`, and fill in the expected features."""
    first, (n_tokens, n_topics) = chains.document_start[d], marginal.shape
    n_features, n_pair = chains.patterns.shape[1], chains.pair_features.shape[1]
    unary, bonus, same = np.empty(marginal.shape), np.zeros(n_tokens), np.empty(n_tokens)
    seen_at, shift = np.full(len(chains.patterns), -1), np.empty(n_tokens)
    for n in range(n_tokens):
        pattern = chains.pattern[first + n]
        if seen_at[pattern] < 0:
            seen_at[pattern] = n
            unary[n] = 0
            for m in range(n_features):
                for k in range(n_topics if chains.patterns[pattern, m] else 0):
                    unary[n, k] += chains.patterns[pattern, m] * weights[m * n_topics + k]
            shift[n] = unary[n].max()
            for k in range(n_topics):
                unary[n, k] = np.exp(max(unary[n, k] - shift[n], -200.0))
        shift[n] = shift[seen_at[pattern]]
        for k in range(n_topics):
            unary[n, k] = unary[seen_at[pattern], k]
        for m in range(n_pair):
            bonus[n] += chains.pair_features[first + n, m] * weights[n_features * n_topics + m]
        bonus[n] = min(max(bonus[n], -_LARGEST_BONUS), _LARGEST_BONUS)
    for n in range(len(tilt)):
        for k in range(n_topics):
            unary[n, k] *= tilt[n, k]
    log_z = chain_marginals(unary, bonus, marginal, same) + shift.sum()

    moments[:] = 0
    for n in range(n_tokens):
        for m in range(n_features):
            value = chains.patterns[chains.pattern[first + n], m]
            for k in range(n_topics if value else 0):
                moments[m * n_topics + k] += value * marginal[n, k]
        for m in range(n_pair):
            moments[n_features * n_topics + m] += chains.pair_features[first + n, m] * same[n]
    return log_z


@jit
def improve_documents(
    first: int,
    last: int,
    chains: Chains,
    word_topic: Floats,
    doc_factor: Floats,
    mean: Floats,
    precision: Floats,
    n_rounds: int,
    weights: Floats,
    psi: Floats,
    objective: Floats,
) -> None:
    """Alternate each document's q(z) and weights. Mutates `weights`, `psi` and `objective`.

    q is the chain tilted by phi and the head. The weights then take a step on the convex

        precision' (w - mean)^2 / 2 + log Z(w) - w' E_q f

    scaled by an estimate of its curvature, and halved until it descends. `objective` is the
    document's free energy at the last q, before that step.
    """
    size, n_topics = len(mean), psi.shape[1]
    wanted, expected, trial_expected = np.empty(size), np.empty(size), np.empty(size)
    trial, direction, untilted = np.empty(size), np.empty(size), np.empty((0, n_topics))
    for d in range(first, last):
        start, stop, w = chains.document_start[d], chains.document_start[d + 1], weights[d]
        if start == stop:
            continue
        tilt, scratch = np.empty((stop - start, n_topics)), np.empty((stop - start, n_topics))
        for n in range(stop - start):
            for k in range(n_topics):
                tilt[n, k] = word_topic[chains.word[start + n], k] * doc_factor[d, k]
        log_z = chain_moments(chains, d, w, untilted, scratch, expected)
        for _ in range(n_rounds):
            evidence = chain_moments(chains, d, w, tilt, psi[start:stop], wanted)
            objective[d], value = log_z - evidence, log_z
            for j in range(size):
                objective[d] += precision[j] * (w[j] - mean[j]) ** 2 / 2
                value += precision[j] * (w[j] - mean[j]) ** 2 / 2 - w[j] * wanted[j]
                slope = precision[j] * (w[j] - mean[j]) + expected[j] - wanted[j]
                direction[j] = -slope / (precision[j] + abs(expected[j]) + abs(wanted[j]))
            for halving in range(_HALVINGS):
                trial_value = 0.0
                for j in range(size):
                    trial[j] = w[j] + direction[j] / 2**halving
                    distance = precision[j] * (trial[j] - mean[j]) ** 2
                    trial_value += distance / 2 - trial[j] * wanted[j]
                trial_log_z = chain_moments(chains, d, trial, untilted, scratch, trial_expected)
                if trial_value + trial_log_z <= value:
                    log_z = trial_log_z
                    for j in range(size):
                        w[j], expected[j] = trial[j], trial_expected[j]
                    break
