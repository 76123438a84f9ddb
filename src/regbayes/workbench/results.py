"""What a fit says of the project's documents. A result never changes, and the last two are kept."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.reading import Reading
from regbayes.hand_codes.tones import TONES, Tones
from regbayes.report.documents import with_passages, with_tone
from regbayes.runtime.progress import Progress
from regbayes.store.writing import replacing
from regbayes.workbench.database import Database, as_json
from regbayes.workbench.settings import FitSettings

_LINES_AT_ONCE, _PAUSE_SECONDS = 500, 0.001  # between two batches, a page can save a hand code


class FitInputs(msgspec.Struct, frozen=True):
    """All that a fit depends on, beside the documents."""

    version: int
    revision: int
    settings: FitSettings
    model_codes: int = 0
    """The revision of the model codes, as `revision` is that of the hand codes."""


class MissedTheme(msgspec.Struct, frozen=True):
    words: list[str]
    rows: list[int]
    size: int
    name: str = ""


class Summary(msgspec.Struct, frozen=True):
    inputs: FitInputs
    at: str
    columns: list[str]
    """The concepts that were coded, then the parents and the `otherwise` code."""
    n_concepts: int
    verdicts: list[dict[str, Any]]
    quality: list[dict[str, Any]]
    seeds: list[dict[str, Any]]
    """Like `verdicts` and `quality`, the rows of a run's table."""
    missed: list[MissedTheme]
    notes: list[str]
    toned: tuple[str, ...] = ()
    """The concepts that have a tone."""
    found_words: dict[str, list[str]] = {}
    is_from_earlier_release: bool = True
    """Was its model fitted before texts were coded by their passages? Those results do not say."""
    made_with: str = ""
    """The sentence that names the encoder. Earlier releases did not keep it."""
    reading: Reading = Reading(edition=2)  # results of that edition did not store it
    """How the texts were read, into which the passages point."""
    new_themes: list[MissedTheme] = []
    """Like `missed`, but only what came with the latest wave."""
    n_fitted: int | None = None
    """The first rows, to which the model was fitted, if not all. A new wave is coded by it."""
    reliability: list[dict[str, Any]] = []
    """The rows of reliability.csv, for the model codes."""


class Arrays(NamedTuple):
    """A result's arrays. Each is rows by the summary's columns, unless it says otherwise."""

    codes: Bools
    probabilities: Floats
    unseen_codes: Bools
    unseen_probabilities: Floats
    """Like `unseen_codes`, from a model that never saw the row's own hand code."""
    has_text: Bools
    """By row: does it count in the shares? A non-answer does only if it has a code."""
    rule_cases: Ints
    """Three lines: a verdict's place, a row that its rule applies to, and 1 if it fails there."""
    hand_rows: Ints
    hand_codes: Floats
    draw_probability: Floats
    """Like `hand_codes`, for each of `hand_rows`."""
    tones: Ints = np.zeros((0, 0), np.int8)
    """Rows by the summary's `toned`: a place in `TONES`, or -1."""


class Evidence(NamedTuple):
    source: str
    passages: list[tuple[int, int]]
    """Where they start and end in the cleaned text, the best first."""
    why: str


