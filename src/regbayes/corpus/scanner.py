"""Find the words and sentences of raw text.

Each distinct character is classified once by its Unicode properties. One compiled pass then cuts
the words and numbers their spellings, so Python sees a spelling once, however often it occurs.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from regbayes._arrays import runs
from regbayes._types import Ints
from regbayes.corpus.binary import blank_binary
from regbayes.corpus.symbols import ACRONYMS, PICTURE, find_symbols
from regbayes.corpus.unspaced import UNSPACED, find_words
from regbayes.runtime.jit import jit, subroutine

SENTENCE, LINE, PARAGRAPH = 1, 2, 4
"""The breaks that may come before a word."""
_AFTER_DOT = 8  # a sentence, unless the word before is an abbreviation

_LETTER, _UPPER, _ALONE, _JOINER, _SPACE, _NEWLINE, _STOP = (1 << bit for bit in range(7))
_CONTINUES = 1 << 7  # belongs to the word before, whatever it is
_FLAG_PATTERNS = {
    _LETTER: regex.compile(r"[\p{L}\p{M}\p{N}]"),
    _UPPER: regex.compile(r"\p{Lu}"),
    _ALONE: regex.compile(r"[\p{Han}\p{Hiragana}]"),  # as in UAX #29, each is a word
    _JOINER: regex.compile(r"['’_\u00ad\u200c\u200d]"),  # part of a word, between two letters
    _SPACE: regex.compile(r"""[\s"'\p{Pe}\p{Pf}]"""),  # what may follow a sentence's last stop
    _NEWLINE: regex.compile(r"\n"),
    _STOP: regex.compile(r"[\p{Sentence_Terminal}\u2029]"),
}
_ABBREVIATIONS = frozenset(["mr", "mrs", "ms", "dr", "prof", "st", "jr", "sr", "vs", "cf", "fig"])
_SENTENCE_MARK = regex.compile(r"[.!?\n]")
_NEARBY = 20  # characters in which to look for a small letter
_FEWEST_SLOTS = 1024


class Scan(NamedTuple):
    """The words of several texts, with offsets into their own text."""

    spellings: list[str]
    """The distinct words as written, but for the case of ASCII letters."""
    spelling: Ints
    text: Ints
    start: Ints
    end: Ints
    breaks: Ints
    n_binary: int = 0
    """Texts in which encoded binary data was skipped."""


def scan(texts: Sequence[str], is_basic: bool = False) -> Scan:
    """Cut texts into words: runs of letters, marks and digits, with their inner apostrophes.

    A sentence ends at a blank line or a terminal mark, but not in "3.5", "U.S." or "Mr.". Unless
    `is_basic`, emoji, emoticons and acronyms are words, and scripts without spaces are segmented.
    """
    joined = "\0".join(["", *texts, "", ""])
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), dtype="<u4")
    others = [] if joined.isascii() else np.flatnonzero(np.bincount(codes[codes > 127])).tolist()
    flags = _classify(codes, [*range(128), *others])
    origin = np.cumsum([1] + [len(text) + 1 for text in texts])
    if not is_basic:
        alphabet = "".join(map(chr, others))
        _make_words(flags, find_symbols(joined, bool(PICTURE.search(alphabet))))
        _make_words(flags, find_words(joined) if UNSPACED.search(alphabet) else [])
    n_binary = blank_binary(codes, flags, origin)

    (spelling, text, start, end), breaks, spelt = _cut(codes, flags, origin)
    spellings = spelt.tobytes().decode("utf-32-le").split()
    dotted = np.flatnonzero(breaks & _AFTER_DOT)
    before, which = np.unique(spelling[dotted - 1], return_inverse=True)
    abbreviates = np.array([_is_abbreviation(spellings[x]) for x in before.tolist()], dtype=bool)
    breaks[dotted[~abbreviates[which]]] |= SENTENCE
    found = Scan(spellings, spelling, text, start, end, breaks & ~np.uint8(_AFTER_DOT), n_binary)
    if not is_basic:
        _respell_acronyms(found, texts, flags, origin)
    return found


def _make_words(flags: Ints, spans: Iterable[tuple[int, int]]) -> None:
    """Flag each span as one word."""
    start, end = np.fromiter(spans, np.dtype((np.int64, 2))).T
    _, inside = runs(start, end)
    flags[inside] = _LETTER | _ALONE | _CONTINUES
    flags[start] = _LETTER | _ALONE


def _respell_acronyms(found: Scan, texts: Sequence[str], flags: Ints, origin: Ints) -> None:
    """Give US, IT and the like a spelling of their own, unless the words around are capitals too.

    Mutates `found`.
    """
    is_listed = np.array([x in ACRONYMS for x in found.spellings], dtype=bool)
    tokens = np.flatnonzero(is_listed.take(found.spelling))
    tokens = tokens[flags[origin[found.text[tokens]] + found.end[tokens] - 1] & _UPPER > 0]
    for token in tokens.tolist():
        text, start, end = texts[found.text[token]], found.start[token], found.end[token]
        before = _SENTENCE_MARK.split(text[max(start - _NEARBY, 0) : start])[-1]
        after = _SENTENCE_MARK.split(text[end : end + _NEARBY])[0]
        if not (before + after).isupper():
            found.spelling[token] = len(found.spellings)
            found.spellings.append(text[start:end])


