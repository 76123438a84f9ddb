"""A model's header and arrays, and the checked ways to take something out of them.

Kernels trust their indices, so an estimator restores itself only through these methods. Each
raises a `ValueError` that names what is wrong.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Size = Annotated[int, msgspec.Meta(ge=1, lt=2**53)]
Label = str | int | float | bool

ANY, NOT_NEGATIVE = (-math.inf, math.inf), (0, math.inf)
POSITIVE = (sys.float_info.min, math.inf)
MODERATE = (-1e30, 1e30)  # so that sums of products stay finite, even in float32
PROBABILITY = (sys.float_info.min, 1 + 1e-9)


class Stored(NamedTuple):
    """The axes, range and type that a saved array must have."""

    axes: str
    """Its lengths, as in "K+1 D": see `Archive.array`."""
    within: tuple[float, float] = ANY
    dtype: Any = np.float64


@dataclass(frozen=True)
class Archive:
    header: dict[str, Any]
    arrays: Mapping[str, np.ndarray]
    sizes: dict[str, int] = field(default_factory=dict)
    """The length of each named axis that is known so far."""

    def value(self, key: str, kind: Any) -> Any:
        """An entry of the header, which must be of this type, such as `list[str] | None`."""
        return checked(key, self.header[key], kind)

    def distinct(self, key: str, kind: Any = str, at_least: int = 1) -> list[Any]:
        """Read an entry of the header that lists distinct values, each of this type."""
        items = self.value(key, list[kind])
        if len(set(items)) != len(items) or len(items) < at_least:
            raise ValueError(f"'{key}' has too few entries, or the same one twice")
        return items

    def array(
        self,
        name: str,
        *shape: int | str | None,
        within: tuple[float, float] = ANY,
        dtype: Any = np.float64,
    ) -> Any:
        """Return a C-ordered copy of an array, once its shape is checked, and its numbers' range.

        An axis is a length; None for any; a name such as "K", whose first use fixes it in `sizes`,
        at 1 or more unless it is written "K?"; or a sum of known ones, such as "K+1".
        """
        array = self.arrays[name]
        if array.ndim != len(shape) or not all(map(self._fits, shape, array.shape)):
            raise ValueError(f"the array '{name}' has the wrong shape, {array.shape}")
        if array.dtype.kind != np.dtype(dtype).kind:
            raise ValueError(f"the array '{name}' has the wrong type, {array.dtype}")
        with np.errstate(over="ignore", invalid="ignore"):
            copy = np.array(array, dtype=dtype, order="C")
        for extreme in (array.min(), array.max(), copy.min(), copy.max()) if array.size else ():
            if not (math.isfinite(extreme) and within[0] <= float(extreme) <= within[1]):
                raise ValueError(f"the array '{name}' holds {extreme}, which is out of range")
        return copy

    def _fits(self, axis: int | str | None, length: int) -> bool:
        if not isinstance(axis, str):
            return axis in (None, length)
        if (name := axis.removesuffix("?")).isidentifier() and name not in self.sizes:
            self.sizes[name] = length
            return length > 0 or axis.endswith("?")
        return length == sum(int(x) if x.isdigit() else self.sizes[x] for x in name.split("+"))


def checked(name: str, value: Any, kind: Any) -> Any:
    """Convert a value from JSON to this type, or raise a `ValueError`."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"in '{name}': {error}") from None
