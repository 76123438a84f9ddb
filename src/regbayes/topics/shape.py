"""Read from a fit's inputs the sizes that decide its memory."""

from __future__ import annotations

import numpy as np

from regbayes._types import Ints
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.runtime.lanes import padded
from regbayes.screening.vocabulary import ModelInput
from regbayes.topics.compiled_codebook import Plan
from regbayes.topics.labels import Supervision
from regbayes.topics.memory_need import Rows, Shape
from regbayes.topics.settings import TopicSettings
from regbayes.topics.sizes import most_teaching_documents, psi_form


def shape_of(
    corpus: PreparedCorpus | DiskCorpus,
    rows: ModelInput,
    settings: TopicSettings,
    scored: Ints | None,
    has_vectors: bool,
    n_shards: int,
) -> Shape:
    """Estimate a fit's sizes before any rule is compiled, from the rules' words.

    `rows` are those in memory, and `scored` says which of them the fit scores, if not all.
    """
    modelled, tokens, codebook = rows.atoms.corpus, rows.atoms.tokens, settings.codebook
    swept, n_rows = Rows(tokens.n_documents, len(tokens)), int(tokens.document_row[-1]) + 1
    times, n_topics = len(corpus) / n_rows, settings.priors.n_topics
    is_named = np.array([word in rows.pruning.protected for word in tokens.lexicon], dtype=bool)
    cells, form = len(modelled.modelled), psi_form(n_topics, times * len(modelled.modelled))
    if settings.inference.method == "cvb0":
        cells = modelled.count(np.ones(cells, dtype=bool)).nnz
    else:
        form = "floats"
    return Shape(
        corpus=Rows(times * swept.documents, times * swept.tokens),
        swept=swept,
        scored=swept
        if scored is None
        else swept.at_most(np.isin(tokens.document_row, scored).sum()),
        teaching=swept.at_most(most_teaching_documents(has_vectors)),
        judged=n_rows * bool(codebook.code_claims),
        n_topics=n_topics,
        n_words=modelled.n_words,
        n_concepts=len(codebook.concepts),
        has_vectors=has_vectors,
        cells=cells,
        steered=min(is_named[tokens.word].sum(), cells),
        private=0,
        form=form,
        n_shards=n_shards,
        is_compiled=False,
    )


def with_residual(shape: Shape, supervision: Supervision | None) -> Shape:
    if supervision is None or supervision.for_residual is None:
        return shape
    cost = supervision.for_residual.cost
    return shape._replace(labelled=cost.any(axis=1).sum(), n_tasks=cost.shape[1])


def with_rules(shape: Shape, plan: Plan, n_shards: int) -> Shape:
    """Update the sizes with the tokens that the compiled rules reach."""
    rules = plan.compiled.enforced
    is_steered, is_private = np.zeros((2, len(plan.atoms.tokens)), dtype=bool)
    for rule in rules:
        if rule.token_classes is not None:
            is_steered[rule.token_classes.positions] = True
        if rule.private is not None:
            is_private[rule.private] = True
    n_private, merged = is_private.sum(), shape.cells / max(len(plan.atoms.corpus.modelled), 1)
    return shape._replace(
        cells=shape.cells + (1 - merged) * n_private,
        steered=n_private + merged * (is_steered & ~is_private).sum(),
        private=n_private * padded(max((rule.private_width for rule in rules), default=0)),
        n_shards=n_shards,
        is_compiled=True,
    )
