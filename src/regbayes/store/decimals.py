"""Write rows of numbers as text, to seven digits. Python's own formatting is many times slower."""

from __future__ import annotations

import math

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.runtime.jit import jit_when_needed

_DIGITS, _MOST_PLACES = 7, 300
_POWERS_OF_TEN = 10.0 ** np.arange(_MOST_PLACES + 1)
_TEN = np.uint64(10)  # unsigned numbers divide more quickly
_LARGE = 1e15  # Python writes the numbers from here on
_WIDEST = 18  # characters, with the comma
_MOST_ZEROS = 4  # after the point. A smaller number gets an exponent.
_ZERO, _MINUS, _POINT, _EXPONENT, _COMMA, _END, _PERCENT, _BYTES = b"0-.e,\n%b"


def decimal_rows(values: Floats) -> list[bytes]:
    """Each row's numbers with commas between them, and a blank for NaN."""
    values = np.ascontiguousarray(values, float)
    letters = np.empty(_WIDEST * values.size + len(values), np.uint8)
    text = letters[: _write(values, _POWERS_OF_TEN, letters)].tobytes()
    if large := values[np.abs(values) >= _LARGE].tolist():
        text %= tuple(repr(x).removesuffix(".0").replace("+", "").encode() for x in large)
    return text.split(b"\n")[:-1]


@jit_when_needed(lambda values, *_: 4 * values.size)
def _write(values: Floats, powers: Floats, letters: Ints) -> int:
    """Fill `letters`, with `%b` for a large number, and return how many were used."""
    at = 0
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            if column:
                letters[at] = _COMMA
                at += 1
            size = abs(values[row, column])
            if size >= _LARGE:
                letters[at], letters[at + 1] = _PERCENT, _BYTES
                at += 2
            if not size < _LARGE:
                continue
            if values[row, column] < 0:
                letters[at] = _MINUS
                at += 1
            if size == 0 or size == 1:
                letters[at] = _ZERO + int(size)
                at += 1
                continue

            # The number is `digits` over ten to the power of `places`.
            places = min(max(_DIGITS - 1 - math.floor(math.log10(size)), 0), _MOST_PLACES)
            digits = np.uint64(np.rint(size * powers[places]))
            while places and digits % _TEN == 0:
                digits, places = digits // _TEN, places - 1
            n_digits = 1
            while digits >= powers[n_digits]:
                n_digits += 1
            exponent = 0
            if places - n_digits > _MOST_ZEROS:
                exponent, places = places - n_digits + 1, n_digits - 1

            end = at + max(n_digits, places + 1) + int(places > 0)
            point = end - places - 1 if places else -1
            for place in range(end - 1, at - 1, -1):
                if place == point:
                    letters[place] = _POINT
                else:
                    letters[place], digits = _ZERO + np.uint8(digits % _TEN), digits // _TEN
            at = end
            if exponent:
                letters[at], letters[at + 1] = _EXPONENT, _MINUS
                at += 2
                for unit in (100, 10, 1):
                    if exponent >= unit:
                        letters[at] = _ZERO + exponent // unit % 10
                        at += 1
        letters[at] = _END
        at += 1
    return at
