"""The `fit` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from regbayes.cli import display
from regbayes.cli.display import show_text
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    coder_options,
    group_options,
    hand_code_options,
    jobs_option,
    max_iter_option,
    model_options,
    passage_options,
    report_options,
    robust_option,
    scheduler_option,
    seed_option,
    stream_option,
    table_options,
    typed,
    wave_option,
)
from regbayes.project.options import (
    CorpusSource,
    FitOptions,
    HandCodeOptions,
    ModelOptions,
    StudyOptions,
    TargetOptions,
)

if TYPE_CHECKING:
    from regbayes.project.results import RunResult

_STATUS_STYLE = {"held": "green", "strained": "yellow", "set_aside": "red", "unmatched": "red"}
_MOST_TOPICS = 40


@click.command()
@click.argument("corpus", type=PATH)
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="DIR",
    help="The folder to write; an earlier run moves to DIR/previous.",
)
@click.option("--rules", type=PATH, metavar="FILE", help="The codebook. Without it, plain LDA.")
@robust_option
@seed_option
@max_iter_option
@click.option(
    "--method",
    type=click.Choice(["cvb0", "gibbs", "foldall"]),
    default="cvb0",
    show_default=True,
    help="How to fit; the other two are the paper's baselines.",
)
@click.option(
    "--rule-weight",
    type=float,
    metavar="W",
    help="For foldall, every rule's weight. [default: its file's, or 10]",
)
@click.option(
    "--target",
    metavar="COLUMN",
    help="Also learn to predict this column; blank cells are unlabelled.",
)
@click.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="[default: regression for more than two distinct numbers]",
)
@click.option(
    "--residual",
    is_flag=True,
    help="Also predict from the words what the topics leave unexplained.",
)
@click.option(
    "--folds",
    "n_folds",
    type=click.IntRange(2),
    default=5,
    show_default=True,
    metavar="N",
    help="With --target, the number of folds for cross-validation.",
)
@coder_options
@hand_code_options
@group_options
@wave_option
@click.option("--score", metavar="COLUMN", help="Find what drives this rating or 0 to 10 score.")
@click.option("--title", metavar="TEXT", help="The title of the client's report and tables.")
@passage_options
@click.option(
    "--warm-start",
    type=PATH,
    metavar="RUN",
    help="Begin from an earlier run's topics: its folder, or its model's file.",
)
@stream_option
@scheduler_option
@jobs_option
@table_options
@model_options
def fit(corpus: Path, out: Path, stream: bool | None, **options: Any) -> None:
    """Code CORPUS by a codebook, find topics, and judge the rules."""
    with loading():
        from regbayes.project.run import run_fit

    source, model = typed(CorpusSource, options, path=corpus), typed(ModelOptions, options)
    target, report = typed(TargetOptions, options), report_options(options)
    hand, study = typed(HandCodeOptions, options), typed(StudyOptions, options)
    wanted = FitOptions(source, out, model, target, report, hand, stream, study)
    with display.progress() as listener:
        result = run_fit(wanted, listener)
    (show_run if result.study is None else show_study)(result, corpus)


def show_study(result: RunResult, corpus: object) -> None:
    from regbayes.project.study_runs import how_to_correct_waves, what_moved
    from regbayes.report import summaries

    assert result.study is not None
    display.show_summary(summaries.of_study(result.study), None)
    for line in filter(None, [what_moved(result), how_to_correct_waves(result, corpus)]):
        show_text(f"\n{line}")
    show_text(f"\n{result.model.made_with_}", "bold")
    report, checks = (result.folder / x for x in ("report.html", "checks.html"))
    yours = f" Your own checks are in {checks}." * checks.exists()
    show_text(f"\nThe client's report is {report}; the tables are beside it.{yours}")


def show_run(result: RunResult, corpus: object = "CORPUS") -> None:
    from regbayes.report import summaries
    from regbayes.store.run_folder import MODEL

    topics, rules = result.model.topics_, result.verdicts
    extra = [name for name in topics if name == "coefficient"]
    display.show_table(
        ["topic", ">of words", *(f">{name}" for name in extra), "words"],
        [
            [
                x["topic"],
                f"{x['share']:.1%}",
                *(f"{x[name]:+.2f}" for name in extra),
                " ".join(x["words"].split()[:9]),
            ]
            for x in topics.to_dict("records")
        ],
        _MOST_TOPICS,
    )
    if len(rules):
        show_text("")
        display.show_table(
            ["rule", "status", "reason"],
            [
                [x.rule, (x.status, _STATUS_STYLE.get(x.status, "")), x.reason]
                for x in rules.itertuples()
            ],
        )
    has_model = (result.folder / MODEL).exists()
    run = result.folder if has_model else "RUN"
    codes = summaries.of_codes(result.findings, result.model.fit_, run, corpus)
    display.show_summary(codes, None)
    for note in filter(None, [result.held_out, result.note, result.model.made_with_]):
        show_text(f"\n{note}", "bold")
    report = result.folder / "report.html"
    show_text(f"\n{display.scored(*result.rows[:2])} Open {report}; the tables are beside it.")
    if not has_model:
        show_text(
            "The folder is for sending on, so it has no model and no table by document. "
            "For those, fit without --redact into another folder."
        )
