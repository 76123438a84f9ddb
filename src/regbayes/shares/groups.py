"""A column of metadata as groups. Numbers and dates are put in order, and binned if many."""

from __future__ import annotations

import math
import unicodedata
import warnings
from collections import defaultdict
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import regex

from regbayes.errors import RegBayesWarning, listing
from regbayes.formats.columns import NO_VALUE, cell_text, loosely
from regbayes.formats.numbers import read_numbers
from regbayes.shares.dates import read_dates

MISSING = "(missing)"
_MOST_BINS = 30
_WHOLE_BIN = 0.9
_INVISIBLE = regex.compile(r"[\u00ad\u200b\u200e\u200f\u2060\ufeff]")

_Bins: TypeAlias = dict[str, tuple[float, float]]
"""Where each group starts and ends on its scale, in order."""


class Groups(NamedTuple):
    labels: pd.Categorical
    """Each row's group. It is `ordered` if the groups lie along a scale."""
    places: dict[str, float]
    """The middle of each group that lies on the scale; in years, if they are dates."""
    partial: tuple[str, ...] = ()
    """The first or last bin, if the corpus covers only a part of it."""
    is_time: bool = False
    notes: tuple[str, ...] = ()
    """What was merged, and how dates were read."""


def groups_of(column: pd.Series) -> pd.Categorical:
    """Return each row's group, as `read_groups` finds it."""
    return read_groups(column).labels


def read_groups(column: pd.Series) -> Groups:
    """Read each row's group as text, and warn of the notes.

    Bins are equally wide, and the empty ones are among the categories. A column that is already
    categorical keeps its groups. Blank cells come last, as `MISSING`.
    """
    name = str(column.name or "by")
    texts = pd.Series([cell_text(cell).strip() for cell in column.astype(object)], dtype=object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        order = [cell_text(category).strip() for category in column.cat.categories]
        places = {x: float(k) for k, x in enumerate(order) if x and column.cat.ordered}
        return Groups(_categorical(texts, order, bool(column.cat.ordered)), places)

    filled = texts[~texts.str.lower().isin(NO_VALUE)]
    dates, notes = read_dates(filled, name)
    if is_time := len(dates) > len(filled) / 2:
        labels, bins = _date_bins(dates)
        values = _in_years(dates)
    elif len(values := _numbers(filled, name)) > len(filled) / 2:
        labels, bins = _number_bins(values)
    else:
        labels, notes = _merged(texts, name)
        return _noted(Groups(_categorical(labels, [], False), {}, notes=tuple(notes)))
    strays, merges = _merged(filled.drop(labels.index), name)
    labels = labels.astype(object).combine_first(strays).reindex(texts.index, fill_value="")
    places = {label: (start + end) / 2 for label, (start, end) in bins.items()}
    categorical = _categorical(labels, list(bins), True)
    return _noted(Groups(categorical, places, _partial(values, bins), is_time, (*notes, *merges)))


def _noted(groups: Groups) -> Groups:
    for note in groups.notes:
        warnings.warn(note, RegBayesWarning, stacklevel=3)
    return groups


def _categorical(labels: pd.Series, order: list[str], is_ordered: bool) -> pd.Categorical:
    names = [*order, *sorted(set(labels), key=lambda x: (x == "", x.casefold(), x))]
    categories = list(dict.fromkeys(name or MISSING for name in names))
    return pd.Categorical(labels.replace("", MISSING), categories, is_ordered)


def _merged(texts: pd.Series, name: str) -> tuple[pd.Series, list[str]]:
    """Give labels that differ in case, spacing or Unicode form their commonest spelling.

    Spellings of a gap become blank. But "none" is an answer, and "NA" may be North America: it
    is a gap only beside "n/a", and where the other labels are not such abbreviations.
    """
    spellings = defaultdict(list)
    for text in texts.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        spellings[loosely(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)))].append(text)
    others = [x[0] for key, x in spellings.items() if key not in NO_VALUE]
    is_abbreviated = bool(others) and all(x.isupper() and len(x) <= 5 for x in others)
    is_na_a_gap = bool(spellings.keys() & {"n/a", "#n/a"}) and not is_abbreviated
    gaps = set(NO_VALUE) - {"none", "" if is_na_a_gap else "na"} | {""}
    chosen = {x: "" if key in gaps else found[0] for key, found in spellings.items() for x in found}
    changes = [f"'{x:.40}' as '{y or MISSING:.40}'" for x, y in chosen.items() if x != y]
    notes = [f"In the column '{name}', these spellings are merged: {listing(changes)}."]
    return texts.map(chosen).astype(object), notes if changes else []


