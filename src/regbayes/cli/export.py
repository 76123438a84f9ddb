"""The `export` command."""

from __future__ import annotations

from pathlib import Path

import click

from regbayes.cli.display import show_text
from regbayes.cli.loading import loading
from regbayes.cli.options import PATH


@click.command()
@click.argument("source", type=PATH)
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="FILE",
    help="The file to write, whose suffix is its format.",
)
@click.option(
    "--codes",
    type=PATH,
    metavar="FILE.csv",
    help="For .sav, export these codes, which 'apply' wrote.",
)
@click.option("--tables", is_flag=True, help="For .xlsx, write a study's tables, not its rows.")
@click.option("--no-passages", is_flag=True, help="Quote nothing in a study's report or tables.")
@click.option(
    "--redact",
    is_flag=True,
    help="In a study's report or tables, mask names, numbers and rare words, and leave out ids.",
)
def export(source: Path, out: Path, codes: Path | None, **for_client: bool) -> None:
    """Write a codebook or results for another program.

    \b
    .qdc   the codebook of a run, a model or a file, for NVivo, MAXQDA or ATLAS.ti
    .sav   a run's codes with their labels, for SPSS; of a study, its own rows too
    .xlsx  any .csv table of results, so that Excel keeps its accents and ids;
           of a study, its own rows with the codes
    .html  a study's report for the client
    """
    with loading():
        from regbayes.project.export import run_export

    written = run_export(source, out, codes, **for_client)
    show_text(f"Wrote {' and '.join(map(str, written))}.")
