"""Parse rule text into statements. Names are not looked up here; `Codebook` does that."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any

import regex
from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from regbayes.errors import RuleError
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.mistakes import Mistake, explain_syntax, located_error
from regbayes.logic.typography import is_plain, plain_signs
from regbayes.runtime.bytecode import bytecode_folder

MAX_DEPTH, MAX_PARTS = 50, 2_000
MAX_RULES, MAX_CHARACTERS = 10_000, 5_000_000
_QUOTED_OR_COMMENT = regex.compile(r'(?m)"[^"\n]*"|`[^`\n]*`|((?:^#|(?<=\s)#(?!\S)).*)')
_RELATIONS = {
    "same_document": "i, j",
    "same_sentence": "i, j",
    "before": "i, j",
    "within": "i, j, 4",
}
_KINDS: dict[str, Any] = {
    kind.kind: kind
    for base in (s.Link, s.Neighbours, s.Frame, s.WordRule)
    for kind in base.__subclasses__()
}


def parse(text: str, source: str = "", is_expanded: bool = False) -> list[s.Statement]:
    """Parse rule text, whose lines end in "\\n", into statements. `source` names it in errors.

    Text that `is_expanded` spells out short forms, and so may be larger than what a user may write.
    """
    if len(text) > MAX_CHARACTERS and not is_expanded:
        raise RuleError(
            f"{source or 'The codebook'} has over {MAX_CHARACTERS:,} characters. If it is not the "
            "corpus by mistake, keep each concept's best words."
        )
    plain = plain_signs(text)
    code = without_comments(plain)
    try:
        statements: Any = _parser().parse(code)
        for claim in statements:
            if isinstance(claim, s.Rule | s.DocSeed):
                formula = claim.formula if isinstance(claim, s.Rule) else claim.test
                _check_size(formula, claim.name, is_expanded)
    except Mistake as mistake:
        raise mistake.in_text(text, source) from None
    except UnexpectedInput as error:
        position = _position(error, code)
        expected = getattr(error, "accepts", None) or getattr(error, "allowed", None) or set()
        line, column = code.count("\n", 0, position) + 1, position - code.rfind("\n", 0, position)
        message = explain_syntax(code, position, expected)
        raise located_error(message, plain, source, line, column) from None
    return statements


def without_comments(text: str) -> str:
    """Rule text with spaces in the place of its comments."""
    return _QUOTED_OR_COMMENT.sub(lambda x: " " * len(x[0]) if x[1] else x[0], text)


def _position(error: UnexpectedInput, code: str) -> int:
    """Where the parser stopped; for a statement cut short, just after its last character."""
    position = error.pos_in_stream or 0
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        position = len(code)
    return len(code[:position].rstrip()) if code[position : position + 1] in "\n" else position


@cache
def _parser() -> Lark:
    grammar = resources.files("regbayes.logic").joinpath("grammar.lark").read_text("utf-8")
    kept = str(bytecode_folder(__file__) / "grammar.cache")
    return Lark(grammar, parser="lalr", regex=True, cache=kept, transformer=_Builder())


def _located(text: str, token: Any) -> f.LocatedName:
    name = f.LocatedName(text)
    name.line, name.column = token.line, token.column
    return name


def _unquote(text: str) -> str:
    return text[1:-1].replace(2 * text[0], text[0]) if text[:1] in ('"', "`") else text


def _share(token: Token, what: str) -> float:
    if not 0 <= float(token) <= 1:
        raise Mistake(f"A {what} is a share from 0 to 1, such as 0.9, not {token}.", token)
    return float(token)


def _check_decimal_commas(numbers: tuple[Token, ...]) -> None:
    """Refuse a belief such as "0,1", which would be read as two raters' beliefs."""
    for whole, fraction in pairwise(numbers):
        is_joined = (whole + fraction).isdigit() and fraction.start_pos == (whole.end_pos or 0) + 1
        if is_joined and (len(numbers) == 2 or float(fraction) > 1):
            remedy = f"Write {whole}.{fraction}, or put a space between two raters' beliefs."
            raise Mistake(f"'{whole},{fraction}' looks like a decimal comma. {remedy}", whole)


