"""How a rule over tokens fares in the rows that people coded."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.single import DocumentClassRule
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook


class HandRecord(NamedTuple):
    n: int
    """The hand-coded rows that the rule applies to."""
    n_right: int


def hand_record(
    claim: s.Claim, rule: CompiledRule, codebook: Codebook, atoms: ObservedAtoms, hand: pd.DataFrame
) -> HandRecord | None:
    """Count the hand-coded rows that a concept, seed or docseed applies to, and gets right.

    Hand codes say nothing of other rules, nor of a topic that is no concept.
    """
    if isinstance(claim, s.Concept | s.Seed):
        documents = atoms.tokens.document[atoms.matcher.positions(codebook.terms(claim.words))]
    elif isinstance(claim, s.DocSeed) and isinstance(rule, DocumentClassRule):
        documents = np.flatnonzero(rule.premises.sum(axis=1)[rule.label])
    else:
        return None
    named, topics = dict(enumerate(codebook.topics)), codebook.topics_in(codebook.formula_of(claim))
    names = [named.get(k) for k in topics]
    if claim.bound == "<=" or not all(name in hand for name in names):
        return None
    judged = hand.loc[hand.index.isin(atoms.tokens.document_row[documents]), names]
    has_one = (judged == 1).any(axis=1)
    has_one = has_one[has_one | judged.notna().all(axis=1)]
    return HandRecord(len(has_one), int((has_one != getattr(claim, "negated", False)).sum()))
