"""A BERT encoder's weights, with its matrices in 8 bits, from either kind of file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from regbayes._types import Floats


class Matrix(NamedTuple):
    """A matrix of outputs by inputs in 8 bits, with a scale for each output."""

    small: np.ndarray
    scale: Floats
    """Of each output."""


class EmbeddingTable(NamedTuple):
    """The embeddings of word pieces, in 8 bits. The fields are DequantizeLinear's inputs."""

    small: np.ndarray
    scale: Floats
    zero: np.ndarray


class BertWeights(NamedTuple):
    """An encoder's weights, each found by the name that the transformers library gives it."""

    tensor: Callable[[str], Floats]
    matrix: Callable[[str], Matrix]
    n_layers: int
    pieces: EmbeddingTable | None = None
    """None if the table is too large to be held in a graph."""


def of_safetensors(file: Any) -> BertWeights:
    names = file.keys()
    n_layers = sum(x.endswith("query.weight") for x in names)
    return BertWeights(file.get_tensor, lambda name: quantised(file.get_tensor(name)), n_layers)


def of_quantised_onnx(path: Path) -> BertWeights:
    """Read the weights of a graph that ONNX Runtime quantised, which lie between -64 and 64."""
    graph = onnx.load(path).graph
    arrays = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
    matrices = {}
    for node in graph.node:
        if node.op_type == "MatMulInteger":  # its matrix has lost its name, which the node keeps
            name = re.sub("MatMul_quant$", "weight", node.name).strip("/").replace("/", ".")
            own = node.input[1].removesuffix("_quantized")
            matrices[name] = Matrix(arrays[f"{own}_quantized"].T, arrays[f"{own}_scale"])

    def tensor(name: str) -> Floats:
        if name in matrices:
            return matrices[name].small * matrices[name].scale[:, None]
        if name in arrays:
            return arrays[name]
        small, scale, zero = _table(arrays, name)
        return (small.astype(np.float32) - zero) * scale

    n_layers = sum(x.endswith("query.weight") for x in matrices)
    pieces = _table(arrays, "embeddings.word_embeddings.weight")
    return BertWeights(tensor, matrices.__getitem__, n_layers, pieces)


def _table(arrays: Mapping[str, np.ndarray], name: str) -> EmbeddingTable:
    return EmbeddingTable(
        *(arrays[f"{name}_{part}"] for part in ("quantized", "scale", "zero_point"))
    )


def quantised(matrix: Floats) -> Matrix:
    """Quantise a matrix to 8 bits, so that its products cannot overflow.

    Processors with AVX2 but no VNNI add the products of two neighbouring inputs in 16 bits. An
    input is at most 255, so the sum fits if neighbouring weights add up to at most 128.
    """
    pairs = matrix[:, ::2] + matrix[:, 1::2]
    largest = np.maximum(np.abs(matrix).max(axis=1), np.abs(pairs).max(axis=1))
    scale = np.where(largest > 0, largest / np.float32(127), np.float32(1))
    return Matrix(np.rint(matrix / scale[:, None]).astype(np.int8), scale)
