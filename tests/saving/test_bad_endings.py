"""Damaged caches, full disks, blank corpora, signals, and text that Excel would misread."""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numba
import pandas as pd
import pytest
from corpora import RULES, two_themes
from python_calamine import CalamineWorkbook

from regbayes import RegBayesError
from regbayes.formats.spss_output import variables_of, write_spss
from regbayes.formats.workbook_output import Sheet, write_workbook
from regbayes.runtime.jit import jit
from regbayes.store.disk_store import DiskStore

resource = pytest.importorskip("resource", reason="these tests need POSIX signals and limits")
FIT = "fit c.csv --rules r.rules --topics 3 --encoder none --out run"


@pytest.fixture
def files(cli):
    pd.DataFrame({"text": two_themes(), "blank": ["", " "] * 20}).to_csv("c.csv")
    Path("r.rules").write_text(RULES)


def doubled(x):
    return 2 * x


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_kernel_cut_short_is_compiled_and_kept_again(tmp_path, monkeypatch, suffix, share):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    jit(doubled)(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(path, int(share * path.stat().st_size))
    assert jit(doubled)(2) == 4
    assert (kernel := jit(doubled))(3) == 6
    assert kernel.stats.cache_hits


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("n_bytes", [0, 300, 2000, 5000])
@pytest.mark.parametrize("kind", ["sav", "xlsx", "store"])
def test_a_full_disk_is_an_error_that_leaves_nothing(tmp_path, kind, n_bytes):
    table = pd.DataFrame({"id": [f"row {k}" for k in range(500)], "a": "1"})
    write = {
        "sav": lambda: write_spss(variables_of(table, {}), tmp_path / "x.sav"),
        "xlsx": lambda: write_workbook([Sheet("a", table)], {}, tmp_path / "x.xlsx"),
        "store": lambda: DiskStore(tmp_path).put(0, list(table.id)),
    }[kind]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        with pytest.raises(RegBayesError, match=r"cannot be (written|kept)"):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_workbook_needs_no_temporary_folder(cli, files, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "nowhere")
    cli(FIT)
    assert len(pd.read_excel("run/results.xlsx", "Documents")) == 40


@pytest.mark.parametrize(
    "command",
    [FIT, f"{FIT} --stream", "apply run c.csv --out d.csv", "check c.csv --rules r.rules"],
)
def test_a_blank_column_of_text_is_refused(cli, files, command):
    cli(FIT)
    assert "'blank' is blank in every row" in cli(f"{command} --text blank", status=2).stderr
    assert not Path("d.csv").exists()


def through_a_workbook(texts, path):
    write_workbook([Sheet("😀" * 20, pd.DataFrame({"text": texts}))], {}, path)
    book = CalamineWorkbook.from_path(path)
    assert book.sheet_names == ["😀" * 14]
    return [row[0] for row in book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]]


def test_text_like_excels_escapes_comes_back_as_written(tmp_path):
    texts = ["_x0041_", "a_x0041_x0042_b", "_x005F_", "_x000d_", "_x41_", "x005F_"]
    assert through_a_workbook(texts, tmp_path / "x.xlsx") == texts


def test_a_cells_limit_is_counted_in_utf_16(tmp_path):
    fitting = ["a" * 32_767, "😀" * 16_383]
    found = through_a_workbook([*fitting, "😀" * 16_384, "a" + "😀" * 20_000], tmp_path / "x.xlsx")
    assert found[:2] == fitting
    for text in found[2:]:
        assert 32_760 < len(text.encode("utf-16-le")) / 2 <= 32_767
        assert text.endswith("😀 [The rest does not fit in a cell.]")


def test_a_reason_without_its_quote_still_reads(cli, files):
    cli(f"{FIT} --no-passages")
    assert "It has the seed ███." in set(pd.read_csv("run/evidence.csv").why)


def test_the_command_keeps_pyarrow_from_reserving_addresses():
    script = (
        "import regbayes.__main__ as m; m.main = lambda **_: None; m.run(); "
        "import pyarrow; print(pyarrow.default_memory_pool().backend_name)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"system"


def test_a_project_is_private_and_whole_in_one_file_after_sigterm(tmp_path):
    command = [sys.executable, "-m", "regbayes", "serve", tmp_path, "--no-browser", "--demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, umask=0o022) as server:
        try:
            assert server.stdout.readline().startswith(b"http://")
            paths = [own := tmp_path / "workbench", *own.glob("project.sqlite*")]
            assert {x.stat().st_mode & 0o077 for x in paths} == {0}
        finally:
            server.send_signal(signal.SIGTERM)
    (path,) = own.glob("project.sqlite*")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM versions").fetchone() == (1,)


def test_a_users_own_folder_called_workbench_is_left_alone(cli):
    Path("served/workbench/temporary").mkdir(parents=True)
    assert "holds files, but no project" in cli("serve served --no-browser", status=2).stderr
