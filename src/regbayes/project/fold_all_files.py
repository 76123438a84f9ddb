"""Read a corpus and rules in Fold.all's files, as they are."""

from __future__ import annotations

import os
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes._types import Ints
from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.formats.text import read_text
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Meta, Term

_WEIGHT = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_RULE = regex.compile(rf"({_WEIGHT})-({_WEIGHT})-(\w+)-(-?[^-]+)-([0-9, ]+)")
_WHAT = "Fold.all file"


class FoldAllFiles(NamedTuple):
    documents: pd.DataFrame
    """`id` (from any .doclist file), `text` as lists of tokens, and any .doclabel's `label`."""
    parameters: dict[str, Any]
    """Arguments for `LogicLDA` or `FoldAll`: the rules, K, the priors, and to prune no word."""
    rule_weight: dict[str, float]
    """The hand-set weights, for `FoldAll`."""


def read_fold_all(path: str | os.PathLike[str]) -> FoldAllFiles:
    """Read NAME.words, .docs and .vocab, and the optional files beside them.

    Those are .sent, .doclabel, .doclist, .alpha, .beta and .rules. `path` is NAME or NAME.words.
    """
    stem = str(path).removesuffix(".words")

    def optional(suffix: str) -> Path | None:
        return Path(stem + suffix) if Path(stem + suffix).exists() else None

    vocabulary = _vocabulary(Path(stem + ".vocab"))
    documents = _documents(stem, vocabulary, optional(".sent"), optional(".doclabel"))
    if names_file := optional(".doclist"):
        documents = _named(documents, names_file)

    parameters: dict[str, Any] = {"language": "none", "min_count": 0, "non_answers": "none"}
    if alpha_file := optional(".alpha"):
        alpha = _numbers(alpha_file, float)
        parameters["n_components"] = len(alpha)
        parameters["doc_topic_prior"] = float(alpha[0]) if len(set(alpha)) == 1 else alpha.tolist()
    if beta_file := optional(".beta"):
        beta = _numbers(beta_file, float)
        parameters["topic_word_prior"] = float(np.median(beta))
        if len(set(beta)) > 1:
            message = f"{beta_file} varies by word or topic; its median is used for all."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
    weights: dict[s.Claim, float] = {}
    if rules_file := optional(".rules"):
        weights = _rules(rules_file, vocabulary)
        parameters["rules"] = Codebook(list(weights))
    return FoldAllFiles(documents, parameters, {x.name: weight for x, weight in weights.items()})


def _vocabulary(path: Path) -> list[str]:
    """Read the vocabulary. A blank line is refused, since a word's id is its position."""
    words = [line.strip() for line in regex.split(r"\r*\n|\r", read_text(path, _WHAT).strip())]
    if "" in words[1:]:
        raise RegBayesError(f"{path} has a blank where word {words.index('')} should be. Mend it.")
    return words[0].split() if len(words) == 1 else words


def _documents(
    stem: str, vocabulary: list[str], sent: Path | None, labels: Path | None
) -> pd.DataFrame:
    word = _ids(Path(stem + ".words"), None, len(vocabulary))
    document = _ids(Path(stem + ".docs"), len(word), max(len(word), 1_000_000))
    sentence = document if sent is None else _ids(sent, len(word), 1 << 62)
    label = None if labels is None else read_text(labels, _WHAT).split()
    n_documents = int(document.max(initial=-1)) + 1
    if label is not None and len(label) < n_documents:
        raise RegBayesError(f"{labels} has {len(label):,} labels for {n_documents:,} documents.")

    order = np.argsort(document, kind="stable")
    word, document, sentence = word[order], document[order], sentence[order]
    breaks = np.flatnonzero((np.diff(sentence) != 0) & (np.diff(document) == 0)) + 1
    tokens = np.insert(np.array(vocabulary, dtype=object)[word], breaks, ".")
    n_documents = n_documents if label is None else len(label)
    edges = np.searchsorted(
        np.insert(document, breaks, document[breaks]), np.arange(n_documents + 1)
    )
    texts = [tokens[first:last].tolist() for first, last in pairwise(edges)]
    frame = pd.DataFrame({"id": [str(d) for d in range(n_documents)], "text": texts}, dtype=object)
    return frame if label is None else frame.assign(label=label)


