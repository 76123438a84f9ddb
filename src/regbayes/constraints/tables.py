"""Truth tables of clauses over topics, once their observed parts are known.

The observed parts of a rule are its **leaves**. Groundings whose leaves have the same values, the
same **signature**, differ only in their tokens' topics.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.logic import formulas as f
from regbayes.logic.clauses import Clause, all_of, any_of


@dataclass(frozen=True)
class Leaf(f.Formula):
    """Stands for `leaves[index]`."""

    index: int


class Skeleton:
    """Clauses with each largest subformula that `is_leaf` replaced by a `Leaf`."""

    def __init__(
        self, cases: Sequence[Clause], is_leaf: Callable[[f.Formula], bool] = f.is_observed
    ) -> None:
        self._index: dict[f.Formula, int] = {}
        self._is_leaf = is_leaf
        self.cases = [Clause(*map(self._cut, clause)) for clause in cases]
        self.leaves = list(self._index)

    def tables(
        self, leaves: Sequence[Any], topics: Mapping[str, Ints], shape: tuple[int, ...]
    ) -> tuple[Floats, Floats]:
        """How many clauses have a true premise, and how many of those hold.

        The leaves' values and each variable's topic are arrays that broadcast to `shape`.
        """
        premises, held = np.zeros(shape), np.zeros(shape)
        for premise, conclusion in self.cases:
            met = evaluate(premise, leaves, topics)
            premises += met
            held += met & evaluate(conclusion, leaves, topics)
        return premises, held

    def _cut(self, formula: f.Formula) -> f.Formula:
        if formula in (f.TRUE, f.FALSE):
            return formula
        if self._is_leaf(formula):
            return Leaf(self._index.setdefault(formula, len(self._index)))
        if isinstance(formula, f.And | f.Or):
            join = all_of if isinstance(formula, f.And) else any_of
            observed = join(filter(self._is_leaf, formula.parts))
            if self._is_leaf(observed):
                others = [part for part in formula.parts if not self._is_leaf(part)]
                return join(map(self._cut, [observed, *others]))
        return f.map_children(formula, self._cut)


def evaluate(formula: f.Formula, leaves: Sequence[Any], topics: Mapping[str, Ints]) -> Any:
    """The truth of a quantifier-free skeleton, by broadcasting."""
    match formula:
        case Leaf():
            return leaves[formula.index]
        case f.Topic(variables=(variable,), topics=(only,)):
            return topics[variable] == only
        case f.Topic(variables=(variable,)):
            return np.isin(topics[variable], formula.topics)
        case f.Not(parts=(part,)):
            return ~evaluate(part, leaves, topics)
        case f.And():
            return reduce(
                np.logical_and, (evaluate(x, leaves, topics) for x in formula.parts), np.True_
            )
        case f.Or():
            return reduce(
                np.logical_or, (evaluate(x, leaves, topics) for x in formula.parts), np.False_
            )
    raise TypeError(formula)


def classify(features: Sequence[Bools | Ints], size: int) -> tuple[Ints, Ints]:
    """Label rows by their combination of features. Also returns the first row of each label."""
    label: Ints = np.zeros(size, dtype=np.int64)
    for feature in features:
        if size and feature.min() != feature.max():
            label = pd.factorize(label * (int(feature.max()) + 1) + feature)[0]
    return label, np.flatnonzero(np.diff(np.maximum.accumulate(label), prepend=-1))
