"""A column of metadata as groups. Numbers and dates are put in order, and binned if many."""

from __future__ import annotations

import math
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import regex

from regbayes._arrays import union
from regbayes._types import Ints
from regbayes.errors import RegBayesWarning, counted, listing
from regbayes.formats.columns import NO_VALUE, cell_text, loosely
from regbayes.formats.numbers import read_numbers
from regbayes.shares.choices import read_choices
from regbayes.shares.dates import far_from_the_rest, read_dates

MISSING, OTHER_DATES, SMALL = "(missing)", "(other dates)", "(small groups)"
_FEWEST_TO_JUDGE, _TINY = 20, 5
_VERSION, _THOUSANDS = r"[vV]?\d+(?:\.\d+)*(?:[-+ ]?[A-Za-z(][\w.()]*)?", r"\d{1,3}(?:\.\d{3})+"
_OF_VERSIONS = regex.compile(
    r"(?i)versi[oó]n|versão|firmware|(?<![a-z])(?:ver|build|release)(?![a-z])"
)
_MOST_BINS = 30
_WHOLE_BIN = 0.9
_INVISIBLE = regex.compile(r"[\u00ad\u200b\u200e\u200f\u2060\ufeff]")

_Bins: TypeAlias = dict[str, tuple[float, float]]
"""Where each group starts and ends on its scale, in order."""


class Groups(NamedTuple):
    labels: pd.Categorical
    """Each row's group, or all its choices. It is `ordered` if the groups lie along a scale."""
    places: dict[str, float]
    """The middle of each group that lies on the scale; in years, if they are dates."""
    partial: tuple[str, ...] = ()
    """The first or last bin, if the corpus covers only a part of it."""
    is_time: bool = False
    notes: tuple[str, ...] = ()
    """What was merged, and how dates were read."""
    choices: Mapping[str, Sequence[str]] = MappingProxyType({})
    """Where cells list several choices: each choice, with the labels that include it."""
    are_waves: bool = False
    """Are they waves? Each then has its own sample or none, and its figures must not change."""
    asked: Mapping[str, frozenset[str]] = MappingProxyType({})
    """The questions of each wave. Waves that were asked different ones are not compared."""
    parts: Mapping[str, tuple[str, str]] = MappingProxyType({})
    """Where one column is crossed with another: each group's two."""

    @property
    def dtype(self) -> pd.CategoricalDtype:
        """The groups' names in order, as the type of a table's column."""
        return pd.CategoricalDtype(list(self.choices)) if self.choices else self.labels.dtype

    def without_small(self, people: Ints | None = None) -> Groups:
        """Pool the groups that are so small that they could identify someone, and name none.

        With `people`, which numbers each row's respondent, those are counted in place of rows.
        """
        people = np.arange(len(self.labels)) if people is None else people
        sizes = {name: len(np.unique(people[rows])) for name, rows in self.members().items()}
        small = {x for x, n in sizes.items() if n < _TINY and x not in (*self.places, MISSING)}
        notes = (f"Groups of under {_TINY} rows are pooled.",) * bool(small)
        if self.parts and small:
            parts = {name: x for name, x in self.parts.items() if name not in small}
            self = self._replace(parts=parts | {SMALL: (SMALL, SMALL)})
        if self.choices:
            pooled = {SMALL: sorted({x for name in small for x in self.choices[name]})}
            kept = {name: own for name, own in self.choices.items() if name not in small}
            return self._replace(choices=kept | (pooled if small else {}), notes=notes)
        labels = self.labels.add_categories([SMALL] * bool(small))
        labels = labels.remove_categories(list(small)).fillna(SMALL) if small else labels
        return self._replace(labels=labels, notes=notes)

    def members(self) -> dict[str, Ints]:
        """The rows of each group that has any, in order. Choices overlap."""
        codes, names = self.labels.codes, self.labels.categories
        order = np.argsort(codes, kind="stable")
        parts = np.split(order, codes[order].searchsorted(range(len(names))))[1:]
        rows: dict[str, Ints] = dict(zip(names, parts, strict=True))
        if self.choices:
            rows = {name: union(*map(rows.__getitem__, own)) for name, own in self.choices.items()}
        return {name: own for name, own in rows.items() if len(own)}


def one_group(name: str, n_documents: int) -> Groups:
    return Groups(pd.Categorical.from_codes(np.zeros(n_documents, np.int8), [name]), {})


def waves_as_groups(waves: Ints, names: Sequence[str]) -> Groups:
    """Make a group of each wave. `waves` has each row's position in `names`."""
    labels = pd.Categorical.from_codes(waves, list(names), ordered=True)
    return Groups(labels, {x: float(k) for k, x in enumerate(names)}, are_waves=True)


def in_order_given(column: pd.Series) -> Groups:
    """Take the labels as they are, in the order of the rows, or else of their numbers."""
    texts = pd.Series([cell_text(cell).strip() for cell in column], dtype=object)
    order = [x for x in texts.unique() if x]
    if all(regex.fullmatch(r"\p{L}?[0-9]{1,9}", x) for x in order):
        order.sort(key=lambda x: (x.rstrip("0123456789"), len(x), x))
    return Groups(_categorical(texts, order, False), {})


def crossed(outer: Groups, inner: Groups) -> Groups:
    """Divide each group of one column by those of another, as in "North / Women"."""
    names = [list(x.dtype.categories) for x in (outer, inner)]
    parts = {f"{a} / {b}": (a, b) for a in names[0] for b in names[1]}
    pairs = [f"{a} / {b}" for a, b in zip(outer.labels, inner.labels, strict=True)]
    found = set(pairs)
    choices = {
        name: own
        for name, (a, b) in parts.items()
        if (
            own := [
                pair
                for x in outer.choices.get(a, [a])
                for y in inner.choices.get(b, [b])
                if (pair := f"{x} / {y}") in found
            ]
        )
    }
    parts = {name: parts[name] for name in choices}
    if outer.choices or inner.choices:
        return Groups(pd.Categorical(pairs), {}, choices=choices, parts=parts)
    return Groups(pd.Categorical(pairs, list(parts)), {}, parts=parts)


