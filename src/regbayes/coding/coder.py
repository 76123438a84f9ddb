"""The coder: a posterior over each row's codes, which the codebook's rules constrain.

    q(y) ∝ exp(s·y + Σ_r μ_r φ_r(row, y))    over the y that the frames and hard rules allow

s comes from the scorer. It is frozen, like the weights μ, so a row's codes never depend on the
other rows of its batch.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.explanation import explain, with_copies, with_model_codes
from regbayes.coding.located import Located, locate, passage_table
from regbayes.coding.model_codes.sources import FOLDS, Sources, known_to, label_arrays
from regbayes.coding.non_answers import CodedNonAnswers
from regbayes.coding.passages import clause_openings
from regbayes.coding.rows import CodedRows, CoderInput, fixed_codes, has_text
from regbayes.coding.scorer import ScoredRows, Scorer, allows_one_concept
from regbayes.coding.seeds import SeedEvidence, SeedRules
from regbayes.coding.terms import hashes
from regbayes.coding.tone.attention import ToneCells
from regbayes.constraints.documents.columns import CodeColumns
from regbayes.constraints.documents.rules import CodePosterior, CodeRules
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.logic.codebook import Codebook

if TYPE_CHECKING:
    from regbayes.coding.tone.model import ToneModel

LEAN = 0.85
"""Log-odds in favour of giving a code. A code that no rule touches is given from a probability of
0.3, since a threshold of one half loses more in recall than it gains in precision."""
_LEAST = 1e-6
_SLIP = 0.01
"""The chance that a copy of a hand-coded text should be coded otherwise."""


class HandCodedTexts(NamedTuple):
    """The hand-coded texts' probabilities, each from a head that never saw its hand codes."""

    keys: Ints
    """The texts' hashes, ascending."""
    probabilities: Floats
    hand: Ints | None = None
    """Their hand codes, if those serve copies: 1, 0, or -1 if not judged or judged both ways."""

    def left_out(self, found: Floats, keys: Ints) -> Floats:
        """`found`, but with our probabilities for the rows whose hashes are of hand-coded texts."""
        if not (is_seen := np.isin(keys, self.keys)).any():
            return found
        found = found.copy()
        found[is_seen] = self.probabilities[self.keys.searchsorted(keys[is_seen])]
        return found

    def of_copies(self, keys: Ints) -> Ints | None:
        """Rows by concepts: the hand codes of each row's text, if any row has such a text."""
        if self.hand is None or not (is_seen := np.isin(keys, self.keys)).any():
            return None
        place = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(is_seen[:, None], self.hand[place], np.int8(-1))


class Decided(NamedTuple):
    """Some rows' codes, with what is needed to find their passages and reasons."""

    rows: CoderInput
    seeds: SeedEvidence
    scored: ScoredRows
    hand: pd.DataFrame | None
    given: CodePosterior
    unseen: CodePosterior
    """As a coder would give them that never saw the row's own hand codes."""
    is_coded: Bools
    copied: Ints | None
    """The hand codes that rows took from copies of their texts."""


