"""The `add` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from regbayes.cli import display
from regbayes.cli.fit import show_study
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    file_options,
    hand_code_options,
    jobs_option,
    scheduler_option,
    stream_option,
    tokenizer_option,
    typed,
    wave_option,
)
from regbayes.project.options import AddOptions, HandCodeOptions, SavedModel


@click.command()
@click.argument("run", type=PATH)
@click.argument("corpus", type=PATH, required=False)
@wave_option
@hand_code_options
@click.option(
    "--rules",
    type=PATH,
    metavar="FILE",
    help="A changed codebook. [default: the run's own file, as it is now]",
)
@click.option(
    "--recode",
    is_flag=True,
    help="Code every wave by today's codebook and all the hand codes, and write what moved.",
)
@click.option("--replace", is_flag=True, help="Replace the wave of this name with CORPUS.")
@click.option("--encoder", metavar="DIR", help="Where the model's encoder is, if it has moved.")
@stream_option
@scheduler_option
@jobs_option
@file_options
@tokenizer_option
def add(run: Path, **flags: Any) -> None:
    """Add CORPUS as a new wave to the study in the folder RUN.

    It is read with the run's own columns and settings. Earlier waves keep their codes and their
    figures. To give a wave hand codes later, add its file again under the same name.
    """
    with loading():
        from regbayes.project.study_runs import run_add

    saved, hand = typed(SavedModel, flags, path=run), typed(HandCodeOptions, flags)
    with display.progress() as listener:
        result = run_add(typed(AddOptions, flags, model=saved, hand=hand), listener)
    show_study(result, flags["corpus"] or "CORPUS")
