"""Runs a BERT encoder from its safetensors file, in batches and with no PyTorch."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import numpy as np

from regbayes._types import Floats
from regbayes.corpus.encoders.cache import kept_graph
from regbayes.corpus.encoders.model import MAX_TOKENS, Model
from regbayes.corpus.encoders.onnx_model import open_session, open_tokenizer
from regbayes.runtime.memory import release_memory

_TOKENS_A_BATCH = 256  # larger batches are no quicker
_ROWS_HELD = 30_000  # of the table of word pieces, which is read from the file as it is needed


def open_bert(weights: Path, tokenizer: Path, n_heads: int, checksum: str) -> Model:
    """A model whose vector is the mean of the last layer's."""
    from safetensors import safe_open

    file = safe_open(weights, "numpy")  # which maps it into memory, for as long as `table` lives

    def build() -> bytes:
        from regbayes.corpus.encoders.bert_graph import bert_graph  # onnx is slow to load

        names = file.keys()
        return bert_graph(file.get_tensor, sum(x.endswith("query.weight") for x in names), n_heads)

    session, runtime = open_session(kept_graph(checksum, build), optimise=False)
    tokenise = open_tokenizer(tokenizer, MAX_TOKENS)
    release_memory()  # reading a large tokenizer takes several times the memory that it keeps
    places = file.get_tensor("embeddings.position_embeddings.weight")
    places = places + file.get_tensor("embeddings.token_type_embeddings.weight")[0]
    table = file.get_slice("embeddings.word_embeddings.weight")
    row = lru_cache(_ROWS_HELD)(table.__getitem__)

    def vectors(texts: list[str]) -> Floats:
        words = np.array([[row(piece) for piece in tokenise(text)] for text in texts])
        words += places[: words.shape[1]]
        return session.run(None, {"words": words})[0].mean(axis=1)

    return Model(
        vectors,
        lambda text: len(tokenise(text)),
        MAX_TOKENS,
        places.shape[1],
        checksum,
        runtime,
        tokens_a_batch=_TOKENS_A_BATCH,
    )
