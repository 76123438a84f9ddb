"""First-order formulas over a user's domains and predicates, counted on every draw.

A truth table has an axis for the draws and one per variable, of length 1 where it does not
depend on that axis. Its values are Kleene's three, so that one evaluator also tells what the
observed predicates settle alone.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from regbayes._types import Floats
from regbayes.errors import RegBayesError, did_you_mean
from regbayes.logic import formulas as f
from regbayes.logic.mistakes import Mistake
from regbayes.regularization.draws import Draws, count

_FALSE, _UNKNOWN, _TRUE = np.arange(3, dtype=np.uint8)
_CELLS_AT_ONCE = 2**24
_MOST_CELLS = 2**31


class Interpretation:
    """The draws, what the variables range over, and what the predicates mean."""

    def __init__(self, draws: Draws, domains: Any, predicates: Any) -> None:
        for name, given in (("domains", domains), ("predicates", predicates)):
            if not isinstance(given, Mapping | None):
                raise RegBayesError(f"{name} must be a dict, not a {type(given).__name__}.")
        self.draws, self.n_draws = draws, count(draws)
        self.domains = {name: _domain(name, given) for name, given in (domains or {}).items()}
        self.predicates = {"==": lambda _, a, b: a == b, "!=": lambda _, a, b: a != b}
        self.predicates |= predicates or {}
        self.constants = {str(x): x for domain in self.domains.values() for x in domain}


def count_groundings(formula: f.Formula, interpretation: Interpretation) -> tuple[Floats, Floats]:
    """Count, per draw, the groundings that hold (H) and those with a true premise (P).

    Only the top-level arrow makes a premise. Without one, the premise is that the observed
    predicates do not already make the formula true.
    """
    grounding = _Grounding(formula, interpretation)
    outer: list[str] = []
    while isinstance(formula, f.Forall):
        outer, formula = [*outer, *formula.variables], formula.body
    shape = grounding.shape(outer)
    held, premises = np.empty(interpretation.n_draws), np.empty(interpretation.n_draws)
    step = max(1, _CELLS_AT_ONCE // grounding.widest)
    for start in range(0, interpretation.n_draws, step):
        rows = slice(start, start + step)
        if isinstance(formula, f.Implies):
            premise, conclusion = (grounding.truth(part, rows) == _TRUE for part in formula.parts)
        else:
            premise = grounding.truth(formula, None) != _TRUE
            conclusion = grounding.truth(formula, rows) == _TRUE
        for total, truth in ((premises, premise), (held, premise & conclusion)):
            truth = np.broadcast_to(truth, (len(truth), *shape))
            total[rows] = truth.reshape(len(truth), -1).sum(axis=1)
    return held, premises


class _Grounding:
    """Checks a formula, and evaluates each atom once for every value of its variables."""

    def __init__(self, formula: f.Formula, interpretation: Interpretation) -> None:
        scopes = (node for node in f.walk(formula) if isinstance(node, f.Quantifier))
        self.variables = list(dict.fromkeys(name for node in scopes for name in node.variables))
        self.interpretation, self.widest = interpretation, 1
        self.tables: dict[f.Formula, np.ndarray] = {}
        self._visit(formula, ())

    def shape(self, variables: Iterable[str]) -> tuple[int, ...]:
        used = set(variables)
        return tuple(
            len(self.interpretation.domains[x]) if x in used else 1 for x in self.variables
        )

    def truth(self, node: f.Formula, rows: slice | None) -> np.ndarray:
        """Evaluate a node on these draws. With None, whatever depends on the draw is unknown."""
        if isinstance(node, f.Atom):
            table = self.tables[node]
            if len(table) == 1:
                return table
            return np.full_like(table[:1], _UNKNOWN) if rows is None else table[rows]
        parts = [self.truth(child, rows) for child in f.children(node)]
        if isinstance(node, f.Quantifier):
            axes = tuple(1 + self.variables.index(name) for name in node.variables)
            return (np.min if isinstance(node, f.Forall) else np.max)(parts[0], axes, keepdims=True)
        if isinstance(node, f.Not):
            return _TRUE - parts[0]
        if isinstance(node, f.Implies | f.Iff):
            forward, backward = (np.maximum(_TRUE - a, b) for a, b in (parts, parts[::-1]))
            return forward if isinstance(node, f.Implies) else np.minimum(forward, backward)
        return reduce(np.minimum if isinstance(node, f.And) else np.maximum, parts)

    def _visit(self, node: f.Formula, declared: tuple[str, ...]) -> None:
        for name in node.variables if isinstance(node, f.Quantifier) else ():
            if name in declared:
                raise Mistake(f"The variable '{name}' is declared twice. Rename this one.", name)
            if name not in self.interpretation.domains:
                raise Mistake(f"The variable '{name}' has no domain. Add it to domains.", name)
            declared += (name,)
            self.widest = max(
                self.widest, math.prod(len(self.interpretation.domains[x]) for x in declared)
            )
            if self.widest > _MOST_CELLS // 8:
                raise Mistake(f"{self.widest:,} groundings are too many. Shrink a domain.", name)
        if isinstance(node, f.Atom):
            self._check_arguments(node, declared)
            if node not in self.tables:
                self.tables[node] = self._tabulate(node)
        for child in f.children(node):
            self._visit(child, declared)

    def _check_arguments(self, atom: f.Atom, declared: tuple[str, ...]) -> None:
        for name in atom.variables:
            is_constant = name in self.interpretation.constants and name not in self.variables
            if name not in declared and not is_constant:
                hint = (
                    did_you_mean(name, self.interpretation.constants)
                    or f" Put it under 'forall {name}:'."
                )
                raise Mistake(f"'{name}' is neither declared nor in any domain.{hint}", name)

    def _predicate(self, atom: f.Atom) -> tuple[str, Callable[..., Any]]:
        if not isinstance(atom, f.Predicate | f.Relation) or atom.name == "within":
            raise Mistake(
                "topic, word, tag, meta and within belong to topic models. Give your predicate "
                "another name.",
                atom.variables[0],
            )
        name, function = atom.name, self.interpretation.predicates.get(atom.name)
        if not callable(function):
            hint = did_you_mean(name, set(self.interpretation.predicates) - {name})
            raise Mistake(f"predicates holds no function '{name}'.{hint}", name)
        try:
            inspect.signature(function).bind(None, *atom.variables)
        except TypeError:
            wanted = ", ".join(["draws", *atom.variables])
            raise Mistake(f"The function '{name}' cannot be called as ({wanted}).", name) from None
        return name, function

    def _tabulate(self, atom: f.Atom) -> np.ndarray:
        (name, function), interpretation = self._predicate(atom), self.interpretation
        used, shape = [x for x in self.variables if x in atom.variables], self.shape(atom.variables)
        table = np.zeros((math.prod(shape), 1), np.uint8)
        for cell, values in enumerate(product(*(interpretation.domains[x] for x in used))):
            bound = dict(zip(used, values, strict=True))
            arguments = [
                bound[x] if x in bound else interpretation.constants[x] for x in atom.variables
            ]
            truth = np.asarray(function(interpretation.draws, *arguments))
            if (
                truth.shape not in ((), (interpretation.n_draws,))
                or not ((truth == 0) | (truth == 1)).all()
            ):
                raise Mistake(
                    f"'{name}' must give true or false, once or for each of the "
                    f"{interpretation.n_draws} draws. For {arguments} it gave {truth.dtype} "
                    f"of shape {truth.shape}.",
                    name,
                )
            if truth.size > table.shape[1]:
                if len(table) * truth.size > _MOST_CELLS:
                    message = f"'{name}' has {len(table):,} groundings on each draw."
                    raise Mistake(f"{message} Thin the draws, or shrink a domain.", name)
                table = table.repeat(truth.size, axis=1)
            table[cell] = _TRUE * truth
        return table.T.reshape(-1, *shape)


def _domain(name: str, given: Any) -> list[Any]:
    is_listed = isinstance(given, Iterable) and not isinstance(given, str)
    elements = list(range(given) if isinstance(given, Integral) else given if is_listed else ())
    if not elements:
        raise RegBayesError(f"The domain of '{name}' must be a size or a list, and not empty.")
    return elements
