"""What the codebook's forms do to its rule text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple

import regex

from regbayes.analysis.found_words import term_for
from regbayes.errors import RegBayesError, RuleError
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.mistakes import Mistake
from regbayes.logic.parser import parse
from regbayes.logic.printer import show_term
from regbayes.logic.typography import plain_signs
from regbayes.workbench import code_edits as edits
from regbayes.workbench.other_code import means_other
from regbayes.workbench.rule_text import RuleText
from regbayes.workbench.versions import Version, parsed

_ENTRY = regex.compile(r'(?:"[^"\n]*"|[^,;\n])+')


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


def checked_words(typed: str, codebook: Codebook) -> tuple[f.Term, ...]:
    """Read a form's words, and refuse a `$list` that the codebook does not have."""
    for term in (terms := read_words(typed)):
        try:
            codebook.terms([term])
        except Mistake:
            raise RegBayesError(
                f'To look for ${term.text}, put it in quotes: "${term.text}".'
            ) from None
    return terms


def with_code(text: str, old_name: str | None, form: CodeForm) -> str:
    """Add a concept, or change the one called `old_name`. A new Other has only a definition."""
    lines, words = RuleText(text), checked_words(form.words, parsed(text))
    name = edits.claim_name(lines, old_name, form.name)
    if old_name is None:
        lines.add([s.Concept(name)])
    edits.set_definition(lines, name, form.definition)
    if old_name is None and means_other(name):
        return str(lines)

    (concept,) = edits.find(lines, s.Concept, name)
    belief = {} if any(not x.excluded for x in words) else {"belief": (), "bound": ">="}
    lines.replace(concept, replace(concept, words=words, **belief))
    examples = [" ".join(x.split()) for x in form.examples.splitlines() if x.strip()]
    if examples != [text for x in edits.find(lines, s.Example, name) for text in x.texts]:
        edits.set_only(lines, s.Example, name, [s.Example(name, x) for x in examples])
    edits.set_parent(lines, name, form.parent)
    return edits.finished(lines)


def with_names(text: str, names: Mapping[str, str]) -> str:
    """Rename several codes at once, which may swap their names."""
    lines, interim = RuleText(text), {old: f"{old} " for old in names}
    for statement in lines:
        new = statement
        for old, name in [*interim.items(), *((interim[x], y) for x, y in names.items())]:
            new = edits.renamed(new, old, name)
        lines.replace(statement, new)
    return str(lines)


def with_words(text: str, name: str, words: Sequence[str], excluded: bool) -> str:
    """Add words of the corpus to a concept, as seeds or as words to take out."""
    lines = RuleText(text)
    (concept,) = edits.find(lines, s.Concept, name)
    added = [term_for(word, excluded) for word in words]
    lines.replace(concept, replace(concept, words=edits.once([*concept.words, *added])))
    return str(lines)


def without_code(text: str, name: str) -> str:
    lines = RuleText(text)
    edits.remove(lines, name)
    return edits.finished(lines)


def with_merged(text: str, name: str, into: str) -> str:
    """Give one concept's words, definition, examples and rules to another.

    What only kept rows from the one is switched off, lest it take the other's rows away.
    """
    lines = RuleText(text)
    (source,), (target,) = edits.find(lines, s.Concept, name), edits.find(lines, s.Concept, into)
    words = _harmless_words(source, target, parsed(text))
    lines.replace(target, replace(target, words=edits.once([*target.words, *words])))
    if definitions := [x.text for own in (into, name) for x in edits.find(lines, s.Define, own)]:
        edits.set_only(lines, s.Define, into, [s.Define(into, " ".join(definitions))])
    lines.replace(source, None)
    edits.set_only(lines, s.Define, name, [])
    edits.set_parent(lines, name, "")
    for statement in lines:
        if _can_deny(statement, name) and not _can_deny(statement, into):
            is_exact = isinstance(statement, s.Frame) and statement.is_exact
            edits.replace_if_sound(
                lines, statement, None if is_exact else edits.without(statement, name), name
            )
        else:
            edits.replace_if_sound(lines, statement, edits.renamed(statement, name, into), name)
    return edits.finished(lines)


def _harmless_words(source: s.Concept, target: s.Concept, codebook: Codebook) -> list[Any]:
    """Return the source's words, less the exclusions that are idle or would hit the target's."""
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
    """Say whether a formula negates its child at this place: False, True, or both for `<->`."""
    if isinstance(formula, f.Iff):
        return True, False
    return (isinstance(formula, f.Not) or (isinstance(formula, f.Implies) and place == 0),)


def with_rule(text: str, name: str | None, form: RuleForm) -> str:
    """Add an `always` or `never` rule, or change the one of this name."""
    lines, codebook = RuleText(text), parsed(text)
    words, unless = (checked_words(x, codebook) for x in (form.words, form.unless))
    if not words or not form.codes:
        raise RegBayesError("A rule needs at least one word and one code.")
    if not regex.fullmatch(r"100|[1-9]\d?(\.\d+)?", percent := form.percent.strip()):
        raise RegBayesError("Say how often the rule holds with a number from 1 to 100.")
    kind = s.Never if form.kind == "never" else s.Always
    belief = () if percent == "100" else round(float(percent) / 100, 6)
    rule = kind(name or edits.free_name(lines, words[0].text), words, form.codes, unless)
    if name is None:
        lines.add([replace(rule, belief=belief)])
    for old in edits.find(lines, s.WordRule, name) if name else []:
        belief = old.beliefs if percent == RuleForm.of(old).percent else belief
        lines.replace(old, replace(rule, belief=belief, bound=old.bound, keep=old.keep))
    return str(lines)


def without_rule(text: str, name: str) -> str:
    lines = RuleText(text)
    for rule in edits.find(lines, s.WordRule, name):
        lines.replace(rule, None)
    return str(lines)
