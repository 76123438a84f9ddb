"""The `check` command."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from regbayes.cli import display
from regbayes.cli.display import show_text
from regbayes.cli.loading import loading
from regbayes.cli.options import (
    PATH,
    coder_options,
    model_options,
    table_options,
    typed,
)
from regbayes.errors import counted, listing
from regbayes.project.options import (
    CorpusSource,
    ModelOptions,
)

if TYPE_CHECKING:
    from regbayes.analysis.check import Check, RuleCheck, RuleOverlap
    from regbayes.screening.coverage import Coverage

_MOST_MATCHES = 40


@click.command()
@click.argument("corpus", type=PATH)
@click.option(
    "--rules",
    type=PATH,
    metavar="FILE",
    help="The codebook. [required, unless the corpus brings one]",
)
@table_options
@coder_options
@model_options
def check(corpus: Path, **options: Any) -> None:
    """Show what the codebook's words match, without fitting.

    It also lists the words that are found for codes with no seeds, or with seeds in another
    language.
    """
    with loading():
        from regbayes.project.tasks import run_check

    _show_check(*run_check(typed(CorpusSource, options, path=corpus), typed(ModelOptions, options)))


def _show_check(found: Check, ids: Sequence[str]) -> None:
    show_text(
        f"{found.n_rows:,} rows, {found.n_tokens:,} modelled tokens of {found.n_words:,} words "
        f"(stop words: {found.language}; minimum count: {found.min_count}), "
        f"{found.n_topics} topics."
    )
    for rule in found.rules:
        _show_rule(rule, ids)
    if found.how_to_keep:
        show_text(f"\n{found.how_to_keep}")
    show_text("\nOverlaps" if found.overlaps else "\nNo two rules overlap.", "bold")
    if any(rule.method not in (None, "single tokens") for rule in found.rules):
        show_text(
            "Links and sentence rules can only be checked against each other by a fit.", indent=2
        )
    for pair in found.overlaps:
        show_text(_overlap(pair), "red" if pair.is_contradiction else "", indent=2)
    if found.conflicts:
        show_text("\nConflicts, which a fit refuses unless those rows have hand codes", "bold")
    for sentence, rows in found.conflicts:
        which = listing((ids[row] for row in rows), 5)
        show_text(f"{sentence} in {len(rows):,} of the rows: {which}.", "red", indent=2)
    n_rows = found.n_rows - found.n_blank_rows
    share = found.n_unseeded_rows / n_rows
    rows_read = f"{n_rows:,} rows{' with text' * bool(found.n_blank_rows)}"
    words = "no seed and no found word" if found.how_to_keep else "no seed"
    show_text(f"\n{found.n_unseeded_rows:,} of {rows_read} ({share:.0%}) match {words}.")
    if found.n_empty_rows:
        show_text(f"{found.n_empty_rows:,} of them have only stop words or rare words.")
    if found.n_left_out:
        show_text(
            f"{found.n_left_out:,} of them are non-answers that no code is for, and count in no "
            "share."
        )


def _show_rule(rule: RuleCheck, ids: Sequence[str]) -> None:
    reach = counted(rule.n_rows, "row") if rule.n_rows else f"computed from {rule.method}"
    reach = f": {reach if rule.is_matched else 'unmatched'}"
    has_reach = rule.method is not None or rule.n_rows is not None
    show_text(f"\n{rule.kind} {rule.name}{reach * has_reach}", "bold")
    if rule.note and rule.is_matched:
        show_text(rule.note, indent=2)
    for mark, words in [("", rule.words), ("unless ", rule.exceptions)]:
        for word in words:
            if word.counts or word.left_out:
                show_text(mark + _matches(word), indent=2)
    if rule.found:
        words_found = (f"{word} ({counted(n, 'row')})" for word, n in rule.found.items())
        show_text(f"Words found: {', '.join(words_found)}", indent=2)
    if rule.n_non_answers:
        given = counted(rule.n_non_answers, "non-answer")
        show_text(f"It gets {given}, and these count in the shares.", indent=2)
    for warning in rule.warnings:
        show_text(f"! {warning}", "yellow", indent=2)
    for row, before, word_found, after in rule.samples:
        pieces = [(f"{ids[row]}: {before}", "dim"), (word_found, "bold"), (after, "dim")]
        display.show_styled([(re.sub(r"\s+", " ", x), style) for x, style in pieces], indent=2)


def _matches(word: Coverage) -> str:
    total = sum(word.counts.values())
    line = f"{word.written}: {'taken out ' * word.term.excluded}"
    line += f"{counted(total, 'time')} in {counted(word.n_documents, 'row')}"
    if word.term.is_wildcard and word.counts:
        line += ": " + listing((f"{x} ({n:,})" for x, n in word.counts.items()), _MOST_MATCHES)
    for why in dict.fromkeys(word.left_out.values()):
        left_out = listing((x for x, cause in word.left_out.items() if cause == why), _MOST_MATCHES)
        line += f"; not modelled, being {why}: {left_out}"
    return line


def _overlap(pair: RuleOverlap) -> str:
    verb = "contradict each other on" if pair.is_contradiction else "overlap on"
    line = (
        f"{pair.first} and {pair.second} {verb} {pair.n_tokens:,} tokens ({listing(pair.words, 5)})"
    )
    if pair.n_disputed:
        return f"{line}: for {pair.n_disputed:,} of them no topic suits both."
    return f"{line}, where both can hold."
