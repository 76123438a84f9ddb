"""What goes with a higher or lower score: codes, their tones, and the change between waves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.errors import RegBayesError, listing
from regbayes.hand_codes.tones import TONES
from regbayes.logic.codebook import Codebook
from regbayes.shares.prevalence import ALL
from regbayes.study.cases import Cases
from regbayes.study.effects import (
    COMMON,
    CROWDED,
    RARE,
    TIED,
    Effect,
    ScoredCases,
    effects,
    terms_of,
)
from regbayes.study.labels import label_of
from regbayes.study.score_changes import REMAINDER, TOTAL, score_changes
from regbayes.study.scores import nps_points

__all__ = ["REMAINDER", "TOTAL", "Drivers", "drivers_of"]

_EFFECT = ["effect", "low", "high", "is_real"]
_NO_EFFECT = {
    RARE: "too few with a score have the code",
    COMMON: "too few with a score lack the code",
    TIED: "the code cannot be told apart from other codes, or from the wave",
    CROWDED: "there are too few scores for so many codes",
}


class Drivers(NamedTuple):
    """What drives a score, in weighted tables with 95% intervals for the wider population.

    A figure that cannot be given is NaN, as is every NPS unless the scale is 0 to 10.
    """

    table: pd.DataFrame
    """drivers.csv: a row for each code, in the codebook's order.

    `code`; `n`, the scored cases that have it; `mean_with`, `mean_without`, `nps_with` and
    `nps_without`, by the codes as counted; `effect`, `low` and `high`, with the other codes held
    fixed; `is_real`, whether it stands out after allowing for the number of codes;
    `is_corrected`; and `note`, why there is no effect.
    """
    tones: pd.DataFrame
    """A row for each code and tone that occurs, never corrected.

    `code`, `tone`, `n`, `mean`, `nps`; and `effect`, `low`, `high` and `is_real`, against not
    mentioning the code.
    """
    scores: pd.DataFrame
    """A row for "all", then one for each wave if there are several.

    `wave`, `n`, `mean`, `low`, `high`, `nps`, `nps_low` and `nps_high`.
    """
    changes: pd.DataFrame
    """For neighbouring waves: a row for each concept, then `REMAINDER`, which add up to `TOTAL`.

    `first`, `second`, `code`; `share_change` and `effect`; `points` of the mean score, with `low`
    and `high`; `nps_points`; `is_real` and `is_corrected`.
    """
    notes: list[str]
    """Sentences for the client on how to read the tables."""

    @property
    def has_nps(self) -> bool:
        return bool(self.scores.nps.notna().any())


def drivers_of(cases: Cases, codebook: Codebook) -> Drivers:
    """Relate the cases' score to their codes. Cases without a score are left out."""
    if cases.score is None:
        raise RegBayesError("Drivers need a column of scores.")
    designs = cases.designs()
    never_given = {x: np.nan for x in codebook.code_names if x not in cases.codes}
    scored = ScoredCases.of(
        replace(cases, codes=cases.codes.assign(**never_given)), cases.score, designs
    )
    nps = nps_points(scored.score)
    found = effects(scored, codebook, terms_of(codebook), codebook.code_names)
    found = {x: found[x] for x in codebook.code_names}
    waves = _wave_names(cases)
    drivers = Drivers(
        _by_code(scored, nps, found),
        _by_tone(scored, nps, cases.tones, codebook),
        _by_wave(scored, nps, waves),
        score_changes(cases, codebook, scored, nps, designs, waves),
        [],
    )
    return drivers._replace(notes=list(_notes(drivers, found, scored, cases, codebook)))


def _wave_names(cases: Cases) -> list[str]:
    if (waves := cases.splits.waves) is None or not waves.any():
        return []
    names = cases.frame["wave"].astype(str).groupby(waves).first()
    return names.reindex(range(waves.max() + 1), fill_value="").tolist()


def _by_code(scored: ScoredCases, nps: Floats | None, found: Mapping[str, Effect]) -> pd.DataFrame:
    codes = scored.codes[list(found)]
    has, lacks = codes == 1, codes == 0
    table = pd.DataFrame({"code": list(found), "n": has.sum().to_numpy(int)})
    for name, y in ("mean", scored.score), ("nps", nps):
        table[f"{name}_with"] = _means(y, has, scored.weights)
        table[f"{name}_without"] = _means(y, lacks, scored.weights)
    return table.join(_effect_columns(list(found.values()))).assign(
        is_corrected=[x.is_corrected for x in found.values()], note=[x.note for x in found.values()]
    )


