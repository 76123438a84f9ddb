"""A study from its first wave to a client's tables, for Python and the command line alike."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace as changed
from pathlib import Path
from typing import Any, Self, get_args

import pandas as pd

from regbayes.errors import RegBayesError, RegBayesWarning, counted
from regbayes.estimators.base import TopicModel
from regbayes.estimators.logic_model import LogicModel
from regbayes.formats.answers import AnswerColumns, read_rows
from regbayes.formats.columns import cell_text
from regbayes.hand_codes.record import Record
from regbayes.logic.codebook import Codebook
from regbayes.project import later_waves
from regbayes.project import waves as coding
from regbayes.project.fitting import WorkLocation
from regbayes.project.redacted import check_nothing_private
from regbayes.project.results import RunResult, check_no_wave_is_lost, write_study
from regbayes.project.waves import GivenCodes, UncodedWave
from regbayes.report.contents import Quoting
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.shares.measurement import Measurement
from regbayes.store.run_folder import STUDY, check_destination, finish_moving, model_file
from regbayes.store.run_record import digest
from regbayes.store.saveable import load
from regbayes.study.banner import banner_table
from regbayes.study.coded import CodedStudy
from regbayes.study.columns import Origin, StudyColumns
from regbayes.study.moves import Moves, moves
from regbayes.study.storage import load_study
from regbayes.study.waves import Wave, record_for

USUAL_TITLE, FIRST_WAVE = "What people said", "First wave"


class Study:
    """The answers to one or more questions, over one or more waves, under one codebook.

    Begin with `Study.fit`, or with `Study.open` on a folder that `regbayes fit` wrote. Each table
    is that of the file with its name.

    Attributes:
        model: the fitted model, which codes the next wave.
    """

    def __init__(self, model: TopicModel, coded: CodedStudy) -> None:
        self.model, self._coded = model, coded
        self._moves: Moves | None = None
        self._place = WorkLocation()
        self._seen: set[str] = set()  # the digests of the saved studies that this one carries on

    @classmethod
    def fit(
        cls,
        data: Any,
        rules: Any,
        *,
        questions: str | Sequence[str] = (),
        respondent: str | None = None,
        text: str | Sequence[str] = "text",
        id_column: str | None = None,
        keep: str | Sequence[str] = (),
        by: str | Sequence[str] = (),
        weights: str | None = None,
        cluster: str | None = None,
        score: str | None = None,
        wave: str | None = None,
        title: str = USUAL_TITLE,
        hand_codes: Any = None,
        random_sample: bool = False,
        model_codes: Any = None,
        **settings: Any,
    ) -> Study:
        """Code a first wave.

        Args:
            data: a DataFrame, or the path of a file.
            rules: the codebook.
            questions: in a wide table, the columns whose cells are answers.
            respondent: in a long one, the column that ties answers together.
            text: without `questions`, the column of answers.
            by: columns to give shares by. "region*gender" crosses one with another.
            score: a column of ratings, whose drivers are wanted.
            wave: this wave's name.
            hand_codes, random_sample: as for `estimate_shares`. They also teach the model.
            model_codes: as for `Coder.fit`.
            settings: those of `LogicLDA`. The `encoder` is "auto" and the `random_state` is 0,
                as on the command line.
        """
        own = AnswerColumns(_names(text), id_column, _names(keep), _names(questions), respondent)
        columns = StudyColumns(own, _names(by), weights, cluster, score)
        usual: dict[str, Any] = {"encoder": "auto", "random_state": 0}
        model = LogicModel(rules=Codebook(rules), **(usual | settings))
        first = CodedStudy(title, columns, model.rules, [])
        return first_wave(
            model,
            first,
            data,
            wave,
            GivenCodes(hand_codes, random_sample, model_codes),
            WorkLocation(),
        )

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Study:
        """Open what `save`, `regbayes fit` or `regbayes add` wrote."""
        finish_moving(folder := Path(folder))
        if not folder.is_dir():
            raise RegBayesError(f"{folder} is not the folder of a run.")
        coded = load_study(folder / STUDY)
        study = cls(load(model_file(folder)), changed(coded, origin=coded.origin.read_in(folder)))
        study._seen.add(digest(folder / STUDY))
        return study

    def add(
        self,
        data: Any,
        wave: str,
        *,
        hand_codes: Any = None,
        random_sample: bool = False,
        model_codes: Any = None,
        rules: Any = None,
        recode: bool = False,
        replace: bool = False,
    ) -> Self:
        """Code another wave, with the same columns. The earlier waves keep their codes.

        Args:
            wave: its name. To give a wave hand codes later, add its data again under its name.
            hand_codes: this wave's. They win over the model, and a random sample of them corrects
                the wave's shares.
            model_codes: this wave's, from a source that the fit has weighed.
            rules: a changed codebook, for this wave and those to come.
            recode: code the earlier waves anew too, as `recode` does.
            replace: let other answers take the place of a wave that has this name.
        """
        coded, codebook = self._named(), self._codebook(rules)
        name = coding.check_wave_name(cell_text(wave), [x.name for x in coded.waves])
        rows, path = _rows(data, coded)
        rows = coding.like_earlier(rows, coded.waves[-1].rows)
        later_waves.check_same_columns(rows, coded.waves[-1].rows, coded.columns, path)
        if (old := next((x for x in coded.waves if x.name == name), None)) is not None:
            rows = later_waves.in_earlier_order(rows, old.rows, coded.columns.answers, path)
        given = GivenCodes(hand_codes, random_sample, model_codes)
        checked = later_waves.without_blank_score(coded.columns, rows)
        new = coding.read_wave(name, rows, path, checked, codebook, given)
        waves = {x.name: _uncoded(x, codebook) for x in coded.waves}
        same = [x for x in waves.values() if _has_same_answers(x, new, coded.columns.answers)]
        if is_again := name in (x.name for x in same):
            new = _merged(waves[name], new)
        elif old is not None and not replace:
            raise RegBayesError(
                f"The study already has a wave {name}, with other answers. Choose another name "
                "or, to put these in its place, add --replace."
            )
        elif same:
            message = f"{path} has just the answers of the wave {same[0].name}."
            warnings.warn(f"{message} Is it the right file?", RegBayesWarning, stacklevel=2)
        if (
            old is not None
            and not is_again
            and (rows_coded := {x.row for x in old.record.judgements})
        ):
            message = (
                f"The wave {name} had hand codes for {counted(len(rows_coded), 'answer')}, which "
                "are replaced with it. If they still hold, give their files with --hand-codes."
            )
            warnings.warn(message, RegBayesWarning, stacklevel=2)
        waves[name] = new
        model, kept = self.model, {} if recode else {x.name: x for x in coded.waves}
        if recode or codebook != model.codebook_:
            model = _unfitted(model, codebook)
            fresh = coding.fit_waves(model, list(waves.values()), coded.columns, self._place)
        else:
            fresh = [coding.code_wave(model, new, coded.columns, self._place)]
        if (
            old is None
            or not new.rows.equals(old.rows)
            or hand_codes is not None
            or model_codes is not None
        ):
            kept.pop(name, None)
        done = {x.name: x for x in fresh} | kept
        earlier = [x for x in coded.waves if x.name != name or is_again]
        return self._take(model, [done[x] for x in waves], changed(coded, waves=earlier))

    def recode(self, rules: Any = None) -> Self:
        """Learn from all the waves and their hand codes, and code them all by today's codebook.

        `moved` and `moved_shares` then say what that changed.
        """
        codebook = self._codebook(rules)
        model = _unfitted(self.model, codebook)
        waves = [_uncoded(x, codebook) for x in self._coded.waves]
        return self._take(
            model, coding.fit_waves(model, waves, self._coded.columns, self._place), self._coded
        )

    def save(self, folder: str | os.PathLike[str], *, passages: Quoting = "full") -> None:
        """Write the run's folder, with the report and the tables.

        Unless `passages` is "full", it is a folder to send on, and cannot be opened again.
        With "redacted" it has masked quotes, and with "none" it has none.
        """
        parameters.one_of("passages", passages, list(get_args(Quoting)))
        check_destination(Path(folder), [], is_study=True)
        if passages != "full":
            check_nothing_private(Path(folder))
        write(self, Path(folder), passages, is_redacted=passages != "full")

    @property
    def waves(self) -> list[str]:
        """The waves' names, in order."""
        return [x.name for x in self._coded.waves if x.name]

    @property
    def base(self) -> str:
        """A sentence that says what the shares are shares of."""
        return self._coded.base

    @property
    def codes(self) -> pd.DataFrame:
        """A row for each answer."""
        coded = self._coded
        return pd.concat([coded.file.labels, coded.tables.codes.astype("Int8")], axis=1)

    @property
    def respondents(self) -> pd.DataFrame:
        """The files' own rows and columns, as text, with their codes."""
        return self._coded.with_codes()

    @property
    def prevalence(self) -> pd.DataFrame:
        """The shares of answers."""
        return self._coded.measured.with_whole()

    @property
    def respondent_prevalence(self) -> pd.DataFrame:
        """The shares of respondents who mention a code in any answer."""
        return self._of_respondents().with_whole()

    @property
    def changes(self) -> pd.DataFrame:
        """The differences between waves and between groups, in shares of answers."""
        return self._coded.measured.changes()

    @property
    def respondent_changes(self) -> pd.DataFrame:
        """The same, in shares of respondents."""
        return self._of_respondents().changes()

    @property
    def drivers(self) -> pd.DataFrame:
        """The score with and without each code, and the code's effect with the others fixed."""
        if self._coded.drivers is None:
            raise RegBayesError("Drivers need a score. Name its column when you fit the study.")
        return self._coded.drivers.table

    @property
    def together(self) -> pd.DataFrame:
        """The codes that occur together."""
        return self._coded.together

    @property
    def banner(self) -> pd.DataFrame:
        """Each code in each group, with bases and significance letters."""
        return banner_table(self._coded.banners)

    @property
    def moved(self) -> pd.DataFrame | None:
        """If waves were just coded anew: the answers that gained or lost a code."""
        return self._moves and self._moves.answers

    @property
    def moved_shares(self) -> pd.DataFrame | None:
        """If waves were just coded anew: their shares before and after."""
        return self._moves and self._moves.shares

    def _of_respondents(self) -> Measurement:
        if self._coded.measured_respondents is None:
            raise RegBayesError("This study has no respondents. Name its questions or respondent.")
        return self._coded.measured_respondents

    def _named(self) -> CodedStudy:
        if self._coded.has_waves:
            return self._coded
        return changed(self._coded, waves=[changed(self._coded.waves[0], name=FIRST_WAVE)])

    def _codebook(self, rules: Any) -> Codebook:
        if rules is None:
            return self.model.codebook_
        codebook = _with_concepts(Codebook(rules))
        return codebook.with_single() if self._coded.origin.single else codebook

    def _take(self, model: TopicModel, waves: list[Wave], before: CodedStudy) -> Self:
        after = changed(self._coded, codebook=model.codebook_, waves=waves)
        self.model, self._coded, self._moves = model, after, moves(before, after)
        return self


