"""Fit a conditional topic random field to numbers: its topics, and then its features' weights.

Zhu and Xing (2010) estimate the mean weights by likelihood. But a word nearly fixes its features,
so the likeliest topics are then parts of speech, and likely neighbours share a subject and not a
tone. Here only the constant's weights are fitted that way. The others are fitted to the targets.
"""

from __future__ import annotations

import numpy as np
from sklearn.linear_model import RidgeCV

from regbayes._types import Floats
from regbayes.constraints.contract import Layout
from regbayes.corpus.corpus import Corpus
from regbayes.heads.head import Head
from regbayes.heads.targets import Targets
from regbayes.inference.chains import Chains
from regbayes.inference.cvb0 import CVB0
from regbayes.inference.loop import run
from regbayes.inference.random_field import Field, FieldPosterior, infer
from regbayes.inference.state import Priors, State
from regbayes.runtime.threads import Threads

_LDA_SWEEPS = 30
_CONSTANT_VARIANCE, _FEATURE_VARIANCE = 4.0, 0.001
_NUDGE = 0.1  # the range of the potential by which slopes are measured
_SHARE_PENALTIES, _WEIGHT_PENALTIES = np.logspace(-3, 2, 11), np.logspace(-1, 3, 9)
_STEP_SIZES = (0.5, 0.25)


def first_field(
    corpus: Corpus, chains: Chains, priors: Priors, threads: Threads, random: np.random.Generator
) -> Field:
    """LDA's topics, and weights of 0.

    Documents differ freely in the constant's weights, which play the part of topic shares, and
    little in the others, whatever the units of their features.
    """
    state = State(Layout(corpus, []), priors, threads)
    run(CVB0(state, random, is_supervised=True), [], _LDA_SWEEPS, None)
    by_word, by_pair = (np.abs(x).max(axis=0) for x in (chains.patterns, chains.pair_features))
    size = np.append(np.repeat(by_word, priors.n_topics), by_pair)
    variance = _FEATURE_VARIANCE / np.clip(np.where(size > 0, size, 1), 1e-6, 1e100) ** 2
    variance[: priors.n_topics] = _CONSTANT_VARIANCE
    return Field(state.topic_word().T.copy(), np.zeros(len(size)), variance)


def train(
    chains: Chains,
    field: Field,
    head: Head,
    targets: Targets,
    beta: float,
    n_rounds: int,
    threads: Threads,
) -> tuple[Field, Floats, list[float]]:
    """The fitted field, the topics' coefficients, and the free energy in each round.

    New documents are scored by expected shares, without labels, and under topics that have not
    seen them. So the features' weights and the coefficients are fitted to shares of that kind.
    """
    posterior, objective = FieldPosterior(chains, field, threads), []
    for round_ in range(n_rounds):
        energy = posterior.improve(field, head.potential, 1)
        objective.append(energy - beta * float(np.log(field.word_topic).sum()))
        field = posterior.best_field(field, beta)
        head.follow(posterior.shares(), round_)

    chains, unseen = posterior.as_unseen(field, beta)
    del posterior
    mean, coefficients = _fit_weights(chains, unseen, targets, threads)
    return field._replace(mean=mean), coefficients, objective


def score_slopes(plain: FieldPosterior, field: Field, coefficients: Floats) -> Floats:
    """The slope of each document's score in each mean weight.

    A document's free energy has slope (mean - w) / variance in the mean, and -N score in the size
    of a potential that equals the coefficients. Its mixed derivative can be taken in either order,
    so one more inference, under a small such potential, gives every slope.
    """
    size = _NUDGE / (np.ptp(coefficients) or 1)
    potential = np.tile(size * coefficients, (len(plain.weights), 1))
    nudged = infer(plain.chains, field, plain.threads, potential)
    lengths = np.maximum(np.diff(plain.chains.document_start), 1)[:, None]
    return (nudged.weights - plain.weights) / (field.variance * size * lengths)


def _fit_weights(
    chains: Chains, field: Field, targets: Targets, threads: Threads
) -> tuple[Floats, Floats]:
    """The mean and the coefficients after one Gauss-Newton step. A second step overfits.

    The step is halved until it lowers the squared error.
    """
    labelled = (targets.cost[:, 0] > 0) & (np.diff(chains.document_start) > 0)
    weight = targets.cost[labelled]
    root = np.sqrt(weight / weight.mean()) if len(weight) else weight
    y = root[:, 0] * targets.values[labelled, 0]

    plain = infer(chains, field, threads)
    shares = root * plain.shares()[labelled]
    coefficients = _ridge(shares, y, _SHARE_PENALTIES)
    n_topics, error = len(coefficients), np.linalg.norm(y - shares @ coefficients)

    unit = np.sqrt(field.variance[n_topics:] / _FEATURE_VARIANCE)
    slopes = root * unit * score_slopes(plain, field, coefficients)[labelled, n_topics:]
    rest = np.column_stack([y, slopes])
    rest -= shares @ np.linalg.lstsq(shares, rest, rcond=None)[0]  # what shares cannot explain
    step = unit * _ridge(rest[:, 1:], rest[:, 0], _WEIGHT_PENALTIES)
    for size in _STEP_SIZES:
        mean = np.append(field.mean[:n_topics], size * step)
        shares = root * infer(chains, field._replace(mean=mean), threads).shares()[labelled]
        refitted = _ridge(shares, y, _SHARE_PENALTIES)
        if np.linalg.norm(y - shares @ refitted) < error:
            return mean, refitted
    return field.mean, coefficients


def _ridge(inputs: Floats, y: Floats, penalties: Floats) -> Floats:
    """With the penalty that does best when each row is left out in turn."""
    if len(y) < 2:
        return np.zeros(inputs.shape[1])
    return RidgeCV(penalties, fit_intercept=False).fit(inputs, y).coef_
