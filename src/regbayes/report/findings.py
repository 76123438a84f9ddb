"""What a run found for each code, as plain data. The report and the workbook show it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pandas as pd

from regbayes.errors import each_once, listing
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Parent
from regbayes.report.sentences import after_its_name, describe_comparisons, describe_waves
from regbayes.shares.breakdowns import Breakdown
from regbayes.shares.comparisons import ShareDifference
from regbayes.shares.groups import MISSING
from regbayes.shares.measurement import Measurement
from regbayes.shares.quality import CHOSEN, best_quality

_FEWEST_TO_JUDGE, _WELL, _FAIRLY = 10, 0.8, 0.6
_N_COMMONEST = 3


class Figure(NamedTuple):
    """A share with its 95% interval. They are NaN if the group needs more hand codes."""

    group: str
    n: int
    estimate: float
    low: float
    high: float
    is_corrected: bool
    n_needed: int
    """The further drawn rows that a corrected share would take; 0 if there is no sample."""
    caveat: Literal["", "thin", "partial"]
    warning: str = ""
    """Why the sample does not correct it, or what may bias the correction."""


class Quality(NamedTuple):
    """A row of quality.csv, with the code's row of agreement.csv."""

    n_hand: int
    n_hand_yes: int
    precision: float
    recall: float
    f1: float
    rows: str = CHOSEN
    alpha: float = math.nan
    model_alpha: float = math.nan

    @property
    def is_typical(self) -> bool:
        """Is it from a random sample? Rows that were chosen are often the hard ones."""
        return self.rows != CHOSEN

    @property
    def grade(self) -> Literal["too few to judge", "coded well", "coded fairly", "coded poorly"]:
        if self.n_hand_yes < _FEWEST_TO_JUDGE or self.n_hand_yes == self.n_hand:
            return "too few to judge"
        if self.f1 >= _WELL:
            return "coded well"
        return "coded fairly" if self.f1 >= _FAIRLY else "coded poorly"


class ByGroup(NamedTuple):
    """One code in the groups of one column."""

    column: str
    figures: list[Figure]
    """All corrected, if two groups can be, and else all uncorrected.

    But each wave has its own best figure, which a later wave must not change.
    """
    places: dict[str, float]
    """Where each group lies, if they are on a scale."""
    sentence: str
    change: ShareDifference | None
    """The trend or difference that the sentence reports, if one is real."""
    trend: ShareDifference | None
    steps: dict[str, ShareDifference] | None = None
    """Only if the groups are waves: each real change from the wave before, by the later one."""

    @property
    def are_waves(self) -> bool:
        return self.steps is not None

    @property
    def headline(self) -> str:
        """The sentence on its `change`, in the form that follows the code's name."""
        return after_its_name(self.sentence)

    @property
    def is_corrected(self) -> bool:
        """Whether any of the figures is corrected."""
        return any(x.is_corrected for x in self.figures)

    @property
    def is_mixed(self) -> bool:
        return len({x.is_corrected for x in self.figures}) > 1


class CodeFindings(NamedTuple):
    name: str
    definition: str
    parent: str | None
    children: tuple[str, ...]
    share: Figure
    """The one share to publish: corrected, if it can be."""
    quality: Quality | None
    groups: list[ByGroup]
    is_supported: bool
    """False for a concept that was set aside. It is coded all the same, but makes no headline."""

    @property
    def by_wave(self) -> ByGroup | None:
        return next((x for x in self.groups if x.are_waves), None)


class Findings(NamedTuple):
    codes: list[CodeFindings]
    """Commonest first, with each parent before its children. Without codes, the topics."""
    n_drawn: int
    """The hand-coded rows that are a random sample."""
    claim: str
    """What the corrected intervals are about: "corpus" or "population"."""
    weights: str
    notes: list[str]
    """How the groups were read."""
    otherwise: str | None = None
    """The code of the documents that have no other."""

    @property
    def commonest(self) -> list[CodeFindings]:
        """The few commonest codes, other than parents and `otherwise`."""
        codes = [x for x in self.codes if x.is_supported] or self.codes
        codes = [x for x in codes if not x.children and x.name != self.otherwise]
        return sorted(codes, key=lambda x: -x.share.estimate)[:_N_COMMONEST]

    @property
    def is_any_corrected(self) -> bool:
        return bool(self.n_drawn) or any(y.is_corrected for x in self.codes for y in x.groups)

    def waves_note(self, code: CodeFindings) -> str:
        """Say in how many waves the code was in the codebook, or return "" if in all."""
        n_waves = len({y.group for x in self.codes if x.by_wave for y in x.by_wave.figures})
        n_own = len(code.by_wave.figures) if code.by_wave else 0
        return f"in {n_own} of {n_waves} waves" if n_own < n_waves else ""

    def changes(self) -> list[tuple[CodeFindings, ByGroup]]:
        """List the significant trends and differences, by the end of their interval nearest 0."""
        found = [
            (min(map(abs, x.change.joint)), code, x)
            for code in self.codes
            for x in code.groups
            if x.change and code.is_supported
        ]
        return [(code, x) for _, code, x in sorted(found, key=lambda x: -x[0])]

    @property
    def warnings(self) -> list[str]:
        return each_once({code.name: code.share.warning for code in self.codes})

    @property
    def quality_note(self) -> str:
        """A note if some codes are scored on rows that are not a random sample, or else ""."""
        scored = {x.name: x.quality.is_typical for x in self.codes if x.quality}
        if not (names := [name for name, is_typical in scored.items() if not is_typical]):
            return ""
        which = "" if len(names) == len(scored) else f" of {listing(names)}"
        return (
            f"The scores{which} are not from a random sample, so they may not be typical. "
            "Documents that were picked as least sure are the hard ones, and pull them down."
        )


