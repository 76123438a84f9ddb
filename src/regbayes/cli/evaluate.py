"""The `evaluate` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    design_options,
    jobs_option,
    table_options,
    tokenizer_option,
    typed,
)
from regbayes.project.options import (
    CorpusSource,
    SavedModel,
)


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.option(
    "--labels",
    multiple=True,
    metavar="COLUMN",
    help="The hand codes; may be repeated. [default: a 0/1 column named after each concept]",
)
@click.option("--out", type=PATH, metavar="FILE.csv", help="Also write the full table here.")
@design_options
@jobs_option
@table_options
@tokenizer_option
def evaluate(
    model: Path, corpus: Path, labels: tuple[str, ...], out: Path | None, **options: Any
) -> None:
    """Score a saved MODEL against hand codes, and correct shares.

    The codes are in the CORPUS. Code a random sample of its rows, and leave the others blank.
    For a sheet from 'sample', or for shares by group, give --hand-codes to 'fit' or 'apply'.
    """
    with loading():
        from regbayes.project.tasks import run_evaluate
        from regbayes.report import summaries

    saved, source = (
        typed(SavedModel, options, path=model),
        typed(CorpusSource, options, path=corpus),
    )
    table = run_evaluate(saved, source, labels, out, options["weights"], options["cluster"])
    display.show_summary(summaries.of_evaluation(table), out)
