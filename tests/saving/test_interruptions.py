"""After Ctrl-C, a kill or a full disk, earlier results are whole."""

import errno
import os
import subprocess
import sys
import threading
import warnings
from contextlib import contextmanager

import interrupted
import pytest
from corpora import RULES, two_themes
from fixtures import MODELS
from interrupted import FILES, write_run

from regbayes import RegBayesError, RegBayesWarning, load
from regbayes.store.run_folder import MODEL, check_destination, new_run
from regbayes.store.run_record import RECORD

resource = pytest.importorskip("resource", reason="these tests need POSIX signals and limits")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES if (folder / name).exists()}


def run(label):
    return dict.fromkeys(FILES, label.encode())


@contextmanager
def files_limited_to(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(("signal", "stride"), [("SIGKILL", 1), ("SIGINT", 5)])
def test_a_signal_at_any_step_leaves_the_earlier_run_whole(signal, stride, tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, interrupted.__file__, tmp_path, signal, str(stride)], check=True
    )
    monkeypatch.setattr(os, "fsync", lambda _: None)
    folders = sorted(tmp_path.iterdir(), key=lambda x: int(x.name))
    assert len(folders) * stride > 5 * len(FILES)
    assert contents(folders[-1]) == run("new")
    for folder in folders:
        found, was_complete = contents(folder), not any(folder.glob("unfinished-*"))
        assert run("old") in (found, contents(folder / "previous"))
        assert len(set(found.values())) <= 1, "two runs are mixed"
        assert MODEL in found or not found
        assert signal == "SIGKILL" or found in (run("old"), run("new"))

        was_complete &= found != run("old") or any(folder.glob("regbayes-*"))
        with warnings.catch_warnings(record=True, action="always") as told:
            write_run(folder, "next")
        assert contents(folder) == run("next")
        assert contents(folder / "previous") == run("new" if was_complete else "old")
        drafts = list(folder.glob("unfinished-*"))
        assert len(told) == len(drafts)
        assert all(contents(draft)[MODEL] == b"new" for draft in drafts)
        assert {x.name for x in folder.iterdir() if x not in drafts} == {*FILES, RECORD, "previous"}
        assert not list(folder.rglob("*.part"))


def test_a_full_disk_spares_the_model_that_was_there(tmp_path):
    model, path = load(MODELS[0]), tmp_path / "m"
    path.write_bytes(b"earlier")
    with pytest.raises(RegBayesError, match="cannot be written"), files_limited_to(500):
        model.save(path)
    assert [x.read_bytes() for x in tmp_path.iterdir()] == [b"earlier"]


def test_a_disk_that_fills_after_the_model_keeps_both_runs(cli, tmp_path, monkeypatch):
    (tmp_path / "c.txt").write_text("\n".join(two_themes()))
    (tmp_path / "r.rules").write_text(RULES)
    write_run(tmp_path / "out", "old")
    written = []

    def fsync(descriptor):
        if written:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written.append(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        message = cli("fit c.txt --rules r.rules --encoder none --out out", status=2).stderr
    (model,) = tmp_path.glob("out/unfinished-*/*")
    assert "No space left" in message
    assert model.parent.name in message
    assert load(model).topic_names_[:2] == ["pets", "money"]
    assert contents(tmp_path / "out") == run("old")
    with pytest.warns(RegBayesWarning, match=model.parent.name):
        write_run(tmp_path / "out", "next")


def test_without_hard_links_the_earlier_run_is_copied(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", refuse)
    write_run(tmp_path, "old" * 1000)
    with pytest.raises(RegBayesError, match="model is safe"), files_limited_to(2000):
        write_run(tmp_path, "new")
    assert contents(tmp_path) == run("old" * 1000)
    write_run(tmp_path, "next")
    assert (contents(tmp_path), contents(tmp_path / "previous")) == (run("next"), run("new"))


def test_two_runs_in_one_folder_take_turns(tmp_path):
    second = threading.Thread(target=write_run, args=(tmp_path, "second"))
    with new_run(tmp_path) as draft:
        second.start()
        second.join(0.1)
        for name in FILES:
            (draft / name).write_text("first")
    second.join()
    assert (contents(tmp_path), contents(tmp_path / "previous")) == (run("second"), run("first"))


def test_a_folder_with_an_outputs_name_is_refused_before_the_fit(tmp_path):
    (tmp_path / "topics.csv").mkdir()
    with pytest.raises(RegBayesError, match="in the way"):
        check_destination(tmp_path, [])
