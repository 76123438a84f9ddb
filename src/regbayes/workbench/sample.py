"""The random sample: the rows that were drawn, in their random order, with their chances."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.errors import RegBayesError
from regbayes.hand_codes.draws import draw_label
from regbayes.shares.sampling import draw_at_random
from regbayes.workbench.database import Database


class Drawn(NamedTuple):
    row: int
    probability: float
    draw: str
    """As in the column of that name in a sheet."""


class Sample:
    def __init__(self, database: Database, n_rows: int) -> None:
        self._database, self._n_rows = database, n_rows
        self._read()

    def draw(self, is_open: Bools, n: int, strata: Ints | None) -> None:
        """Add `n` of the open rows that were not drawn before."""
        with self._database.lock:
            draw = draw_at_random(is_open & ~self.is_drawn, n, np.random.default_rng(), strata)
            if not len(draw.rows):
                raise RegBayesError("No document is left to draw: each is coded, drawn or blank.")
            self.add(labelled(draw.rows.tolist(), draw.probability.tolist(), secrets.token_hex(3)))

    def add(self, drawn: Sequence[Drawn]) -> None:
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO sample VALUES (NULL, ?, ?, ?)", drawn)
        self._read()

    def _read(self) -> None:
        query = "SELECT row, probability, draw FROM sample ORDER BY number"
        self.drawn = [Drawn(*x) for x in self._database.rows(query)]
        self.rows = list(dict.fromkeys(x.row for x in self.drawn))
        self.is_drawn = np.isin(np.arange(self._n_rows), self.rows)


def labelled(rows: Sequence[int], probabilities: Sequence[float], name: str) -> list[Drawn]:
    """Make rows one sheet, in this order."""
    return [
        Drawn(row, probability, draw_label(f"sheet {name}", place, len(rows)))
        for place, (row, probability) in enumerate(zip(rows, probabilities, strict=True), 1)
    ]
