"""The README, the manual and the docstrings: their examples run, and they keep up with the code."""

import doctest
import re
import shlex
import shutil
import sys
import tomllib
import webbrowser
from contextlib import ExitStack, chdir
from importlib import import_module
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from stand_in import stand_in
from waitress.server import BaseWSGIServer

import regbayes
from regbayes.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.S | re.M)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
TUTORIAL = DOCS / "tutorial.md"
SCHEDULER, SERVER = "tcp://HOST:8786", "http://localhost:8080/v1"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(path):
    return path.read_text("utf-8")


def words(line):
    """Without figures, which differ from machine to machine."""
    return set(re.findall(r"[a-z_]+", line))


def run_command(line):
    program, *arguments = shlex.split(line)
    assert program == "regbayes"
    result = CliRunner(env={"COLUMNS": "200"}).invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.splitlines()


def run_examples(text):
    """Blocks run in order. One with a title is a codebook, and `text` is cut from the last `sh`."""
    names, printed = {}, None
    for language, title, block in BLOCK.findall(text):
        if title:
            Path(title).write_text(block, "utf-8")
            assert regbayes.Codebook(Path(title)).statements
        elif language == "rules":
            assert regbayes.Codebook(block).statements
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            printed = [words(x) for line in block.splitlines() for x in run_command(line)]
        elif language == "text":
            for line in block.splitlines():
                assert any(words(line) <= found for found in printed), line
        else:
            assert "regbayes " not in block, "a command belongs in an `sh` block, where it is run"


@pytest.fixture(scope="module")
def after_tutorial(tmp_path_factory):
    """The folder of someone who has followed the tutorial."""
    folder = tmp_path_factory.mktemp("tutorial")
    shutil.copytree(ROOT / "examples", folder / "examples")
    with chdir(folder):
        run_examples(read(TUTORIAL))
    return folder


def test_the_tutorials_sheet_is_the_one_that_is_filled_in(after_tutorial):
    drawn = pd.read_excel(after_tutorial / "sheet.xlsx", engine="openpyxl")
    coded = pd.read_csv(ROOT / "examples" / "survey-sheet.csv")
    assert coded.id.tolist() == drawn.id.tolist()


@pytest.mark.parametrize("name", ["survey-sheet.csv", "coded-sheet.csv"])
def test_the_sheets_that_are_filled_in_have_the_true_codes(name):
    comments, truth, coded = (
        pd.read_csv(ROOT / "examples" / x) for x in ("comments.csv", "true-codes.csv", name)
    )
    codes_of = dict(zip(comments.comment, truth.codes, strict=True))
    assert coded.codes.tolist() == coded.text.map(codes_of).tolist()


@pytest.mark.parametrize("page", [x for x in PAGES if x != TUTORIAL], ids=lambda page: page.name)
def test_examples_run(page, after_tutorial, tmp_path, monkeypatch):
    shutil.copytree(after_tutorial, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    # `serve` starts, and stops where it would wait for requests.
    monkeypatch.setattr(BaseWSGIServer, "run", BaseWSGIServer.close)
    monkeypatch.setattr(webbrowser, "open", lambda address: None)
    monkeypatch.setattr(sys, "setswitchinterval", lambda seconds: None)
    text = read(page)
    with ExitStack() as stack:
        if SCHEDULER in text:
            cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
            text = text.replace(SCHEDULER, stack.enter_context(cluster).scheduler_address)
        if SERVER in text:
            text = text.replace(SERVER, stack.enter_context(stand_in()).url)
        run_examples(text)


@pytest.mark.parametrize(
    "module", sorted({getattr(regbayes, x).__module__ for x in regbayes.__all__})
)
def test_docstrings_run(module):
    assert doctest.testmod(import_module(module)).failed == 0


@each_page
def test_links_exist(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", read(page)):
        assert (page.parent / target).exists()


@each_page
def test_flags_exist(page):
    """Each is one of a command, or of a benchmark on the page about those."""
    options = (x for c in main.commands.values() for x in c.params if isinstance(x, click.Option))
    known = {"--help", *(flag for x in options for flag in x.opts + x.secondary_opts)}
    if page.name in ("benchmarks.md", "data-sets.md", "code.md"):
        for script in (ROOT / "benchmarks").rglob("*.py"):
            known.update(FLAG.findall(read(script)))
    assert set(FLAG.findall(read(page))) <= known


@each_page
def test_make_targets_and_extras_exist(page):
    """The `shell` blocks install things, so they are checked and not run."""
    for target in re.findall(r"(?:^|`)make (\w+)", read(page), re.M):
        assert f"\n{target}:" in read(ROOT / "Makefile")
    extras = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["optional-dependencies"]
    for names in re.findall(r'pip install "\.\[(.*?)\]"', read(page)):
        assert set(names.split(",")) <= set(extras)


@pytest.mark.parametrize("name", ["benchmarks.md", "code.md"])
def test_the_python_files_that_are_named_exist(name):
    files = [
        x.as_posix() for top in ("src", "benchmarks", "tests") for x in ROOT.glob(f"{top}/**/*.py")
    ]
    for named in re.findall(r"`([\w/]+\.py)", read(DOCS / name)):
        assert any(x.endswith(f"/{named}") for x in files), named


def test_the_api_reference_has_every_export():
    listed = re.findall(r"^::: regbayes\.(\w+)$", read(DOCS / "reference" / "api.md"), re.M)
    assert sorted(listed) == sorted(regbayes.__all__)


def test_the_first_page_leads_to_every_page_of_the_site():
    in_menu = set(re.findall(r"[\w/-]+\.md$", read(ROOT / "mkdocs.yml"), re.M))
    assert in_menu == {x.relative_to(DOCS).as_posix() for x in DOCS.rglob("*.md")}
    assert set(re.findall(r"\(([\w/-]+\.md)\)", read(DOCS / "index.md"))) == in_menu - {"index.md"}
