"""The tokens that praise or complain, as the rules of negation and of wishes leave them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.constraints.matching import Matcher
from regbayes.corpus.tokens import Tokens
from regbayes.errors import RegBayesWarning
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term

KINDS = ("praise", "complaint", "negated praise", "negated complaint", "negation", "wish")
"""The kinds of cue. A negation is a cue of its own only if it negates no other."""
PRAISE, COMPLAINT, NEGATED_PRAISE, NEGATED_COMPLAINT, NEGATION, WISH = range(len(KINDS))
PLAIN, CONTINUES, _SPENT = -1, -2, -3  # no cue; the rest of a phrase; a negation that turned a cue
_LISTS = {
    "praise": PRAISE,
    "complaint": COMPLAINT,
    "negation": NEGATION,
    "wish": WISH,
    "neutral": PLAIN,
}
_REACH = 4  # words, as in the negation rule of Mei, Zhu and Zhu (2014, §4.2)


def english_words() -> str:
    return resources.files(__package__).joinpath("english.rules").read_text("utf-8")


class Cues(NamedTuple):
    """What each token does to the tone, in arrays with an entry for every token."""

    kind: Ints
    """A place in `KINDS`, or below 0."""
    negation: Ints
    """The negation that reaches it, or -1."""
    first: Ints
    """Where its cue begins: at the negation or the wish that turned it, if any."""


@dataclass(frozen=True)
class ToneLexicon:
    """The built-in lists of tone words, and the codebook's own, which overrule them."""

    usual: str
    """The built-in lists as rule text. A model keeps them, so later lists leave its tones alone."""
    codebook: Codebook

    @cached_property
    def _usual(self) -> Codebook:
        return Codebook([self.usual])  # a bare string might be taken for a path

    def check(self) -> None:
        if not _lists_of(self._usual) >= {*_LISTS, "contrast", "command"}:
            raise ValueError("a list of words for tone is missing")

    def check_language(self, language: str) -> None:
        if language not in ("en", "none") and not any(self._own()):
            warnings.warn(
                f"The usual words of praise and complaint are English, and this text is in "
                f"'{language}'. Give your own, in the lines 'praise: ...' and 'complaint: ...'.",
                RegBayesWarning,
                stacklevel=2,
            )

    def with_own_words(self) -> list[str]:
        """The concepts for which some words have a tone of their own."""
        return sorted(self.codebook.concepts_of([name for x in self._own() for name in x.codes]))

    def split_at_contrasts(self, matcher: Matcher, usual: Ints, stretch: Ints) -> tuple[Ints, Ints]:
        """Find the contrast words, such as "but", and number the stretches anew, cut at each."""
        found = matcher.positions([*self._usual.terms(["$contrast"]), *self._own_list("contrast")])
        found = found[usual[found] != CONTINUES]  # as in "nothing but praise"
        opens = np.diff(stretch, prepend=-1) > 0
        opens[found] = True
        return found, np.cumsum(opens) - 1

    def usual_kinds(self, matcher: Matcher) -> Ints:
        """Classify each token by the built-in lists. A longer phrase overrules a shorter one."""
        kind = np.full(len(matcher.tokens), PLAIN, np.int8)
        commands = matcher.positions(self._usual.terms(["$command"]))
        kind[np.intersect1d(commands, matcher.tokens.sentence_start)] = WISH
        terms = [(x, k) for name, k in _LISTS.items() for x in self._usual.terms([f"${name}"])]
        for term, k in sorted(terms, key=lambda x: x[0].text.count(" ")):
            _mark(kind, matcher.tokens, matcher.match(term).positions, k)
        return kind

    def cues(self, matcher: Matcher, usual: Ints, stretch: Ints, concept: str | None) -> Cues:
        """Find the cues for one concept, or for any. No rule reaches past a token's `stretch`."""
        kind = usual.copy()
        _mark(kind, matcher.tokens, matcher.positions(self._own_list("negation")), NEGATION)
        for words in sorted(self._own(), key=lambda x: bool(x.codes)):
            if not words.codes or concept in self.codebook.concepts_of(words.codes):
                found = matcher.positions(self.codebook.terms(words.words))
                _mark(kind, matcher.tokens, found, _LISTS[words.tone])
        negation, wish = (_last_before(kind == k, stretch) for k in (NEGATION, WISH))
        is_negated = negation >= 0
        is_wished = (wish >= 0) & ~is_negated & (kind == PRAISE)
        kind[is_wished] = WISH
        is_turned = is_negated & np.isin(kind, (PRAISE, COMPLAINT, WISH))
        kind[is_turned] = np.where(kind[is_turned] == PRAISE, NEGATED_PRAISE, NEGATED_COMPLAINT)
        kind[negation[is_turned]] = _SPENT
        first = np.select([is_turned, is_wished], [negation, wish], np.arange(len(kind)))
        return Cues(kind, negation, first)

    def _own(self) -> Iterator[s.ToneWords]:
        return (x for x in self.codebook.statements if isinstance(x, s.ToneWords))

    def _own_list(self, name: str) -> Sequence[Term]:
        return self.codebook.terms([f"${name}"]) if name in _lists_of(self.codebook) else ()


def _lists_of(codebook: Codebook) -> set[str]:
    return {x.name for x in codebook.statements if isinstance(x, s.WordList)}


def _mark(kind: Ints, tokens: Tokens, found: Ints, value: int) -> None:
    """Give some tokens this kind. Neighbours in a sentence are a phrase, which counts once."""
    assert tokens.sentence is not None
    kind[found] = value
    if len(found) > 1 and value != PLAIN:
        follows = (np.diff(found) == 1) & (np.diff(tokens.sentence[found]) == 0)
        kind[found[1:][follows]] = CONTINUES


def _last_before(is_marked: Bools, stretch: Ints) -> Ints:
    """For each token, the nearest marked one that is within reach before it, or -1."""
    place = np.arange(len(stretch))
    last = np.append(-1, np.maximum.accumulate(np.where(is_marked, place, -1)))[:-1]
    return np.where((place - last <= _REACH) & (stretch[last] == stretch), last, -1)
