"""Tier 2: rules that ask whether some token nearby, a **witness**, has a topic.

Inclusion and exclusion are such rules. With b_j the probability that token j is a witness, token
i is alone with probability Q_i = prod_j (1 - b_j) over its scope, so

    E[H] = sum_i sum_k psi_ik (H1_k + Q_i (H0_k - H1_k))

where H1 and H0 are H with a witness and without. A token's potential has two parts: as i, the
bracket; and as a witness, minus the derivative of the others' terms in its 1 - b_j. Both take O(1)
a token.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from regbayes._types import Floats
from regbayes.constraints import witness_kernels as kernels
from regbayes.constraints.contract import Posterior, Potentials
from regbayes.constraints.rule import CompiledRule, RuleBatch
from regbayes.constraints.weights import Weight
from regbayes.constraints.witness_tokens import WitnessTokens
from regbayes.runtime.lanes import padded

Result = TypeVar("Result")
_LEAST_MISS = 1e-7  # keeps a division finite


class WitnessTables(NamedTuple):
    """Which tokens are witnesses, and P and H with one and without: classes by terms by topics.

    A term is one of a rule's clauses.
    """

    witness: Floats
    premises_with: Floats
    premises_without: Floats
    held_with: Floats
    held_without: Floats


class WitnessRule(CompiledRule):
    """A rule that asks whether another token in a token's scope has some topic."""

    method = "counts in a scope"

    def __init__(self, weight: Weight, terms: WitnessTables, witness_tokens: WitnessTokens) -> None:
        self.weight, self.terms, self.witness_tokens = weight, terms, witness_tokens
        premises = np.stack([terms.premises_with.sum(axis=1), terms.premises_without.sum(axis=1)])
        self.is_matched = bool(premises.any())
        self.can_be_emptied = bool((premises != premises[:1, :, :1]).any())
        self._own_batch = WitnessBatch([self])
        self.private, self.private_width = self._own_batch.private, self._own_batch.private_width
        self.coupling = self._own_batch.coupling

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        self._own_batch.add_potentials(posterior, potentials)

    def sums(self, posterior: Posterior) -> Floats:
        return self._own_batch.sums(posterior)


class WitnessBatch(RuleBatch):
    """Rules that read the same tokens in the same scope, computed in one pass over psi.

    A last term, with no witness and so with Q = 1, carries the part that does not depend on Q.
    """

    rules: Sequence[WitnessRule]

    def __init__(self, rules: Sequence[WitnessRule]) -> None:
        super().__init__(rules)
        self._witness_tokens = rules[0].witness_tokens
        self._owner = np.repeat(np.arange(len(rules)), [x.terms.witness.shape[1] for x in rules])
        self._terms = WitnessTables(
            *(np.concatenate(x, axis=1) for x in zip(*(r.terms for r in rules), strict=True))
        )
        tables = np.stack(self._terms)
        self._topics = np.flatnonzero((tables != tables[..., -1:]).any(axis=(0, 1, 2)))
        self._n_terms = len(self._owner) + 1
        self._miss = self._by_feature(1 - self._with_last_term(self._terms.witness, 0.0))
        self.private, self.coupling = self._witness_tokens.modelled, self._witness_tokens.coupling
        self.private_width = int(self._topics.max(initial=0)) + 1

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        if not any(rule.weight.value for rule in self.rules):
            return
        gains = [
            (
                x.gain(x.terms.premises_with, x.terms.held_with),
                x.gain(x.terms.premises_without, x.terms.held_without),
            )
            for x in self.rules
        ]
        accompanied, alone = np.concatenate(gains, axis=2)
        as_subject = self._with_last_term(alone - accompanied, accompanied.sum(axis=1))
        as_witness = self._with_last_term(-self._terms.witness, 0.0)
        stake, by_topic = self._by_feature(as_subject), self._by_topic(as_subject, as_witness)

        def add(shard_tokens: kernels.ShardTokens, part: slice, miss: Floats, q: Floats) -> None:
            at_stake = kernels.linear_in_psi(
                part.start, part.stop, shard_tokens, posterior.psi, self._topics, stake, -np.inf
            )
            needed = (
                kernels.over_scope(at_stake * q, shard_tokens.seen_by, part.start, False) / miss
            )
            rows, private = posterior.shard.private, potentials.private
            kernels.add_token_potentials(
                part.start, shard_tokens, rows, q, needed, by_topic, self._n_terms, private
            )

        self._for_chunks(posterior, add)

    def sums(self, posterior: Posterior) -> Floats:
        """H and P for each rule in turn."""

        def add_moments(
            shard_tokens: kernels.ShardTokens, part: slice, _: Floats, q: Floats
        ) -> Floats:
            out = np.zeros_like(self._miss)
            kernels.add_moments(part.start, shard_tokens, posterior.psi, self._topics, q, out)
            return out

        moments = np.sum(
            [0 * self._miss, *self._for_chunks(posterior, add_moments)], axis=0, dtype=float
        )
        terms, totals = self._terms, []
        for accompanied, alone in [terms[3:], terms[1:3]]:
            by_q = self._by_feature(self._with_last_term(alone - accompanied, 0.0)) * moments
            by_one = (
                self._by_feature(self._with_last_term(accompanied, 0.0))
                * moments[:, [self._n_terms - 1]]
            )
            totals.append(np.bincount(self._owner, (by_q + by_one).sum(axis=0)[: len(self._owner)]))
        return np.column_stack(totals).ravel().astype(float)

    def _for_chunks(
        self,
        posterior: Posterior,
        function: Callable[[kernels.ShardTokens, slice, Floats, Floats], Result],
    ) -> list[Result]:
        """Call `function(shard_tokens, part, 1 - b, Q)` on a few whole scopes at a time."""
        shard_tokens, parts = self._witness_tokens.in_shard(posterior.shard)

        def call(part: slice) -> Result:
            rows = part.start, part.stop, shard_tokens, posterior.psi
            miss = kernels.linear_in_psi(*rows, self._topics, self._miss, _LEAST_MISS)
            return function(
                shard_tokens,
                part,
                miss,
                kernels.over_scope(miss, shard_tokens.sees, part.start, True),
            )

        return posterior.threads.map(call, parts)

    @staticmethod
    def _with_last_term(table: Floats, last: Floats | float) -> Floats:
        return np.concatenate([table, np.broadcast_to(last, table[:, 0].shape)[:, None]], axis=1)

    def _by_feature(self, table: Floats) -> Floats:
        """Lay a table out for `kernels.linear_in_psi`.

        As psi sums to 1, the last topic's value serves as the constant.
        """
        out = np.zeros((len(table), len(self._topics) + 1, padded(self._n_terms)), dtype=np.float32)
        out[:, 0, : self._n_terms] = table[..., -1]
        out[:, 1:, : self._n_terms] = (table[..., self._topics] - table[..., -1:]).swapaxes(1, 2)
        return out.reshape(-1, out.shape[2])

    def _by_topic(self, *tables: Floats) -> Floats:
        """Lay tables out for `kernels.add_token_potentials`, relative to the last topic."""
        both, width = np.stack(tables, axis=2), self.private_width
        out = np.zeros((*both.shape[:3], padded(width)), dtype=np.float32)
        out[..., :width] = (both - both[..., -1:])[..., :width]
        return out.reshape(-1, out.shape[3])
