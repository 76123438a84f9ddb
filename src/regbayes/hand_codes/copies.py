"""Rows that say the same, so that one answer serves them all.

A sample is still of rows. Each drawn copy keeps its own place and weight, and only takes its codes
from the first, so a text counts as often as it was drawn. Copies that were not drawn are no part of
the sample: to add them, since a frequent text is likelier to be met, would bias a share.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from regbayes._types import Ints
from regbayes.formats.columns import loosely
from regbayes.hand_codes.draws import copy_label, original_of, rows_reached, sheets_of
from regbayes.hand_codes.record import Drawn, Record, is_blind


def text_numbers(texts: Iterable[str]) -> Ints:
    """Number texts so that those which differ only in case or spacing are equal; -1 for a blank.

    Numbers from different processes do not compare.
    """
    return np.array([hash(x) % 2**62 if x else -1 for x in map(loosely, texts)], np.int64)


def mark_copies(sheet: Sequence[Drawn], answers: Ints, coded: Iterable[Drawn] = ()) -> list[Drawn]:
    """Mark as copies the draws that repeat one higher on the sheet, or an earlier `coded` one.

    `answers` has, by row, a number that copies share.
    """
    ours = (x for x in coded if x.draw.startswith("sheet ") and not original_of(x))
    first, marked = {answers[x.row]: x for x in ours}, []
    for x in sheet:
        original = first.setdefault(answers[x.row], x)
        marked.append(x if original is x else x._replace(draw=copy_label(x, original)))
    return marked


def with_copies(record: Record, n_rows: int) -> Record:
    """Give drawn copies their originals' judgements, as far down as each sheet is coded."""
    if not any(map(original_of, record.draws)):
        return record
    said, rows = record.by_row(), {x.draw: x.row for x in reversed(record.draws)}
    coded = {row for row, own in said.items() if any(is_blind(x.how) for x in own)}
    copied = [
        judgement._replace(row=x.row)
        for sheet in sheets_of(record.draws, n_rows)
        for x in rows_reached(sheet, coded).values()
        if x.row not in coded and (original := rows.get(original_of(x), -1)) in coded
        for judgement in said[original]
    ]
    return Record(copied + record.judgements, record.draws)
