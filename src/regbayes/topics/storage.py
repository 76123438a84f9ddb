"""A fitted topic model as JSON and arrays, and back. See docs/reference/model-file.md."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.constraints.pairs import n_saved_features
from regbayes.constraints.verdicts import HAND_COLUMNS, NUMBERS, as_table
from regbayes.corpus.reading import BASIC, LATEST, Reading
from regbayes.inference.loop import History
from regbayes.logic.clauses import TooCostly, clauses_of
from regbayes.logic.codebook import Codebook
from regbayes.logic.mistakes import Mistake
from regbayes.logic.printer import show_formula
from regbayes.runtime.parameters import number, threads
from regbayes.screening.vocabulary import Vocabulary, VocabularyOptions
from regbayes.store.saveable import plain
from regbayes.store.saved import MODERATE, PROBABILITY, Archive, Count, checked
from regbayes.topics.fit import FrozenRule, TopicFit
from regbayes.topics.settings import MAX_TOPICS, checked_priors
from regbayes.topics.verdicts import NOT_FORMED

_READING = {
    "text_column": str | int | list[str | int] | None,
    "stop_words": list[str] | None,
    "non_answers": list[str] | None,
    "tagger": Literal["auto"] | None,
    "tokenizer": None,
    "predicates": None,
    "encoder": str | None,
    "warm_start": bool | None,
    "checkpoint": None,
    "client": None,
    "stem": bool | int,
    "paragraphs": bool | int,
    "rules": str | None,
    "beliefs": dict[str, dict[str, float]] | None,
    "word_features": str | list[str],
    "pair_features": str | list[str],
    "lexicon": dict[str, list[str]] | None,
}
"""The saved form of each parameter that reading new documents needs, or that could name a file."""
_DETAILS = {
    "language": str,
    "own_tokenizer": bool,
    "min_count": Any,
    "changes": list,
    "converged": bool | None,
}


def export(fitted: TopicFit) -> Archive:
    header = {
        "codebook": str(fitted.codebook),
        "priors": fitted.priors._asdict(),
        "vocabulary": fitted.vocabulary.words,
        "ignored_columns": fitted.vocabulary.ignored_columns,
        "wildcards": fitted.vocabulary.wildcards,
        "reading": fitted.reading._asdict(),
        "topic_names": fitted.topic_names,
        "rules": [
            {**x._asdict(), "formula": show_formula(x.formula), "sums": bool(x.sums)}
            for x in fitted.rules
        ],
        "verdicts": fitted.verdicts.to_dict("records"),
        "unformed": fitted.unformed,
        "details": {
            "language": fitted.vocabulary_options.language,
            "min_count": fitted.vocabulary_options.min_count,
            "own_tokenizer": fitted.needs_tokenizer,
            "changes": fitted.history.change,
            "converged": fitted.history.converged,
        },
    }
    arrays = {x: getattr(fitted, x) for x in ("topic_word", "topic_sizes", "topic_shares")}
    for place, rule in enumerate(fitted.rules):
        arrays.update({f"rules/{place}/{key}": array for key, array in rule.sums.items()})
    return Archive(plain(header), arrays)


def restore(archive: Archive, parameters: dict[str, Any]) -> TopicFit:
    """Check and rebuild a fit. `parameters` are those that were saved with it."""
    header = archive.header
    codebook = Codebook([archive.value("codebook", str)])
    vocabulary, names = archive.value("vocabulary", list[str]), archive.distinct("topic_names")
    priors = checked_priors(
        len(names), header["priors"]["doc_topic"], header["priors"]["topic_word"]
    )
    topic_word = archive.array("topic_word", len(names), len(vocabulary), within=PROBABILITY)
    check_topics(topic_word)
    rules = archive.value("rules", list[dict[str, Any]])
    details = {key: checked(key, header["details"][key], x) for key, x in _DETAILS.items()}
    verdicts = as_table([_verdict(row) for row in archive.value("verdicts", list[dict])])
    fitted = TopicFit(
        codebook=codebook,
        beliefs=dict(parameters.get("beliefs") or {}),
        priors=priors,
        vocabulary=Vocabulary(
            vocabulary, ignored_columns(archive), archive.value("wildcards", dict[str, list[str]])
        ),
        vocabulary_options=VocabularyOptions(
            details["language"],
            list(parameters["stop_words"] or []),
            details["min_count"],
            bool(parameters["stem"]),
        ),
        needs_tokenizer=details["own_tokenizer"],
        reading=saved_reading(archive),
        topic_names=names,
        topic_word=topic_word,
        topic_sizes=archive.array("topic_sizes", len(names), within=(0, 1e15)),
        topic_shares=archive.array("topic_shares", len(names), within=(0, PROBABILITY[1])),
        rules=[_rule(archive, place, codebook) for place in range(len(rules))],
        verdicts=verdicts,
        unformed=_unformed(archive, verdicts),
        history=History(details["changes"], details["converged"]),
    )
    is_named = [k < len(codebook.topics) and x == codebook.topics[k] for k, x in enumerate(names)]
    if codebook.min_topics > len(names) or any(
        not named and name != f"topic_{k}"
        for k, (name, named) in enumerate(zip(names, is_named, strict=True))
    ):
        raise ValueError("the topics do not match the codebook")
    return fitted


def check_reading(model: Any) -> None:
    """Check the parameters with which a loaded model will read new documents."""
    for name, value in model.get_params(deep=False).items():
        checked(name, value, _READING.get(name, Any))
    with threads(model.n_jobs):
        pass


def saved_reading(archive: Archive) -> Reading:
    """Read the model's settings for reading text. The first release saved none."""
    if "reading" not in archive.header:
        return BASIC
    saved = archive.value("reading", dict[str, Any])
    if not 1 <= (edition := checked("edition", saved["edition"], int)) <= LATEST:
        raise ValueError("it reads text in a way that needs a later regbayes")
    names = Reading._fields[1:] if edition > 2 else ["non_answers"]
    return Reading(edition, *(tuple(checked(x, saved[x], list[str])) for x in names))


