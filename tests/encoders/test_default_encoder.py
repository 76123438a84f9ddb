"""The real default and multilingual encoders."""

import pickle
from threading import Event

import numpy as np
import pytest
from encoding import RELEASED, TEXTS, encode, run_python
from numpy.testing import assert_allclose, assert_array_equal

from regbayes.corpus.encoders import DEFAULT, MULTILINGUAL, EncoderUnavailable, open_encoder
from regbayes.runtime.progress import Cancelled


def test_cosines_are_those_that_hugging_face_published_for_the_unquantised_model(default):
    texts = ["a happy person", "a happy dog", "a very happy person"]
    vectors = encode(default, [f"That is {x}" for x in texts] + ["Today is a sunny day"])
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    assert_allclose(vectors[1:] @ vectors[0], [0.6946, 0.9429, 0.2569], atol=0.025)
    assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_the_multilingual_encoder_finds_each_translation():
    english = ["The rent is too high", "The bus was late", "We need more trees"]
    others = ["Die Miete ist zu hoch", "Le bus était en retard", "我们需要更多的树"]
    encoder = open_encoder(f"sentence-transformers/{MULTILINGUAL}")
    cosines = encode(encoder, english) @ encode(encoder, others).T
    assert encoder.name == MULTILINGUAL
    assert_array_equal(cosines > 0.5, np.eye(3))
    assert cosines.diagonal().min() > 0.9


@pytest.mark.parametrize("name", [DEFAULT, MULTILINGUAL])
def test_a_vector_depends_on_neither_its_batch_nor_the_threads(name, monkeypatch):
    encoder, words = open_encoder(name), " ".join(TEXTS).split()
    texts = [*TEXTS, *words, *(" ".join(words[k : 5 * k]) for k in range(1, 60, 4))]
    alone = np.vstack([encode(encoder, [text]) for text in texts])
    assert_array_equal(encode(encoder, texts), alone)
    monkeypatch.setattr("regbayes.corpus.encoders.encoder._CHARACTERS_A_BLOCK", 300)
    assert_array_equal(encode(encoder, texts[::-1], n_threads=3)[::-1], alone)


def test_equal_texts_are_encoded_once_and_blank_ones_are_zeros(default, model_runs):
    vectors = encode(default, ["tea", "", "milk", " \n", " tea ", "\ud800", "mi\udc80lk"])
    assert model_runs == ["tea", "milk"]
    assert_array_equal(vectors[[4, 6]], vectors[[0, 2]])
    assert vectors.any(axis=1).tolist() == [True, False, True, False, True, False, True]
    assert vectors.dtype == np.float32
    assert encode(default, []).shape == (0, 384)
    assert_array_equal(encode(default, [""]), np.zeros((1, 384)))


@pytest.mark.parametrize(
    "text",
    [" ".join(TEXTS * 12), "word " * 126 + "cat", "猫" * 300, "tea" + " " * 20_000 + "milk"],
    ids=["sentences", "one token too many", "no spaces", "blank in the middle"],
)
def test_all_of_a_long_text_is_read(default, model_runs, text):
    encode(default, [text])
    assert sorted("".join("".join(model_runs).split())) == sorted("".join(text.split()))
    assert max(map(default._model.n_tokens, model_runs)) < 128


def test_windows_are_averaged_by_their_lengths(default):
    first, second = "cat " * 89 + "cat.", "dog " * 59 + "dog."
    whole, *parts = encode(default, [f"{first} {second}", first, second])
    expected = 93 * parts[0] + 63 * parts[1]  # with the full stop, and the marks of start and end
    assert_allclose(whole, expected / np.linalg.norm(expected), atol=1e-6)


def test_a_released_model_reads_only_the_first_128_tokens():
    default = open_encoder(DEFAULT, RELEASED)
    default = pickle.loads(pickle.dumps(default))
    start = "word " * 125  # the marks of the start and the end are two more
    texts = [start + "cat", start + "cat dog", start + "cat" + " dog" * 10**6, start + "dog"]
    full, longer, huge, other = encode(default, texts)
    assert_array_equal([longer, huge], [full, full])
    assert not np.array_equal(other, full)


def test_progress_rises_to_the_end(default):
    steps = []
    encode(default, TEXTS, n_threads=2, listener=steps.append)
    shares = [step.share_done for step in steps[1:]]
    assert {step.text for step in steps} == {"Encoding 24 texts"}
    assert shares == sorted(shares) and shares[-1] == 1


def test_cancelling_stops_at_the_next_batch(default, model_runs):
    cancel = Event()
    with pytest.raises(Cancelled):
        encode(
            default, ["a", "a a", "a a a", "b"], 1, lambda step: model_runs and cancel.set(), cancel
        )
    assert model_runs == ["a", "b", "a a"]  # the batch that was reported is the last


@pytest.mark.parametrize("owner", ["sentence-transformers/", "Xenova/", "xenova/"])
def test_every_spelling_shares_one_session(default, owner):
    encoder = open_encoder(owner + DEFAULT)
    assert (encoder.name, encoder.checksum) == (DEFAULT, default.checksum)
    assert encoder._model is open_encoder(DEFAULT)._model


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        (DEFAULT, RELEASED),
        (DEFAULT, "2c16dc8b758df4b562ea4a67f3e2545f256253c8a4d18fc03cb1a44a81a6f618"),
        (DEFAULT, "b19f50f1f0e6442dba7e1a041035335e1d9e90df625f54d628ee012957886119"),
        (MULTILINGUAL, "61cf21ad942a16c6b925ea627aefcc83553486221a2a31a23f7e40ad817e21cd"),
    ],
)
def test_the_checksums_that_saved_models_hold_still_open(name, saved):
    assert open_encoder(name, saved).checksum == saved


def test_a_wrong_checksum_is_refused():
    with pytest.raises(EncoderUnavailable, match=r"not the model that was used before.*0123abcd"):
        open_encoder(DEFAULT, "0123abcd" * 8)


def test_a_pickle_is_small_and_gives_the_same_vectors(default):
    pickled = pickle.dumps(default)
    assert len(pickled) < 500
    assert_array_equal(encode(pickle.loads(pickled), TEXTS[:2]), encode(default, TEXTS[:2]))


def test_importing_loads_none_of_the_heavy_libraries():
    program = """
import sys, regbayes.cli, regbayes.corpus.encoders
print({"onnx", "onnxruntime", "tokenizers", "huggingface_hub", "torch"} & set(sys.modules))
"""
    assert run_python(program) == "set()\n"
