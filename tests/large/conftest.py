import pytest

from regbayes.topics import sizes


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """A few hundred documents then make several parts."""
    monkeypatch.setattr(sizes, "PART_TOKENS", 8000)
