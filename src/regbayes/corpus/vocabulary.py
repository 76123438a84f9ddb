"""Which words the model sees, and why the others are left out."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex
import stopwordsiso

from regbayes.corpus import english
from regbayes.corpus.symbols import is_symbol, standard_form
from regbayes.corpus.tokens import Tokens
from regbayes.corpus.words import can_carry_topic, normalize, split_clitics
from regbayes.errors import RegBayesError, listing

AUTOMATIC, NO_LANGUAGE = "auto", "none"
_COMMONEST = 50  # words, which tell a corpus's language
_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "zh": r"\p{Han}", "th": r"\p{Thai}"}
"""These tell the language even of headlines, which have few stop words."""


@dataclass(frozen=True)
class Pruning:
    """The settings that choose a vocabulary."""

    language: str
    stop_words: Set[str]
    min_count: int
    protected: Set[str]

    def why_left_out(self, word: str, count: int) -> str | None:
        """Say why a word is left out of the vocabulary, or return None if it is modelled."""
        if word in self.protected:
            return None
        if count < self.min_count:
            return f"rarer than the minimum count of {self.min_count}"
        if word in self.stop_words:
            return "a stop word"
        return (
            None
            if can_carry_topic(word) or is_symbol(word) or not self.min_count
            else "a number, a lone letter or part of a contraction"
        )

    def vocabulary(self, tokens: Tokens) -> list[str]:
        """The modelled words, in alphabetical order."""
        counted = zip(tokens.lexicon, tokens.frequency.tolist(), strict=True)
        return sorted(word for word, n in counted if n and self.why_left_out(word, n) is None)


def default_min_count(n_tokens: int) -> int:
    """Choose the minimum count by the corpus's size, since a small one has few words to spare."""
    return 1 if n_tokens < 1_000 else 2 if n_tokens < 500_000 else max(4, n_tokens // 2_500_000)


def normal_forms(words: Iterable[str]) -> frozenset[str]:
    """Each word as a count matrix's column would be spelt, and as text would be."""
    forms = {form(word.strip()) for word in words for form in (normalize, standard_form)}
    return frozenset(piece for form in forms for piece in split_clitics(form))


@cache
def stop_words_of(language: str) -> frozenset[str]:
    if language == NO_LANGUAGE:
        return frozenset()
    if language == "en":
        return english.STOP_WORDS
    return normal_forms(stopwordsiso.stopwords(language))


def choose_language(language: str, tokens: Tokens) -> str:
    """Check a language code. For "auto", take the one whose stop words cover the most text."""
    code = language.lower().replace("_", "-").split("-")[0]
    known = sorted(stopwordsiso.langs())
    if code in (NO_LANGUAGE, *known):
        return code
    if code != AUTOMATIC:
        raise RegBayesError(
            f"There are no stop words for the language '{language}'. Use 'auto', 'none' with "
            f"your own stop words, or one of {listing(known, len(known))}."
        )
    commonest = np.argsort(-tokens.frequency, kind="stable")[:_COMMONEST]
    counts = {tokens.lexicon[i]: int(tokens.frequency[i]) for i in commonest}
    for code, script in _SCRIPTS.items():
        if sum(n for x, n in counts.items() if regex.match(script, x)) > 0.3 * sum(counts.values()):
            return code

    def coverage(code: str) -> int:
        found = [n for word, n in counts.items() if word in stop_words_of(code)]
        return sum(found) if len(found) >= 4 else 0

    total = sum(counts.values())
    needed = max(1.2 * coverage("en"), 0.2 * total)
    if needed >= total:  # no other list can do better, so none is read
        return "en"
    best = max(known, key=coverage)
    return best if coverage(best) > needed else "en"
