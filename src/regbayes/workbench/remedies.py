"""From one document's wrong or missing code to a change of the codebook, and what it would move."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.analysis.found_words import term_for
from regbayes.constraints.verdicts import is_refuted_by_hand
from regbayes.errors import RegBayesError
from regbayes.logic.printer import show_term
from regbayes.logic.statements import WordRule
from regbayes.workbench import editing
from regbayes.workbench.project import Project
from regbayes.workbench.results import Result
from regbayes.workbench.selection import Filters, select


class Miscoding(NamedTuple):
    """A code that a row should not have or, if it `is_missing`, should have."""

    project: Project
    result: Result
    row: int
    code: str
    is_missing: bool

    def seeds(self) -> dict[str, Ints]:
        """Map each of the code's words in the row to the rows that it alone gives the code."""
        if self.is_missing:
            return {}
        version, rows_with = self.project.versions.current, self.project.matches.rows
        concept = next(x for x in version.codebook.concepts if x.name == self.code)
        terms = [
            *version.codebook.terms(concept.words),
            *map(term_for, self.project.found_words(self.code)),
        ]
        exclusions, wrong, seeds = [x for x in terms if x.excluded], self._wrong(), {}
        for term in (x for x in terms if not x.excluded):
            if self.row in (rows := rows_with([term, *exclusions])):
                others = rows_with([x for x in terms if x != term])
                seeds[show_term(term)] = self._open(
                    np.setdiff1d(np.intersect1d(rows, wrong), others)
                )
        return seeds

    def rules(self) -> list[str]:
        """The rules on words that already decide this code in the row, the wrong way."""
        codebook, rows_with = self.project.versions.current.codebook, self.project.matches.rows
        return [
            str(x.name)
            for x in codebook.claims
            if isinstance(x, WordRule) and x.kind != self._kind
            if self.code in codebook.concepts_of(x.codes)
            if self.row in rows_with(codebook.terms(x.words))
            if self.row not in rows_with(codebook.terms(x.unless))
        ]

    def moved_by_rule(self, words: str) -> Ints:
        matches = self.project.matches
        return self._open(np.intersect1d(matches.rows(matches.terms(words)), self._wrong()))

    def objection(self, words: str) -> str:
        """Why a fit would set the rule aside, if it would."""
        hand, matches = self.project.hand, self.project.matches
        rows, version = matches.rows(matches.terms(words)), self.project.versions.current
        said = [hand.settled(x, version)[self.code] for x in rows[hand.is_coded[rows]].tolist()]
        n_right, n_wrong = said.count(self.is_missing), said.count(not self.is_missing)
        if not is_refuted_by_hand(n_right, n := n_right + n_wrong):
            return ""
        return (
            f"This rule would be set aside: it goes against {n_wrong:,} of the {n:,} documents "
            "with these words that were coded by hand. Try a longer phrase."
        )

    def with_rule(self, words: str) -> str:
        if objection := self.objection(words):
            raise RegBayesError(objection)
        form = editing.RuleForm(self._kind, words, codes=[self.code])
        return editing.with_rule(self.project.versions.current.text, None, form)

    def without_seed(self, seed: str) -> str:
        """Return the rule text without a seed. A word that the code does not list is excluded."""
        version = self.project.versions.current
        if seed not in self.seeds():
            raise RegBayesError(f"'{seed}' is no longer one of the words of {self.code}.")
        form = editing.CodeForm.of(version, self.code)
        listed = list(map(show_term, editing.read_words(form.words)))
        words = [x for x in listed if x != seed] if seed in listed else [*listed, f"-{seed}"]
        return editing.with_code(version.text, self.code, form._replace(words=", ".join(words)))

    @property
    def _kind(self) -> str:
        return "always" if self.is_missing else "never"

    def _wrong(self) -> Ints:
        """Find the rows that have the wrong code too or, if it `is_missing`, that lack it too."""
        having = select(self.project, self.result, Filters(code=self.code))
        everyone = np.arange(len(self.project.documents))
        return np.setdiff1d(everyone, having) if self.is_missing else having

    def _open(self, rows: Ints) -> Ints:
        """Keep the rows that a codebook can change: unpublished, with no hand answer on this."""
        project, version = self.project, self.project.versions.current
        rows = rows[[self.code not in project.hand.fixed(x, version) for x in rows.tolist()]]
        return rows[[not project.wave_of(x).published for x in rows.tolist()]]
