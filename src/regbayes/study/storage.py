"""The file that keeps a study's waves: MessagePack in gzip. Reading one runs no code."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.formats.records import OTHER_NAMES
from regbayes.hand_codes.record import Drawn, Judgement, Record
from regbayes.logic.codebook import Codebook
from regbayes.store.writing import replacing
from regbayes.study.coded import CodedStudy
from regbayes.study.columns import Origin, StudyColumns
from regbayes.study.waves import RowTables, Wave

FORMAT_VERSION = 1


class _Table(msgspec.Struct):
    index: bytes
    names: list[str]
    columns: list[bytes | list[str | None]]
    """Numbers are the bytes of little-endian doubles."""


class _Wave(msgspec.Struct):
    name: str
    rows: _Table
    wordings: dict[str, str]
    codebook: str
    tables: dict[str, _Table]
    judgements: list[Judgement]
    draws: list[Drawn]
    model_codes: _Table | None = None


class _Version(msgspec.Struct):
    study_format: int


class _Study(_Version):
    title: str
    columns: StudyColumns
    codebook: str
    waves: list[_Wave]
    origin: Origin


def save_study(study: CodedStudy, path: Path) -> None:
    waves = list(map(_packed_wave, study.waves))
    own = study.title, study.columns, str(study.codebook), waves, study.origin
    packed = _Study(FORMAT_VERSION, *own)
    with replacing(path) as file:
        file.write(gzip.compress(msgspec.msgpack.encode(packed, order="deterministic"), 1, mtime=0))


def load_study(path: Path) -> CodedStudy:
    try:
        content = gzip.decompress(path.read_bytes())
        if msgspec.msgpack.decode(content, type=_Version).study_format > FORMAT_VERSION:
            raise RegBayesError(f"{path} was made by a later regbayes. Upgrade to open it.")
        found = msgspec.msgpack.decode(content, type=_Study)
        waves = list(map(_wave, found.waves))
    except FileNotFoundError:
        raise RegBayesError(
            f"{path.parent} does not keep its rows: it is no study, or was fitted with --redact "
            "or --no-passages. Fit it again without those, and with --wave NAME."
        ) from None
    except RegBayesError:
        raise
    except (OSError, EOFError, zlib.error, msgspec.DecodeError, TypeError, ValueError) as error:
        raise RegBayesError(
            f"The study {path} is damaged ({error}). The run before it may be in 'previous'."
        ) from None
    return CodedStudy(found.title, found.columns, Codebook(found.codebook), waves, found.origin)


def _packed_wave(wave: Wave) -> _Wave:
    said = [x._replace(codes=dict(x.codes), tones=dict(x.tones)) for x in wave.record.judgements]
    return _Wave(
        wave.name,
        _packed(wave.rows),
        wave.rows.attrs.get(OTHER_NAMES, {}),
        str(wave.codebook),
        {name: _packed(x) for name, x in wave.tables._asdict().items()},
        msgspec.to_builtins(said, enc_hook=_plain),
        msgspec.to_builtins(wave.record.draws, enc_hook=_plain),
        None if wave.model_codes is None else _packed(wave.model_codes),
    )


def _plain(value: object) -> object:
    """Convert a NumPy number, or a name that carries its codebook line, for MessagePack."""
    return value.item() if isinstance(value, np.generic) else "".join(str(value))


def _wave(packed: _Wave) -> Wave:
    rows = _table(packed.rows)
    rows.attrs = {OTHER_NAMES: packed.wordings} if packed.wordings else {}
    tables = RowTables(**{name: _table(x) for name, x in packed.tables.items()})
    record = Record(packed.judgements, packed.draws)
    return Wave(
        packed.name,
        rows,
        Codebook(packed.codebook),
        tables,
        record,
        packed.model_codes and _table(packed.model_codes),
    )


def _packed(table: pd.DataFrame) -> _Table:
    columns = [
        cells.to_numpy("<f8", na_value=np.nan).tobytes()
        if pd.api.types.is_numeric_dtype(cells)
        else msgspec.to_builtins(cells.to_numpy(object, na_value=None).tolist(), enc_hook=_plain)
        for _, cells in table.items()
    ]
    names = msgspec.to_builtins(list(table.columns), enc_hook=_plain)
    return _Table(table.index.to_numpy("<i8").tobytes(), names, columns)


def _table(packed: _Table) -> pd.DataFrame:
    index = pd.Index(np.frombuffer(packed.index, "<i8"))
    columns = [
        pd.Series(np.frombuffer(x, "<f8"), index)
        if isinstance(x, bytes)
        else pd.Series(x, index, object)
        for x in packed.columns
    ]
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(packed.names, axis=1)
