"""The interface between inference and the constraints that steer it.

A constraint offers three things: log-potentials for a shard, given global sums that stay frozen
through a sweep; its own sums over a shard, which add across shards; and an update from their
total. It reaches tokens in three ways, from cheapest to costliest:

- by **document**: one row of potentials each;
- by **class**: it sorts tokens into classes, and gives a row for each class;
- **privately**: a token gets a cell and a row of its own.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.shards import Shard, build_shards
from regbayes.runtime.jit import jit
from regbayes.runtime.threads import Threads

MAX_LEADING_TOPICS = 8


@dataclass(frozen=True, eq=False)
class TokenClasses:
    """Modelled tokens, ascending, each with one of `n_classes` labels."""

    positions: Ints
    label: Ints
    n_classes: int


class Coupling(NamedTuple):
    """The tokens whose potentials depend on each other's topics.

    Two tokens are coupled if they are in the same group but in different subgroups.
    """

    positions: Ints
    group: Ints
    subgroup: Ints


class Quadratic(NamedTuple):
    """A sampled head's log-potential, `slope * T - curvature * T^2 / 2` per document and task.

    T is `total`, the sum over a document's tokens of their topics' `coefficients`. The sampler
    keeps it up to date.
    """

    coefficients: Floats
    curvature: Floats
    slope: Floats
    total: Floats


class LeadingTopics(NamedTuple):
    """A sparse psi: the most probable topics of each cell from `offset` on."""

    topic: Ints
    share: Floats
    size: Ints
    """How many of a row's `MAX_LEADING_TOPICS` places are in use."""
    offset: int


class Constraint(ABC):
    """Anything that steers topics by adding log-potentials: a rule, or a supervised head."""

    token_classes: TokenClasses | None = None
    """The tokens that it reaches by class."""
    private: Ints | None = None
    """The tokens that it reaches privately."""
    private_width: int = 0
    """The number of topics that its private potentials cover. They are 0 for later ones."""
    coupling: Coupling | None = None
    """The tokens that it couples, or None if its potentials do not depend on the posterior."""
    quadratic: Quadratic | None = None

    @property
    def all_token_classes(self) -> Sequence[TokenClasses]:
        """Its own classes or, for a batch, those of each rule."""
        return [] if self.token_classes is None else [self.token_classes]

    @abstractmethod
    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        """Add this constraint's log-potentials for a shard."""

    @abstractmethod
    def sums(self, posterior: Posterior) -> Floats:
        """Compute the statistics of a shard that `update` needs. They add across shards."""

    @abstractmethod
    def update(self, total: Floats, sweep: int) -> None:
        """Learn from the sums over all shards. Sweep 0 is the random start."""

    def freeze(self, total: Floats) -> None:  # noqa: B027
        """Store the corpus-wide sums that the potentials read. It is called before each update."""

    @property
    def learned_values(self) -> Floats:
        """The learned values that a copy of this constraint needs for its potentials."""
        raise NotImplementedError

    def adopt(self, learned_values: Floats) -> None:
        """Take the `learned_values` of the constraint that this one copies."""
        raise NotImplementedError

    def rescale(self, total: Floats) -> None:  # noqa: B027
        """Adapt a constraint that was compiled on a sample to the whole corpus's sums."""

    def is_idle(self, sweep: int) -> bool:
        """Is it still waiting to take part, so that its sums can be skipped?"""
        return False

    @property
    def settled(self) -> bool:
        """Has it converged, so that the fit may stop?"""
        return True


class Layout:
    """Shards of a corpus, with a row of potentials for each combination of classes."""

    def __init__(
        self,
        corpus: Corpus,
        constraints: Sequence[Constraint],
        *,
        n_shards: int = 1,
        blocked: bool = True,
        all_private: bool = False,
        threads: Threads | None = None,
    ) -> None:
        self.constraints = constraints
        all_classes = [x for constraint in constraints for x in constraint.all_token_classes]
        token_row, self.n_rows = _joint_rows(all_classes, len(corpus.tokens))
        self._rows: dict[TokenClasses, tuple[Ints, Ints]] = {}
        for token_classes in all_classes:
            label = np.full(self.n_rows, -1)
            label[token_row[token_classes.positions]] = token_classes.label
            self._rows[token_classes] = np.flatnonzero(label >= 0), label[label >= 0]

        is_private = np.full(len(corpus.tokens), all_private)
        for constraint in constraints:
            if constraint.private is not None:
                is_private[constraint.private] = True
        self.private_width = max((c.private_width for c in constraints), default=0)
        self.n_words = corpus.n_words
        self.shards = build_shards(
            corpus, token_row, is_private, n_shards=n_shards, blocked=blocked, threads=threads
        )
        self.cells_with_class = {shard: np.flatnonzero(shard.row) for shard in self.shards}

    def rows_of(self, token_classes: TokenClasses) -> tuple[Ints, Ints]:
        """Return the rows of potentials that hold these classes' tokens, and each row's class."""
        return self._rows[token_classes]


