"""Turn a record into tables: the codes that stand, and the rows that are a sample for each code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.formats.columns import loosely
from regbayes.hand_codes.bulk import bulk_table
from regbayes.hand_codes.copies import with_copies
from regbayes.hand_codes.draws import DrawnSheet, WeightedSample, sample_of, sheets_of
from regbayes.hand_codes.labels import AGREED
from regbayes.hand_codes.model_codes import join_model_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Judgement, Record, is_blind, is_correction, vote
from regbayes.hand_codes.tones import with_tones


class CodeSample(NamedTuple):
    """The rows that are a probability sample for one code."""

    draw_probability: Floats
    """As `HandCodes.draw_probability`, for this code."""
    reach: float = np.inf
    """The most documents that the sample, the other drawn rows and the chosen ones account for."""
    warning: str = ""

    def if_of_all(self, n_documents: int) -> CodeSample:
        """Return this sample or, if it covers only part of the corpus, none and a warning."""
        if self.reach >= n_documents or np.isnan(self.draw_probability).all():
            return self
        n_covered = np.nansum(1 / self.draw_probability)
        return CodeSample(
            np.full(len(self.draw_probability), np.nan),
            warning=f"The random sample stands for {n_covered:,.0f} of the {n_documents:,} "
            "documents. It was drawn from a part of the corpus, and a correction by it might be "
            "biased, so none is made. Draw a sample from the rest, or from all of it.",
        )


class HandCodes(NamedTuple):
    """The documents that people coded. The tables' index is the position in the corpus."""

    rows: Ints
    """Positions in the corpus, ascending."""
    values: pd.DataFrame
    """Those rows by the concepts: 1, 0, or NaN if not judged or not settled.

    A concept that has hand tones also has its `tone_column`, and likewise its `bulk_column`.
    """
    draw_probability: Floats
    """For each of `rows`, 1 over its weight in the sample; NaN if it is no part of one.

    Where sheets of different designs are combined, it can exceed 1.
    """
    for_shares: pd.DataFrame
    """As `values`, with parents and `otherwise` too, and 0.5 where the coders are evenly split.

    Disputed documents are not typical, so to leave them out would bias a share. A code that
    nobody was asked about is NaN, even where other answers imply it.
    """
    by_coder: dict[str, pd.DataFrame]
    """Each coder's own judgements, without those that correct someone's or settle a dispute."""
    waiting: Ints
    """The positions of the documents that were drawn for a sheet, and are not yet coded."""
    samples: Mapping[str, CodeSample] = MappingProxyType({})
    model_codes: pd.DataFrame | None = None
    """Any model codes that were given with them. Only the coder uses these."""

    @property
    def for_coder(self) -> pd.DataFrame | None:
        return join_model_codes(self.values if len(self.rows) else None, self.model_codes)

    def frame(self, n_rows: int) -> pd.DataFrame:
        """Return `values` with a row for every document of the corpus."""
        return self.values.reindex(pd.RangeIndex(n_rows))

    def sample_for(self, code: str) -> CodeSample:
        return self.samples.get(code) or CodeSample(self.draw_probability)


def settle(record: Record, codes: CodeNames, n_rows: int) -> HandCodes:
    """Settle each document's codes by vote, and work out each code's sample and its weights."""
    by_row, bulk = with_copies(record, n_rows).by_row(), bulk_table(record, codes.concepts)
    rows = np.array(sorted({*by_row, *bulk.index}), np.int64)
    said = [by_row.get(row, []) for row in rows.tolist()]
    votes = list(map(vote, said))
    standing = _table((x.codes for x in votes), codes)

    # A correction counts in a sample only once the row has been coded blind.
    blind = [[x for x in own if is_blind(x.how)] for own in said]
    counted = [list(dropwhile(lambda x: not is_blind(x.how), own)) or own for own in said]
    for_shares = standing.copy()
    for k in (k for k, own in enumerate(counted) if len(own) < len(said[k])):
        for_shares[k] = _table([{**votes[k].codes, **vote(counted[k]).codes}], codes)
    is_corrected = [any(is_correction(x.how, x.coder) for x in own[1:]) for own in said]
    _derive(for_shares, codes, np.array(is_corrected, bool))
    for_shares[~_is_asked(said, codes)] = np.nan

    drawn = {x.row for x in record.draws}
    sampler = _Sampler(sheets_of(record.draws, n_rows), rows, blind, drawn, {*by_row}, n_rows)
    is_asked, values = _is_asked(blind, codes), pd.DataFrame(standing, rows, codes.names)
    return HandCodes(
        rows=rows,
        values=with_tones(
            values[codes.concepts].replace(0.5, np.nan),
            {row: x.tones for row, x in zip(rows.tolist(), votes, strict=True) if x.tones},
        ).join(bulk.reindex(rows)),
        draw_probability=sampler.chances(sampler.whole),
        for_shares=pd.DataFrame(for_shares, rows, codes.names),
        by_coder=_by_coder(list(record.by_row().values()), codes),
        waiting=np.array(sorted(drawn - by_row.keys()), np.int64),
        samples={
            name: sampler.for_code(is_asked[:, k], ~np.isnan(for_shares[:, k]))
            for k, name in enumerate(codes.names)
        },
    )


