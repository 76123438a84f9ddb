"""One setting of speed.py: run each contender, score its topics, and keep the results."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import speed_contenders
from scipy import sparse
from speed_contenders import ALPHA, BETA, SAMPLE_EVERY

from regbayes import LogicLDA
from regbayes.estimators.base import plan_of
from regbayes.inference.state import Priors
from regbayes.runtime.threads import Threads
from regbayes.screening.coherence import coherence
from regbayes.topics.perplexity import completion_perplexity

US, REFERENCE = "regbayes", "tomotopy"
MIN_COUNT, REPEATS = 5, 3
_SCORED_SWEEPS = (10, 20, 30, 40, 50, 70, 100, 140, 200, 250, 350, 500, 700, 1000)
ONE_BLAS_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def is_held_out(n_documents):
    return np.random.default_rng(0).random(n_documents) < 0.1


def split_counts(read_texts, folder):
    """Our reader's tokens in a random 90/10 split, on the training part's words.

    They are kept in `folder`, so that a resumed run races on the same ones.
    """
    paths = folder / "train.npz", folder / "test.npz"
    if not all(path.exists() for path in paths):
        model = LogicLDA(min_count=MIN_COUNT)
        counts = plan_of(model, model.prepare(read_texts())).atoms.corpus.counts
        counts = sparse.csr_matrix(counts.astype(int))
        held_out = is_held_out(counts.shape[0])
        counts = counts[:, counts[~held_out].getnnz(axis=0) > 0]
        folder.mkdir(parents=True, exist_ok=True)
        sparse.save_npz(paths[0], counts[~held_out & (counts.getnnz(axis=1) > 0)])
        sparse.save_npz(paths[1], counts[held_out])
    return [sparse.load_npz(path) for path in paths]


@dataclass
class Race:
    train: sparse.csr_matrix
    test: sparse.csr_matrix
    n_topics: int
    n_threads: int
    budget: float
    out: Path

    def path(self, name, ending):
        return self.out / f"{self.n_topics}-topics-{self.n_threads}-threads" / f"{name}{ending}"

    def result(self, name):
        """What `run` kept, or None."""
        path = self.path(name, ".json")
        return json.loads(path.read_text()) if path.exists() else None

    def run(self, name):
        """Keep the contender's curve, and its last topics of each kind."""
        result = {"started": datetime.now(UTC).isoformat(timespec="seconds")}
        self.path(name, "").parent.mkdir(parents=True, exist_ok=True)
        if name == US:
            result |= self._our_result()
        else:
            points = _with_averages(self.points(name)) if name == REFERENCE else self.points(name)
            result["curve"] = self._curve(name, points)
        self.path(name, ".part").write_text(json.dumps(result, indent=1))
        self.path(name, ".part").replace(self.path(name, ".json"))

    def points(self, name, *arguments):
        """Each of a contender's reports, with its topics. It waits until the next is asked for."""
        job = self.train, self.n_topics, self.n_threads, self.budget
        command, pipe = [sys.executable, speed_contenders.__file__], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=os.environ | ONE_BLAS_THREAD
        ) as child:
            pickle.dump((name, job, arguments), child.stdin)
            child.stdin.flush()
            while child.stdout.peek(1):
                yield pickle.load(child.stdout)
                child.stdin.write(b".")
                child.stdin.flush()
        if child.returncode:
            raise SystemExit(f"{name} failed at K = {self.n_topics}, status {child.returncode}.")

    def scores(self, topics):
        topics = topics / topics.sum(axis=1, keepdims=True, dtype=float)
        priors, test = Priors(self.n_topics, ALPHA, BETA), sparse.csr_array(self.test)
        return {
            "perplexity": completion_perplexity(test, topics, priors, Threads()),
            "coherence": float(coherence(topics, self._by_word).npmi.mean()),
        }

    @cached_property
    def goals(self):
        """The scores of tomotopy's last `sample`, and of its last samples `averaged`."""
        if self.result(REFERENCE) is None:
            raise SystemExit(f"{REFERENCE} sets the goal, so it must be among the contenders.")
        with np.load(self.path(REFERENCE, ".npz")) as topics:
            return {kind: self.scores(topics[kind]) for kind in topics}

    @cached_property
    def _by_word(self):
        return sparse.csc_array(self.train)

    def _curve(self, name, points):
        curve, last = [], {}
        for point, topics in points:
            digest = hashlib.sha256(topics.tobytes()).hexdigest()
            curve.append({**point, **self.scores(topics), "digest": digest})
            last[point["kind"]] = topics
        np.savez(self.path(name, ".npz"), **last)
        return curve

    def _our_result(self):
        """One fit is watched, to learn how many sweeps each goal takes. Whole fits are timed."""
        watched, seconds, unmet = [], [], list(GOALS)
        for point, topics in self.points("regbayes by sweep"):
            sweeps = point["sweeps"]
            seconds.append(point["seconds"])
            if unmet and sweeps >= 5 and sweeps % (1 if sweeps < 40 else sweeps // 10) == 0:
                watched.append({**point, **self.scores(topics)})
                unmet = [goal for goal in unmet if not self.meets(goal, watched[-1])]
        firsts = (self.first_to(goal, watched) for goal in GOALS)
        lengths = sorted({point["sweeps"] for point in firsts if point})
        return {
            "curve": self._curve(US, _medians(self.points(US, [*lengths, None] * REPEATS))),
            "watched": watched,
            "sweep seconds": float(np.diff(seconds[1:]).mean()),  # the first two load kernels
        }

    def meets(self, goal, point):
        target = self.goals["averaged" if goal == "averaged" else "sample"]
        is_coherent = goal != "both" or point["coherence"] >= target["coherence"]
        return is_coherent and point["perplexity"] <= target["perplexity"] * (1 + 1e-9)

    def first_to(self, goal, curve):
        met = [point for point in curve if self.meets(goal, point)]
        return min(met, key=lambda point: point["seconds"], default=None)


GOALS = {
    "sample": "the perplexity of tomotopy's sample after 1,000 sweeps",
    "both": "both that sample's perplexity and its coherence",
    "averaged": "the perplexity of tomotopy's samples from its last 500 sweeps, averaged",
}


def _medians(points):
    """Of the fits of each length, the one that took the median time."""
    by_sweeps = defaultdict(list)
    for point, topics in points:
        by_sweeps[point["sweeps"]].append((point, topics))
    for fits in by_sweeps.values():
        yield sorted(fits, key=lambda fit: fit[0]["seconds"])[len(fits) // 2]


def _with_averages(points):
    """At each of `_SCORED_SWEEPS`, the sample, and the mean of about the later half of them all.

    Averaging is not charged to the sampler.
    """
    total, totals = 0.0, {0: 0.0}
    for point, topics in points:
        total, sweeps = total + topics.astype(float), point["sweeps"]
        if sweeps in _SCORED_SWEEPS:
            start = max(n for n in totals if 2 * n <= sweeps)
            totals = {n: x for n, x in totals.items() if n >= start} | {sweeps: total}
            mean = (total - totals[start]) * SAMPLE_EVERY / (sweeps - start)
            yield point, topics
            yield {**point, "kind": "averaged"}, mean.astype(np.float32)
