"""What the codebook's forms do to its rule text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import count, product
from typing import Any, NamedTuple

import regex

from regbayes.analysis.found_words import term_for
from regbayes.errors import RegBayesError, RuleError
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.parser import parse
from regbayes.logic.printer import show_term
from regbayes.logic.typography import plain_signs
from regbayes.workbench.rule_text import RuleText
from regbayes.workbench.versions import Version, parsed

_ENTRY = regex.compile(r'(?:"[^"\n]*"|[^,;\n])+')
_OF_A_CODE = (s.Concept, s.Define, s.Example)


class CodeForm(NamedTuple):
    name: str = ""
    words: str = ""
    definition: str = ""
    examples: str = ""
    """One a line."""
    parent: str = ""

    @classmethod
    def of(cls, version: Version, name: str) -> CodeForm:
        codebook = version.codebook
        concept = next(x for x in codebook.concepts if x.name == name)
        return cls(
            name,
            show_words(concept.words),
            codebook.definitions.get(name, ""),
            "\n".join(codebook.examples.get(name, ())),
            version.parent_of.get(name, ""),
        )


class RuleForm(NamedTuple):
    kind: str = "always"
    words: str = ""
    unless: str = ""
    codes: Sequence[str] = ()
    percent: str = "100"

    @classmethod
    def of(cls, rule: s.WordRule) -> RuleForm:
        percent = f"{100 * rule.beliefs[0]:g}" if rule.beliefs else "100"
        return cls(rule.kind, show_words(rule.words), show_words(rule.unless), rule.codes, percent)


def read_words(typed: str) -> tuple[f.Term, ...]:
    """Read words between commas or on lines of their own. A phrase needs no quotes."""
    terms: list[f.Term] = []
    for entry in filter(None, map(str.strip, _ENTRY.findall(plain_signs(typed)))):
        try:
            (statement,) = parse(f"ignore {entry}")
            terms += s.terms_of(getattr(statement, "words", ()))
        except RuleError:
            terms += s.terms_of([entry])
    return tuple(dict.fromkeys(terms))


def show_words(words: s.Words) -> str:
    return ", ".join(map(show_term, s.terms_of(words)))


def with_code(text: str, old_name: str | None, form: CodeForm) -> str:
    """Add a concept, or change the one called `old_name`."""
    name, lines = " ".join(form.name.split()), RuleText(text)
    examples = [" ".join(x.split()) for x in form.examples.splitlines() if x.strip()]
    if not name:
        raise RegBayesError("Give the code a name.")
    if name != old_name and any(_declares(x, name) for x in lines):
        raise RegBayesError(f"There is already a code called '{name}'. Choose another name.")
    if old_name is None:
        lines.add([s.Concept(name)])
    elif name != old_name:
        for statement in lines:
            lines.replace(statement, _renamed(statement, old_name, name))

    (concept,) = _own(lines, s.Concept, name)
    lines.replace(concept, replace(concept, words=read_words(form.words)))
    definition = [s.Define(name, form.definition)] if form.definition.strip() else []
    _set(lines, s.Define, name, definition)
    if examples != [text for x in _own(lines, s.Example, name) for text in x.texts]:
        _set(lines, s.Example, name, [s.Example(name, x) for x in examples])
    _set_parent(lines, name, " ".join(form.parent.split()))
    return str(lines)


def with_names(text: str, names: Mapping[str, str]) -> str:
    """Rename several codes at once, which may swap their names."""
    lines, interim = RuleText(text), {old: f"{old} " for old in names}
    for statement in lines:
        new = statement
        for old, name in [*interim.items(), *((interim[x], y) for x, y in names.items())]:
            new = _renamed(new, old, name)
        if isinstance(new, s.Parent | s.Otherwise):
            new = replace(new, name=names.get(new.name, new.name))
        lines.replace(statement, new)
    return str(lines)


def with_words(text: str, name: str, words: Sequence[str], excluded: bool) -> str:
    """Add words of the corpus to a concept, as seeds or as words to take out."""
    lines = RuleText(text)
    (concept,) = _own(lines, s.Concept, name)
    added = [term_for(word, excluded) for word in words]
    lines.replace(concept, replace(concept, words=_once([*concept.words, *added])))
    return str(lines)


def without_code(text: str, name: str) -> str:
    lines = RuleText(text)
    _remove(lines, name)
    return str(lines)


def with_merged(text: str, name: str, into: str) -> str:
    """Give one concept's words, definition, examples and rules to another.

    What only kept rows from the one is switched off, lest it take the other's rows away.
    """
    lines = RuleText(text)
    (source,), (target,) = _own(lines, s.Concept, name), _own(lines, s.Concept, into)
    words = _harmless_words(source, target, parsed(text))
    lines.replace(target, replace(target, words=_once([*target.words, *words])))
    if definitions := [x.text for own in (into, name) for x in _own(lines, s.Define, own)]:
        _set(lines, s.Define, into, [s.Define(into, " ".join(definitions))])
    lines.replace(source, None)
    _set(lines, s.Define, name, [])
    _set_parent(lines, name, "")
    for statement in lines:
        if _can_deny(statement, name) and not _can_deny(statement, into):
            is_exact = isinstance(statement, s.Frame) and statement.is_exact
            _replace_if_sound(
                lines, statement, None if is_exact else _without(statement, name), name
            )
        else:
            _replace_if_sound(lines, statement, _renamed(statement, name, into), name)
    return str(lines)


def _harmless_words(source: s.Concept, target: s.Concept, codebook: Codebook) -> list[Any]:
    """The source's words, with an exclusion only if it trims them and none of the target's."""
    own, others = (codebook.terms(x.words) for x in (source, target))

    def trims(exclusion: f.Term, seeds: Sequence[f.Term]) -> bool:
        words = (y for x in seeds if not x.excluded for y in x.text.casefold().split())
        pairs = product(exclusion.text.casefold().split(), words)
        return any(fnmatchcase(a, b) or fnmatchcase(b, a) for a, b in pairs)

    kept = [x for x in own if not x.excluded or (trims(x, own) and not trims(x, others))]
    return list(source.words) if len(kept) == len(own) else kept


def _can_deny(statement: s.Statement, code: str) -> bool:
    """Can the statement be met by taking this code from a document?"""

    def denies(formula: f.Formula, is_negated: bool) -> bool:
        if isinstance(formula, f.Code):
            return is_negated and code in formula.codes
        return any(
            denies(child, is_negated != flips)
            for k, child in enumerate(f.children(formula))
            for flips in _flips(formula, k)
        )

    if isinstance(statement, s.Rule) and isinstance(statement.formula, f.Formula):
        return denies(statement.formula, False)
    return isinstance(statement, s.Never | s.Frame) and code in statement.codes


def _flips(formula: f.Formula, place: int) -> tuple[bool, ...]:
    """Does a formula count against its child at this place, or for it, or both?"""
    if isinstance(formula, f.Iff):
        return True, False
    return (isinstance(formula, f.Not) or (isinstance(formula, f.Implies) and place == 0),)


def with_rule(text: str, name: str | None, form: RuleForm) -> str:
    """Add an `always` or `never` rule, or change the one of this name."""
    lines, words = RuleText(text), read_words(form.words)
    if not words or not form.codes:
        raise RegBayesError("A rule needs at least one word and one code.")
    if not regex.fullmatch(r"100|[1-9]\d?(\.\d+)?", percent := form.percent.strip()):
        raise RegBayesError("Say how often the rule holds with a number from 1 to 100.")
    kind = s.Never if form.kind == "never" else s.Always
    belief = () if percent == "100" else round(float(percent) / 100, 6)
    rule = kind(name or _free_name(lines, words), words, form.codes, read_words(form.unless))
    if name is None:
        lines.add([replace(rule, belief=belief)])
    for old in _own(lines, s.WordRule, name) if name else []:
        belief = old.beliefs if percent == RuleForm.of(old).percent else belief
        lines.replace(old, replace(rule, belief=belief, bound=old.bound, keep=old.keep))
    return str(lines)


def without_rule(text: str, name: str) -> str:
    lines = RuleText(text)
    for rule in _own(lines, s.WordRule, name):
        lines.replace(rule, None)
    return str(lines)


def lines_of_code(text: str, name: str) -> str:
    """The statements that are about a code, as they are written."""
    return RuleText(text).lines_of(lambda x: _renamed(x, name, f"{name} ") != x)


def _own(lines: RuleText, kind: type, name: str) -> list[Any]:
    return [x for x in lines if isinstance(x, kind) and getattr(x, "name", None) == name]


def _declares(statement: s.Statement, name: str) -> bool:
    return isinstance(statement, s.Concept | s.Parent | s.Otherwise) and statement.name == name


def _once(items: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def _set(lines: RuleText, kind: type, name: str, new: Sequence[s.Statement]) -> None:
    """Make these a code's only statements of their kind."""
    old = _own(lines, kind, name)
    for place, statement in enumerate(old):
        lines.replace(statement, new[place] if place < len(new) else None)
    if extra := new[len(old) :]:
        lines.add(
            extra, after=[x for x in lines if isinstance(x, _OF_A_CODE) and x.name == name][-1]
        )


