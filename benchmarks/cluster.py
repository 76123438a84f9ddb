"""`fit` and `apply` on many short rows: streamed in one process, and on two Dask workers.

The corpus is titles of bills, drawn again and again, in a folder of Parquet files. So an encoder
has few different texts to read: `encoder.py` has its speed on new ones.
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
    peak, peak_there, watched = 0, 0, psutil.Process(child.pid)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        peak = max(peak, watched.memory_info().rss)
        peak_there = max([peak_there, *(x.memory_info().rss for x in workers)])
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
        "a worker's": peak_there / 1e6 if client else None,
    }


def study(data, folder, sizes, encoder, client):
    titles, lines = read_set(data, "us_bills").text, []
    for n_rows in sizes:
        (place := folder / str(n_rows)).mkdir()
        (place / "corpus").mkdir()
        corpus = titles.sample(n_rows, replace=True, random_state=0).to_frame()
        for first in range(0, n_rows, ROWS_A_FILE):
            part = corpus[first : first + ROWS_A_FILE]
            part.to_parquet(place / "corpus" / f"part-{first}.parquet", index=False)
        rules = f"--rules {CODEBOOKS.resolve() / 'us_bills.json'} --encoder {encoder}"
        for name, command, cluster in [
            ("fit, streamed", f"fit corpus {rules} --out streamed --stream", None),
            ("fit, on workers", f"fit corpus {rules} --out run", client),
            ("apply", "apply run corpus --out documents.parquet --codes codes.parquet", None),
        ]:
            lines.append({"rows": n_rows, "command": name, **run(command, place, cluster)})
        codes = pd.read_parquet(place / "run" / "codes.parquet").drop(columns="id")
        streamed = pd.read_csv(place / "streamed" / "codes.csv").drop(columns="id")
        lines[-3]["rows coded as on workers"] = (streamed == codes).all(axis=1).mean()
        applied = pd.read_parquet(place / "codes.parquet").drop(columns="id")
        lines[-1]["rows coded as on workers"] = (applied == codes).all(axis=1).mean()
        show("Two workers of one thread", lines, 6)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--encoder", default="auto")
    options = parser.parse_args()
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as temporary,
        LocalCluster(n_workers=2, **local) as workers,
        Client(workers) as connected,
    ):
        connected.run(time_the_leader)
        study(options.data, Path(temporary), options.rows, options.encoder, connected)
