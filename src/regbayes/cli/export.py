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
@click.option("--codes", type=PATH, metavar="FILE.csv", help="For .sav, codes that 'apply' wrote.")
def export(source: Path, out: Path, codes: Path | None) -> None:
    """Write a codebook or results for another program.

    \b
    .qdc   the codebook of a run, a model or a file, for NVivo, MAXQDA or ATLAS.ti
    .sav   a run's codes with their labels, for SPSS
    .xlsx  any .csv table of results, so that Excel keeps its accents and ids
    """
    with loading():
        from regbayes.project.export import run_export

    run_export(source, out, codes)
    show_text(f"Wrote {out}.")
