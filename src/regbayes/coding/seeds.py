"""The tokens that speak for each concept: its seeds, as the rules over tokens leave them.

A rule over one token's topic can take a seed from its concept, as in "not friendly", and can send
any token to a concept. This is read from the rule's logic and belief, not from the fitted topics,
so it holds for words that the fit never saw.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regbayes._arrays import union
from regbayes._types import Bools, Floats, Ints
from regbayes.coding.passages import Passages
from regbayes.coding.terms import emphasis
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.single import DocumentClassRule, TokenClassRule, compile_single
from regbayes.constraints.triggers import Triggers, premise_terms
from regbayes.constraints.weights import Weight
from regbayes.logic import statements as s
from regbayes.logic.clauses import clauses_of
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_term

OWN_SEED, FOUND_WORD, TRANSLATED_SEED = -1, -2, -3
_OF_FOUND_WORD = 0.7  # where a seed counts 1


class Hits(NamedTuple):
    """Parallel arrays with an entry for each token and a concept that it speaks for."""

    token: Ints
    concept: Ints
    weight: Floats
    rule: Ints
    """The place in `SeedRules.rules` of the rule that sent it there, or a constant below 0."""

    @classmethod
    def of(cls, token: Ints, concept: int, weight: float = 1.0, rule: int = OWN_SEED) -> Hits:
        return cls(token, *(np.full(len(token), x) for x in (concept, weight, rule)))

    @classmethod
    def joined(cls, parts: Sequence[Sequence[Any]]) -> Hits:
        none = cls.of(np.zeros(0, int), 0)
        return cls._make(map(np.concatenate, zip(none, *parts, strict=True)))

    def by_passage(self, passages: Passages, n_concepts: int, some: Ints | slice) -> Floats:
        """Give each concept's largest weight of a hit in `some` passages, which must ascend."""
        some = np.arange(some.start, some.stop) if isinstance(some, slice) else some
        largest = np.zeros((len(some), n_concepts), np.float32)
        passage = passages.of_token[self.token]
        place = some.searchsorted(passage)
        own = np.flatnonzero(np.append(some, -1)[place] == passage)
        np.maximum.at(largest, (place[own], self.concept[own]), self.weight[own].astype(np.float32))
        return largest

    def by_block(self, passages: Passages, blocks: Sequence[slice]) -> Iterator[Hits]:
        """Split the hits by blocks of passages. The blocks must be consecutive, from the first."""
        order = np.argsort(self.token, kind="stable")
        edges = self.token[order].searchsorted(passages.first[[x.start for x in blocks[1:]]])
        return (Hits._make(x[own] for x in self) for own in np.split(order, edges))


class SeedEvidence(NamedTuple):
    atoms: ObservedAtoms
    """Its modelled tokens are all that carry meaning, whether or not the fit saw them."""
    hits: Hits
    counts: Floats
    """Documents by concepts: log(1 + hits), the early ones counting most."""
    vetoed: Floats
    """Documents by concepts, from 0 to 1: how surely rules took away all that spoke for it."""
    lost: Hits
    """The hits that rules weakened, each with the strength of its rule, and all of `barred`."""
    barred: Hits
    """The tokens that a concept excludes, and those of the seeds that hand codes dropped."""


