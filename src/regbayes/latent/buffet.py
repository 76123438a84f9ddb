"""The Indian buffet process by stick-breaking, with the bound of Doshi-Velez et al. (2009).

    nu_k ~ Beta(concentration, 1),    pi_k = nu_1 ... nu_k,    Z_rk ~ Bernoulli(pi_k)

`shares` are E[Z], with a column per feature in use. The rest of the truncation is exactly off.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, entr, expit

from regbayes._types import Floats
from regbayes.latent.mixture import beta_divergence

_STICK_ROUNDS = 20


class IndianBuffet(NamedTuple):
    """The truncated Indian buffet process prior on binary features."""

    truncation: int
    concentration: float

    def fit(self, shares: Floats) -> tuple[Floats, float]:
        """Fit the sticks. Returns the prior's log odds per feature, and KL(q(nu, Z) || prior)."""
        n_rows, n_used = shares.shape
        on = np.r_[shares.sum(axis=0), np.zeros(self.truncation - n_used)]
        off, from_here = n_rows - on, np.cumsum(on[::-1])[::-1]
        n_breaks = np.maximum(-np.diff(np.r_[n_rows, on]), 0)  # exact if features were nested
        for _ in range(_STICK_ROUNDS):
            a = self.concentration + from_here + np.cumsum(n_breaks[::-1])[::-1] - n_breaks
            b = 1 + n_breaks
            log_on, log_off, log_broken = expected_logs(a, b)
            n_breaks = np.exp(log_broken) * np.cumsum((off * np.exp(-log_off))[::-1])[::-1]
        entropy = entr(shares).sum() + entr(1 - shares).sum()
        divergence = beta_divergence(a, b, self.concentration, 1) - on @ log_on - off @ log_off
        return (log_on - log_off)[:n_used], float(divergence - entropy)


def expected_logs(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """E log pi_k; a lower bound on E log(1 - pi_k); and its terms, E log of (1 - nu_j) pi_j-1."""
    log_on = np.cumsum(digamma(a) - digamma(a + b))
    log_broken = log_on - digamma(a) + digamma(b)
    return log_on, np.logaddexp.accumulate(log_broken), log_broken


def second_moment(shares: Floats) -> Floats:
    """E[Z' Z]."""
    moment = shares.T @ shares
    np.fill_diagonal(moment, shares.sum(axis=0))
    return moment


def sweep(shares: Floats, field: Floats, coupling: Floats) -> Floats:
    """Update each row's features once by mean field, for log p(z) = field' z - z' coupling z / 2.

    Features go in turn, since those that explain the same thing would overshoot together.
    """
    shares = np.array(shares, order="F")
    for k, column in enumerate(coupling):
        shares[:, k] = 0
        shares[:, k] = expit(field[:, k] - shares @ column - column[k] / 2)
    return shares


def by_popularity(shares: Floats) -> Floats:
    """Sort the features from commonest to rarest, the order that stick-breaking favours."""
    return shares[:, np.argsort(-shares.sum(axis=0), kind="stable")]
