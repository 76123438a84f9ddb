"""How far a source's labels move the coder's log-odds z, and how that is learned.

    z' = (1 - damping) z + (yes_k + crowd_n if the source gave code k among n, else no_k)

The source has read the same words as the coder, so their evidence overlaps, and `damping` takes
back a part of z. Without hand codes, the coder's own probabilities stand in for the truth, as in
Dawid and Skene's (1979) EM for noisy raters. With hand codes, that answer is the prior of a
logistic regression.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use, and only hand codes need `optimize`
from scipy.special import expit, log_expit, logit

from regbayes._types import Floats

CROWDS = 4
"""A label is one of 1, 2, 3, or more that its row was given."""
_TINY = 1e-5
_ROUNDS, _PRIOR_ROWS = 10, 10
_MOST_DAMPING = 0.5
_OF_DAMPING, _OF_ALL, _OF_YES, _OF_NO, _OF_CROWD = 0.2, 1.0, 0.7, 0.3, 0.5
"""How far hand codes may move each weight: the standard deviations of the prior."""


class Weights(NamedTuple):
    damping: float
    yes: Floats
    no: Floats
    """Like `yes`, by concept."""
    crowd: Floats

    @classmethod
    def of(cls, flat: Floats) -> Weights:
        yes, no = np.split(flat[1:-CROWDS], 2)
        return cls(float(flat[0]), yes, no, flat[-CROWDS:])

    @property
    def flat(self) -> Floats:
        return np.concatenate([[self.damping], self.yes, self.no, self.crowd])

    def moved(self, z: Floats, labels: Floats) -> Floats:
        """Rows by concepts, like the labels, which are 1, 0, or NaN where the source is silent."""
        said = np.where(labels == 1, self.yes + self.crowd[_crowds(labels)][:, None], self.no)
        return np.where(np.isnan(labels), z, (1 - self.damping) * z + said)


def log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, _TINY, 1 - _TINY, dtype=float))


def from_the_corpus(z: Floats, labels: Floats, caution: float = 1.0) -> Weights:
    """Learn each code's rates of hits and of false alarms, with no hand code.

    A source that gives more codes than the coder expects has a lower bar for a mention, and its
    word counts for less: by that ratio, to the power `caution`. Labels that have nothing to do
    with the texts get weights near 0.
    """
    is_known, given = ~np.isnan(labels), np.nan_to_num(labels)
    truth, crowds = expit(z) * is_known, _crowds(labels)
    n_known, n_given = is_known.sum(axis=0), given.sum(axis=0)
    rate, usual = (n_given + 0.5) / (n_known + 1), logit((truth.sum(axis=0) + 0.5) / (n_known + 1))
    trust = min((truth.sum() + 1) / (n_given.sum() + 1), 1) ** caution
    for _ in range(_ROUNDS):
        right, n_true = truth * given, truth.sum(axis=0)
        n_right = right.sum(axis=0)
        skill = max((n_right - rate * n_true).sum() / ((1 - rate) @ n_true + 1), 0)
        hit = (n_right + _PRIOR_ROWS * (rate + skill * (1 - rate))) / (n_true + _PRIOR_ROWS)
        false_alarm = (n_given - n_right + rate) / (n_known - n_true + 1)
        good, bad = (np.bincount(crowds, x.sum(axis=1), CROWDS) + 1 for x in (right, given - right))
        damping = _MOST_DAMPING * skill
        weights = Weights(
            damping,
            damping * usual + trust * np.log(hit / false_alarm),
            damping * usual + trust * np.log((1 - hit) / (1 - false_alarm)),
            trust * np.log(good / good.sum() / (bad / bad.sum())),
        )
        truth = expit(weights.moved(z, labels)) * is_known
    return weights


def from_hand_codes(z: Floats, labels: Floats, hand: Floats, prior: Weights) -> Weights:
    """The likeliest weights, given rows' hand codes and a `z` that did not see them."""
    if not (is_used := ~np.isnan(labels + hand)).any():
        return prior
    y, crowds, centre, n = np.nan_to_num(hand), _crowds(labels), z[is_used].mean(), z.shape[1]

    def weights(steps: Floats) -> Weights:
        """Move the prior by standard normal steps. The last two move all codes alike."""
        own, (all_yes, all_no) = Weights.of(steps[:-2]), _OF_ALL * steps[-2:]
        damping = _OF_DAMPING * own.damping
        return Weights(
            prior.damping + damping,
            prior.yes + damping * centre + all_yes + _OF_YES * own.yes,
            prior.no + damping * centre + all_no + _OF_NO * own.no,
            prior.crowd + _OF_CROWD * own.crowd,
        )

    def objective(steps: Floats) -> tuple[float, Floats]:
        moved = weights(steps).moved(z, labels)
        slope = (expit(moved) - y) * is_used
        yes, no = slope * (labels == 1), slope * (labels == 0)
        own = Weights(
            _OF_DAMPING * (slope * (centre - z)).sum(),
            _OF_YES * yes.sum(axis=0),
            _OF_NO * no.sum(axis=0),
            _OF_CROWD * np.bincount(crowds, yes.sum(axis=1), CROWDS),
        )
        gradient = np.append(own.flat, [_OF_ALL * yes.sum(), _OF_ALL * no.sum()])
        loss = -log_expit((2 * y - 1) * moved)[is_used].sum()
        return loss + steps @ steps / 2, gradient + steps

    bounds = [(-prior.damping / _OF_DAMPING, (1 - prior.damping) / _OF_DAMPING)]
    bounds += [(-np.inf, np.inf)] * (2 * n + CROWDS + 2)
    start = np.zeros(len(bounds))
    return weights(scipy.optimize.minimize(objective, start, jac=True, bounds=bounds).x)


def _crowds(labels: Floats) -> np.ndarray:
    return np.clip((labels == 1).sum(axis=1), 1, CROWDS) - 1
