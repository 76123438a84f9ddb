"""Which row to code by hand next: of the sample, the least sure, others' rows, or in dispute."""

from __future__ import annotations

import zlib
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools
from regbayes.formats.columns import loosely
from regbayes.hand_codes.record import is_blind
from regbayes.shares.sampling import pick_unsure
from regbayes.workbench.results import Result
from regbayes.workbench.state import ProjectState

ROUND = 20
"""The least sure rows are picked this many at a time, and then the model learns from them."""


class SampleState(NamedTuple):
    n_drawn: int
    n_coded: int
    n_to_ask: int
    """The coded rows that have no answer for some of the codes, which are the `new_codes`."""
    new_codes: list[str]


class Queues:
    def __init__(self, project: ProjectState) -> None:
        self._project, self._picked = project, list[int]()
        self._picked_from: Result | None = None
        self.skipped: set[int] = set()

    @property
    def is_open(self) -> Bools:
        """Mark the rows that have text, and are neither coded nor drawn."""
        project = self._project
        is_taken = project.hand.is_coded | project.sample.is_drawn
        return (project.documents.text_numbers >= 0) & ~is_taken

    def sample(self, wave: int = -1) -> list[int]:
        """A wave's drawn rows that are not coded blind, or not for a code that was added since."""
        hand, version = self._project.hand, self._project.versions.current
        return [row for row in self._drawn(wave) if hand.to_ask(row, version)]

    def sample_state(self, wave: int = -1) -> SampleState:
        hand, version = self._project.hand, self._project.versions.current
        rows = self._drawn(wave)
        coded = [row for row in rows if any(is_blind(x.how) for x in hand.entries(row))]
        missing = [names for row in coded if (names := hand.to_ask(row, version))]
        names = list(dict.fromkeys(name for own in missing for name in own))
        return SampleState(len(rows), len(coded), len(missing), names)

    def unsure(self) -> list[int]:
        project = self._project
        if (result := project.results.current) is None:
            return []
        is_coded, is_drawn = project.hand.is_coded, project.sample.is_drawn
        picked = self._picked if self._picked_from is result else []
        rows = [x for x in picked if not (is_coded[x] or is_drawn[x] or x in self.skipped)]
        if not rows:
            is_open = self.is_open
            for published in project.published if project.waves.open else []:
                is_open[published.span.start : published.span.stop] = False
            is_open[list(self.skipped)] = False
            probabilities = result.arrays.probabilities[:, : len(result.concepts)]
            random, texts = np.random.default_rng(0), project.documents.text_numbers
            rows = pick_unsure(probabilities, is_open, 2 * ROUND, random, texts).rows.tolist()
            self._picked, self._picked_from = rows, result
        return rows

    def second(self, coder: str) -> list[int]:
        """The rows that only others have coded, in an order that looks random and stays put."""
        hand, coder = self._project.hand, loosely(coder)
        rows = (
            row for row in hand.rows() if all(loosely(x.coder) != coder for x in hand.entries(row))
        )
        return sorted(rows, key=lambda row: zlib.crc32(b"%d" % row))

    def disputed(self) -> list[int]:
        hand, version = self._project.hand, self._project.versions.current
        return [row for row in hand.rows() if hand.disputed(row, version)]

    def _drawn(self, wave: int) -> list[int]:
        span = self._project.documents.spans[wave]
        return [row for row in self._project.sample.rows if row in span]
