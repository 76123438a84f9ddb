"""The layers of a BERT encoder as an ONNX graph that multiplies in 8 bits.

Each token's numbers are scaled by their own largest, and texts in a batch are equally long, with
no padding. So nothing about a text depends on the others in its batch.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from regbayes._types import Floats

_EPSILON = 1e-12  # BERT's, in its normalisation
_LOWEST_GELU = -0.17
_FUSED = "com.microsoft"  # the operators that ONNX Runtime adds to the standard ones


def bert_graph(weight: Callable[[str], Floats], n_layers: int, n_heads: int) -> bytes:
    """A graph from "words", of shape (texts, tokens, width), to the last layer's vectors.

    "words" holds the sum of each token's embeddings. `weight` gives a tensor by the name that
    the transformers library saves it under.
    """
    graph = _Graph(weight)
    width = len(weight("embeddings.LayerNorm.bias"))
    by_text, by_token = graph.add("Shape", "words"), np.array([-1, width], np.int64)
    x = graph.normalised(graph.add("Reshape", "words", by_token), "embeddings.LayerNorm")
    for number in range(n_layers):
        layer = f"encoder.layer.{number}"
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        query, key, value = graph.products(x, parts)
        # The softmax takes away the keys' bias, and the values' passes whole to the next matrix.
        query = graph.add("Add", query, weight(f"{parts[0]}.bias"))
        given = [graph.add("Reshape", part, by_text) for part in (query, key, value)]
        attended = graph.add("MultiHeadAttention", *given, num_heads=n_heads, fused=True)
        attended = graph.add("Reshape", attended, by_token)
        out = f"{layer}.attention.output"
        passed = weight(f"{out}.dense.weight") * weight(f"{parts[2]}.bias")
        bias = weight(f"{out}.dense.bias") + passed.sum(axis=1)
        x = graph.added_and_normalised(attended, bias, x, out)

        inner, out = f"{layer}.intermediate.dense", f"{layer}.output"
        (wide,) = graph.products(x, [inner])
        wide = graph.add("BiasGelu", wide, weight(f"{inner}.bias"), fused=True)
        x = graph.added_and_normalised(wide, weight(f"{out}.dense.bias"), x, out, _LOWEST_GELU)
    return graph.ending_in(graph.add("Reshape", x, by_text))


def quantised(matrix: Floats) -> tuple[np.ndarray, Floats]:
    """A matrix of outputs by inputs in 8 bits, and the scale of each output.

    Processors with AVX2 but no VNNI add the products of two neighbouring inputs in 16 bits, and
    clip the sum. An input is at most 255, so it fits if neighbouring weights add up to at most 128.
    """
    pairs = matrix[:, ::2] + matrix[:, 1::2]
    largest = np.maximum(np.abs(matrix).max(axis=1), np.abs(pairs).max(axis=1))
    scale = np.where(largest > 0, largest / np.float32(127), np.float32(1))
    return np.rint(matrix / scale[:, None]).astype(np.int8), scale


class _Graph:
    """A graph being built. Each method returns the names of the values that it adds."""

    def __init__(self, weight: Callable[[str], Floats]) -> None:
        self._weight = weight
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        self._model = ModelProto(ir_version=8, opset_import=versions)
        self._graph = self._model.graph

    def add(self, operator: str, *inputs: Any, fused: bool = False, **attributes: Any) -> str:
        """Apply an operator to values, given by name, and to arrays."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output, domain = f"value{len(self._graph.node)}", _FUSED if fused else ""
        node = helper.make_node(operator, names, [output], domain=domain, **attributes)
        self._graph.node.append(node)
        return output

    def normalised(self, x: str, name: str) -> str:
        scale, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self.add("LayerNormalization", x, scale, bias, epsilon=_EPSILON)

    def products(self, x: str, names: list[str], lowest: float | None = None) -> list[str]:
        """`x`, with a row for each token, times each of these matrices, without their biases.

        Knowing the `lowest` number that `x` can hold saves a pass over it.
        """
        largest = self.add("ReduceMax", x if lowest else self.add("Abs", x), axes=[1], keepdims=0)
        largest = self.add("Max", largest, np.float32(-(lowest or -1e-20)))
        step, zero = self.add("Div", largest, np.float32(127)), np.uint8(128)
        zeros = self.add("Expand", zero, self.add("Shape", step))
        small = self.add("QuantizeLinear", x, step, zeros, axis=0)
        step, one, products = (
            self.add("Unsqueeze", step, np.array([1], np.int64)),
            np.float32(1),
            [],
        )
        for name in names:
            matrix, scale = quantised(self._weight(f"{name}.weight"))
            y = self.add("MatMulIntegerToFloat", small, matrix.T, one, scale, zero, fused=True)
            products.append(self.add("Mul", y, step))
        return products

    def added_and_normalised(
        self, x: str, bias: Floats, earlier: str, name: str, lowest: float | None = None
    ) -> str:
        (product,) = self.products(x, [f"{name}.dense"], lowest)
        total = self.add("Add", self.add("Add", product, bias), earlier)
        return self.normalised(total, f"{name}.LayerNorm")

    def ending_in(self, output: str) -> bytes:
        self._graph.name = "bert"
        for place, name in [(self._graph.input, "words"), (self._graph.output, output)]:
            place.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3))
        return self._model.SerializeToString()

    def _constant(self, array: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name
