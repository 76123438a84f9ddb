"""Prevalence by the columns that the user names: the table of prevalence.csv."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Ints
from regbayes.errors import RegBayesWarning
from regbayes.formats.corpus_file import crossed_columns, find_column
from regbayes.hand_codes.settled import HandCodes
from regbayes.shares import prevalence
from regbayes.shares.correction import Design
from regbayes.shares.groups import Groups, crossed, read_groups
from regbayes.shares.intervals import Claim
from regbayes.shares.prevalence import ALL, Shares

_FEW_DOCUMENTS, _FEW_CLUSTERS = 30, 3


class Breakdown(NamedTuple):
    """The shares in the groups of one column."""

    column: str
    """Empty for the corpus as a whole."""
    weights: str
    table: pd.DataFrame
    """The table of `prevalence`, with `measure`: "code", "share" (of another topic) or "corrected".

    A group with too few draws has no corrected row, and its "code" row has `n_needed`. If there
    are `warnings`, each row has its code's in `warning`.
    """
    groups: Groups
    thin: tuple[str, ...]
    """The groups with under 30 documents, or under 3 clusters."""
    uncorrected: Shares
    """The uncorrected shares of the codes or, if there are none, of the topics."""
    corrected: Shares
    """The corrected shares of the codes that have a probability sample."""
    warnings: dict[str, str]
    """By code: why a sample does not correct its share, or what may bias the correction."""


class Samples(NamedTuple):
    """The corpus's design without draws, and the design of each code with a probability sample."""

    design: Design
    designs: dict[str, Design]
    notes: dict[str, str]
    rows: Ints
    """The position of each hand-coded row."""