def _numbers(texts: pd.Series, name: str) -> pd.Series:
    """None if they are padded like postcodes, which name things and measure nothing."""
    is_code = texts.str.fullmatch(r"0\d{2,}").any()
    return texts[:0] if is_code else read_numbers(texts, name).dropna()


def _in_years(dates: pd.Series) -> pd.Series:
    return dates.dt.year + (dates.dt.day_of_year - 1) / (365 + dates.dt.is_leap_year)


def _date_bins(dates: pd.Series) -> tuple[pd.Series, _Bins]:
    """By the shortest of day, month, quarter and year that gives few enough bins."""
    for unit, most in [("D", 31), ("M", 36), ("Q", _MOST_BINS)]:
        if unit == "D" and (dates.dt.day == 1).all():
            continue
        span = pd.period_range(dates.min(), dates.max(), freq=unit)
        if len(span) <= most and not (dates.dt.day_of_year == 1).all():
            starts, ends = (_in_years(pd.Series(x.start_time)) for x in (span, span + 1))
            bins = zip(span.astype(str), zip(starts, ends, strict=True), strict=True)
            return dates.dt.to_period(unit).astype(str), dict(bins)
    labels, years = _number_bins(dates.dt.year.astype(float))
    return labels, {label: (start, max(end, start + 1)) for label, (start, end) in years.items()}


def _number_bins(numbers: pd.Series) -> tuple[pd.Series, _Bins]:
    """Few values stay as they are. Else the width is 1, 2 or 5 times a power of ten."""
    distinct = np.unique(numbers).tolist()
    if len(distinct) <= _MOST_BINS:
        return numbers.map(cell_text), {cell_text(x): (x, x) for x in distinct}

    def place(value: np.ndarray, width: float) -> np.ndarray:
        return np.floor(np.round(value / width, 9))

    low, high = distinct[0], distinct[-1]
    powers = count(math.floor(math.log10((high - low) / _MOST_BINS)))
    widths = (step * 10.0**power for power in powers for step in (1, 2, 5))
    width = next(x for x in widths if place(high, x) - place(low, x) < _MOST_BINS)
    is_whole = all(value.is_integer() for value in distinct)
    labels = {
        k: f"{k * width:.15g} to "
        + (f"{(k + 1) * width - 1:.15g}" if is_whole else f"<{(k + 1) * width:.15g}")
        for k in range(int(place(low, width)), int(place(high, width)) + 1)
    }
    bins = {label: (k * width, (k + 1) * width) for k, label in labels.items()}
    return pd.Series(place(numbers, width)).map(labels), bins


def _partial(values: pd.Series, bins: _Bins) -> tuple[str, ...]:
    """Find the end bins that the values do not fill, allowing for the usual gap between them."""
    if len(distinct := np.unique(values)) < 2:
        return ()
    gap = np.median(np.diff(distinct))
    slack = 0 if gap == 1 else gap  # a whole year or number covers the step from it to the next
    low, high = distinct[0] - slack, distinct[-1] + gap
    return tuple(
        label
        for label, (start, end) in bins.items()
        if end > start and min(end, high) - max(start, low) < _WHOLE_BIN * (end - start)
    )
