"""Refuse a codebook that a fit would refuse, before it is saved, and show a document at fault."""

from __future__ import annotations

from collections import defaultdict
from textwrap import shorten

import numpy as np

from regbayes.constraints.documents.conflicts import Conflict, conflict_in_any_corpus
from regbayes.constraints.documents.rules import Screening, screen
from regbayes.errors import RuleError, counted
from regbayes.formats.columns import loosely
from regbayes.logic.codebook import Codebook
from regbayes.logic.english import in_words
from regbayes.logic.statements import Frame
from regbayes.workbench.code_edits import CODES
from regbayes.workbench.project import Project
from regbayes.workbench.versions import parsed, without_excerpt

_LONGEST_QUOTE = 240


class RulesConflict(RuleError):
    """Hard rules contradict each other. `row` is a document that shows it, if there is one."""

    row: int | None = None


def check(project: Project, text: str) -> None:
    """Raise a `RuleError` for a fault in rule text.

    Names and rows that were already at fault are let through, so that they can be mended one at a
    time. Hand codes excuse no conflict, since they may be taken back.
    """
    old, new = project.versions.current.codebook, parsed(text)
    _check_names(old, new)
    if not new.code_claims:
        return
    with without_excerpt():
        screening = _screened(project, new)
    conflicts = list(screening.conflicts(len(project.documents), None))
    known = _rows_in_conflict(project, old) if conflicts else []
    for conflict in conflicts:
        if len(rows := np.setdiff1d(conflict.rows, known)):
            raise _explained(project, new, conflict._replace(rows=rows))
    if found := conflict_in_any_corpus(screening.system):
        raise _explained(project, new, found._replace(rows=found.rows[:0]))


def _check_names(old: Codebook, new: Codebook) -> None:
    alike = defaultdict(list)
    for name in new.code_names:
        alike[loosely(name)].append(name)
    for names in alike.values():
        if len(names) > 1 and not set(names) <= set(old.code_names):
            written = (x.name for x in new.statements if isinstance(x, CODES))
            raise RuleError(
                f"“{names[0]}” and “{names[-1]}” are the same name. Keep one, or rename one.",
                max(getattr(x, "line", 0) for x in written if x in names),
            )


def _screened(project: Project, codebook: Codebook) -> Screening:
    concepts = [str(x.name) for x in codebook.concepts]
    return screen(codebook, concepts, project.matches.atoms, {}, project.settings.fit.robust, None)


def _rows_in_conflict(project: Project, codebook: Codebook) -> list[int]:
    if not codebook.code_claims:
        return []
    try:
        conflicts = _screened(project, codebook).conflicts(len(project.documents), None)
    except RuleError:  # it names a column that the documents do not have
        return []
    return [row for x in conflicts for row in x.rows.tolist()]


def _explained(project: Project, codebook: Codebook, conflict: Conflict) -> RulesConflict:
    written = {x.name: x for x in codebook.claims}
    claims = [written[x.name] for x in conflict.culprits]
    row = int(conflict.rows[0]) if len(conflict.rows) else None
    said = ["These rules cannot hold together." if claims[1:] else "This rule cannot hold."]
    if row is not None:
        (document,) = project.documents.at([row])
        quote = shorten(document.text, _LONGEST_QUOTE, placeholder=" …")
        where = counted(len(conflict.rows), "document")
        said[0] = f"{said[0][:-1]} in {where}, such as {document.id}: “{quote}”"
    said += [f"• {in_words(x, codebook)}" for x in claims]
    if all(isinstance(x, Frame) for x in claims):
        said.append("Change or remove one.")
    else:
        said.append("Give a rule words that make an exception, or let it hold in under 100%.")
    lines = [getattr(x.name, "line", 0) for x in claims]
    error = RulesConflict("\n".join(said), max(lines) or None)
    error.row = row
    return error
