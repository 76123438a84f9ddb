"""The expected-loss head (Zhu, Chen, Perkins and Zhang 2014), and sLDA's Gaussian one.

They minimise KL + C E_q[loss]. Since x+ = (x + |x|) / 2 and |x| <= x^2 / (2 r) + r / 2, each loss
is bounded by a s^2 / 2 - b s in the score s, most tightly at r = sqrt(E x^2). The coefficients,
with prior N(0, I), then have a Gaussian posterior N(m, S).
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy  # `scipy.linalg` is slow to import, and loads on first use

from regbayes._types import Floats
from regbayes.constraints.contract import Posterior, Potentials, Quadratic
from regbayes.heads.head import Head
from regbayes.heads.targets import Targets

_INNER_ROUNDS = 3


def quadratic_bound(
    y: Floats,
    score: Floats,
    cost: Floats,
    targets: Targets,
    inverse_size: Callable[[Floats], Floats],
) -> tuple[Floats, Floats]:
    """Bound the hinge or the epsilon-insensitive loss by a s^2 / 2 - b s, and return a and b.

    `inverse_size(x)` is 1 / r.
    """
    half, margin = cost / 2, targets.margin
    if targets.kind != "numbers":
        a = half * inverse_size(margin - y * score)
        return a, y * (half + a * margin)
    above, below = (half * inverse_size(y - score + x) for x in (-margin, margin))
    return above + below, above * (y - margin) + below * (y + margin)


class ExpectedLossHead(Head):
    """The head that minimises the expected loss, by mean field.

    A document's tokens are treated as alike. With f = 1 - 1/N and Q = m m' + S:

    S = inverse(I + sum_d a_d (f_d z_d z_d' + diag(z_d) / N_d));    m = S sum_d b_d z_d
    g_dk = sum_t (b_dt m_tk - a_dt (f_d (Q_t z_d)_k + Q_t,kk / (2 N_d))) / N_d
    """

    def __init__(self, targets: Targets, lengths: Floats, n_topics: int) -> None:
        super().__init__(targets, lengths, n_topics)
        self.covariance = np.zeros((len(self.coefficients), n_topics, n_topics))

    def refit(self, shares: Floats) -> Floats:
        potential = np.zeros_like(shares)
        for task in range(len(self.coefficients)):
            for _ in range(max(_INNER_ROUNDS - len(self.coefficients) // 4, 1)):
                a, b = self.bound(task, *self._score(task, shares))
                self._solve(task, self._system(shares, a, b))
            potential += self._task_potential(task, shares, a, b)
        return potential

    def _score(self, task: int, shares: Floats) -> tuple[Floats, Floats]:
        """Each document's score: its mean and its variance."""
        n, second = self.lengths[:, 0], self._second_moment(task)
        score, paired = (
            shares @ self.coefficients[task],
            np.einsum("dk,dk->d", shares @ second, shares),
        )
        square = (1 - 1 / n) * paired + shares @ np.diag(second) / n
        return score, np.maximum(square - score**2, 0)

    def _system(self, shares: Floats, a: Floats, b: Floats) -> Floats:
        """Sum over documents the precision term of S, and stack the linear term of m below it."""
        own = a / self.lengths[:, 0]
        return np.vstack([(shares.T * (a - own)) @ shares + np.diag(own @ shares), b @ shares])

    def _solve(self, task: int, system: Floats) -> None:
        identity = np.eye(system.shape[1])
        self.covariance[task] = scipy.linalg.cho_solve(
            scipy.linalg.cho_factor(identity + system[:-1]), identity
        )
        self.coefficients[task] = self.covariance[task] @ system[-1]

    def _task_potential(self, task: int, shares: Floats, a: Floats, b: Floats) -> Floats:
        n, second = self.lengths[:, 0], self._second_moment(task)
        table = np.array([self.coefficients[task], np.diag(second)])
        potential = shares @ second
        potential *= (-a * (n - 1) / n**2)[:, None]
        potential += np.column_stack([b / n, -a / (2 * n**2)]) @ table
        return potential

    def _second_moment(self, task: int) -> Floats:
        return np.outer(self.coefficients[task], self.coefficients[task]) + self.covariance[task]

    def bound(self, task: int, score: Floats, variance: Floats) -> tuple[Floats, Floats]:
        def inverse_size(x: Floats) -> Floats:
            return 1 / np.maximum(np.sqrt(x**2 + variance), 1e-8)

        targets = self.targets
        return quadratic_bound(
            targets.values[:, task], score, targets.cost[:, task], targets, inverse_size
        )


class GaussianHead(ExpectedLossHead):
    """The head of sLDA (Blei and McAuliffe 2007), with a = 1 / sigma^2 and b = y / sigma^2."""

    def bound(self, task: int, score: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return gaussian_bound(self.targets, task, score, variance)


def gaussian_bound(
    targets: Targets, task: int, score: Floats, variance: Floats | float
) -> tuple[Floats, Floats]:
    y, weight = targets.values[:, task], targets.cost[:, task]
    noise = (weight * ((y - score) ** 2 + variance)).sum() / max(weight.sum(), 1e-300)
    a = weight / max(noise, 1e-6)
    return a, a * y


class SampledHead(Head):
    """The expected-loss and Gaussian heads for Gibbs sampling: draws replace expectations.

        1 / r ~ c InverseGaussian(1 / (c |x|), 1);    eta ~ N(S sum_d b_d z_d, S)

    where c = C / 2. The sampler applies a and b to each token exactly. The papers print the
    regression's mean with c for c^2. `coefficients` are the mean of the draws from `first_kept` on.
    """

    def __init__(
        self,
        targets: Targets,
        lengths: Floats,
        n_topics: int,
        is_gaussian: bool,
        first_kept: int,
        random: np.random.Generator,
    ) -> None:
        super().__init__(targets, lengths, n_topics)
        self._is_gaussian, self._first_kept, self._random = is_gaussian, first_kept, random
        zeros = np.zeros(targets.values.shape)
        self.quadratic: Quadratic = Quadratic(
            self.coefficients.copy(), zeros, zeros.copy(), zeros.copy()
        )

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        """Add nothing: the sampler reads `quadratic` instead."""

    def follow(self, shares: Floats, sweep: int) -> None:
        draw = self.refit(shares)
        self.coefficients += (draw - self.coefficients) / max(sweep - self._first_kept + 1, 1)

    def refit(self, shares: Floats) -> Floats:
        """Draw a and b, then the coefficients, and return those."""
        draw, curvature, slope, total = self.quadratic
        n = self.lengths[:, 0]
        for task, eta in enumerate(draw):
            a, b = self._draw_bound(task, shares @ eta)
            upper = scipy.linalg.cholesky(np.eye(len(eta)) + (shares * a[:, None]).T @ shares)
            noise = scipy.linalg.solve_triangular(upper, self._random.standard_normal(len(eta)))
            eta[:] = scipy.linalg.cho_solve((upper, False), b @ shares) + noise
            curvature[:, task], slope[:, task], total[:, task] = a / n**2, b / n, shares @ eta * n
        return draw

    def _draw_bound(self, task: int, score: Floats) -> tuple[Floats, Floats]:
        targets = self.targets
        if self._is_gaussian:
            return gaussian_bound(targets, task, score, 0.0)
        half = np.maximum(targets.cost[:, task] / 2, 1e-100)

        def inverse_size(x: Floats) -> Floats:
            return half * self._random.wald(1 / np.maximum(half * np.abs(x), 1e-8), 1)

        return quadratic_bound(
            targets.values[:, task], score, targets.cost[:, task], targets, inverse_size
        )
