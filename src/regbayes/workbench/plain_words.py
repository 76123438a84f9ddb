"""Reword a message for a page, where there are no flags to give and no temporary files to see."""

from __future__ import annotations

import regex

from regbayes.workbench.notices import plainly

_READING = regex.compile(r"with --(?:sheet|encoding|delimiter)\b")
_GIVEN = regex.compile(r"^--(encoding|delimiter)\b")
_FLAG = regex.compile(r"(?<=^|[\s(])--[a-z][a-z-]+")
_QUOTED = regex.compile(r"(?<!\w)'[^']*'|“[^”]*”")
_SENTENCE_END = regex.compile(r"(?<=[.?]) (?=[A-Z-])")


def for_a_page(message: str, scratch: str) -> str:
    """Call an upload by its name, and drop advice about flags. `scratch` is the uploads' folder."""
    message = regex.sub(regex.escape(scratch) + r"[/\\]\w+[/\\](?:\d+ files[/\\])?", "", message)
    message = _READING.sub("under “Read the file in another way”", _GIVEN.sub(r"The \1", message))
    first, *advice = _SENTENCE_END.split(plainly(message))
    return " ".join([first, *(x for x in advice if not _FLAG.search(_QUOTED.sub("", x)))])
