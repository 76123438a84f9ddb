"""CVB0: collapsed variational inference at zeroth order, the default way to fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior
from regbayes.inference.kernels import Factors, start_cells, sweep_cells
from regbayes.inference.potentials import DampedFactors, factors_of
from regbayes.inference.state import State, cells_of, topic_rows

_START_NOISE = 0.3
_RECOUNT_EVERY = 100  # sweeps


class CVB0:
    """The steps that `loop.run` takes.

    The start is nearly uniform: a random factor for each word and topic, times one for each
    document and topic. Topics then grow out of the data's strongest patterns, not out of noise.
    """

    def __init__(self, state: State, n_documents: int, random: np.random.Generator) -> None:
        self.state = state
        self._factors = {shard: DampedFactors() for shard in state.layout.shards}
        self._word_noise = self._noise(state.layout.n_words, random)
        self._document_noise = self._noise(n_documents, random)

    def start(self, constraints: Sequence[Constraint]) -> None:
        """Set psi from the same noise as any earlier start, under these constraints."""
        for posterior in self.state.posteriors():
            factors = factors_of(constraints, posterior)
            factors.document[:] *= self._document_noise[posterior.shard.documents]
            start_shard(posterior, self._word_noise, factors)
        self.state.recount()

    def sweep(self, posterior: Posterior, constraints: Sequence[Constraint], fresh: bool) -> None:
        """Update every cell of a shard once."""
        state, cells = self.state, cells_of(posterior.shard)
        kept, alpha = self._factors[posterior.shard], state.priors.alpha
        factors = kept.refresh(constraints, posterior) if fresh else kept.factors
        counts = posterior.psi, posterior.by_document, state.word_topic

        def sweep_block(first: int, last: int, totals: Floats) -> None:
            sweep_cells(
                first, last, cells, *counts, totals, factors, alpha, state.priors.topic_word
            )

        by_diagonals(state, posterior, sweep_block)

    def end_sweep(self, sweep: int, is_last: bool) -> None:
        if is_last or sweep % _RECOUNT_EVERY == 0:
            self.state.recount()

    def _noise(self, n_rows: int, random: np.random.Generator) -> Floats:
        n_topics = self.state.priors.n_topics
        normal = random.standard_normal((n_rows, n_topics), dtype=np.float32)
        return topic_rows(n_rows, n_topics, np.exp(_START_NOISE * normal))


def start_shard(posterior: Posterior, word_factor: Floats, factors: Factors) -> None:
    cells, edges = cells_of(posterior.shard), posterior.shard.block_start
    posterior.threads.map(
        lambda b: start_cells(edges[b], edges[b + 1], cells, posterior.psi, word_factor, factors),
        range(len(edges) - 1),
    )


def by_diagonals(
    state: State, posterior: Posterior, sweep_block: Callable[[int, int, Floats], None]
) -> None:
    """Sweep a shard's blocks, a diagonal at a time.

    Each block gets the topics' totals and a row for its changes to them, which are added in order.
    """
    side, edges = posterior.shard.side, posterior.shard.block_start
    totals = state.topic_total
    for first_block in range(0, side * side, side):
        copies = [topic_rows(2, len(totals), np.outer([1, 0], totals)) for _ in range(side)]
        blocks = [(edges[b], edges[b + 1], copy) for b, copy in enumerate(copies, first_block)]
        state.threads.map(lambda block: sweep_block(*block), blocks)
        for copy in copies:
            totals += copy[1]
