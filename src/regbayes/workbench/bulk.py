"""Give one code to many documents, or take it from them, as one step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from regbayes.errors import RegBayesError
from regbayes.hand_codes.record import BULK
from regbayes.workbench.database import now
from regbayes.workbench.hand_codes import LogEntry
from regbayes.workbench.state import ProjectState
from regbayes.workbench.versions import Version


class BulkEdit(NamedTuple):
    number: int | None
    """The number of its first entry, by which it is undone. None if nothing was saved."""
    n_rows: int
    n_kept: int
    """The rows that were left out, since someone read them and said otherwise."""


def answers_for(version: Version, code: str, has: bool) -> dict[str, bool]:
    """Make the answers that give or deny a code. To give it denies those that it rules out."""
    if code not in version.keys:
        raise RegBayesError("Choose one of the codebook's codes.")
    frames = (version.codebook.concepts_of(x.codes) for x in version.codebook.frames)
    return {x: False for own in frames if has and code in own for x in own} | {code: has}


def entry_for(row: int, answers: Mapping[str, bool], version: Version, author: str) -> LogEntry:
    """Make a bulk entry, which judges only the concepts in `answers`."""
    given = tuple(x for x in version.keys if answers.get(x))
    left = tuple(x for x in version.keys if x not in answers)
    return LogEntry(row, author, author, version.number, given, left, BULK, now())


def is_contradicted(project: ProjectState, row: int, answers: Mapping[str, bool]) -> bool:
    """Did someone who read the row say otherwise?"""
    if not project.hand.is_coded[row]:
        return False
    settled = project.hand.settled(row, project.versions.current)
    return any(settled[x] not in (None, has) for x, has in answers.items())


def code_many(
    project: ProjectState, rows: Sequence[int], answers: Mapping[str, bool], author: str
) -> BulkEdit:
    with project.database.lock:
        entry = entry_for(0, answers, project.versions.current, author)
        taken = [entry._replace(row=x) for x in rows if not is_contradicted(project, x, answers)]
        numbers = project.hand.add(taken)
    return BulkEdit(next(iter(numbers), None), len(taken), len(rows) - len(taken))
