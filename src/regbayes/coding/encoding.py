"""Choose the coder's sentence encoder, and find it again for a saved model."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.corpus.encoders import (
    DEFAULT,
    MULTILINGUAL,
    Encoder,
    open_encoder,
)
from regbayes.corpus.languages import ENGLISH, foreign_rows, is_foreign_to_english
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.tokens import Tokens, from_token_lists
from regbayes.errors import RegBayesError, RegBayesWarning, counted
from regbayes.logic.codebook import Codebook
from regbayes.runtime.batch_warnings import warn_of_batch

AUTO, NONE = "auto", "none"
_MINUTE, _HOUR = 60, 3600
_MOST_SECONDS = 4 * _HOUR  # of one core, past which `auto` takes words alone
_SECONDS_A_PIECE = {DEFAULT: 60e-6, MULTILINGUAL: 120e-6}
"""Timed once on a core of an AMD EPYC, so that "auto" makes the same choice on any machine."""
_PIECES_A_WORD, _PIECES_A_TEXT = 1.25, 2
MOST_WORDS_READ_WHOLE = 50
"""If the median document is no longer, documents are encoded whole as well as in passages."""
# The share of plainly foreign rows. About 5% are then foreign, since short rows do not show it.
_FOREIGN_ROWS = 0.035
_FOREIGN_CODEBOOK = 0.5
_MANY = """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn
mr ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"""
_LANGUAGES = {DEFAULT: ENGLISH, MULTILINGUAL: frozenset(_MANY.split())}
"""The languages that each encoder was trained on, by its model card."""


class EncoderRecord(NamedTuple):
    """The encoder's name and checksum, as a model saves them. A function has no name."""

    name: str | None
    checksum: str

    @classmethod
    def of(cls, encoder: Encoder | None) -> EncoderRecord | None:
        return None if encoder is None else cls(encoder.name, encoder.checksum)

    def open(self, given: Any) -> Encoder:
        """Open the fit's encoder. `given` may say where it is now, or be the function again."""
        if not (given is None or given in (AUTO, NONE)):
            return open_encoder(given, self.checksum)
        if self.name is None:
            raise RegBayesError(
                "This model was fitted with a function as its encoder, which a saved model does "
                "not hold. Give the same one again, with set_params(encoder=...)."
            )
        return open_encoder(self.name, self.checksum)


def described(encoder: EncoderRecord | None) -> str:
    """Name the encoder in a phrase, without a folder's path, which may name its owner."""
    if encoder is None:
        return "from words alone, with no sentence encoder"
    if encoder.name is None:
        return "with a Python function as the sentence encoder"
    name = Path(encoder.name).name if Path(encoder.name).is_absolute() else encoder.name
    return f"with the sentence encoder {name}"


def choose_encoder(
    wanted: Any, tokens: Tokens, language: str, row_lengths: Ints, codebook: Codebook | None = None
) -> tuple[Encoder | None, str]:
    """Open the encoder that was asked for, if any, and say in a sentence what the codes rest on.

    `tokens` may be those of a sample, and `row_lengths` are those of the whole corpus.
    """
    if wanted is None or wanted == NONE:
        return None, ""
    if wanted != AUTO:
        if tokens.sentence is None:
            raise RegBayesError("An encoder reads text, and a count matrix has none.")
        encoder = open_encoder(wanted)
        return encoder, _time_to_encode(encoder.name, row_lengths).strip()
    if tokens.sentence is None:
        return None, "Coding from words alone: a count matrix has no text for an encoder."
    why = why_multilingual(tokens, language, codebook)
    name = MULTILINGUAL if why else DEFAULT
    if (seconds := seconds_to_encode(name, row_lengths)) > _MOST_SECONDS:
        return None, (
            f"Coding from words alone: encoding so much text would take {_on_one_core(seconds)}. "
            f"To do it anyway, give --encoder {name}."
        )
    time = _time_to_encode(name, row_lengths)
    return open_encoder(name), f"Coding with the sentence encoder {name}{why}.{time}"


def seconds_to_encode(name: str, row_lengths: Ints) -> float:
    """Estimate a built-in encoder's time for a fit on one core, with no text repeated or cached."""
    lengths = row_lengths[row_lengths > 0]
    n_readings = 2 if len(lengths) and np.median(lengths) <= MOST_WORDS_READ_WHOLE else 1
    n_pieces = _PIECES_A_WORD * lengths.sum() + _PIECES_A_TEXT * len(lengths)
    return float(n_readings * n_pieces * _SECONDS_A_PIECE[name])


def _time_to_encode(name: str | None, row_lengths: Ints) -> str:
    """Say in a sentence how long encoding takes, or return "" if that is short or unknown."""
    if name not in _SECONDS_A_PIECE or (seconds := seconds_to_encode(name, row_lengths)) < _MINUTE:
        return ""
    return f" Encoding these texts for the first time takes {_on_one_core(seconds)}."


def _on_one_core(seconds: float) -> str:
    unit, size = ("hour", _HOUR) if seconds >= 2 * _HOUR else ("minute", _MINUTE)
    return f"about {counted(round(seconds / size), unit)} on one core, and less on several"


class UnreadRows(RegBayesWarning):
    """A warning that some rows are in a language that the encoder does not know.

    The arguments are the encoder, an example, the number of such rows, and that of all rows.
    """

    def __str__(self) -> str:
        name, example, n_unread, n_rows = self.args
        remedy = "name an encoder that knows the language with --encoder"
        if name == DEFAULT:
            remedy = f"fit with --encoder {MULTILINGUAL}, which knows 50 languages"
        return (
            f"The encoder {name} does not know the language of {counted(n_unread, 'row')} of "
            f"{n_rows:,}, such as {example!r}. Codes may be missing or wrong there. "
            f"Translate such rows, or {remedy}."
        )


def warn_of_unread_rows(encoder_name: str | None, corpus: PreparedCorpus) -> None:
    """Warn of rows that are plainly in a language that a built-in encoder does not know."""
    if encoder_name not in _LANGUAGES or corpus.texts is None:
        return
    rows = np.flatnonzero(foreign_rows(corpus.tokens, _LANGUAGES[encoder_name]))
    if not len(rows):
        return
    text = " ".join(corpus.texts[rows[0]][:1000].split())
    example = text if len(text) <= 60 else f"{text[:57]}..."
    warn_of_batch(UnreadRows(encoder_name, example, len(rows), len(corpus)), stacklevel=2)


def why_multilingual(tokens: Tokens, language: str, codebook: Codebook | None) -> str:
    """Give the reason for the multilingual encoder as a clause, or "" if English is enough."""
    if language not in ("en", "none") or is_foreign_to_english(tokens, _FOREIGN_ROWS):
        return ", since not all the texts are English"
    if codebook is None:
        return ""
    terms = (term for concept in codebook.concepts for term in codebook.terms_in(concept))
    seeds = [term.text for term in terms if not term.excluded]
    examples = [text for texts in codebook.examples.values() for text in texts]
    for texts in (seeds, [*codebook.definitions.values(), *examples]):
        words = list(map((tokens.unstemmed or tokens).words_of, texts))
        read = from_token_lists(words, tokens.reading)
        if is_foreign_to_english(read, _FOREIGN_CODEBOOK):
            return ", since the codebook is not English"
    return ""
