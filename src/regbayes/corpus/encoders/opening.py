"""From an encoder's name to its model, which a process opens once."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock

from regbayes.corpus.encoders import folder, torch_model
from regbayes.corpus.encoders.bert_model import open_bert
from regbayes.corpus.encoders.model import MAX_TOKENS, Model, sha256, unavailable, whole_checksum
from regbayes.corpus.encoders.onnx_model import open_onnx
from regbayes.corpus.encoders.pinned import (
    BUILT_IN,
    DEFAULT,
    MULTILINGUAL,
    TOKENIZER,
    WEIGHTS,
    Pinned,
)
from regbayes.runtime.progress import Cancelled

_SPELLINGS = {
    spelling.lower(): name
    for name, files in BUILT_IN.items()
    for spelling in (name, f"sentence-transformers/{name}", files.repository)
}
_OWN_GRAPHS = {whole_checksum(pinned.checksum) for pinned in BUILT_IN.values()}
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_opening = Lock()


def full_name(spec: str | os.PathLike[str]) -> str:
    """The name that opens the same model from any working folder."""
    if isinstance(spec, str):
        if not spec.strip():
            raise unavailable(spec, "its name is empty")
        if spec.lower() in _SPELLINGS:
            return _SPELLINGS[spec.lower()]
        if _HUB_NAME.fullmatch(spec) and not Path(spec).exists():
            return spec
    return str(Path(spec).expanduser().resolve())


def open_model(name: str, checksum: str | None = None) -> Model:
    """Open the model of a `full_name`. A folder is read again if its files have changed.

    A saved model's `checksum` tells whether a built-in model was run by regbayes's own graph.
    """
    try:
        with _opening:
            own_graph = checksum is None or checksum in _OWN_GRAPHS
            return _open(name, own_graph, _changes(Path(name)))
    except Cancelled:
        raise
    except Exception as error:  # ONNX Runtime, tokenizers and the hub share no narrower class
        raise unavailable(name, error) from error


def _changes(place: Path) -> frozenset[tuple[Path, int, int]]:
    files = [*place.glob("*"), *place.glob("*/*")] if place.is_absolute() else []
    return frozenset((x, x.stat().st_size, x.stat().st_mtime_ns) for x in files if x.is_file())


@lru_cache(maxsize=4)
def _open(name: str, own_graph: bool, changes: object) -> Model:
    if name in BUILT_IN and own_graph:
        return _batched(BUILT_IN[name], BUILT_IN[name].file)
    if name == DEFAULT:
        graph, tokenizer = map(BUILT_IN[name].file, BUILT_IN[name].sums)
        return open_onnx(graph, tokenizer)
    place = Path(name)
    if not place.is_absolute():
        return torch_model.open_repository(name if "/" in name else f"sentence-transformers/{name}")
    if not place.is_dir():
        raise ValueError(
            "it is a file, not a folder" if place.exists() else "no such folder exists"
        )
    for pinned in BUILT_IN.values():
        if own_graph and _holds(place, pinned):
            return _batched(pinned, partial(_copy_in, place))
    if (found := folder.onnx_file(place)) is not None:
        return open_onnx(found, place / TOKENIZER, folder.pooling(place), folder.max_tokens(place))
    if not any((place / file).is_file() for file in ("modules.json", "config.json")):
        raise ValueError(
            "it holds neither an ONNX model nor a model of sentence-transformers, nor a whole copy "
            f"of the {WEIGHTS} and {TOKENIZER} of {MULTILINGUAL}"
        )
    return torch_model.open_folder(place)


def _batched(pinned: Pinned, file: Callable[[str], Path]) -> Model:
    weights, tokenizer = map(file, pinned.sums)
    return open_bert(weights, tokenizer, pinned.n_heads, pinned.checksum)


def _holds(place: Path, pinned: Pinned) -> bool:
    """Whether a folder holds a model's pinned files, and asks for nothing different."""
    return (
        folder.is_plain(place)
        and (folder.pooling(place), folder.max_tokens(place)) == (("mean",), MAX_TOKENS)
        and all(
            (path := _copy_in(place, name)).is_file() and sha256(path) == pinned.sums[name]
            for name in reversed(pinned.sums)
        )
    )


def _copy_in(place: Path, name: str) -> Path:
    """Find a model's file in a folder, with or without the subfolder that it has on the hub."""
    return place / name if (place / name).is_file() else place / Path(name).name
