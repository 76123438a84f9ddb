"""The word and pair features of a topic random field, with the kinds of Mei et al. (2014)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.constraints.predicates import tokens_at
from regbayes.constraints.tables import classify
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.tagging import tags_matching
from regbayes.corpus.vocabulary import normal_forms
from regbayes.errors import RegBayesError, did_you_mean
from regbayes.inference.chains import Chains

_PARTS_OF_SPEECH = ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM", "JJR", "JJS", "VBD")
_NEGATIONS = frozenset(["not", "no", "never", "n't", "nor", "without", "hardly"])
_CONJUNCTIONS = frozenset(["and", "but", "or", "although", "though", "because", "while", "which"])
_REACH = 4  # words, of a negation and of a phrase

Functions = Mapping[str, Callable[..., object]]


def build_chains(
    corpus: Corpus,
    word_features: Sequence[str],
    pair_features: Sequence[str],
    lexicon: Mapping[str, Sequence[str]],
    functions: Functions,
) -> tuple[Chains, list[str], list[str]]:
    """Build the chains, and name the word and pair features. Each list starts with a constant."""
    positions, tokens = corpus.modelled, corpus.tokens
    words: dict[str, Any] = {"constant": np.ones(len(positions))}
    for name in word_features:
        words.update(_word_features(name, corpus, lexicon, functions))
    columns = [np.asarray(values, dtype=float) for values in words.values()]
    pattern, first = classify(
        [np.unique(x, return_inverse=True)[1] for x in columns], len(positions)
    )

    sentence = positions if tokens.sentence is None else tokens.sentence[positions]
    joined = np.flatnonzero(np.diff(sentence) == 0)
    pairs = np.zeros((len(positions), 1 + len(pair_features)))
    pairs[joined, 0] = 1
    for column, name in enumerate(pair_features, 1):
        left, right = positions[joined], positions[joined + 1]
        is_own = name == "same_phrase"
        pairs[joined, column] = (
            _same_phrase(corpus, left, right)
            if is_own
            else _call(name, functions, corpus, left, right)
        )

    patterns = np.column_stack([column[first] for column in columns])
    chains = Chains(corpus.modelled_start, corpus.words(positions), pattern, patterns, pairs)
    return chains, list(words), ["constant", *pair_features]


def _word_features(
    name: str, corpus: Corpus, lexicon: Mapping[str, Sequence[str]], functions: Functions
) -> dict[str, Any]:
    positions, tokens = corpus.modelled, corpus.tokens
    if name == "pos":
        if tokens.tag is None:
            raise RegBayesError("The 'pos' features need tagged tokens, English text, or tagger=.")
        tag = tokens.tag[positions]
        return {x: np.isin(tag, tags_matching([x], tokens.tag_names)) for x in _PARTS_OF_SPEECH}
    if name != "sentiment":
        return {name: _call(name, functions, corpus, positions)}

    negated = np.zeros(len(positions), dtype=bool)
    if tokens.sentence is not None:
        start = np.maximum(positions - _REACH, tokens.sentence_start[tokens.sentence[positions]])
        negated = _any_between(_is_one_of(_NEGATIONS, corpus), start, positions)
    features = {"negated": negated}
    for kind, entries in lexicon.items():
        listed = _is_one_of(normal_forms(entries), corpus)[positions]
        features.update(
            {f"lexicon: {kind}": listed & ~negated, f"negated: {kind}": listed & negated}
        )
    return features


def _same_phrase(corpus: Corpus, left: Ints, right: Ints) -> Bools:
    """Mark the pairs of tokens that are near, with no conjunction or punctuation between them."""
    tokens, breaks = corpus.tokens, _is_one_of(_CONJUNCTIONS, corpus)
    if tokens.start is not None and tokens.end is not None:
        breaks[1:] |= tokens.start[1:] - tokens.end[:-1] > 1
    return (right - left <= _REACH) & ~_any_between(breaks, left + 1, right + 1)


def _call(name: str, functions: Functions, corpus: Corpus, *arguments: Ints) -> np.ndarray:
    if name not in functions:
        remedy = did_you_mean(name, ["pos", "sentiment", "same_phrase", *functions])
        raise RegBayesError(
            f"There is no feature '{name}'.{remedy} Define your own in predicates=."
        )
    values = np.array(
        list(map(functions[name], *(tokens_at(x, corpus) for x in arguments))), dtype=float
    )
    if not np.isfinite(values).all():
        raise RegBayesError(f"The feature '{name}' gave something that is not a finite number.")
    return values


def _is_one_of(words: frozenset[str], corpus: Corpus) -> Bools:
    return np.array([word in words for word in corpus.tokens.lexicon], dtype=bool)[
        corpus.tokens.word
    ]


def _any_between(marked: Bools, start: Ints, stop: Ints) -> Bools:
    running = np.concatenate([[0], np.cumsum(marked)])
    return running[stop] > running[start]
