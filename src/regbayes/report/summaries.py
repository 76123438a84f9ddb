"""The result of an analysis as a short table and what to conclude from it, ready to print."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd

from regbayes.coding.fit import CodingFit
from regbayes.errors import counted, listing
from regbayes.report.findings import Figure, Findings
from regbayes.report.sentences import how_to_correct
from regbayes.report.study_findings import findings_of, latest_changes, main_drivers

if TYPE_CHECKING:
    from regbayes.analysis.compare import Comparison
    from regbayes.study.coded import CodedStudy

_MOST_ROWS, _MOST_OF_A_STUDY, _WORDS = 40, 10, 6
_SHARE_COLUMNS = ["code", ">share", "95% interval", "measure"]
_FEW_DOCUMENTS = 0.005


class Line(NamedTuple):
    text: str
    style: str = ""


class Table(NamedTuple):
    columns: list[str]
    """A name that starts with ">" is set to the right."""
    rows: list[list[str]]
    most: int | None = None


Block: TypeAlias = Line | Table


def of_codes(findings: Findings, fit: CodingFit, run: object, corpus: object) -> Iterator[Block]:
    """Each code's share, how well it is coded, and what to do next."""
    if fit.coder is None:
        return
    codes, codebook = findings.codes, fit.topics.codebook
    scores = ["precision", "recall", "f1"] if any(x.quality for x in codes) else []
    rows = [
        _share_row(x.name, x.share)
        + [_number(getattr(x.quality, name, math.nan), ".2f") for name in scores]
        for x in codes
    ]
    columns = [*_SHARE_COLUMNS, *(f">{name}" for name in scores)]
    yield Line("")
    yield Table(columns, rows, _MOST_ROWS)
    if scores:
        yield Line(
            "The scores compare the hand codes with what the model says without seeing them."
        )
    yield from map(Line, filter(None, [findings.quality_note, *findings.warnings]))
    if not all(x.share.is_corrected for x in codes):
        rough = "" if scores else ", and without hand codes the probabilities are rough"
        remedy = how_to_correct(run, corpus)
        yield Line(f"Uncorrected shares do not allow for the model's mistakes{rough}. {remedy}")
    if not (scores or codebook.definitions or codebook.examples or codebook.code_claims):
        yield Line(
            "To sharpen a code, add 'define' and 'example' lines to the codebook. To force one, "
            "add 'always' or 'never'."
        )


def of_study(study: CodedStudy) -> Iterator[Block]:
    """The commonest codes on their base, what rose or fell, and what goes with the score."""
    findings, latest = findings_of(study), study.waves[-1].name
    has_trends = len(study.waves) > 1
    in_latest = (
        (x.name, y)
        for x in findings.codes
        if x.by_wave
        for y in x.by_wave.figures
        if y.group == latest
    )
    shares = list(in_latest) if has_trends else [(x.name, x.share) for x in findings.codes]
    shares.sort(key=lambda x: (x[0] == findings.otherwise, -x[1].estimate))
    where = f" in {latest}, of {max((x.n for _, x in shares), default=0):,}" * has_trends
    yield Line(f"\nShares of {study.cases.unit}{where}", "bold")
    yield Table(_SHARE_COLUMNS, [_share_row(*x) for x in shares], _MOST_OF_A_STUDY)
    yield Line(
        f"In all waves, {study.base[:1].lower()}{study.base[1:]}" if has_trends else study.base
    )
    yield from map(Line, [*findings.warnings, *study.notes])
    if has_trends:
        changes = latest_changes(study, findings)
        yield Line(
            "\nRose or fell" if changes else f"\nNo code clearly rose or fell in {latest}.", "bold"
        )
        for code, by in changes[:_MOST_OF_A_STUDY]:
            is_corrected = bool(by.change and by.change.is_corrected)
            yield Line(f"{code.name}{by.headline} This is {_measure(is_corrected)}.")
        if changes[_MOST_OF_A_STUDY:]:
            yield Line(f"The report has {len(changes) - _MOST_OF_A_STUDY} more.")
    if study.drivers is not None:
        real, score = main_drivers(study, findings), study.columns.score
        heading = f"Effects on {score}, with the other codes held fixed"
        yield Line(f"\n{heading if real else f'No code has a clear effect on {score}.'}", "bold")
        rows = [
            [x.code, f"{x.effect:+.2f}", f"{x.low:+.2f} to {x.high:+.2f}", _measure(x.is_corrected)]
            for x in real
        ]
        yield Table(["code", ">effect", "95% interval", "measure"], rows, _MOST_OF_A_STUDY)


