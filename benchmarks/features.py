"""Time every feature through every interface, and see what grows faster than its input.

The smallest input has 1,000 requests of clinc150 in 10 codes and 3 groups. Each other has ten times
its rows, codes, groups or length. Times are CPU seconds in one warm process, by words alone unless
--encoder is given; `start_up.py` has what a new process adds.
"""

import io
import json
import tempfile
import warnings
from contextlib import chdir, closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from common import CODEBOOKS, arguments, cpu_timed, read_set, show

import regbayes
from regbayes.cli import main
from regbayes.workbench.app import create_app
from regbayes.workbench.documents import Source
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings, Settings

SMALLEST = {"rows": 1000, "codes": 10, "groups": 3, "length": 1}
N_HAND = 100
SITE = {"base_url": "http://localhost:8000"}


def write_inputs(data, rows, codes, groups, length):
    """Write two waves, a codebook and a coded random sample."""
    entries = json.loads((CODEBOOKS / "clinc150.json").read_text("utf-8"))
    names, every = list(entries)[:codes], read_set(data, "clinc150")
    pool, random = (
        every[[x[:1] != [] and x[0] in names for x in every.labels]],
        np.random.default_rng(0),
    )
    Path("codes.rules").write_text(str(regbayes.Codebook({x: entries[x] for x in names})), "utf-8")
    for name in ("next.csv", "first.csv"):
        picks = random.integers(len(pool), size=(rows, 2 * length))  # two, so that few are copies
        table = pd.DataFrame({"id": range(rows), "group": [f"g{k % groups}" for k in range(rows)]})
        table["text"] = [". ".join(own) for own in pool.text.to_numpy()[picks]]
        table.to_csv(name, index=False)
    given = ["; ".join({x[0] for x in own}) for own in pool.labels.to_numpy()[picks[:N_HAND]]]
    table[["id"]][:N_HAND].assign(codes=given).to_csv("sheet.csv", index=False)


def command_line(encoder):
    def run(command):
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    fit = f"fit first.csv --rules codes.rules --encoder {encoder} --by group --wave 1 --out run"
    commands = {
        "fit": fit,
        "refit": f"{fit} --hand-codes sheet.csv --random-sample",
        "apply": "apply run next.csv --out documents.csv --codes codes.csv",
        "shares": "apply run next.csv --out documents.csv --prevalence shares.csv --by group",
        "sample": "sample run first.csv --n 100 --unsure --out unsure.csv",
        "suggest": f"suggest first.csv --encoder {encoder} --out draft.rules",
        "report": "export run --out client.html",
        "export": "export run --out data.xlsx",
        "add": "add run next.csv --wave 2",
    }
    return {name: cpu_timed(run, x)[1] for name, x in commands.items()}


def python(encoder):
    first, later = map(pd.read_csv, ("first.csv", "next.csv"))
    model, sheet = regbayes.Coder("codes.rules", encoder), Path("sheet.csv")
    hand = {"by": "group", "hand_codes": sheet, "random_sample": True}
    calls = {
        "fit": partial(model.fit, first),
        "refit": partial(model.fit, first, sheet),
        "apply": partial(model.predict, later),
        "shares": partial(regbayes.estimate_shares, model, first, **hand),
        "suggest": partial(regbayes.suggest, regbayes.Coder(encoder=encoder), first),
        "report": partial(regbayes.write_report, model, first, "report.html", **hand),
        "export": partial((study := regbayes.Study.open("run/previous")).save, "saved"),
        "add": partial(study.add, later, "2"),
    }
    return {name: cpu_timed(x)[1] for name, x in calls.items()}


def workbench(encoder):
    def ask(path, **form):
        """Send a request, and wait for any work that it starts."""
        response = (client.post if form else client.get)(path, data=form, **SITE)
        assert response.status_code in (200, 303), response.text
        project.jobs.wait()
        project.queues.wait()
        assert not (project.jobs.last and project.jobs.last.failure), project.jobs.last.failure

    def upload(name):
        return io.BytesIO(Path(name).read_bytes()), name

    with closing(Project(Path("project"))) as project:
        rows = pd.read_csv("first.csv", dtype=str).astype(object)
        project.start(
            rows, Source("first.csv", ["text"], "id"), Settings(FitSettings(encoder)), "1"
        )
        project.versions.save(Path("codes.rules").read_text("utf-8"), 0, "First", "benchmark")
        client = create_app(project, "token", 8000).test_client()
        client.get("/?token=token", **SITE)

        def refit():
            ask("/coding/upload", file=upload("sheet.csv"))
            ask("/refit", now="1")

        calls = {
            "fit": partial(ask, "/refit", now="1"),
            "refit": refit,
            "shares": partial(ask, "/results?by=group"),
            "report": partial(ask, "/overview"),
            "search": partial(ask, "/documents?search=the"),
            "sample": partial(ask, "/coding/draw", n="100"),
            "suggest": partial(ask, "/codebook/themes/propose", n="20"),
            "export": partial(ask, "/results/export", by="group"),
            "add": partial(ask, "/results/waves", name="2", file=upload("next.csv")),
        }
        return {name: cpu_timed(x)[1] for name, x in calls.items()}


def measure(data, encoder, size):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(data, **size)
        found = {
            x.__name__.replace("_", " "): x(encoder) for x in (command_line, python, workbench)
        }
    return pd.Series({(x, name): t for x, own in found.items() for name, t in own.items()})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--encoder", default="none")
    parser.add_argument("--grow", nargs="*", choices=list(SMALLEST), default=list(SMALLEST))
    options = parser.parse_args()
    timed = partial(measure, options.data.resolve(), options.encoder)
    timed(SMALLEST | {"rows": 2 * N_HAND})  # loads the kernels
    table = timed(SMALLEST).to_frame("seconds")
    for name in options.grow:
        table[f"10 x {name}"] = timed(SMALLEST | {name: 10 * SMALLEST[name]}) / table.seconds
    table = table.rename_axis(["interface", "feature"]).reset_index()
    show("CPU seconds on the smallest input, and how many times longer the others take", table, 2)
