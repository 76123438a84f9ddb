"""Tier 1: rules in which one token has a topic. Seeds, docseeds and focus are such rules.

The observed atoms are joined once, and sort tokens (or whole documents) into a few classes. The
potentials are then exact, and do not depend on the posterior.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import product

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.contract import Posterior, Potentials, TokenClasses
from regbayes.constraints.observed import Bindings, ObservedAtoms
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.single_batches import DocumentClassBatch, Terms, TokenClassBatch
from regbayes.constraints.tables import ClauseTemplate, classify
from regbayes.constraints.weights import Weight
from regbayes.logic import formulas as f
from regbayes.logic.clauses import Clauses, all_of, negate
from regbayes.logic.scopes import is_local, relaxed, sees_only_document, share_a_document

MAX_JOINED_LEAVES = 6


class SingleTokenRule(CompiledRule):
    """A rule over one token's topic.

    `premises[c, k]` and `held[c, k]` are P and H for a token of class c that takes topic k.
    """

    method = "single tokens"

    def __init__(self, weight: Weight, premises: Floats, held: Floats) -> None:
        self.weight, self.premises, self.held = weight, premises, held
        self.is_matched = bool(premises.any())


class TokenClassRule(SingleTokenRule):
    """A single-token rule whose classes are sets of tokens, such as a seed rule."""

    token_classes: TokenClasses

    def __init__(
        self, weight: Weight, premises: Floats, held: Floats, token_classes: TokenClasses
    ) -> None:
        super().__init__(weight, premises, held)
        self.token_classes = token_classes

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(np.stack([self.held, self.premises], axis=2))

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        TokenClassBatch([self]).add_potentials(posterior, potentials)

    def sums(self, posterior: Posterior) -> Floats:
        return TokenClassBatch([self]).sums(posterior)


class DocumentClassRule(SingleTokenRule):
    """A single-token rule that treats all of a document's tokens alike, such as a docseed.

    `label` gives each document's class. The last is for those that the rule leaves alone.

    `default` is P and H where nothing that the rule looks for is found. It follows from the rule
    alone, so that no document's potentials depend on the others, even in their rounding.
    """

    def __init__(
        self,
        weight: Weight,
        premises: Floats,
        held: Floats,
        label: Ints,
        default: tuple[Floats, Floats],
        has_tokens: Bools,
    ) -> None:
        super().__init__(weight, premises, held)
        self.label = label
        tables, usual = np.stack([held, premises], axis=2), np.stack(default[::-1], axis=1)
        self.terms = Terms.of(np.vstack([tables - usual, usual[None]]))
        """Each class less the default, and then the default."""
        is_exception = (tables != usual).any(axis=(1, 2)).take(label) & has_tokens
        self.exceptions = np.flatnonzero(is_exception).astype(np.int32)

    def add_potentials(self, posterior: Posterior, potentials: Potentials) -> None:
        DocumentClassBatch([self]).add_potentials(posterior, potentials)

    def sums(self, posterior: Posterior) -> Floats:
        return DocumentClassBatch([self]).sums(posterior)


def compile_single(
    clauses: Clauses, atoms: ObservedAtoms, n_topics: int, weight: Weight
) -> SingleTokenRule | None:
    """Compile a rule over one token's topic, or return None if it has another form."""
    template = ClauseTemplate(clauses.cases)
    if len(clauses.latent) != 1 or template.has_quantifier:
        return None
    (variable,) = clauses.latent
    others = [name for name in clauses.variables if name != variable]
    if others and len(template.leaves) > MAX_JOINED_LEAVES:
        return None

    corpus, guard = atoms.corpus, relaxed(clauses.guard, others)
    by_document = all(sees_only_document(leaf, variable) for leaf in template.leaves)
    if by_document:
        positions = corpus.first_modelled
        if guard not in (f.TRUE, f.Modelled((variable,))):
            positions = positions[atoms.truth(guard, Bindings.of(variable, positions))]
    else:
        positions = atoms.select(variable, guard)
    rows, topics = Bindings.of(variable, positions), {variable: np.arange(n_topics)}

    if others:
        label, premises, held = _joined_classes(template, others, rows, topics, atoms)
        per_token = premises.max(axis=1, initial=0)[label]
        weight.scale = float(per_token[per_token > 0].mean()) if per_token.any() else 1.0
    else:
        values = [atoms.truth(leaf, rows) for leaf in template.leaves]
        label, first = classify(values, rows.size)
        leaves = [value[first, None] for value in values]
        premises, held = template.tables(leaves, topics, (len(first), n_topics))

    rule: SingleTokenRule
    if by_document:
        document_label = np.full(corpus.n_documents, len(premises), np.min_scalar_type(len(held)))
        document_label[corpus.tokens.document[positions]] = label
        premises, held = (np.vstack([table, np.zeros(n_topics)]) for table in (premises, held))
        default = premises[-1], held[-1]
        if not others:
            signature = [np.bool_(_holds_by_default(leaf)) for leaf in template.leaves]
            default = template.tables(signature, topics, (n_topics,))
        has_tokens = corpus.lengths > 0
        rule = DocumentClassRule(weight, premises, held, document_label, default, has_tokens)
    else:
        rule = TokenClassRule(weight, premises, held, TokenClasses(positions, label, len(premises)))
    in_one_document = share_a_document(clauses.variables, clauses.guard)
    rule.is_local = in_one_document and is_local(clauses.formulas)
    return rule


def _holds_by_default(formula: f.Formula) -> bool:
    """Is it true of a modelled token in a document that has nothing which it looks for?"""
    match formula:
        case f.Not(parts=(part,)):
            return not _holds_by_default(part)
        case f.And():
            return all(map(_holds_by_default, formula.parts))
        case f.Or():
            return any(map(_holds_by_default, formula.parts))
    return isinstance(formula, f.Modelled)


def _joined_classes(
    template: ClauseTemplate,
    others: list[str],
    rows: Bindings,
    topics: Mapping[str, Ints],
    atoms: ObservedAtoms,
) -> tuple[Ints, Floats, Floats]:
    """Class the tokens of a rule with further variables, and return the classes' P and H.

    A token's class is its number of groundings of each signature.
    """
    (n_topics,) = (len(axis) for axis in topics.values())
    counts, tables = [], []
    for signature in product([np.False_, np.True_], repeat=len(template.leaves)):
        premises, held = template.tables(signature, topics, (n_topics,))
        if premises.any():
            literals = zip(template.leaves, signature, strict=True)
            body = all_of(leaf if value else negate(leaf) for leaf, value in literals)
            counts.append(atoms.count(others, body, rows))
            tables.append([premises, held])
    label, first = classify(counts, rows.size)
    by_class = np.array([count[first] for count in counts]).reshape(len(counts), len(first))
    premises, held = np.einsum("sc,sxk->xck", by_class, np.reshape(tables, (-1, 2, n_topics)))
    return label, premises, held
