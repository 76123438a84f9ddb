"""Gather the rules of a fit into as few passes over its counts as possible."""

from collections.abc import Sequence

from regbayes.constraints.contract import Constraint
from regbayes.constraints.single import DocumentClassRule, TokenClassRule
from regbayes.constraints.single_batches import DocumentClassBatch, TokenClassBatch
from regbayes.constraints.witness_tokens import WitnessTokens
from regbayes.constraints.witnesses import WitnessBatch, WitnessRule


def batched(rules: Sequence[Constraint]) -> list[Constraint]:
    """Group rules into batches that have the same effect. Those that join none come first."""
    constraints: list[Constraint] = []
    by_token, by_document = [], []
    by_scope: dict[WitnessTokens, list[WitnessRule]] = {}
    for rule in rules:
        if isinstance(rule, TokenClassRule):
            by_token.append(rule)
        elif isinstance(rule, DocumentClassRule):
            by_document.append(rule)
        elif isinstance(rule, WitnessRule):
            by_scope.setdefault(rule.witness_tokens, []).append(rule)
        else:
            constraints.append(rule)
    if by_token:
        constraints.append(TokenClassBatch(by_token))
    if by_document:
        constraints.append(DocumentClassBatch(by_document))
    return [*constraints, *map(WitnessBatch, by_scope.values())]
