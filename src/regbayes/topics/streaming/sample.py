"""The rows on which a streamed fit compiles and screens its rules, and learns its coder."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import NamedTuple, TypeAlias

import numpy as np

from regbayes._types import Bools, Ints
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.single import DocumentClassRule
from regbayes.constraints.weights import Weight
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.logic.statements import Claim
from regbayes.topics.sizes import PartSize

SAMPLE_TOKENS = 4_000_000
"""The size of the sample, stop words included."""
_FEWEST_ROWS = 10  # in the sample, for each rule and each of its words, if the corpus has them

_Observe: TypeAlias = Callable[[PreparedCorpus], ObservedAtoms]
_Finder: TypeAlias = Callable[[ObservedAtoms], Ints]


class SampledRows(NamedTuple):
    rows: Ints
    is_random: Bools
    """Which rows are random. The others were added so that rare rules and words are seen."""

    def including(self, rows: Ints) -> SampledRows:
        more = np.union1d(self.rows, rows)
        return SampledRows(more, np.isin(more, self.rows[self.is_random]))


def draw_sample(
    corpus: DiskCorpus, observe: _Observe, codebook: Codebook, n_topics: int, size: PartSize
) -> SampledRows:
    """Draw the sample. It is the same for any seed, and so the verdicts are too."""
    share = min(SAMPLE_TOKENS / max(corpus.row_lengths.sum(), 1), size.rows / len(corpus))
    is_random = np.random.default_rng(0).random(len(corpus)) < share
    is_chosen = is_random.copy()
    finders: list[_Finder] = [partial(_with_term, x) for x in terms_of(codebook)]
    finders += [partial(_with_claim, x, codebook, n_topics) for x in codebook.token_claims]
    n_wanted = np.full(len(finders), _FEWEST_ROWS * (share < 1))
    searches = (
        _Search(corpus.later(rows), rows, is_random[rows], np.flatnonzero(n_wanted))
        for rows in takewhile(lambda _: n_wanted.any(), corpus.ranges(*size))
    )
    for found in corpus.map(_find_rows, (observe, finders), searches):
        for finder, rows in found.items():
            is_chosen[rows[: n_wanted[finder]]] = True
            n_wanted[finder] = max(n_wanted[finder] - len(rows), 0)
    return SampledRows(np.flatnonzero(is_chosen), is_random[is_chosen])


class _Search(NamedTuple):
    documents: Callable[[], PreparedCorpus]
    rows: Ints
    is_random: Bools
    finders: Ints


def _find_rows(shared: tuple[_Observe, list[_Finder]], search: _Search) -> dict[int, Ints]:
    """A few rows for each finder, with those that the sample has anyway first."""
    observe, finders = shared
    atoms, found = observe(search.documents()), {}
    for k in search.finders.tolist():
        own = np.unique(atoms.tokens.document_row[finders[k](atoms)])
        found[k] = search.rows[
            own[np.argsort(~search.is_random[own], kind="stable")][:_FEWEST_ROWS]
        ]
    return found


def terms_of(codebook: Codebook) -> list[Term]:
    atoms = (atom for claim in codebook.claims for atom in codebook.word_atoms(claim))
    return list(dict.fromkeys(term for atom in atoms for term in codebook.terms(atom.terms)))


def _with_term(term: Term, atoms: ObservedAtoms) -> Ints:
    return atoms.tokens.document[atoms.matcher.match(term).positions]


def _with_claim(claim: Claim, codebook: Codebook, n_topics: int, atoms: ObservedAtoms) -> Ints:
    """Find the documents in which a claim could have groundings."""
    compiler = Compiler(codebook, atoms, n_topics)
    rule = compiler.compile(str(claim.name), codebook.formula_of(claim), Weight(1.0))
    if isinstance(rule, DocumentClassRule):
        return np.flatnonzero(rule.premises.sum(axis=1)[rule.label])
    positions = rule.token_classes.positions if rule.token_classes else rule.private
    assert positions is not None
    return atoms.tokens.document[positions if rule.is_matched else positions[:0]]