def find(
    measured: Measurement,
    codebook: Codebook,
    quality: pd.DataFrame | None,
    verdicts: pd.DataFrame,
    label: Callable[[str], str] = str,
) -> Findings:
    """Choose the figures to show for each code, and say what its groups show.

    `label` gives the name by which a column is shown.
    """
    set_aside = {x.rule for x in verdicts.itertuples() if x.status == "set_aside"}
    whole, qualities = measured.whole, _qualities(measured, quality)
    by_column = [
        _by_group(x, measured.comparisons[x.column], label(x.column)) for x in measured.by_column
    ]
    children = {x.name: x.codes for x in codebook.statements if isinstance(x, Parent)}
    parent = {x: name for name, own in children.items() for x in own}
    meanings = dict(codebook.definitions)
    if codebook.otherwise:
        meanings.setdefault(codebook.otherwise, "None of the other codes.")
    codes = [
        CodeFindings(
            str(name),
            str(meanings.get(name, "")),
            str(parent[name]) if name in parent else None,
            tuple(map(str, children.get(name, ()))),
            _marked_unsupported(figures[0]) if name in set_aside else figures[0],
            qualities.get(name),
            [x[name] for x in by_column if name in x],
            name not in set_aside,
        )
        for name, figures in _figures(whole, fewest=1).items()
    ]
    corrected = whole.table[whole.table.measure == "corrected"]
    return Findings(
        _in_order(codes, codebook.otherwise),
        max((x.n_hand for own in whole.corrected.values() for x in own.values()), default=0),
        corrected.claim.iloc[0] if len(corrected) else "population",
        whole.weights,
        [note for x in measured.by_column for note in x.groups.notes],
        codebook.otherwise,
    )


def _marked_unsupported(share: Figure) -> Figure:
    mark = (
        "Unsupported. Its words were set aside, as they may not belong together, so read its "
        "documents before you use its share."
    )
    return share._replace(warning=f"{mark} {share.warning}".strip())


def _qualities(measured: Measurement, of_all: pd.DataFrame | None) -> dict[str, Quality]:
    if (table := best_quality(measured.quality, of_all)) is None:
        return {}
    if measured.agreement is not None:
        table = table.merge(measured.agreement.drop(columns="rows"), "left", "code")
    rows = table.set_index("code").filter(Quality._fields).to_dict("index")
    return {name: Quality(**row) for name, row in rows.items() if row["n_hand"]}


def _by_group(
    breakdown: Breakdown, comparisons: Sequence[ShareDifference], column: str
) -> dict[str, ByGroup]:
    groups, by_name = breakdown.groups, defaultdict(list)
    for comparison in comparisons:
        by_name[comparison.name].append(comparison)
    places = {group: x for group, x in groups.places.items() if group != MISSING}

    def of_code(own: list[ShareDifference], figures: list[Figure]) -> ByGroup:
        trend = next((x for x in own if x.kind == "trend"), None)
        if not groups.are_waves:
            said = describe_comparisons(own, column, figures[0].is_corrected)
            return ByGroup(column, figures, places, *said, trend)
        waves = {x.group: x.is_corrected for x in figures}
        real = {(x.first, x.second): x for x in own if x.is_real and x is not trend}
        steps = {pair[1]: real[pair] for pair in pairwise(waves) if pair in real}
        return ByGroup(column, figures, places, *describe_waves(own, waves), trend, steps)

    return {x: of_code(by_name[x], own) for x, own in _figures(breakdown, fewest=2).items()}


def _figures(breakdown: Breakdown, fewest: int) -> dict[str, list[Figure]]:
    """Give each code's figures by group, corrected if at least `fewest` groups can be.

    A wave's figure does not depend on the other waves: it is corrected if that wave can be.
    """
    plain: dict[str, list[Any]] = defaultdict(list)
    corrected: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in breakdown.table.itertuples():
        if row.measure == "corrected":
            corrected[row.name][row.group] = row
        elif row.name in breakdown.uncorrected:
            plain[row.name].append(row)

    def figure(row: Any, better: Mapping[str, Any] | None) -> Figure:
        shown = row if better is None else better.get(row.group)
        ends = (math.nan,) * 3 if shown is None else (shown.estimate, shown.low, shown.high)
        needed: Any = getattr(row, "n_needed", 0)
        state = better is not None, 0 if pd.isna(needed) else int(needed)
        doubts = _caveat(row.group, breakdown), breakdown.warnings.get(row.name, "")
        return Figure._make([str(row.group), row.n, *ends, *state, *doubts])

    def best(row: Any) -> Figure:
        better = corrected[row.name]
        is_better = row.group in better if breakdown.groups.are_waves else len(better) >= fewest
        return figure(row, better if is_better else None)

    return {name: list(map(best, rows)) for name, rows in plain.items()}


def _caveat(group: str, breakdown: Breakdown) -> Literal["", "thin", "partial"]:
    if group in breakdown.groups.partial:
        return "partial"
    return "thin" if group in breakdown.thin else ""


def _in_order(codes: list[CodeFindings], last: str | None) -> list[CodeFindings]:
    def below(parent: str | None) -> list[CodeFindings]:
        own = [x for x in ranked if (x.parent if x.parent in names else None) == parent]
        return [x for code in own for x in [code, *(below(code.name) if code.children else [])]]

    ranked = sorted(codes, key=lambda x: (x.name == last, -x.share.estimate))
    names = {x.name for x in codes}
    return below(None)
