"""The coder of models that were saved in format 2, kept so that they give the codes they gave.

A document has a code if that is its main subject, or if a clause with one of its seeds is about
it. Its clauses are not today's passages, which serve only for its quotes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from regbayes._types import Floats, Ints
from regbayes.coding.coder import Decided, DocumentCoder
from regbayes.coding.explanation import telling_tokens
from regbayes.coding.hand.head import HandCodeHead, HeadInput
from regbayes.coding.located import Located
from regbayes.coding.passages import JOINING_WORDS, Passages
from regbayes.coding.rows import CoderInput
from regbayes.coding.scorer import ScoredRows
from regbayes.coding.seeds import SeedEvidence
from regbayes.coding.subject.chances import Subject, constants_for, not_vetoed, read_subject
from regbayes.coding.subject.evidence import SubjectModel
from regbayes.coding.tone.attention import ToneCells
from regbayes.constraints.matching import Matcher
from regbayes.corpus.tokens import Tokens

_MENTION = (
    (-3.91, 2.37, 0.5, 1.55, -0.29, 1.42, 0.32, 0.57),
    (-4.83, 1.99, 0.95, 2.15, -0.84, 0.84, 0.3, 0.07),
    (-1.22, 0.73, 0.0, 0.0, 0.18, -1.17, 0.04, 0.32),
)
"""A constant, and weights of the features of `_find_mentions`, and of the logarithms of the
concept's probability and of its topic's share."""
_WITH_SEED, _WITHOUT_SEED = 2.0, -12.0  # log-odds, by which passages are chosen for quotes


class Format2Scorer(NamedTuple):
    subject: SubjectModel
    head: HandCodeHead | None

    def score(self, rows: CoderInput, seeds: SeedEvidence) -> ScoredRows:
        subject = self._read(rows, seeds).by_row(rows)
        found = subject.chances
        if self.head is not None:
            found, _ = self.head.predict(HeadInput.of(rows.corpus, subject, found, None))
        log_odds = np.full((len(rows.passages), found.shape[1]), _WITHOUT_SEED, np.float32)
        log_odds[rows.passages.of_token[seeds.hits.token], seeds.hits.concept] = _WITH_SEED
        return ScoredRows(found, found, log_odds)

    def score_documents(self, rows: CoderInput, seeds: SeedEvidence) -> tuple[Floats, Floats]:
        found = self._read(rows, seeds).chances
        return found, found

    def _read(self, rows: CoderInput, seeds: SeedEvidence) -> Subject:
        subject = read_subject(self.subject, rows, seeds)
        cells, features = _find_mentions(seeds, subject.scores)
        clues = [*features.T, np.log(np.maximum(subject.best[cells], 0.01))]
        share = np.where(rows.shares[cells] > 0, rows.shares[cells], clues[0] ** 2)
        clues.append(np.log(np.maximum(share, 0.01)))
        constant, *weights = constants_for(self.subject, _MENTION)
        mentioned = expit(constant + sum(w * x for w, x in zip(weights, clues, strict=True)))
        subject.chances[cells] += (not_vetoed(seeds)[cells] - subject.chances[cells]) * mentioned
        return subject


class Format2Coder(DocumentCoder):
    def tone_cells(self, decided: Decided, located: Located) -> ToneCells:
        """Find each code's clauses as format 2 did, for its tone.

        The stretches between commas, "and" and "but" are joined until each has a subject.
        """
        from regbayes.coding.tone.cues import PLAIN

        cells, (rows, seeds, *_) = super().tone_cells(decided, located), decided
        tokens, matcher = rows.corpus.tokens, Matcher(rows.corpus.tokens)
        assert self.tone is not None and tokens.sentence is not None
        words = self.tone.words
        usual = words.usual_kinds(matcher)
        _, stretch = words.split_at_contrasts(matcher, usual, _stretches(seeds.atoms.tokens))
        own_cell, own_token = self._evidence(decided, cells)
        is_subject = np.zeros(len(tokens), bool)
        is_subject[seeds.atoms.corpus.modelled] = True
        is_subject &= words.cues(matcher, usual, stretch, None).kind == PLAIN
        is_subject[own_token] = True

        first = np.flatnonzero(np.diff(stretch, prepend=-1))
        sentence, full = tokens.sentence[first], np.flatnonzero(np.bincount(stretch, is_subject))
        opens = np.diff(sentence, prepend=-1) > 0
        opens[full[1:][np.diff(sentence[full]) == 0]] = True
        clauses = Passages(rows.corpus, first[opens])
        own = own_cell, clauses.of_token[own_token]
        return ToneCells(clauses, stretch, cells.row, cells.concept, *own)

    def _evidence(self, decided: Decided, cells: ToneCells) -> tuple[Ints, Ints]:
        """Pair each given code with its seed tokens or, if it has none, its most telling token."""
        tokens, hits, n_concepts = (
            decided.rows.corpus.tokens,
            decided.seeds.hits,
            len(self.concepts),
        )
        row = tokens.document_row[tokens.document]
        start, stop = (np.searchsorted(row, cells.row, side) for side in ("left", "right"))
        telling = telling_tokens(self.scorer.subject, decided.rows, start, stop, cells.concept)
        of_cells = cells.row * n_concepts + cells.concept
        of_hits = row[hits.token] * n_concepts + hits.concept
        is_given = np.isin(of_hits, of_cells)
        seedless = np.flatnonzero(~np.isin(of_cells, of_hits) & (telling >= 0))
        cell = np.append(np.searchsorted(of_cells, of_hits[is_given]), seedless)
        return cell, np.append(hits.token[is_given], telling[seedless])

    def _top_concepts(self, decided: Decided, judged: Floats | None) -> Ints:
        rows, given, n_concepts = decided.rows, decided.given, len(self.concepts)
        rank = given.probabilities[:, :n_concepts] + 1e-6 * decided.scored.probabilities
        if rows.atoms.tokens.row is not None:  # of two sure codes, the one with more of the text
            rank *= 1 + rows.atoms.corpus.by_row(rows.shares)
        return (rank + 3 * given.codes[:, :n_concepts]).argmax(axis=1)


def _stretches(tokens: Tokens) -> Ints:
    """Number each token's stretch. A sentence is cut at punctuation, "and" and "but"."""
    if tokens.sentence is None or tokens.start is None or tokens.end is None:
        return tokens.document
    opens = np.diff(tokens.sentence, prepend=-1) > 0
    opens[1:] |= tokens.start[1:] - tokens.end[:-1] > 1
    opens[tokens.occurrences(JOINING_WORDS)] = True
    return np.cumsum(opens) - 1