@dataclass(frozen=True, eq=False)
class DocumentCoder:
    seeds: SeedRules
    encoder: EncoderRecord | None
    scorer: Scorer
    rules: CodeRules
    held_out: HandCodedTexts | None = None
    non_answers: CodedNonAnswers | None = None
    tone: ToneModel | None = None
    sources: Sources | None = None

    @property
    def concepts(self) -> list[str]:
        return list(self.seeds.concepts)

    @property
    def columns(self) -> list[str]:
        return self.rules.columns

    def code(self, rows: CoderInput, hand: pd.DataFrame | None = None) -> CodedRows:
        """Code rows. `hand` has the concepts' hand codes, indexed by row, and those win."""
        seeds = self.seeds.find(rows.atoms)
        return self.coded(self.decide(rows, seeds, self.scorer.score(rows, seeds), hand))

    def code_documents(self, rows: CoderInput) -> tuple[Ints, Bools]:
        """Each document's best concept and its likely ones, before hand codes and rules."""
        found, subject = self.scorer.score_documents(rows, self.seeds.find(rows.atoms))
        return subject.argmax(axis=1), found > 0.5

    def decide(
        self, rows: CoderInput, seeds: SeedEvidence, scored: ScoredRows, hand: pd.DataFrame | None
    ) -> Decided:
        """Apply the rules and the hand codes to the scorer's probabilities."""
        codebook, found = self.seeds.codebook, scored.probabilities
        judged, is_coded = fixed_codes(hand, self.concepts, len(found)), has_text(rows.corpus)
        if self.non_answers is not None:
            answered, probabilities = self.non_answers.find(rows.corpus)
            found = found.copy()
            found[answered], is_coded[answered] = probabilities, True
        keys, left_out, copied = cache(lambda: row_hashes(rows.corpus)), found, None
        if self.held_out is not None:
            left_out = self.held_out.left_out(found, keys())
            copied = self.held_out.of_copies(keys())
        labels = known_to(self.sources, label_arrays(hand, self.concepts, len(found)))
        if self.sources is not None:
            left_out = self.sources.moved(left_out, labels, scored.taught, keys() % FOLDS)
            found = self.sources.moved(found, labels, scored.taught)
        if copied is not None:
            found = np.where(copied < 0, found, np.clip(copied, _SLIP, 1 - _SLIP)).astype(
                found.dtype
            )
        scores = natural_parameters(found, codebook, self.concepts)
        given = unseen = self.rules.apply(rows.atoms, scores, LEAN, judged)
        if judged is not None or left_out is not found:
            scores = natural_parameters(left_out, codebook, self.concepts)
            unseen = self.rules.apply(rows.atoms, scores, LEAN)
        if judged is not None:
            is_coded |= (judged == 1).any(axis=1)
        scored = scored._replace(probabilities=found)
        return Decided(rows, seeds, scored, hand, given, unseen, is_coded, copied)

    def coded(self, decided: Decided) -> CodedRows:
        """The results, with tones. Passages and reasons are worked out if they are asked for."""
        rows, seeds, scored, hand, given, unseen, is_coded, copied = decided
        judged = fixed_codes(hand, self.concepts, len(is_coded))
        located = cache(lambda: locate(rows.passages, scored.log_odds, given, is_coded))
        tones = self.tone and self.tone.judge(rows, self.tone_cells(decided, located()), hand)

        def reasons() -> pd.DataFrame:
            known = seeds, given, located(), is_coded, judged
            table = explain(self.seeds, self.scorer.subject, rows, *known)
            if copied is not None:
                table = with_copies(table, copied, self.concepts)
            if self.sources is None:
                return table
            labels = known_to(self.sources, label_arrays(hand, self.concepts, len(is_coded)))
            return with_model_codes(table, self.sources, labels, self.concepts)

        def passages() -> pd.DataFrame:
            if rows.corpus.texts is None:
                raise RegBayesError("Passages are parts of a text, and a count matrix has none.")
            own = None if tones is None else self._passage_tones(decided, located(), tones)
            columns = CodeColumns(self.seeds.codebook, self.concepts)
            return passage_table(rows.passages, located(), own, columns, given, is_coded)

        return CodedRows(
            self.columns,
            given.codes,
            is_coded,
            self._top_concepts(decided, judged),
            given.probabilities,
            unseen.probabilities,
            unseen.codes,
            reasons,
            passages,
            tones,
            [x for x in self.concepts if x in self.seeds.codebook.toned] if self.tone else (),
        )

    def tone_cells(self, decided: Decided, located: Located) -> ToneCells:
        """Every given concept, with its own passages."""
        passages, n_concepts = decided.rows.passages, len(self.concepts)
        if passages.corpus.texts is None:
            raise RegBayesError("Tone is read from text, and a count matrix has none.")
        row, concept = np.nonzero(decided.given.codes[:, :n_concepts] & decided.is_coded[:, None])
        own = passages.row[located.passage] * n_concepts + located.concept
        own_cell = np.searchsorted(row * n_concepts + concept, own)
        opens = clause_openings(passages.corpus)
        opens[passages.first] = True
        return ToneCells(passages, np.cumsum(opens) - 1, row, concept, own_cell, located.passage)

    def _passage_tones(self, decided: Decided, located: Located, tones: pd.DataFrame) -> np.ndarray:
        """The tone of each of `located`: its code's or, if that has several passages, its own."""
        assert self.tone is not None
        cells, passages = DocumentCoder.tone_cells(self, decided, located), decided.rows.passages
        is_toned = np.isin(self.concepts, self.seeds.codebook.toned)
        by_cell = np.full(len(cells.row), "", object)
        by_cell[is_toned[cells.concept]] = tones.tone
        found = by_cell[cells.own_cell]
        is_apart = (np.bincount(cells.own_cell)[cells.own_cell] > 1) & is_toned[located.concept]
        each = cells._replace(
            row=passages.row[located.passage],
            concept=located.concept,
            own_cell=np.arange(len(found)),
            sentence=passages.sentence[located.passage],
        )
        found[is_apart] = self.tone.judge(decided.rows, each, decided.hand, is_apart).tone
        return found

    def _top_concepts(self, decided: Decided, judged: Floats | None) -> Ints:
        """Each row's main subject, unless a rule or a hand code says otherwise."""
        scored, given, n_concepts = decided.scored, decided.given, len(self.concepts)
        has = given.codes[:, :n_concepts]
        is_sure = np.zeros_like(has) if judged is None else judged == 1
        for row, k in given.reasons:
            is_sure[row, k : k + 1] = True
        is_sure[~has_text(decided.rows.corpus)] = True
        is_sure |= allows_one_concept(self.seeds.codebook, self.concepts)
        is_likely, after = scored.probabilities > expit(-LEAN), given.probabilities[:, :n_concepts]
        is_refused = ~has & (is_likely | (after == 0))
        return (scored.subject + 2 * (is_sure & has) - 2 * is_refused).argmax(axis=1)


def natural_parameters(probabilities: Floats, codebook: Codebook, concepts: list[str]) -> Floats:
    """The s under which the codes have these probabilities, as far as the frames allow.

    A free code has its log-odds. Within a frame, each is set against "none of them".
    """
    probabilities = np.clip(probabilities, _LEAST, 1 - _LEAST, dtype=float)
    scores, place = logit(probabilities), {name: k for k, name in enumerate(concepts)}
    for frame in codebook.frames:
        members = [place.pop(name) for name in frame.codes if name in place]
        own = np.ascontiguousarray(probabilities[:, members])
        none = np.maximum(1 - own.sum(axis=1), 0.1 * (1 - own).prod(axis=1))
        scores[:, members] = np.log(own / (none[:, None] + 1e-12))
    return scores


def row_hashes(corpus: PreparedCorpus) -> Ints:
    """A hash of each row's text or, for a count matrix, of its words."""
    if corpus.texts is not None:
        return hashes(corpus.texts)
    tokens, sums = corpus.tokens, np.zeros(len(corpus), np.int64)
    np.add.at(sums, tokens.document, hashes(tokens.lexicon)[tokens.word])
    return sums
