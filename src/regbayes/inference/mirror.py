"""Mir: Fold.all's search for the most probable topics (Andrzejewski, Zhu, Craven and Recht 2011).

It maximises LDA's log-probability plus each rule's weight times its true groundings, by turns:
phi and theta from the counts; then the best topic for each token that no rule couples to another;
then, for the rest, entropic mirror descent on topics relaxed to the simplex, and rounding.

The paper draws one grounding a step. Here a step takes the gradient of all groundings, which the
compiled rules give in closed form, and applies it to a random half of the tokens.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from regbayes._arrays import union
from regbayes._types import Floats, Ints
from regbayes.constraints.contract import Constraint, Posterior
from regbayes.inference.gibbs import Gibbs, set_topics, with_current_sums
from regbayes.inference.kernels import FLOOR, Cells
from regbayes.inference.loop import LocalAlgorithm, run
from regbayes.inference.potentials import gather
from regbayes.inference.state import State, cells_of
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, splat, store, total

_LEAST_COUNT = 1e-3  # with a prior below 1, the mode of an unused topic or word would be 0
_LONGEST_STEP = 5.0  # in log-odds; a link's gradient grows with the corpus
_CHUNK = 1 << 12  # cells, whose gradients stay in cache


class Gradients(NamedTuple):
    """The objective's gradient in a token's topic probabilities, as four tables to add up."""

    word: Floats
    document: Floats
    row: Floats
    private: Floats


class MirrorDescent(LocalAlgorithm):
    """The Mir algorithm, for `loop.run`. The state needs one shard, with a cell per token."""

    def __init__(
        self, state: State, n_gibbs: int, n_inner: int, random: np.random.Generator
    ) -> None:
        self.state, self._n_gibbs, self._n_inner, self._random = state, n_gibbs, n_inner, random

    def start(self, constraints: Sequence[Constraint]) -> None:
        """Start from a Gibbs sample of plain LDA."""
        if not constraints:
            run(Gibbs(self.state, self._n_gibbs, self._random), [], self._n_gibbs, tol=None)
            self.state.recount()

    def sweep_shard(self, posterior: Posterior, constraints: Sequence[Constraint]) -> None:
        shard, priors = posterior.shard, self.state.priors
        n_topics = priors.n_topics
        log_phi = _log_mode(self.state.word_topic[:, :n_topics] + priors.topic_word, axis=0)
        log_theta = _log_mode((posterior.by_document + priors.alpha)[:, :n_topics], axis=1)

        def gradients(constraints: Sequence[Constraint], now: Posterior) -> Gradients:
            found = gather(constraints, now)
            tables = log_phi, log_theta + found.by_document, found.by_row, found.private
            return Gradients(*(np.ascontiguousarray(x, np.float32) for x in tables))

        fixed = gradients([x for x in constraints if x.coupling is None], posterior)
        topic = np.concatenate(
            posterior.threads.map(
                lambda x: _of_cells(fixed, cells_of(shard), x).argmax(axis=1),
                _chunks(np.arange(shard.n_cells)),
            )
        )

        coupled = [x.coupling.positions for x in constraints if x.coupling is not None]
        if coupled:
            cells, psi = shard.cells_of(union(*coupled)), posterior.psi
            psi[cells, :n_topics] = 0.5 * psi[cells, :n_topics] + 0.5 / n_topics
            for step in range(self._n_inner):
                tables = gradients(
                    constraints, with_current_sums(self.state, posterior, constraints)
                )
                half = np.sort(cells[self._random.random(len(cells)) < 0.5])
                size = math.sqrt(self._n_inner / (self._n_inner + step))
                posterior.threads.map(partial(_descend, posterior, tables, size), _chunks(half))
            topic[cells] = psi[cells].argmax(axis=1)
        set_topics(posterior, topic)
        self.state.recount()


def _log_mode(counts: Floats, axis: int) -> Floats:
    mode = np.maximum(counts - 1, _LEAST_COUNT)
    return np.log(mode / mode.sum(axis=axis, keepdims=True))


def _chunks(cells: Ints) -> list[Ints]:
    return np.array_split(cells, len(cells) // _CHUNK + 1)


def _descend(posterior: Posterior, gradients: Gradients, size: float, chosen: Ints) -> None:
    """Take a mirror descent step on the chosen cells: psi *= exp(size * gradient), capped."""
    steps = _of_cells(gradients, cells_of(posterior.shard), chosen)
    _cap(steps, size)
    _multiply(posterior.psi, chosen, np.exp(steps, out=steps))


@jit
def _of_cells(gradients: Gradients, cells: Cells, chosen: Ints) -> Floats:
    n_topics = gradients.word.shape[1]
    out = np.empty((len(chosen), n_topics), np.float32)
    for place, i in enumerate(chosen):
        w, d, r, own = cells.word[i], cells.document[i], cells.row[i], cells.private[i]
        for k in range(n_topics):
            out[place, k] = gradients.word[w, k] + gradients.document[d, k] + gradients.row[r, k]
        for k in range(min(gradients.private.shape[1], n_topics)):
            out[place, k] += gradients.private[own, k]
    return out


@jit
def _cap(steps: Floats, size: float) -> None:
    """Scale each row to span at most `size * _LONGEST_STEP`, and to end at 0."""
    for place in range(len(steps)):
        low = high = steps[place, 0]
        for k in range(steps.shape[1]):
            low, high = min(low, steps[place, k]), max(high, steps[place, k])
        scale = np.float32(size / max((high - low) / _LONGEST_STEP, 1))
        for k in range(steps.shape[1]):
            steps[place, k] = scale * (steps[place, k] - high)


@jit
def _multiply(psi: Floats, chosen: Ints, factors: Floats) -> None:
    for place, i in enumerate(chosen):
        for k in range(factors.shape[1]):
            psi[i, k] = psi[i, k] * factors[place, k] + np.float32(FLOOR)
        mass = splat(0)
        for k in range(0, psi.shape[1], LANES):
            mass = mass + load(psi, i, k)
        for k in range(0, psi.shape[1], LANES):
            store(psi, i, k, load(psi, i, k) / splat(total(mass)))