def _classify(codes: Ints, present: list[int]) -> Ints:
    table = np.zeros(present[-1] + 1, dtype=np.uint8)
    table[present] = [_flags_of(code) for code in present]
    flags = np.empty(len(codes), dtype=np.uint8)
    _look_up(table, codes, flags)
    return flags


@cache
def _flags_of(code: int) -> int:
    return sum(flag for flag, pattern in _FLAG_PATTERNS.items() if pattern.match(chr(code)))


def _is_abbreviation(word: str) -> bool:
    return (len(word) == 1 and word.isalpha()) or "." in word or word in _ABBREVIATIONS


@jit
def _look_up(table: Ints, codes: Ints, values: Ints) -> None:
    for i in range(len(codes)):
        values[i] = table[codes[i]]


def _cut(codes: Ints, flags: Ints, origin: Ints) -> tuple[Ints, Ints, Ints]:
    """Cut out the words.

    Returns each one's spelling, text, start and end; its breaks; and the spellings, spaced apart.
    """
    size = len(codes)
    places, breaks = np.empty((4, size), np.int32), np.empty(size, np.uint8)
    spelt, spelt_at = np.empty(2 * size, np.uint32), np.zeros(size + 1, np.int64)
    table = np.empty(size, np.uint32), np.zeros(2 * size + _FEWEST_SLOTS, np.int32)
    n_words, n_spellings = _cut_into(codes, flags, origin, places, breaks, spelt, spelt_at, *table)
    return places[:, :n_words].copy(), breaks[:n_words], spelt[: spelt_at[n_spellings]]


@jit
def _cut_into(
    codes: Ints,
    flags: Ints,
    origin: Ints,
    places: Ints,
    breaks: Ints,
    spelt: Ints,
    spelt_at: Ints,
    digests: Ints,
    slots: Ints,
) -> tuple[int, int]:
    """Fill the arrays of `_cut` from their starts, and count the words and the spellings.

    Spellings are numbered through a hash table with open addressing, kept three quarters empty
    while there is room. It is the first `n_slots` of `slots`: each a spelling's number plus 1.
    """
    n_words, n_spellings, text, gap, previous_end, n_slots = 0, 0, 0, 0, 0, _FEWEST_SLOTS

    i = 1
    while i < len(codes) - 1:
        flag = flags[i]
        if not flag & _LETTER:
            if flag & _NEWLINE:
                gap |= LINE | (PARAGRAPH | SENTENCE if gap & LINE else 0)
            elif flag & _STOP and (flags[i + 1] & (_SPACE | _UPPER) or codes[i] > 127):
                gap |= _AFTER_DOT if codes[i] == 46 and i == previous_end else SENTENCE
            i += 1
            continue

        start, at, digest = i, spelt_at[n_spellings], np.int64(2166136261)
        while True:
            code = np.int64(codes[i])
            code += 32 * (65 <= code <= 90)
            spelt[at + i - start] = code
            digest = (digest ^ code) * 16777619 & 0xFFFFFFFF  # FNV-1a
            i += 1
            before, flag = flag, flags[i]
            joins = flag & _LETTER > 0 or (
                flag & _JOINER > 0 and flags[i + 1] & (_LETTER | _ALONE) == _LETTER
            )
            if (not joins or (before | flag) & _ALONE) and not flag & _CONTINUES:
                break
        size = i - start

        slot = digest & n_slots - 1
        while True:
            number = slots[slot] - 1
            if number < 0:
                break
            if digests[number] == digest:
                other, j = spelt_at[number], 0
                while j < size and spelt[other + j] == spelt[at + j]:
                    j += 1
                if j == size and spelt[other + j] == 32:
                    break
            slot = slot + 1 & n_slots - 1
        if number < 0:
            number, n_spellings = n_spellings, n_spellings + 1
            spelt[at + size], spelt_at[n_spellings] = 32, at + size + 1
            digests[number], slots[slot] = digest, n_spellings
            if 4 * n_spellings > n_slots and 2 * n_slots <= len(slots):
                n_slots *= 2
                _fill_slots(slots, n_slots, digests, n_spellings)

        while start >= origin[text + 1]:
            text += 1
        places[0, n_words], places[1, n_words] = number, text
        places[2, n_words], places[3, n_words] = start - origin[text], i - origin[text]
        breaks[n_words] = gap
        n_words, gap, previous_end = n_words + 1, 0, i
    return n_words, n_spellings


@subroutine
def _fill_slots(slots: Ints, n_slots: int, digests: Ints, n_spellings: int) -> None:
    for slot in range(n_slots):
        slots[slot] = 0
    for number in range(n_spellings):
        slot = digests[number] & n_slots - 1
        while slots[slot]:
            slot = slot + 1 & n_slots - 1
        slots[slot] = number + 1
