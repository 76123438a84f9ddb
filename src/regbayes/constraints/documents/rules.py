"""Check a codebook's rules over codes, learn their weights, and apply them to any rows.

`concepts` are those in force. They name the columns of `scores`, which is the evidence for each
code, and of `hand`, which holds 1, 0 or NaN. Both have a row for each row of the input.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from regbayes._types import Bools, Floats
from regbayes.constraints.documents import conflicts
from regbayes.constraints.documents.cases import RuleCases, count_rows, find_cases
from regbayes.constraints.documents.code_rule import BROKEN, CodeFrame, CodeRule
from regbayes.constraints.documents.columns import TRUE, CodeColumns
from regbayes.constraints.documents.learning import MAX_WEIGHT, learn_weights
from regbayes.constraints.documents.posterior import CodeDistribution, RuleSystem
from regbayes.constraints.documents.reasons import RuleReason, changed_cases, reasons_for
from regbayes.constraints.documents.verdicts import (
    RuleCounts,
    ScreenedRule,
    frame_verdict,
    rule_verdict,
)
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.raters import weigh_panel
from regbayes.constraints.verdicts import ratings_of
from regbayes.errors import RegBayesWarning
from regbayes.formats.beliefs import Beliefs
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Claim, Frame
from regbayes.store.saved import checked

_REMEDY = "Narrow one with 'unless', give it a belief such as '@ 0.9', or remove it."
_MOST_CONFLICTS_NAMED, _WORDS_QUOTED = 3, 15


class CodePosterior(NamedTuple):
    probabilities: Floats
    """Rows by columns: the exact marginals."""
    codes: Bools
    """Rows by columns: the jointly likeliest allowed codes, under the scores plus the lean."""
    reasons: dict[tuple[int, int], RuleReason]
    """By row and column, for the codes that a rule demands or that frames alone would not give."""


class _SavedRule(msgspec.Struct):
    name: str
    belief: Annotated[float, msgspec.Meta(ge=0, le=1)]
    weight: Annotated[float, msgspec.Meta(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]


class CodeRules:
    """A codebook's frames, and its rules over codes that are in force, with frozen weights."""

    def __init__(self, codebook: Codebook, system: RuleSystem, weights: Floats) -> None:
        self._codebook, self._system, self._weights = codebook, system, weights

    @property
    def columns(self) -> list[str]:
        """The concepts, then the parents, then the `otherwise` code."""
        return list(self._system.columns.names)

    def saved(self) -> dict[str, Any]:
        pairs = zip(self._system.rules, self._weights.tolist(), strict=True)
        return {"rules": [{"name": x.name, "belief": x.belief, "weight": w} for x, w in pairs]}

    @classmethod
    def restored(
        cls, codebook: Codebook, concepts: Sequence[str], saved: Mapping[str, Any]
    ) -> CodeRules:
        """Rebuild what `saved` gave. Raises a `ValueError` if it does not fit the codebook."""
        found = checked("rules over codes", saved, dict[str, list[_SavedRule]])
        if list(found) != ["rules"]:
            raise ValueError("the rules over codes are missing")
        claims, names = (
            {x.name: x for x in _rule_claims(codebook)},
            [x.name for x in found["rules"]],
        )
        for listed, known in ((names, claims), (concepts, [x.name for x in codebook.concepts])):
            if len(set(listed) & set(known)) < len(listed):
                raise ValueError("the rules over codes do not match the codebook")
        columns = CodeColumns(codebook, concepts)
        rules = [CodeRule(claims[x.name], x.belief, codebook, columns) for x in found["rules"]]
        weights = np.array([x.weight for x in found["rules"]], dtype=float)
        return cls(codebook, _system(codebook, columns, rules), weights)

    def apply(
        self, atoms: ObservedAtoms, scores: Floats, lean: float = 0.0, hand: Floats | None = None
    ) -> CodePosterior:
        """Code some rows. A row's result does not depend on the others.

        Hand codes win over every rule. Where hard rules conflict, it keeps the frames, breaks as
        few rules as it can, and warns.
        """
        system, weights = self._system, self._weights
        _check_shapes(system.columns, atoms, scores, hand)
        cases = find_cases(system.rules, self._codebook, atoms)
        posterior = CodeDistribution(system, cases, scores, hand)
        probabilities, truth = posterior.marginals(weights, lean)
        reasons = {}
        if any(len(x.rows) for x in cases):
            reasons = reasons_for(posterior, weights, truth, posterior.decode(None, lean))
            _warn_of_conflicts(system, cases, conflicts.broken_rows(system, cases, truth, hand))
        return CodePosterior(probabilities, truth == TRUE, reasons)


