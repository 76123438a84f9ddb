"""What themes are made from: passages and their words, each with a vector for its meaning."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.analysis.drafting.entries import STEM, Entries, meant
from regbayes.coding.algebra import Whitening, unit
from regbayes.coding.passages import Passages
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.symbols import is_symbol
from regbayes.corpus.words import can_carry_topic

Encode = Callable[[list[str]], Floats]

_MOST_PASSAGES, _MOST_WORDS, _FEWEST_ROWS = 30_000, 3000, 3
_FEW_ROWS = 100  # in so small a corpus, a word of two rows counts too
_SHARPNESS = 1.5
_OF_OWN = 0.7  # the weight of a word's own vector, beside that of its passages
_DIMENSIONS = 20  # of the vectors that are made from words alone


@dataclass(frozen=True, eq=False)
class DraftingCorpus:
    """Some passages of a corpus, and the words in them that could stand for a theme."""

    passages: Passages
    chosen: Ints
    """Which of the corpus's passages these are."""
    words: list[str]
    """Words and phrases, the commonest first."""
    holds: sparse.csc_array
    """Passages by words: 1 where the passage has the word."""
    vectors: Floats
    """By passage, of length 1."""
    own: Floats | None
    """By word, the encoder's vector of the word alone."""

    @classmethod
    def of(
        cls,
        corpus: PreparedCorpus,
        stop_words: Set[str],
        encode: Encode | None,
        barred: Set[str] = frozenset(),
        most_passages: int = _MOST_PASSAGES,
    ) -> DraftingCorpus:
        """Read the corpus or, if it has too many passages, a random part of its rows."""
        tokens = corpus.tokens
        is_free = np.array([x not in stop_words for x in tokens.lexicon], bool)
        is_word, is_sign = (
            np.array(list(map(test, tokens.lexicon)), bool) for test in (can_carry_topic, is_symbol)
        )
        passages = Passages.of(corpus, (is_free & (is_word | is_sign))[tokens.word])
        turn = np.random.default_rng(0).permutation(len(corpus))[passages.row]
        chosen = np.sort(np.argsort(turn, kind="stable")[:most_passages])

        entries = Entries.words(passages, is_free & is_word, barred).with_phrases(passages)
        at = np.flatnonzero(entries.of_token >= 0)
        cells = np.ones(len(at), bool), (passages.of_token[at], entries.of_token[at])
        holds = sparse.csr_array(cells, (len(passages), len(entries.texts)))[chosen]
        by_row = _summed(passages.row[chosen], len(corpus), holds)
        n_rows = (by_row > 0).sum(axis=0)
        kept = np.argsort(-n_rows, kind="stable")[:_MOST_WORDS]
        kept = kept[n_rows[kept] >= (_FEWEST_ROWS if len(corpus) > _FEW_ROWS else 2)]
        words, holds = [entries.texts[x] for x in kept], holds[:, kept].astype(np.float32)

        if encode is None or not words:
            vectors, own = _from_words(words, holds, by_row[:, kept]), None
        else:
            vectors, own = encode(passages.texts(chosen)), encode(words)
            vectors, own = Whitening.learn(vectors)(vectors), unit(own - own.mean(axis=0))
        return cls(passages, chosen, words, holds.tocsc(), vectors, own)

    @cached_property
    def row(self) -> Ints:
        return self.passages.row[self.chosen]

    @cached_property
    def texts(self) -> list[str]:
        return [" ".join(x.split()) for x in self.passages.texts(self.chosen)]

    @cached_property
    def by_row(self) -> sparse.csc_array:
        """The corpus's rows by words: whether one of the row's passages has the word."""
        return sparse.csc_array(_summed(self.row, len(self.passages.corpus), self.holds) > 0)

    @cached_property
    def n_rows(self) -> Floats:
        """The number of rows that hold each word."""
        return self.by_row.sum(axis=0)

    @cached_property
    def weight(self) -> Floats:
        """Each passage's weight. Its n copies add up to √n, so that they do not drown the rest."""
        copy, _ = pd.factorize(np.array([x.casefold() for x in self.texts], object))
        return (np.bincount(copy)[copy] ** -0.5).astype(np.float32)

    @cached_property
    def meaning(self) -> Floats:
        """Each word's vector: the direction of its passages, joined to any vector of its own."""
        context = unit(self.holds.T @ (self.vectors * self.weight[:, None]))
        both = context if self.own is None else unit(np.hstack([_OF_OWN * self.own, context]))
        return both[self.meant]

    @cached_property
    def meant(self) -> Ints:
        return meant(self.words, self.n_rows)

    @cached_property
    def coherence(self) -> Floats:
        """By word, the mean cosine between its passages: high for "parking", and low for "got"."""
        sums, n = self.holds.T @ self.vectors, self.holds.sum(axis=0)
        cosine = ((sums * sums).sum(axis=1) - n) / np.maximum(n * (n - 1), 1)
        return np.maximum(cosine, 1e-3) * n / (n + 5)

    @cached_property
    def salience(self) -> Floats:
        """By word, how much of the corpus it could stand for."""
        return self.n_rows * self.coherence**_SHARPNESS

    def places(self, words: Iterable[str]) -> Ints:
        """Return the positions of these words in `words`, leaving out the unknown ones."""
        found = pd.Index(self.words, dtype=object).get_indexer(list(words))
        return found[found >= 0]


def _summed(row: Ints, n_rows: int, holds: sparse.sparray) -> sparse.csr_array:
    """Add up the passages of each row."""
    entries = np.ones(len(row), np.float32), (row, np.arange(len(row)))
    return sparse.csr_array(entries, (n_rows, len(row))) @ holds


def _from_words(words: list[str], holds: sparse.csr_array, by_row: sparse.csr_array) -> Floats:
    """Passages' vectors by latent semantic analysis, of their words and those words' stems."""
    if not holds.shape[1]:
        return np.zeros((holds.shape[0], 1), np.float32)
    stem, _ = pd.factorize(np.array([x[:STEM] for x in words], object))
    stems = sparse.csr_array((np.ones(len(words), np.float32), (np.arange(len(words)), stem)))
    holds, by_row = (sparse.hstack([x, x @ stems], "csr") for x in (holds, by_row))
    rarity = np.log1p(holds.shape[0] / holds.sum(axis=0)).astype(np.float32)
    texts = sparse.csr_array(sparse.vstack([holds, by_row > 0]) * rarity)
    texts = texts / np.sqrt((texts * texts).sum(axis=1) + 1e-9)[:, None]
    n_axes = min(_DIMENSIONS, len(words) // 3 + 1)
    start = np.random.default_rng(0).random(min(texts.shape))
    *_, axes = sparse.linalg.svds(texts.tocsr(), n_axes, v0=start)
    vectors = unit((holds * rarity) @ axes.T)
    return unit(vectors - vectors.mean(axis=0)) * vectors.any(axis=1, keepdims=True)
