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
    BERTS,
    DEFAULT,
    FIRST_DEFAULT,
    N_HEADS,
    TOKENIZER,
    WEIGHTS,
    Pinned,
    bert_checksum,
)
from regbayes.runtime.progress import Cancelled

_SPELLINGS = {
    **{x.lower(): name for name, model in BERTS.items() for x in (name, model.repository)},
    FIRST_DEFAULT.repository.lower(): DEFAULT,
}
_BERT_CHECKSUMS = {whole_checksum(bert_checksum(model)) for model in BERTS.values()}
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

    A saved model's `checksum` tells whether a pinned model was run by our own graph.
    """
    try:
        with _opening:
            own_graph = checksum is None or checksum in _BERT_CHECKSUMS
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
    if own_graph and (model := BERTS.get(name)):
        return open_bert(model.file(WEIGHTS), model.file(TOKENIZER), N_HEADS, bert_checksum(model))
    if name == DEFAULT:
        graph, tokenizer = map(FIRST_DEFAULT.file, FIRST_DEFAULT.sums)
        return open_onnx(graph, tokenizer)
    place = Path(name)
    if not place.is_absolute():
        return torch_model.open_repository(name if "/" in name else f"sentence-transformers/{name}")
    if not place.is_dir():
        raise ValueError(
            "it is a file, not a folder" if place.exists() else "no such folder exists"
        )
    if own_graph and (model := _copied_to(place)):
        return open_bert(place / WEIGHTS, place / TOKENIZER, N_HEADS, bert_checksum(model))
    if (found := folder.onnx_file(place)) is not None:
        return open_onnx(found, place / TOKENIZER, folder.pooling(place), folder.max_tokens(place))
    if not any((place / file).is_file() for file in ("modules.json", "config.json")):
        raise ValueError(
            "it holds neither an ONNX model nor a model of sentence-transformers, nor a whole copy "
            f"of the {WEIGHTS} and {TOKENIZER} of {' or '.join(BERTS)}"
        )
    return torch_model.open_folder(place)


def _copied_to(place: Path) -> Pinned | None:
    """The pinned model whose files a folder holds, if the folder asks for nothing different."""
    if not (folder.is_plain(place) and all((place / x).is_file() for x in (WEIGHTS, TOKENIZER))):
        return None
    if (folder.pooling(place), folder.max_tokens(place)) != (("mean",), MAX_TOKENS):
        return None
    sums = {name: sha256(place / name) for name in (WEIGHTS, TOKENIZER)}
    return next((model for model in BERTS.values() if model.sums == sums), None)
