"""A head on words and vectors, for what a supervised model's topics leave unexplained.

With t the topics' score and x a row's tf-idf and vector, the whole score is

    a t + w·x,    where w minimises  Σ_rows weight (y - a t - w·x)² + penalty |w|²

The topics have seen the training labels, so y - t is far smaller there than on new rows, and with
a = 1 the words would learn almost nothing. The residual is the whole score less t.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import ridge, unit
from regbayes.coding.encoding import EncoderRecord, choose_encoder
from regbayes.coding.fit import CodingFit, ScoringTools
from regbayes.coding.linear_head import (
    LinearHead,
    kernel_of,
    leaving_one_out,
    rarity_of,
    tf_idf,
)
from regbayes.coding.rows import document_texts
from regbayes.coding.saved_arrays import restore_linear_head
from regbayes.coding.terms import hashed_terms, hashes
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.heads.targets import Targets
from regbayes.store.saved import POSITIVE, Archive
from regbayes.topics.sizes import RESIDUAL_RUN_TOKENS, RESIDUAL_WEIGHTS, residual_sample_size

_TOPICS_WEIGHT = 0.3
"""The a above. On validation rows of ten tasks, most did best between 0.1 and 0.5."""
_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
_MOST_LEFT_OUT = 1500  # the rows on which the penalty is chosen
_STEPS = 40


class Residual(NamedTuple):
    head: LinearHead
    encoder: EncoderRecord | None
    topics_weight: float
    scale: float
    """What 1 of the head's output is in the units of the topics' score."""

    @property
    def reads(self) -> str:
        return "words" if self.encoder is None else "words and vectors"

    def of(self, corpus: PreparedCorpus, by_topics: Floats, tools: ScoringTools) -> Floats:
        """What to add to the topics' scores of these rows, which are rows by tasks."""
        if self.encoder is not None and corpus.texts is None:
            raise RegBayesError("This model's encoder reads text, and a count matrix has none.")
        encoder = self.encoder and self.encoder.open(tools.encoder)
        by_words = np.zeros_like(by_topics)
        for rows in _in_runs(np.arange(len(corpus)), corpus.row_lengths):
            run = corpus.take(rows)
            by_words[rows] = self.head.predict(*_terms(run), _dense(run, encoder, tools))
        return self.scale * by_words - (1 - self.topics_weight) * by_topics

    def export(self) -> Archive:
        header = {name: x for name, x in self._asdict().items() if name != "head"}
        arrays = {f"residual/{name}": x for name, x in self.head._asdict().items()}
        return Archive({"residual": header}, arrays)

    @classmethod
    def restored(cls, archive: Archive, n_tasks: int) -> Residual:
        saved = Archive(archive.value("residual", dict[str, Any]), {})
        encoder = saved.value("encoder", tuple[str | None, str] | None)
        weight, scale = saved.value("topics_weight", float), saved.value("scale", float)
        if not (0 <= weight <= 1 and POSITIVE[0] <= scale < POSITIVE[1]):
            raise ValueError("its residual's weight or scale is out of range")
        n_dense = "residual_width" if encoder else 1
        head = restore_linear_head(archive, "residual", n_dense, n_tasks, least_rarity=0)
        return cls(head, encoder and EncoderRecord(*encoder), weight, scale)


