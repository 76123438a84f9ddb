"""The `choose-k` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    model_options_but_topics,
    refit_options,
    typed,
)
from regbayes.project.options import (
    CorpusSource,
    ModelOptions,
)


def _sizes(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[int] | None:
    try:
        return [int(size) for text in lists for size in text.replace(",", " ").split()] or None
    except ValueError:
        raise click.BadParameter("Give whole numbers, as in 10,20,40.") from None


@click.command("choose-k")
@click.option(
    "--topics",
    "sizes",
    multiple=True,
    callback=_sizes,
    metavar="K,K,...",
    help="The numbers of topics to try. [default: four around the usual number]",
)
@refit_options
@model_options_but_topics
def choose_k(corpus: Path, out: Path, sizes: list[int] | None, **options: Any) -> None:
    """Compare numbers of topics by held-out perplexity and coherence."""
    with loading():
        from regbayes.project.tasks import run_choose_k
        from regbayes.report import summaries

    source, model = typed(CorpusSource, options, path=corpus), typed(ModelOptions, options)
    table = run_choose_k(source, model, sizes, out)
    display.show_summary(summaries.of_sizes(table), out)
