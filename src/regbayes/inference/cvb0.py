"""CVB0: collapsed variational inference at zeroth order, the default way to fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior
from regbayes.corpus.shards import Block, Shard
from regbayes.inference.fold_in import word_factors
from regbayes.inference.kernels import (
    Factors,
    count_cells,
    lanes_of,
    start_cells,
    sweep_cells,
    work_rows,
)
from regbayes.inference.loop import LocalAlgorithm
from regbayes.inference.potentials import DampedFactors, factors_of
from regbayes.inference.sparse_kernels import refresh_cells, sweep_leading_topics
from regbayes.inference.state import PlainCells, PsiForm, State, cells_of, psi_tables, topic_rows

_WORD_NOISE, _DOCUMENT_NOISE = 0.3, 2.0
_MOST_LEFT_OUT = 4
"""How many of a word's tokens in a document its update leaves out. Plain CVB0 leaves out one.

A repeated word would otherwise hold itself in the topic where it began. The limit keeps large
counts, which are real evidence, from being ignored.
"""
_PASSES_FROM_TOPICS = 3
_CELLS_AT_ONCE = 50_000


class Start(NamedTuple):
    """The factors, words by topics, from which psi is initialised."""

    word_factor: Floats
    is_warm: bool
    """These are earlier topics, and the documents are inferred from them."""

    @classmethod
    def cold(cls, n_words: int, n_topics: int, random: np.random.Generator) -> Start:
        return cls(_noise(n_words, n_topics, _WORD_NOISE, random), False)

    @classmethod
    def warm(cls, topic_word: Floats) -> Start:
        return cls(word_factors(topic_word), True)


class Relaxation(NamedTuple):
    """The factors by which sweeps lengthen each update: successive over-relaxation.

    Topics grow slowly in one direction, so longer steps get there in well under half the sweeps.
    Only the first sweeps can bear a factor over 2, which would never settle. Later it fades to 1,
    the plain update, in case a fit is slow because it oscillates.
    """

    first: float
    usual: float

    @classmethod
    def of(cls, is_supervised: bool, may_oscillate: bool) -> Relaxation:
        """Choose the factors. A fit `may_oscillate` if it starts warm or has several workers."""
        return cls(1, 1) if is_supervised else cls(1.5, 1.5) if may_oscillate else cls(3.5, 1.9)

    def after(self, n_sweeps: int) -> float:
        return float(np.interp(n_sweeps, [0, 14, 50, 150], [self.first, self.usual, self.usual, 1]))


def is_recounted(sweep: int, form: PsiForm) -> bool:
    """Should the counts be summed afresh after this sweep?

    Where cells keep only their leading topics they need it often, and most in the early sweeps,
    when those change. Otherwise it only clears rounding errors.
    """
    return sweep % (100 if form != "leading" else 1 if sweep < 8 else 2 if sweep < 24 else 4) == 0


class CVB0(LocalAlgorithm):
    """The CVB0 algorithm on shards in memory, for `loop.run`.

    At a cold start each document favours a few random topics, and the words are nearly uniform.
    Topics then grow out of the data's strongest patterns, not out of noise on rare words.

    A supervised fit starts its documents nearly uniform too, and does not over-relax: its head
    would fit the labels to the noise. It also predicts a little better with one token left out.
    """

    def __init__(
        self,
        state: State,
        random: np.random.Generator,
        start: Start | None = None,
        is_supervised: bool = False,
    ) -> None:
        self.state = state
        self._document_noise = _WORD_NOISE if is_supervised else _DOCUMENT_NOISE
        self._most_left_out = 1 if is_supervised else _MOST_LEFT_OUT
        self._factors = {shard: DampedFactors() for shard in state.layout.shards}
        self._document_factors: dict[Shard, Floats] = {}
        """The last sweep's document factors, where they are needed to pick leading topics again."""
        start = start or Start.cold(state.layout.n_words, state.priors.n_topics, random)
        self._start: Start | None = start
        self._seed, self.is_warm = int(random.integers(2**63)), start.is_warm
        self._schedule = Relaxation.of(is_supervised, self.is_warm)
        self.relaxation = self._schedule.after(0)

    def start(self, constraints: Sequence[Constraint]) -> None:
        assert self._start is not None
        self.state.set_counts(self.counts_at_start(constraints, self._start))

    def counts_at_start(self, constraints: Sequence[Constraint], start: Start) -> Floats:
        """Initialise psi under these constraints, with the same noise each time. Returns n_wk."""
        priors, random = self.state.priors, np.random.default_rng(self._seed)
        by_word = topic_rows(*start.word_factor.shape)
        for posterior in self.state.posteriors():
            factors = self._noted(posterior, factors_of(constraints, posterior))
            if start.is_warm:
                doc_weight = priors.alpha
                for _ in range(_PASSES_FROM_TOPICS):
                    _start_shard(posterior, start.word_factor, factors, doc_weight, None)
                    doc_weight = priors.alpha + posterior.by_document
            else:
                doc_weight = _noise(
                    posterior.shard.n_documents, priors.n_topics, self._document_noise, random
                )
            _start_shard(posterior, start.word_factor, factors, doc_weight, by_word)
        return by_word

    def sweep_shard(self, posterior: Posterior, constraints: Sequence[Constraint]) -> None:
        state, cells = self.state, cells_of(posterior.shard)
        factors = self._noted(
            posterior, self._factors[posterior.shard].refresh(constraints, posterior)
        )
        psi, leading = posterior.psi, posterior.leading
        counts = posterior.by_document, state.word_topic
        priors, step = (state.priors.alpha, state.priors.topic_word), float(self.relaxation)
        left_out = self._most_left_out
        plain, lanes = PlainCells.of(posterior), lanes_of(psi, posterior.shard.n_cells)
        # Private potentials follow psi, so the two would swing if their cells were over-relaxed.
        steered_step = 1.0 if factors.private.shape[1] else step

        def sweep_block(block: Block, totals: Floats) -> None:
            if block.steered[0] < block.steered[1]:
                span = (*block.steered, cells, psi)
                sweep_cells(
                    *span, *counts, totals, factors, *priors, left_out, steered_step, True, ()
                )
            if leading is None:
                span = plain.within(block)
                sweep_cells(*span, *counts, totals, factors, *priors, left_out, step, False, lanes)
            else:
                few = (*block.plain, cells, leading)
                sweep_leading_topics(
                    *few, *counts, totals, factors.document, *priors, left_out, step
                )

        by_diagonals(state, posterior, sweep_block)

    def end_sweep(self, sweep: int, is_last: bool) -> None:
        self.relaxation, self._start = self._schedule.after(sweep), None
        if is_last or is_recounted(sweep, self.state.form):
            self.state.set_counts(self.recounted())

    def recounted(self) -> Floats:
        """Sum the documents' counts afresh, pick leading topics again, and return n_wk."""
        state, priors = self.state, self.state.priors
        size = state.layout.n_words * priors.topic_word + np.maximum(state.topic_total, 0)
        by_word, rest = (
            topic_rows(*state.word_topic.shape),
            (priors.topic_word, self._most_left_out),
        )
        for posterior in state.posteriors():
            picking = None
            if posterior.leading is not None:
                factor = self._document_factors[posterior.shard] * (1 / size).astype(np.float32)
                counts = posterior.by_document.copy(), state.word_topic
                picking = _LeadingTopicInputs(*counts, factor, priors.alpha, *rest)
            _count(posterior, by_word, picking)
        return by_word

    def _noted(self, posterior: Posterior, factors: Factors) -> Factors:
        if posterior.leading is not None:
            self._document_factors[posterior.shard] = factors.document
        return factors


