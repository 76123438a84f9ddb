import shutil

import pytest

from regbayes.corpus.encoders import DEFAULT, open_encoder
from regbayes.corpus.encoders.pinned import BERTS, FIRST_DEFAULT


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    """Encode afresh, so that equal vectors are not merely one vector read twice."""
    monkeypatch.setenv("REGBAYES_CACHE", "off")


@pytest.fixture(scope="session")
def default():
    return open_encoder(DEFAULT)


@pytest.fixture(scope="session")
def default_files():
    """The default encoder's files, by their names on the hub."""
    return {name: BERTS[DEFAULT].file(name) for name in BERTS[DEFAULT].sums}


@pytest.fixture(scope="session")
def onnx_files():
    """Those of the same model in ONNX, which earlier releases ran."""
    return {name: FIRST_DEFAULT.file(name) for name in FIRST_DEFAULT.sums}


@pytest.fixture
def folder(onnx_files, tmp_path):
    """A folder with an ONNX model."""
    place = tmp_path / "model"
    (place / "onnx").mkdir(parents=True)
    for name, path in onnx_files.items():
        shutil.copyfile(path, place / name)
    yield place
    shutil.rmtree(place, ignore_errors=True)


@pytest.fixture
def model_runs(default, monkeypatch):
    """The texts that the default encoder's model is run on."""
    model, texts = default._model, []

    def vectors(batch):
        texts.extend(batch)
        return model.vectors(batch)

    monkeypatch.setattr(default, "_model", model._replace(vectors=vectors))
    return texts