class _Sampler:
    """Finds each code's sample. Whether a row counts for a code must not depend on its answer.

    So a row counts if its coder was asked about the code, blind. If some rows that were asked have
    no answer, their sheet does not count at all: the gaps may be where the answer was no, or hard.
    """

    def __init__(
        self,
        sheets: list[DrawnSheet],
        rows: Ints,
        blind: Sequence[Sequence[Judgement]],
        drawn: set[int],
        judged: set[int],
        n_rows: int,
    ) -> None:
        self._sheets, self._rows, self._drawn, self._n_rows = sheets, rows, drawn, n_rows
        self._taken = drawn | judged
        self._coded = {own[0].row for own in blind if own}
        self.whole = sample_of(sheets, self._coded, n_rows, self._taken)
        self._found: dict[bytes, CodeSample] = {}

    def chances(self, sample: WeightedSample) -> Floats:
        return 1 / np.array([sample.weights.get(row, np.nan) for row in self._rows.tolist()])

    def for_code(self, is_asked: Bools, is_known: Bools) -> CodeSample:
        if (key := is_asked.tobytes() + is_known.tobytes()) not in self._found:
            asked, known = (set(self._rows[x].tolist()) for x in (is_asked, is_known))
            self._found[key] = self._sample(asked, known)
        return self._found[key]

    def _sample(self, asked: set[int], known: set[int]) -> CodeSample:
        sample, gaps, warnings = self.whole, asked - known, self.whole.warnings
        if missing := (self._coded & self._drawn) - (asked & known):
            fair = [x for x in self._sheets if gaps.isdisjoint(y.row for y in x.rows.values())]
            sample = sample_of(fair, asked, self._n_rows, self._taken)
            n_fair = len(sample.weights)
            rests = f"only {n_fair:,} count" if n_fair else "the share is not corrected"
            warnings = [
                f"Not judged in {len(missing):,} of the {len(self._coded & self._drawn):,} coded "
                f"rows of the random sample, so {rests}. Code those rows for what they lack.",
                *warnings,
            ]
        n_others = len((self._drawn | known) - sample.weights.keys())
        return CodeSample(self.chances(sample), sample.reach + n_others, " ".join(warnings))


def _table(answers: Iterable[Mapping[str, float]], codes: CodeNames) -> Floats:
    """Make an array of rows by codes. A mapping that several rows share is read only once."""
    listed = list(answers)
    distinct = {id(x): x for x in listed}
    lines = {key: [x.get(name, np.nan) for name in codes.names] for key, x in distinct.items()}
    table = np.array(list(lines.values()), float).reshape(len(lines), len(codes.names))
    return table[pd.factorize(np.array([id(x) for x in listed], np.int64))[0]]


def _derive(table: Floats, codes: CodeNames, is_corrected: Bools) -> None:
    """Fill in parents and `otherwise` where only several judgements together decide them."""
    for k, own in codes.made_of():
        has_any = np.where((table[:, own] == 1).any(axis=1), 1, table[:, own].max(axis=1))
        derived = 1 - has_any if codes.names[k] == codes.otherwise else has_any
        is_taken = np.isnan(table[:, k]) | (is_corrected & ~np.isnan(derived))
        table[is_taken, k] = derived[is_taken]


def _is_asked(by_row: Sequence[Sequence[Judgement]], codes: CodeNames) -> Bools:
    everything, lines = frozenset(codes.names), dict[frozenset[str], Bools]()
    is_asked = np.empty((len(by_row), len(codes.names)), bool)
    for k, own in enumerate(by_row):
        if (left := everything.intersection(*(x.not_asked for x in own))) not in lines:
            lines[left] = ~np.isin(codes.names, list(codes.not_asked(everything - left)))
        is_asked[k] = lines[left]
    return is_asked


def _by_coder(by_row: Sequence[Sequence[Judgement]], codes: CodeNames) -> dict[str, pd.DataFrame]:
    spelling, found = dict[str, str](), defaultdict[str, dict[int, Mapping[str, bool]]](dict)
    for own in by_row:
        for place, x in enumerate(own):
            if loosely(x.coder) != AGREED and not (place and is_correction(x.how, x.coder)):
                rows = found[spelling.setdefault(loosely(x.coder), x.coder)]
                rows[x.row] = {**rows[x.row], **x.codes} if x.row in rows else x.codes
    return {
        coder: pd.DataFrame(_table(rows.values(), codes), list(rows), codes.names)
        for coder, rows in found.items()
    }
