import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from regbayes.cli import main
from regbayes.runtime import jit

# The tests' matrices are tiny, and on a busy machine these threads only wait for each other.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# The tests' inputs are small too, but it is the compiled kernels that they are to check.
jit.MICROSECONDS_IN_PYTHON = 0

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def vector_cache(tmp_path_factory):
    """Keep the tests' vectors out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REGBAYES_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
