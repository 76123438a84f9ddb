"""Which hand-coded rows are a probability sample, from sheets that are several or half coded."""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import regex

from regbayes._types import Bools
from regbayes.errors import listing
from regbayes.hand_codes.record import Drawn

_DRAW = regex.compile(r"(.+?): (\d{1,9}) of (\d{1,9})(?:, as (.+))?")
_MOST_SKIPPED = 0.05
_LONG_RUN = 20
_MOST_UNCOVERED = 0.02

_Weights = dict[int, float]
"""For each document of a sample, the number of documents that it stands for."""


class DrawnSheet(NamedTuple):
    """The rows of one random draw, by their places on its sheet."""

    rows: dict[int, Drawn]
    """By place in the random order, from 0. Rows that were deleted from a file are missing."""
    size: int
    is_ours: bool
    """Did regbayes draw it? Then its weights add up to exactly what it was drawn from."""


class WeightedSample(NamedTuple):
    weights: _Weights
    reach: float
    """The most documents that it may have been drawn from, allowing for chance and rounding."""
    warnings: list[str]


def draw_label(name: str, place: int, size: int) -> str:
    """Write a cell of a sheet's `draw` column, which lets the sheet be sorted, split or joined."""
    return f"{name}: {place} of {size}"


def copy_label(copy: Drawn, original: Drawn) -> str:
    """The label of a draw that takes its codes from another, which has the same text."""
    return f"{copy.draw}, as {original.draw}"


def original_of(drawn: Drawn) -> str:
    """Return the label of the draw that this one is a copy of, or ""."""
    label = _DRAW.fullmatch(drawn.draw) if ", as " in drawn.draw else None
    return (label and label[4]) or ""


def rows_reached(sheet: DrawnSheet, judged: Collection[int]) -> dict[int, Drawn]:
    """Return a sheet's rows in order, without the copies below where its coding has reached.

    Those are known early only because their texts are frequent. So a copy goes with the last row
    above it that had to be read. A sample that thus ends just before a new text favours none.
    """
    rows = dict(sorted(sheet.rows.items()))
    is_reached = next((x.row in judged for x in rows.values() if not original_of(x)), True)
    for place, x in list(rows.items()):
        if not original_of(x):
            is_reached = x.row in judged
        elif not is_reached:
            del rows[place]
    return rows


def as_sheet(draws: Sequence[Drawn], kind: str = "sheet") -> list[Drawn]:
    """Make draws one sheet, in this order. `kind` is "sheet" only if regbayes drew them."""
    rows = np.array([x.row for x in draws], "<i8")
    name = f"{kind} {hashlib.sha256(rows.tobytes()).hexdigest()[:6]}"
    return [x._replace(draw=draw_label(name, k, len(draws))) for k, x in enumerate(draws, 1)]


def with_labels(draws: Sequence[Drawn], n_rows: int) -> list[Drawn]:
    """Label the draws that have no label as sheets, joining files that are copies or parts."""
    labelled, files = [], defaultdict[str, dict[int, Drawn]](dict)
    for x in draws:
        if (label := _DRAW.fullmatch(x.draw)) and 0 < int(label[2]) <= int(label[3]):
            labelled.append(x)
        else:
            files[x.source].setdefault(x.row, x)
    sheets: list[dict[int, Drawn]] = []
    for file in sorted(files.values(), key=len, reverse=True):
        for sheet in sheets:
            n_shared = sum(k in sheet and sheet[k].probability == file[k].probability for k in file)
            joined = sum(1 / x.probability for x in (sheet | file).values())
            if 2 * n_shared > len(file) or joined <= 1.05 * n_rows:
                sheet.update(file)
                break
        else:
            sheets.append(dict(file))
    return labelled + [x for sheet in sheets for x in as_sheet(list(sheet.values()), "file")]


def sheets_of(draws: Sequence[Drawn], n_rows: int) -> list[DrawnSheet]:
    found: dict[tuple[str, int], dict[int, Drawn]] = defaultdict(dict)
    for x in draws:
        if (label := _DRAW.fullmatch(x.draw)) and int(label[3]) <= n_rows:
            found[label[1], int(label[3])].setdefault(int(label[2]) - 1, x)
    return [
        DrawnSheet(rows, size, name.startswith("sheet ")) for (name, size), rows in found.items()
    ]


