"""Decision diagrams: the exact expectation of a ground formula, without listing its assignments.

A node asks for one token's topic. Its edges are sets of topics, and all other topics lead to its
`default` child. Tokens are independent under mean field, so one pass up gives E[H] and E[P], and
one pass down their derivatives, which are the potentials.

Ground formulas are plain tuples here, because they are hashed millions of times: a bool,
`(ASK, slot, topics)`, `(ALL, parts)` or `(ANY, parts)`.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.logic.clauses import TooCostly
from regbayes.runtime.jit import jit_when_needed

ASK, ALL, ANY = range(3)
MAX_WORK = 4_000_000
_DONE = 1 << 30  # the slot of a formula that asks nothing more

Ground: TypeAlias = Any
OpenClauses: TypeAlias = frozenset[tuple[tuple[Ground, Ground], int]]
"""The (premise, conclusion) pairs that are still open, each with its multiplicity."""


class Diagrams(NamedTuple):
    """A rule's decision diagrams, as flat arrays.

    Diagram s is the nodes `first_node[s]:first_node[s + 1]`, parents first.

    Children are counted from their diagram's root.
    """

    first_node: Ints
    slot: Ints
    """Per node, which of the grounding's tokens it asks for; -1 at a leaf."""
    default: Ints
    value: Floats
    """Per node; at a leaf, H and P."""
    first_edge: Ints
    edge_topic: Ints
    edge_child: Ints


def combine(kind: int, parts: Iterable[Ground]) -> Ground:
    """Join ground formulas with `ALL` or `ANY`, and simplify."""
    decisive = kind == ANY
    open_parts: set[Ground] = set()
    for part in parts:
        if part is decisive:
            return decisive
        if not isinstance(part, bool):
            open_parts.update(part[1] if part[0] == kind else [part])
    if len(open_parts) < 2:
        return next(iter(open_parts), not decisive)
    return kind, frozenset(open_parts)


class _Node(NamedTuple):
    slot: int
    default: int
    value: tuple[int, int]
    edges: list[tuple[int, int]]
    """(topic, child)."""


