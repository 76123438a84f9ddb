"""The `sample` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from regbayes.cli.display import show_table, show_text
from regbayes.cli.loading import loading
from regbayes.cli.options import PATH, table_options, typed
from regbayes.project.options import CorpusSource, SavedModel

if TYPE_CHECKING:
    from regbayes.analysis.learning_curve import LearningCurve
    from regbayes.project.sampling import RowsNeeded

_MOST_GROUPS = 30


def _width(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """Read 0.05, 5% or 5 as five percentage points."""
    if text is None:
        return None
    number = click.FLOAT(text.removesuffix("%").replace(",", "."))
    width = number / 100 if text.endswith("%") or number >= 1 else number
    if not 0 < width < 1:
        raise click.BadParameter("give a width such as 0.05 or 5%.")
    return width


@click.command()
@click.argument("run", type=PATH)
@click.argument("corpus", type=PATH)
@click.option(
    "--n",
    type=click.IntRange(1),
    metavar="N",
    help="How many rows to draw or, if there are respondents, how many of those.",
)
@click.option(
    "--out", type=PATH, required=True, metavar="SHEET", help="A new .csv or .xlsx file to write."
)
@click.option("--by", metavar="COLUMN", help="Draw from each group of this column.")
@click.option(
    "--unsure",
    is_flag=True,
    help="Take the rows that would teach the model most. They do not correct a share.",
)
@click.option(
    "--hand-codes",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="An earlier sheet. Its rows are not drawn again, and it is used to forecast the gain from "
    "more hand codes. May be repeated.",
)
@click.option(
    "--width",
    callback=_width,
    metavar="W",
    help="Say how many rows an interval this wide needs, end to end; without --n, draw them. "
    "[default: 10%]",
)
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0),
    metavar="N",
    help="The random seed. [default: a new one, which is printed]",
)
@table_options
def sample(run: Path, corpus: Path, **flags: Any) -> None:
    """Draw rows of CORPUS to code by hand.

    The sheet is for the codebook of the folder RUN.
    """
    with loading():
        from regbayes.project.sampling import SampleOptions, run_sample

    options = typed(SampleOptions, flags)
    sheet = run_sample(SavedModel(run), typed(CorpusSource, flags, path=corpus), options)
    how = "that would teach the model most" if options.unsure else "drawn at random"
    unit, what = "rows", f"{sheet.n_rows:,} rows"
    if sheet.n_respondents:
        unit, what = (
            "respondents",
            f"the {sheet.n_rows:,} answers of {sheet.n_respondents:,} respondents",
        )
    show_text(f"Wrote {options.out}: {what} {how} (--seed {sheet.seed}).")
    if sheet.n_copies:
        show_text(
            f"There are {sheet.n_rows - sheet.n_copies:,} to read. The rest are marked (copy), and "
            "take the codes of the same text: leave them in, as they are."
        )
    counts = [(name, f"{size:,}", f"{drawn:,}") for name, size, drawn in sheet.groups]
    show_table(["Group", f">{unit.capitalize()}", ">Drawn"], counts, _MOST_GROUPS)
    if options.unsure:
        show_text("The best come first. Only a random sample corrects the shares.")
    show_text(
        _needed(sheet.need, 0 if options.unsure else sheet.n_respondents or sheet.n_rows, unit)
    )
    if sheet.curve:
        _show_curve(sheet.curve)
    earlier = " and the earlier sheets" if options.hand_codes else ""
    show_text(
        "Fill in 'codes' from the top down, with semicolons between codes, or 'none'. Then fit, "
        f"or add the wave, again with --hand-codes {options.out}{earlier}."
    )


def _show_curve(curve: LearningCurve) -> None:
    show_text(f"\nWhat the earlier sheets taught. {curve.method}")
    show_table([">Hand codes", ">F1"], [(f"{x.n_hand:,}", f"{x.f1:.2f}") for x in curve.points])
    show_text(curve.advice)
    needy = [(x.code, f"{x.n_yes:,}", f"{x.f1:.2f}") for x in curve.needy]
    show_table(["Most in need", ">Given by hand", ">F1"], needy)
    show_text("")


def _needed(need: RowsNeeded, n_drawn: int, unit: str) -> str:
    goal = f"For overall shares with intervals at most {100 * need.width:.3g} points wide"
    if need.n_more is None:
        return f"{goal}, the corpus is too small a sample: '{need.code}' cannot reach that."
    if need.n_more <= n_drawn:
        enough = f"about {need.n_more:,} of these {unit}" if need.n_more else f"the earlier {unit}"
        return f"{goal}, {enough} should be enough."
    more = f"{need.n_more - n_drawn:,} more random {unit}{' after these' * bool(n_drawn)}"
    hope = "" if need.is_measured else " A model that codes well needs fewer."
    return f"{goal}, '{need.code}' needs about {more}.{hope}"
