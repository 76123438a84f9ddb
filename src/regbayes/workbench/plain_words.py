"""Reword a message for a page, where there are no flags to give and no temporary files to see."""

from __future__ import annotations

import regex

from regbayes.corpus.inputs import CHANGING_NON_ANSWERS

_FOR_THE_PAGES = {
    regex.escape(CHANGING_NON_ANSWERS): "To code them all, change the Settings.",
    r"To code every text whole, use --non-answers none": "To keep them, change the Settings",
    r" To do it anyway, give --encoder \S+\.": "",
    r"^The encoder \S+ does not know": "The model does not know",
    r"Translate such rows, or [^.]*--encoder.*": "Translate such rows, or code them by hand.",
    r"Give it as --model-codes, which weighs it": "Read it under Model codes, where it is weighed",
    r"an --unsure sheet": "a sheet of the least sure",
}
_READING = regex.compile(r"with --(?:sheet|encoding|delimiter)\b")
_GIVEN = regex.compile(r"^--(encoding|delimiter)\b")
_FLAG = regex.compile(r"(?<=^|[\s(])--[a-z][a-z-]+")
_QUOTED = regex.compile(r"(?<!\w)'[^']*'|“[^”]*”")
_SENTENCE_END = regex.compile(r"(?<=[.?]) (?=[A-Z-])")


def plainly(message: str) -> str:
    """Reword advice about flags where the pages have the same remedy, and else drop it."""
    for pattern, wording in _FOR_THE_PAGES.items():
        message = regex.sub(pattern, wording, message)
    message = _READING.sub("under “Read the file in another way”", _GIVEN.sub(r"The \1", message))
    first, *advice = _SENTENCE_END.split(message)
    return " ".join([first, *(x for x in advice if not _FLAG.search(_QUOTED.sub("", x)))])


def for_a_page(message: str, scratch: str) -> str:
    """Reword a message as `plainly` does, and show an upload in `scratch` by its name."""
    place = regex.escape(scratch) + r"[/\\]\w+[/\\](?:\d+ files[/\\])?"
    return plainly(regex.sub(place, "", message))
