"""The posterior over the codes of some rows, under frames, rules and hand codes.

    q(y) ~ exp(s'y + sum_r weight_r (H_r - belief_r P_r))

over the sets of codes y that keep the hand codes, then the frames, and then the most hard rules.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.documents.cases import RuleCases
from regbayes.constraints.documents.code_rule import BROKEN, MET, NO_PREMISE, CodeFrame, CodeRule
from regbayes.constraints.documents.columns import TRUE, CodeColumns
from regbayes.constraints.documents.groups import groups_of
from regbayes.constraints.documents.kernel import HAND_COST, GroupSolution, solve
from regbayes.constraints.documents.tables import Tables

_CELLS_AT_ONCE = 1 << 18
_LARGEST_SCORE = 1e6
_FORCING_COST = 2.0**16  # above the number of rules, and far below a hand code's cost


class RuleSystem:
    """Frames and rules, as tables that serve any rows."""

    def __init__(
        self, columns: CodeColumns, frames: Sequence[CodeFrame], rules: Sequence[CodeRule]
    ) -> None:
        self.columns, self.frames, self.rules = columns, list(frames), list(rules)
        self.tables = [Tables(x, x.states()) for x in groups_of(columns, frames, rules)]

    def reach(self) -> Bools:
        """Mark, for each rule, the concepts whose codes it can change."""
        reach = np.zeros((len(self.rules), self.columns.n_concepts), dtype=bool)
        for group in (tables.group for tables in self.tables):
            is_joined = group.is_joined
            for r, rule in group.rules.items():
                reach[r, group.concepts if is_joined else self.columns.covered(rule.named)] = True
        return reach


class CodeDistribution:
    """A system of rules on some rows. `scores` and `hand` are rows by concepts."""

    def __init__(
        self, system: RuleSystem, cases: Sequence[RuleCases], scores: Floats, hand: Floats | None
    ) -> None:
        self.system, self.cases, self.scores, self.hand = system, cases, scores, hand
        self._uses = [self._lines_used(tables) for tables in system.tables]

    def decode(self, weights: Floats | None, lean: float) -> Ints:
        """Find each row's likeliest codes, for every column. With no weights, only frames apply."""
        return self._solve(weights, lean, None)

    def marginals(self, weights: Floats, lean: float) -> tuple[Floats, Ints]:
        """The probability of every column in each row, and what `decode` gives."""
        columns = self.system.columns
        probabilities = np.ones((len(self.scores), len(columns.names)))
        truth = self._solve(weights, lean, probabilities)
        parents = probabilities[:, columns.n_concepts : columns.otherwise]
        np.subtract(1, parents, out=parents)
        if self.hand is not None:
            rows = np.flatnonzero(~np.isnan(self.hand).any(axis=1))
            probabilities[rows] = truth[rows] == TRUE
        return probabilities, truth

    def by_outcome(
        self, r: int, cases: RuleCases, weights: Floats, lean: float
    ) -> tuple[Floats, Floats]:
        """Give each outcome's log-probability mass and best score, for some of rule r's cases.

        An outcome that is not allowed has -inf. Rule r's own weight is left out.
        """
        rule, weights = self.system.rules[r], np.where(np.arange(len(weights)) == r, 0, weights)
        ((g, tables),) = [(g, x) for g, x in enumerate(self.system.tables) if r in x.group.rules]
        forcing = [tables.lines(rule, _FORCING_COST * (np.arange(3) != x)) for x in range(3)]
        found = np.zeros((3, len(cases.rows), 3))
        found[0] = np.inf
        for part in _batches(len(cases.rows), tables.width):
            scores, costs = self._inputs(g, tables, cases.rows[part], weights)
            line = np.searchsorted(rule.answers, cases.answers[part])
            for outcome in (BROKEN, MET, NO_PREMISE)[: 2 + rule.has_codes_in_premise]:
                solved = solve(tables.layout, scores, costs + forcing[outcome][line], lean, True)
                found[:, part, outcome] = solved.cost, solved.log_total, solved.best
        log_mass, best = np.where(found[0] == found[0].min(axis=1)[:, None], found[1:], -np.inf)
        return log_mass, best

    def _solve(self, weights: Floats | None, lean: float, probabilities: Floats | None) -> Ints:
        """Decode, and fill `probabilities`: above the concepts, that none below is given."""
        columns, n_rows = self.system.columns, len(self.scores)
        codes = np.zeros((n_rows, columns.n_concepts), dtype=bool)
        for g, tables in enumerate(self.system.tables):
            concepts, with_sums = tables.group.concepts, probabilities is not None
            for part in _batches(n_rows, tables.width):
                rows = np.arange(part.start, part.stop)
                inputs = self._inputs(g, tables, rows, weights)
                solved = solve(tables.layout, *inputs, float(lean), with_sums)
                for own, relaxed in self._against_frames(tables, rows, solved):
                    inputs = self._inputs(g, relaxed, rows[own], weights)
                    again = solve(relaxed.layout, *inputs, float(lean), with_sums)
                    for whole, piece in zip(solved, again, strict=True):
                        whole[own] = piece
                codes[part, concepts] = solved.codes
                if probabilities is not None:
                    probabilities[part, concepts] = solved.marginals
                    probabilities[part, tables.above] *= solved.none_below
        if self.hand is not None:
            np.copyto(codes, self.hand == 1, where=~np.isnan(self.hand))
        return columns.complete(TRUE * codes)

    def _inputs(
        self, g: int, tables: Tables, rows: Ints, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        """The scores and the costs of a group's concepts and states in these rows."""
        concepts = tables.group.concepts
        if weights is None or not tables.group.rules:
            scores, costs = np.zeros((2, len(rows), tables.width))
        else:
            uses, everywhere = self._uses[g]
            uses, by_line = uses[rows], weights[tables.rule_of_line]
            costs = (uses @ tables.costs).toarray()
            uses.data = by_line[uses.indices]
            scores = (uses @ tables.features).toarray()
            if everywhere.any():
                costs += everywhere @ tables.costs
                scores += (everywhere * by_line) @ tables.features
        evidence = self.scores[rows][:, concepts]
        scores[:, : len(concepts)] += np.clip(evidence, -_LARGEST_SCORE, _LARGEST_SCORE)
        if self.hand is not None:
            hand = self.hand[rows][:, concepts]
            costs[:, : len(concepts)] += HAND_COST * np.subtract(hand == 0, hand == 1, dtype=float)
        return scores, costs

    def _lines_used(self, tables: Tables) -> tuple[sparse.csr_array, Floats]:
        """Return the lines of the table that only some rows use, and those that all use."""
        everywhere = np.zeros(len(tables.rule_of_line))
        rows, lines = ([np.zeros(0, dtype=np.int32)] for _ in range(2))
        for r, rule in tables.group.rules.items():
            if rule.tests:
                line = tables.first_line[r] + np.searchsorted(rule.answers, self.cases[r].answers)
                rows.append(self.cases[r].rows.astype(np.int32))
                lines.append(line.astype(np.int32))
            else:
                everywhere[tables.rule_of_line == r] = 1
        places = np.concatenate(rows), np.concatenate(lines)
        shape = len(self.scores), len(everywhere)
        return sparse.csr_array((np.ones(len(places[0])), places), shape=shape), everywhere

    def _against_frames(
        self, tables: Tables, rows: Ints, solved: GroupSolution
    ) -> Iterator[tuple[Ints, Tables]]:
        """Yield the partly hand-coded rows that no state suits, with tables of their own."""
        group = tables.group
        if self.hand is None or not group.frames:
            return
        hand = self.hand[rows][:, group.concepts]
        is_partial = np.isnan(self.hand[rows]).any(axis=1)
        unsuited = np.flatnonzero(is_partial & (hand == ~solved.codes).any(axis=1))
        on = np.logical_or.reduceat(hand[unsuited] == 1, group.cell_start[:-1], axis=1)
        off = np.logical_and.reduceat(hand[unsuited] == 0, group.cell_start[:-1], axis=1)
        patterns, which = np.unique(np.hstack([on, off]), axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            states = group.states(*np.split(pattern, 2))
            yield unsuited[which.ravel() == number], Tables(group, states)


def _batches(n_rows: int, width: int) -> Iterator[slice]:
    size = _CELLS_AT_ONCE // width + 1
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
