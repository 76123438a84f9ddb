"""Find the document that each row of a sheet is about: by its id, and by its text if it has one."""

from __future__ import annotations

import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from random import Random
from typing import NamedTuple

from scipy.special import bdtrc

from regbayes.errors import RegBayesError, RegBayesWarning, counted
from regbayes.formats.corpus_file import CorpusFile
from regbayes.formats.ids import find_ids, known_ids
from regbayes.hand_codes.rows import HandCodeLine, HandCodeLines

_COMPARED, _COMPARED_LOOSELY = 10_000, 500  # characters; a spreadsheet cuts long texts off
_LEAST_ALIKE = _NEARLY_ALL = 0.9
_TOO_UNLIKELY = 1e-6
_NO_QUOTES = str.maketrans("", "", "'\"‘’“”")
_LOST_TEXTS = ("#name?", "#value!", "#error!", "#ref!")


class DocumentIndex(NamedTuple):
    """The corpus's ids and texts, by which a sheet's rows are matched to documents."""

    ids: Sequence[str]
    texts: Callable[[], Iterable[str]] | None = None
    """Goes through the texts, which need not fit in memory. None if they are not known."""
    clean: Callable[[str], str] = str
    """What was done to those texts after they were read."""

    @classmethod
    def of(
        cls, labels: Iterable[CorpusFile], batches: Callable[[], Iterable[CorpusFile]]
    ) -> DocumentIndex:
        """Take the ids from `labels`, and the texts from `batches` if a sheet calls for them."""
        ids = [x for batch in labels for x in batch.labels.iloc[:, 0]]
        return cls(ids, lambda: (x for batch in batches() for x in texts_of(batch)))


def texts_of(batch: CorpusFile) -> list[str]:
    """A corpus's texts as a sheet shows them."""
    rows = batch.frame[batch.text_columns].itertuples(index=False)
    return ["\n\n".join(filter(str.strip, row)) for row in rows]


def find_rows(sheet: HandCodeLines, documents: DocumentIndex) -> list[int | None]:
    """Return each line's position in the corpus; None for one that is neither coded nor there."""
    lines = sheet.lines
    if sheet.is_by_position:
        return [x.number - 1 for x in lines]
    by_id = known_ids([x.id for x in lines if x.id.strip()], documents.ids)
    if documents.texts is not None and sheet.text_columns:
        keys = [[_key(documents.clean(text)) for text in x.texts] for x in lines]
        wanted, named = {key for own in keys for key in own if key}, set(by_id.values())
        places, keys_by_id = defaultdict[str, list[int]](list), dict[int, str]()
        for row, key in enumerate(map(_key, documents.texts())):
            if key in wanted:
                places[key].append(row)
            if row in named:
                keys_by_id[row] = key
        for column in map(list, zip(*keys, strict=True)):
            if sheet.has_text or 2 * sum(x in places for x in column) > sum(map(bool, column)):
                at_ids = [
                    (by_id[x.id], keys_by_id[by_id[x.id]]) if x.id in by_id else None for x in lines
                ]
                return _by_text(sheet, column, places, at_ids, documents)
    if lines and not sheet.has_id:
        raise RegBayesError(
            f"{sheet.name} has no column 'id' with the corpus's ids, nor one with its texts, to "
            "say which document a row codes."
        )
    return _by_id(lines, documents)


def _by_id(lines: Sequence[HandCodeLine], documents: DocumentIndex) -> list[int | None]:
    coded = {x.id: x.where for x in reversed(lines) if x.codes is not None}
    found = known_ids([x.id for x in lines], documents.ids)
    found |= find_ids(dict(reversed(coded.items())), documents.ids)
    return [found.get(x.id) for x in lines]


