"""Read a column of dates as people and spreadsheets write them."""

from __future__ import annotations

import warnings

import pandas as pd
import regex

from regbayes.errors import RegBayesError, RegBayesWarning

_ISO = r"^(?P<year>\d{4})[-/](?P<month>\d{1,2})(?:[-/](?P<day>\d{1,2})(?:[T ].*)?)?$"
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
_OF_DATES = regex.compile(
    r"(?:^|[^a-z])(?:date|datum|fecha|day|week|month|timestamp|datetime|created|submitted"
    r"|received|posted)(?:$|[^a-z])"
)


def read_dates(texts: pd.Series, name: str) -> tuple[pd.Series, list[str]]:
    """Return the days that the cells name, whatever their time zone, and notes on how.

    Nothing is returned unless most of the cells are dates.
    """
    lower = texts.str.lower()
    parts = texts.str.extract(_ISO).astype(float)
    for pattern in _WORDED:
        worded = lower.str.extract(pattern)
        worded["month"] = worded.month.map(_MONTHS)
        parts.update(worded.dropna().astype(float))
    local = texts.str.extract(_LOCAL).dropna()
    if local[3].str.len().eq(2).all() and local[1].eq(".").all() and not _is_of_dates(name):
        local = local[:0]  # 1.2.10 is as likely a version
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
    parts["year"] += 2000 * (parts.year < 100) - 100 * parts.year.between(69, 99)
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
