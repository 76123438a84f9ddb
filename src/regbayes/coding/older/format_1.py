"""The coder of models that were saved in format 1, kept so that they give the codes they gave.

It has two mixtures of word profiles. `which` chooses among the concepts, and `whether` sets them
against a class for each other topic.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.rows import CodedRows, CoderInput, fixed_codes
from regbayes.coding.saved_arrays import arrays_of, floats, restore_mixture
from regbayes.coding.subject.mixture import Mixture, unit_rows
from regbayes.coding.terms import emphasis, n_terms, word_terms
from regbayes.logic.codebook import Codebook
from regbayes.screening.coverage import seed_tokens
from regbayes.store.saved import Archive
from regbayes.topics.fit import TopicFit

_SEED_EVIDENCE = 3.0  # per log(1 + seed tokens)
_LEAD_FOR_OTHER_TOPICS = 2.0  # in log-odds: some of them are facets of a concept
_SECOND_CONCEPT_SHARE = 0.25


class Format1Coder(NamedTuple):
    codebook: Codebook
    concepts: list[str]
    rarity: Floats
    which: Mixture
    whether: Mixture
    """Its classes are the concepts, then the other topics."""
    encoder: None = None
    tone: None = None

    @classmethod
    def restored(cls, archive: Archive, topics: TopicFit) -> Format1Coder | None:
        concepts, vocabulary = topics.concept_names, topics.vocabulary.words
        if not concepts:
            return None
        size = n_terms(vocabulary)
        return cls(
            topics.codebook,
            concepts,
            floats(archive, "coder/rarity", size),
            restore_mixture(archive, "coder/which", size, len(concepts)),
            restore_mixture(archive, "coder/whether", size, topics.priors.n_topics),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(arrays_of("coder", self))

    @property
    def columns(self) -> list[str]:
        return self.concepts

    def code(self, rows: CoderInput, hand: pd.DataFrame | None = None) -> CodedRows:
        """Code rows. A row that is cut into paragraphs gets the codes of all of them."""
        corpus, (best, about) = rows.atoms.corpus, self.code_documents(rows)
        if corpus.tokens.row is not None:
            about &= (corpus.lengths > 0)[:, None]
            votes = np.eye(about.shape[1])[best] * np.where(about.any(axis=1), 1, 1e-6)[:, None]
            best, about = corpus.by_row(votes).argmax(axis=1), corpus.by_row(1.0 * about) > 0
        has_words = np.bincount(corpus.tokens.document_row, corpus.lengths) > 0
        judged = fixed_codes(hand, self.concepts, len(about))
        given = about if judged is None else np.where(np.isnan(judged), about, judged == 1)
        return CodedRows(self.concepts, given, has_words, best, None, 1.0 * about, about)

    def code_documents(self, rows: CoderInput) -> tuple[Ints, Bools]:
        """Each document's best concept, and the concepts that it is about.

        It is about its best concept unless the other topics explain it better, and about any
        concept that has both a seed and a large share in it.
        """
        hits, shares = self._hits(rows), rows.shares
        features = unit_rows(word_terms(rows.atoms.corpus, rows.vocabulary), self.rarity)
        seeds = _SEED_EVIDENCE * hits
        best = (self.which.scores(features) + seeds).argmax(axis=1)
        scores, documents = self.whether.scores(features), np.arange(len(best))
        others = np.column_stack([scores[:, len(self.concepts) :], np.full(len(best), -np.inf)])
        odds = scores[documents, best] + seeds[documents, best] - logsumexp(others, axis=1)
        about = (hits > 0) & (shares >= _SECOND_CONCEPT_SHARE)
        about[documents, best] |= odds + _LEAD_FOR_OTHER_TOPICS > 0
        return best, about

    def _hits(self, rows: CoderInput) -> Floats:
        """Documents by concepts: log(1 + seed tokens)."""
        corpus, weight = rows.atoms.corpus, emphasis(rows.atoms.corpus)
        in_force = (x for x in self.codebook.concepts if x.name in self.concepts)
        hits = [
            np.bincount(
                corpus.tokens.document[x],
                weight[np.searchsorted(corpus.modelled, x)],
                corpus.n_documents,
            )
            for x in (seed_tokens(concept, self.codebook, rows.atoms) for concept in in_force)
        ]
        return np.log1p(np.column_stack(hits))
