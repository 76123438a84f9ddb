"""A coder as JSON and arrays, and back. See docs/reference/model-file.md."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np

from regbayes.coding.coder import DocumentCoder, HeldOut
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.evidence import Evidence, LinearMap, Whitening
from regbayes.coding.format_1 import Format1Coder
from regbayes.coding.head import Head
from regbayes.coding.linear_head import LinearHead
from regbayes.coding.mixture import Mixture
from regbayes.coding.non_answers import CodedNonAnswers
from regbayes.coding.seeds import SeedRules
from regbayes.coding.terms import n_terms
from regbayes.constraints.documents.rules import CodeRules
from regbayes.logic.codebook import Codebook
from regbayes.store.saved import Archive

_BOUNDED = (-1e12, 1e12)  # so that products of three stay finite in float32


class _Saved(msgspec.Struct):
    concepts: list[str]
    beliefs: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1)]]
    dropped_seeds: list[tuple[str, str]]
    encoder: tuple[str | None, str] | None
    has_head: bool
    has_non_answers: bool
    rules: dict[str, Any]


def export(coder: DocumentCoder | Format1Coder) -> Archive:
    if isinstance(coder, Format1Coder):
        parts = {name: getattr(coder, name) for name in ("rarity", "which", "whether")}
        return Archive({}, dict(_arrays("coder", parts)))
    seeds = coder.seeds
    saved = _Saved(
        coder.concepts,
        dict(seeds.beliefs),
        sorted(seeds.dropped),
        coder.encoder,
        coder.head is not None,
        coder.non_answers is not None,
        coder.rules.saved(),
    )
    parts = {x: getattr(coder, x) for x in ("evidence", "head", "held_out", "non_answers")}
    header = {"codes": msgspec.structs.asdict(saved)}
    if coder.tone is not None:
        header["tone"], parts["tone"] = coder.tone.header(), coder.tone.weights
    return Archive(header, dict(_arrays("codes", parts)))


def restore_format_1(
    archive: Archive, codebook: Codebook, concepts: list[str], vocabulary: list[str], n_topics: int
) -> Format1Coder:
    size = n_terms(vocabulary)
    return Format1Coder(
        codebook,
        concepts,
        vocabulary,
        _floats(archive, "coder/rarity", size),
        _mixture(archive, "coder/which", size, len(concepts)),
        _mixture(archive, "coder/whether", size, n_topics),
    )


def restore(
    archive: Archive, codebook: Codebook, vocabulary: list[str], n_topics: int, stop_words: Set[str]
) -> DocumentCoder:
    saved: _Saved = archive.value("codes", _Saved)
    if not saved.concepts:
        raise ValueError("its coder has no concepts")
    rules = CodeRules.restored(codebook, saved.concepts, saved.rules)
    dropped = frozenset(saved.dropped_seeds)
    seeds = SeedRules(codebook, saved.concepts, n_topics, saved.beliefs, stop_words, dropped)
    encoder = saved.encoder and EncoderRecord(*saved.encoder)
    evidence = _evidence(archive, n_terms(vocabulary), len(saved.concepts), encoder is not None)
    n_concepts, head, held_out, non_answers = len(saved.concepts), None, None, None
    if saved.has_head:
        head = _head(archive, n_concepts, len(evidence.scores.by_vector))
        held_out = HeldOut(*_by_text(archive, "codes/held_out", n_concepts))
    if saved.has_non_answers:
        non_answers = CodedNonAnswers(*_by_text(archive, "codes/non_answers", n_concepts))
    coder = DocumentCoder(seeds, vocabulary, encoder, evidence, rules, head, held_out, non_answers)
    if not set(codebook.toned) & set(saved.concepts):
        return coder
    from regbayes.coding.tone.model import ToneModel

    width = len(evidence.scores.by_vector)
    return replace(coder, tone=ToneModel.restored(archive, codebook, saved.concepts, width))


def restore_linear_head(
    archive: Archive, path: str, n_dense: int | str, n_outputs: int, least_rarity: float = 1e-3
) -> LinearHead:
    keys = sorted_keys(archive, f"{path}/keys")
    return LinearHead(
        keys,
        _floats(archive, f"{path}/rarity", len(keys) + 1, within=(least_rarity, 1e3)),
        _floats(archive, f"{path}/by_term", len(keys), n_outputs),
        _floats(archive, f"{path}/by_dense", n_dense, n_outputs),
    )


def _head(archive: Archive, n_concepts: int, width: int) -> Head:
    return Head(
        *restore_linear_head(archive, "codes/head", width + n_concepts + 1, n_concepts),
        _floats(archive, "codes/head/centres", width, n_concepts),
        archive.array("codes/head/among_codes", 4, within=_BOUNDED),
        archive.array("codes/head/each_code", 6, within=_BOUNDED),
        _floats(archive, "codes/head/trust", n_concepts, within=(0, 1)),
    )


def _by_text(archive: Archive, path: str, n_concepts: int) -> tuple[Any, Any]:
    keys = sorted_keys(archive, f"{path}/keys")
    return keys, _floats(archive, f"{path}/probabilities", len(keys), n_concepts, within=(0, 1))


def _arrays(path: str, thing: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of nested named tuples, each under the path of its fields' names."""
    if isinstance(thing, np.ndarray):
        yield path, thing
    elif thing is not None:
        for name, part in (thing if isinstance(thing, dict) else thing._asdict()).items():
            yield from _arrays(f"{path}/{name}", part)


def _evidence(archive: Archive, size: int, n_concepts: int, has_encoder: bool) -> Evidence:
    path, width, whitening, profiles = "codes/evidence", 0, None, None
    if has_encoder:
        width = len(mean := _floats(archive, f"{path}/whitening/mean", "width", within=(-1, 1)))
        whitening = Whitening(mean, _floats(archive, f"{path}/whitening/matrix", width, width))
    else:
        profiles = _mixture(archive, f"{path}/profiles", size, n_concepts)

    def linear_map(name: str, size: int) -> LinearMap:
        return LinearMap(
            _floats(archive, f"{path}/{name}/by_term", size, n_concepts),
            _floats(archive, f"{path}/{name}/by_vector", width, n_concepts),
            _floats(archive, f"{path}/{name}/bias", n_concepts),
        )

    return Evidence(
        _floats(archive, f"{path}/rarity", size),
        whitening,
        linear_map("scores", size),
        profiles,
        linear_map("likeness", 0 if has_encoder else size),
        _floats(archive, f"{path}/coverage", 2),
        _floats(archive, f"{path}/mean_length", 1),
    )


def _mixture(archive: Archive, path: str, size: int, n_classes: int) -> Mixture:
    return Mixture(
        _floats(archive, f"{path}/importance", size),
        _floats(archive, f"{path}/log_profile", size, n_classes),
        archive.array(f"{path}/log_prior", n_classes, within=_BOUNDED),
    )


def _floats(
    archive: Archive, name: str, *shape: int | str, within: tuple[float, float] = _BOUNDED
) -> Any:
    return archive.array(name, *shape, within=within, dtype=np.float32)


def sorted_keys(archive: Archive, name: str) -> Any:
    keys = archive.array(name, None, dtype=np.int64)
    if (keys[1:] <= keys[:-1]).any():
        raise ValueError(f"'{name}' is not in order")
    return keys
