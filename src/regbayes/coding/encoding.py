"""Choose the coder's sentence encoder, and find it again for a saved model."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.corpus.encoders import DEFAULT, Encoder, EncoderUnavailable, open_encoder
from regbayes.corpus.tokens import Tokens
from regbayes.errors import RegBayesError, RegBayesWarning

AUTO, NONE = "auto", "none"
MOST_WORDS_A_TEXT, MOST_WORDS = 70, 3_000_000
"""`auto` takes words alone for texts whose median is longer, or for a larger corpus."""
_MOST_FOREIGN = 0.3  # the share of words with letters that English lacks


class EncoderRecord(NamedTuple):
    """What a model keeps of its encoder. A function has no name."""

    name: str | None
    checksum: str

    def open(self, given: Any) -> Encoder:
        """The encoder of the fit. `given` may say where it is now, or be the function again."""
        if not (given is None or given in (AUTO, NONE)):
            return open_encoder(given, self.checksum)
        if self.name is None:
            raise RegBayesError(
                "This model was fitted with a function as its encoder, which a saved model does "
                "not hold. Give the same one again, with set_params(encoder=...)."
            )
        return open_encoder(self.name, self.checksum)


def choose_encoder(
    wanted: Any, tokens: Tokens, language: str, row_lengths: Ints
) -> tuple[Encoder | None, str]:
    """Open the encoder that was asked for, if any, and say in a sentence what the codes rest on.

    `tokens` may be those of a sample, and `row_lengths` are those of the whole corpus.
    """
    if wanted is None or wanted == NONE:
        return None, ""
    if wanted != AUTO:
        if tokens.sentence is None:
            raise RegBayesError("An encoder reads text, and a count matrix has none.")
        return open_encoder(wanted), ""
    if why := _why_not(tokens, language, row_lengths):
        return None, f"Coding from words alone: {why}"
    try:
        return open_encoder(DEFAULT), f"Coding with the sentence encoder {DEFAULT}."
    except EncoderUnavailable as error:
        message = f"Coding from words alone, which is less accurate on short texts. {error}"
        warnings.warn(message, RegBayesWarning, stacklevel=2)
        return None, ""


def _why_not(tokens: Tokens, language: str, row_lengths: Ints) -> str:
    if tokens.sentence is None:
        return "a count matrix has no text for an encoder."
    is_foreign = np.array([not word.isascii() for word in tokens.lexicon], dtype=bool)
    if language not in ("en", "none") or is_foreign[tokens.word].mean() > _MOST_FOREIGN:
        return "the default encoder knows only English. Name another with --encoder."
    if np.median(row_lengths[row_lengths > 0]) > MOST_WORDS_A_TEXT:
        return "the texts are long, and an encoder would add little."
    if row_lengths.sum() > MOST_WORDS:
        return f"encoding so much text is slow. To do it anyway, give --encoder {DEFAULT}."
    return ""
