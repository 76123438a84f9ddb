"""Read a column of dates as people and spreadsheets write them."""

from __future__ import annotations

import warnings
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import regex

from regbayes.errors import RegBayesError, RegBayesWarning

_ISO = r"^(?P<year>\d{4})[-/](?P<month>\d{1,2})(?:[-/](?P<day>\d{1,2})(?:[T ,].*)?)?$"
_YEAR_FIRST = [
    r"^(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)(?:[t ]?\d{4}.*)?$",
    r"^(?P<year>(?:19|20)\d\d) ?[.年년] ?(?P<month>\d\d?) ?[.月월] ?(?P<day>\d\d?)(?:\D.*)?$",
]
_LOCAL = r"^(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?:,? .*)?$"
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: k for k, name in enumerate(_NAMES.split(), 1) for n in (3, 4, 9)}
_DAY, _MONTH = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?"
_WEEKDAY, _TIME = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?", r"(?:,? (?:at )?\d+:\d.*)?"
_WORDED = [
    rf"^{_WEEKDAY}{_DAY}[ /-]?{_MONTH},?[ /-]?(?P<year>\d{{4}}|\d{{2}}){_TIME}$",
    rf"^{_WEEKDAY}{_MONTH}[ /-]{_DAY},?[ /-](?P<year>\d{{4}}|\d{{2}}){_TIME}$",
    rf"^{_MONTH},?[ /-](?P<year>\d{{4}})$",
]
_MONTH_AND_NUMBER = rf"^{_MONTH}[ -]\d{{2}}$"
_SERIAL = r"[2-5]\d{4}(?:[.,]\d+)?"  # the years 1954 to 2064
_UNIX = r"\d{9,10}(?:\d{3}){0,3}(?:\.\d+)?"  # in seconds, or thousandths of those and so on
_LIKELY_UNIX = 1.1e9, 2.1e9  # seconds: the years 2005 to 2036
_TIME_OF_DAY = r"\d{1,2}(?:[:h.]\d\d){1,2}(?:\.\d+)?(?: ?(?:gmt|utc)?[-+]\d\d?:?(?:\d\d)?)?"
_LANGUAGES = "en de fr es pt it nl sv da nb fi pl ro hu tr id ca el ru uk cs"
_MOST_WORDS = 10
_FIRST_YEAR, _LAST_YEAR = 1678, 2261  # that every version of pandas can hold
_OF_DATES = regex.compile(
    r"(?:^|[^a-z])(?:date|datum|fecha|day|week|month|timestamp|datetime|created|submitted"
    r"|received|posted|time)(?:$|[^a-z])"
)


def read_dates(texts: pd.Series, name: str) -> tuple[pd.Series, list[str]]:
    """Return the days that the cells name, whatever their time zone, and notes on how.

    Nothing is returned unless most of the cells are dates.
    """
    counts = texts.value_counts()
    if 2 * counts[counts.index.str.contains(r"\d")].sum() <= len(texts):
        return texts[:0], []
    lower = texts.str.lower()
    parts = texts.str.extract(_ISO).astype(float)
    for pattern in _YEAR_FIRST:
        parts.update(lower.str.extract(pattern).dropna().astype(float))
    for pattern in _WORDED:
        worded = lower.str.extract(pattern)
        worded["month"] = worded.month.map(_MONTHS)
        parts.update(worded.dropna().astype(float))
    local = texts.str.extract(_LOCAL).dropna()
    if local[3].str.len().eq(2).all() and local[1].eq(".").all() and not _is_of_dates(name):
        local = local[:0]  # 1.2.10 is as likely a version
    is_left = parts.year.isna() & ~texts.index.isin(local.index)
    parts.update(_unix_times(texts[is_left], name))
    parts.update(_in_any_language(lower[is_left]))
    n_written = parts.year.count() + len(local)
    serials = texts[texts.str.fullmatch(_SERIAL)]
    is_all_dates = n_written + len(serials) >= 0.9 * len(texts)
    if not (n_written > len(texts) / 2 or (is_all_dates and (n_written or _is_of_dates(name)))):
        _warn_of_months_without_years(texts, lower, name)
        return texts[:0], []

    notes = []
    if len(local):
        parts.update(_day_and_month(local, texts, name))
    parts = parts.dropna(subset="year").fillna(1).astype(int)
    is_short = (parts.year < 100) & ~texts[parts.index].str.match(_ISO)
    parts["year"] += is_short * (2000 - 100 * (parts.year >= 69))
    parts["year"] = parts.year.clip(_FIRST_YEAR, _LAST_YEAR)  # such are placeholders
    dates = pd.to_datetime(parts, errors="coerce").dropna() if len(parts) else texts[:0]
    if len(serials):
        days = pd.to_datetime(serials.str[:5].astype(int), unit="D", origin="1899-12-30")
        dates = pd.concat([dates, days]) if len(dates) else days
        notes.append(
            f"In the column '{name}', numbers such as {serials.iloc[0]} are read as Excel's "
            f"dates: that one is {days.iloc[0]:%Y-%m-%d}."
        )
    if len(
        other := dates.index.difference(serials.index).difference(
            texts.index[texts.str.match(_ISO)]
        )
    ):
        notes.append(
            f"In the column '{name}', dates such as '{texts[other[0]]}' are read as "
            f"{dates[other[0]]:%Y-%m-%d}."
        )
    return dates, notes


