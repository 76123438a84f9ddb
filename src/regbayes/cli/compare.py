"""The `compare` command."""

from __future__ import annotations

from pathlib import Path

import click

from regbayes.cli import display
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
)


@click.command()
@click.argument("run", type=PATH)
@click.option(
    "--against",
    type=PATH,
    metavar="RUN",
    help="The earlier run, or its model file. [default: RUN/previous]",
)
@click.option("--out", type=PATH, metavar="DIR", help="Also write the three full tables here.")
def compare(run: Path, against: Path | None, out: Path | None) -> None:
    """Show how rules, topics and documents changed between runs."""
    with loading():
        from regbayes.project.tasks import run_compare
        from regbayes.report import summaries

    found = run_compare(run, against, out)
    display.show_summary(summaries.of_comparison(found), out)
