"""A coder and its fit as JSON and arrays, and back. See docs/reference/model-file.md."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from regbayes.coding.algebra import Whitening
from regbayes.coding.coder import DocumentCoder, HandCodedTexts
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.fit import CodingFit
from regbayes.coding.hand.head import HandCodeHead
from regbayes.coding.hand.passage_head import PassageHead
from regbayes.coding.hand.records import QUALITY_COLUMNS, SEED_COLUMNS
from regbayes.coding.mentions.likeness import Likeness
from regbayes.coding.mentions.main_subject import MainSubject
from regbayes.coding.mentions.model import Mentions
from regbayes.coding.mentions.near_words import NearWords
from regbayes.coding.mentions.spaces import EncoderSpace, Space, StemSpace
from regbayes.coding.mentions.weights import MentionWeights
from regbayes.coding.model_codes.sources import FOLDS, Sources
from regbayes.coding.model_codes.verdicts import COLUMNS as MODEL_CODE_COLUMNS
from regbayes.coding.model_codes.weights import CROWDS
from regbayes.coding.non_answers import CodedNonAnswers
from regbayes.coding.older.format_1 import Format1Coder
from regbayes.coding.older.format_2 import Format2Coder, Format2Scorer
from regbayes.coding.saved_arrays import (
    BOUNDED,
    arrays_of,
    floats,
    restore_linear_head,
    restore_mixture,
    sorted_keys,
)
from regbayes.coding.scorer import PassageScorer, allows_one_concept
from regbayes.coding.seeds import SeedRules
from regbayes.coding.subject.evidence import LinearMap, SubjectModel
from regbayes.coding.terms import n_terms, singular_stems
from regbayes.constraints.documents.rules import CodeRules
from regbayes.store.saveable import plain
from regbayes.store.saved import Archive, checked
from regbayes.topics import storage as topic_storage
from regbayes.topics.fit import TopicFit

_RECORDS: dict[str, dict[str, Any]] = {"quality": QUALITY_COLUMNS, "seed_records": SEED_COLUMNS}
_RECORDS["model_codes"] = MODEL_CODE_COLUMNS
_Weight = Annotated[float, msgspec.Meta(ge=-1e3, le=1e3)]


class _SavedPassages(msgspec.Struct):
    weights: dict[str, dict[str, _Weight]]
    subject_reads_vectors: bool
    subject_pools_passages: bool = False


class _Saved(msgspec.Struct):
    concepts: list[str]
    beliefs: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1)]]
    dropped_seeds: list[tuple[str, str]]
    encoder: tuple[str | None, str] | None
    has_head: bool
    has_non_answers: bool
    rules: dict[str, Any]
    found_words: dict[str, list[str]] = {}
    passages: _SavedPassages | None = None
    """A coder that was fitted in format 2 has none."""
    sources: list[str] = []
    """The names of the sources of model codes."""
    has_student: bool = False


def export(fit: CodingFit) -> Archive:
    topics, coder = topic_storage.export(fit.topics), fit.coder
    header: dict[str, Any] = {"uncoded_share": fit.uncoded_share}
    for name in _RECORDS:
        if (table := getattr(fit, name)) is not None:
            header[name] = table.to_dict("records")
    arrays = coder.arrays() if isinstance(coder, Format1Coder) else {}
    if isinstance(coder, DocumentCoder):
        scorer = coder.scorer
        assert isinstance(scorer, PassageScorer | Format2Scorer)
        header["codes"] = msgspec.to_builtins(_header(coder, scorer))
        parts = {"held_out": coder.held_out, "non_answers": coder.non_answers, **scorer._asdict()}
        parts["evidence"] = parts.pop("subject")
        parts["sources"] = coder.sources
        if coder.tone is not None:
            header["tone"], parts["tone"] = coder.tone.header(), coder.tone.weights
        arrays = dict(arrays_of("codes", parts))
    return Archive(topics.header | plain(header), {**topics.arrays, **arrays})


def _header(coder: DocumentCoder, scorer: PassageScorer | Format2Scorer) -> _Saved:
    seeds, passages = coder.seeds, None
    if isinstance(scorer, PassageScorer):
        weights = scorer.mentions.weights._asdict()
        subject = scorer.subject
        passages = _SavedPassages(weights, subject.whitening is not None, subject.pools_passages)
    return _Saved(
        coder.concepts,
        dict(seeds.beliefs),
        sorted(seeds.dropped),
        coder.encoder,
        scorer.head is not None,
        coder.non_answers is not None,
        coder.rules.saved(),
        {name: list(words) for name, words in seeds.found.items()},
        passages,
        [] if coder.sources is None else list(coder.sources.names),
        isinstance(scorer, PassageScorer) and scorer.student is not None,
    )


def restore(archive: Archive, parameters: dict[str, Any]) -> CodingFit:
    """Check and rebuild a fit. `parameters` are those that were saved with it."""
    topics, header = topic_storage.restore(archive, parameters), archive.header
    if "codes" not in header:
        return CodingFit(topics, Format1Coder.restored(archive, topics))
    tables = {name: _table(archive, name) for name in _RECORDS if name in header}
    share = checked("uncoded_share", header.get("uncoded_share"), float | None)
    return CodingFit(topics, _coder(archive, topics), uncoded_share=share, **tables)


def _coder(archive: Archive, topics: TopicFit) -> DocumentCoder:
    saved: _Saved = archive.value("codes", _Saved)
    if not (n_concepts := len(saved.concepts)):
        raise ValueError("its coder has no concepts")
    codebook, words = topics.codebook, topics.vocabulary.words
    rules = CodeRules.restored(codebook, saved.concepts, saved.rules)
    seeds = SeedRules(
        codebook,
        saved.concepts,
        topics.priors.n_topics,
        saved.beliefs,
        topics.vocabulary_options.all_stop_words,
        saved.found_words,
        frozenset(saved.dropped_seeds),
    )
    encoder, passages = saved.encoder and EncoderRecord(*saved.encoder), saved.passages
    reads_vectors = encoder is not None and (passages is None or passages.subject_reads_vectors)
    subject = _subject(archive, n_terms(words), n_concepts, reads_vectors)
    is_single = passages is None or allows_one_concept(codebook, saved.concepts)
    head, held_out, non_answers = None, None, None
    if saved.has_head:
        head = _head(archive, n_concepts, len(subject.scores.by_vector), is_single)
        held_out = HandCodedTexts(*_by_text(archive, "codes/held_out", n_concepts))
        if (name := "codes/held_out/hand") in archive.arrays:
            own = archive.array(name, len(held_out.keys), n_concepts, within=(-1, 1), dtype=np.int8)
            held_out = held_out._replace(hand=own)
    if saved.has_non_answers:
        non_answers = CodedNonAnswers(*_by_text(archive, "codes/non_answers", n_concepts))

    coder: DocumentCoder
    if passages is None:
        scorer = Format2Scorer(subject, head)
        coder = Format2Coder(seeds, encoder, scorer, rules, held_out, non_answers)
    else:
        subject = subject._replace(pools_passages=passages.subject_pools_passages)
        size = "width" if encoder else len(singular_stems(words))
        mentions = _mentions(archive, passages, size, n_concepts)
        passage_head = head and PassageHead(
            floats(archive, "codes/passage_head/by_vector", size, n_concepts),
            floats(archive, "codes/passage_head/by_own", 3, n_concepts),
        )
        clarity = floats(archive, "codes/clarity", 1, within=(0, 1))
        present = PassageScorer(subject, clarity, mentions, is_single, passage_head, head)
        if saved.has_student:
            n_dense = len(subject.scores.by_vector) + n_concepts + 1
            student = restore_linear_head(archive, "codes/student", n_dense, n_concepts)
            present = present._replace(student=student)
        sources = _sources(archive, saved.sources, n_concepts) if saved.sources else None
        coder = DocumentCoder(seeds, encoder, present, rules, held_out, non_answers, None, sources)
    if not set(codebook.toned) & set(saved.concepts):
        return coder
    from regbayes.coding.tone.model import ToneModel

    width = archive.sizes["width"] if encoder else 0
    return replace(coder, tone=ToneModel.restored(archive, codebook, saved.concepts, width))


def _mentions(archive: Archive, saved: _SavedPassages, size: int | str, n: int) -> Mentions:
    """Restore the passage model. `size` is the number of stems, or names the vectors' length."""
    path, near_words = "codes/mentions", None
    space: Space
    if isinstance(size, int):
        space = StemSpace(floats(archive, f"{path}/likeness/space/rarity", size, within=(0, 1e3)))
    else:
        space = EncoderSpace(_whitening(archive, f"{path}/likeness/space/whitening"))
        near_words = NearWords(
            floats(archive, f"{path}/near_words/mean", size, within=(-1, 1)),
            floats(archive, f"{path}/near_words/targets", size, "targets", within=(-2, 2)),
            sorted_keys(archive, f"{path}/near_words/first"),
        )
        first = near_words.first
        if len(first) != n or first[0] != 0 or first[-1] >= archive.sizes["targets"]:
            raise ValueError("the vectors of its seeds do not match its concepts")
    likeness = Likeness(
        space,
        floats(archive, f"{path}/likeness/maps", size, 3 * n, within=(-1e6, 1e6)),
        floats(archive, f"{path}/likeness/offsets", 3 * n, within=(-1e6, 1e6)),
        floats(archive, f"{path}/likeness/prevalence", n, within=(-1e3, 1e3)),
    )
    main_subject = MainSubject(floats(archive, f"{path}/main_subject/alike", n, n, within=(0, 1)))
    weights = MentionWeights(**saved.weights)
    weights.check(has_encoder=near_words is not None)
    has_seeds = archive.array(f"{path}/has_seeds", n, dtype=np.bool_)
    return Mentions(likeness, main_subject, near_words, has_seeds, weights)


