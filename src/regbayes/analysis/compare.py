"""What changed between two fits: in the rules, the topics and the documents."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes.analysis.alignment import ALIKE, TopicSet, align
from regbayes.errors import RegBayesError, RegBayesWarning
from regbayes.estimators.base import TopicModel
from regbayes.formats.results_file import read_parquet_results
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook, is_output_column
from regbayes.logic.printer import show_statement, show_term
from regbayes.store.run_folder import MODEL, table_file
from regbayes.store.saveable import load
from regbayes.store.writing import as_inert

_SAME_WORDS = 0.95
_TOP_WORDS = 10
_RULE_COLUMNS = ("status", "belief", "satisfaction")
_DOCUMENT_COLUMNS = ["id", "change", "top_topic_before", "top_topic", "gained", "lost"]


class Comparison(NamedTuple):
    """What `compare` returns: a table each for the `rules`, the `topics` and the `documents`.

    Each has a column `change`. Columns that end in `_before` hold the earlier fit's values.
    """

    rules: pd.DataFrame
    topics: pd.DataFrame
    documents: pd.DataFrame


class _Run(NamedTuple):
    model: TopicModel
    documents: pd.DataFrame | None
    """`n_tokens` and `top_topic`, indexed by id and by which use of that id the row is."""
    codes: pd.DataFrame
    """True or False for each concept, with the same index."""


def compare(before: Any, after: Any, X: Any = None, *, metadata: Any = None) -> Comparison:
    """Compare two fits, to see what a change of codebook, settings or corpus did.

    Args:
        before, after: fitted topic models, their files, or the folders of their runs.
        X: documents for both to score, whose ids are then their row numbers from 1. Without it,
            two folders' documents are paired by id, and models give an empty table of documents.
    """
    old, new = (_open(run, X, metadata) for run in (before, after))
    partners = {
        new.model.topic_names_[k]: (old.model.topic_names_[other], similar)
        for k, (other, similar) in align(topics_of(new.model), topics_of(old.model)).items()
        if similar >= ALIKE or _share_a_name(new.model, k, old.model, other)
    }
    return Comparison(
        _rule_changes(old.model, new.model),
        _topic_changes(old, new, partners),
        _document_changes(old, new, {was: name for name, (was, _) in partners.items()}),
    )


def topics_of(model: TopicModel) -> TopicSet:
    return TopicSet(model.topic_names_, list(model.vocabulary_), model.components_)


def _share_a_name(model: TopicModel, k: int, other: TopicModel, other_k: int) -> bool:
    name = model.topic_names_[k]
    return name == other.topic_names_[other_k] and not is_output_column(name)


def _open(given: Any, X: Any, metadata: Any) -> _Run:
    model, folder = given, None
    if isinstance(given, str | os.PathLike):
        folder = Path(given) if Path(given).is_dir() else None
        model = load(folder / MODEL if folder else given)
    if not (isinstance(model, TopicModel) and hasattr(model, "topics_")):
        raise RegBayesError(f"Only fitted topic models can be compared, and {given} is not one.")

    if X is not None:
        documents, codes = model.code(X, metadata=metadata)
        ids = pd.Series(np.arange(1, len(codes) + 1))
    elif folder is not None:
        concepts = model.fit_.code_names
        documents = _read_output(table_file(folder, "documents"), ["id", "n_tokens", "top_topic"])
        codes = _read_output(table_file(folder, "codes"), ["id", *concepts])
        if not (ids := documents.id).equals(codes.pop("id")):
            raise RegBayesError(f"The tables in {folder} no longer list the same ids. Fit again.")
        documents["top_topic"] = documents.top_topic.map(
            {as_inert(x): x for x in model.topic_names_}
        )
    else:
        return _Run(model, None, pd.DataFrame())
    index = pd.MultiIndex.from_arrays([ids, ids.groupby(ids).cumcount()])
    codes = codes.eq(1).fillna(False).astype(bool).set_axis(index)
    return _Run(model, documents[["n_tokens", "top_topic"]].set_axis(index), codes)


def _read_output(path: Path, columns: list[str]) -> pd.DataFrame:
    written = [as_inert(name) for name in columns]
    kinds = dict.fromkeys(written, float) | {"id": str, "top_topic": str}
    blanks = {name: [""] for name in written if name != "id"}
    try:
        if path.is_dir():
            return read_parquet_results(path, written)[written].set_axis(columns, axis=1)
        table = pd.read_csv(
            path, usecols=written, dtype=kinds, keep_default_na=False, na_values=blanks
        )
    except (OSError, KeyError, ValueError) as error:
        raise RegBayesError(
            f"{path} is not as the fit wrote it ({error}). Fit again, or compare the model files."
        ) from None
    return table[written].set_axis(columns, axis=1)


def _rule_changes(old: TopicModel, new: TopicModel) -> pd.DataFrame:
    claims = [{str(x.name): x for x in model.codebook_.claims} for model in (old, new)]
    verdicts = [model.rules_.set_index("rule").to_dict("index") for model in (old, new)]
    rows = []
    for name in claims[1] | claims[0]:
        was, now = (x.get(name) for x in claims)
        if was and now:
            edit = _edit(was, old.codebook_, now, new.codebook_)
            row = {"rule": name, "change": "edited" if edit else "same", "edit": edit}
        else:
            row = {"rule": name, "change": "added" if now else "removed", "edit": ""}
        for suffix, verdict in zip(("_before", ""), verdicts, strict=True):
            row |= {x + suffix: verdict.get(name, {}).get(x) for x in _RULE_COLUMNS}
        rows.append(row)
    if parts := _word_changes(_ignored(old.codebook_), _ignored(new.codebook_)):
        rows.append({"rule": "(ignore)", "change": "edited", "edit": "; ".join(parts)})
    paired = [x + suffix for x in _RULE_COLUMNS for suffix in ("_before", "")]
    return pd.DataFrame(rows, columns=["rule", "change", "edit", *paired])


def _edit(was: s.Claim, old: Codebook, now: s.Claim, new: Codebook) -> str:
    """Describe a rule's edit by the words that came and went, or else by its new statement."""

    def words(claim: s.Claim, codebook: Codebook) -> list[str]:
        return [show_term(term) for atom in codebook.word_atoms(claim) for term in atom.terms]

    def topics(claim: s.Claim, codebook: Codebook) -> set[str]:
        named = dict(enumerate(codebook.topics))
        return {named.get(k, f"topic_{k}") for k in codebook.topics_in(codebook.formula_of(claim))}

    def rest(claim: s.Claim) -> dict[str, Any]:
        return {**vars(claim), "kind": claim.kind, "words": None}

    parts = _word_changes(words(was, old), words(now, new))
    if rest(was) != rest(now):
        parts.append(f"now {show_statement(now)}")
    elif topics(was, old) != topics(now, new):
        parts.append(f"its topics are now {', '.join(sorted(topics(now, new)))}")
    return "; ".join(parts)


