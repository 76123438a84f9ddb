"""The command line's arguments and flags, and the files that each command writes."""

from pathlib import Path

import click
import pandas as pd

from regbayes.cli import main
from released import FIT, run

WRITERS = [
    f"fit {FIT} --out plain",
    f"fit {FIT} --by year --weights weight --keep subject --out grouped",
    f"fit {FIT} --by year --keep subject --stream --out streamed",
    f"fit {FIT} --target rating --folds 2 --out regression",
    f"fit {FIT} --target subject --folds 2 --out classification",
    f"fit {FIT} --target rating --stream --out streamed-regression",
    f"fit {FIT} --method gibbs --max-iter 20 --out gibbs",
    f"fit {FIT} --method foldall --max-iter 2 --out foldall",
    "apply plain new.csv --keep year --out shares.csv --codes codes.csv",
    "apply regression new.csv --out predictions.csv",
    "compare plain --against regression --out changes",
    "evaluate plain corpus.csv --labels subject --out scores.csv",
    f"stability {FIT} --seeds 2 --out stability.csv",
    f"choose-k {FIT} --topics 4 --out sizes.csv",
    f"suggest {FIT} --out longer.rules",
    "rate corpus.csv --rules codebook.rules --out rate.html",
    "check corpus.csv --rules codebook.rules",
    "demo",
]
"""In order, as some read what others wrote."""


def parameters():
    """By command. A flag goes by each of its spellings, and an argument by its position."""
    commands = {"regbayes": main} | {f"regbayes {x}": main.commands[x] for x in main.commands}
    return {name: dict(_parameters_of(command)) for name, command in sorted(commands.items())}


def _parameters_of(command):
    context = click.Context(command, parent=click.Context(main, **main.context_settings))
    arguments = [x for x in command.params if isinstance(x, click.Argument)]
    for parameter in command.get_params(context):
        info = parameter.to_info_dict()
        kind, default = info["type"], info["default"]
        takes = "Int" if isinstance(parameter.type, click.IntRange) else kind["param_type"]
        found = {
            "takes": "nothing" if info.get("is_flag") else takes.removesuffix("Range"),
            "required": info["required"],
            "repeats": info["multiple"],
            "default": default,
            **{key: kind.get(key) for key in ("choices", "min", "max")},
        }
        is_switch = found["takes"] == "nothing" and not parameter.secondary_opts
        found = {
            key: x
            for key, x in found.items()
            if x is not None and (x is not False or (key == "default" and not is_switch))
        }
        if parameter in arguments:
            yield f"argument {arguments.index(parameter) + 1}", found
        else:
            yield from ((x, found) for x in sorted(parameter.opts + parameter.secondary_opts))


def outputs():
    """By command line: each file that it wrote, with a table's columns. Run among the inputs."""
    found = {}
    for command in WRITERS:
        before = set(Path().rglob("*"))
        run(command)
        found[command] = {
            path.as_posix(): list(pd.read_csv(path).columns) if path.suffix == ".csv" else []
            for path in sorted(set(Path().rglob("*")) - before)
            if path.is_file()
        }
    return found
