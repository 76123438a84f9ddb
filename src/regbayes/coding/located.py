"""Which passages each given code rests on: the table of passages.csv."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from regbayes._arrays import runs
from regbayes._types import Bools, Floats, Ints
from regbayes.coding.mentions.model import hazard
from regbayes.coding.passages import Passages
from regbayes.constraints.documents.columns import CodeColumns
from regbayes.constraints.documents.rules import CodePosterior

COLUMNS = ["start", "end", "code", "probability"]
_LIKELY = 0.3


class Located(NamedTuple):
    """Parallel arrays with an entry for each passage and concept, in order of row and concept."""

    passage: Ints
    concept: Ints
    chance: Floats
    """The probability that the passage has the concept, given that its row does."""
    is_best: Bools
    """Is it the concept's best passage in its row?"""


def locate(passages: Passages, log_odds: Floats, given: CodePosterior, is_coded: Bools) -> Located:
    """Find the passages that probably have each given concept, and always keep the best one.

    Where a rule gave the concept for some word, that word's passage is the best.
    """
    n_concepts, start = log_odds.shape[1], passages.row_start
    has_passages = is_coded & (np.diff(start) > 0)
    row, concept = np.nonzero(given.codes[:, :n_concepts] & has_passages[:, None])
    cell, passage = runs(start[row], start[row + 1])
    z = np.maximum(log_odds[passage, concept[cell]], -30).astype(float)
    chance = np.minimum(expit(z) / -np.expm1(-np.bincount(cell, hazard(z)))[cell], 1)

    by_rule = [
        passages.of_token[reason.token] * n_concepts + k
        for (_, k), reason in given.reasons.items()
        if reason.token is not None and k < n_concepts
    ]
    is_ruled = np.isin(passage * n_concepts + concept[cell], by_rule)
    chance[is_ruled] = 1
    order = np.lexsort((-z, ~is_ruled, cell))
    is_best = np.zeros(len(cell), bool)
    is_best[order[np.diff(cell[order], prepend=-1) > 0]] = True
    kept = is_best | (chance >= _LIKELY)
    return Located(passage[kept], concept[cell[kept]], chance[kept], is_best[kept])


def passage_table(
    passages: Passages,
    located: Located,
    tones: np.ndarray | None,
    columns: CodeColumns,
    given: CodePosterior,
    is_coded: Bools,
) -> pd.DataFrame:
    """Make a line for each passage and given code, indexed by row. `tones` parallels `located`.

    A parent has its children's passages. `otherwise`, and a code of a non-answer, has all the text.
    """
    row, (start, end) = passages.row[located.passage], passages.spans
    own = pd.DataFrame(
        {
            "row": row,
            "start": start[located.passage],
            "end": end[located.passage],
            "code": located.concept,
            "probability": located.chance * given.probabilities[row, located.concept],
            "tone": "" if tones is None else tones,
        }
    )
    parts = [own]
    for k in range(columns.n_concepts, columns.otherwise or len(columns.names)):
        children = own[own.code.isin(columns.below[k])].sort_values("probability", kind="stable")
        parts.append(
            children.drop_duplicates(["row", "start"], keep="last").assign(code=k, tone="")
        )
    is_whole = given.codes & is_coded[:, None]
    for part in parts:
        is_whole[part.row, part.code] = False
    row, code = np.nonzero(is_whole)
    corpus = passages.corpus
    assert corpus.texts is not None
    sizes = np.array([len(corpus.non_answers.get(r, corpus.texts[r])) for r in row.tolist()], int)
    whole = {"row": row, "start": 0, "end": sizes, "code": code, "tone": ""}
    parts.append(pd.DataFrame(whole | {"probability": given.probabilities[row, code]}))

    table = pd.concat(parts).sort_values(["row", "start", "code"]).set_index("row")
    table["code"] = np.array(columns.names, object)[table.code]
    return table.rename_axis(None)[COLUMNS + ["tone"] * (tones is not None)]
