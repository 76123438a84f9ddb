"""A command replaces only what it wrote itself, and leaves no text behind when it is stopped."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from corpora import RULES, two_themes

from regbayes import RegBayesError, RegBayesWarning
from regbayes.formats.table_output import table_output
from regbayes.store.own_outputs import own_outputs
from regbayes.store.run_folder import MODEL, new_run
from regbayes.store.writing import replacing

MODELLED = "corpus.csv --rules book.rules --max-iter 20"
APPLY = "apply run corpus.csv --out"
TABLES = ["codes", "probabilities", "evidence", "passages", "prevalence"]
COMMANDS = [
    (f"{APPLY} x.csv", "x.csv"),
    *((f"{APPLY} d.csv --{name} x.csv", "x.csv") for name in TABLES),
    (f"{APPLY} x.parquet", "x.parquet/part-000000.parquet"),
    ("evaluate run corpus.csv --labels label --out x.csv", "x.csv"),
    ("compare run --against run --out x", "x/topic-changes.csv"),
    (f"stability {MODELLED} --encoder none --topics 3 --out x.csv", "x.csv"),
    (f"choose-k {MODELLED} --out x.csv", "x.csv"),
    ("rate corpus.csv --rules book.rules --out x.html", "x.html"),
    (f"suggest {MODELLED} --out x.rules", "x.rules"),
    ("export run --out x.qdc", "x.qdc"),
    ("export run --out x.sav", "x.sav"),
    ("export run/codes.csv --out x.xlsx", "x.xlsx"),
]


@pytest.fixture
def run(cli):
    pd.DataFrame({"text": two_themes(), "label": ["pets", "money"] * 20}).to_csv("corpus.csv")
    Path("book.rules").write_text(RULES)
    cli(f"fit {MODELLED} --topics 3 --encoder none --out run")


def write(path, text):
    with replacing(path) as file:
        file.write(text.encode())


@pytest.mark.parametrize(("command", "output"), COMMANDS)
def test_a_command_runs_again_but_spares_a_users_file_and_edits(cli, run, command, output):
    (path := Path(output)).parent.mkdir(exist_ok=True)
    for _ in ("a file of the user's", "an edited output"):
        path.write_text("mine")
        assert "may hold your edits" in cli(command, status=2).stderr
        assert path.read_text() == "mine"
        path.unlink()
        cli(command)
        cli(command)


def test_another_commands_output_is_spared(cli, run):
    cli(f"{APPLY} x.csv")
    cli("evaluate run corpus.csv --labels label --out x.csv", status=2)


@pytest.mark.parametrize("name", ["codes.csv", "prevalence.csv", "codes.parquet"])
def test_no_table_joins_a_run(cli, run, name):
    before = {x: x.read_bytes() for x in Path("run").iterdir()}
    assert "belongs to the run" in cli(f"{APPLY} d.csv --codes run/{name}", status=2).stderr
    assert {x: x.read_bytes() for x in Path("run").iterdir()} == before
    assert not Path("d.csv").exists()


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_file_saved_during_the_work_is_spared(tmp_path, name):
    path = tmp_path / name
    with (
        pytest.raises(RegBayesError, match=r"has changed.*saved as .*a-1\."),
        own_outputs("apply", [path]),
        table_output(path) as table,
    ):
        table.append(pd.DataFrame({"a": [1]}), 0)
        path.write_text("mine")
    assert path.read_text() == "mine"
    assert path.with_stem("a-1").exists()


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit, MemoryError])
def test_a_stopped_fit_leaves_only_its_model(tmp_path, stop):
    with pytest.raises(stop), new_run(tmp_path) as draft:
        for name in (MODEL, "evidence.csv", "report.html"):
            write(draft / name, "a quote")
        raise stop
    assert [x.name for x in draft.iterdir()] == [MODEL]


def test_the_next_fit_clears_a_killed_ones_pages_but_not_edits(tmp_path):
    left = tmp_path / "out/unfinished-0123abcd"
    with new_run(tmp_path / "other") as draft:
        for name in (MODEL, "codes.csv", "report.html"):
            write(draft / name, "a quote")
        shutil.copytree(draft, left)
    (left / "codes.csv").write_text("mine")
    with pytest.warns(RegBayesWarning, match="was stopped"), new_run(left.parent) as draft:
        write(draft / MODEL, "next")
    assert {x.name for x in left.iterdir()} == {MODEL, "codes.csv"}


def test_a_run_without_a_model_replaces_all_of_the_last(tmp_path):
    for names in (["topics.csv", "changes.csv"], ["topics.csv"]):
        with new_run(tmp_path, keeps_earlier=False) as draft:
            for name in names:
                write(draft / name, "table")
    assert [x.name for x in tmp_path.glob("[!.]*")] == ["topics.csv"]