@dataclass(frozen=True)
class SeedRules:
    codebook: Codebook
    concepts: Sequence[str]
    n_topics: int
    beliefs: Mapping[str, float]
    """The beliefs of the claims over tokens that are not set aside."""
    stop_words: Set[str]
    found: Mapping[str, Sequence[str]]
    """The words that were found for a concept. Beside seeds, they are their translations."""
    dropped: Set[tuple[str, str]] = frozenset()
    """Pairs of a concept and a seed that the hand codes show to be wrong."""

    @cached_property
    def rules(self) -> list[s.Claim]:
        claims = (x for x in self.codebook.token_claims if x.name in self.beliefs)
        return [x for x in claims if isinstance(x, s.Seed | s.DocSeed | s.Rule)]

    def find(self, atoms: ObservedAtoms) -> SeedEvidence:
        opened = self.opened(atoms)
        corpus, shape = opened.corpus, (atoms.corpus.n_documents, len(self.concepts))
        hits, barred = self._own_hits(opened)
        lost = [barred]
        vetoed = np.zeros(shape, np.float32)
        demands = list(self._demands(opened))
        for demand in demands:
            hits = demand.sent(hits)
        for demand in demands:
            hits, taken = demand.vetoed(hits, corpus.tokens.document, vetoed)
            lost.append(taken)
        weights = hits.weight * emphasis(corpus)[np.searchsorted(corpus.modelled, hits.token)]
        counts = np.zeros(shape, np.float32)
        np.add.at(counts, (corpus.tokens.document[hits.token], hits.concept), weights)
        vetoed[counts > 0.5] = 0
        return SeedEvidence(opened, hits, np.log1p(counts), vetoed, Hits.joined(lost), barred)

    def _own_hits(self, opened: ObservedAtoms) -> tuple[Hits, Hits]:
        """Find the seeds' hits before any rule is applied, and the tokens that are barred."""
        hits, barred = [], []
        for k in sorted(self._concept_triggers.possible(opened.tokens)):
            terms = self._seeds[name := self.concepts[k]]
            kept = [x for x in terms if (name, show_term(x)) not in self.dropped]
            hits.append(Hits.of(own := matches(kept, opened), k, self.beliefs.get(name, 0.0)))
            unwanted = [replace(x, excluded=False) for x in terms if x.excluded or x not in kept]
            tokens = own[:0]
            if unwanted:
                tokens = np.setdiff1d(opened.matcher.positions(unwanted), own)
                barred.append(
                    Hits.of(tokens, k)._replace(weight=_barred_strengths(tokens, terms, opened))
                )
            if words := self._found_terms(name):
                found = np.setdiff1d(matches(words, opened), union(own, tokens))
                rule = FOUND_WORD if all(x.excluded for x in terms) else TRANSLATED_SEED
                hits.append(Hits.of(found, k, _OF_FOUND_WORD, rule))
        return Hits.joined(hits), Hits.joined(barred)

    def seeds(self) -> dict[str, tuple[Term, ...]]:
        """Each concept's seeds and `-words`. One whose words are set aside has none."""
        return dict(self._seeds)

    @cached_property
    def _seeds(self) -> dict[str, tuple[Term, ...]]:
        concepts, is_seedless = self.codebook.concepts, self.codebook.is_seedless
        words = {x.name: x.words for x in concepts if x.name in self.beliefs or is_seedless(x)}
        return {name: self.codebook.terms(words.get(name, ())) for name in self.concepts}

    def _found_terms(self, name: str) -> list[Term]:
        return [Term(word, "literal") for word in self.found.get(name, ())]

    @cached_property
    def _concept_triggers(self) -> Triggers:
        return Triggers([*terms, *self._found_terms(name)] for name, terms in self._seeds.items())

    @cached_property
    def _rule_triggers(self) -> Triggers:
        formulas = map(self.codebook.formula_of, self.rules)
        return Triggers(premise_terms(x, self.codebook) for x in formulas)

    def opened(self, atoms: ObservedAtoms) -> ObservedAtoms:
        """Return the rows with all words but stop words modelled, and wildcards matched anew."""
        tokens, matcher = atoms.tokens, RowMatcher(atoms.tokens)
        ignored = union(*(matcher.positions(x) for x in self.codebook.ignored))
        is_open = np.array([word not in self.stop_words for word in tokens.lexicon], dtype=bool)
        is_open[tokens.word[ignored]] = False
        column = np.where(is_open | (atoms.corpus.column >= 0), 0, -1).astype(np.int32)
        corpus = replace(atoms.corpus, column=column, n_words=1)
        return ObservedAtoms(corpus, matcher, atoms.predicates)

    def _demands(self, atoms: ObservedAtoms) -> Iterator[_TokenRule]:
        topics, corpus = [self.codebook.positions(x)[0] for x in self.concepts], atoms.corpus
        for place in sorted(self._rule_triggers.possible(atoms.tokens)):
            claim = self.rules[place]
            atoms.reset_budget()
            clauses = clauses_of(self.codebook.formula_of(claim), self.codebook, self.n_topics)
            rule = compile_single(clauses, atoms, self.n_topics, Weight(1.0))
            if isinstance(rule, TokenClassRule):
                tokens, label = rule.token_classes.positions, rule.token_classes.label
            elif isinstance(rule, DocumentClassRule):
                tokens, label = corpus.modelled, rule.label[corpus.tokens.document[corpus.modelled]]
            else:
                continue
            belief = self.beliefs[claim.name]
            is_against = claim.bound == "<=" or (claim.bound == "=" and belief < 0.5)
            strength = 1 - belief if is_against else belief
            breaks = rule.held > 0 if is_against else rule.held < rule.premises
            applies = breaks.sum(axis=1)[label] > 0
            if rule.is_local and strength > 0.5:
                n_allowed = (~breaks).sum(axis=1, keepdims=True)
                is_narrow = 2 * n_allowed <= self.n_topics
                sends = ~breaks * is_narrow * strength / np.maximum(n_allowed, 1)
                tables = breaks[:, topics], sends[:, topics]
                is_whole = isinstance(rule, DocumentClassRule)
                yield _TokenRule(
                    place, strength, tokens[applies], label[applies], *tables, is_whole
                )


