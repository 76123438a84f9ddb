"""The `apply` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.display import show_text
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    group_options,
    hand_code_options,
    jobs_option,
    scheduler_option,
    table_options,
    tokenizer_option,
    typed,
)
from regbayes.errors import listing
from regbayes.project.options import (
    ApplyOptions,
    CorpusSource,
    HandCodeOptions,
    OutputFiles,
    ReportOptions,
    SavedModel,
)


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="FILE.csv",
    help="Where to write each document's topic shares. This and the next five files may end "
    "in .parquet.",
)
@click.option("--codes", type=PATH, metavar="FILE.csv", help="Also write 0 or 1 per code here.")
@click.option(
    "--probabilities",
    type=PATH,
    metavar="FILE.csv",
    help="Also write each code's probability here.",
)
@click.option(
    "--evidence",
    type=PATH,
    metavar="FILE.csv",
    help="Also write each given code's best passage and its reason here.",
)
@click.option(
    "--passages",
    type=PATH,
    metavar="FILE.csv",
    help="Also write where each code's passages start and end here.",
)
@click.option(
    "--tones",
    type=PATH,
    metavar="FILE.csv",
    help="Also write praise, complaint or neutral per code here, if the codebook has 'tone'.",
)
@click.option(
    "--prevalence", type=PATH, metavar="FILE.csv", help="Also write each code's share here."
)
@click.option(
    "--changes",
    type=PATH,
    metavar="FILE.csv",
    help="Also write the differences between groups, and the trends, here.",
)
@click.option(
    "--tone-shares",
    type=PATH,
    metavar="FILE.csv",
    help="Also write each code's split into praise, complaint and neutral here.",
)
@hand_code_options
@group_options
@click.option("--encoder", metavar="DIR", help="Where the model's encoder is, if it has moved.")
@scheduler_option
@jobs_option
@table_options
@tokenizer_option
def apply(model: Path, corpus: Path, out: Path, client: str | None, **options: Any) -> None:
    """Code new documents with a saved MODEL.

    MODEL is the model's file, or the folder of its fit.
    """
    with loading():
        from regbayes.project.apply import run_apply

    wanted = ApplyOptions(
        typed(SavedModel, options, path=model),
        typed(CorpusSource, options, path=corpus),
        typed(OutputFiles, options, documents=out),
        typed(ReportOptions, options),
        typed(HandCodeOptions, options),
        client,
    )
    with display.progress() as listener:
        rows = run_apply(wanted, listener)
    written = [str(path) for path in vars(wanted.out).values() if path is not None]
    show_text(
        f"{display.scored(rows.n_rows, rows.n_empty)} Wrote {listing(written, len(written))}."
    )
