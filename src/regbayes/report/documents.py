"""The coded documents as the report and the workbook list them, and quotes from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import regex

from regbayes._types import Ints
from regbayes.analysis.scored_sample import random_rows
from regbayes.coding import explanation, located
from regbayes.coding.scores import Coding, Scores
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.hand_codes.tones import NEUTRAL, TONES
from regbayes.report.passages import distinct_passages
from regbayes.report.redaction import MASK, QUOTED, Redactor, evenly_masked, masked_span_mapper
from regbayes.runtime.memory import building_many_objects

MOST_ROWS, MOST_CHARACTERS, LONGEST_TEXT = 50_000, 20_000_000, 30_000
_USUAL_QUOTE, _LONGEST_QUOTE, _CANDIDATES = 110, 320, 40
_QUOTED_WHOLE = 160  # characters of a text
_SENTENCE_END = r"\p{STerm}+[\p{Pe}\p{Pf}\"']*(?:\s+|$)|[。！？]|\n\s*\n"
_NEXT_END, _LAST_END = (regex.compile(flag + _SENTENCE_END) for flag in ("", "(?r)"))

Span: TypeAlias = tuple[int, int]


class CodedCorpus(NamedTuple):
    """A corpus's rows, or a random part of them, with all that was said of each."""

    corpus: PreparedCorpus
    coding: Coding
    labels: pd.DataFrame
    """`id`, the kept columns, and each row's groups."""
    evidence: pd.DataFrame
    """As `with_passages` gives it, indexed by the position here."""
    n_rows: int
    """In the whole corpus."""

    def bounded(self) -> CodedCorpus:
        """Keep a random part that is within the limits, and cut the longest texts short."""
        rows = shown_rows(texts := self.corpus.texts or [])
        if len(rows) == len(texts) and max(map(len, texts)) <= LONGEST_TEXT:
            return self
        corpus = self.corpus.take(rows)
        return CodedCorpus(
            corpus.shortened(LONGEST_TEXT) if max(map(len, texts)) > LONGEST_TEXT else corpus,
            Coding(*(table.iloc[rows] for table in self.coding)),
            self.labels.iloc[rows],
            evidence_for(rows, self.evidence),
            self.n_rows,
        )


class GivenCode(NamedTuple):
    code: str
    probability: float
    source: str
    why: str
    passages: list[Span]
    """Where they start and end in the document's text, the best first."""
    tone: str = ""

    @property
    def label(self) -> str:
        """The code with its tone, as a file of hand codes would have it."""
        return f"{self.code}: {self.tone}" if self.tone else self.code


class ListedDocument(NamedTuple):
    id: str
    """Empty if it is redacted."""
    fields: tuple[str, ...]
    text: str
    codes: list[GivenCode]


class Quote(NamedTuple):
    text: str
    id: str
    codes: list[str]
    """All the codes of its document."""
    marked: Span = (0, 0)
    """The passage that it is quoted for, where that is only a part of it."""


def shown_rows(texts: Sequence[str]) -> Ints:
    """Draw as many random rows as a report lists, and return them in order."""
    sizes = np.minimum([len(text) for text in texts], LONGEST_TEXT)
    return random_rows(sizes, MOST_CHARACTERS, MOST_ROWS)


def evidence_of(scores: Scores) -> pd.DataFrame:
    """The table of evidence or, for a model that is too old to have one, just the given codes."""
    if scores.coded is None or scores.coded.explain is not None:
        return scores.evidence()
    rows, columns = np.nonzero(scores.coded.codes & scores.coded.is_coded[:, None])
    lines = [(scores.coded.columns[k], np.nan, "model", "", "") for k in columns]
    return pd.DataFrame(lines, rows, explanation.COLUMNS)


def passages_of(scores: Scores) -> pd.DataFrame:
    """The table of passages, which is empty for a model that is too old to have one."""
    if scores.coded is None or scores.coded.locate is not None:
        return scores.passages()
    return pd.DataFrame(columns=located.COLUMNS, index=np.zeros(0, int))


