"""Tier 3: any formula, from its explicit groundings.

Past a limit, a uniform sample of them is enforced, as in Mei et al. (2014). The fit would then
look better on that sample than on the rest, so satisfaction is read from a second one.
"""

from __future__ import annotations

import numpy as np

from regbayes._arrays import union
from regbayes._types import Floats
from regbayes.constraints import grounding
from regbayes.constraints.contract import Coupling, Posterior, Potentials
from regbayes.constraints.diagrams import DiagramBuilder, Diagrams, evaluate_groundings
from regbayes.constraints.grounding import Groundings, ground
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.weights import Weight
from regbayes.corpus.tokens import Tokens
from regbayes.logic.clauses import Clauses, TooCostly
from regbayes.logic.scopes import is_local, share_a_document

_ROOM_WHEN_SCORING = 10


class ExplicitRule(CompiledRule):
    """A rule that is computed grounding by grounding, with decision diagrams."""

    def __init__(
        self,
        weight: Weight,
        diagrams: Diagrams,
        enforced: Groundings,
        measured: Groundings,
        tokens: Tokens,
        stays_in_document: bool,
    ) -> None:
        self.weight, self._diagrams, self._tokens = weight, diagrams, tokens
        self._enforced, self._measured = enforced, measured
        self.fraction, self.is_local = enforced.fraction, stays_in_document
        self.method = "sampled groundings" if self.fraction < 1 else "explicit groundings"
        self.is_matched = bool(diagrams.value[:, 1].any())
        leaves = diagrams.slot < 0
        shape = np.repeat(np.arange(len(diagrams.first_node) - 1), np.diff(diagrams.first_node))
        premises = set(zip(shape[leaves], diagrams.value[leaves, 1], strict=True))
        self.can_be_emptied = len(premises) > len(diagrams.first_node) - 1

        pushed = union(enforced.token)
        self.private = union(pushed, measured.token)
        self.private_width = int(diagrams.edge_topic.max(initial=0)) + 1
        group = tokens.document[pushed] * stays_in_document
        self.coupling = Coupling(pushed, group, np.arange(len(pushed)))
        weight.scale = max(len(enforced.shape) / max(len(pushed), 1), 1.0)

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        gain = self.gain(np.array([0.0, 1.0]), np.array([1.0, 0.0]))
        if gain.any():
            self._evaluate(self._enforced, posterior, gain, potentials.private)

    def sums(self, posterior: Posterior) -> Floats:
        """Return H and P, then their second moments by cluster, which give the standard error."""
        nowhere = np.zeros((1, 0), dtype=np.float32)
        inside, expected = self._evaluate(self._measured, posterior, np.zeros(2), nowhere)
        lead = self._measured.lead[inside]
        cluster = np.cumsum(np.diff(lead, prepend=lead[:1]) != 0)
        h, p = (np.bincount(cluster, x) / self._measured.fraction for x in expected.T)
        return np.array([h.sum(), p.sum(), (h * h).sum(), (h * p).sum(), (p * p).sum()])

    def expectations(self, total: Floats) -> tuple[float, float]:
        held, premises, hh, hp, pp = map(float, total)
        if self.fraction < 1 and premises > 0:
            ratio = held / premises
            self.standard_error = max(hh - 2 * ratio * hp + ratio**2 * pp, 0) ** 0.5 / premises
        return held, premises

    def _evaluate(
        self, groundings: Groundings, posterior: Posterior, gain: Floats, private: Floats
    ) -> tuple[slice, Floats]:
        """Evaluate the groundings of a shard, and say which those are."""
        shard, inside = posterior.shard, slice(0, len(groundings.shape))
        if len(posterior.layout.shards) > 1:
            if not self.is_local:
                raise TooCostly(
                    "it looks across documents, so the corpus cannot be fitted in parts"
                )
            edges = self._tokens.document_start[[shard.documents.start, shard.documents.stop]]
            inside = slice(*np.searchsorted(groundings.lead, edges))
        first_slot = groundings.first_slot[inside.start : inside.stop + 1]
        cells = shard.cells_of(groundings.token[first_slot[0] : first_slot[-1]])
        arrays = groundings.shape[inside], first_slot - first_slot[0], cells, posterior.psi
        return inside, evaluate_groundings(self._diagrams, *arrays, gain, shard.private, private)


def compile_explicit(
    clauses: Clauses, atoms: ObservedAtoms, n_topics: int, weight: Weight, may_sample: bool
) -> ExplicitRule:
    builder = DiagramBuilder(n_topics)
    limit = grounding.MAX_GROUNDINGS * (1 if may_sample else _ROOM_WHEN_SCORING)
    enforced = measured = ground(clauses, atoms, builder, n_topics, limit, seed=0)
    if enforced.fraction < 1:
        if not may_sample:
            raise TooCostly("it applies in too many places here. Score fewer documents at a time")
        atoms.reset_budget()
        measured = ground(clauses, atoms, builder, n_topics, limit, seed=1)
    local = is_local(clauses.formulas) and share_a_document(clauses.variables, clauses.guard)
    return ExplicitRule(weight, builder.build(), enforced, measured, atoms.tokens.places, local)
