"""Do a rule's raters agree? A spike-and-slab test, after Mei et al. (2014, §3).

Beliefs are either uniform on [0, 1] (the slab), or cluster (the spike):

    0.9 * Gaussian(centre, spread) truncated to [0, 1]  +  0.1 * uniform

The uniform part keeps one dissenter from vetoing a rule. Centre and spread are integrated out on
a grid; a fitted spread would grow until the spike is the slab. The paper's printed update has
the Gaussian terms' sign reversed, and accepts every panel.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, ndtr

from regbayes._types import Floats

MIN_RATERS = 3
"""The fewest raters who can set a rule aside, since fewer cannot tell scatter from chance."""
_STRAY = 0.1
_CENTRES = (np.arange(200) + 0.5)[:, None, None] / 200
_SPREADS = (0.03 + 0.17 * (np.arange(34) + 0.5) / 34)[None, :, None]


class Panel(NamedTuple):
    """A rule's raters: their beliefs, and how far they agree."""

    beliefs: Floats
    reliability: float
    """The spike's posterior probability, at even prior odds."""
    agreement: Floats
    """Per rater, the probability of belonging to the cluster, given that there is one."""

    @property
    def is_scattered(self) -> bool:
        return len(self.beliefs) >= MIN_RATERS and self.reliability < 0.5

    def belief(self, robust: bool) -> float:
        """Return the mean belief. If `robust` and there is a cluster, dissenters count less."""
        clustered = robust and len(self.beliefs) >= MIN_RATERS and not self.is_scattered
        mean = np.average(self.beliefs, weights=self.agreement if clustered else None)
        return float(np.clip(mean, self.beliefs.min(), self.beliefs.max()))


def weigh_panel(beliefs: Sequence[float]) -> Panel:
    """Test whether raters' beliefs cluster. One belief, or none, counts as fully reliable."""
    values = np.array(beliefs if len(beliefs) else [1.0], dtype=float)
    if len(values) == 1:
        return Panel(values, 1.0, np.ones(1))
    distinct, rater, repeats = np.unique(values, return_inverse=True, return_counts=True)
    inside = ndtr((1 - _CENTRES) / _SPREADS) - ndtr(-_CENTRES / _SPREADS)
    bell = np.exp(-0.5 * ((distinct - _CENTRES) / _SPREADS) ** 2) / (_SPREADS * np.sqrt(2 * np.pi))
    clustered = (1 - _STRAY) * bell / inside
    log_likelihood = np.log(clustered + _STRAY) @ repeats
    log_total = logsumexp(log_likelihood)
    grid_posterior = np.exp(log_likelihood - log_total)
    agreement = np.einsum("cs,csr->r", grid_posterior, clustered / (clustered + _STRAY))
    return Panel(values, float(expit(log_total - np.log(log_likelihood.size))), agreement[rater])
