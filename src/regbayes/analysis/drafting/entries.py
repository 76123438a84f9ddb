"""The words and phrases of a corpus that could be a theme's seeds."""

from __future__ import annotations

from collections.abc import Sequence, Set
from itertools import product
from typing import NamedTuple

import numpy as np
import regex

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.passages import Passages
from regbayes.corpus.english import LIGHT_WORDS

# A phrase must occur so often, and account for this share of the uses of its rarer word.
_FEWEST_USES, _BOUND = 5, 0.5
_OFTEN_MISSPELT, _LONG, _RARER = (
    20,
    7,
    20,
)  # the commonest words, their letters, and a ratio of rows
STEM = 4  # letters


class Entries(NamedTuple):
    texts: list[str]
    """The corpus's lexicon, and then the phrases."""
    of_token: Ints
    """By token, the entry that starts there, or -1."""

    @classmethod
    def words(cls, passages: Passages, is_content: Bools, barred: Set[str]) -> Entries:
        """Make an entry of each content word. `is_content` is by word of the lexicon."""
        tokens = passages.corpus.tokens
        is_open = np.array([not (x in barred or x in LIGHT_WORDS) for x in tokens.lexicon], bool)
        return cls(tokens.lexicon, np.where((is_content & is_open)[tokens.word], tokens.word, -1))

    def with_phrases(self, passages: Passages) -> Entries:
        """Join a pair of words into one entry if either mostly occurs in it, as in "gas prices"."""
        entry, n = self.of_token.astype(np.int64), len(self.texts)
        is_pair = (entry[:-1] >= 0) & (entry[1:] >= 0) & (entry[:-1] != entry[1:])
        at = np.flatnonzero(is_pair & (np.diff(passages.of_token) == 0))
        keys, pair, uses = np.unique(
            entry[at] * n + entry[at + 1], return_inverse=True, return_counts=True
        )
        first, second = np.divmod(keys, max(n, 1))
        frequency = passages.corpus.tokens.frequency
        rarer, commoner = np.sort([frequency[first], frequency[second]], axis=0)
        is_phrase = (uses >= _FEWEST_USES) & (uses > _BOUND * rarer) & (uses > commoner / 4)
        at, pair = at[is_phrase[pair]], pair[is_phrase[pair]]
        entry[at] = n + np.cumsum(is_phrase)[pair] - 1
        entry[np.setdiff1d(at + 1, at)] = -1
        pairs = zip(first[is_phrase].tolist(), second[is_phrase].tolist(), strict=True)
        return Entries(
            [*self.texts, *(f"{self.texts[a]} {self.texts[b]}" for a, b in pairs)], entry
        )


def share_a_stem(a: str, b: str) -> bool:
    """Do they hold words that begin alike, as "waiting time" and "waited" do?"""
    pairs = (sorted(pair, key=len) for pair in product(a.split(), b.split()))
    return any(
        y.startswith(x.rstrip("e")[: max(STEM, round(0.68 * len(x)))] or x) for x, y in pairs
    )


def meant(words: Sequence[str], n_rows: Floats) -> Ints:
    """Map each word to itself or, for a rare misspelling like "ecomony", to the common word."""
    found = np.arange(len(words))
    for k, word in enumerate(words[:_OFTEN_MISSPELT]):
        if len(word) >= _LONG:
            near = regex.compile(f"{regex.escape(word[:2])}(?:{regex.escape(word[2:])}){{e<=2}}")
            rare = np.flatnonzero(n_rows * _RARER <= n_rows[k]).tolist()
            found[[x for x in rare if near.fullmatch(words[x])]] = k
    return found
