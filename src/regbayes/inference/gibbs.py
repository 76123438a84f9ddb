"""Collapsed Gibbs sampling (Griffiths and Steyvers 2004), under the same constraints as CVB0.

Every token is a cell, and its psi is 1 at its topic. On such a posterior a constraint's potentials
are the exact conditionals, until a token that they depend on moves. So a sweep is taken in turns:
each draws tokens that no rule couples, and the potentials are refreshed in between. The draw does
not look at any topic, which keeps the chain exact.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes._arrays import union
from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.contract import Constraint, Coupling, Posterior, Quadratic
from regbayes.corpus.shards import Block, Shard
from regbayes.inference.cvb0 import by_diagonals, start_shard
from regbayes.inference.kernels import Cells, Factors
from regbayes.inference.loop import LocalAlgorithm
from regbayes.inference.potentials import factors_of
from regbayes.inference.state import State, cells_of, topic_rows
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, maximum, prefetch, splat, store, total

_MOST_TURNS = 16
_AHEAD = 4  # tokens


class Gibbs(LocalAlgorithm):
    """The Gibbs sampler, for `loop.run`. The state needs one shard, with a cell per token."""

    def __init__(self, state: State, n_sweeps: int, random: np.random.Generator) -> None:
        self.state, self._random = state, random
        (shard,) = state.layout.shards
        self.topic = np.zeros(shard.n_cells, dtype=np.int32)
        self._first_kept = first_averaged(n_sweeps)
        self._sum, self._n_kept = np.zeros(state.word_topic.shape), 0
        self._couplings: dict[Constraint, tuple[Ints, Ints, Ints, int]] = {}

    def start(self, constraints: Sequence[Constraint]) -> None:
        """Draw each token's topic from its potentials alone."""
        n_topics = self.state.priors.n_topics
        for posterior in self.state.posteriors():
            flat = topic_rows(self.state.layout.n_words, n_topics, 1.0)
            start_shard(posterior, flat, factors_of(constraints, posterior))
            psi = posterior.psi[:, :n_topics]
            below = np.cumsum(psi, axis=1, out=psi) < self._random.random((len(psi), 1))
            self.topic[:] = np.minimum(below.sum(axis=1), n_topics - 1)
            set_topics(posterior, self.topic)
        self.state.recount()

    def sweep_shard(self, posterior: Posterior, constraints: Sequence[Constraint]) -> None:
        shard, coupled = posterior.shard, [x for x in constraints if x.coupling is not None]
        for constraint in coupled:
            if constraint not in self._couplings and constraint.coupling is not None:
                self._couplings[constraint] = _index(constraint.coupling, shard)
        couplings = [self._couplings[constraint] for constraint in coupled]

        no_head = Quadratic(*(np.zeros((0, 0)) for _ in Quadratic._fields))
        quadratic = next((x.quadratic for x in constraints if x.quadratic is not None), no_head)
        for turn in range(min(max((x[3] for x in couplings), default=1), _MOST_TURNS)):
            chosen = np.full(shard.n_cells, turn == 0)
            for cells, *_ in couplings:
                chosen[cells] = True
            for place in self._random.permutation(len(couplings)):
                self._keep_one_subgroup_per_group(chosen, *couplings[place][:3])
            now = with_current_sums(self.state, posterior, coupled)
            self._draw(now, np.flatnonzero(chosen), factors_of(constraints, now), quadratic)

    def end_sweep(self, sweep: int, is_last: bool) -> None:
        if sweep >= self._first_kept or is_last:
            self._sum += self.state.word_topic
            self._n_kept += 1
        if is_last:
            self.state.word_topic[:] = self._sum / self._n_kept

    def _keep_one_subgroup_per_group(
        self, chosen: Bools, cells: Ints, group: Ints, subgroup: Ints
    ) -> None:
        priority = self._random.permutation(int(subgroup.max(initial=0)) + 1)[subgroup]
        priority[~chosen[cells]] = -1
        best = np.full(int(group.max(initial=0)) + 1, -1)
        np.maximum.at(best, group, priority)
        chosen[cells] &= priority == best[group]

    def _draw(
        self, posterior: Posterior, chosen: Ints, factors: Factors, quadratic: Quadratic
    ) -> None:
        state, uniform = self.state, self._random.random(len(chosen))
        counts = posterior.psi, posterior.by_document, state.word_topic
        priors = state.priors.alpha, state.priors.topic_word, state.priors.n_topics
        cells = cells_of(posterior.shard)

        def draw_block(block: Block, totals: Floats) -> None:
            part = slice(*np.searchsorted(chosen, block.steered))
            _draw_cells(
                chosen[part],
                uniform[part],
                cells,
                self.topic,
                *counts,
                totals,
                factors,
                quadratic,
                *priors,
            )

        by_diagonals(state, posterior, draw_block)


def first_averaged(n_sweeps: int) -> int:
    """Return the first sweep to be averaged. A fit is the mean of the last fifth."""
    return n_sweeps - n_sweeps // 5


