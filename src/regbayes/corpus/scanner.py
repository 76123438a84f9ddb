"""Find the words and sentences of raw text.

Each distinct character is classified once by its Unicode properties. Everything after that is
array work, several times faster than matching a pattern word by word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from regbayes._types import Bools, Ints

LETTER, UPPER, ALONE, JOINER, SPACE, NEWLINE, STOP, DOT = (1 << bit for bit in range(8))
_FLAG_PATTERNS = {
    LETTER: regex.compile(r"[\p{L}\p{M}\p{N}]"),
    UPPER: regex.compile(r"\p{Lu}"),
    ALONE: regex.compile(r"[\p{Han}\p{Hiragana}]"),  # as in UAX #29, each is a word
    JOINER: regex.compile(r"['’_\u00ad\u200c\u200d]"),  # part of a word, between two letters
    SPACE: regex.compile(r"""[\s"'\p{Pe}\p{Pf}]"""),  # what may follow a sentence's last stop
    NEWLINE: regex.compile(r"\n"),
    STOP: regex.compile(r"[\p{Sentence_Terminal}\u2029]"),
    DOT: regex.compile(r"\."),
}
_ABBREVIATIONS = frozenset(["mr", "mrs", "ms", "dr", "prof", "st", "jr", "sr", "vs", "cf", "fig"])


class Scan(NamedTuple):
    """The words of several texts, as written, with offsets into their own text."""

    words: list[str]
    text: Ints
    start: Ints
    end: Ints
    opens_sentence: Bools


def scan(texts: Sequence[str]) -> Scan:
    """Cut texts into words: runs of letters, marks and digits, with their inner apostrophes."""
    joined = "\0" + "\0".join(texts) + "\0"
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), dtype="<u4")
    flags = _classify(codes)

    inside = flags & LETTER > 0
    inside[1:-1] |= (flags[1:-1] & JOINER > 0) & inside[:-2] & inside[2:]
    alone = flags & ALONE > 0
    linked = inside[:-1] & inside[1:] & ~(alone[:-1] | alone[1:])
    start = np.flatnonzero(inside[1:] & ~linked) + 1
    end = np.flatnonzero(inside[:-1] & ~linked) + 1

    spaced = np.where(inside, codes, ord(" ")).astype("<u4", copy=False)
    if alone.any():
        spaced = np.insert(spaced, start, ord(" "))
    words = spaced.tobytes().decode("utf-32-le").split()

    origin = np.cumsum([1] + [len(text) + 1 for text in texts])
    text = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(start, origin)))
    opens = _sentence_openings(codes, flags, words, start, end)
    return Scan(words, text, start - origin[text], end - origin[text], opens)


def _classify(codes: Ints) -> Ints:
    present = np.zeros(int(codes.max()) + 1, dtype=bool)
    present[codes] = True
    table = np.zeros(len(present), dtype=np.uint8)
    for code in np.flatnonzero(present).tolist():
        table[code] = sum(flag for flag, p in _FLAG_PATTERNS.items() if p.match(chr(code)))
    return table[codes]


def _sentence_openings(codes: Ints, flags: Ints, words: list[str], start: Ints, end: Ints) -> Bools:
    """A sentence ends at a blank line or a terminal mark, but not in "3.5", "U.S." or "Mr."."""
    stops = np.flatnonzero(flags & STOP)
    stops = stops[(flags[stops + 1] & (SPACE | UPPER) > 0) | (codes[stops] > 127)]
    following = np.searchsorted(start, stops)
    stops, following = stops[following > 0], following[following > 0]
    dotted = np.flatnonzero((flags[stops] & DOT > 0) & (end[following - 1] == stops))
    abbreviated = [_is_abbreviation(words[i]) for i in (following[dotted] - 1).tolist()]
    following = np.delete(following, dotted[np.array(abbreviated, dtype=bool)])

    after_newline = np.searchsorted(start, np.flatnonzero(flags & NEWLINE))
    after_blank_line = after_newline[1:][np.diff(after_newline) == 0]

    opens = np.zeros(len(start) + 1, dtype=bool)
    opens[following] = opens[after_blank_line] = True
    return opens[:-1]


def _is_abbreviation(word: str) -> bool:
    return (len(word) == 1 and word.isalpha()) or word.lower() in _ABBREVIATIONS