class Screening(NamedTuple):
    """A codebook's rules over codes on a corpus, before any weight is learned."""

    standings: list[ScreenedRule]
    cases: list[RuleCases]
    """The cases of every rule, in the order of `standings`."""
    system: RuleSystem
    """The frames, and the rules that are not set aside."""

    @property
    def cases_in_force(self) -> list[RuleCases]:
        pairs = zip(self.standings, self.cases, strict=True)
        return [cases for standing, cases in pairs if not standing.is_set_aside]

    def conflicts(self, n_rows: int, hand: Floats | None) -> Iterator[conflicts.Conflict]:
        return conflicts.conflicts_in(self.system, self.cases_in_force, n_rows, hand)


def screen(
    codebook: Codebook,
    concepts: Sequence[str],
    atoms: ObservedAtoms,
    beliefs: Beliefs,
    is_robust: bool,
    hand: Floats | None,
) -> Screening:
    """Find each rule's cases, and set aside those that raters or hand codes go against."""
    columns = CodeColumns(codebook, concepts)
    standings = list(_rated(codebook, columns, beliefs, is_robust))
    cases = find_cases([x.rule for x in standings], codebook, atoms)
    if hand is not None:
        judged = columns.of_hand(hand)
        is_coded = np.isfinite(hand).sum(axis=1) > 0
        for place, (standing, own) in enumerate(zip(standings, cases, strict=True)):
            outcomes = own.take(is_coded[own.rows]).outcomes(standing.rule, judged)
            standings[place] = standing._replace(hand=RuleCounts.of(outcomes))
    in_force = [x.rule for x in standings if not x.is_set_aside]
    return Screening(standings, cases, _system(codebook, columns, in_force))


def check_satisfiable(codebook: Codebook, beliefs: Beliefs | None = None) -> None:
    """Refuse, without a corpus, rules that no set of codes can meet, or that tie too many."""
    if not codebook.code_claims:
        return
    columns = CodeColumns(codebook, [str(x.name) for x in codebook.concepts])
    rules = [x.rule for x in _rated(codebook, columns, beliefs or {}, False)]
    if conflict := conflicts.conflict_in_any_corpus(_system(codebook, columns, rules)):
        has_rules = any(isinstance(x, CodeRule) for x in conflict.culprits)
        message = f"{conflict}. {_REMEDY if has_rules else 'Change or remove one.'}"
        raise codebook.error(message, conflict.culprits[0].claim.name)


def check_rows(
    codebook: Codebook,
    concepts: Sequence[str],
    atoms: ObservedAtoms,
    beliefs: Beliefs,
    is_robust: bool,
    hand: Floats | None,
) -> None:
    """Refuse hard rules that conflict in some row that has no hand code."""
    if not codebook.code_claims:
        return
    screening = screen(codebook, concepts, atoms, beliefs, is_robust, hand)
    if conflict := next(screening.conflicts(count_rows(atoms), hand), None):
        n, row = len(conflict.rows), int(conflict.rows[0])
        where = f"in {n:,} rows, such as row {row + 1}" if n > 1 else f"in row {row + 1}"
        message = f"{conflict} {where}: “{_opening(atoms, row)}”. {_REMEDY}"
        raise codebook.error(message, conflict.culprits[0].claim.name)


def learn_code_rules(
    codebook: Codebook,
    concepts: Sequence[str],
    atoms: ObservedAtoms,
    scores: Floats,
    beliefs: Beliefs,
    is_robust: bool,
    hand: Floats | None,
    lean: float = 0.0,
) -> tuple[CodeRules, list[dict[str, Any]]]:
    """Learn the rules' weights, and give a row of rules.csv for each of the `code_claims`.

    Beliefs are met, and verdicts are true, of the codes that `apply` gives with this `lean`.
    """
    _check_shapes(CodeColumns(codebook, concepts), atoms, scores, hand)
    screening = screen(codebook, concepts, atoms, beliefs, is_robust, hand)
    posterior = CodeDistribution(screening.system, screening.cases_in_force, scores, hand)
    weights = learn_weights(posterior, float(lean))
    rows = {x["rule"]: x for x in _verdicts(screening, posterior, weights, lean)}
    in_order = [rows[claim.name] for claim in codebook.code_claims]
    return CodeRules(codebook, screening.system, weights), in_order


