"""Which hand-coded rows are a probability sample, from sheets that are several or half coded."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes._types import Bools
from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.columns import NO_VALUE
from regbayes.formats.numbers import read_numbers
from regbayes.hand_codes.rows import Entry

_DRAW = regex.compile(r"(.+): (\d{1,9}) of (\d{1,9})")
_MOST_SKIPPED = 0.05
_LONG_RUN = 20

_Weights = dict[int, float]
"""For each document of a sample, the number of documents that it stands for."""


class _Drawn(NamedTuple):
    entry: Entry
    probability: float


def draw_label(name: str, place: int, size: int) -> str:
    """Write a cell of a sheet's `draw` column, which lets the sheet be sorted, split or joined."""
    return f"{name}: {place} of {size}"


def sample_weights(
    entries: Sequence[Entry], coded: Mapping[str, int], n_rows: int, is_random_sample: bool
) -> _Weights:
    """Weigh the coded documents that are a sample. `coded` gives each coded id's position."""
    labelled: dict[tuple[str, int], dict[int, _Drawn]] = defaultdict(dict)
    unlabelled: dict[Path, dict[str, _Drawn]] = defaultdict(dict)
    for drawn in _drawn(entries):
        if (label := _DRAW.fullmatch(drawn.entry.draw)) and 0 < int(label[2]) <= int(label[3]):
            labelled[label[1], int(label[3])].setdefault(int(label[2]) - 1, drawn)
        else:
            unlabelled[drawn.entry.path].setdefault(drawn.entry.id, drawn)
    sheets = [(rows, size) for (_, size), rows in labelled.items() if size <= n_rows]
    sheets += [(dict(enumerate(x)), len(x)) for x in _regrouped(list(unlabelled.values()), n_rows)]
    samples = [_worked(rows, size, coded) for rows, size in sheets]

    if is_random_sample:
        rows = {coded[x.id] for x in entries if x.codes is not None and x.draw_probability is None}
        samples.append({row: n_rows / len(rows) for row in sorted(rows)})
        if not any(samples):
            _warn(
                "--random-sample does not apply to rows whose draw_probability is blank, as those "
                "of an --unsure sheet are. If they were drawn at random, delete that column."
            )
    return _combined([sample for sample in samples if sample])


def _drawn(entries: Sequence[Entry]) -> list[_Drawn]:
    found = []
    typed = (x for x in entries if (x.draw_probability or "").lower() not in NO_VALUE)
    for _, group in groupby(typed, key=lambda entry: entry.path):
        rows = list(group)
        texts = pd.Series([x.draw_probability for x in rows], [x.line - 1 for x in rows], object)
        for entry, probability in zip(rows, read_numbers(texts, "draw_probability"), strict=True):
            if not 0 < probability <= 1:
                raise RegBayesError(
                    f"{entry.where}: the draw_probability is '{entry.draw_probability:.40}'. It "
                    "must be above 0 and at most 1, or blank for a row that was chosen."
                )
            found.append(_Drawn(entry, probability))
    return found


def _regrouped(files: list[dict[str, _Drawn]], n_rows: int) -> list[list[_Drawn]]:
    """Join the files without a `draw` column that are copies or parts of one sheet."""
    sheets: list[dict[str, _Drawn]] = []
    for file in sorted(files, key=len, reverse=True):
        for sheet in sheets:
            n_shared = sum(k in sheet and sheet[k].probability == file[k].probability for k in file)
            joined = sum(1 / x.probability for x in (sheet | file).values())
            if 2 * n_shared > len(file) or joined <= 1.05 * n_rows:
                sheet.update(file)
                break
        else:
            sheets.append(dict(file))
    return [list(sheet.values()) for sheet in sheets]


def _worked(rows: Mapping[int, _Drawn], size: int, coded: Mapping[str, int]) -> _Weights:
    """Weigh the part of a sheet that was coded in its random order. `rows` is by that order."""
    done = {k: x for k, x in sorted(rows.items()) if x.entry.id in coded}
    if not any(x.entry.codes is not None for x in rows.values()):
        return {}
    is_done = np.isin(np.arange(size), list(done))
    is_kept = _in_order(is_done)
    sheet = listing(dict.fromkeys(x.entry.path for x in rows.values()))
    positions = [coded[x.entry.id] for x in done.values()]
    is_sorted = len(done) >= _LONG_RUN and positions == sorted(positions)
    if is_sorted and len(done) < (1 - _MOST_SKIPPED) * size:
        is_kept[:] = False
    if n_left := len(done) - int(is_kept.sum()):
        _warn(
            f"{sheet} is partly coded ({len(done):,} of {size:,} rows), and not in a random order, "
            f"so {n_left:,} of those rows do not count as a sample. Code the rest of the sheet."
        )
    elif n_skipped := int(max(done) + 1 - len(done)):
        _warn(
            f"{sheet} has blank rows between coded ones: {n_skipped:,}. Shares may be biased "
            "if those were skipped for what they say. Write 'none' in a row that has no code."
        )
    kept = [x for k, x in done.items() if is_kept[k]]
    weights = {coded[x.entry.id]: 1 / x.probability for x in kept}
    whole = sum(1 / x.probability for x in rows.values()) * size / len(rows)
    scale = whole / sum(weights.values()) if 0 < len(kept) < size else 1
    return {row: weight * scale for row, weight in weights.items()}


def _in_order(is_done: Bools) -> Bools:
    """Mark the rows coded from the top with few skips, or in long runs, as by several coders."""
    reached = np.arange(1, len(is_done) + 1)
    is_end = is_done & (np.cumsum(~is_done) <= np.ceil(_MOST_SKIPPED * reached))
    is_from_top = reached <= reached[is_end].max(initial=0)
    run = np.cumsum(~is_done)
    return is_done & (is_from_top | (np.bincount(run, is_done)[run] >= _LONG_RUN))


def _combined(samples: list[_Weights]) -> _Weights:
    """Average the sheets' estimates, each of which is unbiased (Des Raj's ordered estimator).

    A sheet's weights sum to the number of documents that it was drawn from, which shows whether
    earlier sheets were left out of the draw. If so, its estimate counts their rows once each.
    The mix is the one under which simple random sheets pool with equal weights.
    """
    weights: _Weights = {}
    for sample in sorted(samples, key=lambda x: -sum(x.values())):
        if not weights:
            weights = dict(sample)
            continue
        frame, apart = sum(sample.values()), len(weights.keys() - sample.keys())
        n_left_out = min(max(sum(weights.values()) - frame, 0), apart)
        mix = min(len(sample) / (len(sample) + len(weights)) * (frame + n_left_out) / frame, 1)
        once = n_left_out / max(apart, 1)
        weights = {
            row: (1 - mix) * weights.get(row, 0) + mix * sample.get(row, once)
            for row in weights | sample
        }
    return weights


def _warn(message: str) -> None:
    warnings.warn(message, RegBayesWarning, stacklevel=4)
