import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from regbayes.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
