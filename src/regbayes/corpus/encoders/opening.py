"""From an encoder's name to its model, which a process opens once."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path
from threading import Lock

from regbayes.corpus.encoders import folder, hub, torch_model
from regbayes.corpus.encoders.model import Model, sha256, unavailable
from regbayes.corpus.encoders.onnx_model import open_onnx
from regbayes.runtime.progress import Cancelled

DEFAULT = "all-MiniLM-L6-v2"

_SPELLINGS = {(owner + DEFAULT).lower() for owner in ("", "sentence-transformers/", "Xenova/")}
_REPOSITORY = f"Xenova/{DEFAULT}"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_SHA256 = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_opening = Lock()


def full_name(spec: str | os.PathLike[str]) -> str:
    """The name that opens the same model from any working folder."""
    if isinstance(spec, str):
        if not spec.strip():
            raise unavailable(spec, "its name is empty")
        if spec.lower() in _SPELLINGS:
            return DEFAULT
        if _HUB_NAME.fullmatch(spec) and not Path(spec).exists():
            return spec
    return str(Path(spec).expanduser().resolve())


def open_model(name: str) -> Model:
    """Open the model of a `full_name`. A folder is read again if its files have changed."""
    try:
        with _opening:
            return _open(name, _changes(Path(name)))
    except Cancelled:
        raise
    except Exception as error:  # ONNX Runtime, tokenizers and the hub share no narrower class
        raise unavailable(name, error) from error


def _changes(place: Path) -> frozenset[tuple[Path, int, int]]:
    files = [*place.glob("*"), *place.glob("*/*")] if place.is_absolute() else []
    return frozenset((x, x.stat().st_size, x.stat().st_mtime_ns) for x in files if x.is_file())


@lru_cache(maxsize=4)
def _open(name: str, changes: object) -> Model:
    if name == DEFAULT:
        graph, tokenizer = map(_verified, _SHA256)
        return open_onnx(graph, tokenizer)
    place = Path(name)
    if not place.is_absolute():
        return torch_model.open_repository(name if "/" in name else f"sentence-transformers/{name}")
    if not place.is_dir():
        raise ValueError(
            "it is a file, not a folder" if place.exists() else "no such folder exists"
        )
    if (found := folder.onnx_file(place)) is not None:
        tokenizer = place / "tokenizer.json"
        return open_onnx(found, tokenizer, folder.pooling(place), folder.max_tokens(place))
    if not any((place / file).is_file() for file in ("modules.json", "config.json")):
        raise ValueError("it holds neither an ONNX model nor a model of sentence-transformers")
    return torch_model.open_folder(place)


def _verified(file: str) -> Path:
    """A file of the default encoder, downloaded if it is missing or damaged."""
    path = hub.cached(_REPOSITORY, file, _REVISION)
    if path is None or sha256(path) != _SHA256[file]:
        path = hub.download(_REPOSITORY, file, _REVISION, again=path is not None)
        if sha256(path) != _SHA256[file]:
            raise ValueError(f"the download of {file} does not have the expected SHA-256 sum")
    return path
