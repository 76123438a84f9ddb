"""The form for the whole codebook's options: codes per document, the Other code, and tone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from regbayes.errors import RegBayesError
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.workbench import code_edits as edits
from regbayes.workbench.editing import checked_words, show_words
from regbayes.workbench.other_code import set_other
from regbayes.workbench.rule_text import RuleText
from regbayes.workbench.versions import parsed

_LIMITS = {x.kind: x for x in (s.ExactlyOne, s.AtMostOne)}
_TONES = ("praise", "complaint", "neutral")


class OptionsForm(NamedTuple):
    limit: str = ""
    """ "exactly_one", "at_most_one", or blank for any number of codes."""
    other: str = ""
    tone: str = ""
    """ "all", "some", or blank for none."""
    praise: str = ""
    complaint: str = ""
    neutral: str = ""
    toned: Sequence[str] = ()

    @classmethod
    def of(cls, codebook: Codebook) -> OptionsForm:
        limits = {x.kind for x in codebook.statements if is_limit(x)}
        tones = [x for x in codebook.statements if isinstance(x, s.Tone)]
        words = {
            tone: show_words([y for x in _general(codebook.statements, tone) for y in x.words])
            for tone in _TONES
        }
        return cls(
            next((x for x in _LIMITS if x in limits), ""),
            codebook.otherwise or "",
            "" if not tones else "some" if all(x.codes for x in tones) else "all",
            toned=codebook.toned,
            **words,
        )


def is_limit(statement: s.Statement) -> bool:
    """Is it a limit on the number of all the codes, which this form shows?"""
    return isinstance(statement, s.Frame) and not statement.codes


def with_options(text: str, form: OptionsForm) -> str:
    """Rewrite the lines of the options that differ from the text's."""
    codebook, lines = parsed(text), RuleText(text)
    old = OptionsForm.of(codebook)
    if form.limit != old.limit:
        limit = [_LIMITS[form.limit]()] if form.limit in _LIMITS else []
        lines.swap(list(filter(is_limit, lines)), limit)
    toned = [x.name for x in codebook.concepts if x.name in form.toned and form.tone == "some"]
    if form.tone == "some" and not toned:
        raise RegBayesError("Tick the codes that should have a tone.")
    if form.tone != old.tone or (toned and toned != list(old.toned)):
        lines.swap(edits.find(lines, s.Tone), [s.Tone(toned)] if form.tone else [])
    for tone in (x for x in _TONES if form.tone and getattr(form, x) != getattr(old, x)):
        words = checked_words(getattr(form, tone), codebook)
        lines.swap(_general(list(lines), tone), [s.ToneWords(tone, words)] if words else [])
    set_other(lines, form.other)
    return edits.finished(lines)


def _general(statements: Sequence[s.Statement], tone: str) -> list[s.ToneWords]:
    """The lists of words that have this tone whatever they are said of."""
    return [x for x in statements if isinstance(x, s.ToneWords) and x.tone == tone and not x.codes]
