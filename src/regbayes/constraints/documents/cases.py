"""Find the rows that a rule over codes applies to, from their words and metadata."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.constraints.documents.code_rule import CodeRule, truth_of
from regbayes.constraints.documents.columns import TRUE
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.metadata import documents_passing
from regbayes.constraints.observed import ObservedAtoms
from regbayes.logic import formulas as f
from regbayes.logic.codebook import Codebook
from regbayes.logic.mistakes import Mistake


class RuleCases(NamedTuple):
    """The rows in which a rule's premise can be true, ascending."""

    rows: Ints
    answers: Ints
    """Each row's answers to the rule's tests."""
    tokens: Ints
    """The position of the word that makes the rule apply, or -1."""

    def take(self, index: Ints | Bools) -> RuleCases:
        return RuleCases(self.rows[index], self.answers[index], self.tokens[index])

    def outcomes(self, rule: CodeRule, truth: Ints) -> Ints:
        """The rule's outcome in each case. `truth` is all the rows by all the columns."""
        return rule.outcome(truth[np.ix_(self.rows, rule.named)], self.answers)


def count_rows(atoms: ObservedAtoms) -> int:
    return int(atoms.tokens.document_row.max(initial=-1)) + 1


def find_cases(
    rules: Sequence[CodeRule], codebook: Codebook, atoms: ObservedAtoms
) -> list[RuleCases]:
    """Find each rule's cases. Raises a `RuleError` if the corpus lacks what a rule reads."""
    finder = _Finder(codebook, atoms)
    try:
        return [finder.cases(rule) for rule in rules]
    except Mistake as mistake:
        raise codebook.error(str(mistake), mistake.at) from None


class _Finder:
    def __init__(self, codebook: Codebook, atoms: ObservedAtoms) -> None:
        self._codebook, self._metadata = codebook, atoms.corpus.metadata
        self._tokens, self._matcher = atoms.tokens, RowMatcher(atoms.tokens)
        self._n_rows = n = count_rows(atoms)
        self._everywhere = RuleCases(np.arange(n), np.zeros(n, dtype=np.uint8), np.full(n, -1))
        self._passing: dict[f.Meta, Ints] = {}

    def cases(self, rule: CodeRule) -> RuleCases:
        if not rule.tests:
            return self._everywhere
        answers = np.zeros(self._n_rows, dtype=np.uint8)
        for place, test in enumerate(rule.tests):
            answers[truth_of(test, self._truth) == TRUE] |= 1 << place
        rows = np.flatnonzero(np.isin(answers, rule.answers, kind="table"))
        first = np.full(self._n_rows, -1)
        for atom in reversed([x for test in rule.tests for x in _wanted_words(test)]):
            positions = self._positions(atom)
            found, earliest = np.unique(self._rows_of(positions), return_index=True)
            first[found] = positions[earliest]
        return RuleCases(rows, answers[rows], first[rows])

    def _truth(self, atom: f.Formula) -> Ints:
        truth = np.zeros(self._n_rows, dtype=np.uint8)
        if isinstance(atom, f.Has):
            truth[self._rows_of(self._positions(atom))] = TRUE
            return truth
        assert isinstance(atom, f.Meta)
        if atom not in self._passing:
            truth[self._tokens.document_row[documents_passing(atom, self._metadata)]] = TRUE
            self._passing[atom] = truth
        return self._passing[atom]

    def _positions(self, atom: f.Has) -> Ints:
        terms = self._codebook.terms(atom.terms)
        for term in terms if self._tokens.sentence is None else ():
            if self._matcher.match(term).is_phrase:
                raise Mistake(
                    "A phrase needs the order of words, which a count matrix does not have. "
                    "Pass the texts instead.",
                    term.text,
                )
        return self._matcher.positions(terms)

    def _rows_of(self, positions: Ints) -> Ints:
        return self._tokens.document_row[self._tokens.document[positions]]


def _wanted_words(test: f.Formula) -> Iterator[f.Has]:
    """Yield the `has` atoms that are not under a `not`."""
    if isinstance(test, f.Has):
        yield test
    elif not isinstance(test, f.Not):
        for child in f.children(test):
            yield from _wanted_words(child)
