"""The layers of a BERT encoder as an ONNX graph that multiplies in 8 bits.

Each token's numbers are scaled by their own largest, and texts in a batch are equally long, with
no padding. So nothing about a text depends on the others in its batch.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from regbayes._types import Floats
from regbayes.corpus.encoders.bert_weights import BertWeights

_EPSILON = 1e-12  # BERT's, in its normalisation
_LOWEST_GELU = -0.17
_FUSED = "com.microsoft"  # the operators that ONNX Runtime adds to the standard ones


def bert_graph(weights: BertWeights, n_heads: int) -> bytes:
    """A graph from "pieces" to the last layer's vectors, of shape (texts, tokens, width).

    "pieces" holds each token's number or, for weights with no table of them, its embedding.
    """
    graph, weight = _Graph(weights), weights.tensor
    words = graph.embedded()
    width = len(weight("embeddings.LayerNorm.bias"))
    by_text, by_token = graph.add("Shape", words), np.array([-1, width], np.int64)
    x = graph.normalised(graph.add("Reshape", words, by_token), "embeddings.LayerNorm")
    for number in range(weights.n_layers):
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


class _Graph:
    """A graph being built. Each method returns the names of the values that it adds."""

    def __init__(self, weights: BertWeights) -> None:
        self._weights = weights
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

    def embedded(self) -> str:
        """Declare the input, and sum the embeddings of each token's piece, place and type."""
        tensor, _, _, table = self._weights
        words = "pieces"
        kind, rank = (TensorProto.INT64, 2) if table else (TensorProto.FLOAT, 3)
        self._graph.input.append(helper.make_tensor_value_info(words, kind, [None] * rank))
        if table:
            rows = self.add("Gather", table.small, words)
            words = self.add("DequantizeLinear", rows, table.scale, table.zero)
        places = tensor("embeddings.position_embeddings.weight")
        places = places + tensor("embeddings.token_type_embeddings.weight")[0]
        n_tokens = self.add("Shape", words, start=1, end=2)
        return self.add("Add", words, self.add("Slice", places, np.zeros(1, np.int64), n_tokens))

    def normalised(self, x: str, name: str) -> str:
        scale, bias = self._weights.tensor(f"{name}.weight"), self._weights.tensor(f"{name}.bias")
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
            matrix, scale = self._weights.matrix(f"{name}.weight")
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
        described = helper.make_tensor_value_info(output, TensorProto.FLOAT, [None] * 3)
        self._graph.output.append(described)
        return self._model.SerializeToString()

    def _constant(self, array: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name
