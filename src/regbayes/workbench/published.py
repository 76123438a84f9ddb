"""Read a published wave beside a later codebook, in which its codes may have other names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regbayes.hand_codes.model_codes import by_source, source_column
from regbayes.hand_codes.record import Record
from regbayes.study.waves import RowTables, Wave
from regbayes.workbench.editing import with_names
from regbayes.workbench.results import Evidence, Result, evidence_lines, places_of_tones
from regbayes.workbench.versions import Version, parsed


class Published(NamedTuple):
    wave: Wave
    version: Version
    revision: int
    span: range
    """Its rows among the project's documents."""


def in_terms_of(now: Version, wave: Wave, then: Version, every: Sequence[Version]) -> Wave:
    """Rename a published wave's codes to the names that they have now. Its figures stay.

    If a name now means something else, as after a merge, the wave's code is marked with the
    version that brought it in. So the two are never compared as one.
    """
    today = {keys: name for name, keys in now.keys.items()}
    names = {name: today[keys] for name, keys in then.keys.items() if keys in today}
    names |= now.wider_names(then)
    taken = {*now.keys, *names.values()}
    for name in then.codebook.code_names:
        if name not in names and name in (now.codebook.code_names if name in then.keys else taken):
            first = next((x for x in every if then.keys.get(name) in x.keys.values()), then)
            names[name] = f"{name} (version {first.number})"
    if not (names := {old: new for old, new in names.items() if old != new}):
        return wave

    def named(name: str) -> str:
        return names.get(name, name)

    judgements = [
        x._replace(
            codes={named(name): has for name, has in x.codes.items()},
            not_asked=frozenset(map(named, x.not_asked)),
            tones={named(name): tone for name, tone in x.tones.items()},
        )
        for x in wave.record.judgements
    ]
    own = wave.tables
    tables = RowTables(*(x.rename(columns=names) for x in own))._replace(
        top_concept=own.top_concept.replace(names),
        evidence=own.evidence.replace({"code": names}),
        passages=own.passages.replace({"code": names}),
    )
    codebook = parsed(with_names(then.text, names))
    if (labels := wave.model_codes) is not None:
        pairs = ((old, source) for old in names for source in by_source(labels, []))
        labels = labels.rename(
            columns={source_column(x, y): source_column(names[x], y) for x, y in pairs}
        )
    record = Record(judgements, wave.record.draws)
    return replace(wave, codebook=codebook, tables=tables, record=record, model_codes=labels)


def with_published_codes(
    result: Result, version: Version, waves: Sequence[Published], n_rows: int
) -> Result:
    """Put the published waves' own codes in place of the result's, for their rows."""
    if not waves:
        return result
    own, columns, toned = result.arrays, result.summary.columns, result.summary.toned
    sources = {"codes": "codes", "probabilities": "probabilities"}
    sources |= {"unseen_codes": "guessed", "unseen_probabilities": "predicted"}
    grown = (*sources, "has_text", *["tones"] * bool(toned))
    arrays = {name: _grown(getattr(own, name), n_rows) for name in grown}
    for wave, then, _, span in waves:
        rows, became = slice(span.start, span.stop), _successors(then, version)
        for name, source in sources.items():
            table = getattr(wave.tables, source).astype(float)
            merged = table.T.groupby(became).max().T.reindex(columns=columns)
            arrays[name][rows] = merged.fillna(0).to_numpy()
        arrays["has_text"][rows] = wave.tables.codes.notna().any(axis=1)
        if toned:
            tones = wave.tables.tones.astype(object).T.groupby(became).first().T
            arrays["tones"][rows] = places_of_tones(tones.reindex(columns=list(toned)))
    return replace(result, arrays=own._replace(**arrays))


def published_evidence(
    waves: Iterable[Published], version: Version, rows: Sequence[int]
) -> dict[int, dict[str, Evidence]]:
    """Return what `Results.evidence` does, for those of the rows that are in published waves."""
    found: dict[int, dict[str, Evidence]] = {}
    for wave, then, _, span in waves:
        places, became = [x - span.start for x in rows if x in span], _successors(then, version)
        found |= {span[k]: {} for k in places}
        own = (x[x.index.isin(places)] for x in (wave.tables.evidence, wave.tables.passages))
        for place, code, *said in evidence_lines(*own).itertuples():
            if code in became:
                found[span[place]][became[code]] = Evidence(*said)
    return found


def _successors(then: Version, now: Version) -> Mapping[str, str]:
    """Map each earlier code to the one that it is now, or is a part of."""
    pairs = ((old, new) for old in then.keys for new in now.keys if then.keys[old] <= now.keys[new])
    return now.wider_names(then) | dict(pairs)


def _grown(array: np.ndarray, n_rows: int) -> np.ndarray:
    """Copy an array, with room for the published waves that came after it was made."""
    return np.pad(array, [(0, n_rows - len(array)), *[(0, 0)] * (array.ndim - 1)])