def _check_size(formula: Any, at: str, is_expanded: bool) -> None:
    level, n_parts = [formula], 0
    for _ in range(MAX_DEPTH + 2 * is_expanded):
        n_parts += len(level)
        level = [child for node in level for child in f.children(node)]
    if level:
        raise Mistake(f"The formula is nested over {MAX_DEPTH} deep. Split it into rules.", at)
    if n_parts > (4 * MAX_RULES if is_expanded else MAX_PARTS):
        remedy = "List words in one 'word(...)' and values in one 'in (...)', or split it."
        raise Mistake(f"The formula has over {MAX_PARTS:,} parts. {remedy}", at)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """Builds statements from the parse, with one method per rule of the grammar."""

    def start(self, *statements: s.Statement) -> list[s.Statement]:
        """Collect the statements, and name an unnamed rule by its kind and place: seed_3."""
        named, place = [], 0
        for statement in statements:
            if isinstance(statement, s.Claim):
                if (place := place + 1) > MAX_RULES:
                    remedy = "Merge rules that send words to the same topic."
                    raise Mistake(f"There are over {MAX_RULES:,} rules. {remedy}", statement.name)
                name = statement.name or _located(f"{statement.kind}_{place}", statement.name)
                statement = replace(statement, name=name)
            named.append(statement)
        return named

    def topics(self, names: tuple[str, ...]) -> s.Topics:
        return s.Topics(names)

    def group(self, name: str, names: tuple[str, ...]) -> s.Group:
        return s.Group(name, names)

    def word_list(self, name: str, words: tuple[f.Term, ...]) -> s.WordList:
        return s.WordList(name, words)

    def ignore(self, words: tuple[f.Term, ...]) -> s.Ignore:
        return s.Ignore(words)

    def define(self, name: str, text: str) -> s.Define:
        return s.Define(name, text)

    def example(self, name: str, *texts: str) -> s.Example:
        return s.Example(name, texts)

    def text(self, *pieces: Token) -> str:
        """Join quoted pieces, so that a long text may run over several lines."""
        if not (text := " ".join(map(_unquote, pieces))).strip():
            raise Mistake("This text is blank. Write one between the quotes.", pieces[0])
        return text

    def parent(self, name: str, codes: tuple[str, ...]) -> s.Parent:
        return s.Parent(name, codes)

    def otherwise(self, name: str) -> s.Otherwise:
        return s.Otherwise(name)

    def tone(self, _: Token, codes: tuple[str, ...] | None) -> s.Tone:
        return s.Tone(codes or ())

    def tone_words(self, tone: Token, codes: Any, words: tuple[f.Term, ...]) -> s.ToneWords:
        return s.ToneWords(_located(str(tone), tone), words, codes or ())

    def concept(self, _: Token, name: str, words: tuple[f.Term, ...] | None) -> s.Concept:
        return s.Concept(name, words or ())

    def frame(self, kind: Token, name: str | None, codes: tuple[str, ...] | None) -> s.Claim:
        return _KINDS[str(kind)](name or _located("", kind), codes or ())

    def word_rule(self, kind: Token, name: str, condition: Any, codes: Any) -> s.Claim:
        words, unless = condition
        return _KINDS[str(kind)](name or _located("", kind), words, codes, unless)

    def condition(self, *items: Any) -> tuple[Any, Any]:
        """Split a rule's words from those after `unless`."""
        return (items[:-1], items[-1]) if isinstance(items[-1], tuple) else (items, ())

    def seed(self, kind: Token, name: str, words: Any, negated: Any, topics: Any) -> s.Seed:
        return s.Seed(name or _located("", kind), words, topics, bool(negated))

    def docseed(self, kind: Token, name: str, test: Any, negated: Any, topics: Any) -> s.DocSeed:
        return s.DocSeed(name or _located("", kind), test, topics, bool(negated))

    def link(self, kind: Token, name: str, words: tuple[f.Term, ...]) -> s.Claim:
        return _KINDS[str(kind)](name or _located("", kind), words)

    def neighbours(self, kind: Token, name: str, topic: str, other: str) -> s.Claim:
        return _KINDS[str(kind)](name or _located("", kind), topic, other)

    def rule(self, kind: Token, name: str, formula: f.Formula) -> s.Rule:
        return s.Rule(name or _located("", kind), formula)

    def claim(self, claim: s.Claim, belief: dict[str, Any] | None, *options: Token) -> s.Claim:
        changes = belief or {}
        for option in options:
            if option.type == "KEEP":
                changes["keep"] = True
            elif not isinstance(claim, s.Concept):
                raise Mistake("Only a concept has a focus. Remove the option.", option)
            elif option.type == "SENTENCE":
                changes["focus_scope"] = "sentence"
            else:
                changes["focus"] = None if option.type == "OFF" else _share(option, "focus")
        return replace(claim, **changes)

    def belief(self, bound: Token | None, *numbers: Token) -> dict[str, Any]:
        _check_decimal_commas(numbers)
        shares = [_share(number, "belief") for number in numbers]
        return {"bound": str(bound or ">=").replace("==", "="), "belief": shares}

    def option(self, token: Token) -> Token:
        return token

    def names(self, *items: Any) -> tuple[Any, ...]:
        return items

    words = names

    def name(self, token: Token) -> str:
        if not _unquote(token).strip():
            raise Mistake("A name cannot be blank. Write one between the backticks.", token)
        return _located(_unquote(token), token)

    def term(self, token: Token) -> f.Term:
        excluded, text = token.startswith("-"), token.removeprefix("-")
        if token.type == "PHRASE" and text.startswith("~"):
            (term,) = s.terms_of([_unquote(text[1:]).strip() or "?"])
            if not (term.is_wildcard and " " in term.text) or term.excluded:
                raise Mistake('~ marks a phrase with a wildcard, as in ~"tax cut*".', token)
            return f.Term(_located(term.text, token), "word", excluded)
        if token.type == "PHRASE":
            return f.Term(_located(_unquote(text), token), "literal", excluded)
        if text in ("", "$"):
            raise Mistake(f"'{token}' needs a word straight after it, with no space.", token)
        if text.startswith("$"):
            return f.Term(_located(_unquote(text[1:]), token), "list", excluded)
        if not is_plain(text):
            raise Mistake(
                "This word has a stray quotation mark or sign. Pair it, or remove it.", token
            )
        is_sign = regex.match(r"[#@]$|@[\d.=<>]", text)  # after a space it would not be a word
        return f.Term(_located(text, token), "literal" if is_sign else "word", excluded)

    def iff(self, *parts: f.Formula) -> f.Formula:
        return f.Iff(parts)

    def implies(self, *parts: f.Formula) -> f.Formula:
        return f.Implies(parts)

    def any_of(self, *parts: f.Formula) -> f.Formula:
        return f.Or(parts)

    def all_of(self, *parts: f.Formula) -> f.Formula:
        return f.And(parts)

    def negation(self, _: Token, part: f.Formula) -> f.Formula:
        return f.Not((part,))

    def quantified(self, kind: Token, variables: tuple[str, ...], body: f.Formula) -> f.Formula:
        return (f.Forall if kind == "forall" else f.Exists)(variables, body)

    def topic(self, variable: str, topics: tuple[str, ...]) -> f.Formula:
        return f.Topic((variable,), topics)

    def word(self, variable: str, terms: tuple[f.Term, ...]) -> f.Formula:
        return f.Word((variable,), terms)

    def has(self, variable: str, terms: tuple[f.Term, ...]) -> f.Formula:
        return f.Has((variable,), terms)

    def tag(self, variable: str, tags: tuple[str, ...]) -> f.Formula:
        return f.Tag((variable,), tags)

    def meta(self, variable: str, column: str, comparison: tuple[str, Any]) -> f.Formula:
        return f.Meta((variable,), column, *comparison)

    def column_test(self, column: str, comparison: tuple[str, Any]) -> f.Formula:
        return f.Meta(("i",), column, *comparison)

    def identity(self, left: str, operator: Token, right: str) -> f.Formula:
        return f.Relation((left, right), str(operator))

    def call(self, name: str, arguments: tuple[str, ...]) -> f.Formula:
        if name not in _RELATIONS:
            return f.Predicate(arguments, name)
        distance = arguments[2:]
        expected = 3 if name == "within" else 2
        if len(arguments) != expected or not all(
            regex.fullmatch("[0-9]{1,9}", d) for d in distance
        ):
            raise Mistake(f"Write this atom as {name}({_RELATIONS[name]}).", name)
        return f.Relation(arguments[:2], name, int(distance[0]) if distance else None)

    def comparison(self, operator: Token, value: str | float) -> tuple[str, Any]:
        return str(operator), (value,)

    def membership(self, negated: Token | None, *values: str | float) -> tuple[str, Any]:
        return "not in" if negated else "in", values

    def value(self, token: Token) -> str | float:
        if token.type != "NUMBER":
            return _unquote(str(token))
        if not math.isfinite(float(token)):
            raise Mistake(f"{token} is too large for a number. Quote it if it is text.", token)
        return float(token)
