"""Which rows a codebook's rules over codes apply to, found without a fit."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from regbayes.constraints.documents.cases import RuleCases, count_rows
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.documents.rules import check_satisfiable, screen
from regbayes.constraints.observed import ObservedAtoms
from regbayes.estimators.base import TopicModel
from regbayes.formats.beliefs import read_beliefs
from regbayes.logic.statements import WordRule
from regbayes.screening.coverage import Coverage, coverage_of
from regbayes.topics.compiled_codebook import Plan

_MOST_CONFLICTS = 10


class CodeRuleCheck(NamedTuple):
    cases: RuleCases
    needs_codes: bool
    """Does it also depend on a row's codes whether the rule applies?"""
    words: list[Coverage]
    exceptions: list[Coverage]
    """The words after `unless`."""
    warnings: list[str]


class RowConflict(NamedTuple):
    """Hard rules that cannot hold together in some rows."""

    sentence: str
    rows: list[int]


def check_code_rules(
    model: TopicModel, plan: Plan
) -> tuple[dict[str, CodeRuleCheck], list[RowConflict]]:
    """Check each rule over codes, by name, and find where hard rules conflict."""
    codebook, atoms = plan.compiled.codebook, plan.atoms
    if not codebook.code_claims:
        return {}, []
    given = model.get_params(deep=False)
    beliefs = read_beliefs(given.get("beliefs"), [str(claim.name) for claim in codebook.claims])
    check_satisfiable(codebook, beliefs)
    concepts = [str(concept.name) for concept in codebook.concepts]
    screening = screen(codebook, concepts, atoms, beliefs, bool(given.get("robust")), None)
    by_row, found = ObservedAtoms(atoms.corpus, RowMatcher(atoms.tokens)), {}
    for standing, cases in zip(screening.standings, screening.cases, strict=True):
        rule = standing.rule
        words = coverage_of(rule.claim, codebook, by_row, plan.pruning)
        warnings = [*standing.warnings(), *(x.problem for x in words if x.problem)]
        unless = codebook.terms(rule.claim.unless) if isinstance(rule.claim, WordRule) else ()
        found[rule.name] = CodeRuleCheck(
            cases,
            rule.has_codes_in_premise,
            [x for x in words if x.term not in unless],
            [x for x in words if x.term in unless],
            warnings,
        )
    conflicts = islice(screening.conflicts(count_rows(atoms), None), _MOST_CONFLICTS)
    return found, [RowConflict(str(x), x.rows.tolist()) for x in conflicts]
