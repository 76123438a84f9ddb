"""The random sample: the rows that were drawn, in their random order, with their chances."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.errors import RegBayesError
from regbayes.hand_codes.copies import mark_copies
from regbayes.hand_codes.draws import as_sheet, copy_label, original_of, sheets_of
from regbayes.hand_codes.record import Drawn
from regbayes.shares.sampling import draw_at_random
from regbayes.workbench.database import Database


class LastDraw(NamedTuple):
    units: list[list[Drawn]]
    """Each document or respondent, in the random order."""
    n_reached: int
    """How many of them the coding has come to, which must stay."""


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
            self.add(sheet if answers is None else mark_copies(sheet, answers, earlier))

    def last_draw(
        self, wave: range, respondents: Ints | None, is_read: Callable[[int], bool]
    ) -> LastDraw:
        """Return a wave's last draw. No other can shrink, since later draws left out its rows."""
        sheets = sheets_of([x for x in self.drawn if x.row in wave], len(wave))
        if not sheets or not sheets[-1].is_ours or len(sheets[-1].rows) < sheets[-1].size:
            return LastDraw([], 0)
        drawn = (x for _, x in sorted(sheets[-1].rows.items()))
        whose = groupby(drawn, lambda x: x.row if respondents is None else respondents[x.row])
        units = [list(own) for _, own in whose]
        n_reached = 0
        for k, unit in enumerate(units):
            asked = [x.row for x in unit if not original_of(x)]
            follows_as_copy = not asked and 0 < k == n_reached  # see `rows_reached`
            if follows_as_copy or any(map(is_read, asked)):
                n_reached = k + 1
        return LastDraw(units, n_reached)

    def shrink(self, draw: LastDraw, n: int) -> None:
        """Keep only the first `n` of a draw, which are a random sample too, and reweight them."""
        if not draw.n_reached <= n < len(draw.units):
            raise RegBayesError(
                f"Keep at least the {draw.n_reached:,} that you have reached, and fewer than the "
                f"{len(draw.units):,} of the last draw."
            )
        whole, kept = ([x for unit in own for x in unit] for own in (draw.units, draw.units[:n]))
        part = sum(1 / x.probability for x in kept) / sum(1 / x.probability for x in whole)
        sheet = as_sheet([x._replace(probability=x.probability * part) for x in kept])
        renamed = {x.draw: x for x in self.drawn}
        renamed |= {old.draw: new for old, new in zip(kept, sheet, strict=True)}
        for k, original in enumerate(map(original_of, kept)):
            if original:
                sheet[k] = sheet[k]._replace(draw=copy_label(sheet[k], renamed[original]))
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM sample WHERE draw = ?", [(x.draw,) for x in whole])
            self.add(sheet)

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
