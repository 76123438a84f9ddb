from contextlib import closing

import numpy as np
import pytest
from projects import TOKEN, start

from regbayes.workbench.app import create_app
from regbayes.workbench.project import Project


@pytest.fixture(autouse=True)
def same_draws(monkeypatch):
    """The workbench draws its samples without a seed."""
    generator = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: generator(seed))


@pytest.fixture
def empty(tmp_path):
    with closing(Project(tmp_path / "served")) as project:
        yield project


@pytest.fixture
def project(empty):
    return start(empty)


@pytest.fixture
def stranger(empty):
    """A browser that has not been given the token."""
    app = create_app(empty, TOKEN, 8000)
    app.config.update(SERVER_NAME="localhost:8000", TESTING=True)
    return app.test_client()


@pytest.fixture
def client(stranger):
    assert stranger.get(f"/?token={TOKEN}").status_code == 200
    return stranger
