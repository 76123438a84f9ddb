"""Recognise a rule with one witness quantifier, and build its tables."""

from __future__ import annotations

import numpy as np

from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.tables import evaluate, maximal
from regbayes.constraints.weights import Weight
from regbayes.constraints.witness_tokens import Scope, WitnessQuery, witness_tokens_of
from regbayes.constraints.witnesses import WitnessRule, WitnessTables
from regbayes.constraints.zones import ELSEWHERE, SELF, Zone, zones_beside
from regbayes.logic import formulas as f
from regbayes.logic.clauses import Clauses, all_of, any_of, conjuncts, possibly
from regbayes.logic.scopes import is_local

MAX_TABLE_SIZE = 1 << 22


def compile_witness(
    clauses: Clauses, atoms: ObservedAtoms, n_topics: int, weight: Weight
) -> WitnessRule | None:
    """Compile a rule with one witness quantifier, or return None if it has another form.

    Each clause must be about one token i and `exists j: <scope> and <j alone>`.
    """
    quantifiers = [_quantifiers(*clause) for clause in clauses.cases]
    if len(clauses.variables) != 1 or any(len(found) > 1 for found in quantifiers):
        return None
    (subject,) = clauses.variables
    split = {x: _split(x, subject) for found in quantifiers for x in found}
    scopes = {(x.variables[0], place) for x, (place, _) in split.items()}
    if len(scopes) != 1 or any(_quantifiers(test) for _, test in split.values()):
        return None
    ((other, place),) = scopes
    if (found := _scope(place, subject)) is None:
        return None
    scope, counts_itself = found

    tests = [test for _, test in split.values()]
    guards = (subject, clauses.guard), (other, any_of(map(possibly, tests)))
    parts = maximal([*clauses.formulas, *tests], f.is_observed_or_quantified)
    witness_tokens = witness_tokens_of(
        WitnessQuery(scope, guards, tuple(filter(f.is_observed, parts))), atoms
    )
    if witness_tokens.n_classes * len(clauses.cases) * n_topics > MAX_TABLE_SIZE:
        return None

    known = witness_tokens.truth
    topics = dict.fromkeys([subject, other], np.arange(n_topics))
    terms = WitnessTables(*np.zeros((5, witness_tokens.n_classes, len(clauses.cases), n_topics)))
    for t, (clause, own) in enumerate(zip(clauses.cases, quantifiers, strict=True)):
        is_witness = evaluate(split[own[0]][1] if own else f.FALSE, known, topics)
        terms.witness[:, t] = is_witness
        for exists, premises, held in [
            (np.True_, terms.premises_with, terms.held_with),
            (is_witness & counts_itself, terms.premises_without, terms.held_without),
        ]:
            met, holds = (
                evaluate(x, {**known, **dict.fromkeys(own, exists)}, topics) for x in clause
            )
            premises[:, t], held[:, t] = met, met & holds
    rule = WitnessRule(weight, terms, witness_tokens)
    rule.is_local = is_local(clauses.formulas)
    return rule


def _quantifiers(*formulas: f.Formula) -> list[f.Exists]:
    """The outermost quantifiers that ask for topics."""
    parts = maximal(formulas, f.is_observed_or_quantified)
    return [part for part in parts if isinstance(part, f.Exists) and not f.is_observed(part)]


def _split(quantifier: f.Exists, subject: str) -> tuple[f.Formula, f.Formula]:
    """Split a quantifier's body into where the witness lies, and what it must be."""
    parts = conjuncts(quantifier.body)
    place = [part for part in parts if subject in f.free_variables(part)]
    return all_of(place), all_of(part for part in parts if part not in place)


def _scope(place: f.Formula, subject: str) -> tuple[Scope, bool] | None:
    """Return the unbroken stretch that `place` allows, and whether it holds the subject itself."""
    leaves = maximal([place], lambda x: not isinstance(x, f.Connective))
    relations = [x for x in leaves if isinstance(x, f.Relation) and len(set(x.variables)) == 2]
    if len(relations) < len(leaves):
        return None

    def allows(zone: Zone) -> bool:
        return bool(
            evaluate(place, {x: np.bool_(zone.satisfies(x, subject)) for x in relations}, {})
        )

    reaches = []
    for side in (-1, 1):
        zones = [zone for zone in zones_beside(relations) if zone.side == side]
        allowed = list(filter(allows, zones))
        far = max((zone.far for zone in allowed), default=0)
        in_sentence = all(zone.in_sentence for zone in allowed)
        if allowed != [x for x in zones if x.far <= far and (x.in_sentence or not in_sentence)]:
            return None
        reaches.append(Zone(side, in_sentence or None, 0, far))
    return None if allows(ELSEWHERE) else (Scope(*reaches), allows(SELF))
