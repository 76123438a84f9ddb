"""Learn a coder from a codebook, a corpus whose topics are fitted, and any hand codes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex
from scipy.special import expit

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import unit
from regbayes.coding.coder import (
    LEAN,
    DocumentCoder,
    HeldOut,
    RowEvidence,
    features_of,
    natural_parameters,
    read_rows,
    row_hashes,
)
from regbayes.coding.corrections import rows_passed_over
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.evidence import Evidence
from regbayes.coding.head import Head, learn_head
from regbayes.coding.non_answers import learn_non_answers
from regbayes.coding.records import quality_table, seed_records
from regbayes.coding.rows import CodedRows, CoderInput, hand_array, has_text
from regbayes.coding.seeds import SeedRules
from regbayes.coding.self_training import Descriptions, learn_evidence
from regbayes.coding.terms import description_terms
from regbayes.constraints.documents.columns import CodeColumns
from regbayes.constraints.documents.rules import learn_code_rules
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.tokens import Tokens
from regbayes.formats.beliefs import Beliefs
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

_MOST_DOCUMENTS, _MOST_WITH_VECTORS = 50_000, 12_000


class WholeCorpus(NamedTuple):
    """All the rows that a sample was drawn from. Rules over codes are weighed and judged on all."""

    atoms: ObservedAtoms
    hand: pd.DataFrame | None
    batches: Callable[[], Iterator[CoderInput]]


class CoderProblem(NamedTuple):
    """All that a coder is learned from, but for the hand codes."""

    rows: CoderInput
    seeds: SeedRules
    vocabulary: list[str]
    encoder: Encoder | None
    beliefs: Beliefs
    is_robust: bool
    documents: Ints
    """Those of `rows` that teach the coder."""
    whole: WholeCorpus | None = None
    """If `rows` are a sample."""

    @property
    def teaching_rows(self) -> Ints:
        return np.unique(self.rows.atoms.tokens.document_row[self.documents])


class Learned(NamedTuple):
    coder: DocumentCoder
    coded: CodedRows
    """The training rows' codes."""
    verdicts: list[dict[str, Any]]
    """Rows of rules.csv, for the rules over codes."""
    seed_records: pd.DataFrame | None
    quality: pd.DataFrame | None


def most_teaching_documents(has_vectors: bool) -> int:
    return _MOST_WITH_VECTORS if has_vectors else _MOST_DOCUMENTS


def teaching_documents(corpus: PreparedCorpus, has_vectors: bool) -> Ints:
    """The documents that have text, or a random sample of them if they are many."""
    documents = np.flatnonzero(has_text(corpus)[corpus.tokens.document_row])
    if len(documents) <= (most := most_teaching_documents(has_vectors)):
        return documents
    return np.sort(np.random.default_rng(0).choice(documents, most, replace=False))


def learn_from_codebook(problem: CoderProblem, threads: Threads) -> Evidence:
    """The slow half of learning, which hand codes do not change."""
    rows, seeds, vocabulary = problem[:3]
    features = features_of(rows, seeds.find(rows.atoms), vocabulary, list(seeds.concepts))
    features = features.take(problem.documents)
    return learn_evidence(features, _descriptions(problem, threads))


