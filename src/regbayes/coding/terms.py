"""The words of documents as sparse features."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.tokens import Tokens

_LEAD_BOOST, _LEAD_TOKENS = 3.0, 8.0  # titles and first sentences say what a text is about
_STEM_LETTERS = 5  # words that begin alike share a feature, in any language that adds suffixes
_PLURAL = re.compile(r"(?<=\w\w)ies$|(?:(?<=x)|(?<=[cs]h|ss)|(?<=[^ao]us))es$|(?<=\w\w[^su])s$")
_VOCABULARIES_KEPT = 4
_MIXER = np.int64(0x1E3779B97F4A7C15)  # makes a pair's hash depend on the order of its words


def stem_of(word: str) -> str:
    return word[:_STEM_LETTERS]


def stems_of(vocabulary: Sequence[str], stem: Callable[[str], str] = stem_of) -> list[str]:
    return list(dict.fromkeys(map(stem, vocabulary)))


def singular_stem(word: str) -> str:
    """The stem without a plural's ending, so that short words match too: bus and buses."""
    if len(word) > _STEM_LETTERS + 2 or not word.endswith("s"):
        return word[:_STEM_LETTERS]
    return stem_of(_PLURAL.sub(lambda x: "y" * (x[0] == "ies"), word))


def word_terms(corpus: Corpus, vocabulary: Sequence[str]) -> sparse.csr_array:
    """Documents by terms, which are the modelled words and then their first five letters."""
    shape = corpus.n_documents, corpus.n_words
    entries = emphasis(corpus), corpus.words(corpus.modelled), corpus.modelled_start
    terms = sparse.csr_array(entries, shape) @ terms_of_words(vocabulary)
    terms.data = np.minimum(terms.data, 1) + np.log(np.maximum(terms.data, 1))
    terms.indptr, terms.indices = terms.indptr.astype(np.int64), terms.indices.astype(np.int64)
    return terms


def terms_of_words(vocabulary: Sequence[str]) -> sparse.csr_array:
    """Words by terms: each word counts for itself and for its stem."""
    return _terms_of_words(tuple(vocabulary))


def singular_stems(vocabulary: Sequence[str]) -> Mapping[str, int]:
    """Map each of the vocabulary's singular stems to its column."""
    return _singular_stems(tuple(vocabulary))


@lru_cache(_VOCABULARIES_KEPT)
def _singular_stems(vocabulary: tuple[str, ...]) -> Mapping[str, int]:
    return {stem: place for place, stem in enumerate(stems_of(vocabulary, singular_stem))}


@lru_cache(_VOCABULARIES_KEPT)
def _terms_of_words(vocabulary: tuple[str, ...]) -> sparse.csr_array:
    stems, n = np.array([stem_of(word) for word in vocabulary], object), len(vocabulary)
    terms = np.column_stack([np.arange(n), n + pd.factorize(stems)[0]]).ravel()
    return sparse.csr_array((np.ones(2 * n, np.float32), terms, 2 * np.arange(n + 1)))


def n_terms(vocabulary: Sequence[str]) -> int:
    return len(vocabulary) + len(stems_of(vocabulary))


def description_terms(texts: Sequence[Sequence[str]], vocabulary: Sequence[str]) -> Floats:
    """Count the terms in lists of words, as terms by lists. Unmodelled words count by stem."""
    stems = stems_of(vocabulary)
    by_word = {word: term for term, word in enumerate(vocabulary)}
    by_stem = {stem: term for term, stem in enumerate(stems, len(vocabulary))}
    counts = np.zeros((len(vocabulary) + len(stems), len(texts)), np.float32)
    for place, words in enumerate(texts):
        for word in words:
            for term in (by_word.get(word), by_stem.get(stem_of(word))):
                if term is not None:
                    counts[term, place] += 1
    return np.log1p(counts)


def emphasis(corpus: Corpus) -> Floats:
    """How much each modelled token counts: most at the start of its document."""
    if corpus.tokens.sentence is None:
        return corpus.weights(corpus.modelled).astype(np.float32)
    start, size = corpus.modelled_start[:-1], np.diff(corpus.modelled_start)
    by_place = 1 + _LEAD_BOOST * np.exp(
        -np.minimum(np.arange(size.max(initial=0)) / _LEAD_TOKENS, 50)
    )
    return by_place.astype(np.float32)[np.arange(size.sum()) - np.repeat(start, size)]


def hashed_terms(
    tokens: Tokens, n_rows: int, weights: Floats | None = None
) -> tuple[Ints, sparse.csr_array]:
    """Hash every word, stem and pair of neighbouring stems to 64 bits, stop words included.

    Returns the distinct hashes in ascending order, and rows by those terms as log(1 + count).
    `weights` are those of the tokens of a count matrix, where they are not all 1.
    """
    row = tokens.document_row[tokens.document]
    stems = hashes([f"{stem_of(word)} " for word in tokens.lexicon])[tokens.word]
    keys, rows = [hashes(tokens.lexicon)[tokens.word], stems], [row, row]
    if tokens.sentence is not None:
        pairs = np.flatnonzero(tokens.sentence[1:] == tokens.sentence[:-1])
        keys.append(stems[pairs] * _MIXER + stems[pairs + 1])
        rows.append(row[pairs])
    column, distinct = pd.factorize(np.concatenate(keys), sort=True)
    counts = np.ones(len(column), np.float32) if weights is None else np.tile(weights, 2)
    entries = counts.astype(np.float32, copy=False), (np.concatenate(rows), column)
    return distinct, sparse.csr_array(entries, (n_rows, len(distinct))).log1p()


def hashes(texts: Sequence[str]) -> Ints:
    """A 64-bit hash of each text, the same on every machine."""
    digests = (blake2b(x.encode("utf-8", "replace"), digest_size=8).digest() for x in texts)
    return np.frombuffer(b"".join(digests), "<i8").astype(np.int64)
