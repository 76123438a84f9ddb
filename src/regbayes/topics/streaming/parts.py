"""How a part of a streamed corpus gets its own copies of the constraints, here or on a worker."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.batching import batched
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.contract import Layout
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.predicates import Predicates
from regbayes.constraints.weights import Weight
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.heads.pooled import PooledHead
from regbayes.heads.targets import Targets
from regbayes.inference.cvb0 import CVB0, Start
from regbayes.inference.parts import Part
from regbayes.inference.state import Priors, PsiForm, State, topic_rows
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Formula
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import Vocabulary
from regbayes.topics.labels import by_document


class RuleTemplate(NamedTuple):
    """A rule as it was compiled on the sample."""

    name: str
    formula: Formula
    weight: Weight
    sums: dict[str, Floats]
    kind: type


class PartBuilder(NamedTuple):
    vocabulary: Vocabulary
    predicates: Predicates
    codebook: Codebook
    rules: list[RuleTemplate]
    priors: Priors
    form: PsiForm
    is_supervised: bool
    is_gaussian: bool
    seed: int

    def make(
        self, key: int, documents: Callable[[], PreparedCorpus], targets: Targets | None
    ) -> Part | None:
        """Build the part for these documents, or None if they have no modelled token."""
        atoms, n_topics = (
            self.vocabulary.observe(documents(), self.predicates),
            self.priors.n_topics,
        )
        column = atoms.corpus.column
        words = np.unique(column[(column >= 0) & (atoms.tokens.frequency > 0)])
        if not len(words):
            return None
        column = np.where(np.isin(column, words), np.searchsorted(words, column), -1)
        corpus = replace(atoms.corpus, column=column.astype(np.int32), n_words=len(words))
        compiler = Compiler(
            self.codebook, ObservedAtoms(corpus, atoms.matcher, atoms.predicates), n_topics
        )
        rules = [
            compiler.compile(x.name, x.formula, deepcopy(x.weight), x.sums) for x in self.rules
        ]
        for rule, template in zip(rules, self.rules, strict=True):
            if type(rule) is not template.kind:
                message = f"The rule '{template.name}' tells too many kinds of token apart."
                raise self.codebook.error(f"{message} Split it into several.", template.name)
        constraints = batched(rules)
        if targets is not None:
            own = by_document(targets, corpus)
            constraints.append(PooledHead(own, corpus.lengths, n_topics, self.is_gaussian))
        state = State(Layout(corpus, constraints), self.priors, Threads(), self.form)
        random, unused = np.random.default_rng([self.seed, key]), Start(topic_rows(0, 0), True)
        return Part(CVB0(state, random, unused, self.is_supervised), constraints, words)
