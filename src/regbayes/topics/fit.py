"""A finished topic fit, which never changes, and how it scores documents."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from regbayes._types import Floats
from regbayes.constraints.batching import batched
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.contract import Constraint
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.predicates import Predicates
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.weights import FixedWeight
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import Reading
from regbayes.formats.beliefs import Beliefs
from regbayes.inference.fold_in import fold_in, word_factors
from regbayes.inference.loop import History
from regbayes.inference.state import Priors
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Formula
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import Vocabulary, VocabularyOptions, stemmer_of
from regbayes.topics.rules_on_rows import RulesOnRows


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


@dataclass(frozen=True, eq=False)
class TopicFit:
    """All that a topic fit learned. `observe` reads rows on its vocabulary, for `shares`."""

    codebook: Codebook
    beliefs: Beliefs
    """The beliefs that raters gave in place of the codebook's own."""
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

    @property
    def concepts(self) -> list[int]:
        """The positions of the topics that are concepts whose words are in force."""
        names = {concept.name for concept in self.codebook.concepts}
        return [k for k, name in enumerate(self.topic_names) if name in names]

    @property
    def concept_names(self) -> list[str]:
        return [self.topic_names[k] for k in self.concepts]

    def observe(self, corpus: PreparedCorpus, predicates: Predicates | None) -> ObservedAtoms:
        """Read rows on the fit's vocabulary, as the model and the rules see them."""
        language, stop_words, _, stem = self.vocabulary_options
        form_of = stemmer_of(language, stop_words, self.vocabulary.words).form_of if stem else None
        return self.vocabulary._replace(form_of=form_of).observe(corpus, predicates)

    def constraints(self, atoms: ObservedAtoms) -> list[Constraint]:
        """The frozen rules, compiled on these documents."""
        compiler = Compiler(self.codebook, atoms, self.priors.n_topics, may_sample=False)
        rules = self._rules_on_rows.compiled(compiler)
        return batched([rule for rule in rules if rule.private is None or len(rule.private)])

    @cached_property
    def _rules_on_rows(self) -> RulesOnRows:
        return RulesOnRows(self.rules, self.codebook)

    @cached_property
    def _word_factor(self) -> Floats:
        return word_factors(self.topic_word)

    def shares(self, atoms: ObservedAtoms, threads: Threads) -> Floats:
        """The topic shares of each document: a row, or one of its paragraphs."""
        constraints = self.constraints(atoms)
        return fold_in(atoms.corpus, self._word_factor, self.priors, constraints, threads)
