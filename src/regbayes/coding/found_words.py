"""Find words of the corpus for a concept that has no seeds, or has them in another language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from regbayes._types import Bools, Floats
from regbayes.coding.algebra import unit
from regbayes.coding.descriptions import Description, describe
from regbayes.coding.terms import singular_stem
from regbayes.corpus.encoders import MULTILINGUAL, Encoder
from regbayes.corpus.words import can_carry_topic
from regbayes.logic.codebook import Codebook
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import ModelInput

MOST_FOUND, _MOST_TRANSLATED = 6, 20
_MOST_CANDIDATES = 10_000  # the commonest words
_NEAR_ENOUGH, _TRANSLATES = 0.45, 0.75  # cosines, to a description and to a seed
_OWN_WORD = 0.15  # added for a word of the description, and again for one of the name
_CLEAR_LEAD = 0.08  # over every other concept


def find_words(
    codebook: Codebook, rows: ModelInput, encoder: Encoder | None, threads: Threads
) -> dict[str, list[str]]:
    """Find words for each concept that needs them, best first. A concept's `-word` is left out.

    With an encoder they are the words nearest in meaning to its name and definition. By words
    alone they are the forms of the words that no other concept's name or definition has.
    """
    seeds = codebook.terms_by_concept()
    is_bare = np.array([codebook.is_seedless(x) for x in codebook.concepts])
    translates = encoder is not None and encoder.name == MULTILINGUAL
    if not (is_bare.any() or translates):
        return {}
    corpus, stop_words = rows.atoms.corpus, rows.pruning.stop_words
    descriptions = describe(codebook, seeds, corpus.tokens, stop_words)
    counts = np.bincount(corpus.words(corpus.modelled), minlength=corpus.n_words)
    columns = np.argsort(-counts, kind="stable")[: min(_MOST_CANDIDATES, np.count_nonzero(counts))]
    words = [rows.vocabulary.words[v] for v in columns]
    in_name = _has([corpus.tokens.words_of(x.name) for x in descriptions], words)
    if encoder is None:
        scores = _by_stems(descriptions, words, in_name)
    else:
        scores = _by_meaning(
            descriptions, words, in_name, lambda x: encoder.encode(x, threads, Progress(False))
        )
    scores[[not can_carry_topic(x) or x in stop_words for x in words]] = 0

    found = {}
    for k, (name, terms) in enumerate(seeds.items()):
        if is_bare[k] or translates:
            matched = (rows.atoms.matcher.match(term).positions for term in terms)
            is_listed = np.isin(columns, corpus.words(np.concatenate([columns[:0], *matched])))
            best = np.argsort(-scores[:, k], kind="stable")[: np.count_nonzero(scores[:, k])]
            best = best[: MOST_FOUND if is_bare[k] else _MOST_TRANSLATED]
            found[name] = [words[v] for v in best if not is_listed[v]]
    return found


def _by_meaning(
    descriptions: Sequence[Description],
    words: list[str],
    in_name: Bools,
    encode: Callable[[list[str]], Floats],
) -> Floats:
    """Score words by concepts for nearness in meaning: 0 unless near, and clearly the nearest."""
    vectors = encode(words)
    mean = vectors.sum(axis=0) / max(len(words), 1)

    def centred(texts: list[str]) -> Floats:
        own = encode(texts)
        return unit(own - mean) * own.any(axis=1, keepdims=True)

    vectors, scores = unit(vectors - mean), _OWN_WORD * in_name
    scores += _OWN_WORD * _has([x.words for x in descriptions], words)
    least = np.array([_TRANSLATES if x.seeds else _NEAR_ENOUGH for x in descriptions])
    for k, x in enumerate(descriptions):
        if x.seeds:
            scores[:, k] = (vectors @ centred(x.seeds).T).max(axis=1)
        else:
            scores[:, k] += vectors @ unit(centred([x.name, x.definition, *x.examples]).sum(axis=0))
    second = np.sort(np.column_stack([0 * scores[:, :1], scores]), axis=1)[:, -2:-1]
    return scores * ((scores > least) & (scores > second + _CLEAR_LEAD))


def _by_stems(descriptions: Sequence[Description], words: list[str], in_name: Bools) -> Floats:
    """Score words by concepts for sharing a stem with the name or the definition.

    A word of the name scores more, and a word as written more than its other forms.
    """
    stems = [set(map(singular_stem, x.words)) for x in descriptions]
    n_using = Counter(stem for own in stems for stem in own)
    is_own = _has(
        [[x for x in own if n_using[x] == 1] for own in stems], list(map(singular_stem, words))
    )
    is_named = in_name & (in_name.sum(axis=1, keepdims=True) == 1)
    return 2.0 * is_named + is_own * (1 + _has([x.words for x in descriptions], words))


def _has(lists: Sequence[Sequence[str]], words: Sequence[str]) -> Bools:
    """Make a table of words by lists that says whether the list has the word."""
    return np.array([[word in own for word in words] for own in map(set, lists)], bool).T
