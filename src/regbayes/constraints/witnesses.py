"""Tier 2: rules that ask whether some token nearby, a **witness**, has a topic.

Inclusion and exclusion are such rules. With b_j the probability that token j is a witness, token
i is alone with probability Q_i = prod_j (1 - b_j) over its scope, so

    E[H] = sum_i sum_k psi_ik (H1_k + Q_i (H0_k - H1_k))

where H1 and H0 are H with a witness and without. A token is pulled as i, by the bracket; and as
a witness, by minus the derivative of the others' terms in its 1 - b_j. Both take O(1) a token.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from regbayes._lanes import padded
from regbayes._types import Floats, Ints
from regbayes.constraints import witness_kernels as kernels
from regbayes.constraints.contract import Constraint, Coupling, Posterior, Potentials
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.weights import Weight
from regbayes.constraints.zones import Zone
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.shards import Shard, even_ranges

Result = TypeVar("Result")
_CHUNK_TOKENS = 4096
_MANY_TOKENS, _PERIOD = 500_000, 4


class Scope(NamedTuple):
    """How far a token looks each way: a zone that begins beside it, with `far` 0 if not at all."""

    left: Zone
    right: Zone


class Terms(NamedTuple):
    """Tables over classes, terms (a rule's clauses) and topics."""

    witness: Floats
    premises_with: Floats
    premises_without: Floats
    held_with: Floats
    held_without: Floats


class WitnessRule(CompiledRule):
    method = "counts in a scope"

    def __init__(
        self,
        weight: Weight,
        terms: Terms,
        scope: Scope,
        positions: Ints,
        label: Ints,
        corpus: Corpus,
    ) -> None:
        self.weight, self.terms, self.scope = weight, terms, scope
        self.positions, self.label, self.corpus = positions, label, corpus
        premises = np.stack([terms.premises_with.sum(axis=1), terms.premises_without.sum(axis=1)])
        self.is_matched = bool(premises.any())
        self.can_be_emptied = bool((premises != premises[:1, :, :1]).any())
        self._alone = WitnessBatch([self])
        self.private, self.private_width = self._alone.private, self._alone.private_width
        self.coupling, self.period = self._alone.coupling, self._alone.period

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        self._alone.add_potentials(posterior, potentials)

    def sums(self, posterior: Posterior) -> Floats:
        return self._alone.sums(posterior)

    def reads_like(self, other: WitnessRule) -> bool:
        same_sites = np.array_equal(self.positions, other.positions)
        return self.scope == other.scope and same_sites and np.array_equal(self.label, other.label)


class WitnessBatch(Constraint):
    """Rules that read the same tokens in the same scope, computed in one pass over psi.

    A last term, with no witness and so with Q = 1, carries the part that does not depend on Q.
    """

    def __init__(self, rules: Sequence[WitnessRule]) -> None:
        self.rules, lead = rules, rules[0]
        self._owner = np.repeat(np.arange(len(rules)), [x.terms.witness.shape[1] for x in rules])
        self._terms = Terms(
            *(np.concatenate(x, axis=1) for x in zip(*(r.terms for r in rules), strict=True))
        )
        tables = np.stack(self._terms)
        self._topics = np.flatnonzero((tables != tables[..., -1:]).any(axis=(0, 1, 2)))
        self._n_terms = len(self._owner) + 1
        self._miss = self._by_feature(1 - self._with_last_term(self._terms.witness, 0.0))
        self._sites: WeakKeyDictionary[Shard, tuple[kernels.Sites, list[slice]]] = (
            WeakKeyDictionary()
        )

        tokens, self.private = lead.corpus.tokens, lead.corpus.only_modelled(lead.positions)
        self.private_width = int(self._topics.max(initial=0)) + 1
        in_sentence = all(zone.in_sentence or not zone.far for zone in lead.scope)
        self._unit = (
            tokens.sentence if in_sentence and tokens.sentence is not None else tokens.document
        )
        self.coupling = Coupling(
            self.private, self._unit[self.private], np.arange(len(self.private))
        )
        self.period = _PERIOD if len(self.private) > _MANY_TOKENS else 1

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        if not any(rule.weight.value for rule in self.rules):
            return
        accompanied, alone = (
            np.concatenate([rule.gain(*pair(rule.terms)) for rule in self.rules], axis=1)
            for pair in (
                lambda x: (x.premises_with, x.held_with),
                lambda x: (x.premises_without, x.held_without),
            )
        )
        as_subject = self._with_last_term(alone - accompanied, accompanied.sum(axis=1))
        as_witness = self._with_last_term(-self._terms.witness, 0.0)
        stake, by_topic = self._by_feature(as_subject), self._by_topic(as_subject, as_witness)

        def add(sites: kernels.Sites, part: slice, miss: Floats, q: Floats) -> None:
            at_stake = kernels.mix(part.start, part.stop, sites, posterior.psi, self._topics, stake)
            needed = kernels.over_scope(at_stake * q, sites.seen_by, part.start, False) / miss
            rows, private = posterior.shard.private, potentials.private
            kernels.spread(part.start, sites, rows, q, needed, by_topic, self._n_terms, private)

        self._for_chunks(posterior, add)

    def sums(self, posterior: Posterior) -> Floats:
        """H and P for each rule in turn."""

        def tally(sites: kernels.Sites, part: slice, _: Floats, q: Floats) -> Floats:
            out = np.zeros_like(self._miss)
            kernels.tally(part.start, sites, posterior.psi, self._topics, q, out)
            return out

        moments = np.sum([0 * self._miss, *self._for_chunks(posterior, tally)], axis=0, dtype=float)
        terms, totals = self._terms, []
        for accompanied, alone in [terms[3:], terms[1:3]]:
            by_q = self._by_feature(self._with_last_term(alone - accompanied, 0.0)) * moments
            by_one = (
                self._by_feature(self._with_last_term(accompanied, 0.0))
                * moments[:, [self._n_terms - 1]]
            )
            totals.append(np.bincount(self._owner, (by_q + by_one).sum(axis=0)[: len(self._owner)]))
        return np.column_stack(totals).ravel().astype(float)

    def update(self, total: Floats, sweep: int) -> None:
        for rule, own in zip(self.rules, total.reshape(-1, 2), strict=True):
            rule.update(own, sweep)

    def is_idle(self, sweep: int) -> bool:
        return all(rule.is_idle(sweep) for rule in self.rules)

    @property
    def settled(self) -> bool:
        return all(rule.settled for rule in self.rules)

    def _for_chunks(
        self,
        posterior: Posterior,
        function: Callable[[kernels.Sites, slice, Floats, Floats], Result],
    ) -> list[Result]:
        """Call `function(sites, part, 1 - b, Q)` on a few whole scopes at a time."""
        if posterior.shard not in self._sites:
            self._sites[posterior.shard] = self._lay_out(posterior.shard)
        sites, parts = self._sites[posterior.shard]

        def call(part: slice) -> Result:
            miss = kernels.mix(
                part.start, part.stop, sites, posterior.psi, self._topics, self._miss
            )
            kernels.floor_misses(miss)
            return function(
                sites, part, miss, kernels.over_scope(miss, sites.sees, part.start, True)
            )

        return posterior.threads.map(call, parts)

    def _lay_out(self, shard: Shard) -> tuple[kernels.Sites, list[slice]]:
        lead = self.rules[0]
        corpus, (left, right) = lead.corpus, lead.scope
        edges = corpus.tokens.document_start[[shard.documents.start, shard.documents.stop]]
        inside = slice(*np.searchsorted(lead.positions, edges))
        positions, place = lead.positions[inside], np.arange(inside.stop - inside.start)
        cell, modelled = np.full(len(positions), -1, dtype=np.int32), corpus.words(positions) >= 0
        cell[modelled] = shard.cells_of(positions[modelled])

        def reach(before: Zone, after: Zone) -> Ints:
            start = np.searchsorted(positions, before.interval(corpus.tokens, positions)[0])
            stop = np.searchsorted(positions, after.interval(corpus.tokens, positions)[1])
            return np.array([place - start, stop - place - 1], dtype=np.int32)

        sees = reach(left, right)
        seen_by = sees if left == right.mirrored() else reach(right.mirrored(), left.mirrored())
        starts = np.append(np.flatnonzero(np.diff(self._unit[positions], prepend=-1)), len(cell))
        ranges = even_ranges(starts, len(cell) // _CHUNK_TOKENS + 1)
        parts = [slice(int(starts[x.start]), int(starts[x.stop])) for x in ranges]
        return kernels.Sites(cell, lead.label[inside].astype(np.int32), sees, seen_by), parts

    @staticmethod
    def _with_last_term(table: Floats, last: Floats | float) -> Floats:
        return np.concatenate([table, np.broadcast_to(last, table[:, 0].shape)[:, None]], axis=1)

    def _by_feature(self, table: Floats) -> Floats:
        """A table for `kernels.mix`: as psi sums to 1, the last topic's value is the constant."""
        out = np.zeros((len(table), len(self._topics) + 1, padded(self._n_terms)), dtype=np.float32)
        out[:, 0, : self._n_terms] = table[..., -1]
        out[:, 1:, : self._n_terms] = (table[..., self._topics] - table[..., -1:]).swapaxes(1, 2)
        return out.reshape(-1, out.shape[2])

    def _by_topic(self, *tables: Floats) -> Floats:
        """A table for `kernels.spread`, relative to the last topic."""
        both, width = np.stack(tables, axis=2), self.private_width
        out = np.zeros((*both.shape[:3], padded(width)), dtype=np.float32)
        out[..., :width] = (both - both[..., -1:])[..., :width]
        return out.reshape(-1, out.shape[3])


def batched(rules: Sequence[Constraint]) -> list[Constraint]:
    """The same constraints, with witness rules gathered into as few passes as possible."""
    batches: list[list[WitnessRule]] = []
    for rule in rules:
        if isinstance(rule, WitnessRule):
            batch = next((x for x in batches if x[0].reads_like(rule)), None)
            batches.append([rule]) if batch is None else batch.append(rule)
    return [*(x for x in rules if not isinstance(x, WitnessRule)), *map(WitnessBatch, batches)]
