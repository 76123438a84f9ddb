"""Mask what may identify a person, in passages and in lists of words. It errs towards masking."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Set
from itertools import accumulate

import numpy as np
import regex

from regbayes._types import Bools, Ints
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.words import normalize

MASK = "█"
_MASKED, _WORD = regex.compile(f"{MASK}+"), regex.compile(r"[\p{L}\p{M}]+")
_ADDRESS = regex.compile(r"(?<!\S)\S*?(?:@|://|www\.)\S*")
_NUMBER_OR_DOMAIN = regex.compile(r"(?<!\S)\S*?(?:\w\.\p{L}{2,}|\p{N})\S*")
QUOTED = regex.compile("“([^”]*)”")
_FEWEST_ROWS = 3
_OFTEN_LOWER = 0.2
_OFTEN_IN_ADDRESSES = 0.05
_MOST_CAPITALS = 0.2  # of the words inside sentences; with more, as in German, they mark no names


class Redactor:
    """Masks addresses and their words, numbers, rare words and capitalised words.

    The word that opens a sentence stays if it is often written in lower case. Outside an address,
    `spared` words, which the codebook names anyway, always stay.
    """

    def __init__(self, corpus: PreparedCorpus, spared: Set[str], stop_words: Set[str]) -> None:
        tokens, self._texts = corpus.tokens, corpus.texts or []
        assert tokens.start is not None and tokens.end is not None and tokens.sentence is not None
        self._start, self._end, word = tokens.start, tokens.end, tokens.word
        row, n_words = tokens.document_row[tokens.document], len(tokens.lexicon)
        self._first = np.searchsorted(row, np.arange(len(corpus) + 1))
        cell = row.astype(np.int64) * n_words + word

        def count(is_counted: Bools) -> Ints:
            return np.bincount(word[is_counted], minlength=n_words)

        is_plain, pieces = self._find_addresses(tokens.lexicon, stop_words)
        places = zip(row.tolist(), self._start.tolist(), strict=True)
        is_capital = np.array([self._texts[r][k : k + 1].isupper() for r, k in places], dtype=bool)
        opens = np.diff(tokens.sentence, prepend=-1) > 0
        is_spared = np.array([x in spared or x == "i" for x in tokens.lexicon], dtype=bool)
        is_rare = np.bincount(np.unique(cell) % n_words, minlength=n_words) < _FEWEST_ROWS
        is_name = count(is_plain & ~is_capital) < _OFTEN_LOWER * count(is_plain)
        n_in_addresses = np.bincount(pieces % max(n_words, 1), minlength=n_words)
        is_piece = n_in_addresses + count(~is_plain) > 2 * _OFTEN_IN_ADDRESSES * tokens.frequency
        is_piece &= np.array([x not in stop_words for x in tokens.lexicon], dtype=bool)

        self._is_shown = is_spared[word] | ~(
            (is_rare | is_piece)[word]
            | np.isin(cell, pieces)
            | (is_capital & (is_name[word] | ~opens))
        )
        marks_names = is_capital[~opens].sum() < _MOST_CAPITALS * (~opens).sum()
        is_number = np.array([any(map(str.isdigit, x)) for x in tokens.lexicon], dtype=bool)

        def words(is_listed: Bools) -> set[str]:
            return {tokens.lexicon[v] for v in np.flatnonzero(is_listed & ~is_spared).tolist()}

        self._names = words(is_piece | (is_name & marks_names & (count(~opens) > 0)))
        self.hidden_words = words(is_piece | (is_name & marks_names) | is_rare | is_number)
        """The words that no list of words may show."""

    def masked(self, row: int) -> str:
        """A row's text, masked character for character."""
        text, own = self._texts[row], slice(*self._first[row : row + 2])
        # Words that the tokeniser dropped or changed have not been judged, and so start masked.
        characters = list(regex.sub(r"[\p{L}\p{M}\p{N}]", MASK, text))
        for start, end in np.c_[self._start[own], self._end[own]][self._is_shown[own]].tolist():
            characters[start:end] = text[start:end]
        for match in (*_ADDRESS.finditer(text), *_NUMBER_OR_DOMAIN.finditer(text)):
            characters[match.start() : match.end()] = MASK * len(match[0])
        return "".join(characters)

    def without_names(self, text: str) -> str:
        """Mask one of the `hidden_words`, or the names in a sentence of our own."""
        if text in self.hidden_words:
            return 3 * MASK
        return _WORD.sub(lambda x: 3 * MASK if x[0] in self._names else x[0], text)

    def _find_addresses(self, lexicon: list[str], stop_words: Set[str]) -> tuple[Bools, Ints]:
        """Mark the tokens that lie outside addresses. Also number each address's row and words."""
        is_plain, pieces = np.ones(len(self._start), bool), []
        ids = {word: v for v, word in enumerate(lexicon) if word not in stop_words}
        for row, text in enumerate(self._texts):
            own = slice(*self._first[row : row + 2])
            for match in _ADDRESS.finditer(text):
                is_plain[own] &= (self._end[own] <= match.start()) | (
                    self._start[own] >= match.end()
                )
                words = map(normalize, _WORD.findall(match[0]))
                pieces += [row * len(lexicon) + ids[x] for x in words if x in ids]
        return is_plain, np.array(pieces, dtype=np.int64)


def with_quotes_masked(reason: str) -> str:
    """Mask what the reason for a code or a tone quotes from its text."""
    return QUOTED.sub(3 * MASK, reason)


def evenly_masked(text: str) -> str:
    """Give every mask one length, so that it does not tell the word's."""
    return _MASKED.sub(3 * MASK, text)


def masked_span_mapper(text: str) -> Callable[[int, int], tuple[int, int]]:
    """Return a function that maps a span of `text` to the span in `evenly_masked(text)`."""
    masks = [x.span() for x in _MASKED.finditer(text)]
    starts, ends = [x for x, _ in masks], [x for _, x in masks]
    shifts = [0, *accumulate(3 - (end - start) for start, end in masks)]

    def moved(start: int, end: int) -> tuple[int, int]:
        first, last = bisect_right(ends, start), bisect_left(starts, end)
        if first < last:
            start, end = min(start, starts[first]), max(end, ends[last - 1])
        return start + shifts[first], end + shifts[last]

    return moved
