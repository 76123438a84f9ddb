"""Which rows are plainly in none of some languages, by their scripts and stop words.

A row of a word or two in the Latin script shows neither, and so is never taken for foreign.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Set
from functools import cache

import numpy as np
import regex
import stopwordsiso
from scipy import sparse

from regbayes._types import Bools, Ints
from regbayes.corpus import english
from regbayes.corpus.tokens import Tokens
from regbayes.corpus.words import can_carry_topic, normalize

ENGLISH = frozenset({"en"})

_LANGUAGES = sorted(stopwordsiso.langs())
_SCRIPTS = {
    "ar": "Arabic",
    "el": "Greek",
    "gu": "Gujarati",
    "he": "Hebrew",
    "hi": "Devanagari",
    "hy": "Armenian",
    "ja": "Hiragana Katakana",
    "ka": "Georgian",
    "ko": "Hangul",
    "my": "Myanmar",
    "ru": "Cyrillic",
    "th": "Thai",
    "zh": "Han",
}
"""Whoever knows one of these languages is taken to read all that is written in its script."""
_LATIN = regex.compile(r"[\p{Latin}']+")
_ALSO_ENGLISH = """
'd 'm ai air al allen april asia asian bad bald ban bank bar bare bat bell ben bent bet bin bio
bland brutal car care cat cent certain china cite com come comment comparable december deed
derivatives design dice die dies different dig dine dire diverse dog don dont door dr drug email end
era ex exact face fall fan far fare favor fed final fine fire folk font force fun gene general
global god gross ham hat hi hit ho hop ii iii ill im india indonesia inn inter islam iv jam kit
later lies like link lite local logo lot mad malaysia male man mate mayor media men mere met min
mind mine minimal minus miss mode mr mrs multi multiple net nice non noon november oh ok okay opt
ore pad pan pat pet pie plus pole possible post pot pre premier press primer pro probable program
pun pure quest ran rare recent relative sale save sea seas seize sell sense sent september sex sin
sit solo son sons sort soy start state stop store sub sue suit sun super tad tag tale tan taps tempo
tend tens thailand tie tied ties till toe ton tons total unique unit usa van vice vii visa visas
wake want war word www zero
"""
"""Stop words of other languages that are common in English too, and so show nothing."""


def foreign_rows(tokens: Tokens, known: Set[str]) -> Bools:
    """Which rows are plainly in none of the `known` languages, given by their ISO 639-1 codes."""
    tokens = tokens.unstemmed or tokens
    return _in_other_scripts(tokens, known) | _with_other_stop_words(tokens, known)


def is_foreign_to_english(tokens: Tokens, share: float) -> bool:
    """Whether this share of the rows with words is not English.

    Rows too short to tell count together, if accents are as common in them as in no English text.
    """
    tokens = tokens.unstemmed or tokens
    n_rows = _words_by_row(tokens, np.ones(len(tokens.lexicon), bool)).astype(bool).sum()
    is_foreign = foreign_rows(tokens, ENGLISH)
    if is_foreign.sum() >= max(share * n_rows, 1 if n_rows <= 3 else 2):
        return True
    is_accented = _accented(tokens.lexicon)
    is_english = np.array([word in english.STOP_WORDS for word in tokens.lexicon], bool)
    is_foreign |= _words_by_row(tokens, is_accented) > _words_by_row(tokens, is_english)
    return bool(is_accented.sum() >= 3 and is_foreign.sum() >= max(0.1 * n_rows, 3))


def _in_other_scripts(tokens: Tokens, known: Set[str]) -> Bools:
    """Rows with more words in scripts that are not known than in those that are."""
    scripts = " ".join(["Latin Common", *(_SCRIPTS.get(code, "") for code in sorted(known))])
    letters = "".join(rf"\p{{{script}}}" for script in scripts.split())
    other = regex.compile(rf"[^\P{{L}}{letters}]")
    is_other = np.array(
        [not x.isascii() and bool(other.match(x)) and can_carry_topic(x) for x in tokens.lexicon],
        bool,
    )
    n_other = _words_by_row(tokens, is_other)
    if not n_other.any():
        return n_other > 0
    is_word = np.array([can_carry_topic(word) for word in tokens.lexicon], bool)
    return n_other > _words_by_row(tokens, is_word & ~is_other)


def _with_other_stop_words(tokens: Tokens, known: Set[str]) -> Bools:
    """Rows with two signs of one other language, and more of its stop words than of a known one's.

    A sign is a stop word that no known language has or, to a reader of English alone, an accent.
    """
    listed = _languages_by_stop_word()
    entries = np.array([k for k, word in enumerate(tokens.lexicon) if word in listed], np.int64)
    words = [tokens.lexicon[entry] for entry in entries]
    in_language = np.zeros((len(words), len(_LANGUAGES)), np.float32)
    for row, word in zip(in_language, words, strict=True):
        row[listed[word]] = 1
    is_known = np.isin(_LANGUAGES, list(known))
    is_sign = ~in_language[:, is_known].any(axis=1)
    is_sign &= np.array([len(word) > 1 for word in words], bool)

    n_accents: Ints = np.zeros(_n_rows(tokens), np.int64)
    if known == ENGLISH:
        is_accented = _accented(tokens.lexicon)
        is_accented[entries[is_sign]] = False
        n_accents = _words_by_row(tokens, is_accented)
    holds = _rows_holding(tokens, entries)
    n_signs = holds @ is_sign.astype(np.float32)
    suspects = np.flatnonzero((n_signs > 0) & (n_signs + n_accents >= 2))
    n_words = np.bincount(tokens.document_row, np.diff(tokens.document_start))
    fewest = np.minimum(n_words, 100) / 7  # a table of abbreviations holds a few by chance
    is_foreign = np.zeros(len(n_signs), bool)
    for rows in np.array_split(suspects, len(suspects) // 20_000 + 1):
        counts, signs = holds[rows] @ in_language, holds[rows] @ (in_language * is_sign[:, None])
        is_plain = (signs > 0) & (signs + n_accents[rows, None] >= 2)
        is_ahead = counts > np.maximum(counts[:, is_known].max(axis=1), fewest[rows])[:, None]
        is_foreign[rows] = (is_plain & is_ahead).any(axis=1)
    return is_foreign


@cache
def _languages_by_stop_word() -> dict[str, list[int]]:
    """For each stop word in the Latin script, the places in `_LANGUAGES` of those that have it."""
    found, in_english = defaultdict(list), english.STOP_WORDS.union(_ALSO_ENGLISH.split())
    for place, code in enumerate(_LANGUAGES):
        words = in_english if code == "en" else stopwordsiso.stopwords(code)
        for word in filter(_LATIN.fullmatch, () if code in _SCRIPTS else words):
            found[normalize(word)].append(place)
    return dict(found)


def _accented(lexicon: list[str]) -> Bools:
    return np.array([not x.isascii() and bool(_LATIN.fullmatch(x)) for x in lexicon], bool)


def _n_rows(tokens: Tokens) -> int:
    return int(tokens.document_row.max(initial=-1)) + 1


def _words_by_row(tokens: Tokens, is_counted: Bools) -> Ints:
    """How many tokens of these entries of the lexicon each row has."""
    documents = tokens.document[is_counted[tokens.word]]
    return np.bincount(tokens.document_row[documents], minlength=_n_rows(tokens))


def _rows_holding(tokens: Tokens, entries: Ints) -> sparse.csr_array:
    """Rows by these entries of the lexicon: whether the row has the word."""
    column = np.full(len(tokens.lexicon), -1, np.int32)
    column[entries] = np.arange(len(entries))
    is_kept = (column >= 0)[tokens.word]
    rows = tokens.document_row.astype(np.int32)[tokens.document[is_kept]]
    cells = np.ones(len(rows), bool), (rows, column[tokens.word[is_kept]])
    return sparse.csr_array(cells, shape=(_n_rows(tokens), len(entries)))
