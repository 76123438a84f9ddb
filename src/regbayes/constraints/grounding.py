"""List a rule's groundings one by one, or a uniform sample of them when there are too many."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.constraints.diagrams import ALL, ANY, ASK, DiagramBuilder, Ground, combine
from regbayes.constraints.observed import NO_VARIABLES, SCOPE_ADVICE, Bindings, ObservedAtoms
from regbayes.constraints.tables import classify, maximal
from regbayes.logic import formulas as f
from regbayes.logic.clauses import Clauses, TooCostly, possibly
from regbayes.logic.scopes import implied_scopes, relaxed

MAX_GROUNDINGS = 250_000
_PER_GROUNDING = 4  # times that limit: tokens under quantifiers, and rows in the midst of a join
_MOST_TOKENS = 1000  # in one grounding
_MOST_COUNTED = 1e18  # sampled or not, so that their number fits an integer
_TRIAL_ROWS = 50  # from which the tokens per grounding are estimated


class Groundings(NamedTuple):
    """A rule's groundings, as flat arrays.

    Grounding g has the diagram `shape[g]`, over the tokens from `token[first_slot[g]]` on.
    """

    shape: Ints
    first_slot: Ints
    token: Ints
    fraction: float
    """The probability with which each grounding was sampled."""
    lead: Ints
    """Per grounding, its first variable's token. Those that share one are drawn together."""


class _Witnesses(NamedTuple):
    """What a quantifier ranges over: for row r, the rows `order[start[r]:start[r + 1]]` below."""

    start: list[int]
    order: list[int]
    token: list[int]
    """Per row below; -1 if the quantifier does not ask for its topic."""
    level: _Level


class _Level:
    """Rows of bound variables, with the truth of the observed parts and the quantifiers' rows."""

    def __init__(self, formulas: Sequence[f.Formula], rows: Bindings, atoms: ObservedAtoms) -> None:
        parts = maximal(formulas, f.is_observed_or_quantified)
        values = {x: atoms.truth(x, rows) for x in parts if f.is_observed(x)}
        signature, first = classify(list(values.values()), rows.size)
        self.signature = signature.tolist()
        self.known = [{part: bool(truth[row]) for part, truth in values.items()} for row in first]
        self.size = rows.size
        self.below: dict[f.Formula, _Witnesses] = {}
        for part in parts:
            if isinstance(part, f.Exists) and part not in values:
                self.below[part] = self._expand(part, rows, atoms)
                self.size += self.below[part].level.size

    def key(self, row: int, slots: dict[int, int]) -> Any:
        """What the row's ground formula depends on, with tokens numbered as they first appear."""
        return self.signature[row], tuple(
            tuple(
                (
                    slots.setdefault(token[x], len(slots)) if token[x] >= 0 else -1,
                    level.key(x, slots),
                )
                for x in order[start[row] : start[row + 1]]
            )
            for start, order, token, level in self.below.values()
        )

    def ground(
        self,
        formula: f.Formula,
        key: Any,
        slots: dict[str, int],
        builder: DiagramBuilder,
        every: frozenset[int],
        positive: bool = True,
    ) -> Ground:
        """The ground formula for a key, with negation pushed into the sets of topics."""
        builder.spend(3)
        if formula in self.known[key[0]]:
            return self.known[key[0]][formula] == positive
        if isinstance(formula, f.Topic):
            topics = every & set(formula.topics) if positive else every - set(formula.topics)
            return ASK, slots[formula.variables[0]], topics
        if isinstance(formula, f.Not):
            return self.ground(formula.parts[0], key, slots, builder, every, not positive)
        if isinstance(formula, f.Exists):
            level, (name,) = self.below[formula].level, formula.variables
            parts = (
                level.ground(formula.body, inner, {**slots, name: slot}, builder, every, positive)
                for slot, inner in key[1][list(self.below).index(formula)]
            )
        else:
            parts = (
                self.ground(x, key, slots, builder, every, positive) for x in f.children(formula)
            )
        return combine(ALL if isinstance(formula, f.And) == positive else ANY, parts)

    @staticmethod
    def _expand(quantifier: f.Exists, rows: Bindings, atoms: ObservedAtoms) -> _Witnesses:
        (name,) = quantifier.variables
        guard = possibly(quantifier.body)
        join = atoms.join(name, guard, rows, guard)
        atoms.spend(10 * int(join.cumulative[-1]))
        chunks = list(atoms.extend(name, join, rows))
        parent = np.concatenate([parent for parent, _ in chunks])
        token = np.concatenate([extended.columns[name] for _, extended in chunks])
        level = _Level([quantifier.body], rows.take(parent).bind(name, token), atoms)
        start = np.searchsorted(parent, np.arange(rows.size + 1))
        order = np.lexsort([level.signature, parent])  # so that more groundings share a shape
        token = token if f.has_topic(name, quantifier.body) else np.full_like(token, -1)
        return _Witnesses(start.tolist(), order.tolist(), token.tolist(), level)


