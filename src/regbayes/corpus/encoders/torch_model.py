"""Runs any model of sentence-transformers on the CPU, one unpadded text at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from regbayes._types import Floats
from regbayes.corpus.encoders import hub
from regbayes.corpus.encoders.folder import modules
from regbayes.corpus.encoders.model import MAX_TOKENS, PROBE, Model, checksum_of, sha256

_SETTINGS = (
    "modules.json",
    "config.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
)


def open_folder(folder: Path) -> Model:
    _need_extra()
    _refuse_own_code(folder)
    return _model(_load(str(folder), offline=True), folder)


def open_repository(repository: str) -> Model:
    """Open a model of the hub, with no request if it was downloaded whole before."""
    _need_extra()
    if (steps := hub.cached(repository, "modules.json")) is not None:
        _refuse_own_code(steps.parent)
        with suppress(Exception):  # half a download fails in many ways; the rest is fetched below
            return _model(_load(repository, offline=True), steps.parent)
    folder = hub.download(repository, "modules.json").parent
    _refuse_own_code(folder)
    return _model(_load(repository, offline=False), folder)


def _need_extra() -> None:
    if find_spec("sentence_transformers") is None:
        raise ImportError(
            "it runs through sentence-transformers, which is not installed. "
            'In the folder of regbayes, run: pip install ".[encoders]"'
        )


def _refuse_own_code(folder: Path) -> None:
    for kind, _ in modules(folder):
        if not kind.startswith("sentence_transformers."):
            raise ValueError(f"it needs code of its own ({kind}), which regbayes never runs")


def _load(name: str, offline: bool) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(
        name, device="cpu", trust_remote_code=False, local_files_only=offline
    ).float()


def _model(transformer: Any, folder: Path) -> Model:
    import torch

    tokens = min(transformer.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    with suppress(AttributeError):  # a model of plain word vectors has no limit to set
        transformer.max_seq_length = tokens

    prompt = transformer.prompts.get(transformer.default_prompt_name) or ""

    def vectors(texts: list[str]) -> Floats:
        return np.array([transformer.encode(text, show_progress_bar=False) for text in texts])

    def n_tokens(text: str) -> int:
        return transformer.preprocess([prompt + text])["input_ids"].numel()

    @contextmanager
    def running() -> Iterator[None]:
        """Keep PyTorch from splitting a sum between threads, which would change its last digits."""
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    checksum = checksum_of(map(sha256, _files(folder)), format="torch", tokens=tokens)
    width, runtime = vectors([PROBE]).shape[1], f"torch-{torch.__version__}"
    return Model(vectors, n_tokens, tokens, width, checksum, runtime, running)


def _files(folder: Path) -> Iterator[Path]:
    """The files that decide the vectors, whatever else was downloaded beside them."""
    for place in {folder, *(path for _, path in modules(folder))}:
        yield from (place / name for name in _SETTINGS if (place / name).is_file())
        yield from list(place.glob("model*.safetensors")) or place.glob("pytorch_model*.bin")
        yield from list(place.glob("tokenizer.json")) or [
            *place.glob("vocab.*"),
            *place.glob("merges.txt"),
            *place.glob("*.model"),
        ]