def first_wave(
    model: TopicModel,
    study: CodedStudy,
    data: Any,
    wave: str | None,
    given: GivenCodes,
    place: WorkLocation,
) -> Study:
    """Fit `model` to the first wave of a study that has none yet."""
    name = "" if wave is None else coding.check_wave_name(cell_text(wave))
    rows, path = _rows(data, study)
    columns, codebook = coding.as_spelled(study.columns, rows, path), _with_concepts(study.codebook)
    first = coding.read_wave(name, rows, path, columns, codebook, given)
    waves = coding.fit_waves(model, [first], columns, place)
    return Study(model, changed(study, columns=columns, waves=waves))


def origin_of(study: Study) -> Origin:
    return study._coded.origin


def set_up(study: Study, origin: Origin, place: WorkLocation) -> None:
    """Say how the next file is to be read, and where it is to be coded."""
    study._coded, study._place = changed(study._coded, origin=origin), place


def write(study: Study, out: Path, quoting: Quoting, is_redacted: bool = False) -> RunResult:
    """Write a study's folder. It may replace several waves only if it was opened from them."""
    coded = changed(study._coded, origin=study._coded.origin.written_in(out))

    def check() -> None:
        is_seen = (out / STUDY).is_file() and digest(out / STUDY) in study._seen
        if not (is_seen and quoting == "full" and not is_redacted):
            check_no_wave_is_lost(out)

    result = write_study(study.model, coded, out, quoting, is_redacted, study._moves, check)
    if (out / STUDY).is_file():
        study._seen.add(digest(out / STUDY))
    return result


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _rows(data: Any, study: CodedStudy) -> tuple[pd.DataFrame, Path]:
    """Read a wave's rows from a path or a DataFrame, and return them with a name for messages."""
    if isinstance(data, str | os.PathLike):
        Progress(enabled=True).stage("Reading the corpus", announce=False)
        origin = later_waves.origin_for(study.origin, Path(data)) if study.waves else study.origin
        how = origin.sheet, origin.encoding, origin.delimiter
        return read_rows(Path(data), study.columns.answers.with_text, *how), Path(data)
    if not isinstance(data, pd.DataFrame) or data.empty:
        raise RegBayesError("data must be a pandas DataFrame that has rows, or a file's path.")
    named = [x for x in data.index.names if x is not None and x not in data.columns]
    return data.reset_index(named) if named else data, Path("The table")


