"""Advice on a codebook's words, which the report and `suggest` both show. In doubt there is none.

A seed is **out of place** if hand codes show it wrong. Failing those, it is if the coder, which
favours its documents, still gives them the concept far less often than the other seeds' documents.
A long document has many subjects, so there the seed's sentences must be unlike theirs too.
A concept may also swallow a wrong seed's documents, so no fit at all, in ample text, is enough.

A **word to add** fits the seeds, and lies mostly in the documents that have the concept. In long
documents it must also share sentences with the seeds.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import special

from regbayes._arrays import union
from regbayes._types import Bools, Floats, Ints
from regbayes.analysis.scored_sample import ScoredSample
from regbayes.analysis.word_fit import FEWEST_CONTEXTS, Contexts, WordFits
from regbayes.constraints.matching import steered_terms
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.corpus import Corpus
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_term

N_ADDITIONS = 5
_FAR_LESS, _CHANCE, _LOW_FIT = 0.5, 0.01, 0.3  # of a seed that is out of place
_NO_FIT, _AMPLE_WORDS = 0.05, 1000
_LEAST_FIT, _LEAST_PRECISION, _LEAST_COMPANY = 0.4, 0.7, 3.0  # of a word to add
_CANDIDATES_EACH = 5


class WordRecord(NamedTuple):
    word: str
    n_documents: int
    fit: float
    """From 0 to 1, or NaN if it cannot be judged."""
    n_coded: int = 0
    """How many of the word's documents have the concept."""
    n_hand: int = 0
    n_hand_right: int = 0


class Review(NamedTuple):
    """What the corpus says of one concept's words."""

    seeds: list[WordRecord]
    stranger: str | None
    """The seed that is most out of place, if any is."""
    home: str | None
    """The other concept that most of its documents have, if there is one."""
    additions: list[WordRecord]


def review_codebook(
    sample: ScoredSample, n_additions: int, barred: Container[str] = ()
) -> dict[str, Review]:
    """Review each concept.

    No word is suggested that is `barred`, or that some rule already steers or takes out.
    """
    codebook, atoms = sample.fitted.codebook, sample.atoms
    terms = {str(concept.name): codebook.terms(concept.words) for concept in codebook.concepts}
    if not terms:
        return {}
    taken = [term for claim in codebook.token_claims for term in steered_terms(claim, codebook)]
    taken += [term for own in terms.values() for term in own if term.excluded]
    tokens = atoms.corpus.only_modelled(union(*(atoms.matcher.match(x).positions for x in taken)))
    is_open = np.array([word not in barred for word in sample.fitted.vocabulary.words], dtype=bool)
    is_open[atoms.corpus.words(tokens)] = False
    reviewer = _Reviewer(sample, list(terms), is_open)
    return {
        name: reviewer.review(name, tokens_by_term(own, atoms), n_additions)
        for name, own in terms.items()
    }


def tokens_by_term(terms: Sequence[Term], atoms: ObservedAtoms) -> dict[str, Ints]:
    exclusions = [term for term in terms if term.excluded]
    return {
        show_term(term): atoms.corpus.only_modelled(atoms.matcher.positions([term, *exclusions]))
        for term in terms
        if not term.excluded
    }


