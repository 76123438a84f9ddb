"""Find rules that send the same tokens to different topics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.contract import Posterior
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.single import DocumentClassRule, SingleTokenRule, TokenClassRule
from regbayes.corpus.corpus import Corpus
from regbayes.inference.potentials import gather
from regbayes.inference.state import State

_MOST_CELLS = 50_000
_LEAST_RESISTANCE = 0.1  # the share of a rule's shortfall that another must resist to be named


class Overlap(NamedTuple):
    """Two rules that apply to some of the same tokens."""

    first: str
    second: str
    shared: Ints
    """The tokens that both rules apply to."""
    n_disputed: int
    """Of those, how many have no topic that suits both."""
    is_contradiction: bool
    """More are disputed than the two beliefs leave room for."""


class _TopicPreferences(NamedTuple):
    """A rule as tokens and, for each class of them, the topics that suit it."""

    positions: Ints
    label: Ints
    suits: Floats
    room: float
    """How many tokens may go against it."""


def overlaps(rules: Mapping[str, CompiledRule], corpus: Corpus) -> list[Overlap]:
    """Find, before a fit, the pairs of single-token rules that share some tokens."""
    preferences = {
        name: _preferences_of(rule, corpus)
        for name, rule in rules.items()
        if isinstance(rule, SingleTokenRule)
    }
    found = []
    for (first, a), (second, b) in combinations(preferences.items(), 2):
        shared, in_a, in_b = np.intersect1d(a.positions, b.positions, True, return_indices=True)
        if len(shared):
            n_disputed = int(((a.suits @ b.suits.T)[a.label[in_a], b.label[in_b]] == 0).sum())
            found.append(Overlap(first, second, shared, n_disputed, n_disputed > a.room + b.room))
    return found


def opponents(
    strained: Sequence[str], rules: Mapping[str, CompiledRule], state: State
) -> dict[str, list[str]]:
    """Find, after a fit, the rules that keep each strained rule from being met.

    A cell's shortfall is what the rule would gain if the cell took the rule's best topic. Another
    rule resists if it would lose by that move. Both rules of such a pair name each other.
    """
    resisted = np.zeros((len(strained), len(rules)))
    for posterior in state.posteriors() if strained else ():
        every_cell = np.arange(posterior.shard.n_cells)
        sample = every_cell[:: len(every_cell) // _MOST_CELLS + 1]
        with_class = posterior.layout.cells_with_class[posterior.shard]
        cells = np.union1d(sample, with_class[:: len(with_class) // _MOST_CELLS + 1])
        moves = [_moves(rules[name], posterior, cells) for name in strained]
        cell, topic, wanted, share = map(np.concatenate, zip(*moves, strict=True))
        mover = np.repeat(np.arange(len(moves)), [len(x[0]) for x in moves])
        for other, rule in enumerate(rules.values()):
            met = np.flatnonzero(_reaches(rule, posterior, cell))
            if len(met):
                distinct, place = np.unique(cell[met], return_inverse=True)
                loses = _gains(rule, posterior, distinct)[place, topic[met]] < -0.1 * wanted[met]
                resisted[:, other] += np.bincount(mover[met], share[met] * loses, len(moves))

    names, threshold = list(rules), _LEAST_RESISTANCE * len(state.layout.shards)
    pairs = {(strained[a], names[b]) for a, b in np.argwhere(resisted > threshold)}
    return {a: [b for b in rules if a != b and ((a, b) in pairs or (b, a) in pairs)] for a in rules}


def _moves(
    rule: CompiledRule, posterior: Posterior, cells: Ints
) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the cells that a rule reaches, and each one's best topic, gain and shortfall."""
    cells = cells[_reaches(rule, posterior, cells)]
    gain = _gains(rule, posterior, cells)
    wanted = gain.max(axis=1)
    shortfall = posterior.shard.count[cells] * np.maximum(wanted, 0)
    return cells, gain.argmax(axis=1), wanted, shortfall / max(shortfall.sum(), 1e-30)


def _reaches(rule: CompiledRule, posterior: Posterior, cells: Ints) -> Bools:
    if not isinstance(rule, TokenClassRule):
        return np.ones(len(cells), dtype=bool)
    is_own = np.zeros(posterior.layout.n_rows, dtype=bool)
    is_own[posterior.layout.rows_of(rule.token_classes)[0]] = True
    return is_own[posterior.shard.row[cells]]


def _gains(rule: CompiledRule, posterior: Posterior, cells: Ints) -> Floats:
    """The rule's log-potentials for some cells, relative to where each cell is."""
    logs = gather([rule], posterior).of_cells(posterior.shard, cells)
    now = (logs * posterior.rows(cells)[:, : posterior.n_topics]).sum(axis=1, keepdims=True)
    return (logs - now).astype(np.float32)


def _preferences_of(rule: SingleTokenRule, corpus: Corpus) -> _TopicPreferences:
    if isinstance(rule, DocumentClassRule):
        positions, label = corpus.modelled, rule.label[corpus.tokens.document[corpus.modelled]]
    else:
        assert isinstance(rule, TokenClassRule)
        positions, label = rule.token_classes.positions, rule.token_classes.label
    applies = rule.premises.sum(axis=1)[label] > 0
    belief, bound = rule.weight.belief, rule.weight.bound
    pushes_down = bound == "<=" or (bound == "=" and belief < 0.5)
    suits = rule.held == (0 if pushes_down else rule.premises)
    room = applies.sum() * (belief if pushes_down else 1 - belief)
    return _TopicPreferences(positions[applies], label[applies], suits.astype(float), float(room))
