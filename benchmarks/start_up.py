"""Each command on a small input, as a whole process, beside one that only imports our libraries.

A model of 30 rows is applied to one other row. Times are the least of some runs in turn. The first
fit also compiles the kernels.
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import arguments, read_set, show
from memory import measured

N_ROWS = 30
CODEBOOK = """
concept room: room, bed, bathroom
concept staff: staff, service, desk
concept food: breakfast, food, restaurant
concept place: location, beach, walk
"""
FIT = "-m regbayes fit a.csv --rules a.rules"
ONCE = {
    "first fit": f"{FIT} --encoder none --out words",
    "first fit, encoder": f"{FIT} --encoder all-MiniLM-L6-v2 --out encoder",
}
REPEATED = {
    "imports alone": "-c __import__('numba'),__import__('pandas'),__import__('scipy.sparse')",
    "apply, words": "-m regbayes apply words one.csv --out topics.csv --codes codes.csv",
    "apply, encoder": "-m regbayes apply encoder one.csv --out topics.csv --codes codes.csv",
    "fit": f"{FIT} --encoder none --out again",
    "sample": "-m regbayes sample words a.csv --n 10 --seed 0 --out sheet-{run}.csv",
    "export": "-m regbayes export words --out codes.qdc",
}


def timed(jobs, folder, run=0):
    for job, command in jobs.items():
        _, seconds, _ = measured([sys.executable, *command.format(run=run).split()], folder)
        yield {"job": job, "CPU seconds": seconds}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=3)
    given = parser.parse_args()
    if sys.dont_write_bytecode:
        raise SystemExit("Unset PYTHONDONTWRITEBYTECODE: users' libraries have their byte code.")
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), read_set(given.data, "hotel")
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
        rows[:N_ROWS].to_csv(folder / "a.csv", index=False)
        rows[N_ROWS : N_ROWS + 1].to_csv(folder / "one.csv", index=False)
        (folder / "a.rules").write_text(CODEBOOK, "utf-8")
        runs = list(timed(ONCE, folder))
        for run in range(given.runs):
            runs += timed(REPEATED, folder, run)
    least = pd.DataFrame(runs).groupby("job", sort=False)["CPU seconds"].min()
    costs = least.to_frame().assign(ratio=least / least["imports alone"])
    show("The costs", costs.reset_index(), 2)
