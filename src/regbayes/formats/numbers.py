"""Read a column of text as numbers, with a decimal point or a decimal comma."""

from __future__ import annotations

import math
import warnings

import pandas as pd
import regex

from regbayes.errors import RegBayesError, RegBayesWarning

_CURRENCY = regex.compile(r"\s*\p{Sc}\s*")
_LEDGER_MINUS = regex.compile(r"^(?|\((.+)\)|(.+)-)$")  # (3) and 3-


def read_numbers(texts: pd.Series, column: str) -> pd.Series:
    """Read cells as numbers, with NaN for any other. The index holds row numbers from 0.

    A column has one decimal mark: the one under which more of its cells can be read. So "1,234"
    is settled by a "0,5" or a "2.5" elsewhere in the column, and is refused if nothing settles it.
    """
    spellings = texts.unique().tolist()
    with_point, with_comma = (
        _parse_numbers(spellings, ".", ","),
        _parse_numbers(spellings, ",", "."),
    )
    values = max(with_point, with_comma, key=len)
    if with_point.keys() == with_comma.keys():
        unsettled = [text for text in with_point if with_point[text] != with_comma[text]]
        if with_commas := [text for text in unsettled if "," in text]:
            text = with_commas[0]
            raise RegBayesError(
                f"The column '{column}' has '{text}' in row {texts.index[texts == text][0] + 1}, "
                f"which may be {with_point[text]:.15g} or {with_comma[text]:.15g}. Save the "
                "column without thousands separators and with decimal points, or as .xlsx."
            )
        if unsettled:
            _say_how_read(unsettled[0], values[unsettled[0]], column)
    if percentage := next((text for text in values if text.endswith("%")), None):
        _say_how_read(percentage, values[percentage], column)
    return texts.map(values).astype(float)


def _parse_numbers(spellings: list[str], decimal: str, thousands: str) -> dict[str, float]:
    """Parse the spellings that are numbers under these marks, with at most one currency."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}\s'’][0-9]{{3}})+"
    number = regex.compile(
        rf"([-+−]?)(?=[{decimal}]?[0-9])({whole})?(?:[{decimal}]([0-9]*))?([eE][-+]?[0-9]+)?\s?(%?)"
    )
    currencies = set(regex.findall(r"\p{Sc}", "".join(spellings)))
    values = {}
    for text in spellings:
        bare = _CURRENCY.sub("", text) if len(currencies) == 1 else text
        if match := number.fullmatch(_LEDGER_MINUS.sub(r"-\1", bare)):
            sign, digits, fraction, exponent, percent = match.groups("")
            digits = digits if digits.isdigit() else "".join(filter(str.isdigit, digits))
            value = float(f"{sign.replace('−', '-')}{digits}.{fraction}{exponent}")
            if math.isfinite(value):
                values[text] = value / 100 if percent else value
    return values


def _say_how_read(text: str, value: float, column: str) -> None:
    instead = "" if text.endswith("%") else f", not {text.replace('.', '')}"
    message = f"In the column '{column}', '{text}' is read as {value:.15g}{instead}."
    warnings.warn(message, RegBayesWarning, stacklevel=3)
