"""Draw a sheet to code by hand, from a run and its corpus."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.analysis.learning_curve import FEWEST, LearningCurve, learning_curve, rows_for_curve
from regbayes.analysis.teaching import ranked, text_vectors
from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.logic_model import LogicModel
from regbayes.formats.answers import numbered
from regbayes.formats.columns import loosely
from regbayes.formats.corpus_file import CorpusFile, find_column
from regbayes.formats.results_file import read_parquet_results
from regbayes.hand_codes import sheet as coding_sheet
from regbayes.hand_codes.copies import mark_copies, text_numbers
from regbayes.hand_codes.draws import as_sheet, original_of
from regbayes.hand_codes.files import HandCodes, read_given_record
from regbayes.hand_codes.labels import COPY
from regbayes.hand_codes.matching import DocumentIndex, texts_of
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Drawn, Record
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Define
from regbayes.project.inputs import as_in_study, open_batches, open_saved, study_beside
from regbayes.project.options import CorpusSource, SavedModel
from regbayes.shares.correction import MIN_DRAWS
from regbayes.shares.groups import read_groups
from regbayes.shares.prevalence import ALL
from regbayes.shares.sampling import Draw, answer_numbers, draw_at_random, rows_needed
from regbayes.store.run_folder import model_file, table_file
from regbayes.store.writing import as_inert
from regbayes.study.coded import CodedStudy

_USUAL_WIDTH = 0.1
_OF_A_SHARE = ["by", "measure", "name", "n", "estimate", "low", "high", "n_hand", "claim"]


@dataclass(frozen=True)
class SampleOptions:
    out: Path
    n: int | None = None
    """Rows to draw; by default as many as `width` needs."""
    by: str | None = None
    unsure: bool = False
    hand_codes: Sequence[Path] = ()
    """Earlier sheets, whose rows are not drawn again."""
    width: float | None = None
    """The wanted width of a 95% interval, from end to end."""
    random_state: int | None = None


class RowsNeeded(NamedTuple):
    """How many more random rows would narrow every code's overall interval to `width`."""

    width: float
    code: str
    """The code that needs most."""
    n_more: int | None
    """None if the corpus is too small for that width."""
    is_measured: bool
    """Whether it is worked out from a corrected interval, and not as if the model were no help."""


class SheetSummary(NamedTuple):
    n_rows: int
    n_copies: int
    """The drawn rows that need not be read, since they take the codes of the same text."""
    seed: int
    need: RowsNeeded
    """The rows that were needed before this sheet is coded."""
    n_respondents: int | None
    """How many respondents were drawn, if whole ones were. `need` and `groups` count those too."""
    groups: list[tuple[str, int, int]]
    """For a stratified sheet: each group, its rows that could be drawn, and those that were."""
    curve: LearningCurve | None
    """What the earlier sheets have taught, if they have enough hand codes."""


class _Outline(NamedTuple):
    ids: list[str]
    texts: Ints
    """A number that rows with the same text share; -1 for a blank."""
    answers: Ints
    """The same, for rows that one answer serves."""
    groups: pd.Categorical | None
    people: Ints | None
    """The number of each row's respondent."""


