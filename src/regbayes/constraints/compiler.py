"""From a formula to a constraint, by the cheapest tier that is exact."""

from __future__ import annotations

from regbayes.constraints.metadata import find_column
from regbayes.constraints.observed import Facts
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.single import compile_single
from regbayes.constraints.weights import Weight
from regbayes.logic import formulas as f
from regbayes.logic.clauses import TooCostly, clauses_of
from regbayes.logic.codebook import Codebook
from regbayes.logic.mistakes import Mistake


class Compiler:
    """Compiles the formulas of one codebook on one corpus."""

    def __init__(self, codebook: Codebook, facts: Facts, n_topics: int) -> None:
        self.codebook, self.facts, self.n_topics = codebook, facts, n_topics

    def compile(self, name: str, formula: f.Formula, weight: Weight) -> CompiledRule:
        """Raises a `RuleError` if the corpus lacks what the rule reads, or it is too costly."""
        try:
            for atom in f.walk(formula):
                self._check_readable(name, atom)
            self.facts.reset_budget()
            clauses = clauses_of(formula, self.codebook, self.n_topics)
            rule = compile_single(clauses, self.facts, self.n_topics, weight)
            if rule is None:
                raise Mistake(f"The rule '{name}' joins the topics of several tokens.", name)
            return rule
        except TooCostly as reason:
            message = f"The rule '{name}' is too costly to run: {reason}."
            raise self.codebook.error(message, name) from None
        except Mistake as mistake:
            raise self.codebook.error(str(mistake), mistake.at) from None

    def _check_readable(self, name: str, atom: f.Formula) -> None:
        if isinstance(atom, f.Meta):
            find_column(atom.column, self.facts.corpus.metadata)
        if self.facts.tokens.sentence is None and self._needs_positions(atom):
            raise Mistake(
                f"The rule '{name}' needs the order of words (for a phrase, a sentence or a "
                "window), which a count matrix does not have. Pass the texts instead.",
                name,
            )

    def _needs_positions(self, atom: f.Formula) -> bool:
        if isinstance(atom, f.Word):
            terms = self.codebook.terms(atom.terms)
            return any(self.facts.matcher.match(term).is_phrase for term in terms)
        return isinstance(atom, f.Relation) and atom.name in f.POSITIONAL_RELATIONS
