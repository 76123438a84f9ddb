"""Open a user's file as bytes, decompressed as its suffix says."""

import bz2
import errno
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from regbayes.errors import RegBayesError

_READ_ERRORS = (
    *(OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    RuntimeError,  # a zip file with a password, or packed by an unknown method
)


def suffix_of(path: Path) -> str:
    """Return the suffix of a file's format, in lower case: `.csv` for `a.CSV.gz`, or `a.zip`."""
    outer = path.suffix.lower()
    suffix = Path(path.stem).suffix.lower() if outer in _OPENERS else outer
    return suffix or (".csv" if outer == ".zip" else "")


def read_bytes(path: Path, what: str) -> bytes:
    """Read a whole file, decompressed. `what` names the file's role in errors."""
    with open_bytes(path, what) as stream:
        return stream.read()


@contextmanager
def open_bytes(path: Path, what: str) -> Iterator[IO[bytes]]:
    """Open a file as a decompressed stream. A failure to read it becomes a `RegBayesError`."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except FileNotFoundError:
        raise RegBayesError(f"The {what} {path} does not exist.") from None
    except RegBayesError:
        raise
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            raise RegBayesError(f"The {what} {path} cannot be read: {error.strerror}.") from None
        raise RegBayesError(f"The {what} {path} cannot be decompressed: {error}.") from None


def _open_only_member(path: Path, _mode: str) -> IO[bytes]:
    """Open the one file in a zip archive, not counting those that macOS adds."""
    with zipfile.ZipFile(path) as archive:
        names = [x for x in archive.namelist() if not x.endswith("/") and "__MACOSX" not in x]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, not one; unpack it first")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}
