"""Print statements and formulas as text that parses back to an equal tree."""

from collections.abc import Iterable

import regex

from regbayes.logic import formulas as f
from regbayes.logic import statements as s

_PLAIN_NAME = regex.compile(r"(?!(?:forall|exists|not|and|or|in)$)\w+(?:[-.]\w+)*")
_INFIX = {f.Iff: ("<->", 1), f.Implies: ("->", 2), f.Or: ("or", 3), f.And: ("and", 4)}
_TIGHTEST = 5


def show_statement(statement: s.Statement) -> str:
    match statement:
        case s.Topics():
            return f"topics {_names(statement.topics)}"
        case s.Group():
            return f"group {_name(statement.name)} = {_names(statement.topics)}"
        case s.WordList():
            return f"words {_name(statement.name)} = {_words(statement.words)}"
        case s.Ignore():
            return f"ignore {_words(statement.words)}"
        case s.Define():
            return f"define {_name(statement.name)}: {_quoted(statement.text)}"
        case s.Example():
            return f"example {_name(statement.name)}: {', '.join(map(_quoted, statement.texts))}"
        case s.Parent():
            return f"parent {_name(statement.name)} = {_names(statement.codes)}"
        case s.Otherwise():
            return f"otherwise {_name(statement.name)}"
        case s.Tone():
            return f"tone {_names(statement.codes)}".rstrip()
        case s.ToneWords():
            opening = f"{statement.tone} {_names(statement.codes)}".rstrip()
            return f"{opening}: {_words(statement.words)}"
        case s.Claim():
            return "; ".join([_claim(statement) + _belief(statement), *_options(statement)])
    raise TypeError(statement)


def show_formula(formula: f.Formula, *, columns_only: bool = False) -> str:
    """Print a formula as rule text.

    With `columns_only`, print it as a docseed's test: `party == "R"` for `meta(i, party) == "R"`.
    """

    def show(node: f.Formula, context: int, last: bool) -> str:
        """Print a node, in brackets if it binds more loosely than `context`.

        `last` says that nothing follows it.
        """
        if isinstance(node, f.Atom):
            return _atom(node, columns_only)
        if isinstance(node, f.Not):
            return "not " + show(node.parts[0], _TIGHTEST, last)
        if isinstance(node, f.Quantifier):
            word = "forall" if isinstance(node, f.Forall) else "exists"
            text = f"{word} {_names(node.variables)}: {show(node.body, 0, True)}"
            return text if last else f"({text})"
        assert isinstance(node, f.Connective)
        symbol, binding = _INFIX[type(node)]
        bare = binding >= context
        final_context = binding if isinstance(node, f.Implies | f.Iff) else binding + 1
        parts = [show(part, binding + 1, False) for part in node.parts[:-1]]
        text = f" {symbol} ".join([*parts, show(node.parts[-1], final_context, last or not bare)])
        return text if bare else f"({text})"

    return show(formula, 0, True)


def show_term(term: f.Term) -> str:
    word = "~" + _quoted(term.text) if " " in term.text else term.text
    forms = {"word": word, "literal": _quoted(term.text), "list": "$" + _name(term.text)}
    return "-" * term.excluded + forms[term.kind]


def _claim(claim: s.Claim) -> str:
    if isinstance(claim, s.Concept) and not claim.words:
        return f"concept {_name(claim.name)}"
    if isinstance(claim, s.Frame) and not claim.name:
        return f"{claim.kind} {_names(claim.codes)}".rstrip()
    return f"{claim.kind} {_name(claim.name)}: {_claim_body(claim)}".rstrip()


def _claim_body(claim: s.Claim) -> str:
    match claim:
        case s.Concept() | s.Link():
            return _words(claim.words)
        case s.Seed():
            return f"{_words(claim.words)} -> {'not ' * claim.negated}{_names(claim.topics)}"
        case s.DocSeed():
            test = _formula_or_text(claim.test, columns_only=True)
            return f"{test} -> {'not ' * claim.negated}{_names(claim.topics)}"
        case s.Inclusion():
            return f"{_name(claim.topic)} -> {_name(claim.other)}"
        case s.Exclusion():
            return _names([claim.topic, claim.other])
        case s.Frame():
            return _names(claim.codes)
        case s.WordRule():
            unless = f" unless {_words(claim.unless)}" if claim.unless else ""
            return f"{_words(claim.words)}{unless} -> {_names(claim.codes)}"
        case s.Rule():
            return _formula_or_text(claim.formula, columns_only=False)
    raise TypeError(claim)


def _formula_or_text(formula: f.Formula | str, columns_only: bool) -> str:
    if isinstance(formula, str):
        return "(" + formula.strip().replace("\n", "\n    ") + ")"
    return show_formula(formula, columns_only=columns_only)


def _belief(claim: s.Claim) -> str:
    if not claim.beliefs and claim.bound == ">=":
        return ""
    bound = "" if claim.bound == ">=" else claim.bound + " "
    return f" @ {bound}{', '.join(map(_value, claim.beliefs or [1.0]))}"


def _options(claim: s.Claim) -> list[str]:
    options = []
    if isinstance(claim, s.Concept):
        if claim.focus != s.DEFAULT_FOCUS:
            options.append("focus off" if claim.focus is None else f"focus {_value(claim.focus)}")
        if claim.focus_scope != "document":
            options.append(f"focus {claim.focus_scope}")
    return options + ["keep"] * claim.keep


def _atom(atom: f.Atom, columns_only: bool) -> str:
    variables = _names(atom.variables)
    match atom:
        case f.Topic():
            return f"topic({variables}, {_names(map(str, atom.topics))})"
        case f.Word():
            return f"word({variables}, {_words(atom.terms)})"
        case f.Code():
            return f"code({variables}, {_names(atom.codes)})"
        case f.Has():
            return f"has({variables}, {_words(atom.terms)})"
        case f.Tag():
            return f"tag({variables}, {_names(atom.tags)})"
        case f.Meta():
            column = _name(atom.column)
            values = ", ".join(map(_value, atom.values))
            values = f"({values})" if atom.operator.endswith("in") else values
            subject = column if columns_only else f"meta({variables}, {column})"
            return f"{subject} {atom.operator} {values}"
        case f.Relation(name="==" | "!="):
            return f" {atom.name} ".join(map(_name, atom.variables))
        case f.Relation(name="within"):
            return f"within({variables}, {atom.distance})"
        case f.Relation() | f.Predicate():
            return f"{_name(atom.name)}({variables})"
    raise TypeError(atom)


def _words(words: Iterable[str | f.Term]) -> str:
    return ", ".join(map(show_term, s.terms_of(words)))


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(_name, names))


def _name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else _quoted(name, "`")


def _value(value: str | float) -> str:
    return _quoted(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def _quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, 2 * mark) + mark
