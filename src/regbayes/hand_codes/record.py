"""The record of what people said of which documents, and the vote that settles one document.

Files, tables in Python and the workbench all become a `Record`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from regbayes.formats.columns import loosely
from regbayes.hand_codes.labels import AGREED
from regbayes.hand_codes.tones import Tones, tone_column

BULK = "bulk"
HOW = {
    "sample": "drawn at random",
    "unsure": "picked as least sure",
    "second": "second opinion",
    "chosen": "chosen while reading",
    "settled": "settled a disagreement",
    "file": "read from a file",
    BULK: "given to a selection",
}
"""How a document came before its coder, with the words that pages and files use for that."""


def is_blind(how: str) -> bool:
    """Was the document coded without a sight of the model's codes, or of anyone else's?"""
    return how in ("sample", "second", "file")


def is_correction(how: str, coder: str) -> bool:
    """Is it meant to overrule what was said before?"""
    return how in ("chosen", "settled") or loosely(coder) == AGREED


class Judgement(NamedTuple):
    """What one person said of one document at one time."""

    row: int
    """The document's position in the corpus."""
    coder: str
    codes: Mapping[str, bool]
    """Has the document this code? One that was not judged is left out."""
    not_asked: frozenset[str] = frozenset()
    """The codes that the coder could not have answered either way, as one that was added later.

    Such a code may still be in `codes`: a yes to a child is a yes to its parent, but a no to the
    old children says nothing. To count only the yeses would bias a share.
    """
    tones: Mapping[str, str] = MappingProxyType({})
    how: str = "file"
    at: str = ""


class Drawn(NamedTuple):
    """A document that was drawn at random, whether or not it has been coded."""

    row: int
    probability: float
    draw: str
    """Its sheet and its place in the sheet's random order, as `draw_label` writes them."""
    source: str = "The random sample"
    """What a message calls the sheet."""


class Record(NamedTuple):
    judgements: list[Judgement]
    """In the order in which they were made."""
    draws: list[Drawn]

    def by_row(self) -> dict[int, list[Judgement]]:
        """The judgements of each coded document, in the corpus's order, but for those in bulk."""
        found = defaultdict(list)
        for x in (x for x in self.judgements if x.how != BULK):
            found[x.row].append(x)
        return dict(sorted(found.items()))


class Vote(NamedTuple):
    """The codes and tones that the vote settles for one document, and the disputed ones."""

    codes: Mapping[str, float]
    """1, 0, or 0.5 for a tie."""
    tones: Tones
    disputed: list[str]
    """The codes on which, or on whose tone, people differ, with no correction since."""


def vote(judgements: Sequence[Judgement]) -> Vote:
    """Settle each code and tone: by the latest correction, or else by the majority.

    Each coder has one voice, which is their latest answer. A correction stands until the next,
    or until its own coder answers again.
    """
    if len(judgements) == 1:
        return Vote(judgements[0].codes, dict(judgements[0].tones), [])
    voices: dict[str, dict[str, bool | str]] = defaultdict(dict)
    corrections: dict[str, tuple[Judgement, bool | str]] = {}
    for x in judgements:
        coder = loosely(x.coder)
        for question, answer in _answers(x).items():
            last = corrections[question][0] if question in corrections else None
            is_own = last is not None and loosely(last.coder) == coder and x.how != "file"
            if is_own or is_correction(x.how, x.coder):
                corrections[question], voices[question] = (x, answer), {}
            elif answer != "":
                voices[question][coder] = answer

    settled: dict[str, bool | str | None] = {}
    is_split = {}
    for question, own in voices.items():
        counts = Counter(own.values())
        if question in corrections:
            by, settled[question] = corrections[question]
            is_open = by.how != "file" and settled[question] != ""  # a file's rows have no order
            is_split[question] = is_open and bool(counts.keys() - {settled[question]})
        else:
            (first, most), (_, next_most) = [*counts.most_common(2), ("", 0)][:2]
            settled[question], is_split[question] = (
                first if most > next_most else None,
                next_most > 0,
            )
    names = dict.fromkeys(name for x in judgements for name in x.codes)
    codes = {x: 0.5 if settled[x] is None else float(bool(settled[x])) for x in names}
    given = [x for x in names if codes[x] == 1]
    return Vote(
        codes,
        {x: str(tone) for x in given if (tone := settled.get(tone_column(x)))},
        [x for x in names if is_split[x] or (x in given and is_split.get(tone_column(x)))],
    )


def _answers(judgement: Judgement) -> dict[str, bool | str]:
    """List a judgement's answers by code and by tone.

    A form that is saved without a tone takes an earlier tone back. A blank in a file does not.
    """
    given = [x for x, has in judgement.codes.items() if has and judgement.how != "file"]
    tones = {**dict.fromkeys(given, ""), **judgement.tones}
    return {**judgement.codes, **{tone_column(x): tone for x, tone in tones.items()}}
