"""Work out which columns of a table of hand codes hold what, also where another tool wrote it."""

from __future__ import annotations

import unicodedata
import warnings
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.formats.columns import BOOLEANS, NO_VALUE, cell_text, loosely
from regbayes.hand_codes.labels import cell_items
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.tables import TEXT_COLUMNS, HandCodeTable, column_key
from regbayes.hand_codes.tones import TONE_COLUMNS

_OWN = ["id", "coder", "draw_probability", "draw", "codes_offered"]
_OWN += ["how_drawn", "entered_at", "not_asked"]  # the workbench writes these
_CODERS = ("annotator", "annotator_id", "rater", "completed_by")
_LABELS = regex.compile(r"codes?_?\d*")
_OTHER_LABELS = regex.compile(r"(labels?|tags?|category|categories|choices|accept)_?\d*")
_ANSWERS = ("value", "answer", "applies", "present", "judgement", "judgment", "decision", "label")
_ROWS_LOOKED_AT = 2000


class SheetColumns(NamedTuple):
    """The positions of a sheet's columns, by what they hold."""

    own: dict[str, int]
    """By the names in `_OWN`."""
    labels: list[int]
    by_code: dict[int, str]
    """The columns that are named after a code. They count only if no row has a label."""
    answer: int | None
    """The yes or no, if there is a row for each text and code."""
    tones: list[int]
    texts: list[int]
    """The column of texts or, if none is named so, those that may be it."""
    has_text: bool
    is_blank_none: bool
    """Labelling tools leave the cell blank where a text was read and given no label."""
    has_id: bool = False
    """Is there a column of ids that may be the corpus's? Label Studio numbers the texts itself."""


def layout_of(table: HandCodeTable, codes: CodeNames) -> SheetColumns:
    columns, keys = table.columns, list(map(column_key, table.columns))
    own = {x: keys.index(x) for x in _OWN if x in keys and not table.is_by_position}
    free = [k for k in range(len(keys)) if k not in own.values()]
    by_code = {k: name for k in free if (name := codes.find(columns[k]))}
    free = [k for k in free if k not in by_code]
    if twice := [x for x in own if keys.count(x) > 1] + _repeated(list(by_code.values())):
        raise RegBayesError(f"{table.name} has several columns called '{twice[0]}'. Keep one.")

    def take(places: list[int]) -> list[int]:
        free[:] = [k for k in free if k not in places]
        return places

    @cache
    def cells(k: int) -> list[str]:
        texts = (";".join(cell_items(row[k])) for _, row in table.rows)
        return [x for x in texts if x.lower() not in NO_VALUE or x.lower() == "none"]

    def is_yes_or_no(k: int) -> bool:
        return bool(cells(k)) and all(mark(x) in BOOLEANS for x in cells(k))

    def names_codes(k: int) -> bool:
        """Say whether column `k` mostly names codes. Numbers do not count: they may be ages."""
        some = [x for x in cells(k)[:_ROWS_LOOKED_AT] if len(x) < 1000]
        named = {x for x in set(some) if regex.search(r"\p{L}", x) and codes.are_codes(x)}
        return 2 * sum(x in named for x in some) > sum(x.lower() != "none" for x in some)

    tones = take([k for k in free if codes.toned and keys[k] in TONE_COLUMNS])
    if table.is_by_position:
        if by_code and free:
            stray = columns[free[0]]
            hint = did_you_mean(stray, codes.names)
            raise RegBayesError(f"{table.name}'s column '{stray}' is not a code.{hint}")
        return SheetColumns(own, free, by_code, None, tones, [], False, False)

    if "coder" not in own and (coders := take([k for k in free if keys[k] in _CODERS][:1])):
        own["coder"] = coders[0]
    texts = take([k for name in TEXT_COLUMNS for k in free if keys[k] == name][:1])
    labels = take([k for k in free if _LABELS.fullmatch(keys[k])])
    if not (labels or by_code):
        named = [k for k in free if _OTHER_LABELS.fullmatch(keys[k]) and not is_yes_or_no(k)]
        labels = take(named or [k for k in free if names_codes(k)])
    if not (labels or by_code):
        shown = listing((f"{name:.40}" for name in columns), 12)
        raise RegBayesError(
            f"{table.name} has no column 'codes', nor a 0/1 column named after a code "
            f"({listing(codes.names, 3)}). "
            + (f"Its columns are {shown}." if columns else "It is empty.")
        )

    binary, answer = [k for k in free if keys[k] and is_yes_or_no(k)], None
    if len(labels) == 1 and binary and cells(labels[0]):
        who = [own[x] for x in ("id", "coder") if x in own] + texts or free
        items = [tuple(cell_text(row[k]) for k in who if k not in binary) for _, row in table.rows]
        is_long = 2 * len(set(items)) <= len(items) and "how_drawn" not in own
        varied = [k for k in binary if is_long and len({BOOLEANS[mark(x)] for x in cells(k)}) > 1]
        if len(answers := [k for k in binary if keys[k] in _ANSWERS] or varied) > 1:
            raise RegBayesError(
                f"In {table.name}, any of {listing(columns[k] for k in answers)} may say whether "
                "a row's code applies. Name that column 'value', and only that one."
            )
        answer = next(iter(take(answers)), None)
    elif binary and by_code and not any(map(cells, labels)):
        strays = [columns[k] for k in binary]
        hint = next(filter(None, (did_you_mean(x, codes.names) for x in strays)), "")
        warnings.warn(
            f"In {table.name}, these 0/1 columns name no code, and are left out: "
            f"{listing(strays)}.{hint}",
            RegBayesWarning,
            stacklevel=5,
        )
    may_be_text = [k for k in free if any(regex.search(r"\p{L}", x) for x in cells(k)[:20])]
    is_from_tool = "annotation_id" in keys or {"label", "Comments"} <= set(columns)
    kinds = bool(texts), is_from_tool, "id" in own and "annotation_id" not in keys
    return SheetColumns(own, labels, by_code, answer, tones, texts or may_be_text, *kinds)


@lru_cache(maxsize=256)
def mark(text: str) -> str:
    """Normalise a cell of a 0/1 column, which may hold 1.00 or 1e+00."""
    text = loosely(unicodedata.normalize("NFKC", text))
    return number[1] if (number := regex.fullmatch(r"([01])(?:[.,]0*)?(?:e\+?0+)?", text)) else text


def _repeated(names: list[str]) -> list[str]:
    return [x for x in names if names.count(x) > 1]