def _verdicts(
    screening: Screening, posterior: CodeDistribution, weights: Floats, lean: float
) -> Iterator[dict[str, Any]]:
    system, hand, columns = screening.system, posterior.hand, screening.system.columns
    if not (system.frames or screening.standings):
        return
    truth, before = posterior.decode(weights, lean), posterior.decode(None, lean)
    weight_of = dict(zip(system.rules, weights.tolist(), strict=True))
    for standing, cases in zip(screening.standings, screening.cases, strict=True):
        rule, weight, n_changed = standing.rule, weight_of.get(standing.rule, 0.0), 0
        if not standing.is_set_aside:
            n_changed = int(changed_cases(rule, weight, cases, truth, before).sum())
        yield rule_verdict(standing, RuleCounts.of(cases.outcomes(rule, truth)), n_changed, weight)

    alone = CodeDistribution(RuleSystem(columns, [], []), [], posterior.scores, hand).decode(
        None, lean
    )
    judged = truth[:0] if hand is None else columns.of_hand(hand[~np.isnan(hand).all(axis=1)])
    for frame in system.frames:
        given = frame.outcome(truth)
        n_changed = int(((frame.outcome(alone) == BROKEN) & (given != BROKEN)).sum())
        yield frame_verdict(
            frame, RuleCounts.of(given), n_changed, RuleCounts.of(frame.outcome(judged))
        )


def _rule_claims(codebook: Codebook) -> list[Claim]:
    return [claim for claim in codebook.code_claims if not isinstance(claim, Frame)]


def _rated(
    codebook: Codebook, columns: CodeColumns, beliefs: Beliefs, is_robust: bool
) -> Iterator[ScreenedRule]:
    for claim in _rule_claims(codebook):
        rated = ratings_of(claim, beliefs)
        panel = weigh_panel(list(rated.values()))
        rule = CodeRule(claim, panel.belief(is_robust), codebook, columns)
        yield ScreenedRule(rule, list(rated), panel, RuleCounts(), is_robust)


def _system(codebook: Codebook, columns: CodeColumns, rules: Sequence[CodeRule]) -> RuleSystem:
    return RuleSystem(columns, [CodeFrame(frame, columns) for frame in codebook.frames], rules)


def _check_shapes(
    columns: CodeColumns, atoms: ObservedAtoms, scores: Floats, hand: Floats | None
) -> None:
    shape = count_rows(atoms), columns.n_concepts
    if scores.shape != shape or (hand is not None and hand.shape != shape):
        raise ValueError(f"The scores and the hand codes must be rows by concepts, {shape}.")
    if np.isnan(scores).any():
        raise ValueError("The scores hold NaN.")


def _warn_of_conflicts(system: RuleSystem, cases: Sequence[RuleCases], is_broken: Bools) -> None:
    if n_broken := int(is_broken.sum()):
        found = islice(conflicts.explained(system, cases, is_broken), _MOST_CONFLICTS_NAMED)
        warnings.warn(
            f"Rules conflict in {n_broken:,} of {len(is_broken):,} rows, whose codes break as few "
            f"as possible. {' '.join(f'{x} in {len(x.rows):,} of them.' for x in found)}",
            RegBayesWarning,
            stacklevel=3,
        )


def _opening(atoms: ObservedAtoms, row: int) -> str:
    """A row's first words, as the rules see them."""
    tokens = atoms.tokens.unstemmed or atoms.tokens
    start, stop = tokens.document_start[np.searchsorted(tokens.document_row, [row, row + 1])]
    words = [tokens.lexicon[entry] for entry in tokens.word[start:stop][:_WORDS_QUOTED]]
    return " ".join(words) + " …" * int(stop - start > _WORDS_QUOTED)