def _sources(archive: Archive, names: list[str], n_concepts: int) -> Sources:
    shape = len(names), 1 + FOLDS, 1 + 2 * n_concepts + CROWDS
    return Sources(
        names,
        archive.array("codes/sources/weights", *shape, within=(-1e3, 1e3)),
        archive.array("codes/sources/is_used", len(names), n_concepts, dtype=np.bool_),
    )


def _head(archive: Archive, n_concepts: int, width: int, is_single: bool) -> HandCodeHead:
    return HandCodeHead(
        *restore_linear_head(archive, "codes/head", width + n_concepts + 1, n_concepts),
        floats(archive, "codes/head/centres", width, n_concepts),
        archive.array("codes/head/among_codes", 4, within=BOUNDED),
        archive.array("codes/head/each_code", 6 if is_single else 7, within=BOUNDED),
        floats(archive, "codes/head/trust", n_concepts, within=(0, 1)),
    )


def _by_text(archive: Archive, path: str, n_concepts: int) -> tuple[Any, Any]:
    keys = sorted_keys(archive, f"{path}/keys")
    return keys, floats(archive, f"{path}/probabilities", len(keys), n_concepts, within=(0, 1))


def _whitening(archive: Archive, path: str) -> Whitening:
    mean = floats(archive, f"{path}/mean", "width", within=(-1, 1))
    return Whitening(mean, floats(archive, f"{path}/matrix", "width", "width"))