def _find_mentions(seeds: SeedEvidence, scores: Floats) -> tuple[tuple[Ints, Ints], Floats]:
    """Find the pairs of a document and a concept that have a seed hit, and compute their features.

    Those are the hits' share of their clause, whether the concept is the best of those hit in a
    clause, how far the seed is the concept's alone, the log of the document's length, and the log
    of the number of concepts that are the best in one of its clauses.
    """
    corpus, hits, n_concepts = seeds.atoms.corpus, seeds.hits, scores.shape[1]
    clauses, document = _stretches(corpus.tokens), corpus.tokens.document[hits.token]
    _, clause = np.unique(clauses[hits.token], return_inverse=True)
    _, pair = np.unique(clause * n_concepts + hits.concept, return_inverse=True)
    _, token, n_sharing = np.unique(hits.token, return_inverse=True, return_counts=True)
    clause_length = np.bincount(clauses[corpus.modelled])[clauses[hits.token]]
    score, leading = scores[document, hits.concept], np.full(len(clause), -np.inf)
    np.maximum.at(leading, clause, score)
    by_hit = np.column_stack(
        [
            np.sqrt(np.minimum(np.bincount(pair, hits.weight)[pair] / clause_length, 1)),
            (score >= leading[clause]) * hits.weight,
            hits.weight / n_sharing[token],
            np.log(np.maximum(corpus.lengths[document], 8) / 8),
        ]
    )
    cells, cell = np.unique(document.astype(int) * n_concepts + hits.concept, return_inverse=True)
    features = np.zeros((len(cells), by_hit.shape[1]))
    np.maximum.at(features, cell, by_hit)
    document, concept = np.divmod(cells, n_concepts)
    n_leading = np.bincount(document, features[:, 1])[document]
    return (document, concept), np.column_stack([features, np.log(np.maximum(n_leading, 1))])
