"""Large corpora: streamed and Dask fits against one in memory, and the cost of ten times the text.

`parity` fits newsgroups20 in each way. `growth` runs the command line on it, repeated.
`report` times the report as the topics grow in number.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import psutil
from common import CODEBOOKS, arguments, read_set, show, timed
from distributed import Client, LocalCluster

from regbayes import Batches, LogicLDA, MedLDAClassifier, load, write_report
from regbayes.topics.streaming.checkpoint import Checkpoint

CONCEPTS = CODEBOOKS / "newsgroups20.rules"
RULES = CONCEPTS.read_text() + "must_link: price, cost @ = 0.6\ncannot_link: good, bad @ 0.97\n"
KILLED_AT = 30
FIT = [sys.executable, "-m", "regbayes", "fit"]


def model(**options):
    return LogicLDA(rules=RULES, random_state=0, n_jobs=1, **options)


def parity(data, folder):
    frame = read_set(data, "newsgroups20")
    test = frame.sample(frac=0.1, random_state=0)
    train = frame.drop(test.index).sort_values("label")[["text", "label"]]

    def batches(rows):
        return [rows[first : first + 2000] for first in range(0, len(rows), 2000)]

    def fits():
        yield "in memory", model().fit(train)
        yield "streamed", model().fit(Batches(batches(train)))
        yield "killed and resumed", _killed_and_resumed(train, folder / "checkpoint")
        local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=3, **local) as cluster, Client(cluster) as client:
            yield "three workers", model(client=client).fit(train)
            with killing(psutil.Process(min(client.run(os.getpid).values()))):
                yield "one of them killed", model(client=client).fit(train)

    rows, verdicts = [], []
    for name, fitted in fits():
        verdicts.append(fitted.rules_.status.tolist())
        rows.append(
            {
                "fit": name,
                "sweeps": fitted.n_iter_,
                "perplexity": fitted.perplexity(test),
                "rules held": f"{(fitted.rules_.status == 'held').sum()} of {len(fitted.rules_)}",
                "same verdicts": verdicts[-1] == verdicts[0],
            }
        )
        rows[-1]["ratio"] = rows[-1]["perplexity"] / rows[0]["perplexity"]
    show("Sorted by group, with 20 concepts and 2 links", rows)

    classifier = MedLDAClassifier(40, random_state=0, n_jobs=1)
    scores = [
        {"fit": name, "accuracy": classifier.fit(X, train.label).score(test, test.label)}
        for name, X in [("in memory", train), ("streamed", Batches(batches(train)))]
    ]
    show("Supervised, K = 40", scores)


def killing(process):
    """Kill it after a sweep, whose checkpoint is written if the fit keeps any."""
    keep = Checkpoint.keep

    def keep_and_kill(checkpoint, counts, constraints, changes):
        if len(changes) == KILLED_AT:
            with mock.patch("regbayes.topics.streaming.checkpoint.SECONDS_BETWEEN", 0):
                keep(checkpoint, counts, constraints, changes)
            process.kill()

    return mock.patch.object(Checkpoint, "keep", keep_and_kill)


def _fit_and_die(train, path):
    with killing(psutil.Process()):
        model(checkpoint=path).fit(train)


def _killed_and_resumed(train, path):
    child = multiprocessing.get_context("spawn").Process(target=_fit_and_die, args=(train, path))
    child.start()
    child.join()
    if not path.exists():
        raise SystemExit("The fit ended before it could be killed.")
    return model(checkpoint=path).fit(train)


def growth(data, folder, copies, options):
    lines, rows = read_set(data, "newsgroups20").text.to_csv(index=False, header=False), []
    for n in copies:
        with (folder / "a.csv").open("w", encoding="utf-8", newline="") as file:
            file.writelines(["text\n", *[lines] * n])
        command = [*FIT, "a.csv", "--out", f"run-{n}", "--rules", CONCEPTS.resolve(), *options]
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit("The fit failed.")
        fitted = load(folder / f"run-{n}" / "model.regbayes")
        rows.append(
            {
                "copies": n,
                "million tokens": fitted.fit_.topics.topic_sizes.sum() / 1e6,
                "words": len(fitted.vocabulary_),
                "sweeps": fitted.n_iter_,
                "held": (fitted.rules_.status == "held").sum(),
                "CPU seconds": usage.ru_utime + usage.ru_stime,
                "peak GB": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
            }
        )
        rows[-1]["ratio"] = rows[-1]["CPU seconds"] / rows[0]["CPU seconds"]
        show(f"regbayes fit {' '.join(options)}, from CSV to report", rows)


def report(data, folder):
    texts, rows = read_set(data, "newsgroups20").text[:3000].tolist(), []
    for n_topics in (250, 500, 1000, 2000):
        fitted = LogicLDA(n_topics, max_iter=8, random_state=0, n_jobs=1).fit(texts)
        if not rows:
            write_report(fitted, texts[:50], folder / "report.html")  # loads what it needs
        _, seconds = timed(write_report, fitted, texts, folder / "report.html")
        rows.append(
            {"topics": n_topics, "seconds": seconds, "ms a topic": 1e3 * seconds / n_topics}
        )
    show("write_report, with the scoring of 3,000 posts", rows, 1)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("study", choices=["parity", "growth", "report"])
    parser.add_argument("--copies", type=int, nargs="+", default=[5, 50])
    parser.add_argument(
        "--options", default="--topics 100 --jobs 1 --max-iter 40", help="for regbayes fit"
    )
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        if given.study == "parity":
            parity(given.data, Path(name))
        elif given.study == "report":
            report(given.data, Path(name))
        else:
            growth(given.data, Path(name), given.copies, given.options.split())