def _share_row(name: str, x: Figure) -> list[str]:
    return [name, f"{x.estimate:.1%}", f"{x.low:.1%} to {x.high:.1%}", _measure(x.is_corrected)]


def _measure(is_corrected: bool) -> str:
    return "corrected" if is_corrected else "uncorrected"


def of_evaluation(table: pd.DataFrame) -> Iterator[Block]:
    scores = ["precision", "recall", "kappa"]
    yield Table(
        ["concept", ">about", *(f">{x}" for x in scores)]
        + [f">keyword\n{x}" for x in scores]
        + [">uncorrected", ">corrected", "95% interval"],
        [
            [row["concept"], f"{row['n_about']:,}"]
            + [_number(row[prefix + x], ".2f") for prefix in ("", "keyword_") for x in scores]
            + [_number(row[x], ".1%") for x in ("uncorrected", "prevalence")]
            + [f"{row['low']:.1%} to {row['high']:.1%}" * pd.notna(row["low"])]
            for row in table.to_dict("records")
        ],
    )
    yield Line(
        f"\nOn {table.n.max():,} hand-coded documents, mean kappa is "
        f"{_number(table.kappa.mean(), '.2f')}, against "
        f"{_number(table.keyword_kappa.mean(), '.2f')} for keyword matching.",
        "bold",
    )
    yield from _naming(
        "Keyword matching does better on", table.concept[table.keyword_kappa > table.kappa]
    )
    is_off = (table.uncorrected < table.low) | (table.uncorrected > table.high)
    yield from _naming(
        "Report the corrected share, since the uncorrected one lies outside its interval, for:",
        table.concept[is_off],
    )
    for warning, names in table[table.warning != ""].groupby("warning").concept:
        yield Line(f"{listing(names)}: {warning}")
    yield Line(
        "The correction assumes that the hand-coded rows are a random sample, coded rightly."
    )


def of_comparison(found: Comparison) -> Iterator[Block]:
    rules, topics, documents = found
    rules = rules[(rules.change != "same") | (rules.status != rules.status_before)]
    yield Line("Rules" if len(rules) else "No rule changed, nor any rule's status.", "bold")
    yield Table(
        ["rule", "change", "status", "edit"],
        [[x.rule, x.change, _step(x.status_before, x.status), x.edit] for x in rules.itertuples()],
    )
    is_recoded = (topics.n_gained + topics.n_lost).fillna(0) > _FEW_DOCUMENTS * len(documents)
    shown = topics[(topics.change != "same") | is_recoded]
    n_same = (topics.change == "same").sum()
    yield Line(f"\nTopics: {n_same} of {topics.topic.count()} kept their words", "bold")
    yield Table(
        ["topic", "change", ">similarity", ">share", ">documents", "words"],
        [_topic_row(x) for x in shown.sort_values("similarity", na_position="first").itertuples()],
        _MOST_ROWS,
    )
    counts = documents.change.value_counts()
    n_added, n_removed = counts.get("added", 0), counts.get("removed", 0)
    if documents.empty:
        yield Line("\nDocuments are compared only between the folders of two runs.")
    else:
        yield Line(
            f"\nDocuments: of {len(documents) - n_added - n_removed:,} in both runs, "
            f"{counts.get('recoded', 0):,} changed their codes, and {counts.get('moved', 0):,} "
            "more changed their top topic.",
            "bold",
        )
    if n_added or n_removed:
        yield Line(f"{n_added:,} are new, and {n_removed:,} are gone.")
    if len(shown):
        yield Line("A fresh fit moves topics by chance too: 'regbayes stability' shows how far.")


