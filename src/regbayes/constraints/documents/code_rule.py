"""One rule over codes, or one frame, and its outcome for a row's codes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.constraints.documents.columns import FALSE, TRUE, UNKNOWN, CodeColumns
from regbayes.errors import listing
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook

MAX_TESTS = 8
NO_PREMISE, BROKEN, MET, UNDECIDED = range(4)
"""A rule's outcomes in a row. The last needs a code that is unknown."""


class CodeRule:
    """A formula over the codes of a row, with the belief that it is to meet.

    Attributes:
        tests: the parts of the formula that the row's words and metadata decide. A row's
            *answers* are a number, whose bit t says whether it passes test t.
        answers: those with which the premise can be true.
        named: the columns that it names.
        is_hard: it allows no exception.
    """

    def __init__(
        self, claim: s.Claim, belief: float, codebook: Codebook, columns: CodeColumns
    ) -> None:
        self.claim, self.name, self.belief = claim, str(claim.name), belief
        self.is_hard = (belief, claim.bound) in ((1, ">="), (1, "="), (0, "<="), (0, "="))
        self.tests: list[f.Formula] = []
        (body,) = f.children(codebook.formula_of(claim))
        sides = body.parts if isinstance(body, f.Implies) else (body,)
        *self._premise, self._conclusion = (self._with_tests(side) for side in sides)
        if len(self.tests) > MAX_TESTS:
            raise codebook.error(
                f"The rule '{self.name}' tests words or metadata in {len(self.tests)} separate "
                f"places, and the limit is {MAX_TESTS}. Split it into rules.",
                claim.name,
            )
        atoms = {x: columns.positions(x.codes) for x in f.walk(body) if isinstance(x, f.Code)}
        self.atoms = list(atoms.values())
        self.named: Ints = np.unique(np.concatenate(self.atoms))
        self._places = {atom: np.searchsorted(self.named, x) for atom, x in atoms.items()}
        every = np.arange(2 ** len(self.tests))
        self.answers = every[self.outcome(self._unknown, every) != NO_PREMISE]

    @property
    def has_codes_in_premise(self) -> bool:
        return not all(map(_names_no_code, self._premise))

    @property
    def feature(self) -> Floats:
        """H - belief P for each outcome, which a soft rule's weight multiplies."""
        return np.array([0, -self.belief, 1 - self.belief])

    @property
    def forbidden(self) -> int:
        """The outcome that a hard rule does not allow."""
        return BROKEN if self.belief == 1 else MET

    def preference(self, weight: float) -> Floats:
        """Say how much the rule favours each outcome, up to a positive factor."""
        return -1.0 * (np.arange(3) == self.forbidden) if self.is_hard else weight * self.feature

    def outcome(self, truth: Ints, answers: Ints) -> Ints:
        """Evaluate the rule. `truth` has the `named` columns on its last axis.

        Without an arrow, the premise is that the answers alone do not make the formula true.
        """
        conclusion = self._value(self._conclusion, truth, answers)
        if self._premise:
            premise = self._value(self._premise[0], truth, answers)
        else:
            premise = TRUE * (self._value(self._conclusion, self._unknown, answers) != TRUE)
        is_open = (premise == UNKNOWN) | (conclusion == UNKNOWN)
        decided = np.where(is_open, UNDECIDED, np.where(conclusion == TRUE, MET, BROKEN))
        return np.where(premise == FALSE, NO_PREMISE, decided).astype(np.int8)

    @property
    def _unknown(self) -> Ints:
        return np.full((1, len(self.named)), UNKNOWN)

    def _value(self, node: f.Formula, truth: Ints, answers: Ints) -> Ints:
        def leaf(atom: f.Formula) -> Ints:
            if isinstance(atom, _Test):
                return TRUE * (answers >> atom.place & 1).astype(np.uint8)
            assert isinstance(atom, f.Code)
            return truth[..., self._places[atom]].max(axis=-1, initial=FALSE)

        value = truth_of(node, leaf)
        return np.broadcast_to(value, np.broadcast_shapes(value.shape, answers.shape))

    def _with_tests(self, node: f.Formula) -> f.Formula:
        """Replace each largest part that names no code with a numbered test."""
        if _names_no_code(node):
            if node not in self.tests:
                self.tests.append(node)
            return _Test(self.tests.index(node))
        if isinstance(node, f.And | f.Or):
            observed = tuple(filter(_names_no_code, node.parts))
            if len(observed) > 1:
                others = (part for part in node.parts if part not in observed)
                node = replace(node, parts=(type(node)(observed), *others))
        return f.map_children(node, self._with_tests)


class CodeFrame:
    """An `exactly_one` or `at_most_one`, on the columns in force."""

    def __init__(self, frame: s.Frame, columns: CodeColumns) -> None:
        self.claim, self.name, self.is_exact = frame, str(frame.name), frame.is_exact
        self.named = columns.positions(frame.codes)

    def outcome(self, truth: Ints) -> Ints:
        """Evaluate the frame. `truth` is rows by all the columns."""
        listed = truth[:, self.named]
        least, most = (listed == TRUE).sum(axis=1), (listed != FALSE).sum(axis=1)
        is_met = (least >= self.is_exact) & (most <= 1)
        is_broken = (least > 1) | (most < self.is_exact)
        return np.where(is_met, MET, np.where(is_broken, BROKEN, UNDECIDED))


def truth_of(node: f.Formula, leaf: Callable[[f.Formula], Ints]) -> Ints:
    """Evaluate a formula without quantifiers, where `leaf` gives the truth of its atoms."""
    if not isinstance(node, f.Connective):
        return leaf(node)
    parts = (truth_of(part, leaf) for part in node.parts)
    if isinstance(node, f.Not):
        return TRUE - next(parts)
    if isinstance(node, f.And | f.Or):
        return reduce(np.minimum if isinstance(node, f.And) else np.maximum, parts)
    left, right = parts
    forward, backward = np.maximum(TRUE - left, right), np.maximum(TRUE - right, left)
    return forward if isinstance(node, f.Implies) else np.minimum(forward, backward)


def quoted_names(rules: Iterable[CodeRule | CodeFrame]) -> str:
    return listing(f"'{rule.name}'" for rule in rules)


@dataclass(frozen=True)
class _Test(f.Formula):
    place: int


def _names_no_code(node: f.Formula) -> bool:
    return not any(isinstance(x, f.Code) for x in f.walk(node))
