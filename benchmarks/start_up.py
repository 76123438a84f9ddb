"""A fit of 30 rows, against a release: the first run after installing, and later ones.

Both trees are copied, so that their first runs find no compiled kernel, grammar or template. Their
byte code is compiled beforehand, as pip does. Ratios are this tree's over the release's.
"""

import compileall
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from against_release import ROOT, measured, unpack
from common import arguments, read_set, show

N_ROWS = 30
CODEBOOK = """
concept room: room, bed, bathroom
concept staff: staff, service, desk
concept food: breakfast, food, restaurant
concept place: location, beach, walk
"""
FIT = ["fit", "../a.csv", "--rules", "../a.rules", "--out", "."]


def write_rows(data, path):
    read_set(data, "hotel")[:N_ROWS].to_csv(path, index=False)


def installed(release, folder):
    """Fresh copies of both trees, with their byte code and nothing else that is compiled."""
    trees = {"release": unpack(release, folder / "release"), "now": folder / "now"}
    shutil.copytree(ROOT / "src", folder / "now/src", ignore=shutil.ignore_patterns("__pycache__"))
    for tree in trees.values():
        compileall.compile_dir(tree, quiet=1)
    return trees


def fit(tree):
    """Words alone. A release from before the sentence encoder has no flag for that."""
    return [*FIT, "--encoder", "none"] if (tree / "src/regbayes/corpus/encoders").exists() else FIT


def compared(runs):
    least = pd.DataFrame(runs).groupby(["run", "tree"]).min().rename_axis(columns="cost")
    costs = least.stack().unstack("tree")[["release", "now"]]
    return costs.assign(ratio=costs.now / costs.release).reset_index()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--release", default="0c4d596", metavar="COMMIT")
    parser.add_argument("--runs", type=int, default=5, help="later ones, of which the least counts")
    given = parser.parse_args()
    if sys.dont_write_bytecode:
        raise SystemExit("Unset PYTHONDONTWRITEBYTECODE: users' libraries have their byte code.")
    os.environ.pop("NUMBA_CACHE_DIR", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_rows, given.data, folder / "a.csv").result()
        (folder / "a.rules").write_text(CODEBOOK, "utf-8")
        trees = installed(given.release, folder)
        runs = [
            {"run": "later" if n else "first", "tree": x}
            | measured(tree, fit(tree), folder / f"{x}{n}")
            for n in range(given.runs + 1)
            for x, tree in trees.items()
        ]
    show("The costs", compared(runs), 2)
