"""Which documents pass a test on a column.

The test's value decides how cells are read: as numbers, or as text. A blank cell passes no test,
and a cell that holds a list passes if any item does.
"""

from __future__ import annotations

import operator
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import regex

from regbayes._types import Bools
from regbayes.errors import did_you_mean, listing
from regbayes.formats.columns import NO_VALUE, cell_text, column_position
from regbayes.formats.numbers import read_numbers
from regbayes.logic.formulas import Meta
from regbayes.logic.mistakes import Mistake

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LOOKALIKES = str.maketrans("’\u00a0", "' ")
_ISO_DATE = r"[0-9]{4}-[0-9]{2}"
_LOCAL_DATE = regex.compile(r"[0-9]{1,2}([./-])[0-9]{1,2}\1[0-9]{2}")


def documents_passing(test: Meta, metadata: pd.DataFrame) -> Bools:
    cells = find_column(test.column, metadata)[~metadata.index.duplicated()].explode().dropna()
    texts = cells.astype(object).map(_as_text).astype(object)
    texts = texts[texts != ""]
    negated = test.operator in ("!=", "not in")
    passed = np.zeros(len(metadata), dtype=bool)
    present = passed.copy()
    for value in test.values:
        read = _texts(texts, test, value) if isinstance(value, str) else _numbers(texts, test)
        compare = _ORDER.get(test.operator, operator.eq)
        expected = _as_text(value) if isinstance(value, str) else value
        passed |= metadata.index.isin(read.index[compare(read, expected).to_numpy(dtype=bool)])
        present |= metadata.index.isin(read.index)
    return present & ~passed if negated else passed


def find_column(name: str, metadata: pd.DataFrame) -> pd.Series:
    if (place := column_position(name, metadata.columns)) is not None:
        return metadata.iloc[:, place]
    names = [str(column) for column in metadata.columns]
    known = f"The documents have {listing(names)}." if names else "The documents have no metadata."
    raise Mistake(f"This rule needs one column '{name}'. {known}{did_you_mean(name, names)}", name)


def _as_text(cell: Any) -> str:
    text = unicodedata.normalize("NFC", cell_text(cell)).translate(_LOOKALIKES).strip()
    return text.lower() if text.lower() in ("true", "false") else text


def _numbers(texts: pd.Series, test: Meta) -> pd.Series:
    texts = texts[[text.lower() not in NO_VALUE for text in texts]]
    numbers = read_numbers(texts.replace({"true": "1", "false": "0"}), test.column)
    _refuse(texts[numbers.isna()], test, "a plain number such as 1990 or 0.5")
    return numbers


def _texts(texts: pd.Series, test: Meta, value: str) -> pd.Series:
    if regex.match(_ISO_DATE, value) and (test.operator in _ORDER or _has_dates(texts)):
        texts = texts[[text.lower() not in NO_VALUE for text in texts]]
        other = [not regex.match(_ISO_DATE, text) for text in texts]
        _refuse(texts[other], test, "a date written as 2024-01-31")
    return texts


def _has_dates(texts: pd.Series) -> bool:
    """Does a cell hold a date such as 31/01/2024, which would equal no date in a rule?"""
    return any(map(_LOCAL_DATE.match, texts.unique()))


def _refuse(unreadable: pd.Series, test: Meta, wanted: str) -> None:
    if len(unreadable):
        raise Mistake(
            f"This test needs {wanted} in the column '{test.column}', but row "
            f"{unreadable.index[0] + 1} has '{unreadable.iloc[0]}'. Mend the column, or compare "
            "it with text in double quotes.",
            test.column,
        )
