"""Non-answers that get a code: one that is plainly for them, or one that people gave them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes._types import Floats, Ints
from regbayes.coding.terms import hashes
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import bare
from regbayes.formats.codebook_table import label_of
from regbayes.logic.formulas import Term

_FEWEST_HAND_CODED = 3
_SURE = 0.95
_KINDS = {
    "nothing": """n/a, not applicable, does not apply, nil, none, none at all, nothing,
        nothing else, nothing really, nothing to add, nothing at all, nothing to say,
        nothing comes to mind, can't think of anything, nothing in particular, no concerns,
        nothing to improve, nothing to change, no issues, no problems, no suggestions,
        nichts, rien, RAS, nada, ninguno, 无, 没有, なし,
        特になし""",
    "don't know": """no opinion, no idea, don't know, do not know, I don't know, I do not know,
        does not know, doesn't know, dk, idk, not sure, unsure, weiß nicht, ne sais pas,
        je ne sais pas, no sé, NS/NC, 不知道, わからない""",
    "no comment": """not answered, no comment, no comments, no further comments, no answer,
        non-answer, no response, non-response, refused, prefer not to say, prefer not to answer,
        keine Angabe, k.A., sin comentarios""",
}
"""The non-answers of each kind, which also name its codes. Marks such as -99 have no kind."""
_KIND_OF = {bare(text): kind for kind, texts in _KINDS.items() for text in texts.split(",")}
_UNMISTAKABLE = ("nothing", "dontknow")
_NEXT_BEST = {"nothing": "don't know", "don't know": "nothing", "no comment": "nothing"}


class CodedNonAnswers(NamedTuple):
    keys: Ints
    """The hashes of the texts, without their case and punctuation, ascending."""
    probabilities: Floats
    """Texts by concepts."""

    def find(self, corpus: PreparedCorpus) -> tuple[Ints, Floats]:
        """Return the rows that are one of these non-answers, with their probabilities."""
        rows, keys = _keys(corpus)
        is_known = np.isin(keys, self.keys)
        return rows[is_known], self.probabilities[self.keys.searchsorted(keys[is_known])]


def codes_for_non_answers(seeds: Mapping[str, Sequence[Term]]) -> dict[str, str]:
    """Map each non-answer, in its `bare` form, to the concept that the codebook has for it.

    That is one with the non-answer as a seed, or else one for its kind. Coders who have a code for
    "nothing" and none for "don't know" use it for both, and so do we.
    """
    by_kind: dict[str, str] = {}
    by_seed: dict[str, str] = {}
    for name, terms in reversed(list(seeds.items())):
        by_seed |= dict.fromkeys(_bare_seeds(terms), name)
        by_kind |= dict.fromkeys(_kinds_of(name, terms), name)
    by_kind = {x: by_kind[y] for x, y in _NEXT_BEST.items() if y in by_kind} | by_kind
    return {text: by_kind[kind] for text, kind in _KIND_OF.items() if kind in by_kind} | by_seed


def is_for_non_answers(name: str, terms: Sequence[Term]) -> bool:
    return bool(_kinds_of(name, terms))


def _bare_seeds(terms: Sequence[Term]) -> list[str]:
    return [text for x in terms if not x.excluded and (text := bare(x.text))]


def _kinds_of(name: str, terms: Sequence[Term]) -> set[str]:
    """The kinds of non-answer that a concept is plainly for.

    Most of its seeds are non-answers, or its name is one and its seeds do not say otherwise, as
    those of `no_response: ignored, unanswered` do.
    """
    name, seeds = label_of(name), _bare_seeds(terms)
    listed = [x for x in seeds if x in _KIND_OF]
    if listed or not seeds or bare(name) in _UNMISTAKABLE:
        for between in (
            "^",
            r"(?i)[/,;|]|[ _]or[ _]",
            r"[\W_]+",
        ):  # whole; Don't know / Refused; dk_na
            parts = [x for x in map(bare, regex.split(between, name)) if x]
            if parts and all(x in _KIND_OF for x in parts):
                return {_KIND_OF[x] for x in parts}
    return {_KIND_OF[x] for x in listed} if 2 * len(listed) > len(seeds) else set()


def learn_non_answers(
    seeds: Mapping[str, Sequence[Term]], corpus: PreparedCorpus, hand: Floats | None
) -> CodedNonAnswers | None:
    """Collect the non-answers that have a code in the codebook, or mostly got one by hand."""
    codes, listed = codes_for_non_answers(seeds), map(bare, corpus.tokens.reading.non_answers)
    texts = [text for text in dict.fromkeys(listed) if text in codes]
    is_its_code = [[codes[text] == name for name in seeds] for text in texts]
    table = pd.DataFrame(is_its_code, hashes(texts), range(len(seeds)), float) * _SURE
    if hand is not None:
        rows, keys = _keys(corpus)
        judged = pd.DataFrame(hand[rows], index=keys).dropna(how="all")
        by_text, has_code = judged.groupby(level=0), (judged == 1).any(axis=1).groupby(level=0)
        before = table.reindex(by_text.size().index, fill_value=0)
        is_learned = (has_code.mean() > 0.5) | before.any(axis=1)
        is_learned &= has_code.size() >= _FEWEST_HAND_CODED
        table = ((by_text.sum() + before) / (by_text.count() + 1))[is_learned].combine_first(table)
    if table.empty:
        return None
    table = table.sort_index()
    return CodedNonAnswers(table.index.to_numpy(np.int64), table.to_numpy(np.float32))


def _keys(corpus: PreparedCorpus) -> tuple[Ints, Ints]:
    written = corpus.non_answers
    return np.array(list(written), dtype=int), hashes([bare(x) for x in written.values()])
