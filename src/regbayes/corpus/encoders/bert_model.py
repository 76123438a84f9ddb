"""Runs a BERT encoder in batches, from safetensors or a quantised ONNX file, with no PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from regbayes._types import Floats
from regbayes.corpus.encoders.cache import kept_graph
from regbayes.corpus.encoders.model import MAX_TOKENS, PROBE, Model, checksum_of
from regbayes.corpus.encoders.onnx_model import open_session, open_tokenizer
from regbayes.runtime.memory import release_memory

_TOKENS_A_BATCH = 256  # larger batches are no quicker
_ROWS_HELD = 30_000  # of the table of word pieces, which is read from the file as it is needed
_EDITION = 2  # the version of `bert_graph`, which is part of its cached copies' keys


def open_bert(weights: Path, tokenizer: Path, n_heads: int, checksum: str) -> Model:
    """A model whose vector is the mean of the last layer's."""
    file = None
    pieces: Callable[[list[list[int]]], np.ndarray] = partial(np.array, dtype=np.int64)
    if weights.suffix == ".safetensors":
        from safetensors import safe_open

        file = safe_open(weights, "numpy")  # which maps it into memory, for as long as it lives
        pieces = _embedding(file.get_slice("embeddings.word_embeddings.weight"))

    def build() -> bytes:
        from regbayes.corpus.encoders import bert_graph, bert_weights  # onnx is slow to load

        if file is None:
            return bert_graph.bert_graph(bert_weights.of_quantised_onnx(weights), n_heads)
        return bert_graph.bert_graph(bert_weights.of_safetensors(file), n_heads)

    name = checksum_of([checksum], graph=_EDITION)
    session, runtime = open_session(kept_graph(name, build), optimise=False)
    tokenise = open_tokenizer(tokenizer, MAX_TOKENS)
    release_memory()  # reading a large tokenizer takes several times the memory that it keeps

    def vectors(texts: list[str]) -> Floats:
        given = pieces([tokenise(text) for text in texts])
        return session.run(None, {"pieces": given})[0].mean(axis=1)

    return Model(
        vectors,
        lambda text: len(tokenise(text)),
        MAX_TOKENS,
        vectors([PROBE]).shape[1],
        checksum,
        runtime,
        tokens_a_batch=_TOKENS_A_BATCH,
    )


def _embedding(table: Any) -> Callable[[list[list[int]]], Floats]:
    row = lru_cache(_ROWS_HELD)(table.__getitem__)
    return lambda texts: np.array([[row(piece) for piece in text] for text in texts])
