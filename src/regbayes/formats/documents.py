"""Read the text of Word, PDF, RTF and subtitle files, and of a folder of such files."""

from __future__ import annotations

import html
import io
import warnings
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.compression import read_bytes
from regbayes.formats.extras import library_for
from regbayes.formats.records import Records
from regbayes.formats.text import read_text

_WHAT, _EXTRA = "document", "documents"
_TEXT_SUFFIXES = (".txt", ".text", ".md", "")
_NOT_WORDS = regex.compile(
    r"----Image alt text---->[^<]*<|----[\w/. ]+----|<a href=\"[^\"]*\">|</a>|</?latex>"
)
"""What docx2python writes for pictures, footnote marks, links and equations."""
_BROKEN_WORD = regex.compile("[\x02\ufffe]")
"""Where PDFium has taken out a hyphen at a line's end."""
_PLACEMENT = regex.compile(r"\{\\[^}]*\}")
"""Where on the screen a caption stands, as in `{\\an8}`."""
_CUE = regex.compile(r"\d *--> *\d.*\n *\S")


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def open_documents(path: Path, encoding: str | None) -> Records:
    """Open a folder's documents, or a single one, as a table with a row for each."""
    folder, names = (path, _names_in(path)) if path.is_dir() else (path.parent, [Path(path.name)])

    def rows() -> Iterator[tuple[str, str, str]]:
        scans = []
        for name in names:
            text = _read(folder / name, encoding)
            if name.suffix.lower() == ".pdf" and not text.strip():
                scans.append(name)
            yield name.as_posix(), text, name.parent.as_posix()
        if scans:
            message = f"There is no text in {listing(scans, 3)}. Run scans through OCR first."
            warnings.warn(message, RegBayesWarning, stacklevel=2)

    return Records(["id", "text", "folder"], rows())


def _names_in(folder: Path) -> list[Path]:
    """List the documents, without hidden files and the `~$` files that Word keeps while open."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [x for x in names if not any(part.startswith((".", "~$")) for part in x.parts)]
    suffixes = {*_TEXT_SUFFIXES, *_READERS}
    if others := [name for name in names if name.suffix.lower() not in suffixes]:
        read = listing(["text", *_READERS])
        message = f"In {folder}, these files are read: {read}. Left out: {listing(others, 3)}."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    return [name for name in names if name.suffix.lower() in suffixes]


def _read(path: Path, encoding: str | None) -> str:
    if not is_document(path):
        return read_text(path, _WHAT, encoding)
    try:
        return _READERS[path.suffix.lower()](path, encoding)
    except (RegBayesError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own
        raise RegBayesError(
            f"The document {path} cannot be read: {str(error).rstrip('.')}. Save it again, "
            "without a password, or take it out of the corpus."
        ) from None


def _read_word(path: Path, _encoding: str | None) -> str:
    """Read the body and its tables, with tracked changes accepted."""
    library = library_for(path, "docx2python", _EXTRA)
    content = io.BytesIO(read_bytes(path, _WHAT))
    with (
        warnings.catch_warnings(action="ignore"),  # about styles of numbering
        library.docx2python(content, duplicate_merged_cells=False) as document,
    ):
        paragraphs = [x for table in document.body for row in table for cell in row for x in cell]
    return "\n\n".join(filter(str.strip, (_NOT_WORDS.sub("", x) for x in paragraphs)))


def _read_pdf(path: Path, _encoding: str | None) -> str:
    with library_for(path, "pypdfium2", _EXTRA).PdfDocument(read_bytes(path, _WHAT)) as document:
        pages = [page.get_textpage().get_text_range() for page in document]
    return _BROKEN_WORD.sub("", "\n\n".join(pages)).replace("\r\n", "\n")


def _read_rtf(path: Path, encoding: str | None) -> str:
    library = library_for(path, "striprtf.striprtf", _EXTRA)
    return library.rtf_to_text(read_text(path, _WHAT, encoding))


def _read_subtitles(path: Path, encoding: str | None) -> str:
    """Read what is said. Rolling captions show each line several times, and it is kept once."""
    text = "\n".join(read_text(path, _WHAT, encoding).strip().splitlines())
    if not text:
        return ""
    lines = [line.rstrip() or line for line in _PLACEMENT.sub("", text).splitlines()]
    captions = library_for(path, "webvtt", _EXTRA).from_buffer(lines, path.suffix.lower()[1:])
    if (n_lost := len(_CUE.findall(text)) - len(captions)) > 0:
        message = f"{path} has captions that cannot be read, {n_lost} in all. Check their times."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    said = filter(None, (line.strip() for x in captions for line in x.text.splitlines()))
    return html.unescape(" ".join(line for line, _ in groupby(said)))


_READERS: dict[str, Callable[[Path, str | None], str]] = {
    ".docx": _read_word,
    ".pdf": _read_pdf,
    ".rtf": _read_rtf,
    ".vtt": _read_subtitles,
    ".srt": _read_subtitles,
    ".sbv": _read_subtitles,
}
