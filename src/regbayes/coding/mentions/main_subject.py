"""The evidence of what a passage's whole text is about, which its topic shares help to tell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.coding.algebra import exact_product
from regbayes.coding.mentions.source import Features, Texts


class MainSubject(NamedTuple):
    """Features from the main subject of the passage's text:

    - `subject`: the log-probability that the concept is the main subject, shared out among the
      text's passages, so that it counts most in a text that says one thing.
    - `rival`: the probability that the main subject is another concept, much like this one.
    - `length`: the logarithm of the text's number of passages.
    """

    alike: Floats
    """How alike each two concepts are, from 0 to 1."""

    def features(self, texts: Texts, blocks: Sequence[slice]) -> Iterator[Features]:
        passages, rival = texts.rows.passages, exact_product(texts.subject, self.alike)
        n_passages = np.diff(passages.row_start).astype(np.float32)[passages.row, None]
        for block in blocks:
            document = passages.document[block]
            yield {
                "subject": np.log(texts.subject[document] + 0.02) / n_passages[block],
                "rival": rival[document],
                "length": np.log(n_passages[block]),
            }
