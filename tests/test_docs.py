"""The examples in the README, the manual and the docstrings run as written."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

import regbayes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(python|rules)\n(.*?)^```", text, re.S | re.M):
        if language == "rules":
            assert regbayes.Codebook(block).statements
        else:
            exec(block, names)
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize(
    "module", sorted({getattr(regbayes, x).__module__ for x in regbayes.__all__})
)
def test_docstrings(module):
    assert doctest.testmod(import_module(module)).failed == 0
