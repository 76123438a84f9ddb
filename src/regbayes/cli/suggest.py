"""The `suggest` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    encoder_option,
    jobs_option,
    max_iter_option,
    model_options,
    robust_option,
    seed_option,
    server_of,
    server_options,
    table_options,
    typed,
)
from regbayes.project.options import (
    CorpusSource,
    ModelOptions,
)


@click.command()
@click.argument("corpus", type=PATH)
@click.option("--rules", type=PATH, metavar="FILE", help="A codebook to find further words for.")
@click.option(
    "--out", type=PATH, metavar="FILE", help="The rule file to write. [default: standard output]"
)
@click.option(
    "--words",
    "n_words",
    type=click.IntRange(1),
    metavar="N",
    help="The most words to add to a concept, or to give a drafted one. [default: 5, or 10]",
)
@robust_option
@seed_option
@max_iter_option
@jobs_option
@table_options
@model_options
@encoder_option
@server_options
def suggest(corpus: Path, out: Path | None, n_words: int | None, **options: Any) -> None:
    """Draft a codebook, or find further words for yours.

    The result is a rule file.
    """
    with loading():
        from regbayes.project.tasks import run_suggest
        from regbayes.report import summaries

    source, model = typed(CorpusSource, options, path=corpus), typed(ModelOptions, options)
    codebook, words = run_suggest(source, model, n_words, out, server_of(options))
    if out is None:
        click.echo(display.printable(str(codebook)), nl=False)
        return
    display.show_summary(summaries.of_suggestion(words), out)