def of_stability(table: pd.DataFrame, n_seeds: int) -> Iterator[Block]:
    yield Table(
        ["topic", "verdict", ">found", ">similarity", ">kappa", ">share", "words"],
        [
            [
                x.topic,
                x.verdict,
                f"{x.n_found} of {n_seeds}",
                f"{x.similarity:.2f}",
                _number(x.kappa, ".2f"),
                f"{x.share_low:.1%} to {x.share_high:.1%}",
                " ".join(x.words.split()[:_WORDS]),
            ]
            for x in table.itertuples()
        ],
        _MOST_ROWS,
    )
    n_stable = (table.verdict == "stable").sum()
    yield Line(f"\n{n_stable} of {len(table)} topics are stable over {n_seeds} seeds.", "bold")
    advice = {
        "varies": "These topics change with the random seed, so report a range for them:",
        "unstable": "Some fits lack these topics. Make them concepts, or do not report them:",
    }
    for verdict, opening in advice.items():
        yield from _naming(opening, table.topic[table.verdict == verdict])


def of_sizes(table: pd.DataFrame) -> Iterator[Block]:
    from regbayes.analysis.refits import NEAR_COHERENCE, NEAR_PERPLEXITY  # loads scikit-learn

    held = [">rules held"] if table.n_held.any() else []
    yield Table(
        [">topics", ">perplexity", ">coherence", *held],
        [
            [str(x.n_topics), f"{x.perplexity:,.1f}", f"{x.coherence:.3f}"]
            + [str(x.n_held)] * len(held)
            for x in table.itertuples()
        ],
    )
    by_size = table.set_index("n_topics")
    best, predictive = by_size.suggested.idxmax(), by_size.perplexity.idxmin()
    coherent = by_size.coherence.idxmax()
    yield Line(f"\nStart with --topics {best}.", "bold")
    yield Line(
        f"Perplexity (lower is better) is best at {predictive}, and coherence at {coherent}."
    )
    if best != predictive:
        yield Line(f"{best} predicts within {NEAR_PERPLEXITY:.0%} of the best, and is as coherent.")
    if by_size.coherence[coherent] > by_size.coherence[best] + NEAR_COHERENCE:
        yield Line(f"The measures disagree. If people will read the topics, try {coherent} too.")
    if best in (by_size.index.min(), by_size.index.max()):
        side = "largest" if best == by_size.index.max() else "smallest"
        yield Line(f"{best} is the {side} number tried, so a better one may lie beyond it.")


def of_questions(table: pd.DataFrame, quotes_corpus: bool) -> Iterator[Block]:
    yield Line(f"The page has {len(table):,} rules to rate.", "bold")
    if quotes_corpus:
        yield from _naming("No example was found for", table.rule[table.n_examples == 0])
        yield Line("It quotes the corpus: send it only to those who may read that.")
    yield Line("Each rater saves a file. Give three or more to 'fit', each with --beliefs FILE.")


def _topic_row(topic: Any) -> list[str]:
    words = [f"+{x}" for x in topic.words_gained.split()[:4]]
    words += [f"-{x}" for x in topic.words_lost.split()[:4]]
    return [
        _step(topic.topic_before, topic.topic),
        topic.change,
        _number(topic.similarity, ".2f"),
        _step(_number(topic.share_before, ".1%"), _number(topic.share, ".1%")),
        "" if pd.isna(topic.n_gained) else f"+{topic.n_gained:,} -{topic.n_lost:,}",
        " ".join(words),
    ]


def _step(before: Any, after: Any) -> str:
    return " -> ".join(dict.fromkeys(x for x in (before, after) if isinstance(x, str) and x))


def _number(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def _naming(opening: str, names: pd.Series) -> Iterator[Line]:
    if len(names):
        yield Line(f"{opening} {listing(names, 12)}.")


def of_suggestion(words: pd.DataFrame) -> Iterator[Block]:
    added, n_strangers = words[words.role == "added"], (words.role == "stranger").sum()
    new_words = counted(len(added), "new word")
    concepts = counted(added.concept.nunique(), "concept")
    if len(words):
        yield Line(f"The codebook has {new_words} for {concepts}.")
    else:
        yield Line("No word could be suggested.")
    if n_strangers:
        yield Line(f"Comments name the seeds that seem not to belong ({n_strangers}).")
    yield Line("Read it before you fit it.")
