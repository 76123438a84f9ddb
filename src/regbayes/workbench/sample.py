"""The random sample: the rows that were drawn, in their random order, with their chances."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.errors import RegBayesError
from regbayes.hand_codes.copies import asked_once
from regbayes.hand_codes.draws import as_sheet, original_of
from regbayes.hand_codes.record import Drawn
from regbayes.shares.sampling import draw_at_random
from regbayes.workbench.database import Database


class Sample:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, n_rows: int) -> None:
        """Read the draws, at the start and whenever they or the waves have changed."""
        query = "SELECT row, probability, draw FROM sample ORDER BY number"
        self.drawn = [Drawn(*x) for x in self._database.rows(query)]
        self.rows = list(dict.fromkeys(x.row for x in self.drawn))
        self.to_read = list(dict.fromkeys(x.row for x in self.drawn if not original_of(x)))
        self.is_drawn = np.isin(np.arange(n_rows), self.rows)

    def draw(
        self,
        is_open: Bools,
        n: int,
        strata: Ints | None,
        respondents: Ints | None = None,
        answers: Ints | None = None,
        wave: range = range(0),
    ) -> None:
        """Add `n` of the open rows that were not drawn before, or all those of `n` respondents.

        Rows that share one of `answers` are asked once in their `wave`.
        """
        with self._database.lock:
            is_open, random = is_open & ~self.is_drawn, np.random.default_rng()
            draw = draw_at_random(is_open, n, random, strata, clusters=respondents)
            if not len(draw.rows):
                raise RegBayesError("No document is left to draw: each is coded, drawn or blank.")
            pairs = zip(draw.rows.tolist(), draw.probability.tolist(), strict=True)
            sheet = as_sheet([Drawn(row, probability, "") for row, probability in pairs])
            earlier = (x for x in self.drawn if x.row in wave)
            self.add(sheet if answers is None else asked_once(sheet, answers, earlier))

    def add(self, drawn: Sequence[Drawn]) -> None:
        with self._database.transaction() as sql:
            insert = "INSERT OR IGNORE INTO sample VALUES (NULL, ?, ?, ?)"
            sql.executemany(insert, [x[:3] for x in drawn])
        self.load(len(self.is_drawn))

    def drop_rows(self, span: range) -> None:
        """Delete the draws of a wave that is removed, and move the later rows up."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM sample WHERE row >= ? AND row < ?", (span.start, span.stop))
            sql.execute("UPDATE sample SET row = row - ? WHERE row >= ?", (len(span), span.stop))