def _set_parent(lines: RuleText, name: str, parent: str) -> None:
    present = [x for x in lines if isinstance(x, s.Parent) and name in x.codes]
    if parent in [x.name for x in present]:
        return
    for old in present:
        _leave(lines, old, name)
    if found := _own(lines, s.Parent, parent):
        lines.replace(found[0], replace(found[0], codes=[*found[0].codes, name]))
    elif parent:
        lines.add([s.Parent(parent, name)])


def _leave(lines: RuleText, parent: s.Parent, child: str) -> None:
    """Take a child from a parent. A parent without children goes too."""
    if others := [x for x in parent.codes if x != child]:
        lines.replace(parent, replace(parent, codes=others))
    else:
        _remove(lines, parent.name)


def _remove(lines: RuleText, name: str) -> None:
    for statement in lines:
        if isinstance(statement, (*_OF_A_CODE, s.Parent)) and statement.name == name:
            lines.replace(statement, None)
    while parent := next((x for x in lines if isinstance(x, s.Parent) and name in x.codes), None):
        _leave(lines, parent, name)
    for statement in (x for x in lines if _renamed(x, name, f"{name} ") != x):
        _replace_if_sound(lines, statement, _without(statement, name), name)


def _without(statement: s.Statement, name: str) -> s.Statement | None:
    field = "codes" if hasattr(statement, "codes") else "topics"
    others = [x for x in getattr(statement, field, ()) if x != name]
    return replace(statement, **{field: others}) if others else None


