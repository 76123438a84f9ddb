import shutil

import pytest

from regbayes.corpus.encoders import DEFAULT, open_encoder
from regbayes.corpus.encoders.pinned import DEFAULT_FILES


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
    return {name: DEFAULT_FILES.file(name) for name in DEFAULT_FILES.sums}


@pytest.fixture
def folder(default_files, tmp_path):
    """A copy of the default encoder."""
    place = tmp_path / "model"
    (place / "onnx").mkdir(parents=True)
    for name, path in default_files.items():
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