def matches(terms: Sequence[Term], opened: ObservedAtoms) -> Ints:
    """Find the tokens that these words match, leaving out stop words."""
    return opened.corpus.only_modelled(opened.matcher.positions(terms))


def _barred_strengths(barred: Ints, terms: Sequence[Term], opened: ObservedAtoms) -> Floats:
    """Say how far each barred token counts against its concept, from 0 to 1.

    One that a `-word` takes from a seed counts fully, and that of another `-word` by its share of
    its sentence. That of a dropped seed does not count.
    """
    if not len(barred):
        return np.zeros(0)
    tokens, seeds = opened.tokens, matches([x for x in terms if not x.excluded], opened)
    sentence = tokens.document if tokens.sentence is None else tokens.sentence
    n_words = np.bincount(sentence[opened.corpus.modelled], minlength=sentence[-1] + 1)
    excluded = opened.matcher.positions([replace(x, excluded=False) for x in terms if x.excluded])
    strength = np.where(np.isin(barred, seeds), 1, 1 / np.maximum(n_words[sentence[barred]], 1))
    return strength * np.isin(barred, excluded)


class _TokenRule(NamedTuple):
    """What one rule asks of the tokens that it applies to, which fall into a few classes."""

    rule: int
    strength: float
    tokens: Ints
    label: Ints
    forbids: Bools
    """Classes by concepts."""
    sends: Floats
    """Classes by concepts: the weight of a hit."""
    is_about_documents: bool

    def sent(self, hits: Hits) -> Hits:
        """Add a hit for each token that the rule sends to concepts, unless it has one of those."""
        at, applies = self._find(hits.token)
        is_open = self.sends.sum(axis=1)[self.label] > 0
        is_open[at[~self.forbids[self.label[at], hits.concept[applies]]]] = False
        open_ = np.flatnonzero(is_open)
        place, concept = np.nonzero((self.sends > 0)[self.label[open_]])
        weight = self.sends[self.label[open_[place]], concept]
        added = self.tokens[open_[place]], concept, weight, np.full(len(place), self.rule)
        return Hits.joined([hits, added])

    def vetoed(self, hits: Hits, document: Ints, vetoed: Floats) -> tuple[Hits, Hits]:
        """Weaken the hits that the rule forbids, and note that in `vetoed`. Also returns those."""
        at, applies = self._find(hits.token)
        lost = np.flatnonzero(applies)[self.forbids[self.label[at], hits.concept[applies]]]
        np.maximum.at(vetoed, (document[hits.token[lost]], hits.concept[lost]), self.strength)
        if self.is_about_documents:
            documents, first = np.unique(document[self.tokens], return_index=True)
            forbidden = self.strength * self.forbids[self.label[first]]
            vetoed[documents] = np.maximum(vetoed[documents], forbidden)
        weight = hits.weight.copy()
        weight[lost] *= 1 - self.strength
        taken = Hits._make(x[lost] for x in hits)._replace(weight=np.full(len(lost), self.strength))
        return Hits._make(x[weight > 0] for x in hits._replace(weight=weight)), taken

    def _find(self, tokens: Ints) -> tuple[Ints, Bools]:
        """Find which `tokens` the rule applies to: their positions among its own, and a mask."""
        applies = np.isin(tokens, self.tokens)
        return np.searchsorted(self.tokens, tokens[applies]), applies
