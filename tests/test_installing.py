"""What an installed copy needs: its data files, and no writable place."""

import errno
import importlib.util
import zipfile
from pathlib import Path

import numba.core.caching
import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    assert wheel.endswith("py3-none-any.whl"), "it must install without a compiler"
    with zipfile.ZipFile(wheel) as members:
        packed = {name for name in members.namelist() if ".dist-info" not in name}
    files = (x for x in ROOT.glob("src/**/*") if x.is_file() and "__pycache__" not in x.parts)
    assert packed == {x.relative_to(ROOT / "src").as_posix() for x in files}
    assert {".lark", ".jinja", ".rules", ".typed"} <= {Path(name).suffix for name in packed}


@pytest.fixture
def new_kernel(tmp_path):
    """Import a small kernel afresh, as a new process would."""
    path = tmp_path / "kernel.py"
    path.write_text("from regbayes.runtime.jit import jit\n@jit\ndef twice(x):\n    return 2 * x\n")

    def import_it():
        spec = importlib.util.spec_from_file_location("kernel", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.twice

    return import_it


def refuse(*_, **__):
    raise OSError(errno.EROFS, "Read-only file system")


def test_a_kernel_is_compiled_once_where_a_cache_can_be_kept(new_kernel):
    first, second = new_kernel(), new_kernel()
    assert first(2) == second(2) == 4
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_a_kernel_runs_where_no_folder_is_writable(new_kernel, monkeypatch):
    monkeypatch.setattr("os.makedirs", refuse)
    kernel = new_kernel()
    assert kernel(2) == 4
    assert kernel.stats.cache_path is None


def test_a_kernel_runs_when_its_cache_can_be_neither_read_nor_written(new_kernel, monkeypatch):
    kernel = new_kernel()
    monkeypatch.setattr(numba.core.caching, "open", refuse, raising=False)
    assert kernel(2) == 4
