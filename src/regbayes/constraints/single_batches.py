"""Compute all the single-token rules of a fit at once.

H and P of such a rule are linear in a table of counts, by topic and by **unit**: a document, or a
row of potentials. A class has the same H and P in all topics but a few, and what all topics share
moves no token. So only those few entries are listed, and a sweep's cost grows with the tokens
that the rules reach, not with the rules times the topics.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.constraints.contract import Layout, Posterior, Potentials, TokenClasses
from regbayes.constraints.rule import RuleBatch
from regbayes.runtime.jit import jit_when_needed

if TYPE_CHECKING:
    from regbayes.constraints.single import DocumentClassRule, TokenClassRule

_ROWS_IN_SINGLE = 16


class Terms(NamedTuple):
    """For each class, the H and P that most topics have, and how the other topics differ."""

    usual: Floats
    """For each class, the H and P of most topics."""
    start: Ints
    """Class c has the places `start[c]:start[c + 1]` of the next two arrays."""
    topic: Ints
    excess: Floats

    @classmethod
    def of(cls, tables: Floats) -> Terms:
        """Compress `tables`, of classes by topics by (H, P), to usual values and exceptions."""
        usual = np.sort(tables, axis=1)[:, tables.shape[1] // 2]
        excess = tables - usual[:, None]
        label, topic = np.nonzero(excess.any(axis=2))
        start = np.searchsorted(label, np.arange(len(tables) + 1))
        return cls(usual, start, topic, excess[label, topic])


class Members(NamedTuple):
    """Pairs of a unit and a rule that reaches it, with the unit's class. Units ascend."""

    unit: Ints
    rule: Ints
    label: Ints

    def within(self, units: slice) -> Members:
        """Keep the members in a range of units, and number the units from its first."""
        own = slice(*np.searchsorted(self.unit, np.array([units.start, units.stop], np.int32)))
        return Members(self.unit[own] - np.int32(units.start), self.rule[own], self.label[own])


class _SingleTokenBatch(RuleBatch):
    """The rules' terms one after another, so that a class's number is unique among all."""

    def __init__(self, rules: Sequence[TokenClassRule | DocumentClassRule]) -> None:
        super().__init__(rules)
        usual, start, topic, excess = zip(*(rule.terms for rule in rules), strict=True)
        self._first_class = np.cumsum([0, *map(len, usual)])
        starts = np.cumsum(np.concatenate([[0], *map(np.diff, start)]))
        self._terms = Terms(np.vstack(usual), starts, np.concatenate(topic), np.vstack(excess))

    def _members(self, reached: Sequence[tuple[Ints, Ints]]) -> Members:
        """Merge each rule's units and classes. A unit's rules stay in their order."""
        unit, label = (np.concatenate(x, dtype=np.int32) for x in zip(*reached, strict=True))
        rule = np.repeat(np.arange(len(reached), dtype=np.int32), [len(x) for x, _ in reached])
        label += self._first_class[rule]
        order = np.argsort(unit, kind="stable")
        return Members(unit[order], rule[order], label[order])

    def _slopes(self) -> Floats:
        """Compute each rule's derivatives of w (H - gamma P), by H and by P."""
        weights = [rule.weight for rule in self.rules]
        return np.array([(x.per_grounding, -x.per_grounding * x.target) for x in weights], float)

    def _sums(self, members: Members, counts: Floats, sizes: Floats) -> Floats:
        sums = np.zeros((len(self.rules), 2))
        _add_sums(members, self._terms, counts, sizes, sums)
        return sums


class TokenClassBatch(_SingleTokenBatch):
    """Rules whose classes are sets of tokens. Their units are the layout's rows of potentials."""

    def __init__(self, rules: Sequence[TokenClassRule]) -> None:
        super().__init__(rules)
        self._classes = [rule.token_classes for rule in rules]
        self._by_layout: WeakKeyDictionary[Layout, Members] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return type(self), (self.rules,)  # weak references cannot be pickled

    @property
    def all_token_classes(self) -> Sequence[TokenClasses]:
        return self._classes

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        _add_gains(self._rows(posterior.layout), self._terms, self._slopes(), potentials.by_row)

    def sums(self, posterior: Posterior) -> Floats:
        counts = posterior.by_row
        return self._sums(self._rows(posterior.layout), counts, counts.sum(axis=1)).ravel()

    def _rows(self, layout: Layout) -> Members:
        if layout not in self._by_layout:
            self._by_layout[layout] = self._members([layout.rows_of(x) for x in self._classes])
        return self._by_layout[layout]


class DocumentClassBatch(_SingleTokenBatch):
    """Rules whose classes are sets of documents.

    Every document is first taken to be of each rule's default class, which needs only the topics'
    totals. The exceptions then add how their own class differs from it.
    """

    def __init__(self, rules: Sequence[DocumentClassRule]) -> None:
        super().__init__(rules)
        self._exceptions = self._members([(x.exceptions, x.label[x.exceptions]) for x in rules])
        self._defaults = self._members([(np.zeros(1, int), np.array([len(x.held)])) for x in rules])

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        slopes, table = self._slopes(), potentials.by_document
        default = np.zeros((1, table.shape[1]))
        _add_gains(self._defaults, self._terms, slopes, default)
        if default.any():
            table += default.astype(table.dtype)
        _add_gains(self._exceptions.within(posterior.shard.documents), self._terms, slopes, table)

    def sums(self, posterior: Posterior) -> Floats:
        shard, counts = posterior.shard, posterior.by_document
        totals = _topic_totals(counts), shard.lengths.sum(keepdims=True)
        own = self._sums(self._exceptions.within(shard.documents), counts, shard.lengths)
        return (self._sums(self._defaults, *totals) + own).ravel()


def _topic_totals(counts: Floats) -> Floats:
    """Sum the rows. Only a few at a time are added in single precision, which is much quicker."""
    whole = len(counts) - len(counts) % _ROWS_IN_SINGLE
    few = counts[:whole].reshape(_ROWS_IN_SINGLE, -1).sum(axis=0).reshape(-1, counts.shape[1])
    return np.vstack([few, counts[whole:]]).sum(axis=0, keepdims=True, dtype=float)


def _microseconds(members: Members, *_: object) -> float:
    return 4.0 * len(members.unit)


@jit_when_needed(_microseconds)
def _add_gains(members: Members, terms: Terms, slopes: Floats, logs: Floats) -> None:
    unit, rule, label = members
    _, start, topic, excess = terms
    for i in range(len(unit)):
        of_held, of_premises = slopes[rule[i], 0], slopes[rule[i], 1]
        for j in range(start[label[i]], start[label[i] + 1]):
            logs[unit[i], topic[j]] += of_held * excess[j, 0] + of_premises * excess[j, 1]


@jit_when_needed(_microseconds)
def _add_sums(members: Members, terms: Terms, counts: Floats, sizes: Floats, sums: Floats) -> None:
    unit, rule, label = members
    usual, start, topic, excess = terms
    for i in range(len(unit)):
        for side in range(2):
            total = usual[label[i], side] * sizes[unit[i]]
            for j in range(start[label[i]], start[label[i] + 1]):
                total += excess[j, side] * counts[unit[i], topic[j]]
            sums[rule[i], side] += total