def _word_changes(before: list[str], after: list[str]) -> list[str]:
    came, went = _differences(before, after)
    return [f"{verb} {', '.join(x)}" for verb, x in [("adds", came), ("drops", went)] if x]


def _ignored(codebook: Codebook) -> list[str]:
    lists = (x.words for x in codebook.statements if isinstance(x, s.Ignore))
    return [show_term(term) for words in lists for term in codebook.terms(words)]


def _topic_changes(old: _Run, new: _Run, partners: dict[str, tuple[str, float]]) -> pd.DataFrame:
    before, after = (run.model.topics_.set_index("topic") for run in (old, new))
    common = new.codes.index.intersection(old.codes.index)
    pairs = [(name, *partners.get(name, (None, np.nan))) for name in after.index]
    pairs += [(None, x, np.nan) for x in before.index if x not in {was for _, was, _ in pairs}]
    rows = []
    for name, was, similar in pairs:
        old_words = [] if was is None else before.words[was].split()
        new_words = [] if name is None else after.words[name].split()
        came, went = _differences(old_words, new_words)
        row = {
            "topic": name,
            "topic_before": was,
            "change": _topic_change(was, name, similar),
            "similarity": similar,
            "share_before": before.share.get(was, np.nan),
            "share": after.share.get(name, np.nan),
            "words_gained": " ".join(x for x in came if x in new_words[:_TOP_WORDS]),
            "words_lost": " ".join(x for x in went if x in old_words[:_TOP_WORDS]),
            "n_gained": None,
            "n_lost": None,
        }
        if len(common) and (was in old.codes or name in new.codes):
            a, b = _about(old, was, common), _about(new, name, common)
            row |= {"n_gained": (b & ~a).sum(), "n_lost": (a & ~b).sum()}
        rows.append(row)
    return pd.DataFrame(rows).astype({"n_gained": "Int64", "n_lost": "Int64"})


