"""The studies of speed.py other than the race. Each returns the rows of a table."""

import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
from common import CODEBOOKS, cpu_timed, timed
from scipy import sparse
from speed_contenders import ALPHA, BETA
from speed_race import MIN_COUNT, ONE_BLAS_THREAD, REPEATS, is_held_out

import regbayes
from regbayes import LogicLDA
from regbayes.constraints.contract import Layout
from regbayes.corpus.vocabulary import stop_words_of
from regbayes.estimators.base import plan_of
from regbayes.inference.cvb0 import CVB0
from regbayes.inference.loop import run
from regbayes.inference.state import Priors, State
from regbayes.runtime.threads import Threads
from regbayes.topics.perplexity import completion_perplexity


def threads(texts, n_topics):
    """Wall time. Two one-thread fits side by side show what the machine's second core is worth."""
    settings = {n: {"n_components": n_topics, "n_jobs": n} for n in (1, 2)}
    (one, first), (two, second) = _in_turn(texts, settings.values(), time.perf_counter)
    is_same = all(np.array_equal(a, b, equal_nan=True) for a, b in zip(first, second, strict=True))

    alone, pair = _started(texts, n_topics), Threads(2)
    fits = [alone, _started(texts, n_topics)]
    ceilings = [
        2 * timed(_sweep, alone)[1] / timed(pair.map, _sweep, fits)[1] for _ in range(5 * REPEATS)
    ]
    return [
        {
            "seconds for": part,
            "one thread": one[part],
            "two": two[part],
            "ratio": one[part] / two[part],
            "ratio for two separate fits": np.median(ceilings) if part == "a sweep" else np.nan,
            "identical": is_same,
        }
        for part in ("a sweep", "a fit")
    ]


def concepts(texts, n_topics):
    """CPU time on one thread, for default fits of newsgroups20 from its raw text."""
    plain = {"n_components": n_topics, "n_jobs": 1}
    settings = plain, plain | {"rules": CODEBOOKS / "newsgroups20.rules"}
    (none, _), (twenty, _) = _in_turn(texts, settings, time.process_time)
    return [
        {"": part, "none": none[part], "twenty": twenty[part], "ratio": twenty[part] / none[part]}
        for part in none
    ]


def _in_turn(texts, settings, clock):
    """For each setting, the median figures of fits that take turns, and the last fit's output."""
    with warnings.catch_warnings(action="ignore"):
        for setting in settings:  # loads the compiled kernels
            LogicLDA(**setting, max_iter=2).fit(texts[:1000])
        rounds = [[_watched_fit(texts, x, clock) for x in settings] for _ in range(REPEATS)]
    return [
        (pd.DataFrame([figures for figures, _ in fits]).median().to_dict(), fits[-1][1])
        for fits in zip(*rounds, strict=True)
    ]


def _watched_fit(texts, setting, clock):
    ends, end_sweep, model = [], CVB0.end_sweep, LogicLDA(**setting, random_state=0)

    def end_and_note(*arguments, **named):
        end_sweep(*arguments, **named)
        ends.append(clock())

    with mock.patch.object(CVB0, "end_sweep", end_and_note):
        start = clock()
        shares = model.fit_transform(texts)
        seconds = clock() - start
    sweep = np.median(np.diff(ends[-model.n_iter_ :]))  # earlier ones are the pilot's
    figures = {"a sweep": sweep, "a fit": seconds, "sweeps": model.n_iter_}
    return figures, (model.components_, shares)


def bandwidth(texts, n_topics):
    """CPU time on one thread. A sweep reads and writes psi once, as does scaling it in place."""
    algorithm = _started(texts, n_topics)
    psi = [posterior.psi for posterior in algorithm.state.posteriors()]

    def scale():
        for rows in psi:
            np.multiply(rows, 1, out=rows)

    pairs = [(cpu_timed(_sweep, algorithm)[1], cpu_timed(scale)[1]) for _ in range(5 * REPEATS)]
    gigabytes = sum(rows.nbytes for rows in psi) / 1e9
    sweep, scaling = 2 * gigabytes / np.median(pairs, axis=0)
    rates = {"sweep, GB/s": sweep, "scaling, GB/s": scaling, "ratio": sweep / scaling}
    return [{"psi, GB": gigabytes, **rates}]


def _started(texts, n_topics):
    corpus = plan_of(LogicLDA(), LogicLDA().prepare(texts)).atoms.corpus
    state = State(Layout(corpus, []), Priors(n_topics, ALPHA, BETA), Threads())
    algorithm = CVB0(state, np.random.default_rng(0))
    run(algorithm, [], max_iter=3, tol=None)
    return algorithm


def _sweep(algorithm):
    algorithm.sweep([])


def files(texts, n_topics, n_threads):
    """Wall time of whole commands on the training documents. The first run compiles the kernels."""
    held_out = is_held_out(len(texts))
    with TemporaryDirectory() as name:
        folder = Path(name)
        corpus, stop_words = folder / "corpus.csv", folder / "stop_words.txt"
        texts[~held_out].to_frame("text").to_csv(corpus, index=False)
        stop_words.write_text("\n".join(stop_words_of("en")), "utf-8")
        ours = ["-m", "regbayes", "fit", corpus, "--topics", n_topics, "--jobs", n_threads]
        ours += ["--min-count", MIN_COUNT, "--out", folder / "ours"]
        script = Path(__file__).with_name("speed_script.py")
        theirs = [script, corpus, stop_words, n_topics, n_threads, folder / "theirs"]

        first, *warm = (_command_seconds(ours, folder) for _ in range(1 + REPEATS))
        reference = _command_seconds(theirs, folder)
        model = regbayes.load(folder / "ours" / "model.regbayes")
        with np.load(folder / "theirs" / "topics.npz") as saved:
            our_score, their_score = _perplexities(model, saved, texts[held_out])
    rows = [
        ("tomotopy script", reference, their_score),
        ("regbayes fit, first run", first, our_score),
        ("regbayes fit, warm", np.median(warm), our_score),
    ]
    return [
        {"command": name, "seconds": x, "perplexity": round(score), "sooner": reference / x}
        for name, x, score in rows
    ]


def _command_seconds(arguments, folder):
    env = os.environ | ONE_BLAS_THREAD | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    command = [sys.executable, *map(str, arguments)]
    done, seconds = timed(subprocess.run, command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return seconds


def _perplexities(model, saved, texts):
    """Ours and the script's, on the words that both know."""
    _, ours, theirs = np.intersect1d(list(model.vocabulary_), saved["words"], return_indices=True)
    counts = sparse.csr_array(
        model.fit_.topics.observe(model.prepare(texts), None).corpus.counts[:, ours]
    )
    priors = Priors(model.n_components_, ALPHA, BETA)
    return [
        completion_perplexity(counts, x / x.sum(axis=1, keepdims=True), priors, Threads())
        for x in (model.components_[:, ours], saved["topics"][:, theirs].astype(float))
    ]