@building_many_objects()
def with_passages(evidence: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    """Replace each quote in the evidence with the spans of all that code's `passages`.

    The likeliest come first, and before all others those that have the code's own tone.
    """
    ranked = passages.sort_values("probability", ascending=False, kind="stable")
    tones = [x.get("tone", pd.Series("", x.index)).tolist() for x in (ranked, evidence)]
    found = defaultdict(list)
    columns = (x.tolist() for x in (ranked.index, ranked.code, ranked.start, ranked.end))
    for row, code, start, end, tone in zip(*columns, tones[0], strict=True):
        found[row, code].append((tone, (start, end)))
    cells = zip(evidence.index.tolist(), evidence.code.tolist(), tones[1], strict=True)
    spans = [
        [span for _, span in sorted(found[row, code], key=lambda x: x[0] != tone)]
        for row, code, tone in cells
    ]
    table = evidence.assign(quote=pd.Series(spans, evidence.index, object))
    return table.rename(columns={"quote": "passages"})


def tones_of(scores: Scores) -> pd.DataFrame:
    """The table of tones at a byte a cell. It has no columns if tone is off."""
    if scores.coded is None or scores.coded.tones is None:
        return pd.DataFrame(index=range(len(scores.lengths)))
    return scores.tones().astype(pd.CategoricalDtype(TONES))


def with_tone(why: str, tone: str, tone_why: str) -> str:
    """A code's reason, followed by that of its tone."""
    return f"{why} Its tone is {tone}. {tone_why}" if tone else why


def evidence_for(rows: Ints, evidence: pd.DataFrame) -> pd.DataFrame:
    """Keep the evidence of `rows`, which must ascend, and renumber those from 0."""
    kept = evidence[evidence.index.isin(rows)]
    return kept.set_axis(np.searchsorted(rows, kept.index))


@building_many_objects()
def list_documents(
    rows: CodedCorpus, redactor: Redactor | None, harmless: Mapping[str, Sequence[str]]
) -> list[ListedDocument]:
    """List a document for each row. Redaction keeps only the `harmless` fields and values."""
    texts = [rows.corpus.non_answers.get(*x) for x in enumerate(rows.corpus.texts or [])]
    lines = defaultdict(list)
    for row, *line in rows.evidence.itertuples():
        lines[row].append(line)
    documents = []
    labels = rows.labels.astype(object).where(rows.labels.notna(), "").astype(str)
    if redactor is not None:
        kept = {name: labels[name].where(labels[name].isin(x), "") for name, x in harmless.items()}
        labels = pd.DataFrame({"id": "", **kept}, labels.index)
    for row, (name, *fields) in enumerate(labels.to_numpy().tolist()):
        codes, size = [], len(texts[row])
        for code, probability, source, spans, why, *of_tone in lines[row]:
            tone, tone_why = of_tone or ("", "")
            shown = [(start, min(end, size)) for start, end in spans if start < size]
            why = with_tone(why, tone, tone_why)
            codes.append(GivenCode(code, probability, source, why, shown, tone))
        text = texts[row]
        # A non-answer is on a list, and so says nothing of its writer.
        if redactor is not None and row not in rows.corpus.non_answers:
            text, codes = _redacted(redactor.masked(row), codes)
        documents.append(ListedDocument(name, tuple(fields), text, codes))
    return documents


def _redacted(masked: str, codes: list[GivenCode]) -> tuple[str, list[GivenCode]]:
    def redacted(given: GivenCode) -> GivenCode:
        why = QUOTED.sub(lambda x: x[0] if x[1] in masked else 3 * MASK, given.why)
        return given._replace(why=why, passages=[moved(*span) for span in given.passages])

    moved = masked_span_mapper(masked)
    return evenly_masked(masked), list(map(redacted, codes))


@building_many_objects()
def typical_quotes(documents: Iterable[ListedDocument]) -> dict[str, list[Quote]]:
    """Pick a few passages for each code that surely have it, are easy to read, and differ.

    Each stands in its sentence. Where the code has a tone, complaints and praise take turns.
    """
    ranked: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for document in documents:
        text = document.text
        for given in (x for x in document.codes if x.passages):
            start, end = given.passages[0]
            size = len(text) if len(text) <= _QUOTED_WHOLE else max(end - start, 1)
            ease = min(size / _USUAL_QUOTE, _USUAL_QUOTE / size) ** 0.3
            ease /= 1 + text.count(MASK, start, end) / 9
            sureness = given.probability**2 / len(document.codes) ** 0.25
            ranked[given.code][given.tone].append((-sureness * ease, start, end, document))

    def best(by_tone: dict[str, list[Any]]) -> Iterator[Quote]:
        tones = [x for x in by_tone if x != NEUTRAL] or [NEUTRAL]
        tones.sort(key=lambda x: -len(by_tone[x]))
        lists = (sorted(by_tone[x], key=lambda x: x[0])[:_CANDIDATES] for x in tones)
        for _, start, end, document in filter(None, chain(*zip_longest(*lists))):
            yield _quote(document, *_around(document.text, start, end), (start, end))

    return {name: distinct_passages(best(by_tone)) for name, by_tone in ranked.items()}


def quote_with(document: ListedDocument, words: Sequence[str]) -> Quote:
    """Quote the start of a document or, if the first of `words` comes later, the text around it."""
    found = regex.search(r"(?i)\b\L<words>", document.text, words=words)
    start = 0 if found is None or found.end() < _LONGEST_QUOTE else found.start() - _USUAL_QUOTE
    return _quote(document, start, len(document.text))


def _around(text: str, start: int, end: int) -> Span:
    """The sentence that holds a passage, or all of a short text."""
    if len(text) <= _QUOTED_WHOLE:
        return 0, len(text)
    before, after = _LAST_END.search(text, 0, start), _NEXT_END.search(text, end)
    first, last = before.end() if before else 0, after.end() if after else len(text)
    return max(first, min(start, end + _USUAL_QUOTE // 2 - _LONGEST_QUOTE)), last


def _quote(document: ListedDocument, start: int, end: int, passage: Span = (0, 0)) -> Quote:
    """Quote a span, cut between words, with an ellipsis wherever a sentence is cut."""
    text, end = document.text, min(end, start + _LONGEST_QUOTE)
    before, after = text[:start], text[end:]
    if before[-1:].isalnum() and (cut := regex.match(r"\S{,20}\s", text[start:end])):
        start += cut.end()
    if after[:1].isalnum() and (cut := regex.search(r"\s\S{,20}(?<=\w)$", text[start:end])):
        end = start + cut.start()
    opening = "… " if before.rstrip(" ,;")[-1:].isalnum() else ""
    is_cut = regex.match(r"[ ,;]*\w", after) and not regex.search(r"\p{STerm}\W*$", text[start:end])

    def up_to(place: int) -> str:
        return opening + regex.sub(r"\s+", " ", text[start : min(place, end)].lstrip())

    quoted, (first, last) = up_to(end).rstrip(), (len(up_to(place)) for place in passage)
    is_part = first < last and regex.search(r"\w", quoted[:first] + quoted[last:])
    codes = [x.label for x in document.codes]
    marked = (first, last) if is_part else (0, 0)
    return Quote(quoted + (" …" if is_cut else ""), document.id, codes, marked)
