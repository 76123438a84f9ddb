"""What a clause's observed atoms imply about where its tokens lie."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

from regbayes.logic import formulas as f
from regbayes.logic.clauses import rewrite

Scopes = dict[tuple[str, str], str]
"""For two variables, in both orders: "same_sentence" or, more loosely, "same_document".

The names sort from loose to tight, so `min` is what both imply and `max` what either does.
"""


def implied_scopes(formula: f.Formula) -> Scopes:
    """Find which free variables must share a sentence or a document if the formula holds."""
    match formula:
        case f.Relation(variables=(a, b)) if formula.name != "!=":
            scope = formula.name if formula.name == "same_sentence" else "same_document"
            return {(a, b): scope, (b, a): scope}
        case f.Exists():
            inner = implied_scopes(formula.body)
            return {k: v for k, v in inner.items() if set(k).isdisjoint(formula.variables)}
        case f.Or(parts=(_, *_)):
            each = [implied_scopes(part) for part in formula.parts]
            shared = [pair for pair in each[0] if all(pair in scopes for scopes in each)]
            return {pair: min(scopes[pair] for scopes in each) for pair in shared}
        case f.And():
            return _closed(item for part in formula.parts for item in implied_scopes(part).items())
    return {}


def relaxed(formula: f.Formula, variables: Iterable[str]) -> f.Formula:
    """Weaken a formula to a consequence that does not mention these variables."""
    dropped = set(variables)

    def relax(node: f.Formula) -> f.Formula | None:
        if dropped.isdisjoint(f.free_variables(node)):
            return node
        return None if isinstance(node, f.And | f.Or) else f.TRUE

    return rewrite(formula, relax)


def sees_only_document(formula: f.Formula, variable: str) -> bool:
    """Would any modelled token of the same document do as well for this variable?"""
    return all(
        isinstance(atom, f.Meta | f.Modelled) or getattr(atom, "name", "") == "same_document"
        for atom in f.walk(formula)
        if isinstance(atom, f.Atom) and variable in atom.variables
    )


def share_a_document(variables: Sequence[str], guard: f.Formula) -> bool:
    scopes = implied_scopes(guard)
    return bool(variables) and all((variables[0], other) in scopes for other in variables[1:])


def is_local(formulas: Iterable[f.Formula]) -> bool:
    """Does every quantifier stay in the document of a variable that is bound outside it?"""
    return all(
        any(name == node.variables[0] != other for name, other in implied_scopes(node.body))
        for formula in formulas
        for node in f.walk(formula)
        if isinstance(node, f.Exists)
    )


def _closed(known: Iterable[tuple[tuple[str, str], str]]) -> Scopes:
    """Compute the transitive closure of the scopes."""
    scopes: Scopes = {}
    for pair, scope in known:
        scopes[pair] = max(scope, scopes.get(pair, ""))
    names = {a for a, _ in scopes}
    for via, a, b in product(names, repeat=3):
        if a != b and (a, via) in scopes and (via, b) in scopes:
            scopes[a, b] = max(min(scopes[a, via], scopes[via, b]), scopes.get((a, b), ""))
    return scopes
