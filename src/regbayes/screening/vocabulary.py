"""Choose the words that a fit models, and read other rows on those same words."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.constraints.matching import Matcher, protected_words
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.predicates import Predicates
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.stemming import Stemmer, stemmed
from regbayes.corpus.vocabulary import (
    NO_LANGUAGE,
    Pruning,
    choose_language,
    default_min_count,
    normal_forms,
    stop_words_of,
)
from regbayes.corpus.words import normalize
from regbayes.errors import RegBayesError
from regbayes.logic.codebook import Codebook
from regbayes.runtime.parameters import whole_number


class VocabularyOptions(NamedTuple):
    language: str
    stop_words: list[str]
    min_count: int | None
    stem: bool = False

    @property
    def all_stop_words(self) -> frozenset[str]:
        """The stop words of the language, once it is chosen, and the user's own."""
        return stop_words_of(self.language) | normal_forms(self.stop_words)


class Vocabulary(NamedTuple):
    """The modelled words of a fit, with all it takes to read further rows the same way."""

    words: list[str]
    ignored_columns: list[int]
    """Columns of a count matrix that `ignore` or the stop words emptied."""
    wildcards: dict[str, list[str]]
    form_of: Callable[[str], str] | None = None
    """With stemming, the modelled form of a word."""

    def observe(self, corpus: PreparedCorpus, predicates: Predicates | None) -> ObservedAtoms:
        """Read rows on this vocabulary, as the model and the rules see them."""
        tokens = stemmed(corpus.tokens, self.form_of) if self.form_of else corpus.tokens
        if corpus.columns == self.words:
            column: Ints = np.arange(len(self.words), dtype=np.int32)
        else:
            place = _places(tuple(self.words))
            column = np.array([place.get(word, -1) for word in tokens.lexicon], np.int32)
        column[np.isin(column, self.ignored_columns)] = -1
        modelled = Corpus(tokens, column, len(self.words), corpus.metadata)
        return ObservedAtoms(modelled, Matcher(tokens, self.wildcards), predicates)


@lru_cache(4)
def _places(words: tuple[str, ...]) -> dict[str, int]:
    return {normalize(word): column for column, word in enumerate(words)}


class ModelInput(NamedTuple):
    """Rows as a fit sees them, with the vocabulary and the settings that chose it."""

    atoms: ObservedAtoms
    vocabulary: Vocabulary
    pruning: Pruning


def choose_vocabulary(
    documents: PreparedCorpus,
    codebook: Codebook,
    options: VocabularyOptions,
    predicates: Predicates | None = None,
) -> ModelInput:
    """Choose the modelled words. A count matrix keeps its columns, though `ignore` empties some."""
    language, stop_words, min_count, stem = options
    tokens = documents.tokens
    if tokens.n_documents == 0:
        raise RegBayesError("The corpus is empty: it has no documents.")
    is_matrix = documents.columns is not None
    language = NO_LANGUAGE if is_matrix else choose_language(str(language), tokens)
    if min_count is None:
        min_count = 1 if is_matrix else default_min_count(int(tokens.frequency.sum()))
    if stem:
        commonest = (tokens.lexicon[i] for i in np.argsort(-tokens.frequency, kind="stable"))
        tokens = stemmed(tokens, stemmer_of(language, stop_words, commonest).form_of)
    matcher = Matcher(tokens)
    ignored = stop_words_of(language) | normal_forms(stop_words) | _ignored(codebook, matcher)
    protected = protected_words(codebook, matcher, ignored)
    pruning = Pruning(language, ignored, whole_number("min_count", min_count, 0), protected)

    if documents.columns is None:
        vocabulary = pruning.vocabulary(tokens)
        corpus = Corpus.over(tokens, vocabulary, documents.metadata)
    else:
        vocabulary = documents.columns
        kept = [word in protected or word not in ignored for word in tokens.lexicon]
        column = np.where(kept, np.arange(len(kept)), -1).astype(np.int32)
        corpus = Corpus(tokens, column, len(vocabulary), documents.metadata)
    if not len(corpus.modelled):
        cause = "its documents hold no words"
        if len(tokens):
            cause = f"every word is a stop word, a number, or seen fewer than {min_count} times"
        raise RegBayesError(f"The corpus is empty: {cause}.")
    emptied = np.flatnonzero(corpus.column < 0).tolist() if is_matrix else []
    chosen = Vocabulary(vocabulary, emptied, matcher.wildcards, tokens.form_of if stem else None)
    return ModelInput(ObservedAtoms(corpus, matcher, predicates), chosen, pruning)


def stemmer_of(language: str, stop_words: list[str], preferred: Iterable[str]) -> Stemmer:
    return Stemmer(language, stop_words_of(language) | normal_forms(stop_words), preferred)


def _ignored(codebook: Codebook, matcher: Matcher) -> set[str]:
    words: set[str] = set()
    for terms in codebook.ignored:
        for term in terms:
            if matcher.match(term).is_phrase:
                raise codebook.error(
                    "'ignore' takes single words. List them one by one.", term.text
                )
        ids = np.unique(matcher.tokens.word[matcher.positions(terms)])
        words.update(matcher.tokens.lexicon[i] for i in ids)
    return words
