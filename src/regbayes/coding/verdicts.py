"""Which concepts are coded, and what the coder adds to the table of rules.csv."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regbayes.coding.fit import CodingFit
from regbayes.coding.model_codes.verdicts import as_rules
from regbayes.coding.non_answers import is_for_non_answers
from regbayes.coding.seeds import SeedRules
from regbayes.coding.training import Learned
from regbayes.constraints.verdicts import as_table
from regbayes.corpus.encoders import MULTILINGUAL
from regbayes.errors import listing
from regbayes.logic.codebook import Codebook
from regbayes.topics.compiled_codebook import CompiledCodebook
from regbayes.topics.fit import TopicFit

NO_MATCH_NEEDED = "coded by meaning"


def concepts_to_code(
    compiled: CompiledCodebook, hand: pd.DataFrame | None, found: Mapping[str, Sequence[str]]
) -> list[str]:
    """List the concepts whose words are in force, or that can be learned in another way."""
    codebook, coded = compiled.codebook, {case.name for case, _ in compiled.concepts}
    coded |= _unsupported(compiled)
    for concept in codebook.concepts:
        name = str(concept.name)
        is_seedless = codebook.is_seedless(concept)
        is_translated = name in found and not is_seedless
        if (
            found.get(name)
            or is_translated
            or is_for_non_answers(name, codebook.terms(concept.words))
        ):
            coded.add(name)
        elif is_seedless and not _teachers(name, codebook, hand):
            raise codebook.error(
                f"The concept '{name}' has nothing to be learned from, and no word of the corpus "
                "fits its name. Give it words, a definition, an example, or some hand codes.",
                concept.name,
            )
    return [str(x.name) for x in codebook.concepts if x.name in coded | compiled.vouched_for]


def seed_rules(
    topics: TopicFit,
    compiled: CompiledCodebook,
    concepts: list[str],
    found: Mapping[str, list[str]],
) -> SeedRules:
    """Collect the seeds, and the rules over tokens, that the coder is to use."""
    verdicts = topics.verdicts
    counts = (verdicts.status != "set_aside") | verdicts.rule.isin(_unsupported(compiled))
    beliefs = dict(zip(verdicts.rule[counts], verdicts.belief[counts].tolist(), strict=True))
    stop_words = topics.vocabulary_options.all_stop_words
    found = {name: words for name, words in found.items() if words and name in concepts}
    return SeedRules(topics.codebook, concepts, topics.priors.n_topics, beliefs, stop_words, found)


def _unsupported(compiled: CompiledCodebook) -> set[str]:
    """Find the concepts that steer no topic, since their words do not occur together.

    They are still coded: "breakfast" is a good seed even if every review speaks of many things.
    """
    concepts = {x.name for x in compiled.codebook.concepts}
    return {x.name for x in compiled.cases if x.set_aside_by == "corpus" and x.name in concepts}


def verdicts_with_coder(
    topics: TopicFit, learned: Learned, hand: pd.DataFrame | None
) -> pd.DataFrame:
    """The table of rules.csv, with a row for every statement."""
    codebook, seeds = topics.codebook, learned.coder.seeds
    rows = {x["rule"]: x for x in [*topics.verdicts.to_dict("records"), *learned.verdicts]}
    for concept in (x for x in codebook.concepts if x.name in seeds.concepts):
        name, teachers = str(concept.name), listing(_teachers(concept.name, codebook, hand))
        words = listing(f"'{word}'" for word in seeds.found.get(name, ()))
        if codebook.is_seedless(concept):
            rows[name] = _without_words(name)
            rows[name]["reason"] = f"It has no seeds, and is learned from {teachers or 'its name'}."
            rows[name]["reason"] += f" These words were found for it: {words}." * bool(words)
            if is_for_non_answers(name, ()):
                rows[name]["reason"] += " It gets the non-answers that it is for."
        elif rows[name]["status"] == "set_aside" and name in seeds.beliefs:
            rows[name]["reason"] += " So it has no topic, but it is still coded by its words."
        elif rows[name]["status"] in ("unmatched", "set_aside"):
            rest = "its words' meaning, its name, or the rules that name it"
            rows[name]["reason"] += f" It is still coded, from {teachers or rest}."
        _add_seed_records(rows[name], learned)
    return as_table([rows[x.name] for x in codebook.claims if x.name in rows])


def shown_verdicts(fit: CodingFit) -> pd.DataFrame:
    """Return the table of rules, without marking as unmatched the concepts that need no match.

    Those are concepts for non-answers, and those whose seeds are in another language.
    """
    table, codebook = fit.topics.verdicts.copy(), fit.topics.codebook
    unmatched = set(table.rule[table.status == "unmatched"]) & set(fit.code_names)
    for concept in (x for x in codebook.concepts if x.name in unmatched):
        name = str(concept.name)
        if words := fit.found_words.get(name):
            quoted = listing(f"'{word}'" for word in words)
            how = f"It is coded by meaning, and by these translations: {quoted}."
        elif is_for_non_answers(name, codebook.terms(concept.words)):
            how = "It gets the non-answers that it is for, and texts that mean the same."
        elif fit.encoder is not None and fit.encoder.name == MULTILINGUAL:
            how = "It is coded by meaning alone, since no translation of a seed was found either."
        else:
            continue
        reason = f"None of its seeds is among the modelled words. {how}"
        table.loc[table.rule == name, ["status", "reason"]] = NO_MATCH_NEEDED, reason
    return table


def with_sources(verdicts: pd.DataFrame, fit: CodingFit) -> pd.DataFrame:
    """Append a row for each source of model codes to a table of rules."""
    rows = as_rules(fit.model_codes)
    return as_table([*verdicts.to_dict("records"), *rows]) if rows else verdicts.copy()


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
