"""From an encoder's name to its model, which a process opens once."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path
from threading import Lock

from regbayes.corpus.encoders import folder, torch_model
from regbayes.corpus.encoders.bert_model import open_bert
from regbayes.corpus.encoders.model import MAX_TOKENS, Model, sha256, unavailable, whole_checksum
from regbayes.corpus.encoders.onnx_model import open_onnx
from regbayes.corpus.encoders.pinned import (
    DEFAULT,
    DEFAULT_FILES,
    MULTILINGUAL,
    MULTILINGUAL_CHECKSUM,
    MULTILINGUAL_FILES,
    MULTILINGUAL_HEADS,
    TOKENIZER,
    WEIGHTS,
)
from regbayes.runtime.progress import Cancelled

_SPELLINGS = {
    spelling.lower(): name
    for name, files in [(DEFAULT, DEFAULT_FILES), (MULTILINGUAL, MULTILINGUAL_FILES)]
    for spelling in (name, f"sentence-transformers/{name}", files.repository)
}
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

    A saved model's `checksum` tells whether our own graph ran the multilingual model, or PyTorch.
    """
    try:
        with _opening:
            own_graph = name != DEFAULT and checksum in (
                None,
                whole_checksum(MULTILINGUAL_CHECKSUM),
            )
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
    if name == MULTILINGUAL and own_graph:
        return _multilingual(*map(MULTILINGUAL_FILES.file, (WEIGHTS, TOKENIZER)))
    if name == DEFAULT:
        graph, tokenizer = map(DEFAULT_FILES.file, DEFAULT_FILES.sums)
        return open_onnx(graph, tokenizer)
    place = Path(name)
    if not place.is_absolute():
        return torch_model.open_repository(name if "/" in name else f"sentence-transformers/{name}")
    if not place.is_dir():
        raise ValueError(
            "it is a file, not a folder" if place.exists() else "no such folder exists"
        )
    if own_graph and _is_multilingual(place):
        return _multilingual(place / WEIGHTS, place / TOKENIZER)
    if (found := folder.onnx_file(place)) is not None:
        return open_onnx(found, place / TOKENIZER, folder.pooling(place), folder.max_tokens(place))
    if not any((place / file).is_file() for file in ("modules.json", "config.json")):
        raise ValueError(
            "it holds neither an ONNX model nor a model of sentence-transformers, nor a whole copy "
            f"of the {WEIGHTS} and {TOKENIZER} of {MULTILINGUAL}"
        )
    return torch_model.open_folder(place)


def _multilingual(weights: Path, tokenizer: Path) -> Model:
    return open_bert(weights, tokenizer, MULTILINGUAL_HEADS, MULTILINGUAL_CHECKSUM)


def _is_multilingual(place: Path) -> bool:
    """Whether a folder holds that model's pinned files, and asks for nothing different."""
    sums = MULTILINGUAL_FILES.sums
    return (
        folder.is_plain(place)
        and (folder.pooling(place), folder.max_tokens(place)) == (("mean",), MAX_TOKENS)
        and all(
            (place / x).is_file() and sha256(place / x) == sums[x] for x in (TOKENIZER, WEIGHTS)
        )
    )