@dataclass(eq=False)
class Posterior:
    """A view of a shard's current topic probabilities. The next sweep outdates it."""

    layout: Layout
    shard: Shard
    psi: Floats
    """Cells by topics; like `by_document` it may have padding columns past `n_topics`.

    If `leading` or `in_bytes` is set, it has rows only for the cells that a constraint reaches by
    class or privately. Others are read through `rows`.
    """
    by_document: Floats
    """Expected tokens per document and topic."""
    n_topics: int
    threads: Threads
    leading: LeadingTopics | None = None
    in_bytes: Ints | None = None
    """The rows of the cells that follow those of `psi`, in a byte for each topic."""

    def rows(self, cells: Ints) -> Floats:
        """Return psi for any cells. Mass outside a cell's leading topics is spread evenly."""
        if self.leading is None and self.in_bytes is None:
            return self.psi[cells]
        offset = len(self.psi)
        rows, is_plain = np.zeros((len(cells), self.psi.shape[1]), np.float32), cells >= offset
        rows[~is_plain], plain = self.psi[cells[~is_plain]], np.flatnonzero(is_plain)
        own = cells[plain] - offset
        if self.in_bytes is not None:
            squares = np.square(self.in_bytes[own], dtype=np.float32)
            rows[plain] = squares / squares.sum(axis=1, keepdims=True)
        elif self.leading is not None:
            topic, share, size, _ = self.leading
            shares = share[own] * (np.arange(MAX_LEADING_TOPICS) < size[own, None])
            np.add.at(rows, (plain[:, None], topic[own]), shares)
            rest = np.maximum(1 - shares.sum(1), 0)
            rows[plain, : self.n_topics] += rest[:, None] / self.n_topics
        return rows

    def by_class(self, token_classes: TokenClasses) -> Floats:
        """Expected tokens per class and topic."""
        rows, label = self.layout.rows_of(token_classes)
        counts = np.zeros((token_classes.n_classes, self.n_topics))
        np.add.at(counts, label, self.by_row[rows])
        return counts

    @cached_property
    def by_row(self) -> Floats:
        """Expected tokens per row of potentials and topic."""
        counts = np.zeros((self.layout.n_rows, self.n_topics))
        with_class = self.layout.cells_with_class[self.shard]
        add_cells(counts, self.shard.row, self.shard.count, self.psi, with_class)
        return counts


@dataclass(eq=False)
class Potentials:
    """A shard's log-potentials by document, by class and by token. A cell's is their sum."""

    layout: Layout
    by_document: Floats
    by_row: Floats
    private: Floats

    def add_by_class(self, token_classes: TokenClasses, table: Floats) -> None:
        rows, label = self.layout.rows_of(token_classes)
        self.by_row[rows] += table[label]

    def of_cells(self, shard: Shard, cells: Ints) -> Floats:
        logs = self.by_document[shard.document[cells]] + self.by_row[shard.row[cells]]
        if width := min(self.private.shape[1], logs.shape[1]):
            logs[:, :width] += self.private[shard.private[cells], :width]
        return logs


@jit
def add_cells(out: Floats, index: Ints, weight: Floats, psi: Floats, cells: Ints) -> None:
    """`out[index[i]] += weight[i] * psi[i]` for each i of `cells`, in double precision."""
    for i in cells:
        row, scale = index[i], np.float64(weight[i])
        for k in range(out.shape[1]):
            out[row, k] += scale * psi[i, k]


def _joint_rows(all_classes: Sequence[TokenClasses], n_tokens: int) -> tuple[Ints, int]:
    """Number the combinations of classes that tokens have. Row 0 is for tokens with none."""
    row, n_rows = np.zeros(n_tokens, dtype=np.int32), 1
    for token_classes in all_classes:
        combination = (
            row[token_classes.positions].astype(np.int64) * token_classes.n_classes
            + token_classes.label
        )
        distinct, number = np.unique(combination, return_inverse=True)
        row[token_classes.positions] = n_rows + number
        n_rows += len(distinct)
    return row, n_rows
