"""Give columns of text their types again, where that loses nothing."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from itertools import product

import pandas as pd

from regbayes.formats.columns import NO_VALUE, cell_text
from regbayes.formats.numbers import read_numbers

_PLAIN_NUMBER = r"-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+][0-9][0-9]?)?"
"""One with leading zeros or more digits is a name, which would change as a number."""
_GAPS = set(NO_VALUE) - {"none"}
_TIME = r"(?:[T ][0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?(?: [AP]M)?)?"
_YEAR = "(?:19|20)[0-9]{2}"
_ISO = rf"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}{_TIME}"
_LOCAL = rf"(?=.*{_YEAR})[0-9]{{1,4}}[-./ ][0-9A-Za-z]{{1,9}}[-./ ][0-9]{{1,4}}{_TIME}"
_DAYS = "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%d %B %Y"
_TIMES = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"


def with_types(
    table: pd.DataFrame, texts: Collection[str] = ("id",), numbers: Collection[str] = ()
) -> pd.DataFrame:
    """Convert each column of text that holds only numbers, or only dates.

    Args:
        texts: the columns that stay as they are.
        numbers: those that are known to be measures, and so may have decimal commas.
    """
    table = table.copy()
    for place, (name, cells) in enumerate(list(table.items())):
        if not pd.api.types.is_numeric_dtype(cells):
            cells = cells.map(cell_text).astype(object)
            table.isetitem(place, cells if name in texts else _typed(cells, name in numbers))
    return table


def _typed(cells: pd.Series, is_measure: bool) -> pd.Series:
    filled = cells.str.strip()[lambda x: ~x.str.lower().isin(_GAPS)]
    if filled.empty:
        return cells if cells.any() else pd.Series(float("nan"), cells.index)
    if is_measure:
        with warnings.catch_warnings(action="ignore"):  # the fit has said how they are read
            values = read_numbers(filled, str(cells.name))
    else:
        values = _numbers(filled) if filled.str.fullmatch(_PLAIN_NUMBER).all() else _dates(filled)
    return cells if values is None or values.isna().any() else values.reindex(cells.index)


def _numbers(texts: pd.Series) -> pd.Series | None:
    """Convert texts to numbers. Return None for versions, where 2.1 is not 2.10."""
    values, is_decimal = texts.astype(float), texts.str.contains(r"\.0*[1-9]")
    return values if values[is_decimal].nunique() == texts[is_decimal].nunique() else None


def _dates(texts: pd.Series) -> pd.Series | None:
    """Convert texts to dates. Return None if any is no date, or day and month could be swapped."""
    if texts.str.fullmatch(_ISO).all():
        return pd.to_datetime(texts, format="ISO8601", errors="coerce")
    if not texts.str.fullmatch(_LOCAL).all():
        return None
    tried = (
        pd.to_datetime(texts, format=x + y, errors="coerce") for x, y in product(_DAYS, _TIMES)
    )
    found = [x for x in tried if x.notna().all()]
    return found[0] if found and found[0].equals(found[-1]) else None
