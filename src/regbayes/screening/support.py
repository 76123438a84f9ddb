"""Does the corpus bear out a claim that some words belong together?

Mei et al. (2014) want a rule "corroborated by the model", but a constrained fit meets junk as
readily as sense. So we ask a short fit without rules whether the words have similar contexts.
With c_v the mean topic mix of the documents that hold word v, its own tokens left out,

    support_v = log sum_k c_vk * rest_k / overall_k        rest = mean of c over the other words

Its scale differs tenfold between corpora, so it is judged against random sets of words. A false
veto is far worse than a miss: `Support.is_refuted` needs all its conditions at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import pdtrc

from regbayes._types import Floats, Ints
from regbayes.constraints.contract import Layout
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.tokens import from_counts
from regbayes.inference.cvb0 import CVB0
from regbayes.inference.fold_in import word_factors
from regbayes.inference.loop import run
from regbayes.inference.state import Priors, State, topic_rows
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import LANES, load, maximum, splat, store, total
from regbayes.runtime.threads import Threads

_N_TOPICS, _ALPHA = 32, 0.1  # whole lanes, so no row has padding
_PRIORS, _SWEEPS, _ROUNDS = Priors(_N_TOPICS, _ALPHA, topic_word=0.01), 8, 4
_SAMPLE_CELLS, _FEWEST_SAMPLED = 400_000, 1000
_RANDOM_SETS, _NEAREST_WORDS = 300, 100


class Support(NamedTuple):
    """The evidence that a set of words occurs in similar contexts."""

    by_word: Floats
    chance: float
    """The share of random sets, of words about as common, that score as high."""
    shared_documents: int
    """Summed over the pairs of words."""
    expected_documents: float
    visibility: float
    """How far two documents with the same word score above the random sets, in their SDs."""
    chance_without_commonest: float
    """The chance that the pairs of all words but the commonest share as many documents as they do.

    One common word with a use of its own, as "duty" beside "tariff", can hide that the rest belong
    together."""
    share_paired: float
    """The share of the words that occur with one of the others far more often than by chance.

    Synonyms avoid each other in short texts, which can cancel such pairs in the sum."""

    @property
    def score(self) -> float:
        return float(self.by_word.mean())

    @property
    def is_weak(self) -> bool:
        """Could the score be chance, in a corpus that would have shown a real one?

        Very short documents show nothing either way, and that is not weakness.
        """
        return self.chance > 0.05 and (self.visibility > 3 or self.expected_documents >= 5)

    @property
    def is_refuted(self) -> bool:
        """Is the evidence against the words strong enough to set their rule aside?"""
        observed, expected = self.shared_documents, self.expected_documents
        return bool(
            len(self.by_word) >= 3
            and self.chance > 0.2
            and _as_many_by_chance(observed, expected) > 0.05
            and self.chance_without_commonest > 0.05
            and self.share_paired <= 0.5
            and expected >= 5
            and self.visibility > 3
        )


class Pilot:
    """A short fit without rules, whose topics describe the words' contexts.

    Its random seed is fixed, so verdicts do not vary with the user's.

    The topics of a large corpus are learned from a sample. Every document is then read under them.
    """

    def __init__(self, corpus: Corpus, threads: Threads) -> None:
        self._corpus, counts, n_topics = corpus, corpus.counts, _PRIORS.n_topics
        self._distinct = np.diff(counts.indptr)
        self._frequency = np.diff(corpus.counts_by_word.indptr)
        self._word_factor = word_factors(_topics_of_sample(counts, threads))
        self._doc_weight, self._doc_topic = (
            topic_rows(corpus.n_documents, n_topics) for _ in range(2)
        )
        sums = topic_rows(corpus.n_words, n_topics)
        cells = counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data
        _read_documents(*cells, self._word_factor, self._doc_weight, self._doc_topic, sums)

        sums = sums.astype(float)
        self._overall = sums.sum(axis=0) / max(sums.sum(), 1e-300) + 1e-12
        self._context = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
        seen = np.flatnonzero(sums.any(axis=1))
        shuffled = np.random.default_rng(0).permutation(seen)  # breaks ties in frequency
        self._by_frequency = shuffled[np.argsort(self._frequency[shuffled], kind="stable")]

    def support(self, words: Sequence[Ints]) -> tuple[list[int], Support] | None:
        """Score words, each given as its modelled tokens. Also returns which could be scored."""
        found = {place: self._mixes(positions) for place, positions in enumerate(words)}
        found = {place: x for place, x in found.items() if len(x[1])}
        if len(found) < 2 or len(self._by_frequency) <= len(found):
            return None
        documents, mixes = zip(*found.values(), strict=True)
        by_word = self._scores(np.array([mix.mean(axis=0) for mix in mixes]))
        null = self._scores(self._context[self._random_sets(list(map(len, documents)))]).mean(
            axis=1
        )

        shared, expected = self._shared_documents(documents)
        rest = self._shared_documents(sorted(documents, key=len)[:-1])
        own = [self._self_score(mix) for mix in mixes if len(mix) > 1]
        visibility = (np.mean(own) - np.median(null)) / max(null.std(), 1e-12) if own else 0.0
        return list(found), Support(
            by_word,
            chance=float((null >= by_word.mean()).mean()),
            shared_documents=shared,
            expected_documents=expected,
            visibility=float(visibility),
            chance_without_commonest=_as_many_by_chance(*rest),
            share_paired=_share_paired(documents, expected),
        )

    def _shared_documents(self, documents: Sequence[Ints]) -> tuple[int, float]:
        """How many documents the pairs of words share, and how many they would by chance."""
        holding = np.bincount(np.concatenate(documents))
        shared = int((holding * (holding - 1)).sum() // 2)
        return shared, self._expected_documents(list(map(len, documents)))

    def _mixes(self, positions: Ints) -> tuple[Ints, Floats]:
        """The documents that hold these tokens, and the topic mix of their other tokens."""
        corpus = self._corpus
        documents, place = np.unique(corpus.tokens.document[positions], return_inverse=True)
        counts, weights = self._doc_topic[documents].astype(float), corpus.weights(positions)
        psi = self._doc_weight[documents[place]] * self._word_factor[corpus.words(positions)]
        own = weights / psi.sum(axis=1), (place, np.arange(len(place)))
        counts -= sparse.coo_array(own, (len(documents), len(place))) @ psi
        has_others = corpus.lengths[documents] - np.bincount(place, weights) > 1e-6
        counts = np.maximum(counts[has_others], 1e-12)
        return documents, counts / counts.sum(axis=1, keepdims=True)

    def _scores(self, context: Floats) -> Floats:
        """`support_v` for sets of words; the last two axes are words and topics."""
        rest = (context.sum(axis=-2, keepdims=True) - context) / (context.shape[-2] - 1)
        return np.log(np.maximum((context * rest / self._overall).sum(axis=-1), 1e-12))

    def _self_score(self, mixes: Floats) -> float:
        n = len(mixes)
        between = (mixes.sum(axis=0) ** 2 - (mixes**2).sum(axis=0)) / (n * (n - 1))
        return float(np.log(max((between / self._overall).sum(), 1e-12)))

    def _random_sets(self, frequencies: list[int]) -> Ints:
        """Draw sets of distinct words, each about as common as one of the rule's words."""
        random, ranked = np.random.default_rng(0), self._by_frequency
        width = min(max(_NEAREST_WORDS, 2 * len(frequencies)), len(ranked))
        ties = (np.searchsorted(self._frequency[ranked], frequencies, x) for x in ("left", "right"))
        first = np.clip(sum(ties) // 2 - width // 2, 0, len(ranked) - width)
        sets = np.empty((_RANDOM_SETS, len(frequencies)), dtype=int)
        for place, start in enumerate(first):
            redraw = np.arange(_RANDOM_SETS)
            while len(redraw):
                sets[redraw, place] = start + random.integers(width, size=len(redraw))
                redraw = redraw[(sets[redraw, :place] == sets[redraw, place, None]).any(axis=1)]
        return ranked[sets]

    def _expected_documents(self, frequencies: list[int]) -> float:
        """Compute how many documents the pairs of words would share by chance.

        Word v is taken to be in document d with p = 1 - exp(-r_v * distinct words of d).
        """
        size, n_documents = np.unique(self._distinct[self._distinct > 0], return_counts=True)
        p = -np.expm1(-_rates(frequencies, size, n_documents)[:, None] * size)
        return float(n_documents @ (p.sum(axis=0) ** 2 - (p**2).sum(axis=0)) / 2)


def _rates(frequencies: Sequence[int], size: Ints, n_documents: Ints) -> Floats:
    """For each word, the r at which `n_documents @ (1 - exp(-r * size))` is its frequency.

    The left side is concave and rising, so Newton's steps from 0 never pass the root.
    """
    wanted, rates = np.minimum(frequencies, n_documents.sum() - 1e-6), np.zeros(len(frequencies))
    while True:
        p = -np.expm1(-rates[:, None] * size)
        missing = wanted - p @ n_documents
        if (missing <= 1e-12 * wanted).all():
            return rates
        rates += np.maximum(missing, 0) / ((1 - p) @ (n_documents * size))


def _as_many_by_chance(observed: int, expected: float) -> float:
    return float(pdtrc(observed - 1, expected)) if observed else 1.0


def _share_paired(documents: Sequence[Ints], expected_in_all: float) -> float:
    """Find the share of the words that occur with some other one far more often than by chance.

    `documents` are each word's, and `expected_in_all` is summed over the pairs of words.
    """
    sizes = np.array([len(x) for x in documents])
    holds = sparse.csr_array(
        (np.ones(sizes.sum()), np.concatenate(documents), np.append(0, np.cumsum(sizes)))
    )
    pairs = sparse.triu(holds @ holds.T, 1, "coo")
    per_product = 2 * expected_in_all / (sizes.sum() ** 2 - sizes @ sizes)
    expected = per_product * sizes[pairs.row] * sizes[pairs.col]
    is_close = (pairs.data > 2 * expected) & (pdtrc(pairs.data - 1, expected) < 0.01 / len(sizes))
    return len(np.union1d(pairs.row[is_close], pairs.col[is_close])) / len(sizes)


def _topics_of_sample(counts: sparse.csr_array, threads: Threads) -> Floats:
    """Fit topics to a sample of whole documents with about `_SAMPLE_CELLS` entries."""
    order = np.random.default_rng(0).permutation(counts.shape[0])
    n_documents = np.searchsorted(np.cumsum(np.diff(counts.indptr)[order]), _SAMPLE_CELLS) + 1
    sample = counts[np.sort(order[: max(n_documents, _FEWEST_SAMPLED)])]
    n_words = counts.shape[1]
    tokens, column = from_counts(sample, [""] * n_words), np.arange(n_words, dtype=np.int32)
    state = State(Layout(Corpus(tokens, column, n_words, pd.DataFrame()), []), _PRIORS, threads)
    run(CVB0(state, np.random.default_rng(0)), [], _SWEEPS, tol=0)
    return state.topic_word()


@jit
def _read_documents(
    start: Ints,
    word: Ints,
    count: Floats,
    word_factor: Floats,
    doc_weight: Floats,
    doc_topic: Floats,
    context: Floats,
) -> None:
    """Set `doc_topic` by a few rounds of EM, in which psi ~ lean_dk phi_kw and is never stored.

    A last pass adds to each word's `context` the topic mix of the document's other tokens.
    """
    for d in range(len(doc_weight)):
        first, last, length = np.uint64(start[d]), np.uint64(start[d + 1]), 0.0
        for i in range(first, last):
            length += count[i]
        for round_ in range(_ROUNDS + 1):
            for k in range(0, _N_TOPICS if round_ < _ROUNDS else 0, LANES):
                store(doc_weight, d, k, load(doc_topic, d, k) + splat(_ALPHA))
                store(doc_topic, d, k, splat(0))
            for i in range(first, last):
                w, mass = np.uint32(word[i]), splat(0)
                for k in range(0, _N_TOPICS, LANES):
                    mass = mass + load(doc_weight, d, k) * load(word_factor, w, k)
                scale, n_others = splat(np.float32(count[i]) / total(mass)), length - count[i]
                for k in range(0, _N_TOPICS, LANES):
                    own = scale * load(doc_weight, d, k) * load(word_factor, w, k)
                    if round_ < _ROUNDS:
                        store(doc_topic, d, k, load(doc_topic, d, k) + own)
                    elif n_others > 1e-6:
                        others = maximum(load(doc_topic, d, k) - own, splat(0))
                        store(context, w, k, load(context, w, k) + others * splat(1 / n_others))
