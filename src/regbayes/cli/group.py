"""The command group, and how it shows errors and warnings."""

from __future__ import annotations

import warnings
from functools import cache as cache_results
from functools import partial
from typing import Any

import click

from regbayes import __version__
from regbayes.cli.add import add
from regbayes.cli.apply import apply
from regbayes.cli.ask import ask
from regbayes.cli.cache import cache
from regbayes.cli.check import check
from regbayes.cli.choose_k import choose_k
from regbayes.cli.compare import compare
from regbayes.cli.demo import demo
from regbayes.cli.display import printable
from regbayes.cli.evaluate import evaluate
from regbayes.cli.export import export
from regbayes.cli.fit import fit
from regbayes.cli.rate import rate
from regbayes.cli.sample import sample
from regbayes.cli.serve import serve
from regbayes.cli.stability import stability
from regbayes.cli.suggest import suggest
from regbayes.errors import RegBayesError


class _Commands(click.Group):
    """Shows warnings as plain lines, and ends with status 2 on anything that the user can mend."""

    def invoke(self, ctx: click.Context) -> Any:
        say_once = cache_results(partial(_say, "Warning"))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say_once(str(message))
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (RegBayesError, OSError, MemoryError) as error:
                message = str(error)
                if isinstance(error, MemoryError):
                    message = (
                        "There is not enough memory. Use fewer topics or a higher --min-count."
                    )
                _say("Error", " ".join([message, *getattr(error, "__notes__", [])]))
                ctx.exit(2)
            except (KeyboardInterrupt, SystemExit) as error:
                for note in getattr(error, "__notes__", []):
                    _say("Stopped", note)
                raise


def _say(kind: str, message: str) -> None:
    click.echo(f"{kind}: {printable(message).replace('max_iter', '--max-iter')}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="regbayes")
def main() -> None:
    """Code texts by your codebook, and estimate each code's share.

    A CORPUS is a table (CSV, TSV, Excel, SPSS, Stata, JSON or Parquet), a text file with a document
    a line, a folder of text, Word, PDF or subtitle files, or the .words file of Fold.all's format.
    """


_COMMANDS = (demo, check, fit, add, apply, sample, evaluate, compare, stability, choose_k, rate)
for _command in (*_COMMANDS, suggest, ask, export, serve, cache):
    main.add_command(_command)
