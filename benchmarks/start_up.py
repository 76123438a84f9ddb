"""Each command on a small input, as a whole process, against a release.

Each tree applies a model of its own fit of 30 rows to one other row. Both trees are copied and
their byte code is compiled, as pip does. Ratios are this tree's over the release's, of the least
of some runs in turn. The first fit also compiles the kernels, the grammar and the templates.
"""

import compileall
import os
import shlex
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from against_release import ROOT, measured, tables_compared, unpack
from common import arguments, read_set, show

N_ROWS = 30
CODEBOOK = """
concept room: room, bed, bathroom
concept staff: staff, service, desk
concept food: breakfast, food, restaurant
concept place: location, beach, walk
"""
FIT = "fit ../a.csv --rules ../a.rules --out ."
ONE_ROW = "../one.csv --out documents.csv --codes codes.csv"
ONCE = {"first fit": f"{FIT} --encoder none", "encoder fit": f"{FIT} --encoder all-MiniLM-L6-v2"}
REPEATED = {
    "apply, words": f"apply '../first fit' {ONE_ROW}",
    "apply, encoder": f"apply '../encoder fit' {ONE_ROW}",
    "fit": ONCE["first fit"],
    "sample": "sample '../first fit' ../a.csv --n 10 --seed 0 --out sheet.csv",
    "export": "export '../first fit' --out codes.qdc",
}
"""Each runs in an empty folder beside the inputs and the folders of `ONCE`."""


def write_inputs(data, folders):
    rows = read_set(data, "hotel")
    for folder in folders:
        rows[:N_ROWS].to_csv(folder / "a.csv", index=False)
        rows[N_ROWS : N_ROWS + 1].to_csv(folder / "one.csv", index=False)
        (folder / "a.rules").write_text(CODEBOOK, "utf-8")


def installed(release, folder):
    """Fresh copies of both trees, with their byte code and nothing else that is compiled."""
    trees = {"release": unpack(release, folder / "release"), "now": folder / "now"}
    shutil.copytree(ROOT / "src", folder / "now/src", ignore=shutil.ignore_patterns("__pycache__"))
    for tree in trees.values():
        compileall.compile_dir(tree, quiet=1)
    return trees


def timed(jobs, trees, suffix=""):
    return [
        {"job": job, "tree": name} | measured(tree, shlex.split(command), tree / f"{job}{suffix}")
        for job, command in jobs.items()
        for name, tree in trees.items()
    ]


def compared(runs):
    least = (
        pd.DataFrame(runs).groupby(["job", "tree"], sort=False).min().rename_axis(columns="cost")
    )
    costs = least.stack().unstack("tree")[["release", "now"]]
    return costs.assign(ratio=costs.now / costs.release).reset_index()


def same_answers(trees):
    """Does this tree write from the release's models what the release does?"""
    for job in ("apply, words", "apply, encoder"):
        old, new = (trees["release"] / f"{job} {x}" for x in (0, "now"))
        measured(trees["now"], shlex.split(REPEATED[job]), new)
        yield from ({"job": job} | x for x in tables_compared(old, new))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--release", default="ed574ca", metavar="COMMIT")
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=3)
    given = parser.parse_args()
    if sys.dont_write_bytecode:
        raise SystemExit("Unset PYTHONDONTWRITEBYTECODE: users' libraries have their byte code.")
    os.environ.pop("NUMBA_CACHE_DIR", None)
    with tempfile.TemporaryDirectory() as name:
        trees = installed(given.release, Path(name))
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_inputs, given.data, list(trees.values())).result()
        runs = [x for x in timed(ONCE, trees) if x["job"] == "first fit"]
        for n in range(given.runs):
            runs += timed(REPEATED, trees, f" {n}")
        show("The costs", compared(runs), 2)
        show("The release's models, applied by both", list(same_answers(trees)))
