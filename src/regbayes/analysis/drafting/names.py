"""Name themes and their parents in the writers' own words, in any language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count

import regex

from regbayes._types import Ints
from regbayes.analysis.drafting.entries import share_a_stem
from regbayes.analysis.drafting.material import DraftingCorpus
from regbayes.logic.codebook import Codebook, is_output_column

_AKIN, _SAME = 0.3, 0.7  # cosines between two words
_SECOND_WORD = 0.2  # the rows that a second word needs, as a share of the first's
_SET_PHRASE = 0.15  # of the first word's uses
_USES_READ = 200
_NEEDLESS_SPACE = regex.compile(r"(?<=[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]) (?=\p{Lo})")


def leading_words(material: DraftingCorpus, group: Ints) -> list[str]:
    """Choose the words that name a group: its best, in a phrase or with a second word."""
    first, *others = group.tolist()
    texts = [material.texts[x] for x in material.holds[:, [first]].indices[:_USES_READ]]
    word, rest = material.words[first], [material.words[x] for x in others]
    pairs = [pair for x in rest for pair in (f"{word} {x}", f"{x} {word}")]
    said = Counter(pair for text in map(str.lower, texts) for pair in pairs if pair in text)
    for phrase, n in said.most_common(1):
        if n >= max(_SET_PHRASE * len(texts), 3):
            return [_as_written(phrase, texts)]
    large = (x for x in others[:3] if material.n_rows[x] >= _SECOND_WORD * material.n_rows[first])
    second = [material.words[x] for x in large if _is_another_kind(material, first, x)][:1]
    return [_as_written(x, texts) for x in (word, *second)]


def joined(words: Sequence[str]) -> str:
    """Join words into a title, as in "Jobs, Taxes & Debt"."""
    *some, last = (x.upper() if x.endswith(".") else x[0].upper() + x[1:] for x in words)
    return _NEEDLESS_SPACE.sub("", " & ".join(filter(None, [", ".join(some), last])))


def names_in(codebook: Codebook) -> set[str]:
    return {*codebook.topics, *(str(getattr(x, "name", "")) for x in codebook.statements)}


def free_name(wanted: Iterable[str], taken: set[str]) -> str:
    """Take the first of these names that is free, or else add a number, and add it to `taken`."""
    wanted, used = list(wanted), {x.casefold() for x in taken}
    names = chain(wanted, (f"{wanted[0]} ({n})" for n in count(2)))
    taken.add(name := next(x for x in names if not (x.casefold() in used or is_output_column(x))))
    return name


def _is_another_kind(material: DraftingCorpus, a: int, b: int) -> bool:
    """Is b akin to a without being the same, as "transport" is to "driver"?"""
    ours, theirs = material.words[a], material.words[b]
    if ours in theirs or theirs in ours or share_a_stem(ours, theirs):
        return False
    return material.own is None or bool(_AKIN < material.own[a] @ material.own[b] < _SAME)


def _as_written(plain: str, texts: Sequence[str]) -> str:
    """Give a word the capitals that it mostly has in the middle of texts, as in "GP"."""
    places = ((x, x.lower().find(plain)) for x in texts if not x.isupper())
    forms = Counter(text[at : at + len(plain)] for text, at in places if at > 0)
    return next((x for x, _ in forms.most_common(1) if x.lower() == plain), plain)