def _subject(archive: Archive, size: int, n_concepts: int, reads_vectors: bool) -> SubjectModel:
    path, width, whitening, profiles = "codes/evidence", 0, None, None
    if reads_vectors:
        whitening = _whitening(archive, f"{path}/whitening")
        width = len(whitening.mean)
    else:
        profiles = restore_mixture(archive, f"{path}/profiles", size, n_concepts)

    def linear_map(name: str, size: int) -> LinearMap:
        return LinearMap(
            floats(archive, f"{path}/{name}/by_term", size, n_concepts),
            floats(archive, f"{path}/{name}/by_vector", width, n_concepts),
            floats(archive, f"{path}/{name}/bias", n_concepts),
        )

    return SubjectModel(
        floats(archive, f"{path}/rarity", size),
        whitening,
        linear_map("scores", size),
        profiles,
        linear_map("likeness", 0 if reads_vectors else size),
        floats(archive, f"{path}/coverage", 2),
        floats(archive, f"{path}/mean_length", 1),
    )


def _table(archive: Archive, name: str) -> pd.DataFrame:
    kinds = _RECORDS[name]
    allowed = {key: float | None if kind is float else kind for key, kind in kinds.items()}
    rows = [
        [checked(key, row[key], x) for key, x in allowed.items()]
        for row in archive.value(name, list[dict])
    ]
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
