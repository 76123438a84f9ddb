"""The syntax tree of first-order formulas. Nodes are immutable and compare by value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal


class LocatedName(str):
    """A name that remembers where it was written, so that a later check can point at it."""

    line: int
    column: int


@dataclass(frozen=True)
class Term:
    """An entry of a word list: a `word`, a "literal", or a $list.

    A `word` may hold wildcards, and is then a phrase if it has spaces.
    """

    text: str
    kind: Literal["word", "literal", "list"] = "word"
    excluded: bool = False

    @property
    def is_wildcard(self) -> bool:
        return self.kind == "word" and ("*" in self.text or "?" in self.text)


@dataclass(frozen=True)
class Formula:
    """The base class of all nodes."""


@dataclass(frozen=True)
class Atom(Formula):
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Topic(Atom):
    """The atom that a token takes one of these topics: names as written, or positions."""

    topics: tuple[str | int, ...]


@dataclass(frozen=True)
class Word(Atom):
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Code(Atom):
    """The atom that a document has one of these codes."""

    codes: tuple[str, ...]


@dataclass(frozen=True)
class Has(Atom):
    """The atom that a document holds a word on this list."""

    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Tag(Atom):
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Meta(Atom):
    """A test of a column of the token's document. Only `in` and `not in` have several values."""

    column: str
    operator: str
    values: tuple[str | float, ...]


@dataclass(frozen=True)
class Relation(Atom):
    """How two tokens lie: `same_document`, `same_sentence`, `before`, `within`, `==` or `!=`."""

    name: str
    distance: int | None = None


@dataclass(frozen=True)
class Predicate(Atom):
    """An observed predicate that Python code supplies."""

    name: str


@dataclass(frozen=True)
class Modelled(Atom):
    """The atom that a token has a topic. It has no syntax, and gives a variable's range."""


@dataclass(frozen=True)
class Connective(Formula):
    parts: tuple[Formula, ...]


class Not(Connective): ...


class And(Connective): ...


class Or(Connective): ...


class Implies(Connective): ...


class Iff(Connective): ...


@dataclass(frozen=True)
class Quantifier(Formula):
    variables: tuple[str, ...]
    body: Formula


class Forall(Quantifier): ...


class Exists(Quantifier): ...


TRUE, FALSE = And(()), Or(())
POSITIONAL_RELATIONS = ("same_sentence", "before", "within")


def children(formula: Formula) -> tuple[Formula, ...]:
    if isinstance(formula, Connective):
        return formula.parts
    return (formula.body,) if isinstance(formula, Quantifier) else ()


def map_children(formula: Formula, function: Callable[[Formula], Formula]) -> Formula:
    if isinstance(formula, Connective):
        return type(formula)(tuple(map(function, formula.parts)))
    if isinstance(formula, Quantifier):
        return replace(formula, body=function(formula.body))
    return formula


def walk(formula: Formula) -> Iterator[Formula]:
    """The formula and all below it, parents first."""
    yield formula
    for child in children(formula):
        yield from walk(child)


def free_variables(formula: Formula) -> frozenset[str]:
    if isinstance(formula, Atom):
        return frozenset(formula.variables)
    below = frozenset().union(*map(free_variables, children(formula)))
    return below - set(formula.variables) if isinstance(formula, Quantifier) else below


def is_observed(formula: Formula) -> bool:
    """Can its truth be read off the corpus, with no topics?"""
    return not any(isinstance(node, Topic) for node in walk(formula))


def is_observed_or_quantified(formula: Formula) -> bool:
    """Is it observed, or an `exists`? Such parts of a clause are evaluated first."""
    return isinstance(formula, Exists) or is_observed(formula)


def has_topic(variable: str, formula: Formula) -> bool:
    """Does the formula ask for this free variable's topic?"""
    if isinstance(formula, Quantifier) and variable in formula.variables:
        return False
    if isinstance(formula, Topic):
        return formula.variables == (variable,)
    return any(has_topic(variable, child) for child in children(formula))
