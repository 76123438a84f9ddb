"""A fit that is too large is refused before it starts."""

from types import SimpleNamespace

import psutil
import pytest
from corpora import fit, two_themes

from regbayes import RegBayesError


def test_too_many_topics():
    with pytest.raises(RegBayesError, match=r"number of topics.* 10,?000"):
        fit(two_themes(), n_components=10_001)


def test_too_many_topics_for_the_vocabulary():
    words = [f"w{n}" for n in range(25_001)]
    with pytest.raises(RegBayesError, match=r"10,000 topics over 25,001 words.* fewer topics"):
        fit([words], None, 10_000, min_count=1)


def test_too_little_memory(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(RegBayesError, match=r"GB of memory, and 0.10 GB are free.* fewer topics"):
        fit(two_themes(200), n_components=10_000)
    assert fit(two_themes(200), n_components=2).n_components_ == 2