def read_groups(column: pd.Series) -> Groups:
    """Read each row's group as text, and warn of whatever was merged or guessed.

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
        is_placeholder, is_far = far_from_the_rest(dates)
        notes += _notes_on_far_dates(filled, is_placeholder, is_far, name)
        labels, bins = _date_bins(near := dates[~is_placeholder & ~is_far])
        labels = labels.combine_first(is_far.map({True: OTHER_DATES, False: ""}))
        values = _in_years(near)
    elif choices := read_choices(filled):
        return _noted(_by_choices(texts, choices, name), name)
    elif versions := _versions(filled, name):
        places = {version: float(k) for k, version in enumerate(versions)}
        labels = texts.where(texts.index.isin(filled.index), "")
        return _noted(Groups(_categorical(labels, versions, True), places), name)
    elif len(values := _numbers(filled, name)) > len(filled) / 2:
        labels, bins = _number_bins(values)
    else:
        labels, notes = _merged(texts, name)
        return _noted(Groups(_categorical(labels, [], False), {}, notes=tuple(notes)), name)
    strays, merges = _merged(filled.drop(labels.index), name)
    labels = labels.astype(object).combine_first(strays).reindex(texts.index, fill_value="")
    places = {label: (start + end) / 2 for label, (start, end) in bins.items()}
    categorical, partial = _categorical(labels, list(bins), True), _partial(values, bins)
    return _noted(Groups(categorical, places, partial, is_time, (*notes, *merges)), name)


def _noted(groups: Groups, name: str) -> Groups:
    """Warn of the groups' notes, and of one group or too many to compare."""
    sizes, notes = np.array([len(x) for x in groups.members().values()]), groups.notes
    if len(sizes) == 1 and sizes[0] >= _FEWEST_TO_JUDGE:
        notes += (f"The column '{name}' has only one group, so there is nothing to compare.",)
    elif len(sizes) >= _FEWEST_TO_JUDGE and 2 * sizes[sizes < _TINY].sum() > sizes.sum():
        notes += (
            f"The column '{name}' makes {len(sizes):,} groups of {len(groups.labels):,} rows, "
            "too small for their shares to mean much. Group by a column with fewer values.",
        )
    for note in notes:
        warnings.warn(note, RegBayesWarning, stacklevel=3)
    return groups._replace(notes=notes)


def _notes_on_far_dates(
    texts: pd.Series, is_placeholder: pd.Series, is_far: pd.Series, name: str
) -> list[str]:
    return [
        f"In the column '{name}', dates far from the others, such as '{texts[marked.idxmax()]}', "
        f"are in the group {group}. They are on {counted(int(marked.sum()), 'row')}."
        for marked, group in ((is_placeholder, MISSING), (is_far, OTHER_DATES))
        if marked.any()
    ]


def _by_choices(texts: pd.Series, choices: dict[str, list[str]], name: str) -> Groups:
    written = pd.Series([x for own in choices.values() for x in own], dtype=object)
    merged, notes = _merged(written, name)
    spelling = dict(zip(written, merged, strict=True))
    own = {cell: sorted({spelling[x] for x in parts} - {""}) for cell, parts in choices.items()}
    labels = texts.map({cell: "; ".join(parts) for cell, parts in own.items()}).fillna("")
    including = defaultdict(set)
    for parts in own.values():
        for part in parts:
            including[part].add("; ".join(parts))
    groups = {x: sorted(including[x]) for x in sorted(including, key=str.casefold)}
    groups |= {MISSING: [MISSING]} if (labels == "").any() else {}
    notes.append(
        f"The column '{name}' lists several choices in a cell, so its groups overlap: a row "
        "counts for each of its choices."
    )
    return Groups(_categorical(labels, [], False), {}, notes=tuple(notes), choices=groups)


def _versions(texts: pd.Series, name: str) -> list[str]:
    """Sort the cells as version numbers, if most of them are, so that 2.10 comes after 2.9.

    They are if the column's name says so, if some have a third part, or if as numbers two of them
    would be the same, as 2.1 and 2.10 would.
    """
    found = texts[texts.str.fullmatch(_VERSION)]
    versions = found.unique().tolist()
    decimals = [x for x in versions if regex.fullmatch(r"\d+\.\d*[1-9]\d*", x)]
    is_plain = _OF_VERSIONS.search(name) or len(set(map(float, decimals))) < len(decimals)
    is_dotted = any(x.count(".") > 1 and not regex.fullmatch(_THOUSANDS, x) for x in versions)
    if len(found) <= len(texts) / 2 or not (is_plain or is_dotted):
        return []
    return sorted(versions, key=lambda x: (list(map(int, regex.findall(r"\d+", x))), x))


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
    """Read the cells as numbers, or return none if any has a leading zero, as postcodes do."""
    is_code = texts.str.fullmatch(r"0\d{2,}").any()
    return texts[:0] if is_code else read_numbers(texts, name).dropna()


def _in_years(dates: pd.Series) -> pd.Series:
    return dates.dt.year + (dates.dt.day_of_year - 1) / (365 + dates.dt.is_leap_year)


def _date_bins(dates: pd.Series) -> tuple[pd.Series, _Bins]:
    """Bin dates by the shortest of day, month, quarter and year that gives few enough bins."""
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
    """Bin numbers at a width of 1, 2 or 5 times a power of ten, unless there are few values."""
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
