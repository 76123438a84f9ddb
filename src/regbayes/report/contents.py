"""Everything that a run's report and workbook say, gathered once and before any layout."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import pandas as pd

from regbayes._types import Bools
from regbayes.analysis.missed import missed_themes
from regbayes.analysis.scored_sample import ScoredSample, draw_sample
from regbayes.analysis.uncoded import is_uncoded
from regbayes.estimators.base import TopicModel
from regbayes.formats.answers import QUESTION, WAVE
from regbayes.report.checks import Checks, examine, seeds_of
from regbayes.report.documents import (
    CodedCorpus,
    ListedDocument,
    Quote,
    list_documents,
    quote_with,
    typical_quotes,
)
from regbayes.report.findings import Findings, find
from regbayes.report.passages import Quoter
from regbayes.report.redaction import Redactor
from regbayes.shares.measurement import Measurement
from regbayes.study.banner import FEWEST_SHOWN

if TYPE_CHECKING:
    from regbayes.study.coded import CodedStudy

Quoting: TypeAlias = Literal["full", "redacted", "none"]


class QuotedTheme(NamedTuple):
    words: list[str]
    size: int
    line: str
    quotes: list[Quote]


@dataclass(frozen=True)
class Contents:
    """The contents of a report. All but `rows`, `sample` and `study` are redacted as asked."""

    model: TopicModel
    quoting: Quoting
    measured: Measurement
    findings: Findings
    quotes: dict[str, list[Quote]]
    """By code."""
    n_uncoded: int
    themes: list[QuotedTheme]
    new_themes: list[QuotedTheme]
    """Those that came up in a study's latest wave."""
    documents: list[ListedDocument]
    """One for each of `rows`, or none if nothing is quoted."""
    fields: list[str]
    """The names of the documents' fields."""
    choices: dict[str, list[str]]
    """The values of the fields that the list can be filtered by: a study's wave and question."""
    checks: Checks
    vocabulary: list[str]
    """The model's words as they may be listed."""
    rows: CodedCorpus
    sample: ScoredSample
    study: CodedStudy | None


def gather(
    model: TopicModel,
    rows: CodedCorpus,
    measured: Measurement,
    quoting: Quoting,
    study: CodedStudy | None = None,
) -> Contents:
    """Gather a report's contents. `measured` covers the whole corpus, even if `rows` do not.

    The rows of a `study` are its answers in all waves, whose labels include `wave` and, if there
    are several, `question`.
    """
    rows, fit = rows.bounded(), model.fit_.topics
    sample = draw_sample(model, rows.corpus, rows.coding)
    seeds, redactor = seeds_of(sample), None
    if quoting != "full":
        tokens = sample.atoms.tokens
        spared = {tokens.lexicon[v] for x in seeds.values() for v in set(tokens.word[x].tolist())}
        redactor = Redactor(rows.corpus, spared, fit.vocabulary_options.all_stop_words)
    choices = _choices(study, rows.labels) if study else {}
    documents = [] if quoting == "none" else list_documents(rows, redactor, choices)
    quoter = None
    if documents:
        shown = [documents[row] for row in sample.rows.tolist()]
        quoter = Quoter(sample, [(x.id, [y.code for y in x.codes]) for x in shown], redactor)

    hidden, codes = redactor.hidden_words if redactor else set(), rows.coding.codes

    def themes(is_latest: Bools | None = None) -> list[QuotedTheme]:
        return [
            QuotedTheme(
                x.words,
                x.size,
                x.line,
                [quote_with(documents[k], x.words) for k in x.rows if documents],
            )
            for x in missed_themes(model, rows.corpus, codes, hidden, is_latest)
        ]

    new_themes = []
    if study is not None and len(study.waves) > 1:
        new_themes = themes((rows.labels[WAVE] == study.waves[-1].name).to_numpy(bool))
    words = fit.vocabulary.words
    return Contents(
        model=model,
        quoting=quoting,
        measured=measured,
        findings=find(measured, fit.codebook, model.fit_.quality, fit.verdicts),
        quotes=typical_quotes(documents),
        n_uncoded=int(is_uncoded(fit.codebook, codes).sum()),
        themes=themes(),
        new_themes=new_themes,
        documents=documents,
        fields=list(choices) if redactor else list(map(str, rows.labels.columns[1:])),
        choices=choices,
        checks=examine(model.fit_, sample, seeds, quoter, redactor),
        vocabulary=list(map(redactor.without_names, words)) if redactor else words,
        rows=rows,
        sample=sample,
        study=study,
    )


def _choices(study: CodedStudy, labels: pd.DataFrame) -> dict[str, list[str]]:
    """List the waves and questions to filter by, less any so rare as to identify someone."""
    groups = study.answers.splits.groups
    names = [WAVE] * study.has_waves + [QUESTION] * (study.respondents is not None)
    found = {
        name: [x for x, rows in own.members().items() if len(rows) >= FEWEST_SHOWN]
        for name in names
        if name in labels and (own := groups.get(name))
    }
    return {name: own for name, own in found.items() if len(own) > 1}
