"""Turn the documents of an earlier release's project into a wave, and each batch into another.

A batch becomes a published wave, with the codes that it was given. Its folder is left as it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import msgspec
import pandas as pd

from regbayes.coding import located
from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.formats.results_file import read_results
from regbayes.hand_codes.record import Record
from regbayes.logic.codebook import Codebook
from regbayes.study.waves import RowTables, Wave
from regbayes.workbench.database import Database, spans_of_quote
from regbayes.workbench.documents import Source
from regbayes.workbench.settings import Settings
from regbayes.workbench.versions import Versions
from regbayes.workbench.waves import WaveEntry, Waves, insert_rows


class _EarlierOutline(msgspec.Struct):
    source: Source
    columns: list[str]


class _Batch(msgspec.Struct):
    folder: str
    title: str
    version: int
    at: str


def upgrade(
    database: Database, waves: Waves, versions: Versions, settings: Settings, folder: Path
) -> None:
    """Upgrade a project in one transaction, so that one killed midway is upgraded next time."""
    if (outline := database.get("documents", _EarlierOutline)) is None:
        return
    source, batches = outline.source, database.get("batches", list[_Batch]) or []
    lines = database.rows("SELECT id, text, cells FROM documents ORDER BY row")
    cells = [(id_, text, *msgspec.json.decode(more)) for id_, text, more in lines]
    frames = [pd.DataFrame(cells, columns=["id", "text", *outline.columns], dtype=object)]
    entries = [WaveEntry(Path(source.title).stem if batches else "", source.title)]
    for batch in batches:
        try:
            frame, wave = _read_batch(folder / batch.folder, versions.all[batch.version].codebook)
        except (OSError, RegBayesError, ValueError, KeyError):
            note = f"The batch {batch.title} is no wave, since its files are missing or damaged."
            entries[0] = msgspec.structs.replace(entries[0], notes=(*entries[0].notes, note))
            continue
        notes = _fill_design(frame, settings)
        name = _free_name(Path(batch.title).stem, entries)
        published = waves.write(wave, batch.version, 0)
        entries.append(WaveEntry(name, batch.title, at=batch.at, published=published, notes=notes))
        frames.append(frame)
    with database.transaction() as sql:
        for entry, frame in zip(entries, frames, strict=True):
            insert_rows(sql, entry, _own_rows(frame, source))
        sql.execute("DELETE FROM documents")
        sql.execute("DELETE FROM properties WHERE name IN ('documents', 'batches')")
        database.put("source", source)
        database.put("waves", entries)
    waves.take(entries)


def _own_rows(frame: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Give `id` and `text` the file's names. Joined columns of text all go into the first."""
    first, *others = source.text
    own = {source.id_column or "id": frame["id"], first: frame["text"]}
    rest = {name: x for name, x in frame.iloc[:, 2:].items() if name not in (*own, *others)}
    return pd.DataFrame(own | dict.fromkeys(others, "") | rest, dtype=object)


def _read_batch(folder: Path, codebook: Codebook) -> tuple[pd.DataFrame, Wave]:
    records = msgspec.json.Decoder().decode_lines((folder / "documents.jsonl").read_bytes())
    frame, ids = pd.DataFrame(records, dtype=object), read_results(folder / "codes.csv").iloc[:, 0]

    def by_row(name: str) -> pd.DataFrame:
        table = read_results(folder / f"{name}.csv").iloc[:, 1:].astype(object)
        return table.mask(table == "").set_axis(frame.index)

    def by_line(name: str, **types: type) -> pd.DataFrame:
        table = read_results(folder / f"{name}.csv")
        table = table.iloc[:, 1:].set_axis(pd.Index(ids).get_indexer(table.iloc[:, 0]))
        return table.replace({"probability": {"": "nan"}}).astype({"probability": float, **types})

    codes, probabilities = (by_row(name).astype(float) for name in ("codes", "probabilities"))
    evidence = by_line("evidence")
    if (folder / "passages.csv").exists():
        passages = by_line("passages", start=int, end=int)
    else:
        passages = _passages_of_quotes(evidence, frame["text"].tolist())
    tones = by_row("tones") if (folder / "tones.csv").exists() else frame[[]]
    top = by_row("documents")[["top_concept"]]
    tables = RowTables(codes, probabilities, probabilities, codes, top, tones, evidence, passages)
    return frame, Wave("", frame, codebook, tables, Record([], []))


def _passages_of_quotes(evidence: pd.DataFrame, texts: Sequence[str]) -> pd.DataFrame:
    tone = ["tone"] * ("tone" in evidence)
    lines = [
        (row, *span, *said)
        for row, quote, *said in evidence[["quote", "code", "probability", *tone]].itertuples()
        for span in spans_of_quote(texts[row], quote)
    ]
    table = pd.DataFrame(lines, columns=["row", *located.COLUMNS, *tone])
    return table.astype({"row": int}).set_index("row").rename_axis(None)


def _fill_design(frame: pd.DataFrame, settings: Settings) -> tuple[str, ...]:
    """Fill in missing weights and clusters, which a wave needs and a batch did not."""
    notes = []
    for name, stand_in, meaning in (
        (settings.weights, "1", "each of those rows has the weight 1"),
        (settings.cluster, frame["id"], "each of those rows is a cluster by itself"),
    ):
        if name is not None:
            cells = frame.get(name, pd.Series("", frame.index, object))
            if (is_blank := cells.str.strip() == "").any():
                frame[name] = cells.mask(is_blank, stand_in)
                notes.append(f"Its file had no {name} in {is_blank.sum():,} rows, so {meaning}.")
    return tuple(notes)


def _free_name(stem: str, entries: Sequence[WaveEntry]) -> str:
    taken = {loosely(x.name) for x in entries}
    return next(
        x for n in count(1) if loosely(x := f"{stem} ({n})" if n > 1 else stem) not in taken
    )
