"""The random sample: the rows that were drawn, in their random order, with their chances."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.errors import RegBayesError
from regbayes.hand_codes.draws import as_sheet
from regbayes.hand_codes.record import Drawn
from regbayes.shares.sampling import draw_at_random
from regbayes.workbench.database import Database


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
            pairs = zip(draw.rows.tolist(), draw.probability.tolist(), strict=True)
            self.add(as_sheet([Drawn(row, probability, "") for row, probability in pairs]))

    def add(self, drawn: Sequence[Drawn]) -> None:
        with self._database.transaction() as sql:
            insert = "INSERT OR IGNORE INTO sample VALUES (NULL, ?, ?, ?)"
            sql.executemany(insert, [x[:3] for x in drawn])
        self._read()

    def _read(self) -> None:
        query = "SELECT row, probability, draw FROM sample ORDER BY number"
        self.drawn = [Drawn(*x) for x in self._database.rows(query)]
        self.rows = list(dict.fromkeys(x.row for x in self.drawn))
        self.is_drawn = np.isin(np.arange(self._n_rows), self.rows)
