"""Which concepts are coded, and what the coder adds to the table of rules.csv."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regbayes.coding.non_answers import is_for_non_answers
from regbayes.coding.training import Learned
from regbayes.constraints.verdicts import as_table
from regbayes.errors import listing
from regbayes.logic.codebook import Codebook
from regbayes.topics.compiled_codebook import CompiledCodebook
from regbayes.topics.fit import TopicFit


def concepts_to_code(
    compiled: CompiledCodebook, hand: pd.DataFrame | None, found: Mapping[str, Sequence[str]]
) -> list[str]:
    """The concepts whose words are in force, or that have something else to stand on."""
    codebook, coded = compiled.codebook, {case.name for case, _ in compiled.concepts}
    for concept in codebook.concepts:
        name = str(concept.name)
        if found.get(name) or is_for_non_answers(name, codebook.terms(concept.words)):
            coded.add(name)
        elif not concept.words and not _teachers(name, codebook, hand):
            raise codebook.error(
                f"The concept '{name}' has nothing to be learned from, and no word of the corpus "
                "fits its name. Give it words, a definition, an example, or some hand codes.",
                concept.name,
            )
    return [str(x.name) for x in codebook.concepts if x.name in coded | compiled.vouched_for]


def verdicts_with_coder(
    topics: TopicFit, learned: Learned, hand: pd.DataFrame | None
) -> pd.DataFrame:
    """The table of rules.csv, with a row for every statement."""
    codebook, seeds = topics.codebook, learned.coder.seeds
    rows = {x["rule"]: x for x in [*topics.verdicts.to_dict("records"), *learned.verdicts]}
    for concept in (x for x in codebook.concepts if x.name in seeds.concepts):
        name, teachers = str(concept.name), listing(_teachers(concept.name, codebook, hand))
        words = listing(f"'{word}'" for word in seeds.found.get(name, ()))
        if all(term.excluded for term in codebook.terms(concept.words)):
            rows[name] = _without_words(name)
            rows[name]["reason"] = f"It has no words, and is learned from {teachers or 'its name'}."
            rows[name]["reason"] += f" These words were found for it: {words}." * bool(words)
        elif rows[name]["status"] in ("unmatched", "set_aside"):
            rest = "the meaning of its words" if words else "its name or the rules that name it"
            rows[name]["reason"] += f" It is still coded, from {teachers or rest}."
        _add_seed_records(rows[name], learned)
    return as_table([rows[x.name] for x in codebook.claims if x.name in rows])


def _teachers(name: str, codebook: Codebook, hand: pd.DataFrame | None) -> list[str]:
    sources = {
        "its definition": name in codebook.definitions,
        "its examples": name in codebook.examples,
        "its hand codes": hand is not None and name in hand and (hand[name] == 1).any(),
    }
    return [source for source, is_there in sources.items() if is_there]


def _without_words(name: str) -> dict[str, Any]:
    blank = {"groundings": 0, "belief": np.nan, "bound": ">=", "method": "no words"}
    return {"rule": name, "kind": "concept", "status": "held", **blank}


def _add_seed_records(row: dict[str, Any], learned: Learned) -> None:
    if (records := learned.seed_records) is None:
        return
    for seed in records[
        (records.concept == row["rule"]) & (records.status == "wrong")
    ].itertuples():
        is_dropped = (seed.concept, seed.seed) in learned.coder.seeds.dropped
        row["reason"] += (
            f" The seed '{seed.seed}' is right in only {seed.n_hand_right} of the {seed.n_hand} "
            f"hand-coded rows that hold it{', so it no longer counts as a seed' * is_dropped}."
        )
