"""A project as one zip file, which unpacks into a folder that `regbayes serve` opens."""

from __future__ import annotations

import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from regbayes.errors import RegBayesError
from regbayes.workbench.project import Project

_DATABASE = "workbench/project.sqlite"


def parts_of(folder: Path) -> list[Path]:
    """The folders that hold a project's results, published waves and exports."""
    return [x for x in folder.iterdir() if x.is_dir() and x.name not in ("projects", "temporary")]


def pack(project: Project, file: IO[bytes]) -> None:
    """Write the project as it is at one moment. Work on it may go on meanwhile."""
    with tempfile.TemporaryDirectory(dir=project.scratch) as place:
        copy = Path(place, _DATABASE).parent
        copy.mkdir()
        with project.database.lock:
            project.database.rows("VACUUM INTO ?", str(Path(place, _DATABASE)))
            for part in parts_of(project.folder):
                shutil.copytree(part, copy / part.name, copy_function=_copy_if_there)
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for path in sorted(copy.rglob("*")):
                archive.write(path, path.relative_to(place))


def unpack(file: IO[bytes], folder: Path) -> None:
    try:
        with ZipFile(file) as archive:
            if _DATABASE not in archive.namelist():
                raise RegBayesError("This zip file is no backup: it holds no project.")
            members = [x for x in archive.infolist() if x.filename.startswith("workbench/")]
            folder.mkdir(parents=True)
            if sum(x.file_size for x in members) > shutil.disk_usage(folder).free:
                raise RegBayesError("The disk has no room for this backup.")
            archive.extractall(folder, members)
    except (BadZipFile, zlib.error, EOFError, RuntimeError):
        raise RegBayesError(
            "This file is no backup, or is damaged. Choose a zip file that “Back up” saved."
        ) from None


def check_names(project: Project) -> None:
    """Refuse a backup that names a file outside its own folder, which a page could then delete."""
    exports = project.database.get("exports", list[dict[str, Any]]) or []
    names = [str(x.get("folder", "export")) for x in exports]
    names += [f"waves/{x.published.file}" for x in project.waves.entries if x.published]
    if any(project.folder not in (project.folder / x).resolve().parents for x in names):
        raise RegBayesError("This backup is damaged: it names files that are not in it.")


def _copy_if_there(source: str, target: str) -> None:
    with suppress(FileNotFoundError):  # a result that the project has since stopped using
        shutil.copy2(source, target)
