"""How well words fit a concept, by the words that they occur with.

A context is a document or, where documents are long, a sentence. It is its tf-idf vector x, less
the corpus's mean. Two words are as alike as the other words of their contexts:

    likeness(a, b) = mean of x_d . x_e over the contexts d that hold a and e that hold b, d != e

A word's **fit** to a concept is its mean likeness to the concept's other seeds, as a share of
theirs to each other, from 0 for an outlier to 1 for a typical seed. No topic takes part, since a
fitted topic bends towards whatever it was given.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.corpus.corpus import Corpus

FEWEST_CONTEXTS = 3
"""The fewest contexts in which a word must occur to be judged."""
_MOST_SEEDS = 40  # of a longer list of seeds, only the commonest are judged
_OUTLIER_FIT = 0.3
_LEAST_COHESION = 0.05  # the seeds' likeness to each other, as a share of that to themselves
_MANY_SENTENCES = 5
_BOILERPLATE_WORDS = 4


class WordFits(NamedTuple):
    of_seeds: dict[str, float]
    """The fit of each seed that can be judged: it takes three seeds, each in three contexts."""
    of_words: Floats
    """By column of the vocabulary; 0 throughout if the seeds are no more alike than any words."""


class Contexts:
    """The contexts' tf-idf vectors, and the statistics of words that are computed from them."""

    def __init__(self, corpus: Corpus) -> None:
        tokens = corpus.tokens
        n_sentences = 0 if tokens.sentence is None else int(tokens.sentence.max(initial=0)) + 1
        self.are_sentences = n_sentences > _MANY_SENTENCES * corpus.n_documents
        if self.are_sentences and tokens.sentence is not None:
            tokens = replace(tokens, document=tokens.sentence, n_documents=n_sentences, row=None)
            corpus = replace(corpus, tokens=tokens)
        self._corpus, self._holds = corpus, sparse.csr_array(corpus.counts > 0, dtype=np.float32)
        self._frequency = np.bincount(self._holds.indices, minlength=corpus.n_words)
        n_used = np.count_nonzero(np.diff(self._holds.indptr))
        rarity = np.log((1 + n_used) / (1 + self._frequency)) * (self._frequency > 1)
        length = np.sqrt(self._holds @ rarity**2)
        self._x = self._holds.copy()
        self._x.data *= rarity[self._x.indices]
        self._x.data /= np.repeat(np.maximum(length, 1e-9), np.diff(self._x.indptr))
        self._squared, self._total = self._x.power(2), self._x.sum(axis=0)
        self._mean = self._total / max(n_used, 1)

    def fits(self, seeds: Mapping[str, Ints]) -> WordFits:
        """Measure how well each word fits one concept, whose seeds are given as their tokens."""
        holders = {name: np.unique(self._corpus.tokens.document[x]) for name, x in seeds.items()}
        names = [name for name, rows in holders.items() if len(rows) >= FEWEST_CONTEXTS]
        names = sorted(names, key=lambda name: -len(holders[name]))[:_MOST_SEEDS]
        found = WordFits({}, np.zeros(len(self._mean)))
        if not names:
            return found
        own_words = self._corpus.words(np.concatenate([*seeds.values()]))
        scores, centres = self._resemblance([holders[name] for name in names], own_words)
        likeness = np.array([scores[holders[name]].mean(axis=0) for name in names])
        places = np.arange(len(names))
        for place, name in enumerate(names if len(names) > 2 else []):
            if typical := _typical(likeness, rest := np.delete(places, place)):
                found.of_seeds[name] = float(np.clip(likeness[place, rest].mean() / typical, 0, 1))
        kept = places[[found.of_seeds.get(name, 1) >= _OUTLIER_FIT for name in names]]
        if len(kept) and (typical := _typical(likeness, kept)):
            own_part = centres[kept].mean(axis=0) * self._total
            sums = self._holds.T @ scores[:, kept].mean(axis=1) - own_part
            found.of_words[:] = np.clip(sums / np.maximum(self._frequency, 1) / typical, 0, 1)
        return found

    def company(self, seeds: Ints) -> Floats:
        """Give each word's share of contexts that hold one of these tokens, relative to chance."""
        has_seed = np.zeros(self._holds.shape[0], np.float32)
        has_seed[self._corpus.tokens.document[seeds]] = 1
        chance = np.average(has_seed, weights=np.diff(self._holds.indptr))
        return (self._holds.T @ has_seed) / (self._frequency * chance + 1)

    def is_boilerplate(self, word: int) -> bool:
        """Does the word mostly occur with the same rare words, as in a signature or a form?"""
        by_word = self._corpus.counts_by_word
        rows = by_word.indices[by_word.indptr[word] : by_word.indptr[word + 1]]
        inside = np.bincount(self._holds[rows].indices, minlength=len(self._mean)) / len(rows)
        is_fixed = inside > np.maximum(0.5, 5 * self._frequency / self._holds.shape[0])
        return bool(is_fixed.sum() > _BOILERPLATE_WORDS)

    def _resemblance(self, holders: list[Ints], own_words: Ints) -> tuple[Floats, Floats]:
        """Return each context's likeness to each seed's contexts, and those contexts' means.

        The seeds are left out of every vector, and no context is compared with itself.
        """
        counted = np.ones(len(self._mean), dtype=np.float32)
        counted[own_words] = 0
        mean = self._mean * counted
        centres = np.array([self._x[rows].sum(axis=0) / len(rows) for rows in holders])
        centres = (centres - self._mean) * counted
        scores = self._x @ centres.T - centres @ mean
        with_itself = self._squared @ counted - 2 * (self._x @ mean) + mean @ mean
        for place, rows in enumerate(holders):
            others = len(rows) * scores[rows, place] - with_itself[rows]
            scores[rows, place] = others / (len(rows) - 1)
        return scores, centres


def _typical(likeness: Floats, seeds: Ints) -> float:
    """The mean likeness of these seeds to each other, or 0 if it is too slight to divide by.

    That of one seed is to itself.
    """
    block = likeness[np.ix_(seeds, seeds)]
    mean = block.mean() if len(seeds) == 1 else block[~np.eye(len(seeds), dtype=bool)].mean()
    return float(mean) if mean > max(_LEAST_COHESION * block.diagonal().mean(), 0) else 0.0
