"""Find cases that break a rule, whatever its form, by grounding a sample of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.diagrams import DiagramBuilder, Diagrams, evaluate_groundings
from regbayes.constraints.grounding import Groundings, ground
from regbayes.constraints.observed import ObservedAtoms
from regbayes.inference.potentials import DAMPED_STEP, LOG_RANGE
from regbayes.logic import formulas as f
from regbayes.logic.clauses import Clauses
from regbayes.logic.scopes import is_local, share_a_document

_ROUNDS = 8
_MOST_CULPRITS = 2


class Breach(NamedTuple):
    chance: float
    culprits: Ints
    """The tokens that the case is about, and then those that most decide it."""
    topics: dict[int, int]
    """The likeliest topic of each token that takes part."""


class Search(NamedTuple):
    """What to look for. A ceiling (`@ <=`) is broken by the cases that hold."""

    clauses: Clauses
    gain: tuple[float, float]
    """The rule's log-potential for each case that holds, and for each true premise."""
    is_ceiling: bool
    n_cases: int
    """About how many to look at."""


class _AtomsOfSomeDocuments(ObservedAtoms):
    """Observed atoms whose variables range over some documents only."""

    def __init__(self, atoms: ObservedAtoms, is_chosen: Bools) -> None:
        super().__init__(atoms.corpus, atoms.matcher, atoms.predicates)
        self._is_chosen = is_chosen

    def select(self, variable: str, formula: f.Formula) -> Ints:
        positions = super().select(variable, formula)
        return positions[self._is_chosen[self.tokens.document[positions]]]


def find_breaches(
    search: Search,
    atoms: ObservedAtoms,
    shares: Floats,
    topics_of: Callable[[Ints], Floats],
    most: int,
) -> list[Breach]:
    """Find the cases likeliest to break the rule, in different documents and, if possible, words.

    `topics_of` gives tokens' topic probabilities before any rule; this rule's pull is added here.
    Raises `TooCostly` if the cases cannot be listed.
    """
    n_topics, builder = shares.shape[1], DiagramBuilder(shares.shape[1])
    narrowed = _AtomsOfSomeDocuments(atoms, _documents_to_search(search, atoms, shares))
    cases = ground(search.clauses, narrowed, builder, n_topics, search.n_cases, seed=0)
    if not len(cases.token):
        return []
    diagrams = builder.build()
    tokens, cell = np.unique(cases.token, return_inverse=True)
    psi = _mean_field(diagrams, cases, cell, topics_of(tokens), np.array(search.gain))
    (held, premises), _ = _evaluate(diagrams, cases, cell, psi, np.zeros(2))
    chance = held if search.is_ceiling else premises - held

    broken = np.flatnonzero((chance > 0.5) & (np.diff(cases.first_slot) > 0))
    broken = broken[np.argsort(-chance[broken], kind="stable")]
    leads = cases.token[cases.first_slot[broken]]
    first = _firsts(atoms.tokens.document[leads])
    varied = first[_firsts(atoms.tokens.word[leads[first]])]
    chosen = np.concatenate([varied, first])
    breaches = []
    for case in broken[chosen[_firsts(chosen)][:most]]:
        own = cell[cases.first_slot[case] : cases.first_slot[case + 1]]
        likeliest = psi[own].argmax(axis=1)
        culprits = tokens[own[_culprits(search.clauses, likeliest)]]
        topics = dict(zip(tokens[own].tolist(), likeliest.tolist(), strict=True))
        breaches.append(Breach(float(chance[case]), culprits, topics))
    return breaches


def _firsts(values: Ints) -> Ints:
    """Where each value first occurs, in order."""
    return np.sort(np.unique(values, return_index=True)[1])


def _documents_to_search(search: Search, atoms: ObservedAtoms, shares: Floats) -> Bools:
    """Mark the documents to search. If only topics limit the premise, take the richest in them."""
    clauses, is_chosen = search.clauses, np.ones(len(shares), dtype=bool)
    nodes = [node for case in clauses.cases for node in f.walk(case.premise)]
    topics = sorted(_topics_in(nodes))
    is_open = not any(isinstance(x, f.Word | f.Meta | f.Tag | f.Predicate) for x in nodes)
    stays = is_local(clauses.formulas) and share_a_document(clauses.variables, clauses.guard)
    if topics and is_open and stays:
        named = sorted(_topics_in([x for part in clauses.formulas for x in f.walk(part)]))
        richness = shares[:, topics].sum(axis=1) * shares[:, named].sum(axis=1)
        if others := sorted(set(named) - set(topics)):  # an exclusion fails where both are common
            together = shares[:, topics].sum(axis=1) * shares[:, others].sum(axis=1)
            richness = np.maximum(richness / richness.max(), together / together.max())
        order = np.argsort(-richness, kind="stable")
        enough = np.searchsorted(np.cumsum(atoms.corpus.lengths[order]), 2 * search.n_cases)
        is_chosen[order[max(int(enough), 20) :]] = False
    return is_chosen


def _topics_in(nodes: list[f.Formula]) -> set[int]:
    return {int(k) for node in nodes if isinstance(node, f.Topic) for k in node.topics}


def _culprits(clauses: Clauses, likeliest: Ints) -> Ints:
    """Pick the slots to highlight: the rule's variables, and a few with the conclusion's topics."""
    named = _topics_in([node for case in clauses.cases for node in f.walk(case.conclusion)])
    n_own = min(max(len(clauses.latent), 1), len(likeliest))
    others = n_own + np.flatnonzero(np.isin(likeliest[n_own:], list(named)))
    return np.concatenate([np.arange(n_own), others[:_MOST_CULPRITS]])


def _mean_field(
    diagrams: Diagrams, cases: Groundings, cell: Ints, free: Floats, gain: Floats
) -> Floats:
    """Run mean field under this one rule, damped as in the fit if its cases couple tokens."""
    psi, logs = free.astype(np.float32), np.zeros(free.shape)
    is_coupled = len(cell) > len(cases.shape)
    rounds, step = (_ROUNDS, DAMPED_STEP) if is_coupled else (1, 1.0)
    for _ in range(rounds if gain[0] else 0):
        logs += step * (_evaluate(diagrams, cases, cell, psi, gain)[1] - logs)
        pulled = free * np.exp(np.clip(logs, -LOG_RANGE, LOG_RANGE))
        psi = (pulled / pulled.sum(axis=1, keepdims=True)).astype(np.float32)
    return psi


def _evaluate(
    diagrams: Diagrams, cases: Groundings, cell: Ints, psi: Floats, gain: Floats
) -> tuple[Floats, Floats]:
    """E[H] and E[P] for each case, and the tokens' log-potentials."""
    logs, rows = np.zeros(psi.shape, dtype=np.float32), np.arange(len(psi), dtype=np.int32)
    arrays = cases.shape, cases.first_slot, cell.astype(np.int32), psi
    return evaluate_groundings(diagrams, *arrays, gain, rows, logs).T, logs
