"""Compile a fit's frozen rules on new rows, with work only for those whose words occur there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from regbayes.constraints.compiler import Compiler
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.single import DocumentClassRule
from regbayes.constraints.triggers import Triggers, context_terms, premise_terms
from regbayes.logic.codebook import Codebook

if TYPE_CHECKING:
    from regbayes.topics.fit import FrozenRule


class RulesOnRows:
    """A fit's frozen rules, compiled on new rows only where their words occur.

    Elsewhere a seed rule does nothing, and a focus rule always does the same.
    """

    def __init__(self, rules: Sequence[FrozenRule], codebook: Codebook) -> None:
        self._rules = rules
        self._premises = [premise_terms(x.formula, codebook) for x in rules]
        self._triggers = Triggers(
            terms or context_terms(rule.formula, codebook)
            for rule, terms in zip(rules, self._premises, strict=True)
        )
        self._without_words: dict[int, DocumentClassRule] = {}

    def compiled(self, compiler: Compiler) -> Iterator[CompiledRule]:
        possible = self._triggers.possible(compiler.atoms.tokens)
        has_tokens = len(compiler.atoms.corpus.modelled) > 0
        for place, frozen in enumerate(self._rules):
            if place in possible:
                yield frozen.compile(compiler)
            elif place in self._without_words:
                yield self._without_words[place]
            elif not self._premises[place]:
                yield (rule := frozen.compile(compiler))
                if has_tokens and isinstance(rule, DocumentClassRule) and not len(rule.exceptions):
                    self._without_words[place] = rule
