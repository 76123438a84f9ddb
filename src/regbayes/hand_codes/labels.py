"""Find the codes that a cell names, as people type them and as labelling tools write them."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import regex

from regbayes.formats.columns import NO_VALUE, cell_text, column_position

NONE, AGREED = "none", "agreed"
COPY = "(copy)"
"""Stands in a sheet's `codes` where a row need not be read."""

_NUMBER = r"(?P<number>\d+(?:\.\d+)*)"
_NUMBERED = regex.compile(
    rf"{_NUMBER}(?:[\s.:)=_–-]+(?P<label>.+))?|(?P<label>.+?)\s*\({_NUMBER}\)"
)
_SEPARATORS = (r"[;|\n]", ",")
_RARE_SEPARATORS = (r"[#\t]", "/", r"[&+]|\band\b", r"\s+")
_KEYS_OF_LABELS = ("choices", "labels", "label")


def concept_named(label: str, concepts: Sequence[str]) -> str | None:
    """Find the concept that a label spells, case and separators aside: `Sci.Med` is `sci_med`.

    A concept such as `11 Buses` is also found by its number, or by its label.
    """
    place = column_position(label, concepts)
    if place is None:
        place = column_position(_spaced(label), map(_spaced, concepts))
    return _numbered_concept(label.strip(), concepts) if place is None else concepts[place]


def split_labels(text: str, find: Callable[[str], str | None]) -> list[str]:
    """Split a cell into labels, but not inside a name that `find` knows.

    Semicolons, bars, lines and commas always divide labels. Other signs do if that leaves only
    known names.
    """
    if find(text):
        return [text]
    if text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return [x for item in cell_items(json.loads(text)) for x in split_labels(item, find)]
    if text.startswith("[") and text.endswith("]"):  # a list, as Python or a person writes it
        return [x[1] for x in regex.findall(r"""(['"])(.*?)\1""", text)] or (
            split_labels(text[1:-1].strip(), find) or [NONE]
        )
    for separator in _SEPARATORS:
        if len(parts := regex.split(separator, text)) > 1:
            return [x for part in parts for x in split_labels(part.strip(), find)]
    for separator in _RARE_SEPARATORS:
        parts = [x.strip() for x in regex.split(separator, text) if x.strip()]
        if parts and all(map(find, parts)):
            return parts
    return [] if text.lower() in NO_VALUE and text.lower() != NONE else [text]


def cell_items(cell: Any) -> Iterator[str]:
    """Yield a cell's items as text. An empty list says that the row is about nothing."""
    if isinstance(cell, Mapping):
        held = [cell[key] for key in _KEYS_OF_LABELS if key in cell]
        yield from cell_items(held[0]) if held else [f"{cell!s:.40}…"]
    elif pd.api.types.is_list_like(cell):
        for item in list(cell) or [NONE]:
            is_span = isinstance(item, list) and [type(x) for x in item] == [int, int, str]
            yield from cell_items(item[2] if is_span else item)
    else:
        yield cell_text(cell).strip()


def _spaced(name: str) -> str:
    return regex.sub(r"[._/-]", " ", name)


def _numbered_concept(typed: str, concepts: Sequence[str]) -> str | None:
    numbered = [(x, m) for x in concepts if (m := _NUMBERED.fullmatch(x)) and m["label"]]

    def labelled(label: str) -> list[str]:
        wanted = _spaced(label).casefold().split()
        return [x for x, own in numbered if _spaced(own["label"]).casefold().split() == wanted]

    found = labelled(typed)
    if not found and (parts := _NUMBERED.fullmatch(plain_number(typed))):
        number = plain_number(parts["number"])
        found = [x for x, own in numbered if plain_number(own["number"]) == number]
        found = [x for x in found if not parts["label"] or x in labelled(parts["label"])]
    return found[0] if len(found) == 1 else None


def plain_number(text: str) -> str:
    """Undo what a spreadsheet or a keyboard does to 11: 011, 11.0, 1.10E+01 or wide digits."""
    text = unicodedata.normalize("NFKC", text)
    if regex.fullmatch(r"\d\.\d+[eE]\+\d\d?", text):
        text = f"{float(text):f}"
    return regex.sub(r"^0+(?=\d)|\.0+$", "", text)
