"""Keep each concept's focus in a byte for each document, where the compiler gives it sixteen."""

from __future__ import annotations

from typing import Any

import numpy as np

from regbayes.constraints.single import DocumentClassRule
from regbayes.topics.compiled_codebook import CompiledCodebook


class _CompactRule(DocumentClassRule):
    """The same rule. It shares its list of documents with an earlier one, if they are equal."""

    def __init__(self, rule: DocumentClassRule, earlier: _CompactRule | None) -> None:
        label = rule.label.astype(np.min_scalar_type(len(rule.premises)))
        super().__init__(rule.weight, rule.premises, rule.held, label)
        self.is_local = rule.is_local
        if earlier is not None and np.array_equal(earlier.documents, self._reached):
            self._reached = earlier.documents
        self.documents: Any = self._reached


def compact_focus(compiled: CompiledCodebook) -> None:
    """Replace the focus rules in place. A focus reaches every document, so all share one list."""
    earlier = None
    for case in compiled.cases:
        if isinstance(case.focus, DocumentClassRule):
            case.focus = earlier = _CompactRule(case.focus, earlier)
