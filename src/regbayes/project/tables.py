"""Score batches of rows, and write their tables a batch at a time."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import pandas as pd

from regbayes.coding.encoding import UnreadRows
from regbayes.coding.scores import Coding, Scores
from regbayes.errors import RuleError
from regbayes.estimators.base import TopicModel, hand_codes_from, scores_of
from regbayes.formats.table_output import TableOutput, table_output
from regbayes.hand_codes.files import HandCodes
from regbayes.project.options import OutputFiles
from regbayes.report.documents import evidence_of, passages_of
from regbayes.report.redaction import with_quotes_masked
from regbayes.runtime.batch_warnings import held_back
from regbayes.runtime.progress import Progress
from regbayes.store.run_folder import ROW_TABLES


class ScoredBatch(NamedTuple):
    labels: pd.DataFrame
    """`id` and the kept columns."""
    scores: Scores
    coding: Coding
    evidence: Callable[[], pd.DataFrame]
    passages: Callable[[], pd.DataFrame]
    """Like `evidence`, worked out once, and only if it is wanted."""

    @classmethod
    def of(cls, labels: pd.DataFrame, scores: Scores) -> ScoredBatch:
        evidence, passages = (cache(partial(x, scores)) for x in (evidence_of, passages_of))
        return cls(labels, scores, scores.coding(), evidence, passages)

    def row_count(self) -> RowCount:
        return RowCount(len(self.labels), int((self.coding.documents.n_tokens == 0).sum()))


class RowCount(NamedTuple):
    n_rows: int
    n_empty: int
    """Those with no modelled word."""


def scored(
    model: TopicModel, batches: Iterable[tuple[pd.DataFrame, Any]], hand: HandCodes | None
) -> Iterator[ScoredBatch]:
    """Score each batch, which is given as its labels and its documents."""
    n_rows, given = 0, hand and hand.for_coder
    with Progress(enabled=True) as progress:
        for labels, X in batches:
            progress.stage(f"Scoring from row {n_rows + 1:,}", announce=False)
            yield score_batch(model, labels, X, given, n_rows)
            n_rows += len(labels)


def score_batch(
    model: TopicModel, labels: pd.DataFrame, X: Any, hand: pd.DataFrame | None, n_earlier: int
) -> ScoredBatch:
    """Score the rows that follow `n_earlier` others. `hand` is indexed by row of the corpus."""
    try:
        return ScoredBatch.of(labels, scores_of(model, X, hand_codes_from(hand, n_earlier)))
    except RuleError as error:
        if n_earlier and isinstance(X, pd.DataFrame):
            error.add_note(f"Rows are counted after the first {n_earlier:,}.")
        raise


def write_tables(
    batches: Iterable[ScoredBatch], out: OutputFiles, may_quote: bool = True
) -> RowCount:
    """Write the tables that have lines for each row. Each appears whole, or not at all."""
    n_rows = n_empty = 0
    with open_tables(out) as tables, held_back() as held:
        for number, batch in enumerate(batches):
            for name, table in tables.items():
                table.append(table_of(batch, name, may_quote), number)
            own = batch.row_count()
            n_rows, n_empty = n_rows + own.n_rows, n_empty + own.n_empty
    warn_once(held, n_rows)
    return RowCount(n_rows, n_empty)


def warn_once(held: Sequence[Warning], n_rows: int) -> None:
    """Give each of the batches' warnings once, with the count over all their rows."""
    whole = {str(x): x for x in held if not isinstance(x, UnreadRows)}
    if unread := [x.args for x in held if isinstance(x, UnreadRows)]:
        encoders, examples, counts, _ = zip(*unread, strict=True)
        whole["unread"] = UnreadRows(encoders[0], examples[0], sum(counts), n_rows)
    for warning in whole.values():
        warnings.warn(warning, stacklevel=2)


@contextmanager
def open_tables(out: OutputFiles) -> Iterator[dict[str, TableOutput]]:
    with ExitStack() as stack:
        paths = {name: path for name in ROW_TABLES if (path := getattr(out, name))}
        yield {name: stack.enter_context(table_output(path)) for name, path in paths.items()}


def table_of(batch: ScoredBatch, name: str, may_quote: bool) -> pd.DataFrame:
    """A batch's lines in one of the `ROW_TABLES`."""
    if name == "evidence":
        return _evidence(batch, may_quote)
    if name == "passages":
        table = batch.passages() if _is_explained(batch) else batch.scores.passages()
        return _with_ids(table.astype({"start": int, "end": int}), batch)
    own = getattr(batch.coding, name) if name in Coding._fields else getattr(batch.scores, name)()
    return pd.concat([batch.labels, own], axis=1)


def _evidence(batch: ScoredBatch, may_quote: bool) -> pd.DataFrame:
    table = batch.evidence() if _is_explained(batch) else batch.scores.evidence()
    return _with_ids(table if may_quote else without_quotes(table), batch)


def without_quotes(evidence: pd.DataFrame) -> pd.DataFrame:
    reasons = evidence.columns.intersection(["why", "tone_why"])
    masked = {x: list(map(with_quotes_masked, evidence[x].fillna(""))) for x in reasons}
    return evidence.assign(quote="", **masked)


def _is_explained(batch: ScoredBatch) -> bool:
    """If not, its `scores` say why there is no such table."""
    return batch.scores.coded is not None and batch.scores.coded.explain is not None


def _with_ids(table: pd.DataFrame, batch: ScoredBatch) -> pd.DataFrame:
    table = table.astype({"probability": float})
    table.insert(0, "id", batch.labels.iloc[table.index, 0].to_numpy())
    return table
