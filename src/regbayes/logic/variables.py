"""Checks on a written formula's variables: each is declared, used, and of one type."""

from collections.abc import Container

from regbayes.logic import formulas as f
from regbayes.logic.mistakes import Mistake

MAX_VARIABLES = 12


def check_variables(formula: f.Formula, topic_names: Container[str]) -> None:
    """Raise a `Mistake` at the first variable that breaks the language's rules."""

    def check(node: f.Formula, declared: frozenset[str]) -> None:
        if isinstance(node, f.Quantifier):
            for name in node.variables:
                if len(declared) == MAX_VARIABLES:
                    limit = f"A formula may have {MAX_VARIABLES} variables in scope at once."
                    raise Mistake(f"{limit} Split it into rules.", name)
                _check_declaration(name, node.body, declared, topic_names)
                declared |= {name}
            _check_comparisons(node)
        for name in node.variables if isinstance(node, f.Atom) else ():
            if name not in declared:
                remedy = f"Put it under 'forall {name}:' or 'exists {name}:'."
                raise Mistake(f"The variable '{name}' is not declared. {remedy}", name)
        for child in f.children(node):
            check(child, declared)

    check(formula, frozenset())


def is_topic_variable(name: str, body: f.Formula) -> bool:
    """Say whether a variable stands for a topic, being the second argument of a `topic` atom."""
    return any(isinstance(node, f.Topic) and name in node.topics for node in f.walk(body))


def _check_declaration(
    name: str, body: f.Formula, declared: frozenset[str], topic_names: Container[str]
) -> None:
    if name in topic_names:
        raise Mistake(f"The variable '{name}' has a topic's name. Rename one of them.", name)
    if name in declared:
        raise Mistake(f"The variable '{name}' is declared twice. Rename this one.", name)
    atoms = [node for node in f.walk(body) if isinstance(node, f.Atom) and name in node.variables]
    if not is_topic_variable(name, body):
        if not atoms:
            raise Mistake(f"The variable '{name}' is never used. Remove it.", name)
    elif not all(map(_is_comparison, atoms)):
        raise Mistake(f"'{name}' stands for a token and for a topic. Use two variables.", name)


def _check_comparisons(scope: f.Quantifier) -> None:
    for node in f.walk(scope.body):
        if isinstance(node, f.Relation) and _is_comparison(node):
            left, right = node.variables
            outermost = f.free_variables(node).isdisjoint(f.free_variables(scope))
            mixed = is_topic_variable(left, scope.body) != is_topic_variable(right, scope.body)
            if outermost and mixed and {left, right} & set(scope.variables):
                raise Mistake(f"'{left} {node.name} {right}' compares a token with a topic.", left)


def _is_comparison(atom: f.Atom) -> bool:
    return isinstance(atom, f.Relation) and atom.name in ("==", "!=")
