"""Judge a source of model codes, code by code and as a whole, as a rule is judged."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.constraints.verdicts import is_refuted_by_hand
from regbayes.errors import counted, listing
from regbayes.shares.agreement import agreement

COLUMNS = {"source": str, "code": str, "n": int, "n_given": int, "judged_by": str, "n_judged": int}
COLUMNS |= dict.fromkeys(["precision", "recall", "kappa", "weight"], float) | {"status": str}
"""Of reliability.csv."""
KIND = "model codes"
BY_HAND, BY_CORPUS = "hand codes", "corpus"
_FEWEST_CASES = 20
"""To judge by hand codes, they and the source must each have given this many."""
_USELESS, _WEAK = 0.1, 0.4
"""Of Cohen's kappa."""


def judge(
    source: str,
    concepts: Sequence[str],
    labels: Floats,
    hand: Floats | None,
    own: Floats,
    is_robust: bool,
) -> pd.DataFrame:
    """The source's lines of reliability.csv, but for their weights.

    It is judged by the hand codes if they are enough, and else by the coder's `own` codes.
    """
    is_shared = np.zeros(labels.shape, bool) if hand is None else ~np.isnan(labels + hand)
    is_by_hand = (
        hand is not None and min(x[is_shared].sum() for x in (labels, hand)) >= _FEWEST_CASES
    )
    truth, lines = hand if hand is not None and is_by_hand else own, []
    for k, name in enumerate(concepts):
        is_used = ~np.isnan(labels[:, k] + truth[:, k])
        has, says = truth[is_used, k] == 1, labels[is_used, k] == 1
        precision, recall, _, kappa = agreement(has, says)
        n_known, n_given = (~np.isnan(labels[:, k])).sum(), (labels[:, k] == 1).sum()
        is_doubted = is_refuted_by_hand(int((has & says).sum()), int(says.sum()))
        is_useless = (
            is_by_hand and says.sum() >= _FEWEST_CASES / 2 and has.any() and kappa < _USELESS / 2
        )
        status = "set_aside" if is_useless else "strained" if is_doubted else "held"
        judged = BY_HAND if is_by_hand else BY_CORPUS, len(has), precision, recall, kappa
        lines.append((source, name, n_known, n_given, *judged, 0.0, status))
    table = pd.DataFrame(lines, columns=list(COLUMNS)).astype(COLUMNS)
    if not _kappa(table) >= _USELESS:
        table["status"] = "set_aside"
    return table if is_robust else table.replace({"status": {"set_aside": "strained"}})


def as_rules(table: pd.DataFrame | None) -> list[dict[str, Any]]:
    """A row of rules.csv for each source in the table of reliability.csv."""
    rows = []
    for source, own in [] if table is None else table.groupby("source", sort=False):
        kappa, by_status = _kappa(own), own.groupby("status").code.agg(list)
        is_set_aside = set(own.status) == {"set_aside"}
        judges = f"the hand codes of {counted(own.n_judged.max(), 'row')}"
        if own.judged_by.iloc[0] == BY_CORPUS:
            judges = "the codebook's own reading, as there are too few hand codes to judge by"
        reason = f"Its kappa is {kappa:.2f} against {judges}."
        if is_set_aside:
            reason += " That is hardly better than chance, so its labels are not used."
        else:
            if doubted := by_status.get("strained"):
                reason += (
                    f" It gives these too often, and counts for less there: {listing(doubted)}."
                )
            if useless := by_status.get("set_aside"):
                reason += f" Its labels for these are not used: {listing(useless)}."
        rows.append(
            {"rule": source, "kind": KIND, "groundings": own.n.max(), "reason": reason}
            | {"status": "set_aside" if is_set_aside else "held" if kappa >= _WEAK else "strained"}
            | {"weight": own.weight.mean(), "reliability": 0 if is_set_aside else max(kappa, 0)}
            | {"bound": ">=", "method": "noisy rater"}
        )
    return rows


def _kappa(table: pd.DataFrame) -> float:
    """Average the codes' kappas, weighting each by how often the code was given."""
    return float((table.kappa.fillna(0) * table.n_given).sum() / max(table.n_given.sum(), 1))
