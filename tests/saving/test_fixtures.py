"""A model that any release saved opens, and answers as it did."""

import numpy as np
import pytest
from damage import Parts
from fixtures import MODELS, answer, record_of
from sklearn.base import BaseEstimator

import regbayes
from regbayes import load
from regbayes.store.archive import FORMAT_VERSION

each_model = pytest.mark.parametrize("path", MODELS, ids=lambda x: f"{x.parent.name}/{x.stem}")


def assert_answers_as_saved(model, path):
    record = record_of(path)
    assert record["answers"]
    for method, expected in record["answers"].items():
        found, expected = answer(model, method, record), np.array(expected)
        assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
        if expected.dtype.kind == "f":  # topics are inferred in float32, and stop at a tolerance
            atol = 1e-3 if hasattr(model, "vocabulary_") else 1e-7
            np.testing.assert_allclose(found, expected, rtol=0, atol=atol, err_msg=method)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=method)


@each_model
def test_a_saved_model_answers_as_it_did_and_can_be_saved_again(path, tmp_path):
    model = load(path)
    assert_answers_as_saved(model, path)
    model.save(tmp_path / "again")
    assert_answers_as_saved(load(tmp_path / "again"), path)


def test_every_estimator_has_a_fixture_in_the_present_format():
    exported = (getattr(regbayes, name) for name in regbayes.__all__)
    estimators = {x for x in exported if isinstance(x, type) and issubclass(x, BaseEstimator)}
    present = [path for path in MODELS if path.parent.name == f"format-{FORMAT_VERSION}"]
    assert {type(load(path)) for path in present} == estimators


@each_model
def test_a_parameter_that_a_file_lacks_takes_its_default(path, tmp_path):
    parts, model = Parts.of(path), load(path)
    defaults = type(model)().get_params()
    saved = parts.header["parameters"]
    parts.header["parameters"] = {key: x for key, x in saved.items() if x != defaults[key]}
    assert len(parts.header["parameters"]) < len(saved)
    assert load(parts.write(tmp_path / "m")).get_params() == model.get_params()