def run_sample(saved: SavedModel, source: CorpusSource, options: SampleOptions) -> SheetSummary:
    """Draw the rows and write the sheet. The corpus is streamed, and never held whole."""
    _check(source, options)
    run = model_file(saved.path).parent
    study = study_beside(saved)
    model, batches = open_saved(saved, source := as_in_study(study, source))
    codebook = model.codebook_
    if not codebook.concepts:
        raise RegBayesError(f"{saved.path} has no concepts to code. Fit it with --rules.")
    ids, texts, answers, groups, people = _outline(batches, source, options.by, codebook)

    def batches_again() -> Iterator[CorpusFile]:
        with warnings.catch_warnings(action="ignore", category=RegBayesWarning):  # given once
            yield from open_batches(source, model.text_column)[0]

    documents = DocumentIndex(ids, lambda: (x for own in batches_again() for x in texts_of(own)))
    record, hand = read_given_record(list(options.hand_codes), documents, CodeNames.of(codebook))
    is_taken, drawn = _taken_rows(hand, len(ids))
    is_open = ~is_taken & (texts >= 0)
    units = np.arange(len(ids)) if people is None else people
    n_units, n_hand = len(np.unique(units[texts >= 0])), len(np.unique(units[drawn]))
    known = _of_run(run, codebook) if study is None else _of_wave(study, ids, texts)
    need = _need(*known, codebook, n_units, n_hand, options)
    n = options.n or _enough_for(need)

    seed = secrets.randbelow(10**6) if options.random_state is None else options.random_state
    random = np.random.default_rng([seed, int((~is_open).sum())])
    if options.unsure:
        if study is None:
            probabilities = _probabilities(run, codebook, ids)
        else:  # the corpus may be any of its waves, or the next
            found = pd.concat(scores_of(model, x.frame).probabilities() for x in batches_again())
            probabilities = found[[str(x.name) for x in codebook.concepts]].to_numpy()

        def vectors(rows: Ints) -> Floats:
            own = _rows_of(batches_again(), rows, _sheet_columns)["text"].tolist()
            return text_vectors(own, model.fit_.encoder, model.encoder)

        rows = ranked(probabilities, answers, vectors, is_open, is_taken, n, random)
        draw, people = Draw(rows, np.full(len(rows), np.nan)), None
    else:
        draw = draw_at_random(is_open, n, random, None if groups is None else groups.codes, people)
    if not len(draw.rows):
        raise RegBayesError("No row is left to draw: each is coded, blank or on an earlier sheet.")
    n_people = None if people is None else len(np.unique(people[draw.rows]))
    if (n_drawn := n_people or len(draw.rows)) < n:
        what = "respondents" if n_people else "rows"
        _warn(f"Only {n_drawn:,} {what} are left to draw, so the sheet has them all.")

    curve = _curve(model, hand, len(ids), batches_again())
    table = _sheet_table(batches_again(), draw, answers, _coded_draws(record, hand))
    table["codes_offered"] = "; ".join(str(x.name) for x in codebook.concepts)
    coding_sheet.write_sheet(table, _meanings(codebook), options.out, bool(codebook.toned))
    is_first = is_open & ~pd.Series(np.where(is_open, units, -1)).duplicated().to_numpy()
    counts = [] if groups is None else _counts(groups, is_first, draw)
    return SheetSummary(
        len(table), int((table.codes == COPY).sum()), seed, need, n_people, counts, curve
    )


def _check(source: CorpusSource, options: SampleOptions) -> None:
    if options.n is None and (options.width is None or options.unsure):
        raise RegBayesError("Say how many rows to draw, with --n.")
    if options.unsure and options.by:
        raise RegBayesError("--by divides a random sample, so it does not go with --unsure.")
    if clashes := [x for x in source.keep if loosely(x) in coding_sheet.COLUMNS[1:]]:
        raise RegBayesError(f"--keep {clashes[0]} would clash with a column of the sheet.")
    coding_sheet.check_new_sheet(options.out)


def _outline(
    batches: Iterable[CorpusFile], source: CorpusSource, by: str | None, codebook: Codebook
) -> _Outline:
    path, named = source.path, {"--by": by, "--respondent": source.respondent_column}
    ids, hashes, answers = [], [], []
    columns = {flag: list[pd.Series]() for flag, x in named.items() if x}
    for batch in batches:
        ids += batch.labels.iloc[:, 0].tolist()
        hashes.append(text_numbers(texts_of(batch)))
        answers.append(answer_numbers(hashes[-1], batch.frame, codebook))
        for flag, parts in columns.items():
            parts.append(
                batch.frame[find_column(named[flag] or "", batch.frame, path, flag)].copy()
            )
    texts, names = np.concatenate(hashes), pd.Series(ids)
    is_unclear = (names.duplicated(keep=False) | (names.str.strip() == "")) & (texts >= 0)
    if is_unclear.any():
        shown = listing((f"'{x}'" for x in names[is_unclear].unique()), 3)
        raise RegBayesError(
            f"Hand codes are matched by id, and {path} has ids that are blank or used twice: "
            f"{shown}. Give each row its own id, or name another column with --id."
        )
    groups = read_groups(pd.concat(columns["--by"])).labels if by else None
    people = numbered(pd.concat(columns["--respondent"])) if "--respondent" in columns else None
    return _Outline(ids, texts, np.concatenate(answers), groups, people)


def _taken_rows(hand: HandCodes, n_rows: int) -> tuple[Bools, Ints]:
    """Mark the rows that are coded or drawn, and list those that were drawn."""
    is_drawn, is_taken = ~np.isnan(hand.draw_probability), np.zeros(n_rows, bool)
    is_taken[hand.rows[is_drawn | hand.for_shares.notna().all(axis=1).to_numpy()]] = True
    is_taken[hand.waiting] = True
    return is_taken, np.concatenate([hand.rows[is_drawn], hand.waiting])


