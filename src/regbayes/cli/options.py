"""The options that several commands share. Nothing heavy is imported here."""

from __future__ import annotations

import dataclasses
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from regbayes.asking.server import CONSENT_FLAG, USUAL_SECONDS, Server
from regbayes.errors import RegBayesError
from regbayes.project.options import ReportOptions

Options = TypeVar("Options")
PATH = click.Path(path_type=Path, readable=False)


def together(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class _NamedFunction:
    """A function that is pickled as its name, so that a cluster's workers import their own."""

    def __init__(self, name: str) -> None:
        self._name, self._function = name, pkgutil.resolve_name(name)
        if not callable(self._function):
            raise ValueError(f"{name} is not a function")

    def __call__(self, text: str) -> Any:
        return self._function(text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _NamedFunction) and other._name == self._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return _NamedFunction, (self._name,)


def _function(_: click.Context, __: click.Parameter, name: str | None) -> Any:
    try:
        return name and _NamedFunction(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise click.BadParameter(f"{error}. Name an installed function, as in jieba:lcut") from None


class _NumberOfTopics(click.IntRange):
    """A whole number, or 'auto'."""

    def convert(self, value: Any, option: click.Parameter | None, context: Any) -> Any:
        if str(value).lower() == "auto":
            return "auto"
        try:
            int(value)
        except ValueError:
            self.fail(f"'{value}' is neither a whole number nor 'auto'.", option, context)
        return super().convert(value, option, context)


scheduler_option = click.option(
    "--scheduler", "client", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
stream_option = click.option(
    "--stream/--no-stream",
    default=None,
    help="Keep the corpus on disk, and resume a stopped fit. [default: if the corpus is large]",
)
tokenizer_option = click.option(
    "--tokenizer",
    callback=_function,
    metavar="MODULE:FUNCTION",
    help="Cut the text into words with this function, such as jieba:lcut.",
)
file_options = together(
    click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook."),
    click.option(
        "--encoding",
        metavar="NAME",
        help="The corpus's encoding, such as cp1250. [default: Unicode or Western, as found]",
    ),
    click.option(
        "--delimiter",
        metavar="CHARACTER",
        help="What separates the corpus's columns, such as ';' or tab. [default: as found]",
    ),
)
wave_option = click.option("--wave", metavar="NAME", help="This wave's name, such as 2027-01.")
table_options = together(
    click.option(
        "--text",
        multiple=True,
        metavar="COLUMN",
        help="The text's column; repeat to join several. [default: text]",
    ),
    click.option(
        "--question",
        "questions",
        multiple=True,
        metavar="COLUMN",
        help="In a file with a row for each respondent, a column of answers; may be repeated.",
    ),
    click.option(
        "--respondent",
        metavar="COLUMN",
        help="In a file with a row for each answer, the column that says whose it is.",
    ),
    click.option(
        "--id",
        "id_column",
        metavar="COLUMN",
        help="The ids' column. [default: id, or else the row number]",
    ),
    click.option(
        "--keep",
        multiple=True,
        metavar="COLUMN",
        help="Copy this column to the output; may be repeated.",
    ),
    file_options,
)
model_options_but_topics = together(
    click.option(
        "--beliefs",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="A table of raters' beliefs; may be repeated.",
    ),
    click.option(
        "--language",
        metavar="CODE",
        help="For stop words and stemming, such as de; or none. [default: auto]",
    ),
    click.option("--stop-words", type=PATH, metavar="FILE", help="A file of further stop words."),
    click.option(
        "--non-answers",
        type=PATH,
        metavar="FILE",
        help="A file of texts, one a line, that count as blank unless a code is for them. 'none' "
        "keeps them all, and also quoted replies and repeated lines. "
        "[default: N/A, no comment, ...]",
    ),
    click.option(
        "--min-count",
        type=click.IntRange(0),
        metavar="N",
        help="Leave out rarer words. [default: 1, 2 or 4, by the corpus's size]",
    ),
    click.option("--stem", is_flag=True, help="Count the forms of a word as one."),
    click.option(
        "--paragraphs",
        is_flag=True,
        help="Model long documents by paragraph, and add the results back up.",
    ),
    tokenizer_option,
)
model_options = together(
    click.option(
        "--topics",
        "n_components",
        type=_NumberOfTopics(1),
        metavar="K|auto",
        help="How many topics; 'auto' learns it. [default: the named ones and some spare, or 20]",
    ),
    model_options_but_topics,
)
jobs_option = click.option(
    "--jobs",
    "n_jobs",
    type=int,
    default=-1,
    metavar="N",
    help="How many threads to use. The result is the same with any. [default: every core]",
)
robust_option = click.option(
    "--robust/--no-robust",
    default=True,
    help="Set aside the rules that the raters or the corpus do not support. [default: robust]",
)
seed_option = click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="The random seed. [default: 0]",
)
max_iter_option = click.option(
    "--max-iter",
    type=click.IntRange(1),
    metavar="N",
    help="The most passes over the corpus. [default: 1000, or 500 with --target]",
)
passage_options = together(
    click.option(
        "--no-passages", is_flag=True, help="Quote nothing in the report or the workbook."
    ),
    click.option(
        "--redact",
        is_flag=True,
        help="Write a folder to send on: names, addresses, numbers and rare words are masked, "
        "and it has no model, ids or tables by document.",
    ),
)
single_option = click.option(
    "--single", is_flag=True, help="Give each row exactly one code, as 'exactly_one' does."
)
encoder_option = click.option(
    "--encoder",
    default="auto",
    metavar="auto|none|NAME|DIR",
    help="The sentence encoder. [default: auto, a built-in one for the texts' languages]",
)
coder_options = together(
    encoder_option,
    single_option,
)
hand_code_options = together(
    click.option(
        "--hand-codes",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="A table of 'id' and 'codes' that people gave; may be repeated.",
    ),
    click.option(
        "--random-sample",
        is_flag=True,
        help="The hand-coded rows are a simple random sample, and so can correct the shares.",
    ),
    click.option(
        "--model-codes",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="Codes from a language model or another doubtful source, laid out like hand codes. "
        "They are weighed, not taken as true.",
    ),
)
design_options = together(
    click.option("--weights", metavar="COLUMN", help="Survey weights, for the shares only."),
    click.option(
        "--cluster",
        metavar="COLUMN",
        help="Rows that share a value, such as a respondent, are not independent.",
    ),
)
group_options = together(
    click.option(
        "--by",
        multiple=True,
        metavar="COLUMN",
        help="Give each code's share by this column, or by two: 'region*age'. May be repeated.",
    ),
    design_options,
)
server_options = together(
    click.option(
        "--server",
        metavar="URL",
        help="An OpenAI-compatible server of language models, such as http://localhost:8080/v1.",
    ),
    click.option("--model", metavar="NAME", help="The language model, as the server calls it."),
    click.option(
        CONSENT_FLAG, "may_leave", is_flag=True, help="Allow a server that is not on this machine."
    ),
    click.option(
        "--key-from",
        metavar="VARIABLE",
        help="The environment variable that holds the server's key. [default: no key is sent]",
    ),
    click.option(
        "--timeout",
        "seconds",
        type=click.FloatRange(0, 86_400, min_open=True),
        default=USUAL_SECONDS,
        metavar="SECONDS",
        help=f"The longest wait for one reply. [default: {USUAL_SECONDS:g}]",
    ),
)
refit_options = together(
    click.argument("corpus", type=PATH),
    click.option("--out", type=PATH, required=True, metavar="FILE.csv", help="The table to write."),
    click.option("--rules", type=PATH, metavar="FILE", help="The codebook. Without it, plain LDA."),
    robust_option,
    seed_option,
    max_iter_option,
    jobs_option,
    table_options,
)


def typed(kind: type[Options], flags: Mapping[str, Any], **given: Any) -> Options:
    """Build the options class `kind` from the flags that are named like its fields."""
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: x for name, x in flags.items() if name in names}, **given)


def server_of(flags: Mapping[str, Any]) -> Server | None:
    """Return the server that --server and --model name, or None if neither is given."""
    if flags["server"] is None and flags["model"] is None:
        return None
    if flags["server"] is None or flags["model"] is None:
        raise RegBayesError("--server and --model go together. Give both.")
    return typed(Server, flags, url=flags["server"])


def report_options(flags: Mapping[str, Any]) -> ReportOptions:
    quoting = "none" if flags["no_passages"] else "redacted" if flags["redact"] else "full"
    return typed(ReportOptions, flags, quoting=quoting)
