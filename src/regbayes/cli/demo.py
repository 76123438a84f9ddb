"""The `demo` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.fit import show_run
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    passage_options,
    report_options,
)


@click.command()
@click.option(
    "--out",
    type=PATH,
    default="regbayes-demo",
    show_default=True,
    metavar="DIR",
    help="The folder to write.",
)
@passage_options
def demo(out: Path, **options: Any) -> None:
    """Fit a small codebook to State of the Union addresses."""
    with loading():
        from regbayes.project.run import run_demo

    with display.progress() as listener:
        result = run_demo(out, report_options(options), listener)
    show_run(result)
    display.show_text("To code the demo's texts by hand: regbayes serve regbayes-workbench --demo")