class Splits(NamedTuple):
    """The rows' groups, weights and clusters. They are read before the fit, to fail early."""

    groups: dict[str, Groups | None]
    """By the column's name; "" and None stand for the corpus as a whole."""
    weights: pd.Series | None = None
    clusters: Ints | None = None
    claim: Claim | None = None
    """What the corrected intervals are about. By default "population" with weights or clusters."""
    is_kept: Bools | None = None
    """Which of the corpus's rows these are, if not all."""
    waves: Ints | None = None
    """The number of each row's wave. Each is corrected by its own sample."""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        by: str | Sequence[str],
        weights: str | None,
        source: Path | str,
        cluster: str | None = None,
        read: Callable[[pd.Series], Groups] = read_groups,
    ) -> Splits:
        """Read the named columns of `frame`. `by` may cross two, as in "region*gender"."""

        def column(name: str, flag: str) -> pd.Series:
            return frame[find_column(name, frame, Path(source), flag)]

        groups_in = cache(lambda name: read(frame[name]))
        names = [by] if isinstance(by, str) else by
        columns = [crossed_columns(name, frame, Path(source), "--by") for name in names]
        splits = cls({"*".join(x): reduce(crossed, map(groups_in, x)) for x in columns})
        if weights is not None:
            given = column(weights, "--weights")
            numbers = prevalence.checked_weights(given, len(frame))
            splits = splits._replace(weights=pd.Series(numbers, name=given.name))
        if cluster is not None:
            clusters = prevalence.checked_clusters(column(cluster, "--cluster"), len(frame))
            splits = splits._replace(clusters=clusters)
        return splits if by or (weights is None and cluster is None) else splits.with_whole()

    def with_whole(self) -> Splits:
        """Add the corpus as a whole, first."""
        return self._replace(groups={"": None, **self.groups})

    def without_small(self, people: Ints | None = None) -> Splits:
        """Pool the groups that are so small that they could identify someone."""
        pooled = {name: x and x.without_small(people) for name, x in self.groups.items()}
        return self._replace(groups=pooled)

    def with_groups(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Add each row's groups to a table, unless it has those columns."""
        new = {k: x.labels for k, x in self.groups.items() if x and k not in labels}
        return pd.concat([labels, pd.DataFrame(new, labels.index)], axis=1)

    def of_rows(self, is_kept: Bools) -> Splits:
        """Keep a random part of the rows, which must include every hand-coded one."""
        if is_kept.all():
            return self
        groups = {k: x and x._replace(labels=x.labels[is_kept]) for k, x in self.groups.items()}
        weights, clusters = (x if x is None else x[is_kept] for x in (self.weights, self.clusters))
        waves = None if self.waves is None else self.waves[is_kept]
        return Splits(groups, weights, clusters, self.claim, is_kept, waves)

    def measure(
        self,
        documents: pd.DataFrame,
        codes: pd.DataFrame,
        probabilities: pd.DataFrame | None = None,
        hand: HandCodes | None = None,
    ) -> list[Breakdown]:
        """Estimate the shares in each column's groups and, given a sample, in the whole corpus.

        The three tables have the same rows. `probabilities` must be out of sample: a hand-coded
        row's are those that the model gives it without its hand code. They default to `codes`,
        which will do only if the model never saw these hand codes and they were not copied in.
        """
        values = documents.copy(deep=False)
        values[codes.columns] = codes
        predicted = codes if probabilities is None else probabilities
        claim = self.claim or prevalence.usual_claim(self.weights, self.clusters)
        design, designs, notes, rows = self.samples(predicted, hand)
        if hand is not None:
            judged = hand.for_shares.set_axis(rows)

        breakdowns = []
        for column, groups in (self.with_whole() if designs else self).groups.items():
            groups = groups or prevalence.whole(len(codes))
            plain, corrected = prevalence.uncorrected(values, groups, design), {}
            table = prevalence.share_table(plain, groups)
            table.insert(1, "measure", ["code" if x in codes else "share" for x in table.name])
            if designs:
                corrected = prevalence.corrected(predicted, judged, groups, designs)
                more = prevalence.share_table(corrected, groups, claim)
                prevalence.warn_of_few_draws(more, column)
                table = _with_corrected(table, more)
            if notes:
                table["warning"] = table.name.map(notes)
            plain = {name: x for name, x in plain.items() if name in codes or codes.empty}
            weights = "" if self.weights is None else str(self.weights.name)
            thin = _thin(groups, codes, design)
            found = table, groups, thin, plain, corrected, notes
            breakdowns.append(Breakdown(column, weights, *found))
        return breakdowns

    def samples(self, predicted: pd.DataFrame, hand: HandCodes | None) -> Samples:
        design, rows = self._design(len(predicted), hand)
        found = ({}, {}) if hand is None else _samples(hand, rows, predicted, design)
        return Samples(design, *found, rows)

    def _design(self, n: int, hand: HandCodes | None) -> tuple[Design, Ints]:
        """Return the design without draws, and each hand-coded row's position among these rows."""
        weights = np.ones(n) if self.weights is None else self.weights.to_numpy()
        design = Design(np.full(n, np.nan), weights, self.clusters, waves=self.waves)
        if hand is None or np.isnan(hand.draw_probability).all():
            return design, np.zeros(0, int) if hand is None else hand.rows
        rows = hand.rows
        if self.is_kept is not None:
            if not self.is_kept[rows].all():
                raise ValueError("Every hand-coded row must be kept.")
            rows = np.cumsum(self.is_kept)[rows] - 1
            stands_for = np.full(n, (len(self.is_kept) - len(rows)) / max(n - len(rows), 1))
            stands_for[rows] = 1
            design = design._replace(weights=weights * stands_for, n_left_out=len(self.is_kept) - n)
        return design, rows


def _samples(
    hand: HandCodes, rows: Ints, predicted: pd.DataFrame, design: Design
) -> tuple[dict[str, Design], dict[str, str]]:
    """Return the design of each code with a probability sample of the corpus, and any warnings."""
    designs, notes, by_sample = {}, {}, dict[int, Design]()
    n_present = int(predicted.notna().any(axis=1).sum()) + design.n_left_out
    of_a_part = {}
    for name in (x for x in predicted if x in hand.for_shares):
        chances, _, notes[name] = found = hand.sample_for(name).if_of_all(n_present)
        if found.warning != hand.sample_for(name).warning:
            of_a_part[name] = found.warning
        if np.isnan(chances).all():
            continue
        if id(chances) not in by_sample:
            by_sample[id(chances)] = design._replace(
                draw_probability=design.draw_probability.copy()
            )
            by_sample[id(chances)].draw_probability[rows] = chances
        designs[name] = by_sample[id(chances)]
    for note in dict.fromkeys(of_a_part.values()):
        warnings.warn(note, RegBayesWarning, stacklevel=4)
    return designs, {name: note for name, note in notes.items() if note}


def prevalence_table(breakdowns: Sequence[Breakdown]) -> pd.DataFrame:
    """Join breakdowns into the table of prevalence.csv."""
    tables = [x.table.astype({"group": str}) for x in breakdowns]
    # The first release left `by` blank where there were weights alone.
    columns = [x.column or ("" if x.weights and not x.corrected else ALL) for x in breakdowns]
    return pd.concat(tables, keys=columns, names=["by"]).reset_index(level="by")


def _with_corrected(table: pd.DataFrame, corrected: pd.DataFrame) -> pd.DataFrame:
    is_given = corrected.n_needed == 0
    needs = corrected.loc[~is_given, ["name", "group", "n_needed"]]
    table = table.merge(needs, how="left", on=["name", "group"]).assign(claim="population")
    given = corrected[is_given].drop(columns="n_needed").assign(measure="corrected")
    columns = ["name", "measure", *prevalence.COLUMNS[1:], *prevalence.CORRECTED_COLUMNS]
    table = pd.concat([table, given], ignore_index=True)[columns]
    return table.astype({"n_hand": "Int64", "n_needed": "Int64"})


def _thin(groups: Groups, codes: pd.DataFrame, design: Design) -> tuple[str, ...]:
    is_counted = (design.weights > 0) & (codes.notna().any(axis=1).to_numpy() | codes.empty)
    units = np.arange(len(codes)) if design.clusters is None else design.clusters
    counted = {name: units[rows[is_counted[rows]]] for name, rows in groups.members().items()}
    return tuple(
        name
        for name, own in counted.items()
        if len(own) and (len(own) < _FEW_DOCUMENTS or len(pd.unique(own)) < _FEW_CLUSTERS)
    )