def learn_residual(
    fit: CodingFit,
    corpus: PreparedCorpus | DiskCorpus,
    targets: Targets,
    coefficients: Floats,
    tools: ScoringTools,
) -> Residual:
    """Learn from the labelled rows, or a sample of them. `coefficients` are tasks by topics."""
    scale = 1.0 if targets.kind == "numbers" else max(targets.margin, 1.0)
    lengths, labelled = corpus.row_lengths, np.flatnonzero(targets.cost.any(axis=1))
    encoder = _encoder_for(fit, corpus, _in_runs(labelled, lengths)[0], tools)
    rows = _sample(labelled, lengths, encoder is not None)
    some = "" if len(rows) == len(labelled) else f", from {len(rows):,} of the labelled rows"
    tools.progress.stage(f"Learning what the topics leave unexplained{some}")

    counts, dense, shares, words = [], [], [], None
    for run in map(corpus.take, _in_runs(rows, lengths)):
        atoms = fit.topics.observe(run, tools.predicates)
        shares.append(atoms.corpus.by_row(fit.topics.shares(atoms, tools.threads)))
        counts.append(_terms(run))
        dense.append(_dense(run, encoder, tools))
        words = None if run.columns is None else run.tokens.lexicon
    keys, rarity = _vocabulary(counts, words, RESIDUAL_WEIGHTS // len(coefficients))
    terms = sparse.vstack([tf_idf(*x, keys, rarity) for x in counts], format="csr")
    blocks = [terms, np.vstack(dense)]
    del counts, dense

    y, cost = targets.values[rows], targets.cost[rows]
    left = (y - _TOPICS_WEIGHT / scale * np.vstack(shares) @ coefficients.T).astype(np.float32)
    weights = (cost / cost[cost > 0].mean()).astype(np.float32)
    penalty = _penalty(blocks, left, weights, None if targets.kind == "numbers" else y)
    by_term, by_dense = ridge(blocks, left, penalty, _STEPS, weights)
    record = EncoderRecord.of(encoder)
    return Residual(LinearHead(keys, rarity, by_term, by_dense), record, _TOPICS_WEIGHT, scale)


def _encoder_for(
    fit: CodingFit, corpus: PreparedCorpus | DiskCorpus, some_rows: Ints, tools: ScoringTools
) -> Encoder | None:
    """The coder's encoder or, without a coder, the one that it would have had."""
    if fit.coder is not None:
        encoder = fit.encoder and fit.encoder.open(tools.encoder)
    else:
        tokens, language = corpus.take(some_rows).tokens, fit.topics.vocabulary_options.language
        encoder, _ = choose_encoder(tools.encoder, tokens, language, corpus.row_lengths)
        if encoder is not None and encoder.name:
            tools.progress.note(f"Predicting with the sentence encoder {encoder.name} too.")
    return corpus.spread(encoder) if encoder and isinstance(corpus, DiskCorpus) else encoder


def _sample(rows: Ints, lengths: Ints, has_vectors: bool) -> Ints:
    most, shuffled = residual_sample_size(has_vectors), np.random.default_rng(0).permutation(rows)
    n_fitting = np.cumsum(lengths[shuffled]).searchsorted(most.tokens) + 1
    return np.sort(shuffled[: min(n_fitting, most.rows)])


def _in_runs(rows: Ints, lengths: Ints) -> list[Ints]:
    """Hashing takes much memory for each token, so it is done for a few rows at a time."""
    run = np.cumsum(lengths[rows] + 1) // RESIDUAL_RUN_TOKENS
    return np.split(rows, np.flatnonzero(np.diff(run)) + 1)


def _terms(corpus: PreparedCorpus) -> tuple[Ints, sparse.csr_array]:
    return hashed_terms(corpus.tokens, len(corpus), corpus.tokens.weight)


def _dense(corpus: PreparedCorpus, encoder: Encoder | None, tools: ScoringTools) -> Floats:
    """Each row's vector, pooled over any paragraphs, and a constant."""
    constant = np.ones((len(corpus), 1), np.float32)
    if encoder is None:
        return constant
    vectors = encoder.encode(document_texts(corpus), tools.threads, tools.progress)
    first = np.flatnonzero(np.diff(corpus.tokens.document_row, prepend=-1))
    return np.hstack([unit(np.add.reduceat(vectors, first)), constant])


def _vocabulary(
    counts: Sequence[tuple[Ints, sparse.csr_array]], columns: list[str] | None, most: int
) -> tuple[Ints, Floats]:
    """The commonest terms of those in two rows or more, and their rarity. Others count for nothing.

    A count matrix's `columns` may be named by number, so those that begin alike share no term.
    """
    keys, place = np.unique(np.concatenate([keys for keys, _ in counts]), return_inverse=True)
    frequency = np.bincount(place, np.concatenate([np.bincount(x.indices) for _, x in counts]))
    if columns is not None:
        frequency *= np.isin(keys, hashes(columns))
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(most, (frequency >= 2).sum())])
    rarity = rarity_of(frequency[kept], sum(x.shape[0] for _, x in counts))
    return keys[kept], np.append(rarity, np.float32(0))


def _penalty(
    blocks: Sequence[Any], targets: Floats, weights: Floats, signs: Floats | None
) -> float:
    """The one under which rows are best predicted from the others.

    It is the ratio of the noise to the weights' prior variance, so a sample can tell it. Where
    classes have `signs`, a score past its target on the right side is no error.
    """
    some = np.random.default_rng(0).permutation(len(targets))[:_MOST_LEFT_OUT]
    is_known, root = weights[some] > 0, np.sqrt(weights[some].max(axis=1, keepdims=True))
    kernel = root * kernel_of([x[some] for x in blocks]) * root.T
    wanted = root * targets[some] * is_known

    def error(penalty: float) -> float:
        _, predicted = leaving_one_out(kernel.copy(), wanted, penalty)
        short = wanted - predicted
        short = short if signs is None else np.maximum(signs[some] * short, 0)
        return float(np.square(short).sum(where=is_known))

    return min(_PENALTIES, key=error)
