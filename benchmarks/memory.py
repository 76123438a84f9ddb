"""The time and memory of `regbayes fit`, and how near its estimate of that memory comes.

`rows` fits ever more short rows with 100 concepts of clinc150. Each row joins two of its requests,
so that few are copies, and is right if its top concept is that of either. `estimate` fits corpora
of several shapes, and sets the memory that was promised beside the peak. `codes` fits the same
2,000 rows with 30 codes and with 300.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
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
_ROWS_TO_COMPILE = 2000
SAYING_THE_NEED = "from regbayes.topics import memory_need as m; m.WORTH_SAYING = 0"
TIMING_THE_TOPICS = """
import time
from regbayes.topics.driver import TopicFitting

def timed(step):
    def call(*arguments, **named):
        start, result = time.process_time(), step(*arguments, **named)
        print(f"topics took {time.process_time() - start} s")
        return result
    return call

TopicFitting.plan, TopicFitting.run = timed(TopicFitting.plan), timed(TopicFitting.run)
from regbayes.__main__ import run
run()
"""
MANY_CODES = ("clinc150", "banking77", "anes_mip", "concerns_survey", "nhs_fft")


def lay_out(data, folder, name, n_rows, n_concepts):
    """Write the corpus and its codebook. Returns the options that name the book."""
    frame = read_set(data, name)
    frame = frame.sample(n_rows, replace=n_rows > len(frame), random_state=0)
    if "labels" in frame:
        frame["label"] = frame.labels.str[0]
    frame[["text", "label"]].to_csv(folder / "a.csv", index=False)
    codebook = dict(list(json.loads((CODEBOOKS / f"{name}.json").read_text()).items())[:n_concepts])
    (folder / "book.json").write_text(json.dumps(codebook))
    return ["--rules", "book.json"] * bool(codebook)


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


def lay_out_pairs(data, folder, n_rows):
    """Write the corpus and its codebook. Returns each row's two labels."""
    codebook = dict(list(json.loads((CODEBOOKS / "clinc150.json").read_text()).items())[:100])
    (folder / "book.json").write_text(json.dumps(codebook))
    pool = read_set(data, "clinc150").assign(label=lambda x: x.labels.str[0])
    pool = pool[pool.label.isin(codebook)]
    picks = np.random.default_rng(0).integers(len(pool), size=(n_rows, 2))
    texts = pd.Series(map(". ".join, pool.text.to_numpy()[picks]), name="text")
    texts.to_csv(folder / "a.csv", index=False)
    return pool.label.to_numpy()[picks]


def growth(data, folder, sizes, options):
    command, lines = [*FIT, "--rules", "book.json", *WORDS.split(), *options], []
    lay_out_pairs(data, folder, _ROWS_TO_COMPILE)
    measured([*command, "--max-iter", "30"], folder)
    for n_rows in sizes:
        truth = lay_out_pairs(data, folder, n_rows)
        _, seconds, peak = measured(command, folder)
        best = pd.read_csv(folder / "run" / "documents.csv", usecols=["top_concept"])
        costs = {"CPU seconds": seconds, "peak GB": peak}
        accuracy = (best.to_numpy() == truth).any(axis=1).mean()
        lines.append({"rows": n_rows, **costs, "accuracy": accuracy})
        show(f"regbayes fit {WORDS} {' '.join(options)}", lines)


def codes(data, folder):
    """Accuracy is on the rows whose label is among the first 30 codes."""
    rules, truth = lay_out(data, folder, "clinc150", 2000, 30), pd.read_csv(folder / "a.csv").label
    concepts, lines = {}, []
    for name in MANY_CODES:
        for code, concept in json.loads((CODEBOOKS / f"{name}.json").read_text()).items():
            concepts.setdefault(code, concept)
    for n_codes in (30, 30, 300):  # the first run may compile
        (folder / "book.json").write_text(json.dumps(dict(list(concepts.items())[:n_codes])))
        command = [sys.executable, "-c", TIMING_THE_TOPICS, *FIT[3:], *rules, *WORDS.split()]
        said, seconds, _ = measured(command, folder)
        topics = sum(map(float, re.findall(r"topics took (\S+) s", said)))
        times = {"CPU seconds": seconds, "of the topics": topics}
        best = pd.read_csv(folder / "run" / "documents.csv").top_concept
        accuracy = (best == truth)[truth.isin(list(concepts)[:30])].mean()
        lines.append({"codes": n_codes, **times, "accuracy": accuracy})
    ratio = lines[2]["CPU seconds"] / lines[1]["CPU seconds"]
    show(f"300 codes take {ratio:.1f} times as long as 30", lines[1:])


def estimate(data, folder, names):
    lines = []
    code = f"{SAYING_THE_NEED}; from regbayes.cli import main; main()"
    for name in names:
        *corpus, options = (SHAPES | OTHER_SHAPES)[name]
        rules = lay_out(data, folder, *corpus)
        command = [sys.executable, "-c", code, *FIT[3:], *rules, *options.split()]
        said, seconds, peak = measured([*command, "--max-iter", "4"], folder)
        promised = float(re.search(r"needs about ([\d.]+) GB", said)[1])
        lines.append({"shape": name, "CPU seconds": seconds, "estimate": promised, "peak": peak})
        lines[-1]["ratio"] = promised / peak
        show("The estimate and the peak, in GB", lines, 2)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("study", choices=["rows", "codes", "estimate"])
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 200_000, 2_000_000])
    parser.add_argument("--stream", action="store_true")
    shapes = [*SHAPES, *OTHER_SHAPES]
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as place:
        if given.study == "rows":
            stream = "--stream" if given.stream else "--no-stream"
            growth(given.data, Path(place), given.rows, [stream])
        elif given.study == "codes":
            codes(given.data, Path(place))
        else:
            estimate(given.data, Path(place), given.shapes)
