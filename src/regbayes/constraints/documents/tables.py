"""What a group's rules add to the scores and the costs of its concepts and states."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.documents.code_rule import CodeRule
from regbayes.constraints.documents.columns import TRUE
from regbayes.constraints.documents.groups import ConceptGroup, joins_concepts
from regbayes.constraints.documents.kernel import GroupArrays


class Tables:
    """A line for each rule and each of its answers, which all rows with those answers share.

    A line has a column for each of the group's concepts, and then one for each state.

    Attributes:
        features: what a soft rule's weight multiplies.
        costs: 1 where a hard rule is broken.
        rule_of_line, first_line: which lines are whose.
        above: the parents and the `otherwise` code that depend on the group.
    """

    def __init__(self, group: ConceptGroup, states: Bools) -> None:
        columns = group.columns
        self.group, self.width = group, len(group.concepts) + len(states)
        self._truth = group.truth(states)
        derived = np.arange(columns.n_concepts, len(columns.names))
        depends = np.array(
            [columns.covered([x])[group.concepts] for x in derived.tolist()], np.bool_
        )
        depends = depends.reshape(len(derived), len(group.concepts))
        self.above = derived[depends.any(axis=1)]
        self.layout = GroupArrays(
            group.cell_start.astype(np.int64),
            group.is_choice,
            *_listed(states),
            *_listed(depends[depends.any(axis=1)].T),
            len(self.above),
        )

        sizes = [len(rule.answers) for rule in group.rules.values()]
        self.rule_of_line = np.repeat(np.array(list(group.rules), dtype=int), sizes)
        self.first_line = dict(zip(group.rules, np.cumsum([0, *sizes]).tolist(), strict=False))
        features, costs = ([sparse.csr_array((0, self.width))] for _ in range(2))
        for rule in group.rules.values():
            lines = sparse.csr_array(self.lines(rule, rule.preference(1.0)))
            nothing = sparse.csr_array(lines.shape)
            features.append(nothing if rule.is_hard else lines)
            costs.append(-lines if rule.is_hard else nothing)
        self.features, self.costs = sparse.vstack(features, "csr"), sparse.vstack(costs, "csr")

    def lines(self, rule: CodeRule, values: Floats) -> Floats:
        """For each of a rule's answers, a line that adds up to the value of the rule's outcome."""
        columns, n_concepts = self.group.columns, len(self.group.concepts)
        lines, answers = np.zeros((len(rule.answers), self.width)), rule.answers[:, None]
        if joins_concepts(rule, columns):
            lines[:, n_concepts:] = values[rule.outcome(self._truth[:, rule.named], answers)]
            return lines
        own = columns.covered(rule.named)
        off_and_on = columns.complete(TRUE * np.outer([False, True], own))
        off, on = values[rule.outcome(off_and_on[:, rule.named], answers)].T
        lines[:, n_concepts:], lines[:, own[self.group.concepts].argmax()] = off[:, None], on - off
        return lines


def _listed(flags: Bools) -> tuple[Ints, Ints]:
    """List the true columns of each row, in CSR form: the rows' starts, and the columns."""
    starts = np.concatenate([[0], np.cumsum(flags.sum(axis=1))])
    return starts.astype(np.int64), np.nonzero(flags)[1].astype(np.int64)
