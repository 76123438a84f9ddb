"""Whatever a file holds, `load` gives a model that works, or a `ModelFileError`."""

import io
import pickle
import struct
import zipfile

import numpy as np
import pytest
from damage import Parts, check_loads_whole_or_not_at_all, damage
from fixtures import FOLDER, MODELS
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy

from regbayes import ModelFileError, RegBayesError, load
from regbayes.store import archive

FIRST = FOLDER / "format-1"
ALIKE = ("logic-lda", "lda-paragraphs", "medlda-classifier")  # other fixtures have their arrays


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "m.regbayes"


def parts_of(name):
    return Parts.of(FIRST / f"{name}.regbayes")


def declaring(shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue() + bytes(8)


@settings(max_examples=150)
@given(st.sampled_from(MODELS), st.integers(1, 2), st.randoms(use_true_random=True))
def test_damaged_structure(path, original, n_changes, random):
    parts = Parts.of(original)
    for _ in range(n_changes):
        damage(parts, random.choice)
    check_loads_whole_or_not_at_all(parts.write(path), original)


@settings(max_examples=60)
@given(st.sampled_from(MODELS), st.binary(max_size=8), st.randoms(use_true_random=True))
def test_damaged_bytes(path, original, patch, random):
    data = bytearray(original.read_bytes())
    at = random.randrange(random.choice([0, len(data) - 400]), len(data))  # the index is last
    data[at : at + random.choice([len(patch), 1])] = patch
    path.write_bytes(data)
    check_loads_whole_or_not_at_all(path, original)


@pytest.mark.parametrize(
    "original", [x for x in MODELS if x.stem not in ALIKE], ids=lambda x: x.stem
)
def test_every_array_is_needed_and_checked(path, original):
    parts = Parts.of(original)
    for name, array in parts.arrays.items():
        wrong = [array[None], np.full(array.shape, np.nan)] if array.size else [array[None]]
        for arrays in [{k: x for k, x in parts.arrays.items() if k != name}] + [
            {**parts.arrays, name: x} for x in wrong
        ]:
            with pytest.raises(ModelFileError, match=name):
                load(Parts(parts.header, arrays).write(path))


@pytest.mark.parametrize(
    ("model", "name", "change"),
    [
        ("ctrf", "mean", lambda x: x[:-1]),
        ("infinite-svm", "coefficients", lambda x: x[..., :-1]),
        ("infinite-svm-rbf", "rows", lambda x: x[:-1]),
        ("latent-svm", "noise", np.zeros_like),
        ("logic-lda", "coder/rarity", lambda x: x.astype(float) * 1e300),
        ("logic-lda", "topic_word", lambda x: x / 2),
        ("med-precomputed", "support", lambda x: x + 30),
        ("med-sparse", "rows/indices", lambda x: x.astype(np.int64) + 2**32),
        ("med-sparse", "rows/indptr", lambda x: np.r_[x[:-1], 0]),
        ("upstream", "scene_priors", lambda x: -1e18 * x),
    ],
)
def test_arrays_that_would_mislead_a_kernel(path, model, name, change):
    parts = parts_of(model)
    parts.arrays[name] = change(parts.arrays[name])
    with pytest.raises(ModelFileError, match="damaged"):
        load(parts.write(path))


@pytest.mark.parametrize("change", [lambda x: x[:, :-1], np.ones_like])
def test_a_pair_rules_classes_must_match_its_formula(path, change):
    parts = parts_of("logic-lda")
    name = next(name for name in parts.arrays if name.endswith("/features"))
    parts.arrays[name] = change(parts.arrays[name])
    with pytest.raises(ModelFileError, match="damaged"):
        load(parts.write(path))


@pytest.mark.parametrize(
    ("model", "section", "key", "value"),
    [
        ("lda-counts", "state", "ignored_columns", [6]),
        ("lda-counts", "parameters", "stop_words", "a/file.txt"),
        ("medlda-classifier", "state", "class_dtype", "V99999999"),
        ("med-kernel", "parameters", "kernel", {"kernel": "np", "settings": {}}),
        ("med-kernel", "parameters", "kernel", {"kernel": "RBF", "settings": {"length_scale": ""}}),
        ("multi-task", "state", "targets", None),
        ("pomen-free", "state", "n_hidden_states", 2**31),
    ],
)
def test_settings_that_would_fail_later(path, model, section, key, value):
    parts = parts_of(model)
    parts.header[section][key] = value
    with pytest.raises(ModelFileError, match="damaged"):
        load(parts.write(path))


def test_a_later_versions_parameter_is_named(path):
    parts = parts_of("med-linear")
    parts.header["parameters"]["novelty"] = 1
    with pytest.raises(ModelFileError, match="novelty, which needs a later regbayes"):
        load(parts.write(path))


def test_a_pickle_is_never_opened(path, monkeypatch):
    parts = parts_of("med-linear")
    parts.arrays["weights"] = np.array([{"a": 1}])
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("a pickle was opened"))
    with pytest.raises(ModelFileError, match="does not hold numbers"):
        load(parts.write(path))


@pytest.mark.parametrize("shape", [(10**12,), (-1,), (2**40, 2**40), (0,)])
def test_an_array_must_hold_what_it_declares(path, shape):
    parts = parts_of("med-linear")
    parts.arrays["weights"] = declaring(shape)
    with pytest.raises(ModelFileError, match="that it declares"):
        load(parts.write(path))


def test_a_compressed_model_opens_unless_it_is_a_bomb(path, monkeypatch):
    parts = parts_of("med-linear")
    monkeypatch.setattr(archive, "_ALWAYS_UNPACKED", 1 << 20)
    assert len(load(parts.write(path, zipfile.ZIP_DEFLATED)).classes_) == 3
    parts.arrays["padding"] = np.zeros(1 << 20)
    with pytest.raises(ModelFileError, match="100 times its size"):
        load(parts.write(path, zipfile.ZIP_DEFLATED))

    data = bytearray(path.read_bytes())  # and if it understates its size
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 1000)
    path.write_bytes(data)
    with pytest.raises(ModelFileError, match="CRC"):
        load(path)


@pytest.mark.parametrize(
    "value", ["[" * 200 + "]" * 200, "[" * 10**6, "NaN", "1e999", "9" * 10**5], ids=len
)
def test_json_that_no_model_holds(path, value):
    with zipfile.ZipFile(path, "w") as members:
        members.writestr(
            "model.json", f'{{"format": "regbayes", "format_version": 1, "x": {value}}}'
        )
    with pytest.raises(ModelFileError, match=r"deep|recursion|the number|digits"):
        load(path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_HEADER_BYTES", "MAX_MEMBERS", "MAX_DEPTH"])
def test_what_load_would_refuse_is_not_saved(tmp_path, monkeypatch, limit):
    model = load(FIRST / "med-linear.regbayes")
    monkeypatch.setattr(archive, limit, 2)
    with pytest.raises(ModelFileError, match="more than"):
        load(FIRST / "med-linear.regbayes")
    with pytest.raises(RegBayesError, match="cannot be saved"):
        model.save(tmp_path / "m")


def test_an_infinite_parameter_survives(path):
    load(FIRST / "infinite-svm.regbayes").set_params(tol=np.inf).save(path)
    assert load(path).tol > 1e300


def test_a_task_name_that_is_not_valid_unicode(path):
    parts = parts_of("multi-task")
    parts.header["state"]["tasks"][0] = "\ud800"
    assert check_loads_whole_or_not_at_all(parts.write(path), FIRST / "multi-task.regbayes")
