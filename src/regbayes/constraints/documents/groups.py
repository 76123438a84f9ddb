"""Split the concepts into independent groups, and list each group's states.

Frames and rules that name several concepts join them into a *group*. Within it, concepts that
none of these tells apart are one *cell*, which is on if any of them is. A *state* says which cells
are on. A rule about a single concept only shifts that concept's score, so it joins and splits
nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regbayes._types import Bools, Ints
from regbayes.constraints.documents.code_rule import BROKEN, CodeFrame, CodeRule, quoted_names
from regbayes.constraints.documents.columns import TRUE, CodeColumns
from regbayes.errors import RuleError

MAX_STATES = 4096


class TooManyStates(RuleError):
    """Rules join more combinations of codes than can be listed."""


@dataclass(frozen=True, eq=False)
class ConceptGroup:
    """Concepts whose codes depend on each other, or else all those that depend on no other."""

    columns: CodeColumns
    concepts: Ints
    """The group's concepts, ordered by cell."""
    cell_start: Ints
    is_choice: Bools
    """Per cell: a frame allows only one of its concepts."""
    frames: list[CodeFrame]
    rules: dict[int, CodeRule]
    """By their place in the list of all rules."""

    @property
    def is_joined(self) -> bool:
        return bool(self.frames) or any(
            joins_concepts(x, self.columns) for x in self.rules.values()
        )

    def truth(self, states: Bools) -> Ints:
        """The truth of all the columns in each state, with a cell's first concept for the cell."""
        concepts = np.zeros((len(states), self.columns.n_concepts), dtype=np.uint8)
        concepts[:, self.concepts[self.cell_start[:-1]]] = TRUE * states
        return self.columns.complete(concepts)

    def states(self, on: Bools | None = None, off: Bools | None = None) -> Bools:
        """List the states, by cells, that break the fewest frames: none, if they can all hold.

        Hand codes may hold some cells `on` or `off`, whatever the frames say.
        """
        n_cells = len(self.is_choice)
        on, off = (np.zeros(n_cells, dtype=bool) if x is None else x for x in (on, off))
        self._check_size(n_cells)
        clashes = self._clashes()
        found = [_as_bits(on)]
        for cell in np.flatnonzero(~(on | off | clashes.diagonal())).tolist():
            rivals = _as_bits(clashes[cell])
            found += [state | 1 << cell for state in found if not state & rivals]
            self._check_size(len(found))
        packed = b"".join(state.to_bytes(n_cells // 8 + 1, "little") for state in found)
        octets = np.frombuffer(packed, dtype=np.uint8).reshape(len(found), -1)
        states = np.unpackbits(octets, axis=1, count=n_cells, bitorder="little").astype(bool)
        truth, n_broken = self.truth(states), np.zeros(len(states), dtype=int)
        for frame in self.frames:
            n_broken += frame.outcome(truth) == BROKEN
        return states[n_broken == n_broken.min()]

    def _clashes(self) -> Bools:
        """Mark the pairs of cells that would together give two codes of one frame."""
        n_cells = len(self.is_choice)
        alone = self.truth(np.eye(n_cells, dtype=bool)) == TRUE
        clashes = np.zeros((n_cells, n_cells), dtype=bool)
        for frame in (frame for frame in self.frames if len(frame.named)):
            given = alone[:, frame.named]
            n_given, which = given.sum(axis=1), given.argmax(axis=1)
            clashes |= np.outer(n_given > 0, n_given > 0) & (which[:, None] != which)
            clashes |= np.diag(n_given > 1)
        return clashes

    def _check_size(self, n_states: int) -> None:
        if n_states > MAX_STATES:
            joining = [x for x in self.rules.values() if joins_concepts(x, self.columns)]
            raise TooManyStates(
                f"The rules {quoted_names([*joining, *self.frames])} tie {len(self.concepts)} "
                f"codes together, in over {MAX_STATES:,} combinations. Drop some of these rules, "
                "give each a single code, or limit the codes with 'at_most_one'."
            )


def joins_concepts(rule: CodeRule, columns: CodeColumns) -> bool:
    return bool(columns.covered(rule.named).sum() > 1)


def groups_of(
    columns: CodeColumns, frames: Sequence[CodeFrame], rules: Sequence[CodeRule]
) -> list[ConceptGroup]:
    """Sort the concepts into groups, and those into cells."""
    n_concepts = columns.n_concepts
    if not n_concepts:
        return []
    frame_scopes = [columns.covered(_binding(frame, columns)) for frame in frames]
    rule_scopes = [columns.covered(rule.named) for rule in rules]
    listed = [np.isin(np.arange(n_concepts), frame.named) for frame in frames]
    splits = [*listed, *frame_scopes]
    for frame in frames:
        splits += [columns.covered([x]) for x in _binding(frame, columns) if x >= n_concepts]
    for rule in (rule for rule in rules if joins_concepts(rule, columns)):
        for atom in rule.atoms:
            splits.append(columns.covered(x for x in atom if x != columns.otherwise))
    cell = np.zeros(n_concepts, dtype=int)
    for split in splits:
        _, first, place = np.unique(2 * cell + split, return_index=True, return_inverse=True)
        cell = first[place]

    label = _connected(n_concepts, [*frame_scopes, *(x for x in rule_scopes if x.sum() > 1)])
    is_listed, groups = np.any([np.zeros(n_concepts, dtype=bool), *listed], axis=0), []
    for is_member in (label == x for x in np.unique(label)):
        concepts = np.flatnonzero(is_member)[np.argsort(cell[is_member], kind="stable")]
        starts = np.flatnonzero(np.diff(cell[concepts], prepend=-1, append=-1))
        own_frames = [
            x for x, scope in zip(frames, frame_scopes, strict=True) if scope[concepts].any()
        ]
        own_rules = {r: rules[r] for r, scope in enumerate(rule_scopes) if scope[concepts].any()}
        is_choice = is_listed[concepts[starts[:-1]]]
        groups.append(ConceptGroup(columns, concepts, starts, is_choice, own_frames, own_rules))
    return groups


def _binding(frame: CodeFrame, columns: CodeColumns) -> list[int]:
    """List a frame's columns, less `otherwise` in an `at_most_one`, which it can never break."""
    return [x for x in frame.named.tolist() if frame.is_exact or x != columns.otherwise]


def _connected(n_concepts: int, scopes: Sequence[Bools]) -> Ints:
    """Label the concepts that scopes connect alike, and those in no scope -1."""
    if not scopes:
        return np.full(n_concepts, -1)
    incidence = sparse.csr_array(np.reshape(scopes, (len(scopes), n_concepts)), dtype=np.int8)
    graph = sparse.block_array([[None, incidence.T], [incidence, None]])
    label = sparse.csgraph.connected_components(graph, directed=False)[1][:n_concepts]
    return np.where(np.isin(np.arange(n_concepts), incidence.indices), label, -1)


def _as_bits(flags: Bools) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
