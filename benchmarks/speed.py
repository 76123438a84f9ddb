"""Plain LDA beside its peers: the same tokens, K, fixed priors, threads and held-out evaluator.

Seconds are the process's CPU time on one thread, and wall time on more; scoring is never counted.
Ours are those of a whole `fit`, and the peers' those of their training alone. Results are kept
under --out, so a run that was stopped resumes.
"""

from contextlib import closing
from functools import partial
from itertools import islice, product
from pathlib import Path

import speed_studies
from common import arguments, read_set, show
from speed_contenders import PEERS
from speed_race import GOALS, REFERENCE, US, Race, split_counts

CONTENDERS = [*PEERS, US]
STUDIES = {
    "race": "time to tomotopy's perplexity",
    "memory": "peak memory against tomotopy's",
    "threads": "two threads against one",
    "concepts": "twenty concepts against none",
    "files": "from CSV to finished output",
    "bandwidth": "the sweep's bytes a second against the machine's",
}


def show_race(title, race):
    results = {name: result for name in CONTENDERS if (result := race.result(name))}
    show(title, [row for name in results for row in _final_rows(name, results[name])])
    if REFERENCE in results:
        whole = results[REFERENCE]["curve"][-1]["seconds"]
        for goal, wording in GOALS.items():
            rows = [_goal_row(race, goal, name, results[name]["curve"], whole) for name in results]
            show(f"Time to {wording}; 'sooner' is against its 1,000 sweeps", rows)


def _final_rows(name, result):
    """Where it ended and, for a sampler, its best showing with samples averaged."""
    curve = result["curve"]
    last = [point for point in curve if point["kind"] == "sample"][-1]
    averages = [point for point in curve if point["kind"] == "averaged"]
    yield {
        "contender": name,
        **_figures(last),
        "ms a sweep": round(1000 * sweep_seconds(result, last), 1),
        "peak MB": round(max(point["peak"] for point in curve)),
    }
    if best := min(averages, key=lambda point: point["perplexity"], default=None):
        yield {"contender": f"{name}, averaged", **_figures(best), "ms a sweep": "", "peak MB": ""}


def sweep_seconds(result, last):
    return result.get("sweep seconds") or last["seconds"] / last["sweeps"]


def _goal_row(race, goal, name, curve, reference_seconds):
    if (point := race.first_to(goal, curve)) is None:
        longest = max(point["seconds"] for point in curve)
        blank = dict.fromkeys(_figures(curve[0]), "")
        return {"contender": name, **blank, "sooner": f"not reached in {longest:.0f} s"}
    return {
        "contender": name + (", averaged" if point["kind"] == "averaged" else ""),
        **_figures(point),
        "sooner": f"{reference_seconds / point['seconds']:.1f}",
    }


def _figures(point):
    forms = {"sweeps": "d", "seconds": ".2f", "perplexity": ".0f", "coherence": ".4f"}
    return {name: format(point[name], form) for name, form in forms.items()}


def texts_of(options, name):
    texts = read_set(options.data, name).text
    return texts if options.sample == 1 else texts.sample(frac=options.sample, random_state=0)


def folder_of(options, name):
    return options.out / (name if options.sample == 1 else f"{name}-{options.sample}")


def run_races(options, name, n_topics):
    folder = folder_of(options, name)
    train, test = split_counts(partial(texts_of, options, name), folder)
    title = f"{name}, {train.sum():,} tokens of {train.shape[1]:,} words, K = {n_topics}"
    for n_threads in options.threads:
        race = Race(train, test, n_topics, n_threads, options.budget, folder)
        for contender in CONTENDERS:
            is_wanted = contender in options.contenders and race.result(contender) is None
            if is_wanted or contender in options.again:
                race.run(contender)
        show_race(f"{title}, threads: {n_threads}", race)


def show_memory(options, name, n_topics):
    """Our whole fit, and tomotopy's first sweeps, up to when its topics have been read out."""
    folder = folder_of(options, name)
    race = Race(*split_counts(partial(texts_of, options, name), folder), n_topics, 1, 0, folder)
    with closing(race.points(REFERENCE)) as points:
        theirs = max(point["peak"] for point, _ in islice(points, 3))
    ((ours, topics),) = race.points(US, [None])
    peaks = {"MB": ours["peak"], "tomotopy's": theirs, "ratio": ours["peak"] / theirs}
    show(f"{name}, K = {n_topics}: {STUDIES['memory']}", [peaks | race.scores(topics)])


def run_studies(options, name, n_topics):
    for study in options.studies:
        if study == "race":
            run_races(options, name, n_topics)
        elif study == "memory":
            show_memory(options, name, n_topics)
        elif study != "concepts" or name == "newsgroups20":
            given = [texts_of(options, name), n_topics]
            given += [max(options.threads)] if study == "files" else []
            rows = getattr(speed_studies, study)(*given)
            show(f"{name}, K = {n_topics}: {STUDIES[study]}", rows)


if __name__ == "__main__":
    parser = arguments(__doc__)
    add, names = parser.add_argument, {"nargs": "+", "choices": CONTENDERS, "metavar": "NAME"}
    add("--out", type=Path, required=True, help="the folder that keeps the results")
    add("--studies", nargs="+", choices=STUDIES, default=["race"], help=str(STUDIES))
    add("--sets", nargs="+", default=["newsgroups20", "ohsumed"])
    add("--topics", type=int, nargs="+", default=[20, 100, 500])
    add("--threads", type=int, nargs="+", default=[1])
    add("--contenders", **names, default=CONTENDERS, help=f"among {', '.join(CONTENDERS)}")
    add("--again", **names, default=[], help="run these even if they have results")
    add("--budget", type=float, default=60, help="seconds for each peer but tomotopy")
    add("--sample", type=float, default=1, help="the share of the documents to use")
    options = parser.parse_args()
    for name, n_topics in product(options.sets, options.topics):
        run_studies(options, name, n_topics)
