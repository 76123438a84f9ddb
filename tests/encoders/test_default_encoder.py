"""The real default encoder."""

import pickle
from threading import Event

import numpy as np
import pytest
from encoding import TEXTS, encode, run_python
from numpy.testing import assert_allclose, assert_array_equal

from regbayes.corpus.encoders import DEFAULT, EncoderUnavailable, open_encoder
from regbayes.runtime.progress import Cancelled


def test_cosines_are_those_that_hugging_face_published_for_the_unquantised_model(default):
    texts = ["a happy person", "a happy dog", "a very happy person"]
    vectors = encode(default, [f"That is {x}" for x in texts] + ["Today is a sunny day"])
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    assert_allclose(vectors[1:] @ vectors[0], [0.6946, 0.9429, 0.2569], atol=0.025)
    assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_a_vector_depends_on_neither_its_batch_nor_the_threads(default, monkeypatch):
    alone = np.vstack([encode(default, [text]) for text in TEXTS])
    monkeypatch.setattr("regbayes.corpus.encoders.encoder._BLOCK", 7)
    assert_array_equal(encode(default, TEXTS), alone)
    assert_array_equal(encode(default, TEXTS[::-1], n_threads=3)[::-1], alone)


def test_equal_texts_are_encoded_once_and_blank_ones_are_zeros(default, model_runs):
    vectors = encode(default, ["tea", "", "milk", " \n", " tea ", "\ud800", "mi\udc80lk"])
    assert model_runs == ["tea", "milk"]
    assert_array_equal(vectors[[4, 6]], vectors[[0, 2]])
    assert vectors.any(axis=1).tolist() == [True, False, True, False, True, False, True]
    assert vectors.dtype == np.float32
    assert encode(default, []).shape == (0, 384)
    assert_array_equal(encode(default, [""]), np.zeros((1, 384)))


def test_only_the_first_128_tokens_are_read(default, model_runs):
    start = "word " * 125  # the marks of the start and the end are two more
    texts = [start + "cat", start + "cat dog", start + "cat" + " dog" * 10**6, start + "dog"]
    full, longer, huge, other = encode(default, texts)
    assert_array_equal([longer, huge], [full, full])
    assert not np.array_equal(other, full)
    assert max(map(len, model_runs)) < 10_000


def test_progress_rises_to_the_end(default):
    steps = []
    encode(default, TEXTS, n_threads=2, listener=steps.append)
    shares = [step.share_done for step in steps[1:]]
    assert {step.text for step in steps} == {"Encoding 24 texts"}
    assert shares == sorted(shares) and shares[-1] == 1


def test_cancelling_stops_at_the_next_text(default, model_runs):
    cancel = Event()
    with pytest.raises(Cancelled):
        encode(default, TEXTS, 1, lambda step: len(model_runs) == 3 and cancel.set(), cancel)
    assert len(model_runs) == 4


@pytest.mark.parametrize("owner", ["sentence-transformers/", "Xenova/", "xenova/"])
def test_every_spelling_shares_one_session(default, owner):
    encoder = open_encoder(owner + DEFAULT)
    assert (encoder.name, encoder.checksum) == (DEFAULT, default.checksum)
    assert encoder._model is open_encoder(DEFAULT)._model


def test_the_checksum_that_saved_models_hold_still_opens():
    saved = "5405c725ef3e59355272fd0fc79340dd0afea0d735437190040cc097e942680f"
    assert open_encoder(DEFAULT, saved).checksum == saved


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
print({"onnxruntime", "tokenizers", "huggingface_hub", "torch"} & set(sys.modules))
"""
    assert run_python(program) == "set()\n"
