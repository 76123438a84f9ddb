"""A codebook: statements that have been checked, and what their names mean."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import regex

from regbayes.errors import RuleError, did_you_mean
from regbayes.logic import codes
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.expansion import formula_of, without_shadowing
from regbayes.logic.mistakes import Mistake
from regbayes.logic.parser import parse
from regbayes.logic.printer import show_formula
from regbayes.logic.sources import rule_text
from regbayes.logic.variables import check_variables

OUTPUT_COLUMNS = ("id", "n_tokens", "top_topic", "top_concept", "prediction", "prediction_heldout")
HAND_CODE_NAMES = ("none", "codes", "coder", "draw_probability")
MAX_LINK_WORDS = 200
_POSITION = regex.compile(r"topic_([0-9]{1,9})")


class Codebook:
    """Concepts and rules, parsed and checked.

    `rules` is rule text, a mapping or DataFrame of concepts and their words, a list of statements,
    or the path of a rule file, a table, or a YAML or JSON mapping. `str(codebook)` is rule text.

    >>> Codebook({"pets": ["cat", "dog"], "money": "bank"}).topics
    ('pets', 'money')

    Attributes:
        statements: every statement, in order.
        claims: those that get a verdict.
        topics: the named topics, in order of declaration.
    """

    _text: str
    _source: str

    def __init__(self, rules: Any = None) -> None:
        is_copy = isinstance(rules, Codebook)
        self._text, self._source = (rules._text, rules._source) if is_copy else rule_text(rules)
        parsed = parse(self._text, self._source)
        self._topics: dict[str, tuple[int, ...]] = {}
        self._lists: dict[str, tuple[f.Term, ...]] = {}
        try:
            self.statements = tuple(map(codes.with_code_atoms, parsed))
            self.claims = tuple(x for x in self.statements if isinstance(x, s.Claim))
            self.topics = self._declare_topics()
            self._declare_groups_and_lists()
            self.parents, self.otherwise = self._declare_codes()
            self.definitions, self.examples = self._descriptions()
            self.toned = self._declare_tones()
            self._check_claims()
        except Mistake as mistake:
            raise self.error(str(mistake), mistake.at) from None

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Codebook of {len(self.topics)} topics and {len(self.claims)} rules>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Codebook) and self.statements == other.statements

    def __hash__(self) -> int:
        return hash(self.statements)

    def formula(self, name: str) -> str:
        """Return the formula that the rule of this name stands for, as text."""
        claims = {claim.name: claim for claim in self.claims}
        if name not in claims:
            raise RuleError(f"There is no rule '{name}'.{did_you_mean(name, claims)}")
        if self.is_seedless(claims[name]):
            raise RuleError(f"The concept '{name}' has no words, and so no formula.")
        return show_formula(self.formula_of(claims[name]))

    # The rest serves the compiler, and is not part of the public surface.

    @property
    def concepts(self) -> list[s.Concept]:
        return [claim for claim in self.claims if isinstance(claim, s.Concept)]

    @cached_property
    def code_names(self) -> tuple[str, ...]:
        """The concepts, then the parents, then the `otherwise` code."""
        concepts = (str(concept.name) for concept in self.concepts)
        return (*concepts, *self.parents, *filter(None, [self.otherwise]))

    @cached_property
    def token_claims(self) -> tuple[s.Claim, ...]:
        """The claims about the topics of words, which the topic fit compiles."""
        return tuple(x for x in self.claims if not (codes.is_about_codes(x) or self.is_seedless(x)))

    @cached_property
    def code_claims(self) -> tuple[s.Claim, ...]:
        """The claims about the codes of documents: frames, `always`, `never` and formulas."""
        return tuple(filter(codes.is_about_codes, self.claims))

    @property
    def frames(self) -> list[s.Frame]:
        """The `exactly_one` and `at_most_one` statements, with an empty list written out."""
        return [self._written_out(x) for x in self.claims if isinstance(x, s.Frame)]

    def is_seedless(self, claim: s.Claim) -> bool:
        """Is it a concept with no words, or only words that are taken out?"""
        return isinstance(claim, s.Concept) and all(x.excluded for x in self.terms(claim.words))

    def terms_by_concept(self) -> dict[str, tuple[f.Term, ...]]:
        """Each concept's seeds and `-words`."""
        return {str(x.name): self.terms(x.words) for x in self.concepts}

    def concepts_of(self, names: s.Names) -> set[str]:
        """Return the concepts among these codes, and those below any parents among them."""
        return {str(x) for name in names for x in self.parents.get(name, [name])}

    def with_single(self) -> Codebook:
        """This codebook, with `exactly_one` over all its concepts."""
        if not self.concepts:
            raise RuleError("One code for each row needs a codebook with concepts. Add some.")
        everything = set(self._written_out(s.ExactlyOne()).codes)
        if any(frame.is_exact and set(frame.codes) == everything for frame in self.frames):
            return self
        single = copy(self)
        single._text = f"{self._text.rstrip()}\nexactly_one\n"
        return Codebook(single)

    @property
    def ignored(self) -> list[tuple[f.Term, ...]]:
        return [self.terms(x.words) for x in self.statements if isinstance(x, s.Ignore)]

    @property
    def min_topics(self) -> int:
        """The fewest topics that a fit needs: the named ones, or up to a rule's `topic_N`."""
        return max((k + 1 for positions in self._topics.values() for k in positions), default=0)

    def formula_of(self, claim: s.Claim) -> f.Formula:
        if isinstance(claim, s.Link):
            formula = formula_of(claim, self.link_items(claim))
            return without_shadowing(formula, self._topics, is_link=True)
        formula = formula_of(self._written_out(claim) if isinstance(claim, s.Frame) else claim)
        return formula if isinstance(claim, s.Rule) else self.unshadowed(formula)

    def unshadowed(self, formula: f.Formula) -> f.Formula:
        return without_shadowing(formula, self._topics)

    def read_formula(self, text: str) -> f.Formula:
        """Parse and check a formula over this codebook's topics and word lists."""
        (rule,) = parse(f"rule saved: {text}", is_expanded=True)
        assert isinstance(rule, s.Rule)
        try:
            self._check_claim(rule)
        except Mistake as mistake:
            raise RuleError(str(mistake)) from None
        return formula_of(rule)

    def word_atoms(self, claim: s.Claim) -> Iterator[f.Word]:
        """Yield the claim's word lists, with each `$list` written out."""
        if isinstance(claim, s.Concept | s.Seed | s.Link):
            if claim.words and not self.is_seedless(claim):
                yield f.Word(("i",), self.terms(claim.words))
        elif not isinstance(claim, s.Frame):
            atoms = (x for x in f.walk(self.formula_of(claim)) if isinstance(x, f.Word | f.Has))
            yield from (f.Word(atom.variables, self.terms(atom.terms)) for atom in atoms)

    def terms_in(self, claim: s.Claim) -> list[f.Term]:
        """The terms of all the claim's word lists."""
        return [term for atom in self.word_atoms(claim) for term in atom.terms]

    def link_items(self, link: s.Link) -> list[tuple[f.Term, ...]]:
        """A link's words, each followed by the link's exclusions. A wildcard is one item."""
        terms = self.terms(link.words)
        excluded = [term for term in terms if term.excluded]
        return [(term, *excluded) for term in terms if not term.excluded]

    def terms(self, words: s.Words) -> tuple[f.Term, ...]:
        """Convert words to terms, with each `$list` written out."""
        terms: list[f.Term] = []
        for term in s.terms_of(words):
            if term.kind != "list":
                terms.append(term)
            elif term.text not in self._lists:
                remedy = did_you_mean(term.text, self._lists) or f" Add 'words {term.text} = ...'."
                raise Mistake(f"There is no word list '{term.text}' above.{remedy}", term.text)
            elif term.excluded:
                listed = (x for x in self._lists[term.text] if not x.excluded)
                terms.extend(replace(x, excluded=True) for x in listed)
            else:
                terms.extend(self._lists[term.text])
        return tuple(dict.fromkeys(terms))

    def positions(self, name: str) -> tuple[int, ...]:
        """The positions of a topic or group."""
        if name not in self._topics and (numbered := _POSITION.fullmatch(name)):
            self._topics[name] = (int(numbered[1]),)
        if name not in self._topics:
            remedy = did_you_mean(name, self._topics) or f" Declare it with 'topics {name}'."
            if any(isinstance(x, s.Parent) and x.name == name for x in self.statements):
                remedy = " A parent is a code. For a set of topics, declare a 'group'."
            raise Mistake(f"There is no topic '{name}'.{remedy}", name)
        return self._topics[name]

    def topics_in(self, formula: f.Formula, variables: frozenset[str] = frozenset()) -> set[int]:
        """The positions of the topics that a formula names."""
        if isinstance(formula, f.Topic):
            names = (x for x in formula.topics if isinstance(x, str) and x not in variables)
            return {k for name in names for k in self.positions(name)}
        if isinstance(formula, f.Quantifier):
            variables |= set(formula.variables)
        return {k for child in f.children(formula) for k in self.topics_in(child, variables)}

    @cached_property
    def needs_tags(self) -> bool:
        nodes = (node for claim in self.token_claims for node in f.walk(self.formula_of(claim)))
        return any(isinstance(node, f.Tag) for node in nodes)

    def error(self, message: str, at: object) -> RuleError:
        """An error that points at a name or word of this codebook."""
        return Mistake(message, at).in_text(self._text, self._source)

    def _declare_topics(self) -> tuple[str, ...]:
        for statement in self.statements:
            if isinstance(statement, s.Concept):
                self._declare(statement.name, (len(self._topics),))
            elif isinstance(statement, s.Topics):
                for name in statement.topics:
                    self._declare(name, (len(self._topics),))
        return tuple(map(str, self._topics))

    def _declare(self, name: str, positions: tuple[int, ...]) -> None:
        if is_output_column(name):
            raise Mistake(f"'{name}' is the name of an output column. Choose another.", name)
        if name in self._topics:
            raise Mistake(f"'{name}' is declared twice. Merge the two, or rename one.", name)
        self._topics[name] = positions

    def _declare_groups_and_lists(self) -> None:
        for statement in self.statements:
            if isinstance(statement, s.Group):
                members = {k for name in statement.topics for k in self.positions(name)}
                self._declare(statement.name, tuple(sorted(members)))
            elif isinstance(statement, s.WordList):
                if statement.name in self._lists:
                    message = f"The list '{statement.name}' is declared twice. Rename one."
                    raise Mistake(message, statement.name)
                self._lists[statement.name] = self.terms(statement.words)
        for statement in self.statements:
            if isinstance(statement, s.Ignore):
                self.terms(statement.words)

    def _declare_codes(self) -> tuple[dict[str, tuple[str, ...]], str | None]:
        """Check the names of the codes, and find the parents' concepts and the `otherwise` code."""
        parents = [x for x in self.statements if isinstance(x, s.Parent)]
        others = [x.name for x in self.statements if isinstance(x, s.Otherwise)]
        if len(others) > 1:
            raise Mistake("A codebook has one 'otherwise' code. Remove this one.", others[1])
        if others and not self.concepts:
            raise Mistake("'otherwise' needs concepts. Declare some with 'concept'.", others[0])
        added, taken = [*(x.name for x in parents), *others], set(self._topics)
        for name in [*added, *(x.name for x in self.concepts if self.is_seedless(x))]:
            if is_output_column(name):
                raise Mistake(f"'{name}' is the name of an output column. Choose another.", name)
            if name.casefold() in HAND_CODE_NAMES:
                message = f"'{name}' has its own meaning in a file of hand codes. Choose another."
                raise Mistake(message, name)
        for name in added:
            if name in taken:
                raise Mistake(f"'{name}' is declared twice. Merge the two, or rename one.", name)
            taken.add(name)
        below = codes.concepts_below(parents, [str(x.name) for x in self.concepts])
        return below, str(others[0]) if others else None

    def _descriptions(self) -> tuple[dict[str, str], dict[str, tuple[str, ...]]]:
        """The concepts' definitions and examples. Other codes are defined for readers alone."""
        concepts = {concept.name for concept in self.concepts}
        definitions: dict[str, str] = {}
        examples: dict[str, tuple[str, ...]] = {}
        for statement in (x for x in self.statements if isinstance(x, s.Define | s.Example)):
            name = statement.name
            self._check_codes([name])
            if isinstance(statement, s.Define):
                if name in definitions:
                    raise Mistake(f"'{name}' is defined twice. Merge the two.", name)
                definitions[str(name)] = statement.text
            elif name in concepts:
                examples[str(name)] = (*examples.get(name, ()), *statement.texts)
            else:
                raise Mistake(f"'{name}' is not a concept. Give the example to a concept.", name)
        return {name: text for name, text in definitions.items() if name in concepts}, examples

    def _declare_tones(self) -> tuple[str, ...]:
        """The concepts that get a tone."""
        concepts, toned = [str(x.name) for x in self.concepts], set[str]()
        for statement in (x for x in self.statements if isinstance(x, s.Tone | s.ToneWords)):
            self._check_codes(statement.codes)
            for name in (x for x in statement.codes if x == self.otherwise):
                raise Mistake(f"'{name}' means no concept, and so has no tone. Remove it.", name)
            if isinstance(statement, s.Tone):
                if not concepts:
                    raise Mistake("'tone' needs concepts. Declare some with 'concept'.", None)
                toned |= self.concepts_of(statement.codes or concepts)
        for words in (x for x in self.statements if isinstance(x, s.ToneWords)):
            self.terms(words.words)
            if not toned:
                raise Mistake("These words need tone to be on. Add a line 'tone'.", words.tone)
            for name in (x for x in words.codes if toned.isdisjoint(self.concepts_of([x]))):
                raise Mistake(f"'{name}' has no tone. Add it to the 'tone' line.", name)
        return tuple(x for x in concepts if x in toned)

    def _check_codes(self, names: Iterable[str]) -> None:
        for name in names:
            codes.check_code(name, self.code_names, self._topics)

    def _written_out(self, frame: s.Frame) -> s.Frame:
        everything = [name for name in self.code_names if name not in self.parents]
        return replace(frame, codes=tuple(map(str, frame.codes or everything)))

    def _check_claims(self) -> None:
        names = set()
        for claim in self.claims:
            if claim.name in names:
                raise Mistake(f"Two rules are called '{claim.name}'. Rename one.", claim.name)
            names.add(claim.name)
            self._check_claim(claim)

    def _check_claim(self, claim: s.Claim) -> None:
        if isinstance(claim, s.Link) and not 2 <= len(self.link_items(claim)) <= MAX_LINK_WORDS:
            raise Mistake(f"A {claim.kind} needs 2 to {MAX_LINK_WORDS} words.", claim.name)
        for atom in self.word_atoms(claim):
            if all(term.excluded for term in atom.terms):
                message = "This list only takes words out. Add words to take them from."
                raise Mistake(message, atom.terms[0].text)
        if self.is_seedless(claim) and (claim.beliefs or claim.bound != ">="):
            raise Mistake("A concept's belief is about its words. Add some.", claim.name)
        if isinstance(claim, s.Frame):
            if not self.concepts:
                raise Mistake(f"'{claim.kind}' needs concepts. Declare some.", claim.name)
            codes.check_frame(claim)
            self._check_codes(claim.codes)
            return
        formula = self.formula_of(claim)
        if codes.is_about_codes(claim):
            codes.check_code_formula(formula, claim.name)
            self._check_codes(
                name for x in f.walk(formula) if isinstance(x, f.Code) for name in x.codes
            )
        elif isinstance(claim, s.Rule):
            check_variables(formula, self._topics)
            if f.is_observed(formula):
                message = (
                    "This rule cannot steer anything. Give it a 'topic(...)' or 'code(...)' atom."
                )
                raise Mistake(message, claim.name)
        self.topics_in(formula)


def is_output_column(name: str) -> bool:
    return name.casefold() in OUTPUT_COLUMNS or bool(_POSITION.fullmatch(name.casefold()))