class _LeadingTopicInputs(NamedTuple):
    """The counts and priors from which a cell's leading topics are picked."""

    doc_topic: Floats
    word_topic: Floats
    doc_factor: Floats
    alpha: Floats
    beta: float
    most_left_out: int


def _start_shard(
    posterior: Posterior,
    word_factor: Floats,
    factors: Factors,
    doc_weight: Floats,
    by_word: Floats | None,
) -> None:
    """Initialise the shard, and add its counts to `by_word`."""
    factors, picking = factors._replace(document=factors.document * doc_weight), None
    start_shard(posterior, word_factor, factors)
    if posterior.leading is not None:
        posterior.leading.size[:] = 0
        none, one = topic_rows(*factors.document.shape), topic_rows(1, posterior.n_topics, 1.0)
        picking = _LeadingTopicInputs(none, word_factor, factors.document, one, 0.0, 1)
    _count(posterior, topic_rows(*word_factor.shape) if by_word is None else by_word, picking)


def start_shard(posterior: Posterior, word_factor: Floats, factors: Factors) -> None:
    """Initialise psi from these factors, but for cells that keep only their leading topics."""
    spans = [
        (first, min(first + _CELLS_AT_ONCE, len(psi)), cells, psi)
        for cells, psi in psi_tables(posterior)
        for first in range(0, len(psi), _CELLS_AT_ONCE)
    ]
    posterior.threads.map(lambda x: start_cells(*x, word_factor, factors, work_rows(x[-1])), spans)


def by_diagonals(
    state: State, posterior: Posterior, sweep_block: Callable[[Block, Floats], None]
) -> None:
    """Sweep a shard's blocks, a diagonal at a time.

    Each block gets the topics' totals and a row for its changes to them, which are added in order.
    """
    totals, side = state.topic_total, posterior.shard.side
    copies = topic_rows(4 * side, len(totals)).reshape(side, 4, -1)[:, :2]  # a cache line apart
    for blocks in posterior.shard.diagonals:
        copies[:, 0], copies[:, 1] = totals, 0
        state.threads.map(lambda x: sweep_block(*x), zip(blocks, copies, strict=True))
        totals += copies[:, 1].sum(axis=0, dtype=float)


def _count(posterior: Posterior, by_word: Floats, picking: _LeadingTopicInputs | None) -> None:
    """Set the shard's counts by document, and add those by word to `by_word`."""
    shard, psi, leading = posterior.shard, posterior.psi, posterior.leading
    cells, plain = cells_of(shard), PlainCells.of(posterior)
    # Tiny shares would be lost in rounding if they were added to the earlier shards' sums.
    own = by_word if shard.documents.start == 0 else topic_rows(*by_word.shape)
    posterior.by_document[:] = 0

    def count_block(block: Block) -> None:
        count_cells(*block.steered, cells, psi, posterior.by_document, own)
        if leading is None or picking is None:
            count_cells(*plain.within(block), posterior.by_document, own)
        else:
            span = (*block.plain, cells, leading, *picking[:4])
            refresh_cells(*span, picking.beta, picking.most_left_out, posterior.by_document, own)

    for blocks in shard.diagonals:
        posterior.threads.map(count_block, blocks)
    if own is not by_word:
        by_word += own


def _noise(n_rows: int, n_topics: int, spread: float, random: np.random.Generator) -> Floats:
    normal = random.standard_normal((n_rows, n_topics), dtype=np.float32)
    normal *= np.float32(spread)
    return topic_rows(n_rows, n_topics, np.exp(normal, out=normal))