def learn_coder(problem: CoderProblem, evidence: Evidence, hand: pd.DataFrame | None) -> Learned:
    """Learn the head and the rules' weights. `hand` is indexed by row."""
    rows, seeds, vocabulary, encoder, beliefs, is_robust, _, whole = problem
    codebook, concepts = seeds.codebook, list(seeds.concepts)
    judged, records = hand_array(hand, concepts, len(rows.corpus)), None
    if judged is not None:
        records = seed_records(seeds, rows.atoms, judged)
        kept = [x.name for x in codebook.concepts if x.keep or not is_robust]
        wrong = records[(records.status == "wrong") & ~records.concept.isin(kept)]
        seeds = replace(seeds, dropped=frozenset(zip(wrong.concept, wrong.seed, strict=True)))
    hits = seeds.find(rows.atoms)
    found = read_rows(evidence, rows, hits, vocabulary, concepts)

    probabilities, head, held_out, taught = found.chances, None, None, np.zeros(0, dtype=int)
    if judged is not None:
        taught = np.flatnonzero(~np.isnan(judged).all(axis=1) & has_text(rows.corpus))
    if judged is not None and len(taught):
        head, left_out = _taught_head(found, problem, judged, taught)
        keys, first = np.unique(row_hashes(rows.corpus.take(taught)), return_index=True)
        held_out = HeldOut(keys, left_out[first])
        probabilities = head.probabilities(found.for_head(rows.corpus))

    def scores_of(batch: CoderInput) -> Floats:
        own = read_rows(evidence, batch, seeds.find(batch.atoms), vocabulary, concepts)
        chances = own.chances if head is None else head.probabilities(own.for_head(batch.corpus))
        return natural_parameters(chances, codebook, concepts)

    atoms, known = rows.atoms, judged
    if whole is not None and codebook.code_claims:
        atoms, scores = whole.atoms, np.concatenate(list(map(scores_of, whole.batches())))
        known = hand_array(whole.hand, concepts, len(scores))
    else:
        scores = natural_parameters(probabilities, codebook, concepts)
    rules, verdicts = learn_code_rules(
        codebook, concepts, atoms, scores, beliefs, is_robust, known, LEAN
    )
    del scores, found, known
    record = None if encoder is None else EncoderRecord(encoder.name, encoder.checksum)
    non_answers = None if judged is None else learn_non_answers(rows.corpus, judged)
    coder = DocumentCoder(seeds, vocabulary, record, evidence, rules, head, held_out, non_answers)
    coded, quality = coder.coded(rows, hits, probabilities, hand), None
    if judged is not None and coded.out_of_sample_codes is not None:
        columns = CodeColumns(codebook, concepts)
        quality = quality_table(columns, judged[taught], coded.out_of_sample_codes[taught])
    if set(codebook.toned) & set(concepts):
        from regbayes.coding.tone.training import learn_tone

        coder = replace(coder, tone=learn_tone(seeds, rows, hits, coder.cells(coded, rows), hand))
        coded = coded if whole is not None else coder.with_tones(coded, rows, hits, hand)
    return Learned(coder, coded, verdicts, records, quality)


def _taught_head(
    found: RowEvidence, problem: CoderProblem, judged: Floats, taught: Ints
) -> tuple[Head, Floats]:
    hand, others = judged[taught], np.setdiff1d(problem.teaching_rows, taught)
    added = rows_passed_over(found.chances, hand, taught, others)
    is_judged = ~np.isnan(hand)
    as_given = np.where(is_judged.any(axis=0), found.chances[added] > expit(-LEAN), np.nan)
    head, left_out = learn_head(
        found.for_head(problem.rows.corpus, np.append(taught, added)),
        np.vstack([hand, as_given]),
        is_judged.sum(axis=0),
    )
    return head, left_out[: len(taught)]


def _descriptions(problem: CoderProblem, threads: Threads) -> Descriptions:
    seeds, tokens = problem.seeds, problem.rows.atoms.tokens
    parts = list(_parts(seeds))
    words = [
        _words(tokens, [name, *chain(*own)], seeds)
        for name, own in zip(_names(seeds), parts, strict=True)
    ]
    terms = description_terms(words, problem.vocabulary)
    if problem.encoder is None:
        return Descriptions(terms, None)
    texts = list(dict.fromkeys(text for own in parts for kind in own for text in kind)) or [""]
    vector = dict(zip(texts, problem.encoder.encode(texts, threads, Progress(False)), strict=True))

    def anchor(own: list[list[str]]) -> Floats:
        means = [unit(np.mean([vector[x] for x in kind], axis=0)) for kind in own if kind]
        return unit(sum(means, 0 * vector[texts[0]]))

    return Descriptions(terms, np.array(list(map(anchor, parts))))


def _parts(seeds: SeedRules) -> Iterator[list[list[str]]]:
    """For each concept, three lists of texts: its seeds joined, its definition, its examples.

    Without a definition or an example, its name stands in.
    """
    codebook = seeds.codebook
    for spoken, (name, terms) in zip(_names(seeds), seeds.seeds().items(), strict=True):
        words = ", ".join(regex.sub(r"[*?]", "", x.text) for x in terms if not x.excluded)
        examples = list(codebook.examples.get(name, ()))
        definition = codebook.definitions.get(name, "" if examples else spoken)
        yield [[words] * bool(words), [definition] * bool(definition), examples]


def _names(seeds: SeedRules) -> list[str]:
    """The concepts' names as words. One with a digit, such as C01, says nothing."""
    spaced = (regex.sub(r"[\W_]+", " ", name).strip() for name in seeds.concepts)
    return ["" if regex.search(r"\d", name) else name for name in spaced]


def _words(tokens: Tokens, texts: list[str], seeds: SeedRules) -> list[str]:
    found = (word for text in dict.fromkeys(texts) if text for word in tokens.words_of(text))
    return [word for word in found if word not in seeds.stop_words]
