"""Take out of an e-mail what is not its message: the mail that it quotes, and its signature.

The wordings are mail-parser-reply's. Its own parser takes every text for an e-mail, and would end
an answer at a line such as "Thanks, but the bins are full". So here a wording must fill its line,
and what follows must look like a quotation or a name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_LONGEST_HEADER, _LONGEST_SIGNATURE_LINE = 250, 70  # characters
_HEADER_LINES, _SIGNATURE_LINES = 4, 20
_FIELD = re.compile(r"[* ]*\w[\w ]{,12}:")
_RULE = re.compile(r"[-_]{2}.*[-_]{2}")
_SENDER = re.compile(r"<[^<>@\s]+@[^<>\s]+>")
_DATE = re.compile(r"\d{4}|\d[:./]\d\d")
_USUAL_SIGN_OFFS = (
    r"--|(?:many )?thanks|cheers|(?:best|warm|warmest) (?:wishes|regards)",
    r"(?:yours )?(?:sincerely|faithfully|truly)",
)  # which the library lacks


class _Wordings(NamedTuple):
    header: re.Pattern[str]
    sign_off: re.Pattern[str]
    sent_from: re.Pattern[str]
    closing: re.Pattern[str]
    """Matches either `sign_off` or `sent_from`."""


def own_lines(lines: list[str]) -> list[str]:
    """The lines without a quoted e-mail and a signature, unless there is nothing else."""
    own = list(_unquoted(lines))
    return _unsigned(own if any(map(str.strip, own)) else lines)


@cache
def _wordings() -> _Wordings:
    from mailparser_reply.constants import MAIL_LANGUAGES
    from mailparser_reply.parser import EmailMessage

    languages = MAIL_LANGUAGES.values()
    sign_offs = [x.rstrip(",，") for own in languages for x in own.get("signatures", ())]
    devices = filter(None, (own.get("sent_from") for own in languages))
    sign_off = f"(?:{'|'.join([*sign_offs, *_USUAL_SIGN_OFFS])})[,，]?"
    sent_from = rf"(?:{'|'.join(devices)})(?: \S+){{,4}}"
    patterns = (
        re.compile(x, re.IGNORECASE) for x in (sign_off, sent_from, f"{sign_off}|{sent_from}")
    )
    return _Wordings(EmailMessage("", list(MAIL_LANGUAGES)).HEADER_REGEX, *patterns)


def _unquoted(lines: list[str]) -> Iterator[str]:
    """Drop a quoted e-mail: the lines below its header that start with ">", or else all."""
    marked = [k for k, x in enumerate(lines) if ":" in x or "--" in x or "__" in x or "：" in x]
    openings = {*marked, *(k - 1 for k in marked if lines[k].rstrip().endswith(":"))}
    if not any(_header_size(lines, k) for k in openings if k >= 0):
        yield from lines
        return
    place, has_message, is_quoting = 0, False, False
    while place < len(lines):
        line = lines[place].strip()
        if place in openings and (size := _header_size(lines, place)):
            below = next(filter(None, map(str.strip, lines[place + size :])), "")
            if below.startswith(">"):
                place, is_quoting = place + size, True
                continue
            if has_message:
                return
        elif line and not (_FIELD.match(line) or _RULE.fullmatch(line) or line[0] == ">"):
            has_message = True
        if not (is_quoting and line.startswith(">")):
            yield lines[place]
        place += 1


def _header_size(lines: list[str], place: int) -> int:
    """How many lines here introduce a quoted e-mail, as in "On 3 May 2025, Ann wrote:"."""
    line = lines[place].strip()
    if not 0 < len(line) <= _LONGEST_HEADER:
        return 0
    is_field = _FIELD.match(line)
    if not (is_field or line[-1] in ":：-_" or _DATE.search(line)):
        return 0
    block = [x.strip()[:_LONGEST_HEADER] for x in lines[place : place + _HEADER_LINES]]
    n_fields = sum(bool(_FIELD.match(x)) for x in block) if is_field else 0
    found = n_fields > 1 and _wordings().header.match("\n".join(block))
    if found and (n_fields == _HEADER_LINES or "@" in found[0]):
        return 1
    if _RULE.fullmatch(line):
        return int(bool(_wordings().header.fullmatch(line)) or _precedes_fields(lines, place))
    if line.endswith((":", "：")):
        is_dated = _DATE.search(line)
        if is_dated and (_SENDER.search(line) or _wordings().header.fullmatch(line)):
            return 1
        if not line.endswith((" wrote:", " writes:")) or "".join(block[1:])[:1] != ">":
            return 0
        # In a forum, the writer picks a quotation and answers below it. It gives the subject.
        below = filter(None, map(str.strip, lines[place + 1 :]))
        own = next((x for x in below if not x.startswith(">")), None)
        return int(own is None or _is_device(own) or bool(_wordings().sign_off.fullmatch(own)))
    wrapped = " ".join(block[:2])
    is_wrapped = wrapped.endswith(":") and "@" in wrapped and _DATE.search(line)
    return 2 if is_wrapped and _wordings().header.fullmatch(wrapped) else 0


def _precedes_fields(lines: list[str], place: int) -> bool:
    return any(map(_FIELD.match, lines[place + 1 : place + 2])) and bool(
        _header_size(lines, place + 1)
    )


def _unsigned(lines: list[str]) -> list[str]:
    """Drop "Sent from my phone", and a sign-off with the names below it. A postscript stays."""
    first = next((k for k, line in enumerate(lines) if line.strip()), 0)
    start = max(first + 1, len(lines) - _SIGNATURE_LINES)
    wordings, is_signing = _wordings(), False
    if not any(map(wordings.closing.fullmatch, filter(None, map(str.strip, lines[start:])))):
        return lines
    kept, end = lines[:start], [x for x in lines[start:] if not _is_device(x.strip())]
    for k, line in enumerate(end):
        if is_signing and (not line.strip() or _is_name(line.strip())):
            continue
        is_signing = bool(wordings.sign_off.fullmatch(line.strip())) and _is_name(
            next(filter(None, map(str.strip, end[k + 1 :])), "")
        )
        kept += [] if is_signing else [line]
    return kept


def _is_device(line: str) -> bool:
    return len(line) <= _LONGEST_SIGNATURE_LINE and bool(_wordings().sent_from.fullmatch(line))


def _is_name(line: str) -> bool:
    """Tell a name, a title or an address from a sentence, by its capitals and its ending."""
    if not 0 < len(line) <= _LONGEST_SIGNATURE_LINE or re.match(r"(?i)p\.? ?s\b", line):
        return False
    words = line.split()
    if line.endswith(("!", "?", "。")) or (line.endswith(".") and words[-1].islower()):
        return False
    return sum(x.isalpha() and x.islower() for x in words) <= max(1, len(words) // 2)