def with_current_sums(
    state: State, posterior: Posterior, constraints: Sequence[Constraint]
) -> Posterior:
    """Refresh the coupled constraints' corpus-wide sums, and return the shard's posterior."""
    now = state.posterior(posterior.shard)
    for constraint in constraints:
        if constraint.coupling is not None and constraint.token_classes is not None:
            constraint.freeze(constraint.sums(now))
    return now


def set_topics(posterior: Posterior, topic: Ints) -> None:
    """Make psi 1 at each cell's topic. The counts are left to `State.recount`."""
    posterior.psi[:] = 0
    posterior.psi[np.arange(len(topic)), topic] = 1


def _index(coupling: Coupling, shard: Shard) -> tuple[Ints, Ints, Ints, int]:
    """Return the coupled cells, their groups and subgroups, and the turns in a sweep.

    In that many turns each subgroup is drawn about once.
    """
    positions, group, subgroup = coupling
    n_turns = -(-len(union(subgroup)) // max(len(union(group)), 1))
    return shard.cells_of(positions), group, subgroup, max(n_turns, 1)


@jit
def _draw_cells(
    chosen: Ints,
    uniform: Floats,
    cells: Cells,
    topic: Ints,
    psi: Floats,
    doc_topic: Floats,
    word_topic: Floats,
    topic_total: Floats,
    factors: Factors,
    quadratic: Quadratic,
    alpha: Floats,
    beta: float,
    n_topics: int,
) -> None:
    """Draw a new topic for each chosen cell, and update the counts.

    p(z = k) ~ (alpha_k + n_dk) (beta + n_wk) / (V beta + n_k) * factors, the token left out.

    A draw first finds its vector of lanes by their sums, and then its lane.
    """
    document, word, counts, row, private = cells
    doc_factor, row_factor, private_factor = factors
    width, zero, beta_, all_beta = (
        psi.shape[1],
        splat(0),
        splat(beta),
        splat(beta * len(word_topic)),
    )
    p, mass = np.empty((1, width), np.float32), np.empty(width // LANES, np.float32)
    eta, score = quadratic.coefficients, quadratic.total
    for place in range(len(chosen)):
        i, upcoming = (
            np.uint64(chosen[place]),
            np.uint64(chosen[min(place + _AHEAD, len(chosen) - 1)]),
        )
        for k in range(0, width, 2 * LANES):
            prefetch(word_topic, word[upcoming], k)
            prefetch(psi, upcoming, k)
        d, w, r = np.uint32(document[i]), np.uint32(word[i]), np.uint32(row[i])
        count, old = counts[i], np.uint32(topic[i])
        for t in range(len(eta)):
            score[d, t] -= count * eta[t, old]

        for k in range(0, width, LANES):
            own = splat(count) * load(psi, i, k)
            in_document = load(alpha, 0, k) + maximum(load(doc_topic, d, k) - own, zero)
            in_word = beta_ + maximum(load(word_topic, w, k) - own, zero)
            size = maximum(load(topic_total, 0, k) + (load(topic_total, 1, k) - own), zero)
            factor = load(doc_factor, d, k) * load(row_factor, r, k)
            if k < private_factor.shape[1]:
                factor = factor * load(private_factor, private[i], k)
            store(p, 0, k, in_document * factor * (in_word / (all_beta + size)))
        if len(eta):
            _tilt(p[0, :n_topics], quadratic, document[i], count)

        rest = np.float32(0)
        for vector in range(len(mass)):
            mass[vector] = total(load(p, 0, vector * LANES))
            rest += mass[vector]
        rest, vector = np.float32(uniform[place]) * rest, 0
        while rest > mass[vector] and vector < len(mass) - 1:
            rest -= mass[vector]
            vector += 1
        new = vector * LANES
        for k in range(new, min(new + LANES, n_topics) - 1):
            rest -= p[0, k]
            new += rest > 0

        for t in range(len(eta)):
            score[d, t] += count * eta[t, new]
        if new != old:
            topic[i], psi[i, old], psi[i, new] = new, 0, 1
            for changed, step in ((old, -count), (np.uint32(new), count)):
                doc_topic[d, changed] += step
                word_topic[w, changed] += step
                topic_total[1, changed] += step


@jit
def _tilt(p: Floats, quadratic: Quadratic, d: int, count: float) -> None:
    """Multiply `p` by a head's exact factor, for a token that document d's totals leave out."""
    (eta, curvature, slope, score), logs = quadratic, np.zeros(len(p))
    for t in range(len(eta)):
        linear = slope[d, t] - curvature[d, t] * score[d, t]
        for k in range(len(p)):
            logs[k] += count * eta[t, k] * (linear - curvature[d, t] * count * eta[t, k] / 2)
    largest = logs.max()
    for k in range(len(p)):
        p[k] *= np.exp(np.float32(max(logs[k] - largest, -40)))
