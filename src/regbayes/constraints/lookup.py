"""Find what a wildcard matches among many words, and a word inside text that has no spaces."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from regbayes._types import Ints
from regbayes.corpus.tokens import Tokens

_WILD = re.compile(r"[*?]")
_LAST_CHARACTER = chr(0x10FFFF)
_INSIDE_A_WORD = {"?": ".", "*": ".{0,4}?"}  # which has no spaces to end it


class SortedWords:
    """Words in order, so that a wildcard is tried only on those that start or end as it does."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = sorted(words)

    @cached_property
    def _reversed(self) -> list[str]:
        return sorted(word[::-1] for word in self._words)

    def matching(self, pattern: str) -> list[str]:
        parts = _WILD.split(pattern)
        if parts[0] or not parts[-1]:
            near = _starting(self._words, parts[0])
        else:
            near = [x[::-1] for x in _starting(self._reversed, parts[-1][::-1])]
        if pattern in (f"{parts[0]}*", f"*{parts[-1]}"):
            return near
        longest, pattern = max(parts, key=len), pattern.replace("[", "[[]")
        return [word for word in near if longest in word and fnmatchcase(word, pattern)]


class JoinedTokens:
    """The tokens written end to end, with a line break at each space or punctuation mark.

    Where a segmenter cuts depends on the context, so a rule's word is looked for in here.
    """

    def __init__(self, tokens: Tokens) -> None:
        assert tokens.sentence is not None
        is_apart = np.diff(tokens.sentence, append=-1) != 0
        if tokens.start is not None and tokens.end is not None:
            is_apart[:-1] |= tokens.start[1:] > tokens.end[:-1]
        forms = np.array([[word, word + "\n"] for word in tokens.lexicon], object).reshape(-1, 2)
        written = forms[tokens.word, is_apart.astype(int)].tolist()
        self._text, self._start = "".join(written), np.cumsum([0, *map(len, written)])

    def find(self, text: str, is_wildcard: bool) -> Ints:
        """The tokens that hold the text, or that spell it from the start of the first."""
        wild = _INSIDE_A_WORD if is_wildcard else {}
        pattern = "".join(wild.get(x) or re.escape(x) for x in text.strip("*" * is_wildcard))
        spans = [x.span() for x in re.finditer(pattern, self._text)]
        start, end = np.array(spans, dtype=int).reshape(-1, 2).T
        first, last = np.searchsorted(self._start, [start, end - 1], side="right") - 1
        is_found = (first == last) | (self._start[first] == start)
        runs = zip(first[is_found].tolist(), last[is_found].tolist(), strict=True)
        return np.unique(np.array([i for a, b in runs for i in range(a, b + 1)], dtype=int))


def _starting(words: list[str], prefix: str) -> list[str]:
    return words[bisect_left(words, prefix) : bisect_left(words, prefix + _LAST_CHARACTER)]
