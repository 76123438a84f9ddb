"""The model file: a ZIP of `model.json` and `.npy` arrays. Reading one runs no code."""

from __future__ import annotations

import io
import json
import math
import os
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from regbayes.errors import ModelFileError, RegBayesError
from regbayes.store.saved import Archive, Size, checked
from regbayes.store.writing import replacing

FORMAT_VERSION = 3
MAX_BYTES, MAX_HEADER_BYTES = 64 << 30, 256 << 20
MAX_MEMBERS, MAX_DEPTH = 100_000, 100
MAX_EXPANSION, _ALWAYS_UNPACKED = 100, 64 << 20
"""How many times larger than its file an archive may unpack, and the size that always may."""
_HEADER = "model.json"


def write_archive(path: Path, archive: Archive) -> None:
    """Write a model file. Members carry no time, so the same model gives the same bytes."""
    header = {"format": "regbayes", "format_version": FORMAT_VERSION, **archive.header}
    try:
        text = json.dumps(header, allow_nan=False)
    except TypeError as error:
        raise RegBayesError(
            f"The model cannot be saved: parameters and labels must be text or numbers ({error})."
        ) from None
    sizes = [len(text), *(array.nbytes for array in archive.arrays.values())]
    if excess := _excess(len(text), sizes) or _too_deep(header):
        raise RegBayesError(f"The model cannot be saved: {excess}. Fit a smaller one.")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as members:
        members.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in archive.arrays.items():
            with members.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read_archive(path: Path) -> Archive:
    try:
        with path.open("rb") as file:
            if file.read(2) not in (b"PK", b"P", b""):
                raise ModelFileError(f"{path} is not a regbayes model.")
            try:
                return _read_members(file, path)
            except ModelFileError:
                raise
            except Exception as error:  # zipfile, zlib, json and NumPy each have their own
                raise damaged(path, error) from None
    except FileNotFoundError:
        raise ModelFileError(f"The model {path} does not exist.") from None
    except OSError as error:
        raise ModelFileError(f"The model {path} cannot be read: {error.strerror}.") from None


def damaged(path: Path, cause: Exception) -> ModelFileError:
    if isinstance(cause, MemoryError):
        return ModelFileError(f"The model {path} needs more memory than is free.")
    detail = f"it lacks {cause}" if isinstance(cause, KeyError) else str(cause)
    detail = "its end is missing" if "not a zip file" in detail else detail
    return ModelFileError(
        f"The model {path} is truncated or damaged ({detail[:300].rstrip('.')}). "
        "Copy or fit it again."
    )


def _read_members(file: io.BufferedReader, path: Path) -> Archive:
    with zipfile.ZipFile(file) as members:
        sizes = {member.filename: member.file_size for member in members.infolist()}
        if _HEADER not in sizes:
            raise ModelFileError(f"{path} is not a regbayes model.")
        excess = _excess(sizes[_HEADER], list(sizes.values()))
        allowed = max(_ALWAYS_UNPACKED, MAX_EXPANSION * os.fstat(file.fileno()).st_size)
        if not excess and sum(sizes.values()) > allowed:
            excess = f"it would unpack to more than {MAX_EXPANSION} times its size"
        if excess:
            raise ModelFileError(f"{path} is not a model as regbayes saves them: {excess}.")
        header = _header(_unpack(members, _HEADER), path)
        arrays = {x[:-4]: _array(x, _unpack(members, x)) for x in sizes if x.endswith(".npy")}
    return Archive(header, arrays)


def _excess(header_size: int, sizes: list[int]) -> str | None:
    if len(sizes) > MAX_MEMBERS:
        return f"it has more than {MAX_MEMBERS:,} parts"
    if header_size > MAX_HEADER_BYTES:
        return f"its words and settings take more than {MAX_HEADER_BYTES >> 20} MiB"
    return f"it takes more than {MAX_BYTES >> 30} GiB" if sum(sizes) > MAX_BYTES else None


def _too_deep(header: dict[str, Any]) -> str | None:
    level: list[Any] = [header]
    for _ in range(MAX_DEPTH):
        inside = (x.values() if isinstance(x, dict) else x for x in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    return f"its settings are nested more than {MAX_DEPTH} deep" if level else None


def _unpack(members: zipfile.ZipFile, name: str) -> bytes:
    """Read a member of the ZIP file, up to the size that it declares."""
    info = members.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"'{name}' is compressed by an unusual method")
    with members.open(info) as member:
        return member.read(info.file_size)


def _header(text: bytes, path: Path) -> dict[str, Any]:
    header = json.loads(text, parse_float=_finite, parse_constant=_finite)
    if not isinstance(header, dict) or header.get("format") != "regbayes":
        raise ModelFileError(f"{path} is not a regbayes model.")
    if (version := checked("format_version", header["format_version"], Size)) > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} is in a later format (version {version}) than this regbayes reads "
            f"(version {FORMAT_VERSION}). Upgrade regbayes to open it."
        )
    if excess := _too_deep(header):
        raise ValueError(excess)
    return header


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"it holds the number {text}")
    return number


def _array(name: str, data: bytes) -> np.ndarray:
    """Parse an `.npy` member. Unlike `np.load`, never allocate what a header merely claims."""
    stream = io.BytesIO(data)
    npy.read_magic(stream)
    with warnings.catch_warnings(action="ignore"):  # of the syntax of a damaged header
        shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError(f"'{name}' does not hold numbers")
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError(f"'{name}' does not hold the {shape} numbers that it declares")
    flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")
