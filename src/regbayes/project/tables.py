"""Write the tables that have lines for each row, a part at a time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.analysis.held_out import HeldOut
from regbayes.analysis.uncoded import is_uncoded
from regbayes.coding.scores import Coding
from regbayes.formats.table_output import PartWriter, table_output
from regbayes.logic.codebook import Codebook
from regbayes.project.excerpts import Excerpt, Excerpts, Selection
from regbayes.project.options import OutputFiles
from regbayes.project.scoring import RowsToScore, ScoredPart, Scoring
from regbayes.report.redaction import with_quotes_masked
from regbayes.store.run_folder import ROW_TABLES


class RowCount(NamedTuple):
    n_rows: int
    n_empty: int
    """Those with no modelled word."""
    n_with_text: int = 0
    n_uncoded: int = 0
    """Of those with text, the ones that the model gives none of the concepts."""


def write_tables(
    scoring: Scoring,
    out: OutputFiles,
    may_quote: bool = True,
    excerpts: Excerpts | None = None,
    held_out: HeldOut | None = None,
) -> RowCount:
    """Write each table whole or not at all, and pass each part to `excerpts` and `held_out`."""
    counts = np.zeros(len(RowCount._fields), int)
    with ExitStack() as stack:
        paths = {name: path for name in ROW_TABLES if (path := getattr(out, name))}
        tables = {name: stack.enter_context(table_output(path)) for name, path in paths.items()}
        writers = {name: x.parts for name, x in tables.items()}

        def writer_for(part: RowsToScore) -> Callable[[ScoredPart], _Written]:
            rows = slice(part.rows.start, part.rows.stop)
            selection = excerpts.selection(rows) if excerpts else None
            own = selection, held_out.marker(rows) if held_out else None
            return _Writer(part.number, writers, may_quote, scoring.model.codebook_, *own)

        for done in scoring.each(writer_for):
            for name, lines in done.lines.items():
                tables[name].append_written(lines)
            if excerpts and done.excerpt:
                excerpts.add(done.excerpt)
            if held_out and done.held_out is not None:
                held_out.add(done.held_out)
            counts += done.rows
    return RowCount(*counts.tolist())


def without_quotes(evidence: pd.DataFrame) -> pd.DataFrame:
    reasons = evidence.columns.intersection(["why", "tone_why"])
    masked = {x: list(map(with_quotes_masked, evidence[x].fillna(""))) for x in reasons}
    return evidence.assign(quote="", **masked)


class _Written(NamedTuple):
    rows: RowCount
    lines: dict[str, bytes]
    excerpt: Excerpt | None
    held_out: pd.Series | None


@dataclass(frozen=True)
class _Writer:
    """Writes one part's lines, in whichever process has scored it."""

    number: int
    writers: dict[str, PartWriter]
    may_quote: bool
    codebook: Codebook
    selection: Selection | None
    mark: Callable[[Coding], pd.Series] | None

    def __call__(self, part: ScoredPart) -> _Written:
        held_out = self.mark(part.coding) if self.mark else None
        table = partial(_table_of, part, may_quote=self.may_quote)
        lines = {name: x.write(table(name), self.number) for name, x in self.writers.items()}
        codes = part.scores.unseen_codes()
        marks = part.coding.documents.n_tokens == 0, codes.notna().any(axis=1)
        counts = (int(x.sum()) for x in (*marks, is_uncoded(self.codebook, codes)))
        excerpt = self.selection.of(part) if self.selection else None
        return _Written(RowCount(len(part.labels), *counts), lines, excerpt, held_out)


def _table_of(part: ScoredPart, name: str, may_quote: bool) -> pd.DataFrame:
    """A part's lines in one of the `ROW_TABLES`."""
    # A model that has no reasons to give says so when its scores are asked for them.
    is_explained = part.scores.coded is not None and part.scores.coded.explain is not None
    if name == "evidence":
        table = part.evidence() if is_explained else part.scores.evidence()
        return _with_ids(table if may_quote else without_quotes(table), part)
    if name == "passages":
        table = part.passages() if is_explained else part.scores.passages()
        return _with_ids(table.astype({"start": int, "end": int}), part)
    own = getattr(part.coding, name) if name in Coding._fields else getattr(part.scores, name)()
    return pd.concat([part.labels, own], axis=1)


def _with_ids(table: pd.DataFrame, part: ScoredPart) -> pd.DataFrame:
    table = table.astype({"probability": float})
    table.insert(0, "id", part.labels.iloc[table.index, 0].to_numpy())
    return table