def check_topics(topic_word: Floats) -> None:
    if not 0 < len(topic_word) <= MAX_TOPICS or not np.allclose(topic_word.sum(axis=1), 1, 1e-2):
        raise ValueError("the topics are not distributions over words")


def ignored_columns(archive: Archive) -> list[int]:
    columns = archive.value("ignored_columns", list[Count])
    if max(columns, default=-1) >= len(archive.header["vocabulary"]):
        raise ValueError("an ignored column lies past the vocabulary")
    return columns


def _unformed(archive: Archive, verdicts: pd.DataFrame) -> list[str]:
    """The concepts whose topic did not form. The first release kept this only in the reasons."""
    if "unformed" in archive.header:
        return archive.value("unformed", list[str])
    return [x.rule for x in verdicts.itertuples() if NOT_FORMED in str(x.reason)]


def _verdict(row: dict[str, Any]) -> dict[str, Any]:
    kinds = {**dict.fromkeys(NUMBERS, float | None), "groundings": int}
    kinds |= dict.fromkeys(HAND_COLUMNS, int | None)
    return {key: checked(key, row[key], kinds.get(key, str)) for key in row}


def _rule(archive: Archive, place: int, codebook: Codebook) -> FrozenRule:
    saved, sums = archive.header["rules"][place], {}
    formula = codebook.read_formula(checked("formula", saved["formula"], str))
    n_topics = len(archive.header["topic_names"])
    try:
        clauses = clauses_of(formula, codebook, n_topics)
    except (TooCostly, Mistake) as reason:
        raise ValueError(f"a rule cannot be run: {reason}") from None
    if checked("sums", saved["sums"], bool):
        counts = archive.array(f"rules/{place}/counts", None, n_topics, within=MODERATE)
        features = archive.array(f"rules/{place}/features", len(counts), n_saved_features(clauses))
        if len(set(map(bytes, features > 0))) < len(features):
            raise ValueError("a rule lists a class of tokens twice")
        sums = {"features": features, "counts": counts}
    return FrozenRule(
        name=checked("name", saved["name"], str),
        formula=formula,
        weight=number("a weight", saved["weight"], -1e30, 1e30),
        target=number("a target", saved["target"], 0, 1),
        scale=number("a scale", saved["scale"], 1e-30, 1e30),
        sums=sums,
    )
