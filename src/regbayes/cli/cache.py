"""The `cache` command."""

from __future__ import annotations

import click

from regbayes.cli.display import show_text


@click.command()
@click.option("--clear", is_flag=True, help="Empty it. The next fit encodes its texts again.")
def cache(clear: bool) -> None:
    """Show the folder and size of the encoder's cache, or clear it."""
    from regbayes.corpus.encoders.cache import MOST_BYTES, cache_folder, cached_files

    if (folder := cache_folder()) is None:
        show_text("The cache is off, by REGBAYES_CACHE.")
        return
    files = cached_files(folder)
    size = f"{sum(path.stat().st_size for path in files) / 1e6:,.1f} MB"
    if not clear:
        show_text(f"{folder} holds {size}. Its vectors stay under {MOST_BYTES / 1e9:g} GB.")
        return
    for path in files:
        path.unlink(missing_ok=True)
    show_text(f"Deleted {size} from {folder}.")
