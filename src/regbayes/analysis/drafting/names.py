"""Name themes and their parents in the writers' own words, in any language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count

from regbayes._types import Ints
from regbayes.analysis.drafting.entries import share_a_stem
from regbayes.analysis.drafting.material import Material
from regbayes.logic.codebook import Codebook, is_output_column

_AKIN, _SAME = 0.3, 0.7  # cosines between two words
_SECOND_WORD = 0.2  # its rows, beside those of the first
_USES_READ = 50


def leading_words(material: Material, group: Ints) -> list[str]:
    """The group's best word, as people write it, and another if it adds something."""
    first, *others = group.tolist()
    large = (x for x in others if material.n_rows[x] >= _SECOND_WORD * material.n_rows[first])
    second = [x for x in large if _is_another_kind(material, first, x)][:1]
    return [_as_written(material, x) for x in (first, *second)]


def joined(words: Sequence[str]) -> str:
    """As in "Jobs, Taxes & Debt"."""
    *some, last = (x.upper() if x.endswith(".") else x[0].upper() + x[1:] for x in words)
    return " & ".join(filter(None, [", ".join(some), last]))


def names_in(codebook: Codebook) -> set[str]:
    return {*codebook.topics, *(str(getattr(x, "name", "")) for x in codebook.statements)}


def free_name(wanted: Iterable[str], taken: set[str]) -> str:
    """The first of these names that a code may have, or else one with a number. It is `taken`."""
    wanted, used = list(wanted), {x.casefold() for x in taken}
    names = chain(wanted, (f"{wanted[0]} ({n})" for n in count(2)))
    taken.add(name := next(x for x in names if not (x.casefold() in used or is_output_column(x))))
    return name


def _is_another_kind(material: Material, a: int, b: int) -> bool:
    """Is b akin to a without being the same, as "transport" is to "driver"?"""
    if share_a_stem(material.words[a], material.words[b]):
        return False
    return material.own is None or bool(_AKIN < material.own[a] @ material.own[b] < _SAME)


def _as_written(material: Material, word: int) -> str:
    """With the capitals that it mostly has inside a passage that is not all capitals: "GP"."""
    plain, forms = material.words[word], Counter[str]()
    for text in (material.texts[x] for x in material.holds[:, [word]].indices[:_USES_READ]):
        if (at := text.lower().find(plain)) > 0 and not text.isupper():
            forms[text[at : at + len(plain)]] += 1
    return next((x for x, _ in forms.most_common(1) if x.lower() == plain), plain)