class _Reviewer:
    """Reviews the concepts in turn, and never suggests one word for two of them."""

    def __init__(self, sample: ScoredSample, concepts: list[str], is_open: Bools) -> None:
        self._corpus, self._is_open, self._concepts = sample.atoms.corpus, is_open, concepts
        self._finder = WordFinder(self._corpus, sample.fitted.vocabulary.words)
        self._contexts = self._finder.contexts
        codes = sample.coding.codes.reindex(columns=concepts)
        self._codes = codes.to_numpy(np.float32, na_value=0)
        self._length = self._corpus.lengths.mean()
        by_hand = sample.seed_records
        rows = [] if by_hand is None else by_hand.itertuples()
        self._by_hand = {(x.concept, x.seed): x for x in rows}

    def review(self, name: str, seeds: dict[str, Ints], n_additions: int) -> Review:
        code, fits = self._codes[:, self._concepts.index(name)], self._contexts.fits(seeds)
        holders = {x: np.unique(self._corpus.tokens.document[own]) for x, own in seeds.items()}
        records = []
        for word, rows in holders.items():
            hand = self._by_hand.get((name, word))
            counts = int(code[rows].sum()), *((hand.n_hand, hand.n_hand_right) if hand else ())
            records.append(WordRecord(word, len(rows), fits.of_seeds.get(word, np.nan), *counts))
        home, stranger = None, self._stranger(name, records)
        if stranger is not None and len(holders[stranger]):
            rates = self._codes[holders[stranger]].mean(axis=0) * (np.array(self._concepts) != name)
            home = self._concepts[rates.argmax()] if rates.max() > 0.5 else None
        tokens = union(*seeds.values())
        additions = self._finder.additions(code, fits, tokens, self._is_open, n_additions)
        return Review(records, stranger, home, additions)

    def _stranger(self, name: str, seeds: list[WordRecord]) -> str | None:
        wrong = [x for x in seeds if x.n_hand and self._by_hand[name, x.word].status == "wrong"]
        if wrong:
            return max(wrong, key=lambda x: x.n_hand - x.n_hand_right).word
        seeds = [x for x in seeds if x.n_documents >= FEWEST_CONTEXTS]
        rates, doubted = np.array([x.n_coded / x.n_documents for x in seeds]), []
        for place, seed in enumerate(seeds if len(seeds) > 1 else []):
            usual = float(np.median(np.delete(rates, place)))
            is_rarely_coded = rates[place] < _FAR_LESS * usual
            is_unlike = seed.fit < _LOW_FIT or not self._contexts.are_sentences
            is_sure = special.bdtr(seed.n_coded, seed.n_documents, 0.9 * usual) < _CHANCE
            is_vouched_for = seed.n_hand > 0 and 2 * seed.n_hand_right >= seed.n_hand
            is_alien = seed.fit < _NO_FIT and seed.n_documents * self._length >= _AMPLE_WORDS
            if (is_alien or (is_rarely_coded and is_sure and is_unlike)) and not is_vouched_for:
                doubted.append((rates[place], seed.word))
        return min(doubted)[1] if doubted else None


class WordFinder:
    """Finds words to add to a concept. The corpus's columns are `words`."""

    def __init__(self, corpus: Corpus, words: Sequence[str]) -> None:
        self.contexts, self._words = Contexts(corpus), words
        self._holds = (corpus.counts_by_word > 0).T
        self._frequency = self._holds.sum(axis=1)

    def additions(
        self,
        code: Floats,
        fits: WordFits,
        seeds: Ints,
        is_open: Bools,
        most: int,
        least_precision: float = _LEAST_PRECISION,
    ) -> list[WordRecord]:
        """Choose words to add among those that `is_open` marks, and unmark them.

        `code` is 1 or 0 by document.

        Every occurrence of a seed is sent to its concept, so precision counts far the most.
        """
        reach = self._holds @ code
        precision = reach / (self._frequency + FEWEST_CONTEXTS)
        is_fit = is_open & (fits.of_words >= _LEAST_FIT) & (precision > least_precision)
        if self.contexts.are_sentences:
            is_fit &= self.contexts.company(seeds) >= _LEAST_COMPANY
        words = np.flatnonzero(is_fit)
        ranked = words[np.argsort(-(reach * precision**4)[words], kind="stable")].tolist()
        plain = (
            v for v in ranked[: _CANDIDATES_EACH * most] if not self.contexts.is_boilerplate(v)
        )
        chosen = list(islice(plain, most))
        is_open[chosen] = False
        return [
            WordRecord(self._words[v], int(self._frequency[v]), fits.of_words[v], int(reach[v]))
            for v in chosen
        ]
