"""A finished fit, which never changes: the coder, and the topics that are part of its evidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.coding.coder import DocumentCoder
from regbayes.coding.encoding import EncoderRecord, warn_of_unread_rows
from regbayes.coding.rows import CodedRows, CoderInput
from regbayes.coding.scores import Scores
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.predicates import Predicates
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.runtime.batch_warnings import warn_of_batch
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.topics.fit import TopicFit

if TYPE_CHECKING:
    from regbayes.coding.older.format_1 import Format1Coder
    from regbayes.coding.tone.model import ToneModel

EARLIER_RELEASE = (
    "This model was fitted by an earlier release, and gives the codes that it always gave. A new "
    "fit will code better, above all where a text mentions several things."
)


class ScoringTools(NamedTuple):
    """What scoring needs that a fit does not hold."""

    threads: Threads
    progress: Progress
    predicates: Predicates | None
    encoder: Any
    """The estimator's parameter, which may be a function or a folder that has moved."""


@dataclass(frozen=True, eq=False)
class CodingFit:
    """All that a fit learned. Its topics' `verdicts` include those on the rules over codes."""

    topics: TopicFit
    coder: DocumentCoder | Format1Coder | None = None
    """None if the codebook has no concept to code."""
    quality: pd.DataFrame | None = None
    seed_records: pd.DataFrame | None = None
    """The table of seeds.csv. Like `quality`, it is None without hand codes."""
    uncoded_share: float | None = None
    """The share of the coder's training rows to which it gives none of the concepts."""
    model_codes: pd.DataFrame | None = None
    """The table of reliability.csv, where there were any."""

    @property
    def code_names(self) -> list[str]:
        """The columns of codes.csv."""
        return [] if self.coder is None else self.coder.columns

    @property
    def encoder(self) -> EncoderRecord | None:
        return None if self.coder is None else self.coder.encoder

    @property
    def tone(self) -> ToneModel | None:
        return None if self.coder is None else self.coder.tone

    @property
    def found_words(self) -> Mapping[str, Sequence[str]]:
        """The words that were found for concepts without seeds, and as translations of seeds."""
        return self.coder.seeds.found if isinstance(self.coder, DocumentCoder) else {}

    @property
    def is_from_earlier_release(self) -> bool:
        """Was it fitted before texts were coded by their passages?"""
        return self.coder is not None and type(self.coder) is not DocumentCoder

    def score(
        self,
        corpus: PreparedCorpus,
        tools: ScoringTools,
        hand: pd.DataFrame | None = None,
        by_paragraph: bool = False,
    ) -> Scores:
        """Give each row its topic shares and codes. Hand codes in `hand`, indexed by row, win.

        `by_paragraph` gives a rough coding of each paragraph instead, without rules over codes.
        """
        topics, coder = self.topics, self.coder
        atoms, coded = topics.observe(corpus, tools.predicates), None
        shares = topics.shares(atoms, tools.threads)
        if coder is not None:
            if self.encoder is not None and corpus.texts is None:
                raise RegBayesError("This model's encoder reads text, and a count matrix has none.")
            encoder = self.encoder and self.encoder.open(tools.encoder)
            rows = coder_input(topics, coder.concepts, corpus, atoms, shares, encoder, tools)
            if by_paragraph:
                best, about = coder.code_documents(rows)
                coded = CodedRows(coder.concepts, about, atoms.corpus.lengths > 0, best)
            else:
                warn_of_unread_rows(encoder.name if encoder else None, corpus)
                coded = coder.code(rows, hand)
                if self.is_from_earlier_release:
                    warn_of_batch(RegBayesWarning(EARLIER_RELEASE), stacklevel=4)
        if by_paragraph:
            return Scores(topics.topic_names, shares, atoms.corpus.lengths, coded)
        return Scores.of_rows(topics.topic_names, atoms.corpus, shares, coded)


def coder_input(
    topics: TopicFit,
    concepts: Sequence[str],
    corpus: PreparedCorpus,
    atoms: ObservedAtoms,
    shares: Floats,
    encoder: Encoder | None,
    tools: ScoringTools,
) -> CoderInput:
    """Gather what the coder needs of some rows, with the shares of the concepts' topics."""
    by_concept = np.zeros((len(shares), len(concepts)), np.float32)
    topic_of = dict(zip(topics.concept_names, topics.concepts, strict=True))
    for k, name in enumerate(concepts):
        if name in topic_of:
            by_concept[:, k] = shares[:, topic_of[name]] * (atoms.corpus.lengths > 0)
    encode = None
    if encoder is not None:
        encode = partial(encoder.encode, threads=tools.threads, progress=tools.progress)
    stop_words = topics.vocabulary_options.all_stop_words
    return CoderInput(corpus, atoms, topics.vocabulary.words, stop_words, by_concept, encode)
