"""The models that run with no extra, each pinned to a revision and to its files' SHA-256 sums."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from regbayes.corpus.encoders import hub
from regbayes.corpus.encoders.model import MAX_TOKENS, checksum_of, sha256

DEFAULT = "all-MiniLM-L6-v2"
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"


class Pinned(NamedTuple):
    """A model on the hub."""

    repository: str
    revision: str
    sums: dict[str, str]
    """By name, of its weights and then of its tokenizer."""
    n_heads: int

    @property
    def checksum(self) -> str:
        """Saved models hold this, so a graph that gives other vectors needs a new `format`."""
        return checksum_of(self.sums.values(), format="bert in 8 bits", tokens=MAX_TOKENS)

    def file(self, name: str) -> Path:
        """One of its files, downloaded if it is missing or damaged."""
        path = hub.cached(self.repository, name, self.revision)
        if path is None or sha256(path) != self.sums[name]:
            path = hub.download(self.repository, name, self.revision, again=path is not None)
            if sha256(path) != self.sums[name]:
                raise ValueError(f"the download of {name} does not have the expected SHA-256 sum")
        return path


DEFAULT_FILES = Pinned(
    f"Xenova/{DEFAULT}",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "onnx/model_quantized.onnx": (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
        ),
        TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    n_heads=12,
)
"""This copy is a quarter of the size of its makers' own."""

MULTILINGUAL_FILES = Pinned(
    f"sentence-transformers/{MULTILINGUAL}",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    {
        WEIGHTS: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        TOKENIZER: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    },
    n_heads=12,
)
BUILT_IN = {DEFAULT: DEFAULT_FILES, MULTILINGUAL: MULTILINGUAL_FILES}
