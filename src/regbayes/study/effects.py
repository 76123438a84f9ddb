"""Each code's effect on a score: which cases it rests on, and which other codes are held fixed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.logic.codebook import Codebook
from regbayes.shares.correction import MIN_DRAWS, Design
from regbayes.study.cases import Cases
from regbayes.study.regression import Estimate, ValidationSample, is_tied, regress

FEWEST, _SPARE_CASES = 5, 10
"""The fewest cases with a code, and without it, from which its effect is given."""
RARE = "Too few with a score have this code."
COMMON = "Too few with a score lack this code."
TIED = "It cannot be told apart from other codes, or from the wave."
CROWDED = "There are too few scores for so many codes."


class RegressionTerm(NamedTuple):
    """A column of a regression."""

    concepts: frozenset[str]
    """The concepts that decide it. They cannot be held fixed while it changes."""
    is_held: bool
    """Whether it is held fixed for the others. Parents and `otherwise` are not."""


class Effect(NamedTuple):
    estimate: Estimate = Estimate()
    is_corrected: bool = False
    note: str = ""
    """Why there is no estimate."""
    is_against_rivals: bool = False
    """Whether it is one of several codes of which every case has exactly one."""


class ScoredCases(NamedTuple):
    """The cases that have a score and a weight. The tables are indexed by position in the study."""

    score: Floats
    weights: Floats
    waves: Ints
    clusters: Ints | None
    codes: pd.DataFrame
    predicted: pd.DataFrame
    hand: pd.DataFrame
    counts_for: pd.DataFrame
    """The number of cases that each hand code stands for in a correction."""

    @classmethod
    def of(cls, cases: Cases, score: Floats, designs: Mapping[str, Design]) -> ScoredCases:
        splits, codes = cases.splits, cases.codes.astype(float)
        w = np.ones(len(cases)) if splits.weights is None else splits.weights.to_numpy(float)
        waves = np.zeros(len(cases), int) if splits.waves is None else splits.waves
        hand = (codes[[]] if cases.hand is None else cases.hand.for_shares).reindex(
            index=codes.index, columns=codes.columns
        )
        hand = hand.astype(float).where(codes.notna())
        predicted = cases.predicted.reindex(columns=codes.columns)
        counts_for = {}
        for x in codes:
            chance = designs[x].draw_probability if x in designs else np.nan
            chance = np.where(predicted[x].notna(), chance, np.nan)  # else it stands for no other
            is_counted, is_read = codes[x].notna().to_numpy() & (w > 0), hand[x].notna().to_numpy()
            counts_for[x] = _counts_for(is_counted, is_read, chance, w, waves)
        tables = codes, predicted.fillna(codes), hand, pd.DataFrame(counts_for, codes.index)
        return cls(score, w, waves, splits.clusters, *tables).where(~np.isnan(score) & (w > 0))

    def where(self, is_kept: Bools) -> ScoredCases:
        return ScoredCases._make(x if x is None else x[is_kept] for x in self)

    def mean(self) -> Estimate:
        if len(self.score) < 2:
            return Estimate(self.score[0]) if len(self.score) else Estimate()
        return regress(self.score, np.ones((len(self.score), 1)), self.weights, self.clusters)[0]

    def is_correctable(self, code: str) -> bool:
        """Whether these cases are all hand-coded, or hold a sample of each of their waves."""
        if code not in self.counts_for:
            return False
        is_read = self.counts_for[code].to_numpy() > 0
        n_read, n = np.bincount(self.waves, is_read), np.bincount(self.waves)
        return bool(n_read.sum() >= min(MIN_DRAWS, n.sum()) and (n_read >= n.clip(0, FEWEST)).all())


def terms_of(codebook: Codebook) -> dict[str, RegressionTerm]:
    concepts = [str(x.name) for x in codebook.concepts]
    terms = {x: RegressionTerm(frozenset([x]), True) for x in concepts}
    terms |= {x: RegressionTerm(frozenset(below), False) for x, below in codebook.parents.items()}
    return terms | {
        x: RegressionTerm(frozenset(concepts), False) for x in filter(None, [codebook.otherwise])
    }


def effects(
    scored: ScoredCases,
    codebook: Codebook,
    terms: Mapping[str, RegressionTerm],
    wanted: Iterable[str],
) -> dict[str, Effect]:
    """Estimate the `wanted` columns' effects, with the wave and the other columns held fixed.

    A column rests on the cases in which it is known, and holds fixed the columns that are known
    in all of them. Columns for which both are the same share one regression.
    """
    is_known = scored.codes.notna()
    by_cases = defaultdict(list)
    for name in wanted:
        by_cases[is_known[name].to_numpy().tobytes()].append(name)
    found = {}
    for names in by_cases.values():
        own = scored.where(is_known[names[0]].to_numpy())
        n_with = own.codes.sum(skipna=False)
        held = [x for x, term in terms.items() if term.is_held and n_with[x] > 0]
        rivalries = _rivalries(own.codes, codebook)
        by_columns, has_rivals = defaultdict(list), {}
        for name in names:
            if min(n_with[name], len(own.score) - n_with[name]) < FEWEST:
                found[name] = Effect(note=RARE if n_with[name] < FEWEST else COMMON)
                continue
            concepts, is_held = terms[name]
            rivals = [all_ for members, all_ in rivalries if members & {name, *concepts}]
            free = concepts.union(*rivals) - (concepts if is_held else set())
            others = (x for x in held if terms[x].concepts.isdisjoint(free))
            by_columns[(*others, *[name] * (not is_held))].append(name)
            has_rivals[name] = bool(rivals)
        for columns, asked in by_columns.items():
            fitted = _fitted(own, list(columns))
            found |= {x: fitted[x]._replace(is_against_rivals=has_rivals[x]) for x in asked}
    return found


def _rivalries(codes: pd.DataFrame, codebook: Codebook) -> list[tuple[set[str], set[str]]]:
    """The sets of codes of which nearly every case has exactly one, each with its concepts.

    With the rest of such a set held fixed a code could not change, so it is compared with them.
    """
    concepts = tuple(str(x.name) for x in codebook.concepts)
    found = []
    for listed in {concepts, *(x.codes for x in codebook.frames)}:
        names = [str(x) for x in listed if x != codebook.otherwise]
        if len(names) > 1 and (codes[names].sum(axis=1) != 1).sum() < FEWEST:
            found.append((set(names), codebook.concepts_of(tuple(names))))
    return found


def _fitted(scored: ScoredCases, names: list[str]) -> dict[str, Effect]:
    intercepts = scored.waves[:, None] == np.unique(scored.waves)
    x = np.hstack([scored.codes[names].to_numpy(), intercepts])
    if len(x) < x.shape[1] + _SPARE_CASES:
        return dict.fromkeys(names, Effect(note=CROWDED))
    is_corrected = [scored.is_correctable(name) for name in names]
    checked = None
    if len(columns := np.flatnonzero(is_corrected)):
        tables = scored.predicted, scored.hand, scored.counts_for
        checked = ValidationSample(
            columns, *(t[[names[k] for k in columns]].to_numpy() for t in tables)
        )
    estimates = regress(scored.score, x, scored.weights, scored.clusters, checked)
    return {
        name: Effect(note=TIED) if tied else Effect(estimate, corrected)
        for name, estimate, corrected, tied in zip(
            names, estimates, is_corrected, is_tied(x), strict=False
        )
    }


def _counts_for(
    is_counted: Bools, is_read: Bools, chance: Floats, w: Floats, waves: Ints
) -> Floats:
    """Weight one code's hand-coded cases to add up to their wave, or give 0 if it has no sample.

    A case that was chosen, not drawn, counts once. If it was chosen after the draw, the drawn cases
    stand for it instead.
    """
    counts_for = np.zeros(len(w))
    for wave in np.unique(waves):
        rows = np.flatnonzero(is_counted & (waves == wave))
        read, others = is_read[rows], 1 / chance[rows] - 1
        drawn = read & ~np.isnan(others)
        if read.all():
            counts_for[rows] = 1
        elif (total := w[rows[drawn]] @ others[drawn]) > 0:
            chosen = read & ~drawn
            kept_out = ((~drawn).sum() - others[drawn].sum()) / max(chosen.sum(), 1)
            own = drawn + chosen * np.clip(kept_out, 0, 1)
            counts_for[rows] = own + np.where(drawn, others, 0) * (w[rows] @ (1 - own)) / total
    return counts_for
