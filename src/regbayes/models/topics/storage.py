"""A fitted topic model as JSON and arrays, and back. The layout is in docs/model-file.md."""

from __future__ import annotations

from typing import Any

import numpy as np

from regbayes.diagnostics.coding import Coder, n_features
from regbayes.diagnostics.mixture import Mixture
from regbayes.io.archive import Archive
from regbayes.logic.codebook import Codebook
from regbayes.logic.printer import show_formula
from regbayes.models.parameters import number
from regbayes.models.saving import plain
from regbayes.models.topics.fitted import Fitted, FrozenRule
from regbayes.models.topics.preparation import checked_priors
from regbayes.models.topics.verdicts import as_table


def export(fitted: Fitted) -> Archive:
    header = {
        "codebook": str(fitted.codebook),
        "priors": fitted.priors._asdict(),
        "vocabulary": fitted.vocabulary,
        "ignored_columns": fitted.ignored_columns,
        "wildcards": fitted.wildcards,
        "topic_names": fitted.topic_names,
        "rules": [
            {**x._asdict(), "formula": show_formula(x.formula), "sums": bool(x.sums)}
            for x in fitted.rules
        ],
        "verdicts": fitted.verdicts.to_dict("records"),
        "details": fitted.details,
    }
    arrays = {"topic_word": fitted.topic_word, "topic_shares": fitted.topic_shares}
    for place, rule in enumerate(fitted.rules):
        arrays.update({f"rules/{place}/{key}": array for key, array in rule.sums.items()})
    if fitted.coder is not None:
        arrays["coder/rarity"] = fitted.coder.rarity
        for name in ("which", "whether"):
            mixture = getattr(fitted.coder, name)._asdict()
            arrays.update({f"coder/{name}/{key}": array for key, array in mixture.items()})
    return Archive(plain(header), arrays)


def restore(archive: Archive) -> Fitted:
    header = archive.header
    codebook = Codebook([header["codebook"]])
    vocabulary, names = _strings(header["vocabulary"]), _strings(header["topic_names"])
    priors = checked_priors(
        len(names), header["priors"]["doc_topic"], header["priors"]["topic_word"]
    )
    topic_word = archive.array("topic_word", len(names), len(vocabulary))
    if not topic_word.size or topic_word.min() <= 0 or topic_word.max() > 1:
        raise ValueError("the topics are not distributions over words")
    fitted = Fitted(
        codebook=codebook,
        priors=priors,
        vocabulary=vocabulary,
        ignored_columns=[int(column) for column in header["ignored_columns"]],
        wildcards={pattern: _strings(words) for pattern, words in header["wildcards"].items()},
        topic_word=topic_word,
        topic_names=names,
        rules=[_rule(archive, place, codebook) for place in range(len(header["rules"]))],
        verdicts=as_table(header["verdicts"]),
        details={
            key: header["details"][key] for key in ("language", "min_count", "changes", "converged")
        },
        topic_shares=archive.array("topic_shares", len(names)),
    )
    is_named = [k < len(codebook.topics) and x == codebook.topics[k] for k, x in enumerate(names)]
    if codebook.min_topics > len(names) or any(
        not named and name != f"topic_{k}"
        for k, (name, named) in enumerate(zip(names, is_named, strict=True))
    ):
        raise ValueError("the topics do not match the codebook")
    if fitted.concepts:
        size = n_features(vocabulary)
        which = _mixture(archive, "which", size, len(fitted.concepts))
        rarity = archive.array("coder/rarity", size, dtype=np.float32)
        fitted.coder = Coder(rarity, which, _mixture(archive, "whether", size, len(names)))
    return fitted


def _strings(items: Any) -> list[str]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError("a list of words holds something else")
    return items


def _rule(archive: Archive, place: int, codebook: Codebook) -> FrozenRule:
    saved, sums = archive.header["rules"][place], {}
    if saved["sums"]:
        counts = archive.array(f"rules/{place}/counts", None, len(archive.header["topic_names"]))
        sums = {
            "features": archive.array(f"rules/{place}/features", len(counts), None),
            "counts": counts,
        }
    return FrozenRule(
        name=str(saved["name"]),
        formula=codebook.read_formula(saved["formula"]),
        weight=number("a weight", saved["weight"], -1e30, 1e30),
        target=number("a target", saved["target"], 0, 1),
        scale=number("a scale", saved["scale"], 1e-30, 1e30),
        sums=sums,
    )


def _mixture(archive: Archive, name: str, size: int, n_classes: int) -> Mixture:
    return Mixture(
        archive.array(f"coder/{name}/importance", size, dtype=np.float32),
        archive.array(f"coder/{name}/log_profile", size, n_classes, dtype=np.float32),
        archive.array(f"coder/{name}/log_prior", n_classes),
    )
