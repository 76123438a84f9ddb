"""Which row to code by hand next: of the sample, the least sure, others' rows, or in dispute."""

from __future__ import annotations

import zlib
from typing import NamedTuple

from regbayes._types import Bools, Floats, Ints
from regbayes.analysis.teaching import ranked, text_vectors
from regbayes.coding.encoding import AUTO, EncoderRecord, choose_encoder
from regbayes.formats.columns import loosely
from regbayes.hand_codes.record import is_blind
from regbayes.shares.sampling import answer_numbers
from regbayes.workbench.fitting import Fitter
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
    def __init__(self, project: ProjectState, fitter: Fitter) -> None:
        self._project, self._fitter, self._picked = project, fitter, list[int]()
        self._picked_from: Result | None = None
        self.skipped: set[int] = set()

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
            known = self.answers, self.vectors, is_open, is_coded | is_drawn
            rows = ranked(probabilities, *known, 2 * ROUND).tolist()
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

    def vectors(self, rows: Ints) -> Floats:
        """By the encoder that a fit takes, which has the texts' vectors in its cache."""
        settings, codebook = self._project.settings.fit, self._project.versions.current.codebook
        corpus = self._fitter.corpus(codebook)
        language = "en" if settings.language == AUTO else settings.language  # texts may still tell
        encoder, _ = choose_encoder(
            settings.encoder, corpus.tokens, language, corpus.row_lengths, codebook
        )
        return text_vectors([(corpus.texts or [])[x] for x in rows], EncoderRecord.of(encoder))

    def _drawn(self, wave: int) -> list[int]:
        """Without the copies, which take the codes of the same text."""
        span = self._project.documents.spans[wave]
        return [row for row in self._project.sample.to_read if row in span]
