"""Sentence encoders, which turn a text into a vector on the user's machine."""

from regbayes.corpus.encoders.encoder import Encoder, open_encoder
from regbayes.corpus.encoders.model import EncoderUnavailable
from regbayes.corpus.encoders.pinned import DEFAULT, MULTILINGUAL

__all__ = ["DEFAULT", "MULTILINGUAL", "Encoder", "EncoderUnavailable", "open_encoder"]
