"""The model file: a ZIP of `model.json` and `.npy` arrays. Reading one runs no code."""

from __future__ import annotations

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from regbayes.errors import ModelFileError
from regbayes.io.writing import replacing

FORMAT_VERSION = 1
_HEADER = "model.json"


@dataclass(frozen=True)
class Archive:
    header: dict[str, Any]
    arrays: Mapping[str, np.ndarray]

    def array(self, name: str, *shape: int | None, dtype: Any = np.float64) -> Any:
        """An array of finite numbers with this shape, where None is any length."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype.kind != np.dtype(dtype).kind or not np.isfinite(array).all():
            raise ValueError(f"the array '{name}' has the wrong shape or values")
        return np.array(array, dtype=dtype, order="C")


def write_archive(path: Path, archive: Archive) -> None:
    """The same model gives the same bytes: members carry no time."""
    header = {"format": "regbayes", "format_version": FORMAT_VERSION, **archive.header}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as members:
        members.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for name, array in archive.arrays.items():
            with members.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read_archive(path: Path) -> Archive:
    try:
        with path.open("rb") as file:
            if file.read(2) not in (b"PK", b"P", b""):
                raise ModelFileError(f"{path} is not a regbayes model.")
            return _read_members(file, path)
    except FileNotFoundError:
        raise ModelFileError(f"The model {path} does not exist.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise ModelFileError(f"The model {path} cannot be read: {error.strerror}.") from None


def _read_members(file: io.BufferedReader, path: Path) -> Archive:
    try:
        with zipfile.ZipFile(file) as members:
            names = members.namelist()
            header = json.loads(members.read(_HEADER)) if _HEADER in names else {}
            if not isinstance(header, dict) or header.get("format") != "regbayes":
                raise ModelFileError(f"{path} is not a regbayes model.")
            if header["format_version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} is in a later format (version {header['format_version']}) than this "
                    f"regbayes reads (version {FORMAT_VERSION}). Upgrade regbayes to open it."
                )
            arrays = {x[:-4]: _array(members.read(x)) for x in names if x.endswith(".npy")}
    except ModelFileError:
        raise
    except (zipfile.BadZipFile, zlib.error, *DAMAGE, OSError, EOFError, RuntimeError) as error:
        raise damaged(path, error) from None
    return Archive(header, arrays)


DAMAGE = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)
"""What reading a header or arrays that are not as they were written may raise."""


def damaged(path: Path, cause: Exception) -> ModelFileError:
    detail = f"it lacks {cause}" if isinstance(cause, KeyError) else str(cause)
    detail = "its end is missing" if "not a zip file" in detail else detail
    return ModelFileError(
        f"The model {path} is truncated or damaged ({detail}). Copy or fit it again."
    )


def _array(data: bytes) -> np.ndarray:
    """Unlike `np.load`, never allocates more than the member holds."""
    stream = io.BytesIO(data)
    npy.read_magic(stream)
    shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError("an array does not hold numbers")
    flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")
