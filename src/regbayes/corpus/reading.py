"""How raw text is read. A model keeps its own `Reading`, so later releases give it its words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple, TypeAlias

import regex

from regbayes.corpus.cleaning import cleaned
from regbayes.corpus.replies import own_lines
from regbayes.corpus.symbols import is_symbol
from regbayes.corpus.words import normalize

NON_ANSWERS = (
    "n/a", "not applicable", "does not apply", "not available", "nil", "null", "nan", "blank",
    "none", "none at all", "nothing", "nothing else", "nothing really", "nothing to add",
    "nothing at all", "nothing to say", "nothing comes to mind", "can't think of anything",
    "not answered", "no comment", "no comments", "no further comments", "no answer",
    "no response", "no opinion", "no idea", "don't know", "do not know", "I don't know",
    "I do not know", "dk", "idk", "not sure", "unsure", "refused", "prefer not to say",
    "prefer not to answer", "xxx", "-9", "-77", "-88", "-98", "-99", "-999", "deleted", "removed",
    "not provided", "none provided", "not specified", "not stated", "no text",
    "no abstract", "no abstract available", "keine Angabe", "k.A.", "weiß nicht", "nichts",
    "ne sais pas", "je ne sais pas", "rien", "RAS", "no sé", "NS/NC", "nada", "ninguno",
    "sin comentarios", "无", "没有", "不知道", "なし", "特になし", "わからない",
)  # fmt: skip
LATEST = 3
OF_AN_EMAIL = ""
"""Stands, among the lines that were left out, for a quoted reply or a signature."""
_LONGEST_NON_ANSWER = 200  # characters
_DISREGARDED = regex.compile(r"(?!-\d)[^\p{L}\p{M}\p{N}]")  # the sign of -99 counts
_PARAGRAPH = regex.compile(r"\n\s*\n")

Cells: TypeAlias = tuple[str, ...]
"""A row's text, from one column or several."""


class Reading(NamedTuple):
    edition: int = LATEST
    """1 is that of release 0.1, which took texts as they came and knew only runs of letters.
    2 took escaped markup for tags, and left no line out."""
    non_answers: tuple[str, ...] = NON_ANSWERS
    placeholders: tuple[str, ...] = ()
    """Further non-answers, which the corpus's export wrote."""
    repeated_lines: tuple[str, ...] | None = None
    """The `line_key` of each line to leave out. None until a corpus has been seen."""

    @property
    def is_basic(self) -> bool:
        return self.edition == 1

    @property
    def leaves_out(self) -> bool:
        """Does it leave out quoted replies, signatures and repeated lines?"""
        return self.edition > 2 and bool(self.non_answers)

    @property
    def has_to_learn(self) -> bool:
        return self.edition > 2 and self.repeated_lines is None

    def read(self, cells: Cells) -> tuple[str, list[str]]:
        """A row's text as read, with a paragraph for each cell, and what was left out of it."""
        if self.edition < 3:
            text = "\n\n".join(cells)
            return text if self.is_basic else cleaned(text), []
        if len(cells) == 1:
            return self.read_cell(cells[0])
        read = [self.read_cell(x) for x in cells]
        texts = [text for text, _ in read]
        answers = ["" if x.strip() in self.placeholders else x for x in texts]
        left_out = list(dict.fromkeys(line for _, lines in read for line in lines))
        if left_out or answers != texts:
            return "\n\n".join(answers if "".join(answers).strip() else texts), left_out
        return cleaned("\n\n".join(cells), keeps_escaped=True), []

    def read_cell(self, text: str) -> tuple[str, list[str]]:
        text = cleaned(text, keeps_escaped=True)
        if not (self.leaves_out and ("\n" in text or self.repeated_lines)):
            return text, []
        lines = text.split("\n")
        own = own_lines(lines) if len(lines) > 1 else lines
        left_out = [OF_AN_EMAIL] * (len(own) < len(lines))
        if self.repeated_lines:
            repeated = [x for x in own if line_key(x) in self.repeated_lines]
            own = [x for x in own if x not in repeated]
            left_out += dict.fromkeys(" ".join(x.split()) for x in repeated)
        return "\n".join(own).strip() if left_out else text, left_out

    def find_non_answers(self, texts: Sequence[str]) -> set[str]:
        """The texts that are on the list, whatever their case and punctuation, or have no word.

        Several columns are joined as paragraphs, so each paragraph must be a non-answer.
        """
        if not self.non_answers:
            return set()
        written = (*self.non_answers, *self.placeholders)
        listed, most_spaces = {"", *map(bare, written)}, 4 * max(x.count(" ") + 1 for x in written)
        short = {x for x in texts if len(x) <= _LONGEST_NON_ANSWER and x.count(" ") <= most_spaces}
        return {
            text
            for text in short
            if text.strip() and all(bare(x) in listed for x in _paragraphs(text))
        }


BASIC = Reading(1, ())


def line_key(line: str) -> str:
    """Hash a line. A model keeps the hash and not the line, which may name someone."""
    spaced = " ".join(line.split()).encode(errors="replace")
    return blake2b(spaced, digest_size=8).hexdigest()


def _paragraphs(text: str) -> Iterable[str]:
    return _PARAGRAPH.split(text) if "\n" in text else [text]


def bare(text: str) -> str:
    """Reduce a text to its letters and digits. One with an emoji has meaning, and stays whole."""
    return text if is_symbol(text) else _DISREGARDED.sub("", normalize(text))
