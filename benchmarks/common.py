"""What the benchmarks share: arguments, data sets and tables."""

import argparse
import time
from pathlib import Path

import pandas as pd

CODEBOOKS = Path(__file__).parent / "codebooks"


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    return parser


def read_set(data, name):
    path = data / name / "docs.jsonl.gz"
    if not path.exists():
        raise SystemExit(f"{path} does not exist. See docs/reference/data-sets.md.")
    return pd.read_json(path, lines=True, dtype=False)


def cpu_timed(function, *args):
    """The function's result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(*args), time.process_time() - start


def timed(function, *args, **kwargs):
    """The function's result, and the seconds that it took."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def show(title, rows, decimals=3):
    print(f"\n{title}\n{pd.DataFrame(rows).round(decimals).to_string(index=False)}", flush=True)
