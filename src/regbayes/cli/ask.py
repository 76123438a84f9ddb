"""The `ask` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli.display import progress, show_text
from regbayes.cli.loading import loading
from regbayes.cli.options import PATH, server_of, server_options, table_options, typed
from regbayes.errors import RegBayesError, counted
from regbayes.project.options import CorpusSource, SavedModel


@click.command()
@click.argument("run", type=PATH)
@click.argument("corpus", type=PATH)
@server_options
@click.option(
    "--out", type=PATH, required=True, metavar="FILE.csv", help="The model codes to write."
)
@click.option(
    "--n",
    type=click.IntRange(1),
    metavar="N",
    help="Stop once the file has N different texts. The most useful go first. [default: all]",
)
@click.option(
    "--at-once",
    type=click.IntRange(1, 64),
    default=1,
    metavar="N",
    help="How many texts to ask at a time. [default: 1]",
)
@table_options
def ask(run: Path, corpus: Path, **flags: Any) -> None:
    """Have a language model code CORPUS.

    It uses the codebook of the folder RUN. If it is stopped, the same command goes on where it left
    off.
    """
    if (server := server_of(flags)) is None:
        raise RegBayesError("Name the language model, with --server URL and --model NAME.")
    with loading():
        from regbayes.project.asking import AskOptions, run_ask

    options, source = typed(AskOptions, flags), typed(CorpusSource, flags, path=corpus)
    with progress() as listener:
        asked = run_ask(SavedModel(run), source, server, options, listener)
    earlier = f", {asked.n_earlier:,} of them answered earlier" * bool(asked.n_earlier)
    show_text(
        f"Wrote {options.out}: {counted(asked.n_rows, 'row')}, with "
        f"{counted(asked.n_texts, 'different text')}{earlier}."
        + f" The corpus has {asked.n_left:,} more."
        * bool(asked.n_left)
    )
    show_text(f"To have them weighed, fit again with --model-codes {options.out}.")
