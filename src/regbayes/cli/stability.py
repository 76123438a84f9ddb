"""The `stability` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    coder_options,
    model_options,
    refit_options,
    typed,
)
from regbayes.project.options import (
    CorpusSource,
    ModelOptions,
)


@click.command()
@click.option(
    "--seeds",
    "n_seeds",
    type=click.IntRange(2),
    default=5,
    show_default=True,
    metavar="N",
    help="How many fits, with --seed and the seeds after it.",
)
@refit_options
@coder_options
@model_options
def stability(corpus: Path, out: Path, n_seeds: int, **options: Any) -> None:
    """Fit with several seeds, and show which topics come back."""
    with loading():
        from regbayes.project.tasks import run_stability
        from regbayes.report import summaries

    source, model = typed(CorpusSource, options, path=corpus), typed(ModelOptions, options)
    table = run_stability(source, model, n_seeds, out)
    display.show_summary(summaries.of_stability(table, n_seeds), out)
