"""What is left for the user's own process when two Dask workers run `fit` and `apply`.

The corpus is titles of bills, drawn again and again, in a folder of Parquet files.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
from common import CODEBOOKS, arguments, read_set, show
from distributed import Client, LocalCluster

ROWS_A_FILE = 50_000


def time_the_leader():
    from regbayes.project import leading

    def lead(*given, lead=leading._lead):
        start = time.thread_time()
        try:
            return lead(*given)
        finally:
            leading.seconds = time.thread_time() - start

    leading._lead = lead


def leaders_seconds():
    from regbayes.project import leading

    return vars(leading).pop("seconds", 0)


def run(command, folder, client=None):
    """Run a command, and return the CPU seconds of every process and the peak of its own."""
    workers = [psutil.Process(x) for x in client.run(os.getpid).values()] if client else []

    def elsewhere():  # the scheduler is in this process
        return time.process_time() + sum(sum(x.cpu_times()[:2]) for x in workers)

    flag = ["--scheduler", client.scheduler.address] if client else []
    before, start = elsewhere(), time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "regbayes", *command.split(), *flag],
        cwd=folder,
        stdout=subprocess.DEVNULL,
    )
    peak, watched = 0, psutil.Process(child.pid)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.05)
    if ended[1]:
        raise SystemExit(f"regbayes {command} failed.")
    own = ended[2].ru_utime + ended[2].ru_stime
    total = own + (elsewhere() - before if client else 0)
    return {
        "seconds": time.perf_counter() - start,
        "CPU seconds": total,
        "client's share": own / total,
        "leader's share": sum(client.run(leaders_seconds).values()) / total if client else None,
        "client's peak MB": peak / 1e6,
    }


def study(data, folder, sizes, client):
    titles, lines = read_set(data, "us_bills").text, []
    for n_rows in sizes:
        (place := folder / str(n_rows)).mkdir()
        (place / "corpus").mkdir()
        corpus = titles.sample(n_rows, replace=True, random_state=0).to_frame()
        for first in range(0, n_rows, ROWS_A_FILE):
            part = corpus[first : first + ROWS_A_FILE]
            part.to_parquet(place / "corpus" / f"part-{first}.parquet", index=False)
        rules = f"--rules {CODEBOOKS.resolve() / 'us_bills.json'} --encoder none"
        apply = "apply run corpus --out {0}/documents.parquet --codes {0}/codes.parquet"
        for name, command, cluster in [
            ("fit", f"fit corpus {rules} --out run", client),
            ("apply", apply.format("there"), client),
            ("apply, no cluster", apply.format("here"), None),
        ]:
            lines.append({"rows": n_rows, "command": name, **run(command, place, cluster)})
        lines[-2]["same tables"] = all(
            pd.read_parquet(place / "there" / x).equals(pd.read_parquet(place / "here" / x))
            for x in ("documents.parquet", "codes.parquet")
        )
        show("Two workers of one thread", lines)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as temporary,
        LocalCluster(n_workers=2, **local) as workers,
        Client(workers) as connected,
    ):
        connected.run(time_the_leader)
        study(options.data, Path(temporary), options.rows, connected)
