"""The tables that only a study's folder has, by their files' names."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from regbayes.formats.answers import QUESTION, WAVE
from regbayes.formats.columns import loosely
from regbayes.project.tables import without_quotes
from regbayes.study.banner import banner_table
from regbayes.study.coded import CodedStudy
from regbayes.study.moves import Moves

_Tables = dict[str, pd.DataFrame | None]


def study_tables(study: CodedStudy, moves: Moves | None) -> _Tables:
    """Make the tables that have no line for any one answer or respondent."""
    tables = {"prevalence": study.measured.with_whole(), "together": study.together}
    tables |= {"banner": banner_table(study.banners), "moved_shares": moves and moves.shares}
    if (people := study.measured_respondents) is not None:
        tables["respondent_prevalence"] = people.with_whole()
        tables["respondent_changes"] = people.changes() if people.by_column else None
    if (drivers := study.drivers) is not None:
        more = {"tone_drivers": drivers.tones, "score_changes": drivers.changes}
        tables |= {"drivers": drivers.table} | {name: x for name, x in more.items() if len(x)}
    return tables


def tables_by_row(
    study: CodedStudy,
    documents: pd.DataFrame,
    names: Iterable[str],
    may_quote: bool,
    moves: Moves | None,
) -> _Tables:
    """Make the `ROW_TABLES` in `names`. Ids may recur from wave to wave, so lines give the wave."""
    own, labels = study.tables, study.file.labels
    own = own._replace(
        codes=own.codes.astype("Int8"),
        evidence=own.evidence if may_quote else without_quotes(own.evidence),
        passages=own.passages.astype({"start": int, "end": int}),
    )
    keys, tables = labels[["id", *[WAVE] * study.has_waves]], _Tables()
    for name in names:
        table = documents if name == "documents" else getattr(own, name)
        before = keys.iloc[table.index] if name in ("evidence", "passages") else labels
        tables[name] = pd.concat([x.reset_index(drop=True) for x in (before, table)], axis=1)
    rows = study.rows if may_quote else study.rows[_named_columns(study)]
    tables["respondents"] = pd.concat([rows, study.code_columns()[0]], axis=1)
    return tables | {"moved": moves.answers if moves and may_quote else None}


def _named_columns(study: CodedStudy) -> list[str]:
    """List the columns that the study names, less the answers. Others may hold private text."""
    wanted = set(map(loosely, ["id", QUESTION, WAVE, *study.columns.names]))
    texts = study.columns.answers.with_text
    return [x for x in study.rows if loosely(x) in wanted and x not in texts]
