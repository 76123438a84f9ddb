"""The `rate` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    model_options,
    table_options,
    typed,
)
from regbayes.project.options import (
    CorpusSource,
    ModelOptions,
)


@click.command()
@click.argument("corpus", type=PATH)
@click.option("--rules", type=PATH, required=True, metavar="FILE", help="The codebook.")
@click.option("--out", type=PATH, required=True, metavar="FILE.html", help="The page to write.")
@click.option(
    "--examples",
    "n_examples",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Cases to quote for each rule; with 0 the page holds nothing of the corpus.",
)
@table_options
@model_options
def rate(corpus: Path, out: Path, n_examples: int, **options: Any) -> None:
    """Write a page on which colleagues rate the rules. It quotes the corpus."""
    with loading():
        from regbayes.project.tasks import run_rate
        from regbayes.report import summaries

    source, model = typed(CorpusSource, options, path=corpus), typed(ModelOptions, options)
    table = run_rate(source, model, n_examples, out)
    display.show_summary(summaries.of_questions(table, quotes_corpus=n_examples > 0), out)