def ground(
    clauses: Clauses,
    atoms: ObservedAtoms,
    builder: DiagramBuilder,
    n_topics: int,
    limit: int,
    seed: int,
) -> Groundings:
    """List every grounding whose premise could be true, or a sample of about `limit`."""
    random = np.random.default_rng(seed)
    rows, fraction = _bind_variables(clauses, atoms, _PER_GROUNDING * limit, random)
    trial = rows.take(np.sort(random.permutation(rows.size)[:_TRIAL_ROWS]))
    tokens_each = _Level(clauses.formulas, trial, atoms).size / max(trial.size, 1)
    room = int(min(limit, _PER_GROUNDING * limit / max(tokens_each, 1))) + 1
    if rows.size > room:
        fraction *= room / rows.size
        rows = rows.take(np.sort(random.permutation(rows.size)[:room]))

    level, every = _Level(clauses.formulas, rows, atoms), frozenset(range(n_topics))
    columns = [rows.columns[name].tolist() for name in clauses.latent]
    shapes: dict[Any, int] = {}
    shape, first_slot = [], [0]
    tokens: list[int] = []
    for row in range(rows.size):
        slots: dict[int, int] = {}
        outer = tuple(slots.setdefault(column[row], len(slots)) for column in columns)
        key = level.key(row, slots)
        if len(slots) > _MOST_TOKENS:
            raise TooCostly(
                f"one of its groundings joins the topics of {len(slots):,} tokens. Confine its "
                "quantifiers with same_sentence or within, or to a list of words"
            )
        if (outer, key) not in shapes:
            named = dict(zip(clauses.latent, outer, strict=True))
            parts = [level.ground(x, key, named, builder, every) for x in clauses.formulas]
            shapes[outer, key] = builder.add(zip(parts[::2], parts[1::2], strict=True))
        shape.append(shapes[outer, key])
        tokens += slots
        first_slot.append(len(tokens))
    lead = next(iter(rows.columns.values()), np.zeros(rows.size, dtype=int))
    arrays = (np.array(x, dtype=np.int64) for x in (shape, first_slot, tokens))
    return Groundings(next(arrays), next(arrays), next(arrays), fraction, lead)


def _bind_variables(
    clauses: Clauses, atoms: ObservedAtoms, limit: int, random: np.random.Generator
) -> tuple[Bindings, float]:
    """Join the variables in turn. A join larger than the limit is sampled uniformly."""
    guard, scopes = clauses.guard, implied_scopes(clauses.guard)
    rows, fraction, unbound = NO_VARIABLES, 1.0, list(clauses.variables)
    if not unbound:
        return rows.take(np.flatnonzero(atoms.truth(guard, rows))), fraction
    size = {x: len(atoms.select(x, relaxed(guard, set(unbound) - {x}))) for x in unbound}
    while unbound:
        name = min(
            unbound, key=lambda x: (not any((x, y) in scopes for y in rows.columns), size[x])
        )
        unbound.remove(name)
        join = atoms.join(name, relaxed(guard, unbound), rows, guard)
        n_pairs = int(join.cumulative[-1])
        numbers = np.arange(min(n_pairs, limit))
        if n_pairs > limit:
            numbers = np.sort(random.choice(n_pairs, limit, replace=False, shuffle=False))
            fraction *= limit / n_pairs
        parent, tokens = join.pairs(numbers)
        rows = rows.take(parent).bind(name, tokens)
        rows = rows.take(np.flatnonzero(atoms.truth(join.rest, rows)))
        if rows.size * len(clauses.cases) > _MOST_COUNTED * fraction:
            raise TooCostly(f"it has over {_MOST_COUNTED:.0e} groundings. {SCOPE_ADVICE}")
    if fraction < 1 and not rows.size:
        raise TooCostly(
            f"its groundings are too many to list, and a sample of them met no premise. "
            f"{SCOPE_ADVICE}"
        )
    return rows, fraction
