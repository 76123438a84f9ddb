"""Which tokens a rule's words, wildcards and phrases match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regbayes._arrays import union
from regbayes._types import Ints
from regbayes.constraints.lookup import JoinedTokens, SortedWords
from regbayes.corpus.cleaning import cleaned
from regbayes.corpus.symbols import ACRONYMS
from regbayes.corpus.tokens import Tokens
from regbayes.corpus.unspaced import UNSPACED
from regbayes.corpus.words import can_carry_topic, is_clitic, normalize
from regbayes.logic import formulas as f
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Claim


class Match(NamedTuple):
    words: list[str]
    """The words that the term was read as: several for a wildcard or a phrase."""
    positions: Ints
    is_phrase: bool = False


class Matcher:
    """Looks terms up in one corpus.

    A wildcard stands for the words that it matches here, unless `wildcards` has them from an
    earlier fit. Afterwards `wildcards` holds every expansion that was used.
    """

    def __init__(self, tokens: Tokens, wildcards: Mapping[str, list[str]] | None = None) -> None:
        self.tokens = tokens
        self.wildcards = dict(wildcards or {})
        self._matches: dict[tuple[str, bool], Match] = {}
        self._is_basic = tokens.reading.is_basic

    def positions(self, terms: Iterable[f.Term]) -> Ints:
        """The tokens that some term matches and no `-term` does, ascending."""
        found: dict[bool, list[Ints]] = {False: [], True: []}
        for term in terms:
            found[term.excluded].append(self.match(term).positions)
        included, excluded = (union(*x) for x in found.values())
        return np.setdiff1d(included, excluded, assume_unique=True)

    def phrases(self, terms: Iterable[f.Term]) -> dict[int, range]:
        """For each token in one of these phrases, the tokens of the longest that it is in."""
        found: dict[int, range] = {}
        for match in (self.match(term) for term in terms if not term.excluded):
            if match.is_phrase and self.tokens.sentence is not None and len(match.positions):
                at = match.positions
                ends = (np.diff(at) > 1) | (np.diff(self.tokens.sentence[at]) > 0)
                for run in np.split(at, np.flatnonzero(ends) + 1):
                    span = range(run[0], run[-1] + 1)
                    found |= {k: span for k in span if len(found.get(k, ())) < len(span)}
        return found

    def match(self, term: f.Term) -> Match:
        key = term.text, term.is_wildcard
        if key not in self._matches:
            self._matches[key] = self._match(str(term.text), term.is_wildcard)
        return self._matches[key]

    def _match(self, text: str, is_wildcard: bool) -> Match:
        read, tokens = self._wildcard if is_wildcard else self._plain, self.tokens
        text = text if self._is_basic else cleaned(text)
        found = read(text := normalize(text) if is_wildcard or self._is_basic else text)
        if self._is_basic or tokens.sentence is None:
            return found
        if "_" in text.strip("_*"):
            spaced = read(text.replace("_", " "))
            return spaced._replace(positions=union(found.positions, spaced.positions))
        if len(text) > 1 and tokens.tokenizer is None and UNSPACED.search(text):
            inside = self._spelling.find(normalize(text), is_wildcard)
            return found._replace(positions=union(found.positions, inside))
        return found

    @cached_property
    def _spelling(self) -> JoinedTokens:
        return JoinedTokens(self.tokens)

    @cached_property
    def _glossary(self) -> SortedWords:
        return SortedWords(self.tokens.variants or self.tokens.lexicon)

    def _wildcard(self, pattern: str) -> Match:
        if " " in pattern:
            choices = [words for part in pattern.split() for words in self._choices(part)]
            return Match(pattern.split(), union(self._phrase(choices)), is_phrase=True)
        if pattern not in self.wildcards:
            found = map(self.tokens.form_of, self._glossary.matching(pattern))
            self.wildcards[pattern] = sorted(set(found))
        return Match(self.wildcards[pattern], self._occurrences(self.wildcards[pattern]))

    def _choices(self, part: str) -> list[list[str]]:
        """For each token that this part of a phrase spans, the words that it may be."""
        if f.Term(part).is_wildcard:
            return [self._wildcard(part).words]
        return [[word] for word in self.tokens.words_of(part)]

    def _plain(self, text: str) -> Match:
        """Match a word, or a phrase without wildcards.

        A phrase also matches a single token that spells it, as tokens that the user supplies may.
        """
        written, text = text, self.tokens.normal_form(text)
        words = [text] if is_clitic(text) else self.tokens.words_of(written)
        text = text if len(words) > 1 else self.tokens.form_of(text)
        spellings = [text]
        if len(words) > 1 and not self._is_basic:  # parking_lot, and e-mail as email
            spellings += [text.replace(" ", "_"), text.replace("-", "")]
        whole = self._occurrences(spellings)
        if text in self.tokens.ids and (len(words) < 2 or self.tokens.sentence is None):
            return Match([text], whole)
        if len(words) < 2:
            return Match(words, self._occurrences(words))
        return Match(words, union(whole, self._phrase([[x] for x in words])), is_phrase=True)

    def _phrase(self, choices: list[list[str]]) -> Ints:
        sentence, size = self.tokens.sentence, len(choices)
        if sentence is None:
            return np.zeros(0, dtype=int)
        first = self._occurrences(choices[0])
        first = first[first + size <= len(sentence)]
        first = first[sentence[first] == sentence[first + size - 1]]
        for offset, words in enumerate(choices):
            if len(first):
                first = first[np.isin(self.tokens.word[first + offset], self._ids(words))]
        return (first[:, None] + np.arange(size)).ravel()

    def _occurrences(self, words: Iterable[str]) -> Ints:
        return self.tokens.positions(self._ids(map(self.tokens.form_of, words)))

    def _ids(self, words: Iterable[str]) -> list[int]:
        """Small letters match capitals too, so `us` finds the country as well as the pronoun."""
        forms = dict.fromkeys(words)
        if not self._is_basic:
            forms |= dict.fromkeys(ACRONYMS[x] for x in forms if x in ACRONYMS)
        return [i for word in forms for i in self.tokens.ids.get(word, [])]


def protected_words(codebook: Codebook, matcher: Matcher, stop_words: Set[str]) -> set[str]:
    """Words that a rule names outright for a topic, and that are therefore never pruned.

    A phrase does not bring in its stop words, unless it has nothing else.
    """
    protected: set[str] = set()
    for claim in codebook.token_claims:
        for term in steered_terms(claim, codebook):
            if not term.is_wildcard:
                words = matcher.match(term).words
                content = [w for w in words if w not in stop_words and can_carry_topic(w)]
                protected.update(content or words, [matcher.tokens.normal_form(term.text)])
    return protected


def steered_terms(claim: Claim, codebook: Codebook) -> list[f.Term]:
    """List the terms whose topic a claim constrains, without those that only give context."""
    atoms = _steered_words(codebook.formula_of(claim), frozenset())
    terms = (term for atom in atoms for term in codebook.terms(atom.terms))
    return list(dict.fromkeys(term for term in terms if not term.excluded))


def _steered_words(formula: f.Formula, latent: frozenset[str]) -> Iterator[f.Word]:
    """Yield the word atoms whose variable has a topic, except those directly under a `not`."""
    if isinstance(formula, f.Quantifier):
        latent -= set(formula.variables)
        latent |= {name for name in formula.variables if f.has_topic(name, formula.body)}
    if isinstance(formula, f.Word) and formula.variables[0] in latent:
        yield formula
    if not (isinstance(formula, f.Not) and f.is_observed(formula)):
        for child in f.children(formula):
            yield from _steered_words(child, latent)
