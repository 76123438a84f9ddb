"""Run `fit` on a study's first wave, and `add` on the later ones."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from regbayes.errors import RegBayesError, counted, listing
from regbayes.formats.answers import AnswerColumns
from regbayes.logic.codebook import Codebook
from regbayes.project.fitting import WorkLocation
from regbayes.project.inputs import model_for
from regbayes.project.leading import Leader
from regbayes.project.options import AddOptions, FitOptions, HandCodeOptions
from regbayes.project.results import RunResult
from regbayes.project.study import USUAL_TITLE, Study, first_wave, origin_of, set_up, write
from regbayes.project.waves import GivenCodes
from regbayes.runtime.cluster import Cluster
from regbayes.runtime.progress import Listener, Progress, watched
from regbayes.store.run_folder import MODEL, check_destination
from regbayes.study.coded import CodedStudy
from regbayes.study.columns import Origin, StudyColumns

_VISIBLE = 0.0005
_USUAL_SAMPLE = 300  # answers


def is_study(options: FitOptions) -> bool:
    """Do the options ask for a study? Refuse those that need one, where there can be none."""
    source, study, model = options.source, options.study, options.model
    is_titled = study.title is not None and not (options.stream or model.client)
    if not (is_titled or source.respondent_column or (study.wave, study.score) != (None, None)):
        return False
    obstacles = {
        "a codebook with concepts": not Codebook(model.rules).concepts,
        "a fit without --target": options.target.target is not None,
        "a table as the corpus": source.path.suffix == ".words",
    }
    need = next((what for what, is_missing in obstacles.items() if is_missing), None)
    if need and (study.wave is not None or study.score is not None):
        raise RegBayesError(f"--wave and --score need {need}.")
    return need is None


def fit_study(options: FitOptions, address: str | None) -> RunResult:
    source, report, hand = options.source, options.report, options.hand
    own = tuple(source.text) or ("text",), source.id_column, tuple(source.keep)
    answers = AnswerColumns(*own, tuple(source.questions), source.respondent)
    columns = StudyColumns(
        answers, tuple(report.by), report.weights, report.cluster, options.study.score
    )
    model, rules = model_for(options.model), options.model.rules
    origin = Origin(source.sheet, source.encoding, source.delimiter, options.model.single)
    title = options.study.title or USUAL_TITLE
    empty = CodedStudy(title, columns, model.rules, [], _with_rules(origin, rules))
    stream = options.stream if options.model.method == "cvb0" else options.stream or False
    with _place(stream, options.out, address) as place:
        study = first_wave(model, empty, source.path, options.study.wave, _given(hand), place)
    return write(study, options.out, report.quoting, report.is_redacted)


def run_add(
    options: AddOptions, listener: Listener | None = None, cancel: Event | None = None
) -> RunResult:
    """Add a wave to a run, or recode its waves. If that is stopped, the run stays as it was."""
    run, corpus, hand = options.model.path, options.corpus, options.hand
    if corpus is None and (options.wave or hand.files or not options.recode):
        raise RegBayesError("Name the wave's file. Only --recode does without one.")
    if corpus is not None and options.wave is None:
        raise RegBayesError("Name the wave, as in --wave 2027-02.")
    check_destination(run, [x for x in (corpus, options.rules, *hand.files) if x], is_study=True)
    with (
        watched(listener, cancel),
        Progress(enabled=True) as progress,
        _place(options.stream, run, options.client) as place,
    ):
        study = Study.open(run)
        saved = options.model
        study.model.set_params(verbose=True, n_jobs=saved.n_jobs, tokenizer=saved.tokenizer)
        if saved.encoder is not None:
            study.model.set_params(encoder=saved.encoder)
        origin = origin_of(study)
        if (rules := options.rules or _changed_file(origin)) and not options.rules:
            progress.note(f"The codebook {rules} has changed, and is used as it is now.")
        elif not rules and origin.rules and not Path(origin.rules).is_file():
            progress.note(
                f"The codebook's file is no longer at {origin.rules}, so the run's own copy is "
                "used. If you have edited the file, name it with --rules."
            )
        how = {x: getattr(options, x) for x in ("sheet", "encoding", "delimiter")}
        origin = replace(origin, **{name: x for name, x in how.items() if x is not None})
        set_up(study, _with_rules(origin, rules), place)
        if corpus is None or options.wave is None:
            study.recode(rules)
        else:
            study.add(
                corpus,
                options.wave,
                **_given(hand)._asdict(),
                rules=rules,
                recode=options.recode,
                replace=options.replace,
            )
        return write(study, run, "full")


def what_moved(result: RunResult) -> str:
    """Say what recoding has changed, if waves were recoded."""
    if result.moves is None:
        return ""
    answers, shares = result.moves
    change = (shares.after - shares.before).abs()
    largest = [
        f"{x.code} in {x.wave}, from {x.before:.1%} to {x.after:.1%}"
        for x in shares.loc[change[change >= _VISIBLE].nlargest(3).index].itertuples()
    ]
    most = f" The shares that moved most are {'; '.join(largest)}." * bool(largest)
    return (
        f"Coding {listing(shares.wave.unique()) or 'the study'} anew changed the codes of "
        f"{counted(len(answers), 'answer')}.{most} See {result.folder / 'moved.csv'} and "
        "moved_shares.csv."
    )


def how_to_correct_waves(result: RunResult, corpus: object) -> str:
    """Say how to correct the shares of the waves that have no sample, if there are any."""
    assert result.study is not None
    study, run = result.study, shlex.quote(str(result.folder))
    names = [x.name for x in study.waves if x.hand is None or not x.record.draws]
    if not names or not (result.folder / MODEL).exists():
        return ""
    n = max(round(_USUAL_SAMPLE * study.cases.n_counted / max(study.answers.n_counted, 1), -1), 100)
    file, which = shlex.quote(str(corpus)), "The shares"
    again = "fit again with '--hand-codes sheet.xlsx'"
    if len(study.waves) > 1:
        file = file if names == [study.waves[-1].name] else "FILE"
        which, wave = f"The shares of {listing(names)}", shlex.quote(names[-1])
        again = f"run 'regbayes add {run} {file} --wave {wave} --hand-codes sheet.xlsx'"
    return (
        f"{which} are uncorrected. To correct them, draw a sheet with 'regbayes sample {run} "
        f"{file} --n {n:.0f} --out sheet.xlsx', code it by hand, and {again}."
    )


@contextmanager
def _place(stream: bool | None, folder: Path, address: str | None) -> Iterator[WorkLocation]:
    """Yield where a study's fit runs. This process leads any cluster, as it makes the figures."""
    if address is None:
        yield WorkLocation(stream, folder)
        return
    with Cluster(address) as cluster:
        cluster.check_versions(list(cluster.workers()))
        yield WorkLocation(stream, folder, Leader(cluster, address))


def _given(hand: HandCodeOptions) -> GivenCodes:
    files = [list(x) or None for x in (hand.hand_codes, hand.model_codes)]
    return GivenCodes(files[0], hand.random_sample, files[1])


def _with_rules(origin: Origin, rules: Path | None) -> Origin:
    if rules is None:
        return origin
    return replace(origin, rules=str(rules.resolve()), rules_text=str(Codebook(rules)))


def _changed_file(origin: Origin) -> Path | None:
    """Return the path of the run's codebook, if the file is still there and has been edited."""
    path = Path(origin.rules)
    return path if path.is_file() and str(Codebook(path)) != origin.rules_text else None
