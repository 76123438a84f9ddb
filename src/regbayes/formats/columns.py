"""Find a column by name, and read a cell as text."""

import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import pandas as pd

NO_VALUE = ("", "na", "n/a", "nan", "<na>", "null", "none", "#n/a", ".", "-")
"""How a column of numbers may spell a gap, in lower case."""
BOOLEANS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "x"], 1.0),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n"], 0.0),
}


def column_position(name: str, columns: Iterable[Any]) -> int | None:
    """Find the one column of this name, or else the one that differs only in case or spacing."""
    names = [str(column) for column in columns]
    for form in (str, loosely):
        places = [place for place, other in enumerate(names) if form(other) == form(name)]
        if len(places) == 1:
            return places[0]
    return None


def column_named(name: str, columns: Iterable[Any], other_names: Mapping[str, str]) -> str | None:
    """Return the one column that has this name, or else this second name."""
    names = [str(column) for column in columns]
    place = column_position(name, names)
    if place is None and loosely(name) not in map(loosely, names):
        place = column_position(name, (other_names.get(x, x) for x in names))
    return None if place is None else names[place]


def loosely(name: str) -> str:
    """Normalise a name's case, spacing and accents' encoding, to compare it with others."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def cell_text(cell: Any) -> str:
    """Write a cell as a spreadsheet shows it: 1990 for 1990.0, and a date without its midnight."""
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, date):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, float):
        if 1e16 <= cell < 1e21:  # a long id, which Python would write with an exponent
            return f"{Decimal(str(cell)):f}"
        return "" if cell != cell else str(cell).removesuffix(".0")
    return str(cell)