def _topic_change(was: str | None, name: str | None, similar: float) -> str:
    if was is None or name is None:
        return "added" if was is None else "removed"
    if was != name and not (is_output_column(was) and is_output_column(name)):
        return "renamed"
    return "same" if similar >= _SAME_WORDS else "changed"


def _document_changes(old: _Run, new: _Run, successor: dict[str, str]) -> pd.DataFrame:
    """How each document changed. A topic that is only renamed or renumbered changes none."""
    if old.documents is None or new.documents is None:
        return pd.DataFrame(columns=_DOCUMENT_COLUMNS)
    index = new.documents.index.append(old.documents.index.difference(new.documents.index, False))
    before, after = old.documents.reindex(index), new.documents.reindex(index)
    is_paired = (before.n_tokens.notna() & after.n_tokens.notna()).to_numpy()
    _check_pairs(before.n_tokens[is_paired], after.n_tokens[is_paired])

    renamed = {x: successor[x] for x in old.codes if successor.get(x) in new.codes}
    names = np.array(list(dict.fromkeys([*new.codes, *old.codes.rename(columns=renamed)])))
    a, b = (
        codes.reindex(index=index, columns=names, fill_value=False).to_numpy(dtype=bool)
        & is_paired[:, None]
        for codes in (old.codes.rename(columns=renamed), new.codes)
    )
    was = before.top_topic.map(lambda x: successor.get(x, "?" if isinstance(x, str) else ""))
    has_moved = was.to_numpy() != after.top_topic.fillna("").to_numpy()
    tests = [before.n_tokens.isna(), after.n_tokens.isna(), (a != b).any(axis=1), has_moved]
    columns = [
        index.get_level_values(0),
        np.select(tests, ["added", "removed", "recoded", "moved"], "same"),
        before.top_topic.to_numpy(),
        after.top_topic.to_numpy(),
        *(["; ".join(names[row]) for row in changed] for changed in (b & ~a, a & ~b)),
    ]
    return pd.DataFrame(dict(zip(_DOCUMENT_COLUMNS, columns, strict=True)))


def _check_pairs(old_lengths: pd.Series, new_lengths: pd.Series) -> None:
    """Warn if ids seem to pair the wrong documents, as row numbers do once a row is removed."""
    differs = (old_lengths - new_lengths).abs() > np.maximum(old_lengths, new_lengths) / 2 + 2
    if differs.mean() > 0.05:
        warnings.warn(
            f"{differs.mean():.0%} of the documents that share an id differ much in length, so the "
            "ids may not name the same texts. If rows were moved or taken out, fit with --id.",
            RegBayesWarning,
            stacklevel=4,
        )


def _about(run: _Run, concept: str | None, index: pd.Index) -> np.ndarray:
    if concept not in run.codes:
        return np.zeros(len(index), dtype=bool)
    return run.codes[concept].reindex(index).to_numpy()


def _differences(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Return the items that were added and those that were removed, in order."""
    came, went = dict.fromkeys(new), dict.fromkeys(old)
    return [x for x in came if x not in went], [x for x in went if x not in came]
