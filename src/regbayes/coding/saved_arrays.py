"""Put the arrays of a coder's parts into a model file, and take them out again with checks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from regbayes.coding.linear_head import LinearHead
from regbayes.coding.subject.mixture import Mixture
from regbayes.store.saved import Archive

BOUNDED = (-1e12, 1e12)  # so that products of three stay finite in float32


def arrays_of(path: str, thing: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the arrays of nested named tuples, each with the path of its fields' names."""
    if isinstance(thing, np.ndarray):
        yield path, thing
    elif isinstance(thing, dict) or hasattr(thing, "_asdict"):
        for name, part in (thing if isinstance(thing, dict) else thing._asdict()).items():
            yield from arrays_of(f"{path}/{name}", part)


def floats(
    archive: Archive, name: str, *shape: int | str, within: tuple[float, float] = BOUNDED
) -> Any:
    return archive.array(name, *shape, within=within, dtype=np.float32)


def sorted_keys(archive: Archive, name: str) -> Any:
    keys = archive.array(name, None, dtype=np.int64)
    if (keys[1:] <= keys[:-1]).any():
        raise ValueError(f"'{name}' is not in order")
    return keys


def restore_mixture(archive: Archive, path: str, size: int, n_classes: int) -> Mixture:
    return Mixture(
        floats(archive, f"{path}/importance", size),
        floats(archive, f"{path}/log_profile", size, n_classes),
        archive.array(f"{path}/log_prior", n_classes, within=BOUNDED),
    )


def restore_linear_head(
    archive: Archive, path: str, n_dense: int | str, n_outputs: int, least_rarity: float = 1e-3
) -> LinearHead:
    keys = sorted_keys(archive, f"{path}/keys")
    return LinearHead(
        keys,
        floats(archive, f"{path}/rarity", len(keys) + 1, within=(least_rarity, 1e3)),
        floats(archive, f"{path}/by_term", len(keys), n_outputs),
        floats(archive, f"{path}/by_dense", n_dense, n_outputs),
    )
