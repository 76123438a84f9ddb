"""What the analyst's report and the client's copy share: page, scripts and list of documents."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from regbayes import __version__
from regbayes.analysis.scored_sample import random_rows
from regbayes.coding.verdicts import NO_MATCH_NEEDED
from regbayes.report import charts
from regbayes.report.contents import Contents
from regbayes.report.documents import LONGEST_TEXT, GivenCode
from regbayes.report.findings import CodeFindings
from regbayes.report.templates import render
from regbayes.report.tones import splits_of

MOST_LISTED, MOST_LISTED_CHARACTERS = 20_000, 5_000_000
_SCRIPTS = ("report.js", "tables.js", "documents.js", "images.js")
_TONE = {
    **dict.fromkeys(["held", "formed", "coded well"], "good"),
    **dict.fromkeys(["strained", "partly formed", "coded fairly"], "warn"),
    **dict.fromkeys(["set_aside", "unmatched", "not formed", "not in force"], "bad"),
    "coded poorly": "bad",
    **dict.fromkeys(["too few to judge", "no seeds", NO_MATCH_NEEDED], ""),
}


class PageWording(NamedTuple):
    """The words that a page uses for its documents, its codes and their source."""

    origin: str
    """What a saved chart or table gives as its source."""
    unit: str = "documents"
    """What the shares are of."""
    one: str = "a document"
    texts: str = "documents"
    """What is quoted and listed."""
    label: Callable[[str], str] = str
    """The name by which a code is shown."""
    worded: Callable[[str], str] = str
    """Does the same for the codes that a note names."""
    is_client: bool = False
    """If so, it names no command and no file."""


def render_page(
    template: str,
    contents: Contents,
    wording: PageWording,
    scripts: Sequence[str] = (),
    **values: Any,
) -> str:
    """Fill a template that extends page.html.jinja. `scripts` are those that only it needs."""
    codes = [] if contents.rows.coding.codes.empty else contents.findings.codes
    script = Markup("\n").join(map(_asset, [*_SCRIPTS, *scripts]))
    listing = _listing(contents, codes, wording)
    return render(
        template,
        **vars(contents),
        **wording._asdict(),
        **values,
        version=__version__,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        charts=charts,
        tone=_TONE,
        codes=codes,
        code_numbers={code.name: k for k, code in enumerate(codes)},
        tones=splits_of(contents.measured.tones),
        listing=listing,
        filters=_filters(contents, listing["phrases"]) if listing else {},
    )


def _asset(name: str) -> Markup:
    return Markup(resources.files("regbayes.report").joinpath(name).read_text("utf-8"))


def _filters(contents: Contents, phrases: Sequence[str]) -> dict[int, dict[int, str]]:
    """For each field to filter by, its choices by their numbers in the listing."""
    numbers = {phrase: k for k, phrase in enumerate(phrases)}
    return {
        contents.fields.index(field): {numbers[x]: x for x in choices if x in numbers}
        for field, choices in contents.choices.items()
    }


def _listing(
    contents: Contents, codes: Sequence[CodeFindings], wording: PageWording
) -> dict[str, Any] | None:
    """The documents for documents.js. Codes, fields and reasons are numbered, to save room."""
    if not (codes and contents.documents):
        return None
    sizes = np.array([len(x.text) for x in contents.documents])
    rows = random_rows(sizes, MOST_LISTED_CHARACTERS, MOST_LISTED)
    documents = [contents.documents[row] for row in rows[sizes[rows] > 0].tolist()]
    n_left_out = contents.rows.n_rows - len(rows)
    if contents.quoting == "redacted":  # a document's place would give its id away
        documents.sort(key=lambda x: hashlib.sha256(ascii((x.text, x.fields)).encode()).digest())
    code, phrases = {x.name: k for k, x in enumerate(codes)}, dict[str, int]()

    def number(phrase: str) -> int:
        return phrases.setdefault(phrase, len(phrases))

    def given(x: GivenCode) -> list[Any]:
        percent = round(100 * x.probability) if x.source == "model" and x.why else None
        return [code[x.code], percent, number(x.why), x.passages, *[x.tone] * bool(x.tone)]

    listed = [
        [x.id, x.text, list(map(number, x.fields)), [given(y) for y in x.codes if y.code in code]]
        for x in documents
    ]
    return {
        "unit": wording.texts,
        "codes": list(map(wording.label, code)),
        "fields": contents.fields,
        "phrases": list(phrases),
        "documents": listed,
        "n_left_out": n_left_out,
        "cut_at": LONGEST_TEXT if sizes[rows].max() >= LONGEST_TEXT else None,
    }
