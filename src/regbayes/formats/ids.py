"""Find the documents that a file's ids name, also after a spreadsheet has changed the ids."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

import regex

from regbayes.errors import RegBayesError, did_you_mean, listing

_WHOLE = regex.compile(r"\+?0*(\d+?)(?:[.,]0+)?")
_ROUNDED = regex.compile(r"\d(?:[.,]\d+)?[eE]\+?\d+|\d{15}0+")
_HINTS_FROM = 20_000


def find_ids(typed: Mapping[str, str], ids: Sequence[str]) -> dict[str, int]:
    """Return the position in `ids` of each key of `typed`, whose value says where it was typed.

    An id that is not there as typed may differ by spaces, case, a leading apostrophe, leading
    zeros or a trailing ".0", if only one document then fits.
    """
    found = _positions(ids, {x for x in typed if x.strip()}, str)
    if changed := [x for x in typed if x.strip() and x not in found]:
        near = _positions(ids, {_plain(x) for x in typed}, _plain)
        has_lost_zeros = any(
            _is_padded(ids[k]) and not _is_padded(x) for x in changed for k in near[_plain(x)]
        )
        for x in typed:  # once 007 has become 7, an 8 may be 8 or 008
            if x in changed or (has_lost_zeros and x.isdigit() and not _is_padded(x)):
                found[x] = near[_plain(x)]

    if unknown := [x for x in typed if not found.get(x)]:
        raise RegBayesError(_unknown(unknown, typed[unknown[0]], ids))
    for x, places in found.items():
        if len(spellings := list(dict.fromkeys(f"'{ids[k]}'" for k in places))) > 1:
            raise RegBayesError(
                f"{typed[x]}: the id '{x}' may be any of {listing(spellings)}. A spreadsheet "
                "changes such ids unless their column is formatted as text."
            )
        if len(places) > 1:
            raise RegBayesError(
                f"{typed[x]}: the id '{x}' is used by the documents "
                f"{listing((k + 1 for k in places), 5)} of the corpus. Give each its own id."
            )
    return {x: found[x][0] for x in typed}


def known_ids(typed: Sequence[str], ids: Sequence[str]) -> dict[str, int]:
    """Return the first position of each of `typed` that fits a document, and skip the others."""
    found = _positions(ids, set(typed), str) if typed else {}
    if changed := set(typed) - found.keys():
        near = _positions(ids, set(map(_plain, changed)), _plain)
        found |= {x: near[_plain(x)] for x in changed if _plain(x) in near}
    return {x: places[0] for x, places in found.items()}


def _positions(
    ids: Sequence[str], wanted: set[str], form: Callable[[str], str]
) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, key in enumerate(map(form, ids)):
        if key in wanted:
            places[key].append(place)
    return places


def _plain(id_: str) -> str:
    text = unicodedata.normalize("NFC", str(id_)).strip().removeprefix("'").strip().casefold()
    return number[1] if (number := _WHOLE.fullmatch(text)) else text


def _is_padded(id_: str) -> bool:
    return regex.match(r"\s*'?0\d", str(id_)) is not None


def _unknown(unknown: list[str], where: str, ids: Sequence[str]) -> str:
    first = unknown[0]
    if not first.strip():
        return f"{where}: the row has codes but no id."
    if _ROUNDED.fullmatch(first.strip()):
        hint = " A spreadsheet rounds long numbers: format the column as text, or code in .xlsx."
    else:
        some = [str(x) for x in islice(ids, _HINTS_FROM)]
        hint = "" if first.isdigit() else did_you_mean(first, some)
        hint = hint or f" Its ids begin {listing(some[:3])}; --id names their column."
    others = listing((f"'{x:.40}'" for x in unknown[1:]), 3)
    more = f" Nor does it have {others}." if others else ""
    return f"{where}: the corpus has no id '{first:.60}'.{hint}{more}"
