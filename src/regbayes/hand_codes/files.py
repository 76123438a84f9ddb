"""Read hand codes from files or from Python, as a record of the documents that they are about."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from regbayes.errors import RegBayesError, RegBayesWarning, each_once
from regbayes.formats.columns import loosely
from regbayes.hand_codes.draws import as_sheet, with_labels
from regbayes.hand_codes.labels import AGREED
from regbayes.hand_codes.matching import DocumentIndex, find_rows
from regbayes.hand_codes.model_codes import MODEL_COLUMN, is_by_a_model
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Drawn, Judgement, Record, vote
from regbayes.hand_codes.rows import HandCodeLine, read_lines
from regbayes.hand_codes.settled import HandCodes, settle
from regbayes.hand_codes.tables import HandCodeTable, tables_of
from regbayes.hand_codes.tones import combined

__all__ = ["HandCodes", "read_given_record", "read_hand_codes", "read_record"]


def read_hand_codes(
    given: Any,
    documents: DocumentIndex | Sequence[str],
    codes: CodeNames,
    is_random_sample: bool = False,
    name: str = "hand_codes",
) -> HandCodes:
    """Read and settle hand codes, and warn of what is amiss in them.

    Args:
        given: sheets, as paths or frames; or a value for each document.
        documents: the corpus, or only its ids if it has no texts.
        is_random_sample: vouches for the tables that have no `draw_probability` column.
        name: what messages call `given`, if it is not a file.
    """
    if not isinstance(documents, DocumentIndex):
        documents = DocumentIndex(documents)
    return read_given_record(given, documents, codes, is_random_sample, name)[1]


def read_given_record(
    given: Any,
    documents: DocumentIndex,
    codes: CodeNames,
    is_random_sample: bool = False,
    name: str = "hand_codes",
) -> tuple[Record, HandCodes]:
    """Do as `read_hand_codes`, and also return the record of the judgements."""
    tables = tables_of(given, name, documents.ids, codes)
    record = read_record(tables, documents, codes, is_random_sample)
    hand = settle(record, codes, len(documents.ids))
    _warn_of_disputes(record, documents.ids)
    for warning in each_once({code: x.warning for code, x in hand.samples.items()}):
        _warn(warning)
    return record, hand


def read_record(
    tables: Sequence[HandCodeTable],
    documents: DocumentIndex,
    codes: CodeNames,
    is_random_sample: bool,
) -> Record:
    """Parse tables, and find their documents. Rows that name no `coder` get one for each table."""
    judged: dict[object, tuple[HandCodeLine, Judgement]] = {}
    draws, vouched = list[Drawn](), dict[int, str]()
    for table in tables:
        if is_by_a_model(table):
            raise RegBayesError(
                f"{table.name} has a column '{MODEL_COLUMN}', so a model coded it, and hand codes "
                "count as the truth. Give it as --model-codes, which weighs it."
            )
        sheet = read_lines(table, codes)
        if not table.is_by_position and all(x.codes is None for x in sheet.lines):
            _warn(f"No row of {table.name} is coded yet. Write 'none' in a row that has no code.")
        for line, row in zip(sheet.lines, find_rows(sheet, documents), strict=True):
            if row is not None and line.draw_probability > 0:
                draws.append(Drawn(row, line.draw_probability, line.draw, table.name))
            if row is None or line.codes is None:
                continue
            coder = line.coder or table.name
            new = Judgement(row, coder, line.codes, line.not_asked, line.tones, line.how, line.at)
            # The workbench lists a coder's changes of mind in order, and each has its time.
            key = row, loosely(coder), line.how, line.at and (table.name, line.number)
            judged[key] = _joined(*judged[key], line, new) if key in judged else (line, new)
            if not sheet.has_draw_probability:
                vouched.setdefault(row, table.name)
    draws = with_labels(draws, len(documents.ids))
    if is_random_sample:
        chance = len(vouched) / len(documents.ids)
        draws += as_sheet([Drawn(row, chance, "", name) for row, name in vouched.items()])
        if judged and not draws:
            _warn(
                "--random-sample does not apply to rows whose draw_probability is blank, as those "
                "of an --unsure sheet are. If they were drawn at random, delete that column."
            )
    return Record([x for _, x in judged.values()], draws)


def _joined(
    first: HandCodeLine, earlier: Judgement, line: HandCodeLine, new: Judgement
) -> tuple[HandCodeLine, Judgement]:
    """Join two rows in which one coder codes one document."""
    if differing := [x for x, has in new.codes.items() if earlier.codes.get(x, has) != has]:
        what = f"the id '{line.id}'" if line.id else "one text"
        raise RegBayesError(
            f"{first.where} and {line.where} code {what} differently for '{differing[0]}'. Keep "
            "one row, with all its codes between semicolons; or, if two people coded it, name "
            "each in a column 'coder'."
        )
    return first, earlier._replace(
        codes={**earlier.codes, **new.codes},
        not_asked=earlier.not_asked & new.not_asked,
        tones=combined([*earlier.tones.items(), *new.tones.items()]),
    )


def _warn_of_disputes(record: Record, ids: Sequence[str]) -> None:
    by_row = record.by_row()
    votes = {row: vote(own) for row, own in by_row.items() if len(own) > 1}
    if not (disputed := {row: x for row, x in votes.items() if x.disputed}):
        return

    def example(row: int) -> str:
        name = disputed[row].disputed[0]
        said = {x.codes[name]: x.coder for x in reversed(by_row[row]) if name in x.codes}
        if len(said) == 1:
            return f"'{ids[row]}' has different tones for {name}"
        return f"'{ids[row]}' has {name} for {said[True]}, not for {said[False]}"

    n_open = sum(0.5 in x.codes.values() for x in disputed.values())
    outcome = (
        f"In {n_open:,} of them there is no majority: those codes teach the model nothing, and "
        "count as a half in a share."
        if n_open
        else "The majority decides."
    )
    _warn(
        f"Rows on which the coders disagree: {len(disputed):,} "
        f"({'; '.join(map(example, list(disputed)[:3]))}). {outcome} To settle one, add a row "
        f"whose coder is '{AGREED}'."
    )


def _warn(message: str) -> None:
    warnings.warn(message, RegBayesWarning, stacklevel=4)