def sample_of(
    sheets: Sequence[DrawnSheet], judged: Collection[int], n_rows: int, taken: Collection[int]
) -> WeightedSample:
    """Compute the sampling weights of those `judged` documents that form a probability sample.

    `taken` has all that are coded or drawn, which a later draw may have left out.
    """
    labels = {"", *(x.draw for sheet in sheets for x in sheet.rows.values())}
    worked = [(_weigh_coded_part(sheet, judged, labels), sheet.is_ours) for sheet in sheets]
    parts: list[WeightedSample] = []
    for (weights, _), is_ours in sorted(worked, key=lambda x: -sum(x[0][0].values())):
        if not weights:
            continue
        by_chance = 0 if is_ours else 3 * math.sqrt(sum(x * x for x in weights.values()))
        reach = sum(weights.values()) * (1 + _MOST_UNCOVERED) + by_chance
        alike = [
            k for k, x in enumerate(parts) if not _cover_different_parts(x.weights, weights, n_rows)
        ]
        if not alike:
            parts.append(WeightedSample(weights, reach, []))
        elif reach + len(taken) >= sum((part := parts[alike[0]]).weights.values()):
            parts[alike[0]] = WeightedSample(
                _pooled(part.weights, weights), max(part.reach, reach), []
            )
        # Otherwise it is from a part of what a larger sample covers, and its rows count as chosen.
    return WeightedSample(
        {row: weight for part in parts for row, weight in part.weights.items()},
        sum(part.reach for part in parts),
        [warning for (_, warning), _ in worked if warning],
    )


def _weigh_coded_part(
    sheet: DrawnSheet, judged: Collection[int], labels: set[str]
) -> tuple[_Weights, str]:
    """Weight the part of a sheet that was coded in its random order, and return any warning."""
    rows, size, _ = sheet
    if not (done := {k: x for k, x in rows_reached(sheet, judged).items() if x.row in judged}):
        return {}, ""
    is_kept, warning = _in_order(np.isin(np.arange(size), list(done))), ""
    name = listing(dict.fromkeys(x.source for x in rows.values()))
    if any(x.row not in judged and original_of(x) not in labels for x in rows.values()):
        return {}, (
            f"{name} does not count as a sample, since its copies take their codes from rows that "
            "are missing. Give the earlier sheets too, and delete no row."
        )
    positions = [x.row for x in done.values()]
    is_sorted = len(done) >= _LONG_RUN and positions == sorted(positions)
    if is_sorted and len(done) < (1 - _MOST_SKIPPED) * size:
        is_kept[:] = False
    if n_left := len(done) - int(is_kept.sum()):
        warning = (
            f"{name} is partly coded ({len(done):,} of {size:,} rows), and not in a random order, "
            f"so {n_left:,} of those rows do not count as a sample. Code the rest of it."
        )
    elif n_skipped := int(max(done) + 1 - len(done)):
        warning = (
            f"{name} has blank rows between coded ones: {n_skipped:,}. Shares may be biased "
            "if those were skipped for what they say. Code them, with 'none' if no code applies."
        )
    weights = {x.row: 1 / x.probability for k, x in done.items() if is_kept[k]}
    whole = sum(1 / x.probability for x in rows.values()) * size / len(rows)
    scale = whole / sum(weights.values()) if 0 < len(weights) < size else 1
    return {row: weight * scale for row, weight in weights.items()}, warning


def _in_order(is_done: Bools) -> Bools:
    """Mark the rows coded from the top with few skips, or in long runs, as by several coders."""
    reached = np.arange(1, len(is_done) + 1)
    is_end = is_done & (np.cumsum(~is_done) <= np.ceil(_MOST_SKIPPED * reached))
    is_from_top = reached <= reached[is_end].max(initial=0)
    run = np.cumsum(~is_done)
    return is_done & (is_from_top | (np.bincount(run, is_done)[run] >= _LONG_RUN))


def _cover_different_parts(larger: _Weights, other: _Weights, n_rows: int) -> bool:
    """Were two samples drawn from different parts of the corpus, such as two waves of a survey?

    The corpus must have room for both parts. Then either they lie in different stretches of it,
    or it is in mixed order and the sizes are not those of two draws from one part.
    """
    first, second = sum(larger.values()), sum(other.values())
    if first + second > (1 + _MOST_UNCOVERED) * n_rows or larger.keys() & other.keys():
        return False
    if max(larger) < min(other) or max(other) < min(larger):
        return min(len(larger), len(other)) >= 5
    is_mixed = all(max(x) - min(x) > 0.8 * n_rows for x in (larger, other))
    if abs(first - second) < 1:  # two draws from one part would be expected to share some rows
        return is_mixed and len(larger) * len(other) / first >= 3
    return is_mixed and abs(first - second - len(larger)) >= 1


def _pooled(weights: _Weights, sample: _Weights) -> _Weights:
    """Average two estimates, each of which is unbiased (Des Raj's ordered estimator).

    A sheet's weights sum to the number of documents that it was drawn from, which shows whether
    earlier sheets were left out of the draw. If so, its estimate counts their rows once each.
    The mix is the one under which simple random sheets pool with equal weights.
    """
    frame, apart = sum(sample.values()), len(weights.keys() - sample.keys())
    n_left_out = min(max(sum(weights.values()) - frame, 0), apart)
    mix = min(len(sample) / (len(sample) + len(weights)) * (frame + n_left_out) / frame, 1)
    once = n_left_out / max(apart, 1)
    return {
        row: (1 - mix) * weights.get(row, 0) + mix * sample.get(row, once)
        for row in weights | sample
    }
