"""Read files of hand codes, match them to a corpus by id, and settle them between coders."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.formats.columns import loosely
from regbayes.formats.ids import find_ids, known_ids
from regbayes.hand_codes.draws import sample_weights
from regbayes.hand_codes.labels import AGREED
from regbayes.hand_codes.rows import CodeNames, Entry, read_entries
from regbayes.hand_codes.tones import Tones, combined, settled_tones, with_tones


class HandCodes(NamedTuple):
    """The documents that people coded. The tables' index is the position in the corpus."""

    rows: Ints
    """Positions in the corpus, ascending."""
    values: pd.DataFrame
    """Those rows by the concepts: 1, 0, or NaN if not judged or not settled.

    A concept that has hand tones also has its `tone_column`.
    """
    draw_probability: Floats
    """For each of `rows`, 1 over its weight in the sample; NaN if it is no part of one.

    Where sheets of different designs are combined, it can exceed 1.
    """
    for_shares: pd.DataFrame
    """As `values`, with parents and `otherwise` too, and 0.5 where the coders are evenly split.

    Disputed documents are not typical, so to leave them out would bias a share.
    """
    by_coder: dict[str, pd.DataFrame]
    """Each coder's own judgements of the rows that they coded, without those marked `agreed`."""
    waiting: Ints
    """The positions of the documents that were drawn for a sheet, and are not yet coded."""

    def frame(self, n_rows: int) -> pd.DataFrame:
        """Return `values` with a row for every document of the corpus."""
        return self.values.reindex(pd.RangeIndex(n_rows))


def read_hand_code_files(
    paths: Sequence[Path],
    ids: Sequence[str],
    concepts: Sequence[str],
    parents: Mapping[str, Sequence[str]] = MappingProxyType({}),
    otherwise: str | None = None,
    is_random_sample: bool = False,
    toned: Sequence[str] = (),
) -> HandCodes:
    """Read the hand codes of the documents that have these `ids`.

    A row without a `coder` is by a coder of its file's own. Where coders differ, a row whose
    coder is "agreed" decides, or else the majority. `is_random_sample` vouches for the files
    that have no `draw_probability` column.
    """
    codes, entries = CodeNames(concepts, parents, otherwise, toned), []
    for path in {Path(x).resolve(): Path(x) for x in paths}.values():
        entries += (read := read_entries(path, codes))
        if all(x.codes is None for x in read):
            _warn(f"No row of {path} is coded yet. Write 'none' in a row that has no code.")
    typed: dict[str, str] = {}
    for entry in entries:
        if entry.codes is not None:
            typed.setdefault(entry.id, entry.where)
    coded = find_ids(typed, ids)
    waiting = known_ids([x.id for x in entries if x.codes is None and x.draw_probability], ids)
    entries = [x for x in entries if x.id in coded or x.id in waiting]  # not a row of totals
    rows = np.unique(np.fromiter(coded.values(), np.int64))

    by_coder = _by_coder(entries, coded, codes.names)
    agreed = by_coder.pop(AGREED, pd.DataFrame(columns=codes.names, dtype=float))
    settled = _settled(list(by_coder.values()), agreed.reindex(rows))
    _report_disputes(by_coder, agreed, settled, {row: x for x, row in coded.items()})
    weights = sample_weights(entries, coded, len(ids), is_random_sample)
    return HandCodes(
        rows=rows,
        values=with_tones(settled[list(concepts)].replace(0.5, np.nan), _tones(entries, coded)),
        draw_probability=1 / np.array([weights.get(row, np.nan) for row in rows.tolist()]),
        for_shares=settled,
        by_coder=by_coder,
        waiting=np.setdiff1d(np.fromiter(waiting.values(), np.int64), rows),
    )


def _by_coder(
    entries: Sequence[Entry], coded: Mapping[str, int], names: list[str]
) -> dict[str, pd.DataFrame]:
    spelling = {AGREED: AGREED}
    judged: dict[str, dict[int, tuple[Entry, Floats]]] = defaultdict(dict)
    for entry in entries:
        if entry.codes is None:
            continue
        coder = spelling.setdefault(loosely(entry.coder), entry.coder) or str(entry.path)
        first, earlier = judged[coder].setdefault(coded[entry.id], (entry, entry.codes))
        if len(differing := np.flatnonzero(earlier + entry.codes == 1)):
            raise RegBayesError(
                f"{first.where} and {entry.where} code the id '{entry.id}' differently for "
                f"'{names[differing[0]]}'. Keep one row, with all its codes between semicolons; "
                "or, if two people coded it, name each in a column 'coder'."
            )
        if first is not entry:
            judged[coder][coded[entry.id]] = first, np.fmax(earlier, entry.codes)
    return {
        coder: pd.DataFrame(np.array([x for _, x in rows.values()]), list(rows), names).sort_index()
        for coder, rows in judged.items()
    }


def _tones(entries: Sequence[Entry], coded: Mapping[str, int]) -> dict[int, Tones]:
    said: dict[int, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for entry in (x for x in entries if x.tones and x.codes is not None):
        said[coded[entry.id]][loosely(entry.coder) or str(entry.path)] += entry.tones
    return {row: settled_tones({x: combined(own[x]) for x in own}) for row, own in said.items()}


def _settled(tables: Sequence[pd.DataFrame], agreed: pd.DataFrame) -> pd.DataFrame:
    """Return what was agreed, or else the majority's judgement, or 0.5 for a tie."""
    if not tables:
        return agreed
    votes = pd.concat(tables).groupby(level=0).mean().reindex(agreed.index)
    return agreed.fillna((np.sign(votes - 0.5) + 1) / 2)


def _report_disputes(
    by_coder: Mapping[str, pd.DataFrame],
    agreed: pd.DataFrame,
    settled: pd.DataFrame,
    id_of: Mapping[int, str],
) -> None:
    if len(by_coder) < 2:
        return
    votes = pd.concat(by_coder.values()).groupby(level=0).mean()
    is_split = (votes > 0) & (votes < 1) & agreed.reindex(votes.index).isna()
    if not len(disputed := votes.index[is_split.any(axis=1)]):
        return

    def example(row: int) -> str:
        name = is_split.loc[row].idxmax()
        said = {x: table[name].get(row) for x, table in by_coder.items()}
        yes, no = (next(x for x in said if said[x] == value) for value in (1, 0))
        return f"'{id_of[row]}' has {name} for {yes}, not for {no}"

    n_open = int((settled == 0.5).any(axis=1).sum())
    outcome = (
        f"In {n_open:,} of them there is no majority: those codes teach the model nothing, and "
        "count as a half in a share."
        if n_open
        else "The majority decides."
    )
    _warn(
        f"Rows on which the coders disagree: {len(disputed):,} "
        f"({'; '.join(map(example, disputed[:3]))}). {outcome} To settle one, add a row whose "
        f"coder is '{AGREED}'."
    )


def _warn(message: str) -> None:
    warnings.warn(message, RegBayesWarning, stacklevel=3)
