"""Read a user's file as text, in the encoding that they name or that chardet finds."""

import codecs
import io
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

import regex

from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.formats.compression import open_bytes

CHUNK_BYTES = 32 << 20
"""A smaller file is kept in memory; a larger one is read from disk each time."""
_WESTERN = "Windows-1252"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", _WESTERN]
"""Given more to choose from, chardet takes short Western files for Cyrillic."""
_BYTES_JUDGED = 256
_CONTROL = regex.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]")
_SAMPLE = regex.compile(
    rb"(?s)\0{0,2}[\x80-\xff].{0,300}"
)  # a byte-order mark may start with zeros


def read_text(path: Path, what: str, encoding: str | None = None) -> str:
    """Read a whole file as text. `what` names the file's role in errors."""
    return "".join(TextFile(path, what, encoding).lines())


def takes_flags(what: str) -> bool:
    """Tell whether `--encoding`, `--delimiter` and `--sheet` apply to a file in this role."""
    return what in ("corpus", "document")


class TextFile:
    """A text file whose lines can be streamed many times, even if it is a pipe."""

    def __init__(self, path: Path, what: str, encoding: str | None = None) -> None:
        self.path, self.what = path, what
        with open_bytes(path, what) as stream:
            head = stream.read(CHUNK_BYTES if path.is_file() else -1)  # a pipe is read only once
        self.is_large = path.is_file() and len(head) == CHUNK_BYTES
        self._content = None if self.is_large else head
        if head.startswith(b"PK\x03\x04"):
            raise RegBayesError(
                f"The {what} {path} is not text. If it is an Excel workbook, end its name in .xlsx."
            )
        self._encoding = self._detect_encoding() if encoding is None else _checked(encoding)
        top = head[:4000].decode(self._encoding, "ignore")[:1000]
        if top.count("\0") > max(2, len(top) // 20):
            raise self._error("is not text, or is UTF-16 without a byte-order mark")

    def lines(self) -> Iterator[str]:
        """Yield the lines with their endings, whichever kind those are."""
        number = 1
        with self._open() as stream:
            text = io.TextIOWrapper(stream, self._encoding, newline="")
            try:
                line = text.readline().lstrip("\ufeff")
                number += 1
                for following in text:
                    yield line
                    line, number = following, number + 1
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    number += error.object.count(b"\n", 0, error.start)
                name = self._encoding.upper().removesuffix("-SIG")
                raise self._error(f"has bytes that are not {name} on line {number}") from None
        if line := line.removesuffix("\x1a"):  # DOS's end of file
            yield line

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        if self._content is None:
            return open_bytes(self.path, self.what)
        return io.BytesIO(self._content)

    def _detect_encoding(self) -> str:
        """Ask chardet about the first bytes that are not ASCII, however late they come.

        The sample is short so that a stray byte further on in UTF-8 is an error with a line number,
        and does not turn the whole file into Windows-1252.
        """
        with self._open() as stream:
            blocks = iter(lambda: stream.read(1 << 20) + stream.readline(), b"")
            found = _SAMPLE.search(next((x for x in blocks if not x.isascii()), b""))
        if not found or _is_plainly_utf8(found[0]):
            return "utf-8"
        import chardet  # slow to load, and most files have no need of it

        guess = chardet.detect(found[0], include_encodings=_ENCODINGS, max_bytes=_BYTES_JUDGED)
        encoding = guess["encoding"] or _WESTERN  # it names none for control characters
        if encoding == _WESTERN:
            before = found.string[: found.start()][-20:].rpartition(b"\n")[2]
            shown = (before + found[0][:20].partition(b"\n")[0]).decode(encoding, "replace").strip()
            warnings.warn(
                f"{self.path} is not UTF-8, so it is read as {encoding}: {shown!r}. "
                f"If that looks wrong, {self._remedy()}.",
                RegBayesWarning,
                stacklevel=2,
            )
        return encoding

    def _remedy(self) -> str:
        return (
            "name its encoding with --encoding, or " * takes_flags(self.what) + "save it as UTF-8"
        )

    def _error(self, problem: str) -> RegBayesError:
        return RegBayesError(f"The {self.what} {self.path} {problem}: {self._remedy()}.")


def _is_plainly_utf8(sample: bytes) -> bool:
    """Tell whether bytes are valid UTF-8, without the control characters of UTF-16 or binary."""
    judged = sample[:_BYTES_JUDGED]
    try:
        codecs.getincrementaldecoder("utf-8")().decode(judged, final=judged == sample)
    except UnicodeDecodeError:
        return False
    return not _CONTROL.search(judged)


def _checked(encoding: str) -> str:
    """Return an encoding's name, or refuse one that Python cannot read files in."""
    try:
        b"a".decode(encoding, "ignore")
    except (LookupError, ValueError):
        raise RegBayesError(
            f"--encoding '{encoding}' is not a text encoding. Give a name such as utf-8, "
            "windows-1250, shift_jis or gb18030."
        ) from None
    return encoding
