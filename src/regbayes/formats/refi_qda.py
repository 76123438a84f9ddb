"""Read and write codebooks in REFI-QDA, which NVivo, MAXQDA, ATLAS.ti and Taguette exchange.

The format has no place for words or examples, so they are lines of a code's description.
"""

from __future__ import annotations

import io
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import regex

from regbayes.errors import RegBayesError
from regbayes.formats.codebook_table import Concepts, Entry, words_in
from regbayes.formats.compression import read_bytes, suffix_of
from regbayes.store.writing import replacing

_NAMESPACE = "urn:QDA-XML:codebook:1.0"
_WORDS, _EXAMPLE = "Seed words: ", "Example text: "
_NOT_IN_XML = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\p{Cs}\ufffe\uffff]")
_MAX_DEPTH = 20


def read_refi_qda(path: Path) -> Concepts:
    """Read the codes of a `.qdc` codebook or a `.qdpx` project. One that holds codes is a parent.

    A name that is used in several places gets those above it in front, as in `food.positive`.
    """
    codes = list(_codes_below(_root(path).find(".//{*}Codes"), (), path))
    uses = Counter(names[-1] for names, _ in codes)

    def name_of(names: tuple[str, ...]) -> str:
        return ".".join(names) if uses[names[-1]] > 1 else names[-1]

    concepts: Concepts = {}
    for names, description in codes:
        entry = concepts.setdefault(name_of(names), Entry())
        if len(names) > 1:
            entry.parents.append(name_of(names[:-1]))
        for line in map(str.strip, description.splitlines()):
            if line.startswith(_WORDS):
                entry.words += words_in([line.removeprefix(_WORDS)])
            else:
                detail = "examples" if line.startswith(_EXAMPLE) else "definition"
                entry.add(detail, line.removeprefix(_EXAMPLE))
    return concepts


def _root(path: Path) -> Element:
    content = read_bytes(path, "codebook")
    try:
        if suffix_of(path) == ".qdpx":
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                projects = (x for x in archive.namelist() if x.lower().endswith(".qde"))
                content = archive.read(next(projects, "project.qde"))
        return ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, zipfile.BadZipFile, LookupError, ValueError) as error:
        raise RegBayesError(f"{path} is not REFI-QDA ({error}). Export it again.") from None


def _codes_below(
    element: Element | None, above: tuple[str, ...], path: Path
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each code's name after those above it, and its description."""
    if len(above) > _MAX_DEPTH:
        raise RegBayesError(f"{path} is nested over {_MAX_DEPTH} deep. Flatten it.")
    for code in [] if element is None else element.iterfind("{*}Code"):
        if not (name := " ".join(code.get("name", "").split())):
            raise RegBayesError(f"{path} has a code without a name. Give it one.")
        yield (*above, name), code.findtext("{*}Description", "")
        yield from _codes_below(code, (*above, name), path)


def write_refi_qda(concepts: Concepts, path: Path) -> None:
    """Write a `.qdc` file, with each code inside its first parent. A code's id is from its name."""
    book = Element("CodeBook", xmlns=_NAMESPACE, origin="regbayes")
    top, elements = SubElement(book, "Codes"), {}
    for name, entry in concepts.items():
        guid = str(uuid.uuid5(uuid.NAMESPACE_URL, f"regbayes:{name}"))
        elements[name] = Element("Code", guid=guid, name=name, isCodable="true")
        words = [_WORDS + ", ".join(entry.words)] if entry.words else []
        if lines := [*entry.definition, *words, *(_EXAMPLE + x for x in entry.examples)]:
            SubElement(elements[name], "Description").text = "\n".join(lines)
    for name, entry in concepts.items():
        (elements[entry.parents[0]] if entry.parents else top).append(elements[name])
    ElementTree.indent(book)
    text = _NOT_IN_XML.sub(" ", ElementTree.tostring(book, "unicode"))
    with replacing(path) as file:
        file.write(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode())
