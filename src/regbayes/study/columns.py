"""How a study reads each wave's file."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import msgspec
import regex

from regbayes.formats.answers import AnswerColumns


class StudyColumns(msgspec.Struct, frozen=True):
    answers: AnswerColumns = AnswerColumns()
    by: tuple[str, ...] = ()
    """Columns to give shares by. "region*gender" crosses one with another."""
    weights: str | None = None
    cluster: str | None = None
    """Where respondents are not independent, as those of one household."""
    score: str | None = None

    @property
    def names(self) -> list[str]:
        """Every column that is named, with both sides of a crossed one."""
        own = self.answers
        sides = [side for x in self.by for side in regex.split(r"\s*[*×]\s*", x, maxsplit=1)]
        named = [*own.with_text, own.id_column, own.respondent, *own.keep, *self.by, *sides]
        return [x for x in (*named, self.weights, self.cluster, self.score) if x]


class Origin(msgspec.Struct, frozen=True):
    """How a run read its files, so that it can read the next wave and an edited codebook alike."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    single: bool = False
    """Is `exactly_one` added to the codebook?"""
    rules: str = ""
    """The path of the codebook's file. It is saved as seen from the run's folder."""
    rules_text: str = ""
    """What that file held when it was last read."""

    def written_in(self, folder: Path) -> Origin:
        with suppress(ValueError):  # there is no path, or it is on another drive
            relative = Path(os.path.relpath(self.rules, folder.resolve())).as_posix()
            return msgspec.structs.replace(self, rules=relative)
        return self

    def read_in(self, folder: Path) -> Origin:
        return msgspec.structs.replace(
            self, rules=self.rules and str((folder / self.rules).resolve())
        )
