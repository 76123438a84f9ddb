"""What is said of any rule, whatever it constrains: its status, its raters and its hand codes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
from scipy.special import betainc

from regbayes.constraints.raters import MIN_RATERS, Panel
from regbayes.constraints.weights import HELD_WITHIN
from regbayes.errors import listing
from regbayes.formats.beliefs import Beliefs
from regbayes.logic.statements import Claim

NUMBERS = ("belief", "satisfaction", "weight", "reliability", "support", "focus")
COLUMNS = ("rule", "kind", "status", "groundings", *NUMBERS, "reason", "bound", "method")
HAND_COLUMNS = ("n_hand", "n_hand_right")
UNMATCHED = "It applies to nothing in the corpus."
ENFORCED_ANYWAY = "It is enforced anyway."
_SURE = 0.9


def as_table(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Build the table of rules.csv. It has the `HAND_COLUMNS` if some row does."""
    hand = [name for name in HAND_COLUMNS if any(name in row for row in rows)]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *hand])
    counts = {"groundings": "int64", **dict.fromkeys(hand, "Int64")}
    return table.astype({**counts, **dict.fromkeys(NUMBERS, float)})


def status_of(is_matched: bool, is_set_aside: bool, shortfall: float) -> str:
    """Name a rule's status. `shortfall` is how far it lies on the wrong side of its belief."""
    if not is_matched:
        return "unmatched"
    if is_set_aside:
        return "set_aside"
    return "held" if shortfall <= HELD_WITHIN else "strained"


def wanted_share(belief: float, bound: str) -> str:
    return {">=": "at least ", "=": "", "<=": "at most "}[bound] + f"{belief:.0%}"


def is_refuted_by_hand(n_right: int, n: int) -> bool:
    """Tell whether `n` hand codes show that a claim is wrong more often than right.

    From a uniform prior on how often it is right, that must have a probability of 90%. Three
    wrong of three are enough; two of two, or two of three, are not.
    """
    return bool(betainc(n_right + 1, n - n_right + 1, 0.5) >= _SURE)


def ratings_of(claim: Claim, beliefs: Beliefs) -> dict[str, float]:
    """Each rater's belief in a claim: from the table of beliefs, or else as it is written."""
    return beliefs.get(claim.name) or {f"rater {n}": x for n, x in enumerate(claim.beliefs, 1)}


def scattered_raters(panel: Panel, raters: Sequence[str] = ()) -> str:
    """Say that a panel's beliefs scatter and, if the raters have names, who differs most."""
    beliefs = panel.beliefs
    said = (
        f"The raters do not agree: their {len(beliefs)} beliefs range from "
        f"{beliefs.min():.2g} to {beliefs.max():.2g}, as if they had guessed "
        f"(reliability {panel.reliability:.2f})."
    )
    if not raters:
        return said
    lowest, highest = raters[int(beliefs.argmin())], raters[int(beliefs.argmax())]
    return f"{said} Furthest apart are {lowest} and {highest}."


def doubts_of_raters(panel: Panel, raters: Sequence[str] = ()) -> Iterator[str]:
    """Say who disagrees in a panel that does not scatter."""
    beliefs = panel.beliefs
    if len(beliefs) < MIN_RATERS and panel.reliability < 0.5:
        yield f"Its two raters disagree ({beliefs[0]:.2g} and {beliefs[1]:.2g}); ask a third."
    dissenters = [
        f"{name} ({x:.2g})"
        for name, x, agreement in zip(raters, beliefs, panel.agreement, strict=False)
        if agreement < 0.5
    ]
    if dissenters and len(beliefs) >= MIN_RATERS:
        yield f"Its {len(beliefs)} raters agree, apart from {listing(dissenters)}."
