"""Read tones as people type them, and keep them in extra columns beside the hand codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely

TONES = COMPLAINT, NEUTRAL, PRAISE = "complaint", "neutral", "praise"
TONE_COLUMNS = ("tone", "tones")
Tones: TypeAlias = dict[str, str]
"""One row's tones, by concept."""

_SPELLINGS = {
    **dict.fromkeys([COMPLAINT, "complaints", "negative", "-", "–", "−"], COMPLAINT),
    **dict.fromkeys([NEUTRAL, "mixed"], NEUTRAL),
    **dict.fromkeys([PRAISE, "positive", "+"], PRAISE),
}
_WITH_TONE = regex.compile(r"(?|(.+):([^:]+)|(.+)\(([^()]+)\)|(.+)([-–−+]))")


def tone_named(text: str) -> str | None:
    return _SPELLINGS.get(loosely(text))


def read_tone(text: str) -> str:
    if (tone := tone_named(text)) is None:
        raise RegBayesError(
            f"'{text:.40}' is not a tone. Write {PRAISE}, {COMPLAINT} or {NEUTRAL}. If a row's "
            "codes differ in tone, write each after its code: 'food: praise; price: complaint'."
        )
    return tone


def split_tone(label: str) -> tuple[str, str]:
    """Split "food: praise", "food (praise)" or "food+" into the code and the tone, as typed."""
    found = _WITH_TONE.fullmatch(label)
    return (found[1].strip(), found[2].strip()) if found else (label, "")


def combined(said: Iterable[tuple[str, str]]) -> Tones:
    """Combine one person's tones for a row. A code that they gave two tones becomes neutral."""
    tones = Tones()
    for name, tone in said:
        tones[name] = tone if tones.get(name, tone) == tone else NEUTRAL
    return tones


def tone_column(concept: str) -> str:
    """Name the column of a concept's tones among hand codes. No code can have this name."""
    return f"{concept}\ntone"


def with_tones(hand: pd.DataFrame, tones: Mapping[int, Tones]) -> pd.DataFrame:
    """Add to a table of hand codes a `tone_column` for each concept that has some tones."""
    given = pd.DataFrame(list(tones.values()), list(tones), dtype=object).reindex(hand.index)
    columns = {tone_column(x): given[x].where(hand[x] == 1) for x in hand if x in given}
    return hand.assign(**columns)
