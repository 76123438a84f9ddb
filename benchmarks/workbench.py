"""How long does the workbench keep you waiting: for a refit, for a page, and for a save meanwhile?

The data makers' labels play the hand codes. Pages are timed in the server, without a browser.
"""

import copy
import os
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from coding_sets import load
from common import arguments, show, timed

from regbayes import Codebook
from regbayes.workbench.app import create_app
from regbayes.workbench.documents import Source
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings, Settings

N_HAND, N_REPEATS, SIZES = 300, 15, (5_000, 100_000)
PAGES = {
    "list": "/documents",
    "list of a code": "/documents?code=timeliness&page=3",
    "list by doubt": "/documents?kind=doubtful",
    "search, a rare word": "/documents?search=parking",
    "search, a common word": "/documents?search=staff",
    "search in a code and a group": "/documents?search=wait&code=timeliness&among=wave: 2",
}
PAUSE_SECONDS, N_IDLE = 0.1, 15
SITE = {"base_url": "http://localhost:8000"}


@contextmanager
def started(texts, codebook, encoder):
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts})
    frame = frame.assign(wave=frame.id % 4).astype(str).astype(object)
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
        project.start(frame, Source("comments.csv", ["text"], "id"), Settings(FitSettings(encoder)))
        project.versions.save(str(Codebook(codebook)), 0, "First", "benchmark")
        yield project


def refit_seconds(project):
    _, seconds = timed(lambda: (project.refit(), project.jobs.wait()))
    assert not project.jobs.last.failure and not project.is_stale, project.jobs.last.failure
    return seconds


def add_word(project, task, word):
    codebook = copy.deepcopy(task.codebook)
    codebook["transport"]["words"].append(word)
    project.versions.save(str(Codebook(codebook)), project.versions.current.number, "", "")


def refits(task):
    def code_by_hand(rows):
        for row in rows:
            codes = list(task.truth.columns[task.truth.iloc[row] == 1])
            project.hand.give(row, codes, "benchmark", "chosen", project.versions.current.number, 0)
        return refit_seconds(project)

    def with_word(word):
        add_word(project, task, word)
        return refit_seconds(project)

    with started(task.texts[:300], task.codebook, "auto") as project:
        refit_seconds(project)  # loads the kernels and the encoder
    seconds = {}
    for name in ("a fresh fit", "a fresh fit, with the vectors cached"):
        with started(task.texts, task.codebook, "auto") as project:
            seconds[name] = refit_seconds(project)
    with started(task.texts, task.codebook, "auto") as project:
        refit_seconds(project)
        rows = np.random.default_rng(0).permutation(len(task.texts))[:N_HAND]
        parts = [x.tolist() for x in np.split(rows, 3)]
        seconds["100 more hand codes"] = statistics.median(map(code_by_hand, parts))
        seconds["a word added"] = statistics.median(map(with_word, ["taxi", "bus", "driver"]))
    fresh = seconds["a fresh fit"]
    return [{"after": x, "seconds": y, "of a fresh fit": y / fresh} for x, y in seconds.items()]


@contextmanager
def visited(task, n_rows):
    """A fitted project of the set's comments, repeated to this many, and a client for it."""
    texts = [task.texts[row % len(task.texts)] for row in range(n_rows)]
    with started(texts, task.codebook, "none") as project:
        refit_seconds(project)
        client = create_app(project, "token", 8000).test_client()
        client.get("/?token=token", **SITE)
        yield project, client


def answered(method, path, **options):
    """The response, and the milliseconds that it took."""
    response, seconds = timed(method, path, **SITE, **options)
    assert response.status_code == 200, response.text
    return response, 1000 * seconds


def page_milliseconds(client):
    return {
        name: statistics.median(answered(client.get, path)[1] for _ in range(N_REPEATS))
        for name, path in PAGES.items()
    }


def saves(task, project, client):
    """Idle spells and refits take turns, so that both meet the same load on the machine."""
    found = defaultdict(lambda: defaultdict(list))
    form, rows = {"codes": "timeliness", "seen": 0}, iter(range(len(project.documents)))
    at_hand = answered(client.get, "/coding/unsure", follow_redirects=True)[0].request.path

    def save_in_both(when):
        nonlocal at_hand
        form["version"] = project.versions.current.number
        time.sleep(PAUSE_SECONDS)
        row = next(
            x for x in rows if not project.hand.is_coded[x] and not at_hand.endswith(f"/{x}")
        )
        _, taken = answered(client.post, f"/documents/{row}?in_place", data=form)
        found["in a list"][when].append(taken)
        time.sleep(PAUSE_SECONDS)
        page, taken = answered(client.post, at_hand, data=form, follow_redirects=True)
        found["in the least sure, with the next page"][when].append(taken)
        at_hand = page.request.path

    refit, project.refit = project.refit, lambda: None  # so that the queue starts none of its own
    for word in (None, "taxi", None):
        for _ in range(N_IDLE):
            project.queues.wait()
            save_in_both("idle")
        if word:
            add_word(project, task, word)
        refit()
        while project.jobs.running:
            save_in_both("a word added" if word else "hand codes")
        assert not project.jobs.last.failure, project.jobs.last.failure
    return [
        {
            "save": where,
            "refit after": when,
            "n": len(own),
            "median": np.median(own),
            "95%": np.percentile(own, 95),
            "most": max(own),
            "median / idle": np.median(own) / np.median(times["idle"]),
        }
        for where, times in found.items()
        for when, own in times.items()
    ]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--refits", action="store_true", help="time refits with the encoder too")
    given = parser.parse_args()
    task = load(given.data, "nhs_fft")
    if given.refits:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["REGBAYES_CACHE"] = cache
            title = f"Until the new result, on {len(task.texts):,} comments"
            show(title, refits(task), decimals=2)
    table = pd.DataFrame()
    for n in SIZES:
        with visited(task, n) as (project, client):
            table[f"{n:,} rows"] = page_milliseconds(client)
            if n == SIZES[-1]:
                show(f"Milliseconds for a save, at {n:,} rows", saves(task, project, client), 1)
                print(f"Load: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")
    table["ratio"] = table.iloc[:, 1] / table.iloc[:, 0]
    show("Milliseconds for a request", table.rename_axis("request").reset_index(), decimals=1)
