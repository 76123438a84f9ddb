"""Models in folders, and names that need sentence-transformers."""

import json
import pickle
import sys

import numpy as np
import pytest
from encoding import RELEASED, TEXTS, encode
from numpy.testing import assert_allclose, assert_array_equal

from regbayes.corpus.encoders import (
    DEFAULT,
    MULTILINGUAL,
    EncoderUnavailable,
    open_encoder,
    torch_model,
)
from regbayes.corpus.encoders.pinned import MULTILINGUAL_FILES

SENTENCE = "the parcel came late"


def write(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.fixture(scope="module")
def token_vectors(default, default_files):
    """The model's output for SENTENCE, with its words looked up in the vocabulary by hand."""
    import onnxruntime  # after `default` has turned its telemetry off

    vocabulary = json.loads(default_files["tokenizer.json"].read_bytes())["model"]["vocab"]
    ids = np.array([[vocabulary[word] for word in f"[CLS] {SENTENCE} [SEP]".split()]])
    session = onnxruntime.InferenceSession(default_files["onnx/model_quantized.onnx"])
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return session.run(None, feed)[0][0]


def test_a_copy_of_the_default_is_the_same_encoder(default, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    encoder = open_encoder("model", default.checksum)
    assert encoder.name == str(folder.resolve())
    assert_array_equal(encode(encoder, TEXTS[:3]), encode(default, TEXTS[:3]))


def test_the_two_files_may_lie_side_by_side(default, folder):
    (folder / "onnx/model_quantized.onnx").rename(folder / "model_quantized.onnx")
    assert open_encoder(folder).checksum == default.checksum


def test_our_graph_gives_nearly_what_the_file_of_its_weights_does(default, token_vectors):
    expected = token_vectors.mean(axis=0)
    assert encode(default, [SENTENCE])[0] @ expected / np.linalg.norm(expected) > 0.99


def test_a_copy_of_the_multilingual_model_is_the_same_encoder(tmp_path):
    for name in MULTILINGUAL_FILES.sums:
        (tmp_path / name).symlink_to(MULTILINGUAL_FILES.file(name))
    named, copy = open_encoder(MULTILINGUAL), open_encoder(tmp_path)
    assert copy.checksum == named.checksum
    assert_array_equal(encode(copy, TEXTS[:3]), encode(named, TEXTS[:3]))


def test_a_released_model_gets_its_vectors_by_name_or_from_a_folder(folder, token_vectors):
    (folder / "onnx/model_quantized.onnx").rename(folder / "mine.onnx")
    expected = token_vectors.astype(float).mean(0)
    expected = (expected / np.linalg.norm(expected)).astype(np.float32)
    for spec in (DEFAULT, folder):
        assert_array_equal(encode(open_encoder(spec, RELEASED), [SENTENCE])[0], expected)


def test_a_folder_reads_all_of_a_text_except_for_a_released_model(folder):
    texts = ["word " * 200 + "cat", "word " * 200 + "dog"]
    assert not np.array_equal(*encode(open_encoder(folder), texts))
    assert_array_equal(*encode(open_encoder(folder, RELEASED), texts))


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({}, lambda x: x.sum(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode": "lasttoken"}, lambda x: x[5]),
        ({"pooling_mode": "weightedmean"}, lambda x: [1, 2, 3, 4, 5, 6] @ x),
        ({"pooling_mode": ["max", "mean"]}, lambda x: np.r_[x.max(0), x.sum(0) / 6]),
    ],
)
def test_the_folder_chooses_the_pooling(folder, token_vectors, config, pool):
    (folder / "onnx/model_quantized.onnx").rename(folder / "mine.onnx")  # to be run as it is
    plain = open_encoder(folder)
    write(folder / "1_Pooling/config.json", config)
    encoder, expected = open_encoder(folder), pool(token_vectors)
    assert_allclose(encode(encoder, [SENTENCE])[0], expected / np.linalg.norm(expected), atol=1e-6)
    assert (encoder.checksum == plain.checksum) == (not config)


def test_a_changed_folder_is_refused_and_a_pickle_opens_only_when_used(folder):
    encoder = open_encoder(folder)
    write(folder / "sentence_bert_config.json", {"max_seq_length": 4})
    copy = pickle.loads(pickle.dumps(encoder))
    with pytest.raises(EncoderUnavailable, match="not the model that was used before"):
        encode(copy, ["tea"])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer.json", None, "no tokenizer.json"),
        ("tokenizer.json", "{}", "tokenizer.json cannot be read"),
        ("onnx/model_quantized.onnx", None, "neither an ONNX model nor"),
        ("onnx/model_quantized.onnx", "half a file", "model_quantized.onnx"),
        ("modules.json", "[", "modules.json is not valid JSON"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "'median', is none of cls"),
    ],
)
def test_a_broken_folder_is_refused_with_the_cause(folder, file, content, cause):
    (folder / "1_Pooling").mkdir()
    (folder / file).unlink() if content is None else (folder / file).write_text(content)
    with pytest.raises(EncoderUnavailable, match=f"{cause}.*--encoder none"):
        open_encoder(folder)


def test_a_path_that_is_no_folder_is_not_looked_for_on_the_hub(folder):
    for spec, cause in [("./absent", "no such folder"), (folder / "tokenizer.json", "is a file")]:
        with pytest.raises(EncoderUnavailable, match=cause):
            open_encoder(spec)


def test_other_models_name_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    write(folder / "modules.json", [{"type": "sentence_transformers.models.Dense", "path": "2"}])
    for spec in ["sentence-transformers/all-mpnet-base-v2", folder]:
        with pytest.raises(EncoderUnavailable, match=r'pip install "\.\[encoders\]"'):
            open_encoder(spec)


def test_a_model_with_code_of_its_own_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(torch_model, "_need_extra", lambda: None)
    write(tmp_path / "modules.json", [{"type": "custom.Transformer", "path": ""}])
    with pytest.raises(EncoderUnavailable, match=r"code of its own \(custom.Transformer\)"):
        open_encoder(tmp_path)


def test_the_extra_gives_a_released_model_the_vectors_of_sentence_transformers():
    saved = "0f335d84bbac5af31a4628550365f9f4f11e853e0e469fd2142e3b75f7bdab03"
    library = pytest.importorskip("sentence_transformers")
    encoder, texts = open_encoder(MULTILINGUAL, saved), [*TEXTS, " ".join(TEXTS)]
    vectors = encode(encoder, texts, n_threads=3)
    assert_array_equal(vectors, np.vstack([encode(encoder, [text]) for text in texts]))
    theirs = library.SentenceTransformer(f"sentence-transformers/{MULTILINGUAL}", device="cpu")
    assert_allclose(vectors, theirs.encode(texts, normalize_embeddings=True), atol=1e-5)
    assert (encode(open_encoder(MULTILINGUAL), TEXTS) * vectors[:-1]).sum(axis=1).min() > 0.99


def test_the_extra_reads_all_of_a_text():
    pytest.importorskip("sentence_transformers")
    texts = ["word " * 200 + "cat", "word " * 200 + "dog"]
    assert not np.array_equal(*encode(open_encoder("all-MiniLM-L12-v2"), texts))
