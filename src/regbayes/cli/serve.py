"""The `serve` command."""

from __future__ import annotations

from pathlib import Path
from threading import Thread

import click

from regbayes.cli.options import PATH


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. [default: a free one]",
)
@click.option("--no-browser", is_flag=True, help="Print the address, and open no browser.")
@click.option("--demo", is_flag=True, help="Start an empty folder with a made-up survey.")
def serve(folder: Path, port: int, no_browser: bool, demo: bool) -> None:
    """Read, code, correct and refit in the browser. DIR keeps the projects, and may hold a run."""
    import webbrowser

    from regbayes.workbench import server

    def announce(address: str) -> None:
        click.echo(address)
        click.echo("The workbench is at that address, until you press Ctrl-C here.", err=True)
        if not no_browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    server.serve(folder, port, announce, demo)
