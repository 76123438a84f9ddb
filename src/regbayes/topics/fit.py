"""A finished topic fit, which never changes, and how it scores documents."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from regbayes._types import Floats
from regbayes.coding.coder import DocumentCoder
from regbayes.coding.format_1 import Format1Coder
from regbayes.coding.rows import CodedRows, CoderInput, document_texts
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.contract import Constraint
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.predicates import Predicates
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.weights import FixedWeight
from regbayes.constraints.witnesses import batched
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import Reading
from regbayes.errors import RegBayesError
from regbayes.formats.beliefs import Beliefs
from regbayes.inference.fold_in import fold_in
from regbayes.inference.loop import History
from regbayes.inference.state import Priors
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Formula
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import Vocabulary, VocabularyOptions, stemmer_of
from regbayes.topics.scores import Scores

if TYPE_CHECKING:
    from regbayes.coding.tone.model import ToneModel


class FrozenRule(NamedTuple):
    """A formula with the weight that the fit ended on."""

    name: str
    formula: Formula
    weight: float
    target: float
    scale: float
    sums: dict[str, Floats]

    @classmethod
    def of(cls, name: str, formula: Formula, rule: CompiledRule) -> FrozenRule:
        weight = rule.weight
        return cls(name, formula, weight.value, weight.target, weight.scale, rule.saved_sums())

    def compile(self, compiler: Compiler) -> CompiledRule:
        weight = FixedWeight(self.target, tolerance=0, value=self.weight)
        rule = compiler.compile(self.name, self.formula, weight, self.sums)
        weight.scale = self.scale
        return rule


class ScoringTools(NamedTuple):
    """What scoring needs that a fit does not hold."""

    threads: Threads
    progress: Progress
    predicates: Predicates | None
    encoder: Any
    """The estimator's parameter, which may be a function or a folder that has moved."""


@dataclass(frozen=True, eq=False)
class TopicFit:
    """All that a fit learned. `observe` reads rows on its vocabulary, and `score` scores them."""

    codebook: Codebook
    beliefs: Beliefs
    """Those that raters gave in place of the codebook's own."""
    priors: Priors
    vocabulary: Vocabulary
    vocabulary_options: VocabularyOptions
    """With the language and the minimum count that were chosen."""
    needs_tokenizer: bool
    """Was the text cut by the user's own function?"""
    reading: Reading
    topic_names: list[str]
    topic_word: Floats
    topic_sizes: Floats
    """The tokens in each topic, which say how much further documents may move it."""
    topic_shares: Floats
    rules: list[FrozenRule]
    verdicts: pd.DataFrame
    unformed: list[str]
    """The concepts whose topic did not form around their seeds."""
    history: History
    coder: DocumentCoder | Format1Coder | None = None
    quality: pd.DataFrame | None = None
    seed_records: pd.DataFrame | None = None
    """Like `quality`, only where there were hand codes."""
    uncoded_share: float | None = None
    """Of the rows that taught the coder, those that it gives none of the concepts."""

    @property
    def concepts(self) -> list[int]:
        """The positions of the topics that are concepts whose words are in force."""
        names = {concept.name for concept in self.codebook.concepts}
        return [k for k, name in enumerate(self.topic_names) if name in names]

    @property
    def concept_names(self) -> list[str]:
        return [self.topic_names[k] for k in self.concepts]

    @property
    def code_names(self) -> list[str]:
        """The columns of codes.csv."""
        return (
            self.coder.rules.columns
            if isinstance(self.coder, DocumentCoder)
            else self.concept_names
        )

    @property
    def tone(self) -> ToneModel | None:
        return self.coder.tone if isinstance(self.coder, DocumentCoder) else None

    def observe(self, corpus: PreparedCorpus, predicates: Predicates | None) -> ObservedAtoms:
        """What the model and the rules see of these rows."""
        language, stop_words, _, stem = self.vocabulary_options
        form_of = stemmer_of(language, stop_words, self.vocabulary.words).form_of if stem else None
        return self.vocabulary._replace(form_of=form_of).observe(corpus, predicates)

    def constraints(self, atoms: ObservedAtoms) -> list[Constraint]:
        """The frozen rules, compiled on these documents."""
        compiler = Compiler(self.codebook, atoms, self.priors.n_topics, may_sample=False)
        rules = (rule.compile(compiler) for rule in self.rules)
        return batched([rule for rule in rules if rule.private is None or len(rule.private)])

    def shares(self, atoms: ObservedAtoms, threads: Threads) -> Floats:
        """The topic shares of each document: a row, or one of its paragraphs."""
        return fold_in(atoms.corpus, self.topic_word, self.priors, self.constraints(atoms), threads)

    def coder_input(
        self,
        corpus: PreparedCorpus,
        atoms: ObservedAtoms,
        shares: Floats,
        encoder: Encoder | None,
        threads: Threads,
        progress: Progress,
    ) -> CoderInput:
        by_name = {self.topic_names[k]: shares[:, k] for k in self.concepts}
        if encoder is None:
            return CoderInput(corpus, atoms, by_name)
        encode = partial(encoder.encode, threads=threads, progress=progress)
        return CoderInput(corpus, atoms, by_name, encode(document_texts(corpus)), encode)

    def score(
        self,
        corpus: PreparedCorpus,
        tools: ScoringTools,
        hand: pd.DataFrame | None = None,
        by_paragraph: bool = False,
    ) -> Scores:
        """Each row's shares and codes. `hand` has hand codes, indexed by row, and those win.

        `by_paragraph` gives a rough coding of each paragraph instead, without rules over codes.
        """
        atoms, coded = self.observe(corpus, tools.predicates), None
        shares = self.shares(atoms, tools.threads)
        if self.coder is not None:
            record = self.coder.encoder if isinstance(self.coder, DocumentCoder) else None
            if record is not None and corpus.texts is None:
                raise RegBayesError("This model's encoder reads text, and a count matrix has none.")
            encoder = record and record.open(tools.encoder)
            rows = self.coder_input(corpus, atoms, shares, encoder, tools.threads, tools.progress)
            if by_paragraph:
                best, about = self.coder.code_documents(rows)
                coded = CodedRows(self.coder.concepts, about, atoms.corpus.lengths > 0, best)
            else:
                coded = self.coder.code(rows, hand)
        if by_paragraph:
            return Scores(self.topic_names, shares, atoms.corpus.lengths, coded)
        return Scores.of_rows(self.topic_names, atoms.corpus, shares, coded)