def _by_tone(
    scored: ScoredCases, nps: Floats | None, tones: pd.DataFrame, codebook: Codebook
) -> pd.DataFrame:
    """Regress on a column for each tone of a code, in place of the code's own."""
    terms, columns, wanted = terms_of(codebook), {}, dict[str, tuple[str, str]]()
    for code in (str(x) for x in tones if x in terms):
        has, tone = scored.codes[code], tones[code].loc[scored.codes.index]
        for name in [*TONES[::-1], None]:
            column = has * (tone.isna() if name is None else tone == name)
            if column.sum():
                columns[key := f"{code}\n{name}"], terms[key] = column, terms[code]
                wanted |= {key: (code, name)} if name else {}
        del terms[code]
    codes = pd.concat([scored.codes, pd.DataFrame(columns, scored.codes.index)], axis=1)
    uncorrected = scored._replace(codes=codes, counts_for=codes[[]])
    found, has = effects(uncorrected, codebook, terms, wanted), codes[list(wanted)] == 1
    table = pd.DataFrame(list(wanted.values()), columns=["code", "tone"]).assign(
        n=has.sum().to_numpy(int),
        mean=_means(scored.score, has, scored.weights),
        nps=_means(nps, has, scored.weights),
    )
    return table.join(_effect_columns([found[x] for x in wanted]))


def _by_wave(scored: ScoredCases, nps: Floats | None, names: Sequence[str]) -> pd.DataFrame:
    rows = []
    groups = [(ALL, scored.waves >= 0), *((x, scored.waves == k) for k, x in enumerate(names))]
    for name, is_in in groups:
        row: list[Any] = [name, int(is_in.sum())]
        for y, limit in (scored.score, np.inf), (nps, 100):
            if y is None:
                row += [np.nan] * 3
                continue
            mean = scored._replace(score=y).where(is_in).mean()
            row += [mean.value, *np.clip(mean.interval(), -limit, limit)]
        rows.append(row)
    columns = ["wave", "n", "mean", "low", "high", "nps", "nps_low", "nps_high"]
    return pd.DataFrame(rows, columns=columns)


def _means(y: Floats | None, is_in: pd.DataFrame, w: Floats) -> Floats:
    """Compute the weighted mean of `y` over the cases that each column of `is_in` marks."""
    if y is None:
        return np.full(is_in.shape[1], np.nan)
    sums, totals = np.array([w * y, w]) @ is_in.to_numpy(float)
    return sums / np.where(totals > 0, totals, np.nan)


def _effect_columns(found: Sequence[Effect]) -> pd.DataFrame:
    n_tests = sum(not x.note for x in found)
    rows = [(x.value, *x.interval(), x.is_real(n_tests)) for x, *_ in found]
    return pd.DataFrame(rows, columns=_EFFECT, dtype=float).astype({"is_real": bool})


def _notes(
    drivers: Drivers,
    found: Mapping[str, Effect],
    scored: ScoredCases,
    cases: Cases,
    codebook: Codebook,
) -> Iterator[str]:
    def named(codes: Sequence[str]) -> str:
        return listing(map(label_of, codes))

    given = [x for x in found if not found[x].note]
    n_coded = int(scored.codes.notna().any(axis=1).sum())
    yield (
        f"The overall score is of the {len(scored.score):,} {cases.unit} with a score"
        + f". The figures for codes are of the {n_coded:,} of them that could be coded"
        * (n_coded < len(scored.score))
        + (". All are weighted." if cases.splits.weights is not None else ".")
    )
    if given:
        yield (
            "A code's effect is the difference in score that goes with it when the other codes"
            f"{' and the wave' * bool(np.ptp(scored.waves))} are the same. It does not prove a "
            "cause. It is clear only if it stands out after allowing for the number of codes."
        )
    plain = [x for x in given if not found[x].is_corrected]
    if len(plain) < len(given):
        yield (
            "A random sample that was coded by hand corrects the effects for mistakes in the "
            "automatic coding. The means with and without a code are not corrected."
        )
    if plain:
        which = "The effects" if plain == given else f"The effects of {named(plain)}"
        yield (
            f"{which} are not corrected for mistakes in the automatic coding, for lack of a "
            f"hand-coded random sample{' of every wave' * bool(np.ptp(scored.waves))}. Such "
            "mistakes usually shrink an effect and pass some of it to similar codes, and the "
            "intervals do not allow for that."
        )
    if any(x in codebook.parents or x == codebook.otherwise for x in given):
        yield "For a code that is defined by other codes, those are not held the same."
    if rivals := [x for x in given if found[x].is_against_rivals]:
        yield (
            f"These codes exclude others, so each is compared with those in its place: "
            f"{named(rivals)}."
        )
    if newer := [x for x in given if scored.codes[x].count() < n_coded]:
        yield (
            "These codes are measured only in the waves that have them, and are not held the same "
            f"for the codes of other waves: {named(newer)}."
        )
    lacking = defaultdict(list)
    for name in (x for x in found if found[x].note):
        lacking[_NO_EFFECT[found[name].note]].append(name)
    for reason, codes in lacking.items():
        yield f"No effect is given where {reason}: {named(codes)}."
    if drivers.has_nps:
        yield (
            "The Net Promoter Score (NPS) is the percentage who gave 9 or 10, less the percentage "
            "who gave 6 or under."
            + " It is meant for a scale from 0 to 10, and here nobody gave 0."
            * bool(scored.score.min())
        )
    if len(drivers.tones):
        yield (
            "A tone's effect is against not mentioning the code, and is not corrected for mistakes "
            "in the coding. A code's own effect mixes its praise and its complaints."
        )
    if len(drivers.changes):
        yield (
            "Between two waves, a code accounts for its effect times the change in how often it is "
            "mentioned. The remainder is all else, such as a change in what people say about it."
        )