def _replace_if_sound(
    lines: RuleText, old: s.Statement, new: s.Statement | None, gone: str
) -> None:
    """A statement that makes no sense without the code that is gone becomes a comment."""
    is_lone = isinstance(new, s.Frame) and len(new.codes) == 1
    is_circular = isinstance(new, s.Neighbours) and new.topic == new.other
    if new is None or (new != old and (is_lone or is_circular)):
        lines.switch_off(old, f"Switched off, since the code {gone} is gone:")
    else:
        lines.replace(old, new)


def _renamed(statement: s.Statement, old: str, new: str) -> s.Statement:
    def rename(node: Any) -> Any:
        changes: dict[str, Any] = {}
        for field in ("codes", "topics"):
            if old in (names := getattr(node, field, ())):
                changes[field] = tuple(_once([new if x == old else x for x in names]))
        own = ("name",) * isinstance(node, _OF_A_CODE)
        changes |= {x: new for x in (*own, "topic", "other") if getattr(node, x, None) == old}
        if isinstance(node, s.Rule):
            changes["formula"] = rename(node.formula)
        node = replace(node, **changes)
        return f.map_children(node, rename) if isinstance(node, f.Formula) else node

    return rename(statement)


def _free_name(lines: RuleText, words: Sequence[f.Term]) -> str:
    stem = regex.sub(r"\W+", "_", words[0].text).strip("_") or "rule"
    taken = {getattr(x, "name", "") for x in lines}
    return next(x for n in count(1) if (x := stem if n == 1 else f"{stem}_{n}") not in taken)