def _with_concepts(codebook: Codebook) -> Codebook:
    if not codebook.concepts:
        raise RegBayesError("A study needs a codebook with concepts.")
    return codebook


def _unfitted(model: TopicModel, codebook: Codebook) -> TopicModel:
    settings = model.get_params(deep=False) | {"rules": codebook, "warm_start": False}
    return type(model)(**settings)


def _uncoded(wave: Wave, codebook: Codebook) -> UncodedWave:
    record = record_for(wave.record, wave.codebook, codebook)
    return UncodedWave(wave.name, wave.rows, record, wave.model_codes)


def _has_same_answers(old: UncodedWave, new: UncodedWave, columns: AnswerColumns) -> bool:
    return all(old.rows[x].tolist() == new.rows[x].tolist() for x in columns.with_text)


def _merged(earlier: UncodedWave, new: UncodedWave) -> UncodedWave:
    """An answer's new hand codes take the place of its earlier ones. The others stay."""
    (judgements, draws), old = new.record, earlier.record
    rows, labels = {x.row for x in judgements}, {x.draw for x in draws}
    record = Record(
        [x for x in old.judgements if x.row not in rows] + judgements,
        [x for x in old.draws if x.draw not in labels] + draws,
    )
    model_codes = earlier.model_codes if new.model_codes is None else new.model_codes
    return new._replace(record=record, model_codes=model_codes)
