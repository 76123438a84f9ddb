"""Our own graph, on a tiny random BERT, and its copy in the cache."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from regbayes.corpus.encoders.bert_model import open_bert
from regbayes.corpus.encoders.bert_weights import quantised
from regbayes.corpus.encoders.cache import kept_graph
from regbayes.corpus.encoders.onnx_model import open_tokenizer

WIDTH, INNER, N_HEADS, N_LAYERS = 32, 64, 4, 2
SHAPES = {
    **{f"attention.self.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")},
    "attention.output.dense": (WIDTH, WIDTH),
    "attention.output.LayerNorm": (WIDTH,),
    "intermediate.dense": (INNER, WIDTH),
    "output.dense": (WIDTH, INNER),
    "output.LayerNorm": (WIDTH,),
}


def random_bert():
    random, weights = np.random.default_rng(0), {}
    shapes = {f"encoder.layer.{k}.{name}": x for k in range(N_LAYERS) for name, x in SHAPES.items()}
    for name, shape in {**shapes, "embeddings.LayerNorm": (WIDTH,)}.items():
        weights[f"{name}.weight"] = random.normal(len(shape) == 1, 0.2, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.3, shape[0])
    for name, n_rows in {"word": 30_522, "position": 128, "token_type": 2}.items():
        weights[f"embeddings.{name}_embeddings.weight"] = random.normal(size=(n_rows, WIDTH))
    return {name: x.astype(np.float32) for name, x in weights.items()}


def forward(weights, ids):
    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    rows = {"word": ids, "position": np.arange(len(ids)), "token_type": 0}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][row] for name, row in rows.items())
    x = norm(x, "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{k}" for k in range(N_LAYERS)):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{part}").reshape(len(ids), N_HEADS, -1)
            for part in ("query", "key", "value")
        )
        shares = softmax(np.einsum("ihd,jhd->hij", q, k) / np.sqrt(WIDTH / N_HEADS), axis=2)
        y = np.einsum("hij,jhd->ihd", shares, v).reshape(x.shape)
        y = x + dense(y, f"{layer}.attention.output.dense")
        x = norm(y, f"{layer}.attention.output.LayerNorm")
        y = dense(x, f"{layer}.intermediate.dense")
        y = dense(y * (1 + erf(y / np.sqrt(2))) / 2, f"{layer}.output.dense")
        x = norm(x + y, f"{layer}.output.LayerNorm")
    return x.mean(axis=0)


def test_the_graph_gives_what_plain_numpy_does(default_files, tmp_path):
    weights, tokenizer = random_bert(), default_files["tokenizer.json"]
    save_file(weights, tmp_path / "model.safetensors")
    model = open_bert(tmp_path / "model.safetensors", tokenizer, N_HEADS, "tiny")
    tokenise = open_tokenizer(tokenizer, 128)
    for batch in [
        ["tea", "milk", "bread"],
        ["the bus came late", "my rent is high"],
        ["a b " * 60],
    ]:
        expected = [forward(weights, tokenise(text)) for text in batch]
        assert_allclose(model.vectors(batch), expected, atol=0.1)  # of numbers near 1
        assert np.abs(model.vectors(batch) - expected).mean() < 0.02


def test_no_two_neighbouring_products_overflow_16_bits():
    matrix = np.random.default_rng(0).uniform(-1, 1, (500, 64)).astype(np.float32)
    matrix[0], matrix[1] = 1, 0
    small, scale = quantised(matrix)
    assert_allclose(small * scale[:, None], matrix, atol=1.01 / 127)
    pairs = small.astype(int).reshape(500, 32, 2)
    most = max(pairs.clip(min=0).sum(axis=2).max(), -pairs.clip(max=0).sum(axis=2).min())
    assert 255 * most < 2**15


@pytest.mark.parametrize("damage", [lambda x: x[:-1], lambda x: x.upper(), lambda x: b""])
def test_a_graph_is_built_once_and_again_only_if_damaged(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("REGBAYES_CACHE", str(tmp_path))
    assert kept_graph("sum", lambda: b"first") == b"first"
    assert kept_graph("sum", lambda: b"second") == b"first"
    (path,) = (tmp_path / "graphs").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert kept_graph("sum", lambda: b"third") == b"third"
    assert kept_graph("sum", lambda: b"fourth") == b"third"


@pytest.mark.parametrize("cache", ["off", "a file"])
def test_a_graph_needs_no_cache(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a file").touch()
    monkeypatch.setenv("REGBAYES_CACHE", cache)
    assert_array_equal([kept_graph("sum", lambda x=x: x) for x in (b"a", b"b")], [b"a", b"b"])
    assert [path.name for path in tmp_path.iterdir()] == ["a file"]
