"""Runs an ONNX model on the CPU, one text at a time.

A quantised model scales its numbers by the largest in the batch, so in a batch, or with padding,
a text's vector would depend on the other texts.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from regbayes._types import Floats
from regbayes.corpus.encoders.model import MAX_TOKENS, PROBE, Model, checksum_of, sha256
from regbayes.errors import listing

# Vectors are scaled to length 1 afterwards, but the parts of one keep their proportions.
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / np.sqrt(len(tokens)),
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(len(tokens)) + 1),
    "lasttoken": lambda tokens: tokens[-1],
}


def open_onnx(
    graph: Path, tokenizer: Path, pooling: tuple[str, ...] = ("mean",), max_tokens: int = MAX_TOKENS
) -> Model:
    if unknown := [mode for mode in pooling if mode not in _POOLINGS]:
        raise ValueError(f"its pooling, '{unknown[0]}', is none of {listing(_POOLINGS)}")
    session, runtime = open_session(str(graph))
    tokenise = open_tokenizer(tokenizer, max_tokens)
    inputs = {x.name: np.int32 if "int32" in x.type else np.int64 for x in session.get_inputs()}
    if unknown := sorted(set(inputs) - set(_inputs([]))):
        raise ValueError(f"it is no sentence encoder, since it asks for {listing(unknown)}")
    outputs = [x.name for x in session.get_outputs()]
    output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def vector(text: str) -> Floats:
        given = _inputs(tokenise(text))
        feed = {name: np.array([given[name]], kind) for name, kind in inputs.items()}
        found = session.run([output], feed)[0][0].astype(np.float64)
        if found.ndim == 1:  # the model pools by itself
            return found
        return np.concatenate([_POOLINGS[mode](found) for mode in pooling])

    weights = [x for x in graph.parent.iterdir() if x.name.startswith(graph.name)]  # and its _data
    sums = map(sha256, [*weights, tokenizer])
    checksum = checksum_of(sums, format="onnx", pooling=pooling, tokens=max_tokens)
    return Model(
        lambda texts: np.array([vector(text) for text in texts]),
        lambda text: len(tokenise(text)),
        max_tokens,
        len(vector(PROBE)),
        checksum,
        runtime,
    )


def _inputs(ids: list[int]) -> dict[str, list[int]]:
    return {
        "input_ids": ids,
        "attention_mask": [1] * len(ids),
        "token_type_ids": [0] * len(ids),
        "position_ids": list(range(len(ids))),
    }


def open_session(graph: str | bytes, optimise: bool = True) -> tuple[Any, str]:
    """A session of one thread for a graph or its file, and the name of what runs it."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, and where it had started already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors arrive as exceptions
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return session, f"onnxruntime-{onnxruntime.__version__}"


def open_tokenizer(path: Path, max_tokens: int) -> Callable[[str], list[int]]:
    """A function from a text to the numbers of its first tokens, with no padding."""
    import tokenizers

    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):  # the `encoders` extra holds tokenizers below version 1
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_tokens)
            tokenizer = tokenizer.compile()
        else:
            tokenizer.no_padding()
            tokenizer.enable_truncation(max_tokens)
    except Exception as error:  # tokenizers raises plain Exception
        raise ValueError(f"{path.name} cannot be read ({error})") from error
    return lambda text: tokenizer.encode(text).ids
