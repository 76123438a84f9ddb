"""A run's folder keeps what the user put there, edited, or has open."""

import errno
import os
import stat
from pathlib import Path

import pytest

from regbayes import RegBayesError, RegBayesWarning
from regbayes.store.run_folder import MODEL, new_run
from regbayes.store.run_record import RECORD
from regbayes.store.writing import replacing

pytestmark = pytest.mark.filterwarnings("error::regbayes.RegBayesWarning")


def fit(folder, label):
    with new_run(folder) as draft:
        for name in (MODEL, "codes.csv"):
            (draft / name).write_text(label)


def contents(folder):
    files = (x for x in folder.rglob("*") if x.is_file() and x.name != RECORD)
    return {x.relative_to(folder).as_posix(): x.read_text() for x in files}


def run(label, place=""):
    return {place + MODEL: label, place + "codes.csv": label}


@pytest.mark.parametrize(
    "name", ["prevalence.csv", "regbayes-new/codes.csv", "regbayes-moving/a", "notes.txt"]
)
def test_a_users_file_stays_where_it_is(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    for label in "abcd":
        fit(tmp_path, label)
    assert contents(tmp_path) == {name: "mine", **run("d"), **run("c", "previous/")}


@pytest.mark.parametrize("edited_in", ["", "previous"])
def test_an_edited_result_is_kept_with_its_run(edited_in, tmp_path):
    fit(tmp_path, "a")
    if edited_in:
        fit(tmp_path, "b")
    (tmp_path / edited_in / "codes.csv").write_text("x")
    if not edited_in:
        fit(tmp_path, "b")
    with pytest.warns(RegBayesWarning, match=r"previous-1: codes\.csv may hold your work"):
        fit(tmp_path, "c")
    fit(tmp_path, "d")
    kept = run("a", "previous-1/") | {"previous-1/codes.csv": "x"}
    assert contents(tmp_path) == kept | run("d") | run("c", "previous/")


@pytest.mark.parametrize("before", [{"codes.csv": "mine"}, run("a run without a record")])
def test_files_in_the_way_are_never_deleted(before, tmp_path):
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    fit(tmp_path, "a")
    with pytest.warns(RegBayesWarning, match="previous-1"):
        fit(tmp_path, "b")
    fit(tmp_path, "c")
    assert contents(tmp_path / "previous-1") == before


@pytest.fixture
def open_in_excel(monkeypatch):
    """A set of the files that cannot be moved or replaced, as on Windows."""
    files, replace = set(), os.replace

    def refusing(source, target):
        if files & {Path(source).resolve(), Path(target).resolve()}:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)
    return files


@pytest.mark.parametrize("command", ["fit none.csv --out out", "choose-k none.csv --out out/k.csv"])
def test_an_open_result_is_found_before_the_corpus_is_read(command, cli, open_in_excel, tmp_path):
    fit(tmp_path / "out", "a")
    Path("out/k.csv").touch()
    open_in_excel |= {tmp_path / "out/codes.csv", tmp_path / "out/k.csv"}
    assert "is open in another program. Close it" in cli(command, status=2).stderr


def test_a_result_opened_during_the_fit_costs_no_run(open_in_excel, tmp_path):
    fit(tmp_path, "a")
    open_in_excel.add(tmp_path / "codes.csv")
    with pytest.raises(RegBayesError, match=r"complete, in .*new-1"):
        fit(tmp_path, "b")
    assert contents(tmp_path) == run("a") | run("b", "new-1/")


def test_a_table_opened_during_the_work_is_saved_beside_it(open_in_excel, tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(RegBayesError, match=r"saved as .*a-1\.csv"), replacing(path) as file:
        file.write(b"new")
        open_in_excel.add(path)
    assert contents(tmp_path) == {"a.csv": "old", "a-1.csv": "new"}


def test_results_are_written_in_a_folder_as_open_as_their_own(tmp_path):
    with new_run(tmp_path / "out") as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == stat.S_IMODE(draft.parent.stat().st_mode)