def _coded_draws(record: Record, hand: HandCodes) -> list[Drawn]:
    """List the draws that are in every code's sample, whose codes can serve a copy of the text."""
    is_whole = ~np.isnan([x.draw_probability for x in hand.samples.values()]).any(axis=0)
    rows = set(hand.rows[is_whole].tolist())
    return [x for x in record.draws if x.row in rows]


def _curve(
    model: TopicModel, hand: HandCodes, n_rows: int, batches: Iterable[CorpusFile]
) -> LearningCurve | None:
    """Measure the learning curve, or return None if it cannot be measured.

    A supervised model has none, since it cannot be fitted again without its target.
    """
    if len(hand.rows) < FEWEST or not isinstance(model, LogicModel) or hasattr(model, "coef_"):
        return None
    frame = _rows_of(batches, rows_for_curve(hand.rows, n_rows), lambda x: x.frame)
    encoder = model.fit_.encoder and (model.fit_.encoder.name or model.encoder)
    again = type(model)(**model.get_params()).set_params(encoder=encoder, verbose=False)
    again.set_params(checkpoint=None, client=None)
    drawn = hand.rows[~np.isnan(hand.draw_probability)]
    try:
        return learning_curve(again, frame, hand.values, drawn)
    except RegBayesError as error:  # the sheet is wanted all the same
        _warn(f"What the hand codes taught could not be measured on this file. {error}")
        return None


def _read(path: Path, columns: Sequence[str], **options: Any) -> pd.DataFrame:
    """Read those of the columns that a table of the run has."""
    try:
        if path.is_dir():
            return read_parquet_results(path, columns)
        return pd.read_csv(
            path, usecols=columns.__contains__, keep_default_na=False, na_values=[""], **options
        )
    except ValueError as error:
        raise RegBayesError(f"{path} is not as `fit` wrote it ({error}). Fit again.") from None


def _probabilities(run: Path, codebook: Codebook, ids: list[str]) -> Floats:
    """Return the concepts' probabilities in the corpus's order, with NaN where there are none."""
    if not (path := table_file(run, "probabilities")).exists():
        raise RegBayesError(f"--unsure needs {path}, which `fit` writes. Fit again.")
    concepts = [as_inert(str(x.name)) for x in codebook.concepts]
    types = {"id": str, **dict.fromkeys(concepts, np.float32)}
    table = _read(path, list(types), dtype=types)
    if "id" not in table or table.shape[1] == 1:
        raise RegBayesError(f"{path} is not as `fit` wrote it: it lacks columns. Fit again.")
    table = table.drop_duplicates("id").set_index("id")
    wanted = pd.Index(map(as_inert, ids))
    if len(strays := table.index.dropna().difference(wanted)):
        raise RegBayesError(
            f"{path} has ids that the corpus lacks: {listing(strays, 3)}. --unsure needs the "
            "corpus that was fitted, with the same --id."
        )
    return table.reindex(wanted).to_numpy()


def _of_run(run: Path, codebook: Codebook) -> tuple[pd.DataFrame | None, Callable[[], pd.Series]]:
    """Read a run's prevalence.csv, and return it with a function for the uncorrected shares."""
    names, codes = {as_inert(x): x for x in codebook.code_names}, table_file(run, "codes")

    def shares() -> pd.Series:
        table = _read(codes, list(names), dtype=np.float32) if codes.exists() else pd.DataFrame()
        return table.rename(columns=names).mean()

    if not (path := run / "prevalence.csv").exists():
        return None, shares
    table = _read(path, _OF_A_SHARE, dtype={"name": str})
    return table.replace({"name": names}), shares


def _of_wave(
    study: CodedStudy, ids: list[str], texts: Ints
) -> tuple[pd.DataFrame | None, Callable[[], pd.Series]]:
    """Return what `_of_run` does, for the study's wave that has these texts, if any."""
    for wave in study.waves:
        if len(wave) == len(ids) and np.array_equal(
            text_numbers(texts_of(wave.answers(study.columns.answers))), texts
        ):
            with warnings.catch_warnings(action="ignore", category=RegBayesWarning):
                own = replace(study, waves=[wave]).cases
                return own.measure({}).with_whole(), own.codes.mean
    return None, study.cases.codes.mean


