"""The project's hand codes as the file that the command line reads, and such files read in."""

from __future__ import annotations

import hashlib
import warnings
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.formats.ids import find_ids, known_ids
from regbayes.formats.numbers import read_numbers
from regbayes.hand_codes import rows as hand_code_rows
from regbayes.hand_codes.files import HandCodes
from regbayes.hand_codes.rows import CodeNames, read_entries
from regbayes.hand_codes.tones import combined
from regbayes.project.inputs import read_hand
from regbayes.project.options import HandCodeOptions
from regbayes.store.writing import write_csv
from regbayes.workbench.database import as_json, now
from regbayes.workbench.hand_codes import HOW, Entry
from regbayes.workbench.notices import collected
from regbayes.workbench.sample import Drawn, labelled
from regbayes.workbench.versions import Version

if TYPE_CHECKING:
    from regbayes.workbench.project import Project

_COLUMNS = ["id", "coder", "entered_by", "entered_at", "how_drawn", "draw_probability", "draw"]


def hand_code_table(project: Project, version: Version) -> pd.DataFrame:
    """A line for each coder of each row, and a blank one for a drawn row that is still to code.

    A code's tone stands in the place of its 1.
    """
    ids, hand = project.documents.ids, project.hand
    with project.database.lock:
        drawn = project.sample.drawn
        first = {x.row: x for x in reversed(drawn)}
        listed = [(x.row, x) for x in drawn] + [(x, None) for x in hand.rows() if x not in first]
        entries = {row: list(hand.by_coder(row).values()) for row, _ in listed}
    lines = []
    for row, draw in listed:
        design = (repr(draw.probability), draw.draw) if draw else ("", "")
        for x in entries[row]:
            tones, said = hand.tones(x, version), hand.judgement(x, version).items()
            judged = (y if y is None else tones.get(name, int(y)) for name, y in said)
            lines.append((ids[row], x.coder, x.author, x.at, HOW[x.how], *design, *judged))
        if not entries[row]:
            lines.append((ids[row], "", "", "", "", *design, *[None] * len(version.keys)))
    return pd.DataFrame(lines, columns=[*_COLUMNS, *version.concepts], dtype=object)


def has_codes(table: pd.DataFrame) -> bool:
    return bool(table.iloc[:, len(_COLUMNS) :].notna().any(axis=None))


def read_as_file(project: Project, version: Version, table: pd.DataFrame) -> HandCodes | None:
    """Read `hand_code_table` from a file, so that a fit has just what the command line would."""
    if not has_codes(table):
        return None
    with TemporaryDirectory(dir=project.scratch) as folder:
        write_csv(table, path := Path(folder) / "hand-codes.csv")
        with collected() as notices:
            hand = read_hand(HandCodeOptions([path]), project.documents.ids, version.codebook)
    for notice in (x for x in notices if str(path) in x):
        notice = notice.replace(str(path), "The random sample").replace("the sheet", "it")
        warnings.warn(notice, RegBayesWarning, stacklevel=2)
    return hand


def import_hand_codes(project: Project, path: Path, author: str, is_random_sample: bool) -> int:
    """Add a file's hand codes and draws. Returns the number of documents that it codes."""
    version, ids, hand = project.versions.current, project.documents.ids, project.hand
    codebook, concepts = version.codebook, version.concepts
    read_hand(HandCodeOptions([path], is_random_sample), ids, codebook)  # for its checks
    lines = read_entries(
        path, CodeNames(concepts, codebook.parents, codebook.otherwise, codebook.toned)
    )
    coded = find_ids({x.id: x.where for x in lines if x.codes is not None}, ids)
    rows = known_ids([x.id for x in lines], ids) | coded
    if not coded and not rows:
        raise RegBayesError(f"No row of {path} is coded yet.")

    said: dict[tuple[int, str], np.ndarray] = {}
    toned: dict[tuple[int, str], list[tuple[str, str]]] = defaultdict(list)
    for line in lines:
        if line.codes is not None:
            key = rows[line.id], line.coder or path.stem
            said[key] = np.fmax(said.get(key, np.nan), line.codes[: len(concepts)])
            toned[key] += line.tones
    names, entries = np.array(concepts, dtype=object), []
    for (row, coder), values in said.items():
        codes, unjudged = tuple(names[values == 1]), tuple(names[np.isnan(values)])
        tones = tuple(combined(toned[row, coder]).items())
        entries.append(
            Entry(row, coder, author, version.number, codes, unjudged, "file", now(), tones)
        )
    lines = [x for x in lines if x.id in rows]
    project.sample.add(_draws(lines, rows, len(ids) if is_random_sample else None))
    hand.add(entries)
    return len(set(coded.values()))


def _draws(
    lines: list[hand_code_rows.Entry], rows: dict[str, int], sampled_from: int | None
) -> list[Drawn]:
    """The file's draws. Those without a `draw` cell become one sheet, in the file's order."""
    typed = pd.Series([x.draw_probability or "" for x in lines], dtype=object)
    numbers = read_numbers(typed, "draw_probability").reindex(typed.index)
    drawn = [Drawn(rows[x.id], p, x.draw) for x, p in zip(lines, numbers, strict=True) if p > 0]
    chances = {x.row: x.probability for x in drawn if not x.draw}
    if sampled_from:
        plain = {rows[x.id] for x in lines if x.draw_probability is None}
        chances |= dict.fromkeys(sorted(plain), len(plain) / sampled_from)
    name = hashlib.sha256(as_json(list(chances)).encode()).hexdigest()[:6]
    return [x for x in drawn if x.draw] + labelled(list(chances), list(chances.values()), name)
