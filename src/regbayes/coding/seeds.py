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
from regbayes.coding.terms import emphasis
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.single import DocumentClassRule, TokenClassRule, compile_single
from regbayes.constraints.weights import Weight
from regbayes.logic import statements as s
from regbayes.logic.clauses import clauses_of
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_term

OWN_SEED = -1
_JOINING_WORDS = ("and", "but", "und", "aber", "et", "mais", "y", "pero", "maar", "ma", "mas")


class Hits(NamedTuple):
    """Parallel arrays with an entry for each token and a concept that it speaks for."""

    token: Ints
    concept: Ints
    weight: Floats
    rule: Ints
    """The place in `SeedRules.rules` of the rule that sent it there, or `OWN_SEED`."""

    @classmethod
    def joined(cls, parts: Sequence[Sequence[Any]]) -> Hits:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


class SeedEvidence(NamedTuple):
    atoms: ObservedAtoms
    """Its modelled tokens are all that carry meaning, whether or not the fit saw them."""
    hits: Hits
    counts: Floats
    """Documents by concepts: log(1 + hits), the early ones counting most."""
    vetoed: Floats
    """Documents by concepts, from 0 to 1: how surely rules took away all that spoke for it."""

    def clauses(self) -> Ints:
        """Number each token's clause. A sentence is cut at punctuation, "and" and "but"."""
        tokens = self.atoms.tokens
        if tokens.sentence is None or tokens.start is None or tokens.end is None:
            return tokens.document
        opens = np.diff(tokens.sentence, prepend=-1) > 0
        opens[1:] |= tokens.start[1:] - tokens.end[:-1] > 1
        opens[tokens.positions([i for x in _JOINING_WORDS for i in tokens.ids.get(x, ())])] = True
        return np.cumsum(opens) - 1


@dataclass(frozen=True)
class SeedRules:
    codebook: Codebook
    concepts: Sequence[str]
    n_topics: int
    beliefs: Mapping[str, float]
    """Those of the claims over tokens that are not set aside."""
    stop_words: Set[str]
    dropped: Set[tuple[str, str]] = frozenset()
    """Pairs of a concept and a seed that the hand codes show to be wrong."""

    @cached_property
    def rules(self) -> list[s.Claim]:
        claims = (x for x in self.codebook.token_claims if x.name in self.beliefs)
        return [x for x in claims if isinstance(x, s.Seed | s.DocSeed | s.Rule)]

    def find(self, atoms: ObservedAtoms) -> SeedEvidence:
        opened = self.opened(atoms)
        corpus, shape = opened.corpus, (atoms.corpus.n_documents, len(self.concepts))
        found = []
        for k, (name, terms) in enumerate(self.seeds().items()):
            kept = [x for x in terms if (name, show_term(x)) not in self.dropped]
            own, belief = matches(kept, opened), self.beliefs.get(name, 0.0)
            found.append((own, *(np.full(len(own), x) for x in (k, belief, OWN_SEED))))
        hits = Hits.joined(found)
        vetoed = np.zeros(shape, np.float32)
        demands = list(self._demands(opened))
        for demand in demands:
            hits = demand.sent(hits)
        for demand in demands:
            hits = demand.vetoed(hits, corpus.tokens.document, vetoed)
        weights = hits.weight * emphasis(corpus)[np.searchsorted(corpus.modelled, hits.token)]
        counts = np.zeros(shape, np.float32)
        np.add.at(counts, (corpus.tokens.document[hits.token], hits.concept), weights)
        vetoed[counts > 0.5] = 0
        return SeedEvidence(opened, hits, np.log1p(counts), vetoed)

    def seeds(self) -> dict[str, tuple[Term, ...]]:
        """Each concept's seeds. One whose words are set aside has none."""
        words = {x.name: x.words for x in self.codebook.concepts if x.name in self.beliefs}
        return {name: self.codebook.terms(words.get(name, ())) for name in self.concepts}

    def opened(self, atoms: ObservedAtoms) -> ObservedAtoms:
        """The same rows, with all words modelled but stop words, and wildcards matched anew."""
        tokens, matcher = atoms.tokens, RowMatcher(atoms.tokens)
        ignored = union(*(matcher.positions(x) for x in self.codebook.ignored))
        is_open = np.array([word not in self.stop_words for word in tokens.lexicon], dtype=bool)
        is_open[tokens.word[ignored]] = False
        column = np.where(is_open | (atoms.corpus.column >= 0), 0, -1).astype(np.int32)
        corpus = replace(atoms.corpus, column=column, n_words=1)
        return ObservedAtoms(corpus, matcher, atoms.predicates)

    def _demands(self, atoms: ObservedAtoms) -> Iterator[_Demand]:
        topics, corpus = [self.codebook.positions(x)[0] for x in self.concepts], atoms.corpus
        for place, claim in enumerate(self.rules):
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
                yield _Demand(place, strength, tokens[applies], label[applies], *tables, is_whole)


def matches(terms: Sequence[Term], opened: ObservedAtoms) -> Ints:
    """The tokens that these words match, but for stop words."""
    return opened.corpus.only_modelled(opened.matcher.positions(terms))


class _Demand(NamedTuple):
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

    def vetoed(self, hits: Hits, document: Ints, vetoed: Floats) -> Hits:
        """Weaken the hits that the rule forbids, and note that in `vetoed`."""
        at, applies = self._find(hits.token)
        lost = np.flatnonzero(applies)[self.forbids[self.label[at], hits.concept[applies]]]
        np.maximum.at(vetoed, (document[hits.token[lost]], hits.concept[lost]), self.strength)
        if self.is_about_documents:
            documents, first = np.unique(document[self.tokens], return_index=True)
            forbidden = self.strength * self.forbids[self.label[first]]
            vetoed[documents] = np.maximum(vetoed[documents], forbidden)
        weight = hits.weight.copy()
        weight[lost] *= 1 - self.strength
        return Hits._make(x[weight > 0] for x in hits._replace(weight=weight))

    def _find(self, tokens: Ints) -> tuple[Ints, Bools]:
        """Which of these tokens the rule applies to, and their places among its own."""
        applies = np.isin(tokens, self.tokens)
        return np.searchsorted(self.tokens, tokens[applies]), applies
