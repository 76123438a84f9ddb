"""Rules in plain English, for readers who have never seen the rule language.

A sentence never gives the rule's belief: those who rate it should not be led.
"""

from __future__ import annotations

from collections.abc import Iterable
from string import ascii_uppercase

from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.codes import is_about_codes
from regbayes.logic.variables import is_topic_variable

_COMPARISONS = {
    "==": "is",
    "in": "is",
    "!=": "is not",
    "not in": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
}
_TAGS = {
    "ADJ": "an adjective",
    "ADV": "an adverb",
    "NOUN": "a noun",
    "PRON": "a pronoun",
    "PROPN": "a proper noun",
    "VERB": "a verb",
}


def in_words(claim: s.Claim, codebook: Codebook) -> str:
    """Describe in English what the claim says of each of its cases."""
    match claim:
        case s.Concept() if codebook.is_seedless(claim):
            return f"Some documents are about {_topics([claim.name])}."
        case s.Frame():
            codes = _series([f"“{x}”" for x in claim.codes], "and")
            which = f"the codes {codes}" if codes else "all the codes"
            return f"A document has {claim.kind.replace('_', ' ')} of {which}."
        case s.WordRule():
            words = word_list(codebook.terms(claim.words))
            if claim.unless:
                words += f", and does not say {word_list(codebook.terms(claim.unless))},"
            is_ = _is(isinstance(claim, s.Never))
            return f"A document that says {words} {is_} about {_topics(claim.codes)}."
        case s.Rule(formula=f.Forall() as whole) if is_about_codes(claim):
            said = _Reader(whole, codebook, of_document=True).say(whole.body)
            return f"Take any document. {said[0].upper()}{said[1:]}."
        case s.Concept():
            words = word_list(codebook.terms(claim.words))
            return f"Where a text says {words}, that word is about {_topics([claim.name])}."
        case s.Seed():
            words, topics = word_list(codebook.terms(claim.words)), _topics(claim.topics)
            return f"Where a text says {words}, that word {_is(claim.negated)} about {topics}."
        case s.DocSeed(test=f.Formula() as test):
            where = _Reader(test, codebook, of_document=True).say(test)
            topics = _topics(claim.topics)
            return f"In a document where {where}, any one word {_is(claim.negated)} about {topics}."
        case s.Link():
            words = word_list(codebook.terms(claim.words), "and")
            topics = "the same topic" if isinstance(claim, s.MustLink) else "different topics"
            return (
                f"Take two different entries of {words}, and one use of each, in any documents. "
                f"The two are about {topics}."
            )
        case s.Neighbours():
            some = "some" if isinstance(claim, s.Inclusion) else "no"
            return (
                f"Where a word is about {_topics([claim.topic])}, {some} other word of its "
                f"sentence is about {_topics([claim.other])}."
            )
    formula = codebook.formula_of(claim)
    return _Reader(formula, codebook).sentences(formula)