class DiagramBuilder:
    """Collects the diagrams of one rule, within a budget of work."""

    def __init__(self, n_topics: int) -> None:
        self._n_topics, self._work = n_topics, 0
        self._first_node = [0]
        self._nodes: list[_Node] = []
        self._asked: dict[Ground, tuple[int, frozenset[frozenset[int]]]] = {}

    def add(self, clauses: Iterable[tuple[Ground, Ground]]) -> int:
        """Build the diagram of a grounding's clauses, a slot at a time, and return its number."""
        root = _state((clause, 1) for clause in clauses)
        seen, waiting, found = {root: 0}, [(self._next_slot(root), 0, root)], []
        while waiting:
            slot, _, state = heapq.heappop(waiting)
            children = {} if slot == _DONE else self._branch(state, slot)
            found.append((slot, state, children))
            for child in children:
                if child not in seen:
                    seen[child] = len(seen)
                    heapq.heappush(waiting, (self._next_slot(child), seen[child], child))

        place = {state: number for number, (_, state, _) in enumerate(found)}
        for slot, state, children in found:
            if slot == _DONE:
                value = sum(n for (_, holds), n in state if holds), sum(n for _, n in state)
                self._nodes.append(_Node(-1, 0, value, []))
            else:
                default = next(x for x, topics in children.items() if self._n_topics - 1 in topics)
                edges = [(k, place[x]) for x, ks in children.items() if x != default for k in ks]
                self._nodes.append(_Node(slot, place[default], (0, 0), edges))
        self._first_node.append(len(self._nodes))
        return len(self._first_node) - 2

    def build(self) -> Diagrams:
        edges = np.array([edge for node in self._nodes for edge in node.edges], dtype=np.int64)
        return Diagrams(
            first_node=np.array(self._first_node, dtype=np.int64),
            slot=np.array([node.slot for node in self._nodes], dtype=np.int64),
            default=np.array([node.default for node in self._nodes], dtype=np.int64),
            value=np.array([node.value for node in self._nodes], dtype=float).reshape(-1, 2),
            first_edge=np.cumsum([0, *(len(node.edges) for node in self._nodes)], dtype=np.int64),
            edge_topic=edges.reshape(-1, 2)[:, 0].copy(),
            edge_child=edges.reshape(-1, 2)[:, 1].copy(),
        )

    def spend(self, work: int) -> None:
        """Count work, and raise `TooCostly` once the budget is used up."""
        self._work += work
        if self._work > MAX_WORK:
            raise TooCostly(
                "its quantifiers tie the topics of too many tokens together in one grounding. "
                "Confine them with same_sentence or within, or to a list of words"
            )

    def _branch(self, state: OpenClauses, slot: int) -> dict[OpenClauses, list[int]]:
        """The state after each topic of the slot. Topics that no atom tells apart go together."""
        asked = (self._first_asked(part) for clause, _ in state for part in clause)
        topic_sets = {topics for first, sets in asked if first == slot for topics in sets}
        alike: dict[tuple[bool, ...], list[int]] = defaultdict(list)
        children: dict[OpenClauses, list[int]] = defaultdict(list)
        self.spend(self._n_topics * len(topic_sets) // 20)
        for k in range(self._n_topics):
            alike[tuple(k in topics for topics in topic_sets)].append(k)
        for topics in alike.values():
            given = (
                ((self._given(a, slot, topics[0]), self._given(b, slot, topics[0])), n)
                for (a, b), n in state
            )
            children[_state(given)] += topics
        return children

    def _given(self, formula: Ground, slot: int, topic: int) -> Ground:
        self._work += 1
        if self._first_asked(formula)[0] != slot:
            return formula
        if formula[0] == ASK:
            return topic in formula[2]
        self.spend(0)
        return combine(formula[0], (self._given(part, slot, topic) for part in formula[1]))

    def _next_slot(self, state: OpenClauses) -> int:
        return min((self._first_asked(x)[0] for clause, _ in state for x in clause), default=_DONE)

    def _first_asked(self, formula: Ground) -> tuple[int, frozenset[frozenset[int]]]:
        """The lowest slot that the formula asks about, and the sets of topics that it asks for."""
        if isinstance(formula, bool):
            return _DONE, frozenset()
        if formula not in self._asked:
            if formula[0] == ASK:
                self._asked[formula] = formula[1], frozenset([formula[2]])
            else:
                below = [self._first_asked(part) for part in formula[1]]
                first = min(slot for slot, _ in below)
                self._asked[formula] = (
                    first,
                    frozenset().union(*(s for x, s in below if x == first)),
                )
        return self._asked[formula]


def _state(clauses: Iterable[tuple[tuple[Ground, Ground], int]]) -> OpenClauses:
    counts: Counter[tuple[Ground, Ground]] = Counter()
    for clause, n in clauses:
        if clause[0] is not False:
            counts[clause] += n
    return frozenset(counts.items())


def _microseconds(diagrams: Diagrams, shape: Ints, *_: Any) -> int:
    """Guess Python's running time from the nodes and edges of the largest diagram."""
    sizes = np.diff(diagrams.first_node) + np.diff(diagrams.first_edge[diagrams.first_node])
    return 5 * len(shape) * int(sizes.max(initial=0))


@jit_when_needed(_microseconds)
def evaluate_groundings(
    diagrams: Diagrams,
    shape: Ints,
    first_slot: Ints,
    cell: Ints,
    psi: Floats,
    gain: Floats,
    private_row: Ints,
    private: Floats,
) -> Floats:
    """Compute E[H] and E[P] per grounding, and add any potentials of `gain @ (H, P)`.

    Grounding g has the diagram `shape[g]`, and its slots are the cells from `cell[first_slot[g]]`.
    """
    first_node, slot, default, leaf_value, first_edge, edge_topic, edge_child = diagrams
    expected = np.empty((len(shape), 2))
    value, reach = np.empty((len(slot), 2)), np.empty(len(slot))
    for g in range(len(shape)):
        root, end = first_node[shape[g]], first_node[shape[g] + 1]
        for node in range(end - 1, root - 1, -1):
            reach[node] = 0
            for x in range(2):
                if slot[node] < 0:
                    value[node, x] = leaf_value[node, x]
                    continue
                i, usual = cell[first_slot[g] + slot[node]], value[root + default[node], x]
                value[node, x] = usual
                for e in range(first_edge[node], first_edge[node + 1]):
                    value[node, x] += psi[i, edge_topic[e]] * (
                        value[root + edge_child[e], x] - usual
                    )
        expected[g, 0], expected[g, 1] = value[root, 0], value[root, 1]

        reach[root] = 1
        for node in range(root, end if gain[0] else root):
            if slot[node] >= 0:
                i, other, rest = cell[first_slot[g] + slot[node]], root + default[node], reach[node]
                for e in range(first_edge[node], first_edge[node + 1]):
                    child, k = root + edge_child[e], edge_topic[e]
                    for x in range(2):
                        change = gain[x] * (value[child, x] - value[other, x])
                        private[private_row[i], k] += reach[node] * change
                    reach[child] += reach[node] * psi[i, k]
                    rest -= reach[node] * psi[i, k]
                reach[other] += rest
    return expected