def _named(documents: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Give the documents the ids in a file, one to a line. Further names are empty documents."""
    names = [line.strip() for line in read_text(path, _WHAT).splitlines() if line.strip()]
    names = names[0].split() if len(names) == 1 < len(documents) else names
    n_empty = len(names) - len(documents)
    if n_empty < 0 or (n_empty and "label" in documents):
        raise RegBayesError(f"{path} has {len(names):,} names for {len(documents):,} documents.")
    texts: list[list[str]] = [*documents.text, *([] for _ in range(n_empty))]
    named = pd.DataFrame({"id": names, "text": texts}, dtype=object)
    return named.join(documents.drop(columns=["id", "text"]))


def _numbers(path: Path, kind: type) -> np.ndarray:
    try:
        numbers: np.ndarray = np.array(read_text(path, _WHAT).split(), dtype=object).astype(kind)
    except RegBayesError:
        raise
    except (ValueError, OverflowError) as error:
        raise RegBayesError(f"{path} must hold numbers between white space: {error}.") from None
    if kind is float and not (len(numbers) and np.all(np.isfinite(numbers) & (numbers > 0))):
        raise RegBayesError(f"{path} must hold priors, which are numbers above 0.")
    return numbers


def _ids(path: Path, length: int | None, limit: int) -> Ints:
    ids = _numbers(path, int)
    if length not in (None, len(ids)):
        raise RegBayesError(f"{path} has {len(ids):,} entries, but the .words file has {length:,}.")
    if len(wrong := ids[(ids < 0) | (ids >= limit)]):
        raise RegBayesError(
            f"{path} holds {wrong[0]}, but its ids must be from 0 to {limit - 1:,}."
        )
    return ids


def _rules(path: Path, vocabulary: list[str]) -> dict[s.Claim, float]:
    """Read the rules with their weights, each the sampling weight times the step weight."""
    weights = {}
    for number, line in enumerate(read_text(path, _WHAT).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            match = _RULE.fullmatch(line.strip())
            try:
                if not match:
                    raise ValueError("write it like 1-10-seed-2,7 9-0,1")
                claim = _claim(
                    f"{match[3].lower()}_{number}", match[3].lower(), match[4], match[5], vocabulary
                )
            except ValueError as error:
                raise RegBayesError(
                    f"{path}, line {number}: cannot read '{line:.60}': {error}."
                ) from None
            weights[claim] = float(match[1]) * float(match[2])
    return weights


def _claim(name: str, kind: str, first: str, second: str, vocabulary: list[str]) -> s.Claim:
    def words(ids: str) -> list[Term]:
        phrases = [[int(x) for x in phrase.split()] for phrase in ids.split(",")]
        if not all(
            phrase and 0 <= min(phrase) <= max(phrase) < len(vocabulary) for phrase in phrases
        ):
            raise ValueError(f"word ids must be from 0 to {len(vocabulary) - 1}")
        return [Term(" ".join(vocabulary[x] for x in phrase), "literal") for phrase in phrases]

    def topic(number: str) -> str:
        return f"topic_{int(number)}"

    match kind:
        case "seed":
            return s.Seed(name, words(first), list(map(topic, second.split(","))))
        case "docseed":
            test = Meta(("i",), "label", "==", (first.strip(),))
            return s.DocSeed(name, test, list(map(topic, second.split(","))))
        case "cl" | "ml":
            return (s.CannotLink if kind == "cl" else s.MustLink)(
                name, words(first) + words(second)
            )
        case "sentincl":
            return s.Inclusion(name, topic(second), topic(first))
        case "sentexcl":
            return s.Exclusion(name, topic(second), topic(first))
    raise ValueError("the types are seed, docseed, cl, ml, sentincl and sentexcl")