def _need(
    table: pd.DataFrame | None,
    shares: Callable[[], pd.Series],
    codebook: Codebook,
    n_rows: int,
    n_hand: int,
    options: SampleOptions,
) -> RowsNeeded:
    width, needs, n_used = options.width or _USUAL_WIDTH, {}, 0
    if table is not None and set(_OF_A_SHARE) <= set(table):
        table = table[(table.by == ALL) & (table.measure == "corrected") & (table.n <= n_rows)]
        for x in table.itertuples():
            n_used = max(n_used, int(x.n_hand))
            needs[x.name] = rows_needed(
                width, x.estimate, x.n, int(x.n_hand), x.high - x.low, x.claim
            )
    if n_used and not options.hand_codes and not options.unsure:
        _warn("Name the run's earlier sheets with --hand-codes, or their rows may be drawn again.")
    if not needs:
        plain = shares().dropna()
        needs = {
            x: rows_needed(width, float(plain.get(x, 0.5)), n_rows or 1)
            for x in codebook.code_names
        }
    code, n_more = max(needs.items(), key=lambda x: np.inf if x[1] is None else x[1])
    return RowsNeeded(width, code, n_more and max(n_more - max(n_hand - n_used, 0), 0), n_used > 0)


def _enough_for(need: RowsNeeded) -> int:
    if need.n_more is None:
        raise RegBayesError(
            f"No number of hand codes gives '{need.code}' so narrow an interval: the corpus is "
            "too small a sample of its population. Ask for a greater --width."
        )
    if not need.n_more:
        raise RegBayesError("The rows drawn so far should give that width. To draw more, use --n.")
    return need.n_more


def _rows_of(
    batches: Iterable[CorpusFile], rows: Ints, table: Callable[[CorpusFile], pd.DataFrame]
) -> pd.DataFrame:
    """Collect these rows of the batches' tables, in this order, indexed by corpus position."""
    parts, first = [], 0
    for batch in batches:
        own = pd.RangeIndex(first, first := first + len(batch.frame))
        parts.append(table(batch).set_axis(own)[own.isin(rows)])
    return pd.concat(parts).loc[rows]


def _sheet_columns(batch: CorpusFile) -> pd.DataFrame:
    return batch.labels.assign(text=texts_of(batch))


def _sheet_table(
    batches: Iterable[CorpusFile], draw: Draw, answers: Ints, coded: list[Drawn]
) -> pd.DataFrame:
    sheet = mark_copies(as_sheet([Drawn(row, 1, "") for row in draw.rows.tolist()]), answers, coded)
    return _rows_of(batches, draw.rows, _sheet_columns).assign(
        codes=[COPY if original_of(x) else "" for x in sheet],
        coder="",
        draw_probability=draw.probability,
        draw=[x.draw for x in sheet],
    )


def _meanings(codebook: Codebook) -> dict[str, str]:
    """Say what each code means: its definition or, failing that, what the codebook has."""
    meanings = {}
    for concept in codebook.concepts:
        words = listing((x.text for x in codebook.terms(concept.words) if not x.excluded), 20)
        meanings[str(concept.name)] = f"Words such as {words}." if words else ""
    for name, children in codebook.parents.items():
        meanings[name] = f"Any of {', '.join(children)}. Write those instead, if you can tell."
    if codebook.otherwise:
        meanings[codebook.otherwise] = "None of the other codes."
    meanings |= {str(x.name): x.text for x in codebook.statements if isinstance(x, Define)}
    for name, examples in codebook.examples.items():
        meanings[name] += "".join(f"\nFor example: {x}" for x in examples)
    return {name: text.strip() for name, text in meanings.items()}


def _counts(groups: pd.Categorical, is_open: Bools, draw: Draw) -> list[tuple[str, int, int]]:
    sizes, drawn = (groups[x].value_counts() for x in (is_open, draw.rows[is_open[draw.rows]]))
    if len(few := drawn.index[drawn < np.minimum(sizes, MIN_DRAWS)]):
        _warn(
            f"A group's corrected share needs {MIN_DRAWS} drawn rows, and this sheet alone has "
            f"fewer for {listing(few)}. --n {np.minimum(sizes, MIN_DRAWS).sum()} gives each enough."
        )
    return [(name, int(size), int(drawn[name])) for name, size in sizes.items() if size]


def _warn(message: str) -> None:
    warnings.warn(message, RegBayesWarning, stacklevel=3)
