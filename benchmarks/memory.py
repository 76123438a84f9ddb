"""The time and memory of `regbayes fit`, and how near its estimate of that memory comes.

`rows` fits ever more short rows, drawn from clinc150, with 100 of its concepts. `estimate` fits
corpora of several shapes, and sets the memory that was promised beside the peak.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import CODEBOOKS, arguments, read_set, show

WORDS = "--encoder none"
SHAPES = {  # the data set, its rows, its concepts, and the options
    "short": ("clinc150", 100_000, 100, WORDS),
    "short, streamed": ("clinc150", 100_000, 100, f"{WORDS} --stream"),
    "long": ("newsgroups20", 18_000, 20, "--topics 100"),
    "no codebook": ("ohsumed", 20_000, 0, "--topics 300"),
    "few topics": ("ag_news", 200_000, 4, WORDS),
    "encoder": ("banking77", 13_000, 77, ""),
}
OTHER_SHAPES = {  # the estimate's constants were not set on these
    "by group, one code": ("banking77", 80_000, 77, f"{WORDS} --single --by label"),
    "long, streamed": ("ohsumed", 40_000, 23, "--stream"),
    "titles": ("us_bills", 60_000, 20, f"{WORDS} --topics 200"),
    "Gibbs": ("ohsumed", 10_000, 23, "--topics 60 --method gibbs"),
    "paragraphs": ("newsgroups20", 10_000, 20, "--paragraphs"),
    "comments": ("nhs_fft", 50_000, 30, WORDS),
}
FIT = [sys.executable, "-m", "regbayes", "fit", "a.csv", "--out", "run", "--jobs", "1"]
SAYING_THE_NEED = "from regbayes.topics import memory_need as m; m.WORTH_SAYING = 0"


def lay_out(data, folder, name, n_rows, n_concepts):
    """Write the corpus and its codebook. Returns the rows, and the options that name the book."""
    frame = read_set(data, name)
    frame = frame.sample(n_rows, replace=n_rows > len(frame), random_state=0)
    if "labels" in frame:
        frame["label"] = frame.labels.str[0]
    frame[["text", "label"]].to_csv(folder / "a.csv", index=False)
    codebook = dict(list(json.loads((CODEBOOKS / f"{name}.json").read_text()).items())[:n_concepts])
    (folder / "book.json").write_text(json.dumps(codebook))
    return frame.label.where(frame.label.isin(codebook)), ["--rules", "book.json"] * bool(codebook)


def measured(command, folder):
    """What the command said, its CPU seconds, and its peak in GB."""
    with (folder / "said.txt").open("w") as said:
        child = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
    text = (folder / "said.txt").read_text()
    if status:
        raise SystemExit(text)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return text, usage.ru_utime + usage.ru_stime, peak


def growth(data, folder, sizes, options):
    lines = []
    for n_rows in sizes:
        truth, rules = lay_out(data, folder, "clinc150", n_rows, 100)
        _, seconds, peak = measured([*FIT, *rules, *WORDS.split(), *options], folder)
        best = pd.read_csv(folder / "run" / "documents.csv", usecols=["top_concept"]).top_concept
        is_right = (best.to_numpy() == truth.to_numpy())[truth.notna()]
        lines.append(
            {"rows": n_rows, "CPU seconds": seconds, "peak GB": peak, "accuracy": is_right.mean()}
        )
        show(f"regbayes fit {WORDS} {' '.join(options)}", lines)


def estimate(data, folder, names):
    lines = []
    code = f"{SAYING_THE_NEED}; from regbayes.cli import main; main()"
    for name in names:
        *corpus, options = (SHAPES | OTHER_SHAPES)[name]
        _, rules = lay_out(data, folder, *corpus)
        command = [sys.executable, "-c", code, *FIT[3:], *rules, *options.split()]
        said, seconds, peak = measured([*command, "--max-iter", "4"], folder)
        promised = float(re.search(r"needs about ([\d.]+) GB", said)[1])
        lines.append({"shape": name, "CPU seconds": seconds, "estimate": promised, "peak": peak})
        lines[-1]["ratio"] = promised / peak
        show("The estimate and the peak, in GB", lines, 2)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("study", choices=["rows", "estimate"])
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 200_000, 2_000_000])
    parser.add_argument("--stream", action="store_true")
    shapes = [*SHAPES, *OTHER_SHAPES]
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as place:
        if given.study == "rows":
            growth(
                given.data, Path(place), given.rows, ["--stream" if given.stream else "--no-stream"]
            )
        else:
            estimate(given.data, Path(place), given.shapes)