@dataclass(frozen=True, eq=False)
class Result:
    number: int
    summary: Summary
    arrays: Arrays

    @property
    def concepts(self) -> list[str]:
        return self.summary.columns[: self.summary.n_concepts]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The rows that have each code."""
        return dict(zip(self.summary.columns, self.arrays.codes.sum(axis=0).tolist(), strict=True))

    @cached_property
    def is_uncoded(self) -> Bools:
        return self.arrays.has_text & ~self.arrays.codes[:, : len(self.concepts)].any(axis=1)

    @cached_property
    def doubt(self) -> Floats:
        """By row, how near its most doubtful code is to even odds: from 0 to a half."""
        own = self.arrays.probabilities[:, : len(self.concepts)]
        return np.minimum(own, 1 - own).max(axis=1) * self.arrays.has_text

    @cached_property
    def verdicts(self) -> dict[str, dict[str, Any]]:
        """The verdicts by rule, with `n_rows` that it applies to and `n_failed` exceptions."""
        place, _, fails = self.arrays.rule_cases
        counts = [np.bincount(place, x, len(self.summary.verdicts)) for x in (None, fails)]
        return {
            x["rule"]: x | {"n_rows": int(n), "n_failed": int(n_failed)}
            for x, n, n_failed in zip(self.summary.verdicts, *counts, strict=True)
        }

    def tones_of(self, row: int) -> Tones:
        if not self.summary.toned:
            return {}
        places = zip(self.summary.toned, self.arrays.tones[row].tolist(), strict=True)
        return {name: TONES[k] for name, k in places if k >= 0}

    def rows_of(self, rule: str, only_failed: bool) -> Ints:
        place, rows, fails = self.arrays.rule_cases
        k = list(self.verdicts).index(rule)
        own = slice(*np.searchsorted(place, np.array([k, k + 1], place.dtype)))
        return rows[own][fails[own] >= only_failed]


class Results:
    """The last two results. The arrays are in a file, and the summary in the database.

    A result exists once its summary is stored.

    Attributes:
        stored: the last two, with the model's codes for every row.
        kept: the same as they are shown, with the codes of the published waves laid over them.
    """

    def __init__(
        self, database: Database, folder: Path, as_shown: Callable[[Result], Result]
    ) -> None:
        self._database, self._folder, self._as_shown = database, folder, as_shown
        self.stored: list[Result] = []
        self.kept: list[Result] = []

    def load(self) -> None:
        """Read the results, at the start and whenever the waves have changed."""
        found = []
        for number, summary in self._database.rows("SELECT * FROM results ORDER BY number"):
            if self._file(number).exists():
                with np.load(self._file(number)) as file:
                    arrays = Arrays(**file)
                found.append(Result(number, msgspec.json.decode(summary, type=Summary), arrays))
        self.stored, self.kept = found, list(map(self._as_shown, found))

    @property
    def current(self) -> Result | None:
        return self.kept[-1] if self.kept else None

    def write(self, summary: Summary, arrays: Arrays, evidence: pd.DataFrame) -> Result:
        """Write a result's arrays and evidence. It becomes the current one only with `add`."""
        last = self._database.value("SELECT coalesce(max(number), 0) FROM results")
        self._delete_evidence("result > ?", last)
        result = Result(last + 1, msgspec.json.decode(as_json(summary), type=Summary), arrays)
        with replacing(self._file(result.number)) as file:
            np.savez(file, **arrays._asdict())
        stored = evidence.assign(passages=list(map(as_json, evidence.passages)))
        lines = stored.reset_index().to_numpy(object)
        for first in range(0, len(lines), _LINES_AT_ONCE):
            Progress(enabled=True).stage("Saving the result", announce=False)
            lot = lines[first : first + _LINES_AT_ONCE]
            places = ", ".join([f"({result.number}, ?, ?, ?, ?, ?)"] * len(lot))
            self._change_lot(f"INSERT INTO evidence VALUES {places}", lot.ravel().tolist())
        return result

    def add(self, result: Result) -> None:
        """Make a result that is written the current one."""
        shown = self._as_shown(result)
        self.store_only([*self.stored[-1:], result])
        self.stored, self.kept = [*self.stored[-1:], result], [*self.kept[-1:], shown]
        self.tidy()

    def store_only(self, results: Sequence[Result]) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM results")
            lines = [(x.number, as_json(x.summary)) for x in results]
            sql.executemany("INSERT INTO results VALUES (?, ?)", lines)

    def tidy(self) -> None:
        """Delete what earlier results have left."""
        oldest = min((x.number for x in self.stored), default=math.inf)
        self._delete_evidence("result < ?", oldest)
        for path in {*self._folder.glob("*")} - {self._file(x.number) for x in self.stored}:
            path.unlink()

    def evidence(self, result: Result, rows: Sequence[int]) -> dict[int, dict[str, Evidence]]:
        """Read the evidence of these rows, by row and given code."""
        found: dict[int, dict[str, Evidence]] = defaultdict(dict)
        query = (
            "SELECT * FROM evidence WHERE result = ? AND row IN (SELECT value FROM json_each(?))"
        )
        lines = self._database.rows(query, result.number, as_json(rows))
        for _, row, code, source, passages, why in lines:
            spans = msgspec.json.decode(passages, type=list[tuple[int, int]])
            found[row][code] = Evidence(source, spans, why)
        return found

    def _delete_evidence(self, condition: str, number: float) -> None:
        lot = f"SELECT result, row, code FROM evidence WHERE {condition} LIMIT {_LINES_AT_ONCE}"
        statement = f"DELETE FROM evidence WHERE (result, row, code) IN ({lot})"
        while self._change_lot(statement, [number]):
            pass

    def _change_lot(self, statement: str, values: Sequence[object]) -> int:
        """Run one batch of changes, pause, and return the number of lines changed.

        A lock keeps no queue, so without the pause the next batch would take it before a page
        could.
        """
        with self._database.transaction() as sql:
            n_changed = sql.execute(statement, values).rowcount
        time.sleep(_PAUSE_SECONDS)
        return n_changed

    def _file(self, number: int) -> Path:
        return self._folder / f"{number}.npz"


def evidence_lines(evidence: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    """Make a table of `code` and the fields of its `Evidence`, indexed by row."""
    table = with_passages(evidence, passages.astype({"start": int, "end": int}))
    if "tone" in table:
        table["why"] = list(map(with_tone, table.why, table.tone, table.tone_why))
    return table[["code", *Evidence._fields]]


def places_of_tones(tones: pd.DataFrame) -> Ints:
    """Convert a table of tones to their positions in `TONES`, as `Arrays` holds them."""
    return np.column_stack([pd.Index(TONES).get_indexer(x) for _, x in tones.items()]).astype("i1")
