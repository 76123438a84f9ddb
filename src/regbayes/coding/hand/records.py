"""What hand codes say of the seeds, and of the coder itself."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats
from regbayes.coding.seeds import SeedRules, matches
from regbayes.constraints.documents.columns import TRUE, UNKNOWN, CodeColumns
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.verdicts import is_refuted_by_hand
from regbayes.logic.printer import show_term
from regbayes.shares.agreement import agreement

SEED_COLUMNS = {"concept": str, "seed": str, "n_hand": int, "n_hand_right": int, "status": str}
QUALITY_COLUMNS = {"code": str, "n_hand": int, "n_hand_yes": int} | dict.fromkeys(
    ["precision", "recall", "f1", "kappa"], float
)
_LEAST_RIGHT, _LEAST_LIFT = 0.15, 1.5


def seed_records(seeds: SeedRules, atoms: ObservedAtoms, hand: Floats) -> pd.DataFrame:
    """The table of seeds.csv: how often the hand-coded rows that hold a seed have its concept.

    A seed that several concepts list is right if the row has any of them. One that is mostly wrong
    is `broad` if its rows still have the concept far more often than others, and else `wrong`.
    """
    opened, tokens = seeds.opened(atoms), atoms.tokens
    owners, lines = defaultdict(list), []
    for k, terms in enumerate(seeds.seeds().values()):
        for term in terms:
            owners[term].append(k)
    is_coded = np.flatnonzero(~np.isnan(hand).all(axis=1))
    for name, terms in seeds.seeds().items():
        exclusions = [term for term in terms if term.excluded]
        for term in (term for term in terms if not term.excluded):
            judged = hand[is_coded[:, None], owners[term]]
            is_right = (judged == 1).any(axis=1)
            is_known = is_right | ~np.isnan(judged).any(axis=1)
            rows = tokens.document_row[tokens.document[matches([term, *exclusions], opened)]]
            holds = np.isin(is_coded, rows) & is_known
            n, n_right = int(holds.sum()), int(is_right[holds].sum())
            status = "sound" if n else "unseen"
            if is_refuted_by_hand(n_right, n):
                by_chance = min(_LEAST_LIFT * is_right[is_known].mean(), 0.5)
                status = "broad" if n_right >= n * max(_LEAST_RIGHT, by_chance) else "wrong"
            lines.append((name, show_term(term), n, n_right, status))
    return pd.DataFrame(lines, columns=list(SEED_COLUMNS)).astype(SEED_COLUMNS)


def quality_table(columns: CodeColumns, hand: Floats, codes: Bools) -> pd.DataFrame:
    """The table of quality.csv, from hand codes and the codes given without seeing them."""
    truth, lines = columns.of_hand(hand), []
    for k, name in enumerate(columns.names):
        is_known = truth[:, k] != UNKNOWN
        has_code = truth[is_known, k] == TRUE
        lines.append(
            (name, len(has_code), has_code.sum(), *agreement(has_code, codes[is_known, k]))
        )
    return pd.DataFrame(lines, columns=list(QUALITY_COLUMNS)).astype(QUALITY_COLUMNS)
