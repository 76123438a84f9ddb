"""Which row to code by hand next: of the sample, the least sure, others' rows, or in dispute."""

from __future__ import annotations

import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import NamedTuple

from regbayes._types import Bools, Floats, Ints
from regbayes.analysis.teaching import ranked, text_vectors
from regbayes.formats.columns import loosely
from regbayes.hand_codes.record import is_blind
from regbayes.shares.sampling import answer_numbers
from regbayes.workbench.documents import Documents
from regbayes.workbench.fitting import Fitter
from regbayes.workbench.results import Result
from regbayes.workbench.sample import LastDraw
from regbayes.workbench.state import ProjectState

ROUND = 20
"""The least sure rows are picked this many at a time, and then the model learns from them."""
_N_PICKED = 2 * ROUND  # the second round is coded while the model learns from the first


class SampleState(NamedTuple):
    n_drawn: int
    n_coded: int
    n_to_ask: int
    """The coded rows that have no answer for some of the codes, which are the `new_codes`."""
    new_codes: list[str]


class Skip(NamedTuple):
    author: str
    after: int
    """The number of the last entry that the author had saved."""


class _Picks(NamedTuple):
    rows: list[int]
    result: Result | None = None
    documents: Documents | None = None


class Queues:
    """The lists of rows that wait to be coded by hand.

    Attributes:
        skipped: the least sure rows that were passed over, in order.
    """

    def __init__(self, project: ProjectState, fitter: Fitter) -> None:
        self._project, self._fitter = project, fitter
        self._picking, self._picker = Lock(), ThreadPoolExecutor(1)
        self._picks = _Picks([])
        self._next_picks: Future[_Picks] | None = None
        self.skipped: dict[int, Skip] = {}

    @property
    def is_open(self) -> Bools:
        """Mark the rows that have text, and are neither coded nor drawn."""
        project = self._project
        is_taken = project.hand.is_coded | project.sample.is_drawn
        return (project.documents.text_numbers >= 0) & ~is_taken

    @property
    def answers(self) -> Ints:
        """A number that rows share if one answer serves them all."""
        documents, codebook = self._project.documents, self._project.versions.current.codebook
        return answer_numbers(documents.text_numbers, documents.frame, codebook)

    def sample(self, wave: int = -1) -> list[int]:
        """A wave's drawn rows that are not coded blind, or not for a code that was added since."""
        hand, version = self._project.hand, self._project.versions.current
        return [x for x in self._drawn(wave) if not hand.is_coded[x] or hand.to_ask(x, version)]

    def sample_state(self, wave: int = -1) -> SampleState:
        hand, version = self._project.hand, self._project.versions.current
        rows = self._drawn(wave)
        coded = [row for row in rows if any(is_blind(x.how) for x in hand.entries(row))]
        missing = [names for row in coded if (names := hand.to_ask(row, version))]
        names = list(dict.fromkeys(name for own in missing for name in own))
        return SampleState(len(rows), len(coded), len(missing), names)

    def last_draw(self, wave: int = -1) -> LastDraw:
        project = self._project

        def is_read(row: int) -> bool:
            return any(is_blind(x.how) and x.how != "second" for x in project.hand.entries(row))

        documents = project.documents
        return project.sample.last_draw(documents.spans[wave], documents.respondents, is_read)

    def unsure(self) -> list[int]:
        """Return the least sure rows. It waits for a new pick only if no earlier one is left."""
        with self._picking:
            if self._next_picks and (self._next_picks.done() or not self._picks_left()):
                self._take_next_picks()
            if not self._picks_left():
                self._picks = self._pick()
        self.pick_ahead()
        return self._picks_left()

    def pick_ahead(self) -> None:
        """Pick the next least sure rows in the background, after a refit or when few are left."""
        is_short = len(self._picks.rows) == _N_PICKED and len(self._picks_left()) < ROUND // 2
        is_old = self._picks.result is not self._project.results.current
        if (is_short or is_old) and self._picking.acquire(blocking=False):
            self._next_picks = self._next_picks or self._picker.submit(self._pick)
            self._picking.release()

    def wait(self) -> None:
        """Wait until no picking is under way."""
        self._picker.submit(lambda: None).result()

    def skip(self, row: int, author: str) -> None:
        self.skipped[row] = Skip(author, self._last_entry(author))

    def just_skipped(self, author: str) -> int | None:
        """Return the row that this person skipped, if that was their latest step."""
        own = [(row, x.after) for row, x in list(self.skipped.items()) if x.author == author]
        return own[-1][0] if own and own[-1][1] >= self._last_entry(author) else None

    def second(self, coder: str, only_sample: bool = False) -> list[int]:
        """The rows that only others have coded, in an order that is random or looks it."""
        hand, coder = self._project.hand, loosely(coder)
        if only_sample:
            drawn = self._project.sample.to_read
            rows = [row for row in drawn if any(is_blind(x.how) for x in hand.entries(row))]
        else:
            rows = sorted(hand.rows(), key=lambda row: zlib.crc32(b"%d" % row))
        return [row for row in rows if all(loosely(x.coder) != coder for x in hand.entries(row))]

    def disputed(self) -> list[int]:
        hand, version = self._project.hand, self._project.versions.current
        return [row for row in hand.rows() if hand.disputed(row, version)]

    def vectors(self, rows: Ints) -> Floats:
        """Encode rows with the fit's encoder, whose cache has their vectors."""
        corpus, encoder = self._fitter.as_a_fit_reads()
        return text_vectors([(corpus.texts or [])[x] for x in rows], encoder)

    @property
    def _is_pickable(self) -> Bools:
        project, is_open = self._project, self.is_open
        if project.waves.open:
            for entry, span in zip(project.waves.entries, project.documents.spans, strict=True):
                is_open[span.start : span.stop] &= not entry.published
        is_open[list(self.skipped)] = False
        return is_open

    def _picks_left(self) -> list[int]:
        if self._picks.documents is not self._project.documents:
            return []
        is_pickable = self._is_pickable
        return [row for row in self._picks.rows if is_pickable[row]]

    def _pick(self) -> _Picks:
        project = self._project
        with project.database.lock:
            result, documents = project.results.current, project.documents
            marks = self._is_pickable, project.hand.is_coded | project.sample.is_drawn
        if result is None:
            return _Picks([])
        probabilities = result.arrays.probabilities[:, : len(result.concepts)]
        rows = ranked(probabilities, self.answers, self.vectors, *marks, _N_PICKED)
        return _Picks(rows.tolist(), result, documents)

    def _take_next_picks(self) -> None:
        coming, self._next_picks = self._next_picks, None
        if coming is not None:
            self._picks = coming.result()

    def _last_entry(self, author: str) -> int:
        return entry.number if (entry := self._project.hand.last_of(author)) else 0

    def _drawn(self, wave: int) -> list[int]:
        """List a wave's drawn rows, without the copies, which take the codes of the same text."""
        span = self._project.documents.spans[wave]
        return [row for row in self._project.sample.to_read if row in span]
