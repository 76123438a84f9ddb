"""A random few of a rule's cases, for people to read. They are found without looking at a fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from regbayes.constraints.documents.cases import count_rows, find_cases
from regbayes.constraints.documents.code_rule import NO_PREMISE, CodeRule
from regbayes.constraints.documents.columns import TRUE, CodeColumns
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.observed import NO_VARIABLES, ObservedAtoms
from regbayes.logic import formulas as f
from regbayes.logic.clauses import all_of, clauses_of, conjuncts
from regbayes.logic.codebook import Codebook
from regbayes.logic.mistakes import Mistake
from regbayes.logic.scopes import relaxed
from regbayes.logic.statements import Claim

_MOST_PAIRS = 20_000


def sample_cases(
    formula: f.Formula, codebook: Codebook, atoms: ObservedAtoms, n_topics: int, n_cases: int
) -> list[dict[str, int]]:
    """Draw cases from different documents. Each case gives a token for each variable.

    Where the premise says that some token exists, such as the "but" of the sentence, the case
    holds that token too.
    """
    clauses = clauses_of(formula, codebook, n_topics)
    unbound, parts = list(clauses.variables), []
    for part in conjuncts(clauses.guard):
        if isinstance(part, f.Exists) and set(unbound).isdisjoint(part.variables):
            unbound += part.variables
            part = part.body
        parts.append(part)
    guard, rows, random = all_of(parts), NO_VARIABLES, np.random.default_rng(0)
    if not unbound:
        return []

    atoms.reset_budget()
    while unbound:
        name = unbound.pop(0)
        join = atoms.join(name, relaxed(guard, unbound), rows, guard)
        n_pairs = int(join.cumulative[-1])
        parent, tokens = join.pairs(random.choice(n_pairs, min(n_pairs, _MOST_PAIRS), False))
        rows = rows.take(parent).bind(name, tokens)
        rows = rows.take(np.flatnonzero(atoms.truth(join.rest, rows)))
    _, firsts = np.unique(atoms.tokens.document[next(iter(rows.columns.values()))], True)
    return [
        {name: int(tokens[row]) for name, tokens in rows.columns.items()}
        for row in np.sort(firsts)[:n_cases]
    ]


def sample_rows(
    claim: Claim, codebook: Codebook, atoms: ObservedAtoms, n_rows: int
) -> list[tuple[int, int]]:
    """Draw rows that a rule over codes applies to, each with the token that makes it, or -1.

    There are no codes yet. Where the premise asks for one, rows that hold a seed stand in for it.
    """
    columns = CodeColumns(codebook, [str(concept.name) for concept in codebook.concepts])
    rule = CodeRule(claim, 1.0, codebook, columns)
    (cases,) = find_cases([rule], codebook, atoms)
    if rule.has_codes_in_premise:
        tokens, matcher = atoms.tokens, RowMatcher(atoms.tokens)
        seeded = np.zeros((count_rows(atoms), columns.n_concepts), dtype=np.uint8)
        for k in np.flatnonzero(columns.covered(rule.named)).tolist():
            seeds = matcher.positions(codebook.terms(codebook.concepts[k].words))
            seeded[tokens.document_row[tokens.document[seeds]], k] = TRUE
        cases = cases.take(cases.outcomes(rule, columns.complete(seeded)) != NO_PREMISE)
    drawn = cases.take(np.random.default_rng(0).permutation(len(cases.rows))[:n_rows])
    return list(zip(drawn.rows.tolist(), drawn.tokens.tolist(), strict=True))


def with_stand_ins(
    formula: f.Formula, codebook: Codebook, words_of: Callable[[int], Sequence[f.Term]]
) -> f.Formula:
    """Narrow a premise that asks only for a named topic to words that are typical of it.

    Any token at all might take the topic, and would make a useless example. `words_of` gives
    those words for a topic's position.
    """
    if isinstance(formula, f.Forall):
        return f.Forall(formula.variables, with_stand_ins(formula.body, codebook, words_of))
    if not isinstance(formula, f.Implies):
        return formula
    premise, conclusion = formula.parts
    parts = conjuncts(premise)
    worded = {part.variables for part in parts if isinstance(part, f.Word)}
    stand_ins = [
        f.Word(part.variables, tuple(x for k in sorted(positions) for x in words_of(k)))
        for part in parts
        if isinstance(part, f.Topic) and part.variables not in worded
        if (positions := _named_positions(part, codebook))
    ]
    return f.Implies((f.And((premise, *stand_ins)), conclusion)) if stand_ins else formula


def _named_positions(atom: f.Topic, codebook: Codebook) -> set[int]:
    """Return the positions of the atom's topics, or an empty set if it has a topic variable."""
    try:
        return codebook.topics_in(atom)
    except Mistake:
        return set()