def far_from_the_rest(dates: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Mark the placeholders, such as 1900-01-01, and the few other dates that lie far out."""
    year = dates.dt.year
    is_epoch = dates.between("1969-12-31", "1970-01-01")
    is_suspect = (year <= 1904) | (year >= 2099) | is_epoch
    usual = year if is_suspect.mean() > 0.9 else year[~is_suspect]
    low, high = usual.quantile(0.05, "lower"), usual.quantile(0.95, "higher")
    margin = 2 + 2 * (high - low)
    is_far = ~year.between(low - margin, high + margin)
    return is_far & is_suspect, is_far & ~is_suspect


def _unix_times(texts: pd.Series, name: str) -> pd.DataFrame:
    """Read Unix times as days in UTC.

    Unless the column's name says that they are dates, they must be recent and, unlike account
    numbers, mostly different.
    """
    numbers = texts[texts.str.fullmatch(_UNIX)].astype(float)
    seconds = numbers / 1000 ** ((np.log10(numbers.clip(lower=1e9)) - 9) // 3)
    is_varied = 2 * seconds.nunique() > max(len(seconds), 20) or (seconds % 3600 == 0).all()
    is_named = _is_of_dates(name) and seconds.max() < 4e9
    if not (is_named or (is_varied and seconds.between(*_LIKELY_UNIX).all())):
        seconds = seconds[:0]
    days = pd.to_datetime(seconds, unit="s").dt
    return pd.DataFrame({"year": days.year, "month": days.month, "day": days.day}, dtype=float)


def _in_any_language(lower: pd.Series) -> pd.DataFrame:
    """Read dates that are written out, as in "Mittwoch, 1. Januar 2025 um 09:00 MEZ"."""
    worded = lower[lower.str.contains(r"^(?=.{8,100}$)(?=.*\d{4}).*[^\W\d]{3}")]
    worded = worded.str.replace(_TIME_OF_DAY, " ", regex=True)
    found = {text: day for text in worded.unique() if (day := _written_out(text))}
    days = worded[worded.isin(found)]
    return pd.DataFrame([found[x] for x in days], days.index, ["year", "month", "day"], float)


def _written_out(text: str) -> tuple[int, int, int] | None:
    words, numbers = regex.findall(r"\p{L}+", text), sorted(regex.findall(r"\d+", text), key=len)
    if len(words) > _MOST_WORDS or [len(x) for x in numbers] not in ([4], [1, 4], [2, 4]):
        return None
    months = [month for word in words if (month := _months_by_name().get(word))]
    if not months or (len(numbers) == 1 and len(words) > 2):
        return None
    day = int(numbers[0]) if len(numbers) == 2 else 1
    return int(numbers[-1]), months[-1], day  # a weekday comes first, and "mar" is also Tuesday


@cache
def _months_by_name() -> dict[str, int]:
    """Map months' names to their numbers. Where languages differ, the first one decides."""
    from babel.dates import get_month_names

    return {
        word: month
        for language in reversed(_LANGUAGES.split())
        for names in product(("wide", "abbreviated"), ("format", "stand-alone"))
        for month, name in get_month_names(*names, language).items()
        for word in regex.findall(r"\p{L}{3,}", name.lower())
    }


def _is_of_dates(name: str) -> bool:
    return _OF_DATES.search(regex.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) is not None


def _day_and_month(local: pd.DataFrame, texts: pd.Series, name: str) -> pd.DataFrame:
    first, second, year = (local[k].astype(float) for k in (0, 2, 3))
    is_day_first = (first > 12).any() or (local[1] == ".").all()
    if is_day_first == (second > 12).any() and (first != second).any():
        raise RegBayesError(
            f"The column '{name}' has dates such as '{texts[(first != second).idxmax()]}', and "
            "does not show whether the day or the month comes first. Write them as 2024-01-31."
        )
    day, month = (first, second) if is_day_first else (second, first)
    return pd.DataFrame({"year": year, "month": month, "day": day})


def _warn_of_months_without_years(texts: pd.Series, lower: pd.Series, name: str) -> None:
    unclear = texts[lower.str.extract(_MONTH_AND_NUMBER).month.isin(_MONTHS)]
    if len(unclear) > len(texts) / 2:
        warnings.warn(
            f"The column '{name}' has dates such as '{unclear.iloc[0]}', whose number may be a "
            "day or a year, so they are taken as names. Write them as 2024-01 or 2024-01-31.",
            RegBayesWarning,
            stacklevel=2,
        )
