"""What some words match in the documents, and further words that go with them, while one types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regbayes._arrays import union
from regbayes._types import Ints
from regbayes.analysis.review import WordFinder, WordRecord, tokens_by_term
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.observed import ObservedAtoms
from regbayes.estimators.base import plan_of
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_term
from regbayes.workbench.documents import Documents
from regbayes.workbench.editing import checked_words
from regbayes.workbench.fitting import Fitter, new_model
from regbayes.workbench.notices import collected
from regbayes.workbench.settings import FitSettings
from regbayes.workbench.state import ProjectState

_N_SUGGESTED, _MOST_ROWS_REVIEWED = 10, 20_000
_LEAST_PRECISION = 0.25  # lower than for advice, since a person picks from these


class Matched(NamedTuple):
    term: str
    n_rows: int
    forms: list[str]
    """The words that a wildcard stands for."""


class _SearchIndex(NamedTuple):
    settings: FitSettings
    documents: Documents
    whole: ObservedAtoms
    rows: Ints
    """The rows of `part`, from which words are suggested."""
    part: ObservedAtoms
    finder: WordFinder


class Matches:
    def __init__(self, project: ProjectState, fitter: Fitter) -> None:
        self._project, self._fitter = project, fitter
        self._kept: _SearchIndex | None = None

    @property
    def atoms(self) -> ObservedAtoms:
        """All the documents, as rules see them."""
        return self._read().whole

    def terms(self, typed: str) -> tuple[Term, ...]:
        """Read a form's words, with the codebook's `$lists` written out."""
        codebook = self._project.versions.current.codebook
        return codebook.terms(checked_words(typed, codebook))

    def rows(self, terms: Sequence[Term]) -> Ints:
        """The rows that hold one of the words."""
        tokens = self._read().whole.tokens
        return np.unique(tokens.document_row[tokens.document[RowMatcher(tokens).positions(terms)]])

    def by_term(self, terms: Sequence[Term]) -> list[Matched]:
        matcher, exclusions = (
            RowMatcher(self._read().whole.tokens),
            [x for x in terms if x.excluded],
        )
        return [
            Matched(
                show_term(term),
                len(self.rows([term, *exclusions])),
                matcher.match(term).words if term.is_wildcard and " " not in term.text else [],
            )
            for term in terms
            if not term.excluded
        ]

    def suggested(self, terms: Sequence[Term], code: str | None) -> list[WordRecord]:
        """Suggest words, which no code lists, that mark the rows with these words or this code."""
        *_, rows, atoms, finder = self._read()
        codebook, result = self._project.versions.current.codebook, self._project.results.current
        seeds = tokens_by_term(terms, atoms)
        if not any(map(len, seeds.values())):
            return []
        belongs = np.isin(rows, self.rows(terms))
        if result is not None and code in result.concepts:
            belongs |= result.arrays.codes[rows, result.concepts.index(code)]
        others = (
            x for own in codebook.concepts if own.name != code for x in codebook.terms(own.words)
        )
        taken = atoms.matcher.positions(Term(x.text, x.kind) for x in (*terms, *others))
        is_open = np.ones(atoms.corpus.n_words, dtype=bool)
        is_open[atoms.corpus.words(atoms.corpus.only_modelled(taken))] = False
        own = belongs[atoms.tokens.document_row].astype(np.float32)
        fits, tokens = finder.contexts.fits(seeds), union(*seeds.values())
        return finder.additions(own, fits, tokens, is_open, _N_SUGGESTED, _LEAST_PRECISION)

    def _read(self) -> _SearchIndex:
        settings, documents = self._project.settings.fit, self._project.documents
        if self._kept is None or self._kept[:2] != (settings, documents):
            corpus, model = self._fitter.corpus(None, documents), new_model(settings, None)
            rows = np.sort(np.random.default_rng(0).permutation(len(corpus))[:_MOST_ROWS_REVIEWED])
            with collected():
                whole = plan_of(model, corpus)
                part = whole if len(rows) == len(corpus) else plan_of(model, corpus.take(rows))
            finder = WordFinder(part.atoms.corpus, part.vocabulary.words)
            self._kept = _SearchIndex(settings, documents, whole.atoms, rows, part.atoms, finder)
        return self._kept