def letters_of(formula: f.Formula) -> dict[str, str]:
    """Give each variable a letter for the sentences: A, B, C in order of declaration."""
    nodes = (node for node in f.walk(formula) if isinstance(node, f.Quantifier))
    names = dict.fromkeys(name for node in nodes for name in node.variables)
    return {name: ascii_uppercase[k % 26] + "′" * (k // 26) for k, name in enumerate(names)}


def word_list(terms: Iterable[f.Term], joint: str = "or") -> str:
    def show(term: f.Term) -> str:
        stem = term.text[:-1]
        if term.is_wildcard and term.text.endswith("*") and stem.isalnum():
            return f"a word that starts with “{stem}”"
        return f"{'anything that fits ' * term.is_wildcard}“{term.text}”"

    terms = list(terms)
    listed = _series([show(x) for x in terms if not x.excluded], joint)
    excluded = [show(x) for x in terms if x.excluded]
    return f"{listed} (but not {_series(excluded)})" if excluded else listed


class _Reader:
    """Turns a formula into English. Brackets keep its structure where words would not."""

    def __init__(self, formula: f.Formula, codebook: Codebook, of_document: bool = False) -> None:
        self._codebook, self._letters = codebook, letters_of(formula)
        self._of_document = of_document

    def sentences(self, formula: f.Formula) -> str:
        taken = []
        while isinstance(formula, f.Forall):
            taken += [f"any {x}" for x in self._declared(formula)]
            formula = formula.body
        said = self.say(formula)
        opening = f"Take {_series(taken, 'and')}. " if taken else ""
        return f"{opening}{said[0].upper()}{said[1:]}."

    def say(self, node: f.Formula, negated: bool = False) -> str:
        match node:
            case f.Atom():
                return self._atom(node, negated)
            case f.Not(parts=(part,)):
                return self.say(part, not negated)
            case f.Exists():
                some = _series(
                    [f"{'no' if negated else 'a'} {x}" for x in self._declared(node)], "and"
                )
                return f"there is {some} such that {self.say(node.body)}"
            case _ if negated:
                return f"it is not so that ({self.say(node)})"
            case f.Forall():
                return f"for every {_series(self._declared(node), 'and')}, {self.say(node.body)}"
            case f.Implies(parts=(premise, conclusion)):
                is_nested = isinstance(premise, f.Implies | f.Iff)
                condition = self._part(premise) if is_nested else self.say(premise)
                return f"if {condition}, then {self.say(conclusion)}"
            case f.Iff():
                return " exactly when ".join(map(self._part, node.parts))
        assert isinstance(node, f.And | f.Or)
        return (", and " if isinstance(node, f.And) else ", or ").join(map(self._part, node.parts))

    def _part(self, node: f.Formula) -> str:
        bare = node
        while isinstance(bare, f.Not):
            bare = bare.parts[0]
        return self.say(node) if isinstance(bare, f.Atom) else f"({self.say(node)})"

    def _declared(self, node: f.Quantifier) -> list[str]:
        return [
            f"{'topic' if is_topic_variable(name, node.body) else 'word'} {self._letters[name]}"
            for name in node.variables
        ]

    def _atom(self, atom: f.Atom, negated: bool) -> str:
        a, b = (self._letters.get(name, name) for name in (atom.variables[0], atom.variables[-1]))
        is_, are = _is(negated), "are not" if negated else "are"
        match atom:
            case f.Topic():
                names = map(str, atom.topics)
                topics = [
                    f"topic {self._letters[x]}" if x in self._letters else f"“{x}”" for x in names
                ]
                return f"{a} {is_} about {_series(topics)}"
            case f.Word():
                return f"{a} {is_} {word_list(self._codebook.terms(atom.terms))}"
            case f.Code():
                return f"it {is_} about {_topics(atom.codes)}"
            case f.Has():
                words = word_list(self._codebook.terms(atom.terms))
                return f"it {'does not say' if negated else 'says'} {words}"
            case f.Tag():
                return f"{a} {is_} {_series([_TAGS.get(x, f'tagged {x}') for x in atom.tags])}"
            case f.Meta():
                values = [f"“{x}”" if isinstance(x, str) else f"{x:.15g}" for x in atom.values]
                owner = "" if self._of_document else f" of {a}’s document"
                test = f"the {atom.column}{owner} {_COMPARISONS[atom.operator]} {_series(values)}"
                return f"it is not so that {test}" if negated else test
            case f.Relation(name="==" | "!="):
                return f"{a} {_is(negated != (atom.name == '!='))} {b}"
            case f.Relation(name="before"):
                return f"{a} {'does not come' if negated else 'comes'} before {b}"
            case f.Relation(name="within"):
                unit = "word" if atom.distance == 1 else "words"
                return f"{a} {is_} within {atom.distance} {unit} of {b}"
            case f.Relation():
                return f"{a} and {b} {are} in the same {atom.name.removeprefix('same_')}"
        assert isinstance(atom, f.Predicate)
        subjects = _series([self._letters[name] for name in atom.variables], "and")
        return f"the test “{atom.name}” {is_} true of {subjects}"


def _is(negated: bool) -> str:
    return "is not" if negated else "is"


def _topics(names: Iterable[str]) -> str:
    return _series([f"“{name}”" for name in names])


def _series(items: list[str], joint: str = "or") -> str:
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
