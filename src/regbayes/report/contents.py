"""Everything that a run's report and workbook say, gathered once and before any layout."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from regbayes.analysis.missed import is_uncoded, missed_themes
from regbayes.analysis.scored_sample import ScoredSample, draw_sample
from regbayes.estimators.base import TopicModel
from regbayes.report.checks import Checks, examine, seeds_of
from regbayes.report.documents import (
    CodedCorpus,
    Document,
    Quote,
    list_documents,
    quote_with,
    typical_quotes,
)
from regbayes.report.findings import Findings, find
from regbayes.report.passages import Quoter
from regbayes.report.redaction import Redactor
from regbayes.shares.measurement import Measurement

if TYPE_CHECKING:
    from regbayes.study.coded import CodedStudy

Quoting: TypeAlias = Literal["full", "redacted", "none"]


class MissedTheme(NamedTuple):
    words: list[str]
    size: int
    line: str
    quotes: list[Quote]


@dataclass(frozen=True)
class Contents:
    """Nothing here needs further redaction, except `rows`, `sample` and `study`."""

    model: TopicModel
    quoting: Quoting
    measured: Measurement
    findings: Findings
    quotes: dict[str, list[Quote]]
    """By code."""
    n_uncoded: int
    themes: list[MissedTheme]
    documents: list[Document]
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
    """`measured` covers the whole corpus, even where `rows` are only a part of it.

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
    documents = [] if quoting == "none" else list_documents(rows, redactor)
    quoter = None
    if documents:
        shown = [documents[row] for row in sample.rows.tolist()]
        quoter = Quoter(sample, [(x.id, [y.code for y in x.codes]) for x in shown], redactor)

    hidden, codes = redactor.hidden_words if redactor else set(), rows.coding.codes
    themes = [
        MissedTheme(
            x.words,
            x.size,
            x.line,
            [quote_with(documents[k], x.words) for k in x.rows if documents],
        )
        for x in missed_themes(model, rows.corpus, codes, hidden)
    ]
    words = fit.vocabulary.words
    return Contents(
        model=model,
        quoting=quoting,
        measured=measured,
        findings=find(measured, fit.codebook, model.fit_.quality, fit.verdicts),
        quotes=typical_quotes(documents),
        n_uncoded=int(is_uncoded(fit.codebook, codes).sum()),
        themes=themes,
        documents=documents,
        fields=[] if redactor else list(map(str, rows.labels.columns[1:])),
        choices={},
        checks=examine(model.fit_, sample, seeds, quoter, redactor),
        vocabulary=list(map(redactor.without_names, words)) if redactor else words,
        rows=rows,
        sample=sample,
        study=study,
    )