def _by_text(
    sheet: HandCodeLines,
    keys: list[str],
    places: dict[str, list[int]],
    at_ids: list[tuple[int, str] | None],
    documents: DocumentIndex,
) -> list[int | None]:
    """Match lines by text. `at_ids` has the position and text of the document with each id."""
    lines = sheet.lines
    agrees = [bool(key and at and at[1] == key) for key, at in zip(keys, at_ids, strict=True)]
    moved = [k for k, key in enumerate(keys) if key in places and not agrees[k]]
    rows = [at[0] if at and is_so else None for at, is_so in zip(at_ids, agrees, strict=True)]
    _check_drawn_here(sheet, moved, keys, places)
    _place_by_text(lines, moved, keys, places, rows)

    are_ids_sound, lost, changed = sheet.has_id and not moved, [], []
    nearly_all_agree = sum(agrees) >= _NEARLY_ALL * len(lines)
    for k in (k for k, row in enumerate(rows) if row is None):
        at = at_ids[k]
        if are_ids_sound and not keys[k]:
            (rows[k],) = _by_id([lines[k]], documents) if at is None else (at[0],)
        elif are_ids_sound and at and _is_alike(keys[k], at[1]):
            rows[k] = at[0]
        elif are_ids_sound and at and nearly_all_agree:
            rows[k] = at[0]  # a spreadsheet turns "10/10" into a date
            changed.append(lines[k])
        elif lines[k].codes is not None:
            lost.append(lines[k])
    if lost:
        n_coded = sum(x.codes is not None for x in lines)
        raise RegBayesError(
            f"{lost[0].where}: no document has this row's text. That is so for {len(lost):,} of "
            f"the {n_coded:,} coded rows. Were they drawn from another file, or for another "
            "--text column? If the texts were only edited, delete their column from the sheet, "
            "and the ids alone will be matched."
        )
    if changed:
        warnings.warn(
            f"{changed[0].where}: the text is not that of the document with this id. Nearly all "
            f"others agree, so the id was trusted for {counted(len(changed), 'row')}.",
            RegBayesWarning,
            stacklevel=4,
        )
    if moved and sheet.has_id:
        warnings.warn(
            f"In {sheet.name}, {len(moved):,} rows have an id that is not that of their text in "
            "the corpus. They were matched by their text.",
            RegBayesWarning,
            stacklevel=4,
        )
    return rows


def _check_drawn_here(
    sheet: HandCodeLines, moved: list[int], keys: list[str], places: dict[str, list[int]]
) -> None:
    """Refuse a sample that has some answer far more often than one of this corpus could.

    Short answers recur from wave to wave, so finding them all does not show that it is the same.
    """
    drawn = {k: sheet.lines[k] for k in moved if sheet.lines[k].draw_probability > 0}
    chance = min(max((x.draw_probability for x in drawn.values()), default=0), 1)
    first = {(keys[k], x.id or x.draw or x.number): k for k, x in drawn.items()}
    for key, n in Counter(key for key, _ in first).items():
        n_documents = len(places[key])
        if n > n_documents or bdtrc(n - 1, n_documents, chance) < _TOO_UNLIKELY:
            line = next(x for k, x in drawn.items() if keys[k] == key)
            raise RegBayesError(
                f"{line.where}: this text was drawn {n:,} times, and the corpus has it "
                f"{n_documents:,} times. So the sheet is no random sample of this corpus. Was it "
                "drawn from another wave? To use it only for teaching, delete its column "
                "draw_probability."
            )


def _place_by_text(
    lines: Sequence[HandCodeLine],
    moved: list[int],
    keys: list[str],
    places: dict[str, list[int]],
    rows: list[int | None],
) -> None:
    """Fill in `rows`. Where a text occurs several times, each of the sheet's gets another one.

    It is picked at random, since always to take the first would crowd a sample into one period.
    """
    taken, random, free = set(rows), Random(0), dict[str, list[int]]()
    given, n_seen = dict[Hashable, int](), Counter[Hashable]()
    for k in moved:
        line, key = lines[k], keys[k]
        n_seen[key, line.coder] += 1
        if (item := (key, line.id or line.draw or n_seen[key, line.coder])) not in given:
            if key not in free:
                free[key] = [x for x in places[key] if x not in taken]
                random.shuffle(free[key])
            given[item] = free[key].pop() if free[key] else places[key][0]
        rows[k] = given[item]


def _key(text: str) -> str:
    """Normalise a text for matching, since saving may change spacing, case and quotes."""
    text = text.replace("_x000D_", "")  # a carriage return, as some workbooks hold it
    key = "".join(unicodedata.normalize("NFKC", text).casefold().split()).translate(_NO_QUOTES)
    return "" if key in _LOST_TEXTS else key[:_COMPARED]


def _is_alike(typed: str, text: str) -> bool:
    """Is it the same text but for a mended slip, lost accents, or its end being cut off?"""
    plain = ["".join(x for x in own if x.isascii() and x.isalnum()) for own in (typed, text)]
    if plain[0] == plain[1] and 2 * len(plain[1]) >= len(text):
        return True
    if len(typed) >= _COMPARED_LOOSELY // 5:
        text = text[: len(typed)]
    pair = typed[:_COMPARED_LOOSELY], text[:_COMPARED_LOOSELY]
    return SequenceMatcher(None, *pair, autojunk=False).ratio() >= _LEAST_ALIKE
